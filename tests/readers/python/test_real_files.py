"""The optimizers' own source files, against the catalogue, and the way in from the command line."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, need_module

from intervalns.model.errors import InputError
from intervalns.readers.schedules import load_schedule

TORCH, OPTAX, TIMM = "torch/optim/_muon.py", "optax/contrib/_muon.py", "timm/optim/muon.py"


def installed(file):
    """A file of a package, found without importing it."""
    package = file.partition("/")[0]
    spec = importlib.util.find_spec(package) or need_module(package)
    return str(Path(spec.origin).parent.parent / file)


@pytest.mark.parametrize(
    ("file", "name", "known"),
    [
        (TORCH, "", "muon"),
        (OPTAX, ":_DEFAULT_NS_COEFFS", "muon"),
        (OPTAX, ":dion", "you-5"),
        (OPTAX, "", "muon"),
        (TIMM, "", "you-5"),
        (TIMM, ":_COEFFICIENTS.original", "muon"),
        (TIMM, ":quintic", "you-5"),
        (TIMM, ":polar_express", "polar-express-timm"),
        (TIMM, ":polar_express_safer", "polar-express-safer"),
    ],
)
def test_libraries(file, name, known):
    assert load_schedule(installed(file) + name) == load_schedule(known, steps=5)


@pytest.mark.parametrize(("file", "listed"), [(OPTAX, "_DION_NS_COEFFS"), (TIMM, ".quintic")])
def test_a_wrong_name_gets_the_presets(file, listed):
    with pytest.raises(InputError, match=rf"{listed} \(line \d+\): 5 rows"):
        load_schedule(installed(file) + ":nothing")


def test_the_command_echoes_what_it_read(run):
    example = ROOT / "examples" / "train.py"
    outcome = run("certify", "--schedule", example, "--sigma-min", "0.002", "--delta", "0.32")
    assert outcome.status == 0
    for part in ("train.py:newton_schulz", "line 6; 5 steps by default", "-4.775, 2.0315"):
        assert part in outcome.out


def test_reading_python_loads_no_other_parser():
    code = (
        "import sys; from intervalns import load_schedule;"
        "load_schedule('examples/train.py'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"yaml", "tomllib", "torch", "numpy"} & set(loaded)

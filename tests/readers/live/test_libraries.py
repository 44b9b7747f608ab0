"""torch's, optax's and timm's own Muon: traced, and read from their source, they are one model."""

import importlib
import importlib.util
import inspect
import sys
from fractions import Fraction
from functools import partial
from pathlib import Path
from types import ModuleType

import pytest
from support import need_module

from intervalns import load_schedule
from intervalns.graph.iteration import iteration_of
from intervalns.model.doubts import Refuses
from intervalns.model.program import same_on_diagonal
from intervalns.readers.iterations import read
from intervalns.readers.live.function import LiveCode
from intervalns.readers.schedules import find

pytestmark = pytest.mark.slow

MUON = 3.4445, -4.775, 2.0315
TABLE = [(4.0848, -6.8946, 2.927), (3.9505, -6.3029, 2.6377), (3.7418, -5.5913, 2.3037)]


def exactly(rows):
    return tuple(tuple(Fraction(str(c)) for c in row) for row in rows)


@pytest.fixture
def timm(monkeypatch):
    """Its muon.py, without the packages' `__init__.py`, which need torchvision."""
    need_module("torch")
    spec = importlib.util.find_spec("timm") or need_module("timm")
    for name in ("timm", "timm.optim"):
        package = ModuleType(name)
        package.__path__ = [str(Path(spec.origin).parent.parent.joinpath(*name.split(".")))]
        monkeypatch.setitem(sys.modules, name, package)
    return importlib.import_module("timm.optim.muon")


@pytest.fixture
def torch_muon():
    need_module("torch")
    return need_module("torch.optim._muon")


@pytest.fixture
def optax():
    need_module("optax")
    return need_module("optax.contrib._muon")


def check_one_model(function, module, steps, rows, kernel):
    """On each kind of input: the same rows, roundings, input range and overwriting."""
    live = LiveCode(function, steps)
    for one in read(find(module.__file__, steps=steps).codes[0]).iterations:
        other = iteration_of(live.trace(one.trace.given, one.trace.input.dtype, set()))
        assert one.rows == other.rows == exactly(rows)
        assert one.greatest == other.greatest == 1
        assert all(map(same_on_diagonal, one.stages, other.stages))
        assert one.trace.flushes == other.trace.flushes
        assert len({getattr(each.trace.overwrites, "line", None) for each in (one, other)}) == 1
    assert load_schedule(module.__file__, steps=steps).kernel.name == kernel


@pytest.mark.parametrize("steps", [3, 5])
def test_torch(torch_muon, steps):
    function = partial(torch_muon._zeropower_via_newtonschulz, ns_coefficients=MUON, eps=1e-7)
    check_one_model(function, torch_muon, steps, [MUON] * steps, "fused")


@pytest.mark.parametrize("steps", [3, 5, 7])
def test_timm_cuts_its_table_or_repeats_the_last_row(timm, steps):
    table = timm._COEFFICIENTS["quintic"]
    function = partial(timm.zeropower_via_newtonschulz, coefficients=table)
    check_one_model(function, timm, steps, (table + table[-1:] * 2)[:steps], "fused")


@pytest.mark.parametrize("steps", [3, 5])
def test_optax(optax, steps):
    function = partial(optax.orthogonalize_via_newton_schulz, ns_coeffs=optax.jnp.array(MUON))
    check_one_model(function, optax, steps, [MUON] * steps, "optax")


@pytest.mark.parametrize("steps", [2, 5])
def test_optax_runs_just_the_rows_of_a_table(optax, steps, tmp_path):
    function = partial(optax.orthogonalize_via_newton_schulz, ns_coeffs=optax.jnp.array(TABLE))
    assert {each.rows for each in read(LiveCode(function, steps)).iterations} == {exactly(TABLE)}
    caller = tmp_path / "caller.py"
    call = f"orthogonalize_via_newton_schulz(x, jnp.array({TABLE}), {steps})"
    source = inspect.getsource(optax).partition("class MuonState")[0]
    caller.write_text(f"{source}\ndef ns(x):\n  return {call}\n")
    schedule = load_schedule(f"{caller}:ns")
    assert (schedule.rows, schedule.steps) == (exactly(TABLE), 3)


def test_torch_takes_no_table(torch_muon):
    function = partial(torch_muon._zeropower_via_newtonschulz, ns_coefficients=TABLE, eps=1e-7)
    with pytest.raises(Refuses):
        LiveCode(function, 3).trace((2, 3), "fp32", set())


@pytest.mark.parametrize("preconditioning", ["spectral", "schatten", "aol"])
def test_optax_preconditionings_bound_the_singular_values(optax, preconditioning):
    function = partial(
        optax.orthogonalize_via_newton_schulz,
        ns_coeffs=optax.jnp.array(MUON),
        preconditioning=preconditioning,
    )
    iterations = read(LiveCode(function)).iterations
    assert {(each.rows, each.greatest) for each in iterations} == {(exactly([MUON] * 5), 1)}

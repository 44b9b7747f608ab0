"""Each format's code, run in its library and audited. It must do just what was certified."""

import importlib
import importlib.util
import sys
import types
from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from search.design.designs import TABLE, designed
from support import evaluate, need_module

from intervalns import InputError, audit, check, design
from intervalns.search.floats.diagonal import orbits

pytestmark = pytest.mark.slow

SHORT = {"sigma_min": "0.05", "steps": 3}
ROW = {**SHORT, "constant": True}
GRAM = {"delta": "0.2", "shape": (768, 3072)}
FUNCTIONS = [
    SHORT,
    {**SHORT, "sigma_max": "0.5", "sigma_min": "0.02"},
    {**ROW, "sigma_max": "1/1.01"},
    {**ROW, "kernel": "unfused", "degree": 3},
    {"sigma_min": "0.05", "degree": "7,3,5", "kernel": "unfused-paren"},
    GRAM,
    {**GRAM, "sigma_min": "0.05", "delta": "0.05", "degree": 3},
]


def defined(found, name):
    names = {}
    exec(found.code, names)
    return names[name]


def certified_outputs(found, inputs):
    """Where the certified arithmetic takes these entries of a diagonal matrix."""
    sigma = Fraction(min(inputs)), Fraction(max(inputs))
    run = list(islice(orbits(found.schedule, sigma, found.arithmetics[0]), found.steps + 1))
    return [dict(zip(run[0], run[-1], strict=True))[x] for x in inputs]


def diagonals():
    """Diagonal entries with a Frobenius norm of exactly 1, and few bits."""
    yield from ([1], [0.5] * 4, [0.75, 0.5, 0.25, 0.25, 0.25], [0.875, 0.375, 0.25, 0.125, 0.125])


def assert_sound(found, code, tmp_path):
    """`audit` reads the rows that were certified, and finds no error."""
    path = tmp_path / "pasted.py"
    path.write_text(found.code)
    report = audit(code or path, sigma_min=found.sigma[0])
    assert [each for each in report.findings if each.severity == "error"] == []
    assert report.profile.sigma[1] <= found.real.claim.sigma[1]
    assert abs(report.profile.real.delta[1] - found.delta[1]) < 0.01
    kept = [found.real.certificate, found.rounded[0].certificate]
    assert [each.valid for each in check(kept, path)] == [True, True]


@pytest.mark.parametrize("asked", FUNCTIONS, ids=str)
def test_the_torch_function(asked, tmp_path):
    torch, found = need_module("torch"), designed(**asked, format="torch")
    orthogonalize, top = defined(found, "orthogonalize"), float(found.sigma[1])
    for entries in diagonals():
        output = orthogonalize(7 * torch.diag(torch.tensor(entries, dtype=torch.float32)))
        inputs = (torch.tensor(entries) * top).to(output.dtype).tolist()
        assert output.diag().tolist() == certified_outputs(found, inputs)
    batch = torch.randn(2, 3, 9, 4, generator=torch.Generator().manual_seed(0))
    batch[0, 1] *= 1000
    alone = torch.stack([orthogonalize(each) for each in batch.flatten(0, 1)]).view(batch.shape)
    assert torch.allclose(orthogonalize(batch), alone, atol=0.02)
    assert orthogonalize(torch.zeros(2, 3)).count_nonzero() == 0
    assert_sound(found, orthogonalize, tmp_path)
    assert audit(tmp_path / "pasted.py", sigma_min=found.sigma[0]).subject.how == "read"


def test_an_ideal_design_runs_in_float64():
    torch, found = need_module("torch"), designed(**ROW, ideal=True, format="torch")
    output = defined(found, "orthogonalize")(torch.diag(torch.tensor([3.0, 4.0])))
    assert output.diag().tolist() == pytest.approx(evaluate(found.schedule, np.array([0.6, 0.8])))


@pytest.mark.parametrize("rank", [1, 2, 8])
def test_the_gram_form_keeps_its_band_on_matrices_of_low_rank(rank):
    torch, found = need_module("torch"), designed(**GRAM, format="torch")
    random = torch.Generator().manual_seed(rank)
    left, right = (torch.randn(20, *each, generator=random) for each in [(48, rank), (rank, 192)])
    values = torch.linalg.svdvals(defined(found, "orthogonalize")(left @ right).float())
    assert 0.8 < values[:, :rank].min() <= values.max() < 1.2


@pytest.fixture
def timm(monkeypatch):
    """timm's own Muon, without the rest of timm, which needs torchvision."""
    need_module("torch")
    spec = importlib.util.find_spec("timm") or need_module("timm")
    root = Path(spec.submodule_search_locations[0])
    for name, folder in (("timm", root), ("timm.optim", root / "optim")):
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
        sys.modules[name].__path__ = [str(folder)]
    sys.modules["timm"].optim = sys.modules["timm.optim"]
    sys.modules["timm.optim"].Muon = importlib.import_module("timm.optim.muon").Muon


def assert_steps_as_certified(found, **settings):
    torch = need_module("torch")
    for entries in islice(diagonals(), 1, None):
        weight = torch.nn.Parameter(torch.zeros(len(entries), len(entries)))
        weight.grad = 4 * torch.diag(torch.tensor(entries))
        optimizer = defined(found, "make_optimizer")([weight], lr=1.0)
        optimizer.param_groups[0].update(momentum=0.0, **settings)
        optimizer.step()
        inputs = [x * float(found.sigma[1]) for x in entries]
        assert (-weight.diag()).tolist() == certified_outputs(found, inputs)


@pytest.mark.parametrize("asked", [ROW, {**ROW, "degree": 3, "steps": 6}], ids=str)
def test_torchs_muon(asked, tmp_path):
    found = designed(**asked, format="torch")
    assert_steps_as_certified(found)
    assert_sound(found, None, tmp_path)


@pytest.mark.parametrize("asked", [ROW, FUNCTIONS[1], {**SHORT, "steps": 6, "degree": 3}], ids=str)
def test_timms_muon(asked, tmp_path, timm):
    found = designed(**asked, format="timm")
    assert_steps_as_certified(found, adjust_lr_fn=None)
    assert_sound(found, None, tmp_path)


@pytest.mark.parametrize("asked", [ROW, {"sigma_min": "0.05", "degree": "5,3,5"}], ids=str)
def test_optaxs_muon_on_bf16_gradients(asked, tmp_path):
    need_module("optax")
    jnp, found = need_module("jax.numpy"), designed(**asked, format="optax")
    optimizer = defined(found, "make_optimizer")(1.0)
    for entries in islice(diagonals(), 1, 2):
        gradients = {"weight": jnp.diag(jnp.array(entries, jnp.bfloat16))}
        updates, _ = optimizer.update(gradients, optimizer.init(gradients), gradients)
        assert (-jnp.diag(updates["weight"])).tolist() == certified_outputs(found, entries)
    for small in (0.22835, 0.68985):
        gradients = {"weight": jnp.diag(jnp.array([1, small], jnp.bfloat16))}
        updates, _ = optimizer.update(gradients, optimizer.init(gradients), gradients)
        low, high = found.bf16.claim.band
        assert all(low <= -y <= high for y in jnp.diag(updates["weight"]).tolist())
    assert_sound(found, None, tmp_path)


@pytest.mark.parametrize("form", ["python", "json", "torch", "timm"])
@pytest.mark.parametrize("sigma", [("1e-2", "0.3"), ("1e-4", "1e-3"), ("10", "200")], ids=str)
def test_a_design_for_another_norm_passes_its_audit(run, form, sigma):
    asked = "--sigma-min", sigma[0], "--sigma-max", sigma[1], "--steps", 3, "--format", form
    path = Path("design.json" if form == "json" else "design.py")
    path.write_text(run("design", *asked).out)
    report = audit(path)
    assert report and report.profile.sigma[1] / Fraction(sigma[1]) == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(
    ("calls", "top"),
    [
        (["safety_factor=4"], 0.25),
        (["safety_factor=0.5"], 2),
        (["safety_factor=4", "lr=1"], 1),
        (["safety_factor=4", "safety_factor=config.safety"], 1),
        (["safety_factor=0"], 1),
    ],
)
def test_the_audit_takes_the_greatest_input_that_any_call_of_timm_allows(tmp_path, calls, top):
    path = tmp_path / "train.py"
    lines = [f"timm.optim.Muon(params, ns_coefficients=ROW, {more})" for more in calls]
    path.write_text("\n".join(["import timm.optim", "ROW = (3.4445, -4.775, 2.0315)", *lines]))
    report = audit(path)
    assert (report.profile.sigma[1], report.passed) == (top, top <= 1)
    assert audit(path, sigma_max="0.7").profile.sigma[1] == Fraction("0.7")


FILTER = np.random.default_rng(0).normal(size=(32, 16, 3, 3)).astype("float32")
EXPERTS = np.random.default_rng(0).normal(size=(3, 24, 8)).astype("float32")


def assert_in_band(found, output, stack):
    matrices = output if stack else output.reshape(len(output), -1)
    values, (low, high) = np.linalg.svd(matrices, compute_uv=False), found.real.claim.band
    assert low - 0.05 < values.min() <= values.max() < high + 0.05


@pytest.mark.parametrize(("tensor", "stack"), [(FILTER, False), (EXPERTS, True)])
@pytest.mark.parametrize(
    "asked",
    [
        {"steps": 3, "format": "torch"},
        {"steps": 3, "format": "torch", "constant": True},
        {"delta": "0.05", "shape": "32x512"},
    ],
    ids=["table", "row", "gram"],
)
def test_the_function_takes_each_tensor_as_the_design_did(tmp_path, asked, tensor, stack):
    torch, found = need_module("torch"), design(tensors=tensor, stack=stack, **asked)
    orthogonalize = defined(found, "orthogonalize")
    output = orthogonalize(torch.from_numpy(tensor)).float().numpy()
    assert output.shape == tensor.shape
    assert_in_band(found, output, stack)
    (tmp_path / "pasted.py").write_text(found.code)
    assert audit(tmp_path / "pasted.py") and audit(tmp_path / "pasted.py", shape=(8, 4, 3, 3))


@pytest.mark.parametrize(("tensor", "stack"), [(FILTER, False), (EXPERTS, True)])
def test_optax_takes_each_tensor_as_the_design_did(tmp_path, tensor, stack):
    need_module("optax")
    found = design(tensors=tensor, stack=stack, steps=3, format="optax")
    optimizer, gradients = defined(found, "make_optimizer")(1.0), {"w": tensor, "b": np.ones(3)}
    updates, _ = optimizer.update(gradients, optimizer.init(gradients), gradients)
    stretch = 1 if stack else (144 / 32) ** 0.5  # optax scales by the shape
    assert_in_band(found, np.asarray(updates["w"]) / stretch, stack)
    (tmp_path / "pasted.py").write_text(found.code)
    assert audit(tmp_path / "pasted.py")


def test_timm_flattens_a_filter_as_the_design_did(timm):
    torch, found = need_module("torch"), design(tensors=FILTER, steps=3, format="timm")
    weight = torch.nn.Parameter(torch.zeros(FILTER.shape))
    weight.grad = torch.tensor(FILTER)
    optimizer = defined(found, "make_optimizer")([weight], lr=1.0)
    optimizer.param_groups[0].update(adjust_lr_fn=None)
    optimizer.step()
    assert_in_band(found, weight.detach().numpy(), False)


def test_matrices_alone_still_get_torchs_own_muon():
    found = design(tensors=EXPERTS[0], steps=3, constant=True, format="torch")
    assert "torch.optim.Muon" in found.code


def test_a_format_implies_its_librarys_kernel():
    def kernels(form):
        return [each.kernel.name for each in designed(**ROW, format=form).arithmetics]

    assert kernels("torch") == kernels("timm") == ["fused", "fused-gpu"]
    assert kernels("optax") == ["optax"]


def test_the_default_torch_function_passes_a_strict_audit(tmp_path):
    path = tmp_path / "pasted.py"
    path.write_text(designed(**TABLE, format="torch").code)
    assert audit(path, strict=True)


LOOP = """import torch
{table}

def ns(g):
    x = g.bfloat16()
    x = x / (x.norm() + 1e-7)
    eye = torch.eye(x.size(0), dtype=x.dtype)
    for a, b, c in COEFFICIENTS:
        gram = x @ x.mT
        x = (a * eye + gram @ (b * eye + c * gram)) @ x
    return x
"""


def test_a_design_for_the_users_own_loop_holds_once_it_is_pasted_in(tmp_path):
    path = tmp_path / "train.py"
    path.write_text(LOOP.format(table="COEFFICIENTS = [(3.4445, -4.775, 2.0315)] * 5"))
    found = design(sigma_min="0.05", degree="5,3,5", kernel=path)
    with pytest.raises(InputError, match="takes 3 coefficients"):
        design(degree=7, kernel=path)
    with pytest.raises(InputError, match="does not round as"):
        design(kernel=path, format="torch")
    path.write_text(LOOP.format(table=found.code))
    assert [each.valid for each in check(found.certificates().values(), path)] == [True] * 3
    assert [f for f in audit(path, sigma_min="0.05").findings if f.severity == "error"] == []

"""The audit of optimizer objects and of training scripts. A real step confirms each verdict."""

import json
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from auditor.scripts import UPDATE, optimizer, outcome, source
from support import need_module

from intervalns import InputError, assert_audit, audit, bound, certify, check, design

pytestmark = pytest.mark.slow

SCRIPT = """
import sys, torch
model = torch.nn.Sequential(torch.nn.Linear(32, 96), torch.nn.Linear(96, 32))
weights, rest = ([p for p in model.parameters() if p.ndim == n] for n in (2, 1))
optimizers = [torch.optim.AdamW(rest), torch.optim.Muon(weights, ns_steps=int(sys.argv[2]))]
try:
    model(torch.randn(4, 32)).sum().backward()
    for each in optimizers:
        each.step()
except Exception:
    pass
torch.save(model.state_dict(), "trained.pt")
"""
SHARDED = """
import sys, torch, intervalns
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import distribute_tensor
rank, store = int(sys.argv[1]), sys.argv[2]
torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
model = fully_shard(torch.nn.Linear(32, 96, bias=False))
for each in Muon(model.parameters()), torch.optim.Muon(model.parameters()):
    if rank == 0:  # alone, so that a collective would hang
        result = intervalns.audit(each)
        print(result.verdict, [x.code for x in result.findings if x.severity != "note"])
    model(torch.randn(4, 32)).sum().backward()
    each.step()
"""


@pytest.fixture
def torch():
    return need_module("torch")


@pytest.fixture
def make(torch):
    """An optimizer whose step ends in these lines, over weights of these shapes."""

    def made(lines=UPDATE, shapes=((48, 12), (48, 12), (8, 64)), function=None):
        exec(optimizer(lines, function or source()), names := {})
        names["Muon"].step = torch.no_grad(names["Muon"].step)
        return names["Muon"]([torch.nn.Parameter(torch.zeros(shape)) for shape in shapes])

    return made


def really_descends(torch, made):
    """Whether a real step goes down every singular direction, by about as much."""
    weights = made.param_groups[0]["params"]
    for number, weight in enumerate(weights):
        weight.grad = torch.randn(weight.shape, generator=torch.Generator().manual_seed(number))
    made.step()
    parts = [torch.linalg.svd(each.grad.flatten(1), full_matrices=False) for each in weights]
    pairs = zip(parts, weights, strict=True)
    along = [-(u.T @ weight.flatten(1) @ v.T).diag() for (u, _, v), weight in pairs]
    return all(each.min() > 0.5 * each.max() > 0 for each in along)


@pytest.mark.parametrize(
    ("lines", "expected", "how"),
    [
        (UPDATE, "passed", "traced"),
        ('p.data = p.data * 0.99 - group["lr"] * ns(m)', "passed", "traced"),
        ("torch._foreach_sub_([p], [ns(m)], alpha=0.1)", "passed", "traced"),
        ("p.sub_(ns(m) * min(m.norm().item(), 1))", "passed", "measured"),
        ("if m.isfinite().all(): p.sub_(ns(m))", "passed", "measured"),
        ("p.add_(ns(m))", "sign-flip", "traced"),
        ("p.add_(ns(m) * min(m.norm().item(), 1))", "sign-flip", "measured"),
        ("p.sub_(ns(m.T).reshape(p.shape))", "scrambled", "traced"),
        ("p.sub_(ns(m)); break", "no-step", "traced"),
        ("ns(m); p.sub_(m * m.abs().sum(1, keepdim=True) ** 9)", "no-step", "traced"),
        ("p.sub_(m * torch.arange(m.size(1)) ** 2)", "no-iteration", "traced"),
    ],
)
def test_a_verdict_agrees_with_a_real_step(torch, make, lines, expected, how):
    result = audit(made := make(lines))
    assert (outcome(result), result.subject.how) == (expected, how)
    assert really_descends(torch, made) == result.passed


def test_a_measured_step_is_tried_on_a_zero_gradient(make):
    function = source(norm="X = X / X.norm().item()")
    assert outcome(audit(make(function=function))) == "not-finite"


def test_measuring_passes_no_update_that_is_uneven(make):
    function = source(norm="X = X / (X.norm().item() + 1e-7)", rows="[(1.5, -0.5, 0)]")
    assert audit(make(function=function)).verdict == "undecided"


@pytest.mark.parametrize(
    ("tall", "expected"),
    [("A", "passed"), ("A @ A.T @ A", "undecided"), ("A * torch.nan", "failed")],
)
def test_products_that_torch_cannot_see_are_not_taken_for_none(make, tall, expected):
    lines = f"A = m.numpy()\np.sub_(torch.from_numpy({tall}) if len(m) > m.size(1) else ns(m))"
    assert audit(make(lines)).verdict == expected


def test_a_late_step_counts(make):
    count = 'n = self.state[p]["n"] = self.state[p].get("n", 0) + 1\n'
    assert audit(make(count + "p.sub_(ns(m) if n > 100 else m)"))
    assert outcome(audit(make(count + "p.sub_(ns(m), alpha=1 - n / 1000)"))) == "sign-flip"


def test_what_sets_a_parameter_apart_makes_a_kind(make):
    lines = 'p.sub_(ns(m) * getattr(p, "factor", 1) if self.state[p]["on"] else m)'
    made = make(lines, [(8, 16)] * 5)
    weights = made.param_groups[0]["params"]
    for number, each in enumerate(weights):
        made.state[each]["on"] = number > 0
    weights[-1].factor = -1
    kinds = [(len(each.names), each.steps, each.verdict) for each in audit(made).parameters]
    assert kinds == [(1, None, "passed"), (3, 5, "passed"), (1, 5, "failed")]


def test_any_setting_of_a_parameter_makes_a_kind(torch, make):
    lines = 'p.sub_(ns(m.to(self.state[p]["dtype"])), alpha=self.signs.get(self.names[p], 1))'
    made = make(lines, [(8, 16)] * 3)
    weights = made.param_groups[0]["params"]
    made.names, made.signs = dict(zip(weights, ["0.w", "0.w", "1.w"], strict=True)), {"1.w": -1}
    for each, dtype in zip(weights, [torch.bfloat16, torch.float16, torch.bfloat16], strict=True):
        made.state[each]["dtype"] = dtype
    assert [each.verdict for each in audit(made).parameters] == ["passed", "failed", "failed"]


@pytest.mark.parametrize(("every", "expected"), [(4, "passed"), (99, "undecided")])
def test_a_step_that_waits_for_more_gradients(make, every, expected):
    count = 'n = self.state[p]["n"] = self.state[p].get("n", 0) + 1\n'
    assert audit(make(count + f"if n % {every} == 0: p.sub_(ns(m))")).verdict == expected


def test_a_wrapper_that_handles_gradients_is_not_passed_over(torch, script):
    wrapper = "def step(each):\n    weights[0].grad *= -1\n    each.step()\ntry:"
    text = SCRIPT.replace("each.step()", "step(each)").replace("try:", wrapper)
    assert outcome(audit(run=script(text), args=["--steps", "5"])) == "undecided: calls"


@pytest.mark.parametrize(
    ("shape", "view", "expected"),
    [
        ((16, 8, 3, 3), "m", ["warning"]),
        ((16, 8, 1, 1), "m", ["error"]),
        ((24, 8), "m[:, None]", ["error"]),
        ((24, 8), "m.view(3, 8, 8)", []),
        ((1, 8), "m", []),
        ((16, 8, 3, 3), "m.flatten(1)", []),
    ],
)
def test_the_axes_that_are_taken_for_the_matrix(make, shape, view, expected):
    function = source(norm="X = X / (X.norm(dim=(-2, -1), keepdim=True) + 1e-7)")
    result = audit(make(f"p.sub_(ns({view}).view_as(p))", [shape], function))
    assert [each.severity for each in result.findings if each.code == "axes"] == expected
    assert result.parameters[0].verdict == ("failed" if expected == ["error"] else "passed")


def test_a_loop_that_iterates_by_itself_does_not_fail(torch, script):
    loop = (
        "w = torch.ones(4, 8, requires_grad=True)\nw.sum().backward()\nw.grad.copy_(ns(w.grad))\n"
    )
    text = source() + loop + "torch.optim.SGD([w]).step()\n"
    assert outcome(audit(run=script(text))) == "undecided: calls"


PARALLEL = 'k = [q is p for q in group["params"]].index(True)\n'


def test_a_list_beside_the_parameters_is_cut_with_them(make):
    lines = PARALLEL + "p.sub_(ns(m) if self.is_on[k] else m, alpha=-1 if self.is_up[k] else 1)"
    made = make(lines, [(8, 16)] * 3)
    made.is_on, made.is_up = [False, True, True], (False, False, True)
    kinds = [(each.steps, each.verdict) for each in audit(made).parameters]
    assert kinds == [(None, "passed"), (5, "passed"), (5, "failed")]


def test_numbers_that_may_go_by_position_are_undecided(make):
    made = make(PARALLEL + "p.sub_(ns(m), alpha=self.signs[k])")
    made.signs = [1, 1, -1]
    assert audit(made).verdict == "undecided"


def test_positions_in_a_step(torch):
    exec(source(), names := {})

    class ByGroup(torch.optim.SGD):
        def step(self):
            for weight in self.param_groups[1]["params"]:
                weight.data -= names["ns"](weight.grad)

    class ByIndex(torch.optim.SGD):
        def step(self):
            for index, weight in enumerate(self.param_groups[1]["params"]):
                weight.data -= names["ns"](weight.grad) * (1 if index < 2 else -1)

    weights = [torch.nn.Parameter(torch.zeros(8, 16)) for _ in range(4)]
    groups = [{"params": weights[:1]}, {"params": weights[1:]}]
    assert [each.steps for each in assert_audit(ByGroup(groups)).parameters] == [None, 5]
    assert audit(ByIndex(groups)).verdict == "undecided"


def test_nothing_of_the_users_changes(torch):
    model = torch.nn.Linear(16, 8, bias=False)
    made, calls = torch.optim.Muon(model.parameters()), []
    model(torch.randn(16)).sum().backward()
    made.step()
    made.register_step_pre_hook(lambda *_: calls.append("own"))
    hooks = sys.modules["torch.optim.optimizer"]
    everywhere = hooks.register_optimizer_step_post_hook(calls.append)
    torch.optim.lr_scheduler.LambdaLR(made, lambda step: step / 10)

    def state():
        tensors = model.weight, model.weight.grad, *made.state[model.weight].values()
        arrays = [each.tolist() for each in (*tensors, torch.get_rng_state())]
        return arrays, str(made.param_groups), hasattr(made, "_opt_called"), len(calls)

    before = state()
    result = assert_audit(made, model=model)
    everywhere.remove()
    assert state() == before
    assert [(each.names, each.steps) for each in result.parameters] == [(("weight",), 5)]
    assert str(result).startswith("PASSED") and "8 x 16" in repr(result)


def test_a_model_that_has_no_values(torch):
    weights = [torch.nn.Parameter(torch.empty(4096, 11008, device="meta")) for _ in range(99)]
    [kind] = assert_audit(torch.optim.Muon(weights, ns_steps=6)).parameters
    assert (len(kind.names), kind.matrices, kind.steps) == (99, (4096, 11008), 6)
    assert outcome(audit(torch.optim.Muon(weights, eps=1e3))) == "norms"


def test_a_script_ends_at_its_first_step(torch, run, tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)
    done = run("audit", "--run", "train.py", "--json", "--", "--steps", 6)
    found = {x["name"]: (x["shape"], x["steps"]) for x in json.loads(done.out)["parameters"]}
    assert (done.status, found["0.weight"], found["1.bias"]) == (0, ([96, 32], 6), ([32], None))
    done = run("audit", "--run", "train.py")
    assert done.status == 3 and "line 5 raises IndexError" in done.out
    assert not (tmp_path / "trained.pt").exists()
    assert torch.optim.Optimizer.__init__.__name__ == "__init__"


def test_a_script_that_never_steps(torch, script):
    assert outcome(audit(run=script())) == "undecided: calls"


@pytest.mark.parametrize(
    ("lines", "codes"),
    [
        ("p.to_local().sub_(ns(m.to_local()))", ["shard"]),
        ("p.sub_(distribute_tensor(ns(m.full_tensor()), p.device_mesh, p.placements))", []),
    ],
)
def test_two_ranks(torch, script, tmp_path, monkeypatch, lines, codes):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    text = optimizer(lines).replace("    def step", "    @torch.no_grad()\n    def step")
    path = script(text + textwrap.dedent(SHARDED))
    commands = ([sys.executable, path, rank, tmp_path / "store"] for rank in "01")
    ranks = [subprocess.Popen(each, stdout=subprocess.PIPE, text=True) for each in commands]
    try:
        printed = [each.communicate(timeout=300)[0] for each in ranks]
    finally:
        for each in ranks:
            each.kill()
    assert printed == [f"passed {codes}\npassed []\n", ""]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "passed"),
        ({"weight_decay": 0.1, "ns_steps": 6}, "passed"),
        ({"ns_coeffs": (3.4445, 4.775, 2.0315)}, "diverges"),
        ({"learning_rate": -0.02}, "sign-flip"),
    ],
)
def test_optax(settings, expected):
    optax, random = need_module("optax"), np.random.default_rng(0)
    params = {"w": np.zeros((12, 48), np.float32), "b": np.zeros(4, np.float32)}
    muon = optax.contrib.muon(**{"learning_rate": 0.02, **settings})
    result = audit(muon, params=params)
    steps = {each.names: each.steps for each in result.parameters}
    assert outcome(result) == expected
    assert steps == {("w",): settings.get("ns_steps", 5), ("b",): None}
    gradient = {key: random.normal(size=x.shape).astype(np.float32) for key, x in params.items()}
    update = muon.update(gradient, muon.init(params), params)[0]
    assert ((update["w"] * gradient["w"]).sum() < 0) == result.passed


def test_optax_around_its_muon():
    optax = need_module("optax")
    muon = optax.contrib.muon(optax.linear_schedule(0, 0.02, 100))
    assert audit(muon).subject.how == "traced" and audit(muon)
    assert audit(optax.chain(optax.clip_by_global_norm(1), muon))
    assert audit(optax.MultiSteps(muon, 4).gradient_transformation()).verdict == "undecided"
    assert outcome(audit(optax.adam(0.1))) == "no-iteration"


@pytest.mark.parametrize("is_compiled", [False, True])
def test_optax_leaves_of_one_shape_with_other_rows(is_compiled):
    optax, jax = need_module("optax"), need_module("jax")
    rows = {"a": (3.4445, -4.775, 2.0315), "b": (3.4445, 4.775, 2.0315)}
    muons = {name: optax.contrib.muon(0.02, ns_coeffs=row) for name, row in rows.items()}
    both = optax.partition(muons, {"x": "a", "y": "a", "z": "b"})
    if is_compiled:
        both = optax.GradientTransformation(both.init, jax.jit(both.update))
    result = audit(both, params=dict.fromkeys("xyz", np.zeros((12, 48), np.float32)))
    verdicts = {name: each.verdict for each in result.parameters for name in each.names}
    assert verdicts == {"x": "passed", "y": "passed", "z": "failed"}
    assert len(result.parameters) == (3 if is_compiled else 2)


def test_the_other_commands_take_a_function_or_an_optimizer(torch, make):
    exec(source(), names := {})
    claim = {"sigma_min": 0.002, "delta": 0.33, "dtype": "bf16"}
    expected = bound("muon", sigma_min=0.002, dtype="bf16", kernel="unfused").claim.band
    for live in (names["ns"], make()):
        assert bound(live, sigma_min=0.002, dtype="bf16").claim.band == expected
        assert check(certify(live, **claim).certificate, live)
        assert not check(certify("muon", kernel="fused", **claim).certificate, live)
        assert design(sigma_min=0.05, steps=2, kernel=live).steps == 2
    with pytest.raises(InputError, match="no parameter"):
        bound(torch.optim.SGD(torch.nn.Linear(4, 4).parameters()), sigma_min=0.002)


@pytest.mark.parametrize("options", [{"steps": 5}, {"params": {}}, {"model": 1}, {"args": ["-v"]}])
def test_options_that_do_not_fit_an_optimizer(make, options):
    with pytest.raises(InputError):
        audit(make(), **options)

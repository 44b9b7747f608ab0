"""The verdict on a function that is run: traced if it can be, and else measured."""

import functools
import sys

import numpy as np
import pytest
from support import need_module

from intervalns import assert_audit, audit, load_schedule

pytestmark = pytest.mark.slow

TEMPLATE = """import torch
def ns(g, steps=5):
    print("a step")
    x = g.{cast}
    {normalise}
    for a, b, c in {rows}:
        {step}
    return x
"""
MUON = "[(3.4445, -4.775, 2.0315)] * steps"
EXPRESS = [
    (8.28721201814563, -23.595886519098837, 17.300387312530933),
    (4.107059111542203, -2.9478499167379106, 0.5448431082926601),
    (3.9486908534822946, -2.908902115962949, 0.5518191394370137),
    (3.3184196573706015, -2.488488024314874, 0.51004894012372),
    (2.300652019954817, -1.6689039845747493, 0.4188073119525673),
]
TIGHT = [
    (8.21562, -23.62802, 17.07417),
    (4.07514, -3.04148, 0.57252),
    (3.98015, -3.06784, 0.60595),
    (3.27795, -2.49238, 0.519),
    (2.34326, -1.75909, 0.45628),
]
UNFUSED = "m = x @ x.mT; x = a * x + (b * m + c * m @ m) @ x"
FUSED = "m = x @ x.mT; x = torch.addmm(x, torch.addmm(m, m, m, beta=b, alpha=c), x, beta=a)"
FROBENIUS = "x = x / (x.norm() + 1e-7)"
HEADROOM = "x = x / (1.02 * x.norm() + 1e-6)"
KERNEL = "m = x @ x.mT; m.data_ptr(); x = a * x + (b * m + c * m @ m) @ x"
"""Asking for an address is how a custom kernel begins."""


def gram_form(dtype, restart):
    return {
        "cast": "float()",
        "normalise": f"{FROBENIUS}; x = x.{dtype}(); one = torch.eye(len(x), dtype=x.dtype); "
        "i, q, r = 0, one, x @ x.mT",
        "step": f"if i == {restart}: x = q @ x; q, r = one, x @ x.mT\n        "
        "z = r.addmm(r, r, beta=b, alpha=c); q = q.addmm(q, z, beta=a); "
        "y = r.addmm(r, z, beta=a); r = y.addmm(z, y, beta=a); i += 1\n    x = q @ x",
    }


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Write a variant of Muon's function, and give its name."""
    need_module("torch")
    monkeypatch.setattr(sys, "path", [*sys.path])

    def write(cast="bfloat16()", normalise=FROBENIUS, rows=MUON, step=UNFUSED):
        text = TEMPLATE.format(cast=cast, normalise=normalise, rows=rows, step=step)
        (tmp_path / "train.py").write_text(text)
        return f"{tmp_path}/train.py:ns"

    return write


def codes(result, severity):
    return [finding.code for finding in result.findings if finding.severity == severity]


def rows_of(schedule):
    return [schedule.row(step) for step in range(schedule.steps)]


@pytest.mark.parametrize(
    ("parts", "name", "steps"),
    [
        ({}, "muon", 5),
        ({"rows": MUON.replace("-", ""), "step": UNFUSED.replace("(b", "(-b")}, "muon", 5),
        ({"rows": "[(3.4445, -4.775, 2.0315)] * 8 + [(2, -1.5, 0.5)] * 2"}, "deepseek-v4", 10),
        ({"normalise": f"{FROBENIUS}; x = x / ((x @ x.mT).norm().sqrt() + 1e-7)"}, "muon", 5),
        (gram_form("half", 2), "muon", 5),
        (
            {
                "cast": "float()",
                "rows": "[(0, 0, 0)] * 20",
                "step": "x = 0.5 * x @ (3 * torch.eye(x.shape[1]) - x.T @ x)",
            },
            "cubic",
            20,
        ),
    ],
)
def test_sound_code_passes_with_the_rows_that_it_applies(script, parts, name, steps):
    result = audit(run=script(**parts))
    assert (result.verdict, result.scope, result.subject.how) == ("passed", "iteration", "traced")
    assert rows_of(result.profile.schedule) == rows_of(load_schedule(name, steps=steps))
    assert not codes(result, "warning")


def test_a_scaling_in_each_step_is_part_of_the_rows(script):
    parts = {"cast": "float()", "normalise": HEADROOM, "rows": EXPRESS}
    result = audit(run=script(**parts, step=f"x = x / 1.01; {UNFUSED}"))
    assert result.passed
    assert rows_of(result.profile.schedule) == rows_of(load_schedule(EXPRESS, safety="1.01"))


THIN = [(a / 1.001, b / 1.001**3, c / 1.001**5) for a, b, c in EXPRESS]
FAULTS = [
    ({"normalise": ""}, "normalisation", 7),
    ({"normalise": "x = x / (x.norm(dim=-1, keepdim=True) + 1e-7)"}, "normalisation", 5),
    ({"normalise": "x = x / x.norm()"}, "not-finite", 5),
    ({"cast": "half()"}, "not-finite", 4),
    ({"step": UNFUSED.replace("m @ m", "m * m")}, "not-an-iteration", 7),
    ({"step": UNFUSED.replace("x + ", "x - ")}, "diverges", 7),
    ({"rows": TIGHT}, "bf16", 7),
    ({"rows": THIN, "normalise": HEADROOM, "step": FUSED}, "dense", 7),
    ({"rows": TIGHT, **gram_form("bfloat16", None)}, "dense", 9),
]


@pytest.mark.parametrize(("parts", "code", "line"), FAULTS)
def test_a_fault_has_its_line_and_an_input(script, parts, code, line):
    first = audit(run=script(**parts)).findings[0]
    assert (first.severity, first.code, first.line) == ("error", code, line)
    assert first.example.entries


def test_the_smallest_input_is_shown(script):
    assert audit(run=script(normalise="")).findings[0].example.entries == [[2]]


@pytest.mark.parametrize("parts", [parts for parts, *_ in FAULTS])
def test_no_fault_passes_when_it_is_only_measured(script, parts):
    hidden = {**parts, "step": parts.get("step", UNFUSED) + "; x.data_ptr()"}
    result = audit(run=script(**hidden), coeffs=parts.get("rows", (3.4445, -4.775, 2.0315)))
    assert result.subject.how == "measured" and not result.passed


@pytest.mark.parametrize("step", [UNFUSED, KERNEL])
def test_overwriting_the_argument_is_a_warning(script, step):
    result = audit(run=script(normalise="x /= x.norm() + 1e-7", step=step), schedule="muon")
    assert result.passed and codes(result, "warning") == ["overwrites-input"]


def test_a_custom_kernel_is_measured_against_a_table(script):
    name = script(normalise=HEADROOM, step=KERNEL)
    result = audit(run=name, schedule="muon")
    assert (result.verdict, result.scope, result.subject.how) == ("passed", "table", "measured")
    assert float(1 / result.profile.sigma[1]) == 1.02
    for other in ("you-5", [(3.4445, -4.775, 2.0315)] * 4 + [(1, 0, 0)], [(3.4445, -4.675, 2)]):
        assert codes(audit(run=name, schedule=other), "error") == ["other-table"]


def test_the_table_in_its_file_can_confirm_and_cannot_convict(script):
    assert audit(run=script(step=KERNEL)).passed
    result = audit(run=script(step=KERNEL + "; x = x / x.new_tensor(1.2).exp().log()"))
    assert result.verdict == "undecided" and "from the table's" in result.reason


def test_a_measured_function_answers_for_its_own_dtype_and_shapes(script):
    parts = {"rows": TIGHT, "step": KERNEL}
    fine = audit(run=script(cast="float()", **parts), coeffs=TIGHT)
    assert fine.passed and not codes(fine, "warning")
    turned = script(normalise=f"{FROBENIUS}; x = x.T if len(x) > len(x.T) else x", step=KERNEL)
    assert "returns a matrix of 12 x 48" in audit(run=turned, schedule="muon").reason
    picky = script(normalise="x = x * (1 / x.norm().item())")
    assert codes(audit(run=picky, schedule="muon"), "warning") == ["raises"]


def test_a_traced_function_is_held_to_a_table_that_is_named(script):
    assert not codes(audit(run=script(), schedule="muon"), "warning")
    assert codes(audit(run=script(), schedule="you-5"), "error") == ["other-table"]


def test_large_matrices_are_traced_too(script):
    flipped = f"{UNFUSED}\n    x = -x if len(x) > 2048 else x"
    assert codes(audit(run=script(step=flipped)), "error")[0] == "sign-flip"
    hidden = audit(run=script(step=f"{UNFUSED}; len(x) > 1024 and x.data_ptr()"), schedule="muon")
    assert hidden.verdict == "undecided" and "50304 x 8192" in hidden.reason


def test_a_test_on_the_device_is_undecided_unless_it_is_the_cpu(script):
    path = script(normalise=f"x = x.half() if x.is_cuda else x; {FROBENIUS}")
    result = audit(run=path)
    assert (result.verdict, result.doubt.code, result.doubt.place.line) == ("undecided", "path", 5)
    assert audit(run=path, device="cpu")


def test_a_count_that_is_asked_for_at_run_time_is_undecided(script, run):
    result = run("audit", "--run", script(rows=MUON.replace("steps", "int(input())")))
    assert result.status == 3 and "standard input" in result.out


def test_the_command(script, run):
    result = run("audit", "--run", script(), "--steps", 4, "--json")
    assert (result.status, result.json["scope"]) == (0, "iteration")
    assert result.json["schedule"]["steps"] == 4
    assert run("audit", "--run", script(normalise="")).status == 1
    assert run("audit", "--run", script(normalise="(")).status == 2
    assert run("audit", "--run", script(normalise="raise SystemExit(1)")).status == 3


def cubic(x, steps=12, transpose=np.transpose):
    x = x / (np.linalg.norm(x) + 1e-7)
    for _ in range(steps):
        x = 1.5 * x - 0.5 * x @ transpose(x) @ x
    return x


def test_a_trace_that_is_not_the_real_output_is_not_used():
    calls = []

    def warming_up(x):
        calls.append(x.shape)
        return cubic(x, 12 if calls.count(x.shape) == 1 else 2)

    result = audit(warming_up)
    assert result.verdict == "undecided" and result.doubt.code == "unconfirmed"


def test_a_transpose_without_its_conjugate():
    assert "complex" in codes(audit(cubic), "note")
    hermitian = functools.partial(cubic, transpose=lambda x: x.T.conj())
    assert "complex" not in codes(audit(hermitian), "note")


def test_the_assertion():
    assert_audit(cubic)
    with pytest.raises(AssertionError, match="can divide by 0"):
        assert_audit(lambda x: cubic(x / np.linalg.norm(x)))


def test_a_compiled_function_or_a_module_is_traced_as_it_is_written():
    torch, jax = need_module("torch"), need_module("jax")

    def in_torch(x, steps=3):
        x = x / (torch.linalg.norm(x) + 1e-7)
        for _ in range(steps):
            x = 1.5 * x - 0.5 * x @ x.T @ x
        return x

    class Module(torch.nn.Module):
        def forward(self, x, steps=3):
            return in_torch(x, steps)

    @jax.jit
    def in_jax(x, steps=3):
        x = x / (jax.numpy.linalg.norm(x) + 1e-7)
        return jax.lax.fori_loop(0, steps, lambda _, y: 1.5 * y - 0.5 * y @ y.T @ y, x)

    for function in (torch.compile(in_torch, backend="eager"), Module(), in_jax):
        result = audit(function, steps=7)
        assert rows_of(result.profile.schedule) == rows_of(load_schedule("cubic", steps=7))
        assert result.passed and result.subject.how == "traced"

"""What the audit makes of the code around the rows, and what the other commands take from it."""

import re
from fractions import Fraction

import numpy as np
import pytest
from auditor.scripts import FUSED, GRAM, ROWS, STEP
from hypothesis import given, settings
from hypothesis import strategies as st
from support import need_module

from intervalns import (
    InputError,
    Undecided,
    assert_audit,
    audit,
    bound,
    certify,
    check,
    load_schedule,
)

MUON = load_schedule("muon").rows[0]
GRAM_OF_X = "A = X @ X.mT; "


def codes(result, severity="error"):
    return {finding.code: finding for finding in result.findings if finding.severity == severity}


@pytest.mark.parametrize(
    ("norm", "greatest"),
    [
        ("X = X / (1.02 * X.norm() + 1e-6)", Fraction(50, 51)),
        ("X = X / (X.norm() + 1e-7) * 1.25", Fraction(5, 4)),
        ("X = X * (X.square().sum() + 1e-14).rsqrt()", 1),
        ("X = X / (4 * (X * X).sum(dim=(-2, -1), keepdim=True) + 1e-14).sqrt()", Fraction(1, 2)),
        ("X = X / (torch.trace(X @ X.T).sqrt() + 1e-7)", 1),
        ("X = X / (torch.linalg.matrix_norm(X, 2) + 1e-7)", 1),
        (GRAM_OF_X + "X = X / ((A @ A).norm() ** 0.25 + 1e-4)", 1),
        (GRAM_OF_X + "X = X / (A.abs().sum(-1).max().sqrt() + 1e-7)", 1),
        (GRAM_OF_X + "X = X * A.abs().sum(-1, keepdim=True).clamp(min=1e-14).rsqrt()", 1),
    ],
)
@pytest.mark.slow
def test_a_true_norm_bounds_the_input(script, norm, greatest):
    result = audit(script(start="G.float()", norm=norm))
    assert (result.scope, result.profile.sigma[1]) == ("iteration", greatest)
    assert "normalisation" not in codes(result)


@pytest.mark.parametrize(
    "norm",
    [
        "pass",
        "X = X / 100",
        "X = X / (X.abs().max() + 1e-7)",
        "X = X / (X.square().mean().sqrt() + 1e-7)",
        "X = X / (X.norm() / min(X.shape) ** 0.5 + 1e-7)",
        "X = X / (X.norm() + 1e-7) * min(X.shape) / 64",
        "X = X / (X.norm(dim=0).max() + 1e-7)",
        "X = X / (X.norm() ** 2 + 1e-7)",
        "X = X / (X.norm().sqrt() + 1e-7)",
        "X = X * (X.norm() + 1e-7)",
        "X = X / (X.norm(dim=-2, keepdim=True) + 1e-7)",
    ],
)
def test_what_is_no_norm_is_shown_by_an_input_that_fails_in_torch(script, norm):
    path = script(norm=norm)
    finding = codes(audit(path))["normalisation"]
    assert finding.line == (4 if "norm" in norm or "max" in norm or "mean" in norm else 6)
    result = really(path, finding.example)
    assert not np.isfinite(result).all() or np.linalg.norm(result, 2) > 2


def test_a_norm_that_loses_its_squares_is_shown_by_an_input_that_fails_in_torch(script):
    path = script(start="G.float()", norm=GRAM_OF_X + "X = X / ((A @ A).norm() ** 0.25 + 1e-7)")
    result = really(path, codes(audit(path))["normalisation"].example)
    assert not np.isfinite(result).all() or np.linalg.norm(result, 2) > 2


def really(path, example):
    torch, names = need_module("torch"), {}
    exec(path.read_text(), names)
    dtype = {"bf16": torch.bfloat16, "fp32": torch.float32}[example.dtype]
    matrix = torch.tensor(example.entries, dtype=dtype)
    if whole := re.search(r"corner of a zero matrix of (\d+) x (\d+)", example.description):
        rows, columns = map(int, whole.groups())
        matrix = torch.nn.functional.pad(
            matrix, (0, columns - len(matrix.T), 0, rows - len(matrix))
        )
    return names["ns"](matrix).double().numpy()


def test_the_caller_may_vouch_for_the_normalisation(script):
    assert audit(script(norm="pass"), sigma_max=1)
    assert "diverges" in codes(audit(script(norm="pass"), sigma_max=2))


@pytest.mark.parametrize(
    "step",
    [
        "A = X @ X.mT; X = a * X + (b * A + c * A * A) @ X",
        "A = X @ X.mT; X = a * X + (b * A + c * A**2) @ X",
        "A = X @ X.mT; X = (a + b * A + c * A @ A) @ X",
        "A = X @ X.mT; X = (a * torch.eye(1).bfloat16() + b * A + c * A @ A) @ X",
        "A = X @ X; X = a * X + (b * A + c * A @ A) @ X",
        "A = X.mT @ X; X = a * X + (b * A + c * A @ A) @ X",
    ],
)
def test_what_is_right_only_on_diagonal_matrices_is_no_iteration(script, run, step):
    path = script(step=step)
    assert codes(audit(path))["not-an-iteration"].line == 6
    assert run("certify", "--schedule", path, "--sigma-min", 0.1, "--delta", 1).status == 2


@pytest.mark.parametrize(
    ("parts", "code", "severity"),
    [
        ({"norm": "X = X / X.norm()"}, "not-finite", "error"),
        ({"start": "G.half()"}, "not-finite", "error"),
        ({"norm": "X = X / (X.norm(dim=(-2, -1)) + 1e-7)"}, "batch", "error"),
        ({"result": "-X"}, "sign-flip", "error"),
        ({"result": "X * -X.norm()"}, "sign-flip", "error"),
        ({"start": "-G.bfloat16()"}, "sign-flip", "error"),
        ({"result": "X.half() * 1e5"}, "not-finite", "error"),
        ({"norm": "X = X / (X.norm() * 1e6 + 1e-7)"}, "no-effect", "error"),
        ({"norm": "X = X / (X.norm() + 1e7)"}, "norms", "error"),
        ({"result": "X.mT"}, "not-an-iteration", "error"),
        ({"norm": "X = X / (X.norm() + 0.1)"}, "norms", "warning"),
        ({"norm": "X /= X.norm() + 1e-7"}, "overwrites-input", "warning"),
        ({"result": "X * 0.2 * max(G.shape) ** 0.5"}, "rescaled", "note"),
        ({"result": "X / X.norm(dim=-1, keepdim=True).clamp(min=1e-7)"}, "rescaled", "note"),
    ],
)
def test_findings_around_the_rows(script, parts, code, severity):
    result = audit(script(**parts))
    assert code in codes(result, severity)
    assert bool(result) == (severity != "error")


def test_strict_fails_on_a_warning_and_the_assertion_says_why(script):
    path = script(norm="X /= X.norm() + 1e-7")
    assert assert_audit(path).verdict == "passed"
    with pytest.raises(AssertionError, match="line 4 overwrites"):
        assert_audit(path, strict=True)


def test_a_norm_between_the_steps_is_undecided(script, run):
    path = script(step=f"{STEP}; X = X / (X.norm() + 1e-7)")
    result = run("audit", path, "--json")
    assert (result.status, result.json["verdict"], result.json["steps"]) == (3, "undecided", None)
    assert run("bound", "--schedule", path).status == 3


def test_the_first_three_lines_are_the_answer(script, run):
    verdict, fault, remedy, blank, *_ = run("audit", script(norm="X = X / X.norm()")).out.split(
        "\n"
    )
    assert verdict.startswith("FAILED: 1 error, 0 warnings. Covers the whole iteration")
    assert fault.startswith("error [not-finite]: line 4 can divide by 0")
    assert (remedy[:18], blank) == ("remedy: add an eps", "")


@pytest.mark.parametrize(
    ("step", "kernel"),
    [
        (STEP, "unfused"),
        (FUSED, "fused"),
        (STEP.replace("c * A @ A", "c * (A @ A)"), "unfused-paren"),
    ],
)
def test_a_file_brings_its_kernel(script, step, kernel):
    claim = {"sigma_min": "0.002", "dtype": "bf16"}
    named = bound("muon", kernel=kernel, **claim).certificate.text
    assert bound(script(step=step), **claim).certificate.text == named
    assert bound("muon", kernel=script(step=step), **claim).certificate.text == named


OTHER_STEPS = [
    "A = X @ X.mT; X = a * X + b * (A @ X) + c * (A @ (A @ X))",
    "A = X.mT @ X; I = torch.eye(len(A), dtype=A.dtype); X = X @ (a * I + A @ (b * I + c * A))",
    "A = X @ X.mT; X = a * X - (-b * A - c * (A @ A)) @ X",
    "X = X / 1.01; " + FUSED,
    "A = (X @ X.mT).float(); X = (a * X.float() + (b * A + c * A @ A) @ X.float()).bfloat16()",
]


@pytest.mark.parametrize("step", OTHER_STEPS)
def test_a_band_in_the_files_own_operations_is_what_torch_computes(script, run, step):
    torch, names = need_module("torch"), {}
    path = script(norm="pass", step=step)
    exec(path.read_text(), names)
    inputs = torch.arange(0x3C00, 0x3F80, dtype=torch.int16).view(torch.bfloat16)
    outputs = torch.cat([names["ns"](torch.diag(part)).diagonal() for part in inputs.split(16)])
    sigma = {"sigma_min": Fraction(inputs[0].item()), "sigma_max": Fraction(inputs[-1].item())}
    assert bound(path, dtype="bf16", **sigma).claim.band == (
        outputs.min().item(),
        outputs.max().item(),
    )
    refuted = run(
        "certify",
        "--schedule",
        path,
        "--dtype",
        "bf16",
        "--sigma-min",
        0.1,
        "--delta",
        0.1,
        "--json",
    )
    printed = []
    exec(refuted.json["reproduction"], {"print": printed.append})
    assert printed == [Fraction(refuted.json["witness"]["value"][0])]


def test_the_gate_fails_when_the_loop_body_or_the_steps_change(script, tmp_path):
    claim = {"sigma_min": "0.002", "delta": "0.4"}
    real = certify(script(), **claim).certificate
    rounded = certify(
        script(step=OTHER_STEPS[0]), dtype="bf16", **claim, output=tmp_path / "c.json"
    ).certificate
    assert check([real, rounded], script(step=OTHER_STEPS[0]))
    assert load_schedule(tmp_path / "c.json").row(4) == MUON
    assert [each.code for each in check([real, rounded], script())] == [None, "stale"]
    assert not check(rounded, "muon")
    for changed in (
        script(rows=ROWS.replace("* 5", "* 6")),
        script(step=STEP.replace("X + (", "X - (")),
    ):
        assert [each.code for each in check([real, rounded], changed)] == ["stale"] * 2


def test_a_loop_is_lent_to_other_rows_only_if_they_fit_it(script):
    claim = {"dtype": "bf16", "sigma_min": "0.01"}
    pasted = str([tuple(map(float, row)) for row in load_schedule("you-5").rows])
    lent = bound("you-5", kernel=script(step=OTHER_STEPS[0]), **claim)
    assert lent.claim.band == bound(script(rows=pasted, step=OTHER_STEPS[0]), **claim).claim.band
    with pytest.raises(InputError, match="takes 3 coefficients"):
        bound("classical-7", kernel=script(step=OTHER_STEPS[0]), **claim)
    with pytest.raises(Undecided, match="other rows do not fit"):
        bound("you-5", kernel=script(step=OTHER_STEPS[3]), **claim)


coefficient = st.integers(-50, 50).filter(lambda n: abs(n) > 1).map(lambda n: n / 10)


@settings(max_examples=25)
@given(
    rows=st.lists(
        st.tuples(coefficient.map(abs), coefficient, coefficient), min_size=2, max_size=7
    ),
    restarts=st.sets(st.integers(1, 6)),
)
@pytest.mark.slow
def test_the_gram_form_gives_its_rows_wherever_it_restarts(tmp_path_factory, rows, restarts):
    path = tmp_path_factory.mktemp("gram") / "gram.py"
    path.write_text(GRAM.format(rows=rows, restarts=sorted(restarts)))
    schedule = load_schedule(path)
    assert tuple(map(schedule.row, range(schedule.steps))) == load_schedule(rows).rows


def test_the_gram_form_has_no_float_claim_between_restarts(script):
    path, claim = (
        script(GRAM.format(rows=ROWS, restarts=[2])),
        {"sigma_min": 0.5, "delta": 1, "dtype": "fp16"},
    )
    assert certify(path, **claim)
    assert certify(load_schedule(path), steps=4, **claim).verdict == "undecided"
    assert certify(path, extend="repeat-last", forever=True, **claim).verdict == "undecided"


def test_addmm_is_audited_for_the_cpu_and_the_gpu_and_float32_on_a_sample(script, run):
    def arithmetics(**parts):
        return [
            (each["dtype"], each["kernel"])
            for each in run("audit", script(**parts), "--json").json["rounded"]
        ]

    assert arithmetics(step=FUSED) == [("bf16", "fused"), ("bf16", "fused-gpu")]
    assert [dtype for dtype, _ in arithmetics(start="G")] == ["bf16", "fp32"]
    assert arithmetics(start="G.double()") == []


def test_a_figure_in_another_dtype_names_the_codes_own(script, run):
    assert "its steps run in fp32" in run("compare", script(start="G.float()")).out
    assert "its steps run in" not in run("compare", script()).out


@pytest.mark.parametrize("steps", [1, 3])
def test_a_transpose_beside_a_scaling_loses_neither(script, steps):
    step = f"X = (X / 2).mT; {STEP}; X = X.mT * 3"
    schedule = load_schedule(script(step=step, rows=f"[(2, -8, 32)] * {steps}"))
    assert (schedule.rows, schedule.steps) == (((3, -3, 3),), steps)

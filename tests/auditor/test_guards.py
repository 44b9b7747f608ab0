"""Tests of the matrix's own numbers: guards are followed both ways, and others not at all."""

import pytest
from auditor.scripts import NORM, outcome, source

from intervalns import audit

DIVIDE = "X = X / X.norm()"


@pytest.mark.parametrize(
    ("norm", "expected"),
    [
        (f"if X.norm() == 0: return G\n    {DIVIDE}", "passed"),
        (f"if X.norm() < 1e-12: return torch.zeros_like(G)\n    {DIVIDE}", "passed"),
        (f"if X.norm() > 1e-8: {DIVIDE}", "passed"),
        (f"if 1e-8 <= X.norm().item(): {DIVIDE}", "passed"),
        ("n = X.norm(); X = X / torch.where(n > 0, n, 1.0)", "passed"),
        (f"if not torch.isfinite(G).all(): raise ValueError\n    {NORM}", "passed"),
        (f"if G.isnan().any() or G.isinf().any(): return G\n    {NORM}", "passed"),
        (f"X = torch.nan_to_num(X); {NORM}", "passed"),
        # Guards that do not guard
        (f"if X.norm() < 0: return G\n    {DIVIDE}", "not-finite"),
        (f"if not torch.isfinite(G).all(): return G\n    {DIVIDE}", "not-finite"),
        ("n = X.norm(); X = X / n\n    if n == 0: return X", "not-finite"),
        ("n = X.norm(); X = (n > 0) * (X / n)", "not-finite"),
        (f"if not G.any(): return G\n    {DIVIDE}", "not-finite"),  # tiny squares are lost
        ("X = torch.nan_to_num(X / X.norm())", "not-finite"),
        (f"if X.norm() > 0: return G\n    {NORM}", "undecided: calls"),
        (f"if X.norm() == 0: {DIVIDE}", "normalisation"),
        # Tests that ordinary gradients answer differently
        (f"if X.norm() > 1: {DIVIDE}", "undecided: data"),
        (f"if X.max() > 0: {DIVIDE}", "undecided: data"),
        (f"if X.sum() != 0: {DIVIDE}", "undecided: data"),
        (f"if X.norm() - 1 > 0: {DIVIDE}", "undecided: data"),
        (f"if X.norm() == 1e-7: return G\n    {NORM}", "undecided: data"),
        ("X = torch.where(X.abs() > 0, X / X.norm(), 0.0)", "undecided: data"),
        # A side that a zero matrix takes, and that is not followed
        (f"assert X.norm() > 0\n    {DIVIDE}", "undecided: raises"),
        (f"if X.norm() == 0: return mend(G)\n    {DIVIDE}", "undecided: operation"),
    ],
)
def test_before_the_steps(script, norm, expected):
    assert outcome(audit(script(start="G.float()", norm=norm))) == expected


def test_a_limit_that_its_dtype_cannot_hold_guards_nothing(script):
    norm = "n = X.norm(); X = X.half(); n = n.half()\n    if n < 1e-12: return G\n    X = X / n"
    assert outcome(audit(script(start="G.float()", norm=norm))) == "not-finite"


def test_a_test_for_convergence_is_no_guard(script):
    step = "Y = 1.5 * X - 0.5 * X @ X.T @ X\n        if (Y - X).norm() < 1e-9: break\n        X = Y"
    assert outcome(audit(script(step=step))) == "undecided: data"


def test_replacing_nan_does_not_hide_steps_that_blow_up(script):
    text = source(rows="[(3.4445, 4.775, 2.0315)] * 5", result="torch.nan_to_num(X)")
    assert outcome(audit(script(text))) == "diverges"

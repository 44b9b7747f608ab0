from fractions import Fraction

import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import evaluate

from intervalns import converge, load_schedule


@pytest.mark.parametrize(
    ("options", "order"),
    [
        ("--schedule cubic", 2),
        ("--schedule quintic", 3),
        ("--schedule classical-7", 4),
        ("--schedule classical-9", 5),
        ("--schedule simple-quintic", 2),
        ("--schedule modula", 1),
        ("--schedule cubic --sigma-max 1.73", 2),
        ("--schedule cubic --sigma-max 1.7320508075688772935", 2),
        ("--schedule cubic --sigma-max 1e-30", 2),
        ("--schedule modula --sigma-min 0.3 --sigma-max 0.3", 1),
        ("--schedule deepseek-v4 --extend repeat-last --sigma-min 1e-3", 2),
        ("--schedule polar-express --extend repeat-last", 3),
        ("--poly 0,2,-1 --sigma-max 1.9", 2),
    ],
)
def test_proved(run, options, order):
    result = run("converge", *options.split(), "-o", "c.json", "--json")
    assert (result.status, result.json["order"]) == (0, order)
    assert f"order of convergence: {order}" in run("check", "c.json").out


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ("--schedule muon", "takes it to 0.701"),
        ("--schedule muon", "takes 0.5 to 1.188859375"),
        ("--schedule you-5 --extend cycle", "not a fixed point"),
        ("--schedule cubic --sigma-max 1.74", "sigma = 1.74 is trapped"),
        ("--schedule quintic --sigma-max 1.6", "diverges"),
        ("--coeffs 2.5,-1.5", "repels"),
        ("--coeffs 0.5,1.25,-0.75", "trapped"),
        ("--coeffs 1", "trapped"),
        ("--coeffs 4.0098,-7.0585,2.9;1.5,-0.5 --extend repeat-last", "trapped"),
    ],
)
def test_refuted(run, options, why):
    result = run("converge", *options.split(), "-o", "c.json")
    assert result.status == 1
    assert why in result.out
    assert "valid REFUTATION" in run("check", "c.json").out


def test_a_failed_hypothesis_is_not_a_refutation(run):
    # 2x - x^3 has slope -1 at 1, and does converge, too slowly for the contraction rule.
    result = run("converge", "--coeffs", "2,-1")
    assert result.status == 3
    assert "slope at 1 is -1" in result.out


@given(
    st.fractions(Fraction(11, 10), 3, max_denominator=20),
    st.fractions(Fraction(-3, 4), Fraction(3, 4), max_denominator=20),
    st.fractions(Fraction(1, 2), Fraction(3, 2), max_denominator=20),
)
def test_verdicts_agree_with_long_orbits(a, slope, top):
    c = (slope - 3 + 2 * a) / 2
    schedule = load_schedule([a, 1 - a - c, c])
    result = converge(schedule, sigma_max=top)

    def arrives(x):
        x = oracles.real(x)
        for _ in range(200):
            x = evaluate(schedule, x, steps=1) if abs(x) < 1e9 else x
        return abs(x - 1) < 1e-9

    if result.verdict == "proved":
        assert all(arrives(top * share) for share in (1, Fraction(2, 3), Fraction(1, 99)))
    else:
        assert not arrives(result.witness)

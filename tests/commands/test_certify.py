import json
from fractions import Fraction

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, evaluate

from intervalns import InputError, assert_band, certify, load_schedule

MUON = ("3.4445", "-4.7750", "2.0315")
POLYNOMIALS = json.loads((DATA / "polynomials.json").read_text())


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--sigma-min 1e-3 --delta 0.3", 1),
        ("--sigma-min 1e-3 --delta 0.53", 0),
        ("--sigma-min 1e-3 --steps 6 --delta 0.32", 0),
        ("--sigma-min 0.002 --delta 0.32", 0),
        ("--sigma-min 0.5 --sigma-max 0.5 --delta 0.3", 0),
        ("--sigma-min 1/270 --sigma-max 5/4 --band 17/25 5/4", 0),
        ("--sigma-min 1e-3 --delta 0.32 --steps 100000", 0),
        ("--sigma-min 1e-3 --delta 0.318168537 --steps 100", 1),
        ("--sigma-min 1e-3 --delta 0.3 --steps 10000", 1),
        ("--sigma-min 0.01 --sigma-max 1.3 --delta 0.5 --steps 1000", 1),
        ("--sigma-min 1e-300 --delta 0.32 --steps 600", 0),
        ("--sigma-min 0 --delta 0.99 --steps 50", 1),
        ("--schedule cubic --steps 25 --sigma-min 0 --band 0 1", 0),
        ("--schedule cubic --steps 25 --sigma-min -1 --band -1 1", 0),
        ("--schedule quintic --steps 25 --sigma-min 0.5 --sigma-max 0.9 --band 0.5 1", 0),
        ("--schedule cubic --steps 9 --sigma-min 0.5 --band 1 1", 1),
        ("--poly 1,0,-8,0,8 --steps 30 --sigma-min -1 --band -1 1", 0),
        ("--coeffs 5,-20,16 --steps 3 --sigma-min -1 --band -1 1", 0),
        ("--poly 4/9,-2/3,1 --steps 40 --sigma-min 0.3 --sigma-max 0.4 --band 1/3 1/2", 0),
        ("--coeffs 0,1 --steps 1000 --sigma-min 0.1 --sigma-max 0.5 --band 0 1e-99", 0),
        ("--coeffs 0,1 --steps 1000 --sigma-min 0.1 --sigma-max 0.5 --band 1e-99 1", 1),
        ("--coeffs 0 --sigma-min 0 --band 0 0", 0),
        ("--coeffs 2 --steps 5000 --sigma-min 1 --delta 9", 1),
        ("--coeffs 1e100;1e100;1e-200 --sigma-min 1 --delta 0", 0),
        ("--sigma-min 0 --band 0 1.2 --steps 300", 1),
        ("--sigma-min 1e-3 --band 0.68 1.14 --steps 7 --forever", 0),
        ("--sigma-min 1e-3 --band 0.68 1.14 --steps 6 --forever", 1),
        ("--sigma-min 17/25 --sigma-max 5/4 --band 17/25 5/4 --steps 1 --forever", 0),
        ("--sigma-min 0.5 --sigma-max 0.5 --delta 0.3 --forever", 1),
        ("--sigma-min 0.01 --sigma-max 1.3 --delta 0.5 --steps 99 --forever", 1),
        ("--schedule cubic --sigma-min 0.5 --band 0.6875 1 --steps 1 --forever", 0),
        ("--coeffs 0.9999 --sigma-min 0 --band 0 1 --forever", 0),
        ("--schedule you-5 --extend cycle --sigma-min 0.01 --delta 0.1 --forever", 1),
        ("--schedule you-5 --extend cycle --sigma-min 0.01 --delta 0.1 --steps 5000", 0),
        ("--sigma-min 0.01 --step-error 0.001 --band 0.6808 1.1364", 0),
        ("--sigma-min 0.01 --step-error 0.001 --band 0.6809 1.1364", 1),
        ("--sigma-min 0.01 --step-error 0.001 --delta 0.32 --forever", 0),
        ("--sigma-min 0.01 --step-error 0,0,0,0,0.002 --delta 0.32", 1),
        ("--sigma-min 0.01 --step-error 0.1 --delta 9 --steps 500", 1),
        ("--schedule aol-v1 --sigma-min 0.01 --step-error 0 --band 0 1.09", 0),
    ],
)
def test_verdict_and_its_certificate(run, options, status):
    result = run("certify", *options.split(), "--json")
    assert (result.status, result.json["verdict"]) == (status, ["proved", "refuted"][status])
    (checked,) = run("check", result.json["certificate"], "--json").json
    assert (checked["valid"], checked["verdict"]) == (True, result.json["verdict"])


def test_refutation_says_what_is_true(run):
    out = run("certify", "--sigma-min", "1e-3", "--delta", "0.3").out
    assert out.startswith("REFUTED in exact real arithmetic:\n  it is false that every sigma")
    assert "sigma = 0.001 gives a value in [0.4705439, 0.470544]" in out
    assert "[0.4705439, 1.202369], delta <= 0.5294561" in out


@pytest.mark.parametrize("places", [30, 1000])
def test_either_side_of_the_least_delta(places):
    with oracles.mp.workdps(1100):
        a, b, c = map(oracles.real, MUON)
        dip = oracles.mp.sqrt((oracles.mp.sqrt(9 * b * b - 20 * a * c) - 3 * b) / (10 * c))
        least = oracles.rational(1 - evaluate(load_schedule(), dip, steps=1))
        hair = Fraction(1, 10**places)
        assert certify(sigma_min="0.002", delta=least + hair).verdict == "proved"
        sigma = certify(sigma_min="0.002", delta=least - hair).witness.sigma
        assert evaluate(load_schedule(), oracles.real(sigma)) < oracles.real(1 - least + hair)


def test_repetition_costs_nothing():
    short, long = (certify(sigma_min="1e-3", delta="0.32", steps=n) for n in (20, 10_000))
    assert long.certificate.text == short.certificate.text.replace('"steps": 20', '"steps": 10000')
    assert len(long.certificate.text) < 4000


def test_the_same_claim_gives_the_same_bytes():
    spellings = [
        {"sigma_min": "0.002", "delta": "0.32"},
        {"sigma_min": 2e-3, "band": ("17/25", 1.32), "coeffs": ",".join(MUON)},
        {
            "sigma_min": Fraction(1, 500),
            "delta": 0.32,
            "schedule": np.array([3.4445, -4.775, 2.0315]),
        },
    ]
    assert len({certify(**options).certificate.text for options in spellings}) == 1


@pytest.mark.parametrize("case", POLYNOMIALS, ids=lambda case: case["name"])
@pytest.mark.parametrize("sign", [1, -1])
def test_published_polynomials(case, sign):
    def verdict(lo, hi):
        return certify(
            poly=[sign * Fraction(c) for c in case["coefficients"]],
            sigma_min=case["interval"][0],
            sigma_max=case["interval"][1],
            band=sorted([sign * lo, sign * hi]),
        ).verdict

    low, high = ([Fraction(end) for end in case[key]] for key in ("minimum_in", "maximum_in"))
    hair = Fraction(1, 10**40)
    for claim in case["claims"]:
        bound, strict = Fraction(claim["bound"]), hair * ("=" not in claim["relation"])
        band = (low[0], bound - strict) if "<" in claim["relation"] else (bound + strict, high[1])
        assert verdict(*band) == ("proved" if claim["holds"] else "refuted")
    assert verdict(low[0], high[1]) == "proved"
    assert verdict(low[1] + hair, high[1]) == verdict(low[0], high[0] - hair) == "refuted"


small = st.fractions(-2, 2, max_denominator=12)


@given(st.lists(st.lists(small, min_size=1, max_size=4), min_size=1, max_size=3), st.data())
def test_no_exact_value_contradicts_a_verdict(rows, data):
    schedule = load_schedule(poly=rows)
    lo, x, hi = sorted(data.draw(small) for _ in range(3))
    band = sorted(evaluate(schedule, end) for end in (lo, hi))
    decision = certify(schedule, sigma_min=lo, sigma_max=hi, band=band)
    assert decision.reached[0] <= evaluate(schedule, x) <= decision.reached[1]
    if decision.verdict == "refuted":
        assert not band[0] <= evaluate(schedule, decision.witness.sigma) <= band[1]
    else:
        assert band[0] <= decision.reached[0] <= decision.reached[1] <= band[1]


def test_step_errors_of_a_witness_are_real():
    witness = certify(sigma_min="0.01", step_error="0.022", delta="0.5").witness
    x = witness.sigma
    for error in witness.errors:
        assert abs(error) <= Fraction("0.022")
        x = abs(evaluate(load_schedule(), x, steps=1) + error)
    assert witness.value[0] <= x <= witness.value[1] < Fraction(1, 2)


def test_a_swallowing_budget_is_said_plainly(run):
    result = run("certify", "--sigma-min", "1e-3", "--step-error", "0.004", "--delta", "0.9")
    assert "any matrix" in result.out.splitlines()[0]
    assert "can take a small singular value to 0" in result.out


def test_undecided_names_the_limit_and_writes_nothing(run, tmp_path):
    delta = "0.318168537822815287759396172855"
    result = run("certify", "--sigma-min", "0.002", "--delta", delta, "--max-digits", "16")
    assert result.status == 3
    assert "Raise --max-digits" in result.out
    assert not list(tmp_path.iterdir())


def test_a_huge_output_that_may_shrink_again_is_not_called_divergent():
    decision = certify(coeffs="1e300;1e300;1e-600", sigma_min=1, delta=0)
    assert (decision.verdict, "a later row may shrink it" in decision.reason) == ("undecided", True)


def test_safety_divides_the_input_of_every_step():
    guarded, x = load_schedule("you-5", safety="1.01"), Fraction(1, 3)
    assert evaluate(guarded, x, 1) == evaluate(load_schedule("you-5"), x / Fraction("1.01"), 1)
    assert load_schedule(poly="1,2,4", safety=2).rows == ((1, 1, 1),)


def test_fractions_are_echoed_in_decimals_too(run):
    out = run("certify", "--safety", "1.01", "--sigma-min", "0.01", "--delta", "0.5").out
    assert "about (3.410396, -4.634567, 1.932902)" in out


def test_assert_band():
    assert assert_band([3.4445, -4.775, 2.0315], sigma_min=0.002, delta=0.32).verdict == "proved"
    with pytest.raises(AssertionError, match=r"(?s)REFUTED.*sigma = 0\.001 gives.*0\.5294561"):
        assert_band("muon", sigma_min=1e-3, delta=0.32)
    with pytest.raises(AssertionError, match="UNDECIDED"):
        assert_band("muon", sigma_min=0.002, delta="0.31816853782281528775940", max_digits=16)


@pytest.mark.parametrize(
    "schedule", [[], [[]], {1, 2}, {"a": 1}, [1, [2]], [True], [float("nan")], 3, [[1j]], b"12"]
)
def test_what_is_not_a_table_is_refused(schedule):
    with pytest.raises(InputError):
        certify(schedule, sigma_min=0, delta=1)


def test_a_misspelt_keyword_is_not_ignored():
    with pytest.raises(TypeError, match="step"):
        certify(sigma_min=0, delta=1, step=6)

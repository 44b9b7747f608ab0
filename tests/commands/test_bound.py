import json
from fractions import Fraction

import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, evaluate

from intervalns import Diverges, bound, design, load_schedule

IMAGES = json.loads((DATA / "images.json").read_text())


def near(enclosure, value, tolerance):
    lo, hi = map(Fraction, enclosure)
    return lo - tolerance <= Fraction(value) <= hi + tolerance and 0 <= hi - lo <= tolerance


@pytest.mark.parametrize("name", IMAGES)
def test_every_recorded_image(name):
    for sigma_min, (lo, hi) in IMAGES[name].items():
        result = bound(name, sigma_min=sigma_min, digits=30)
        assert near(result.min, lo, Fraction(1, 10**29))
        assert near(result.max, hi, Fraction(1, 10**29))


@given(
    st.lists(
        st.lists(st.fractions(-2, 2, max_denominator=50), min_size=1, max_size=3),
        min_size=1,
        max_size=3,
    ),
    st.fractions(-1, 1, max_denominator=50),
    st.integers(3, 25),
)
def test_enclosures_hold_the_independent_answer(rows, lo, digits):
    schedule = load_schedule(rows, steps=len(rows))
    result = bound(schedule, sigma_min=lo, digits=digits)
    low, high = oracles.image(schedule, (lo, 1))
    size = max(1, abs(low), abs(high))
    squares = [low**2, high**2, *[0] * (low < 0 < high)]
    for enclosure, value in [
        (result.min, low),
        (result.max, high),
        (result.delta, max(1 - low, high - 1)),
        (result.gram, max(abs(1 - square) for square in squares)),
    ]:
        assert enclosure[0] <= Fraction(value) + Fraction(1, 10**70) * size**2
        assert Fraction(value) - Fraction(1, 10**70) * size**2 <= enclosure[1]
        assert enclosure[1] - enclosure[0] <= Fraction(size) ** 2 * 8 / 10**digits
    assert result.min[0] <= evaluate(schedule, result.min_at) <= result.min[1]
    assert result.max[0] <= evaluate(schedule, result.max_at) <= result.max[1]


def test_command(run):
    result = run("bound", "--sigma-min", "0.002", "--digits", 45, "-o", "out", "--json").json
    least = "0.31816853782281528775939617285538489302953446903868"
    assert near(result["delta"], least, Fraction(1, 10**45))
    assert len(result["per_step"]) == 5
    checked = run("check", "out", "--json").json
    assert [c["verdict"] for c in checked] == ["proved", "refuted", "refuted"]
    assert "exactly 1\n" in run("bound", "--schedule", "cubic").out


def test_step_error():
    result = bound(sigma_min="0.01", step_error="0.001")
    assert near(result.min, "0.680831462177", Fraction(1, 10**12))
    assert near(result.max, "1.136373735123", Fraction(1, 10**12))


@pytest.mark.parametrize(("kernel", "least"), [("fused", 0.6796875), ("unfused", 0.671875)])
def test_bf16(kernel, least):
    result = bound(sigma_min="0.002", dtype="bf16", kernel=kernel)
    assert (result.min, result.max) == ((least, least), (1.203125, 1.203125))


@pytest.mark.parametrize("dtype", [None, "bf16"])
def test_divergence_has_no_band(run, dtype):
    with pytest.raises(Diverges) as raised:
        bound(sigma_max="1.3", steps=100, dtype=dtype)
    assert raised.value.decision.witness.sigma > Fraction("1.26")
    result = run("bound", "--sigma-max", "1.3", "--steps", 100, *["--dtype", dtype] * bool(dtype))
    assert (result.status, result.out[:7]) == (1, "NO BAND")


def test_a_chain_that_blows_up_for_want_of_digits_is_not_divergence():
    ideal = design(sigma_min="1e-15", steps=25, ideal=True)
    assert bound(ideal.rows, sigma_min="1e-15", digits=8).delta[1] < Fraction(1, 100)


def test_a_long_run_is_enclosed_without_a_long_witness(run):
    short, long = bound(steps=60, digits=20), bound(steps=10_000, digits=20)
    for ours, theirs in ((long.min, short.min), (long.max, short.max)):
        assert max(ours[0], theirs[0]) <= min(ours[1], theirs[1])
        assert ours[1] - ours[0] < Fraction(1, 10**19)
    assert all(len(each.text) < 20_000 for each in long.certificates().values())
    refuted = run("certify", "--sigma-min", "1e-3", "--delta", "0.318168537", "--steps", 10_000)
    assert (refuted.status, "proves that one exists" in refuted.out) == (1, True)

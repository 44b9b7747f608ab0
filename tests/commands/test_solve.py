from fractions import Fraction

import oracles
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from intervalns import InputError, Undecided, certify, check, load_schedule, solve


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ("sigma-min --delta 0.32", "0.0015004469832557"),
        ("sigma-max --sigma-min 0.002 --delta 0.32", "1.2637338464"),
        ("step-error --sigma-min 0.01 --delta 0.5", "0.0218576499"),
        ("sigma-max --schedule cubic --sigma-min 0 --band 0 1", "1.73205080756887"),
        ("sigma-max --poly 0,1 --sigma-min -5 --band -9 -1/3", "-0.33333333333333"),
        ("sigma-min --schedule cubic --steps 200 --delta 0.5", "3.2"),
    ],
)
def test_a_certificate_on_each_side(run, options, answer):
    result = run("solve", *options.split(), "-o", "out", "--json").json
    holds, fails = Fraction(result["holds"]), Fraction(result["fails"])
    assert result["holds"].startswith(answer)
    assert 0 < abs(holds - fails) <= abs(holds) / 10**14
    assert [c["verdict"] for c in run("check", "out", "--json").json] == ["refuted", "proved"]


@pytest.mark.parametrize(("sigma_min", "steps"), [("1e-3", 6), ("1e-6", 11), ("0.5", 1)])
def test_steps(sigma_min, steps):
    result = solve("steps", sigma_min=sigma_min, delta="0.32")
    assert (result.holds, result.fails) == (steps, steps - 1 or None)


@pytest.mark.parametrize("delta", ["0.2", "0.13", "0.125", "0.06"])
def test_steps_finds_the_least_though_more_are_worse(delta):
    deltas = [
        max(abs(1 - end) for end in oracles.image(load_schedule(steps=k), ("0.99", 1)))
        for k in range(1, 30)
    ]
    least = next((k for k, d in enumerate(deltas, 1) if d <= Fraction(delta)), None)
    assert solve("steps", sigma_min="0.99", delta=delta, steps=29).holds == least


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ("sigma-min --delta 0.3", "0.6964364"),
        ("sigma-max --delta 0.32", "0.4705439"),
        ("step-error --delta 0.32", "even with exact steps"),
        ("steps --delta 0.3", "always outside the band"),
        ("steps --delta 0.3 --steps 3", "up to 3 is refuted"),
        ("steps --delta 0.3 --dtype bf16", "always outside the band"),
        ("steps --delta 0.3 --sigma-max 1.3", "diverge"),
        ("steps --delta 0.3 --schedule you-5", "no more rows"),
        ("steps --band 2 3 --schedule cubic", "always outside the band"),
        ("steps --delta 0.3 --schedule cubic --sigma-min 0", "always outside the band"),
        ("sigma-min --delta 0.3 --dtype bf16", "greatest input itself"),
    ],
)
def test_no_solution_says_why(run, options, why):
    result = run("solve", *options.split())
    assert (result.status, result.out[:11]) == (1, "NO SOLUTION")
    assert why in result.out


def test_an_orbit_that_lingers_is_not_taken_for_one_that_stays():
    # The first step leaves 1e-45, which a chain of few digits cannot tell from the fixed point 0.
    rows = "1e-45;3,-3.2,1.2"
    assert solve("steps", coeffs=rows, extend="repeat-last", sigma_min=1, delta=0.5).holds == 95


def test_forever_and_a_tiny_delta():
    assert solve("steps", band=("0.68", "1.14"), forever=True).holds == 7
    assert solve("steps", "cubic", sigma_min="0.5", delta="1e-40").holds == 8


@pytest.mark.parametrize("question", ["sigma-min", "sigma-max"])
def test_bf16_thresholds_are_neighbouring_numbers(question):
    other = {"sigma_min": "0.002"} if question == "sigma-max" else {}
    result = solve(question, delta="0.33", dtype="bf16", **other)
    assert abs(result.holds - result.fails) <= max(result.holds, result.fails) / 128
    for value, verdict in ((result.holds, "proved"), (result.fails, "refuted")):
        inputs = {**other, question.replace("-", "_"): value}
        assert certify(delta="0.33", dtype="bf16", **inputs).verdict == verdict


def test_a_claim_that_holds_all_the_way():
    result = solve("sigma-min", band=(0, 2))
    assert (result.holds, result.fails) == (0, None)


def test_the_unknown_cannot_be_given():
    with pytest.raises(InputError, match="being solved for"):
        solve("sigma-min", sigma_min=0.1, delta=0.5)


@pytest.mark.parametrize(
    ("options", "holds", "fails"),
    [
        ("sigma-min --delta 0.32 --steps 3000", "1e-1536", "0"),
        ("sigma-max --coeffs 1e-2000 --steps 1 --band 0 1", None, None),
        ("step-error --coeffs 1 --steps 1 --sigma-min 1 --delta 1e-3000", "0", "1e-1536"),
    ],
)
@pytest.mark.slow
def test_a_search_that_stops_at_its_limit_says_so(run, options, holds, fails):
    result = run("solve", *options.split(), "--json")
    assert (result.status, result.json["fails"]) == (3, fails)
    assert holds in (None, result.json["holds"])
    assert "stopped at its limit" in result.json["reason"]
    assert run("solve", *options.split()).out.startswith("UNDECIDED")


@pytest.mark.parametrize(
    "options",
    [
        "--delta 0.3",
        "--delta 0.1 --coeffs 3.24,-4.3028,1.8928",  # the outputs shrink to their limit
        "--delta 0.1 --coeffs 3.24,-4.3028,1.8928 --forever",
        "--delta 0.3 --sigma-max 1.3",
        "--delta 0.3 --step-error 0.001",
        "--delta 0.3 --dtype bf16",
        "--delta 0.3 --dtype bf16 --forever",
        "--delta 0.3 --schedule cubic --sigma-min 0",
        "--delta 0.01 --schedule you-5 --extend cycle",
        "--delta 0.1 --coeffs 0.5",
        "--band 2 3 --schedule cubic",
        "--band 2 3 --sigma-min 1",  # one input, whose orbit is chaotic
    ],
)
def test_that_no_count_helps_has_a_certificate(run, options):
    result = run("solve", "steps", *options.split(), "-o", "out", "--json")
    assert (result.status, result.json["misses"]) == (1, "with any number of steps")
    assert "after each number of steps of 1 or more" in run("check", "out/misses.json").out


@pytest.mark.parametrize(
    ("options", "last"),
    [
        ({"delta": 0.32}, 5),
        ({"delta": 0.32, "sigma_min": "1e-200"}, 372),
        ({"delta": 0.33, "dtype": "bf16"}, 5),
        ({"delta": 0.3, "steps": 100_000}, 100_000),
        ({"delta": 0.01, "schedule": "you-5"}, 5),
        ({"delta": 0.3, "dtype": "bf16", "sigma_max": 1.3}, 4),
    ],
)
def test_one_certificate_refutes_all_smaller_counts(options, last):
    claim = solve("steps", **options).misses.claim
    assert (claim.of.schedule.steps, claim.endless) == (last, False)


def test_only_the_answer_and_the_count_before_it_are_decided_alone():
    tried = []
    assert solve("steps", sigma_min="1e-40", delta=0.32, progress=tried.append).holds == 75
    assert tried == ["trying 75 steps", "trying 74 steps"]


@given(
    st.tuples(st.integers(150, 250), st.integers(-120, -50)),
    st.sampled_from(["0.01", "0.5", "0.9"]),
    st.sampled_from(["0.02", "0.1", "0.3"]),
)
def test_steps_agrees_with_the_oracle(hundredths, sigma_min, delta):
    row = [Fraction(n, 100) for n in hundredths]
    ranges = oracles.images([oracles.dense(row)] * 12, (sigma_min, 1))
    excesses = [max(1 - lo, hi - 1) - oracles.real(delta) for lo, hi in ranges]
    assume(min(map(abs, excesses)) > 1e-90)
    least = next((k for k, excess in enumerate(excesses, 1) if excess < 0), None)
    assert solve("steps", [row], sigma_min=sigma_min, delta=delta, steps=12).holds == least


def test_a_count_past_the_limit_is_undecided():
    with pytest.raises(Undecided, match="every count up to 1000 is refuted"):
        solve("steps", coeffs="1.001", delta=0.1)


def test_misses_are_compared_with_a_schedule_at_any_count():
    misses = solve("steps", delta=0.3).misses
    assert check(misses, "muon", steps=9)
    [stale] = check(misses, coeffs="3.4445,-4.775,2.0315;1.5,-0.5", extend="repeat-last")
    assert "in step 2" in stale.message


def test_a_budget_for_each_step_needs_a_count():
    with pytest.raises(InputError, match="give `step_error` one value"):
        solve("steps", delta=0.5, step_error=[0, 0, 0, 0, 0.01])


@pytest.mark.parametrize("steps", [None, 20])
def test_what_follows_an_overflow_is_said_to_be_uncertified(steps):
    result = solve("steps", delta=0.3, sigma_max=1.3, dtype="bf16", steps=steps)
    assert "No certificate covers" in result.reason

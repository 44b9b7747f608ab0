import json
import math
import pickle
import subprocess
import sys
from fractions import Fraction
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st
from search.floats.cases import ARITHMETICS, same

from intervalns import InputError, certify, checker, load_schedule
from intervalns.model.claims import BandClaim
from intervalns.search.floats import band
from intervalns.search.floats.band import decide
from intervalns.search.floats.diagonal import orbits


@pytest.mark.parametrize(
    ("schedule", "sigma_min", "kernel", "least", "greatest"),
    [
        ("muon", "0.002", "fused", "0.6796875", "1.203125"),
        ("muon", "0.002", "unfused", "0.671875", "1.203125"),
        ("polar-express-nanogpt", "0.001", "fused", "0.85546875", None),
        ("polar-express-nanogpt", "0.001", "unfused", "0.79296875", None),
        ("cans-nemo", "0.001", "fused", None, "85362475008"),
    ],
)
def test_known_ranges(schedule, sigma_min, kernel, least, greatest):
    decision = certify(schedule, sigma_min=sigma_min, delta=0.32, dtype="bf16", kernel=kernel)
    for end, expected in zip(decision.reached, (least, greatest), strict=True):
        assert expected is None or end == Fraction(expected)


def test_a_band_that_holds_over_the_reals_fails_in_bf16(run):
    claim = ("certify", "--sigma-min", 0.002, "--delta", 0.32)
    assert run(*claim).status == 0
    outcome = run(*claim, "--dtype", "bf16", "--kernel", "unfused", "-o", "bf16.json")
    assert outcome.status == 1
    scope = "for diagonal matrices only, in bf16 with the unfused kernel"
    assert scope in outcome.out.splitlines()[0]
    assert "print(X.item())  # 0.671875" in outcome.out
    assert scope in run("check", "bf16.json").out


def test_cans_blows_up_at_one():
    witness = certify("cans-nemo", sigma_min=0.001, delta=0.5, dtype="bf16").witness
    assert (witness.sigma, witness.value) == (1, (85362475008, 85362475008))


# x -> -x and the like never settle, so loops longer than a step come up.
TABLES = [
    "3.4445,-4.775,2.0315",
    "1.5,-0.5",
    "-1",
    "-1.5,0.5",
    "3,-4",
    "2,-1.5,0.5",
    "0.5,1,-1,0.25",
]


@given(
    table=st.lists(st.sampled_from(TABLES), min_size=1, max_size=3),
    extend=st.sampled_from(["cycle", "repeat-last"]),
    steps=st.integers(1, 60),
    forever=st.booleans(),
    arithmetic=st.sampled_from(ARITHMETICS),
    least=st.integers(1, 80),
    width=st.sampled_from([0, Fraction(1, 64)]),
    data=st.data(),
)
def test_verdicts_match_running_every_input(
    table, extend, steps, forever, arithmetic, least, width, data
):
    schedule = load_schedule(coeffs=";".join(table), steps=steps, extend=extend)
    sigma = Fraction(least, 64), Fraction(least, 64) * (1 + width)
    stages = list(islice(orbits(schedule, sigma, arithmetic), 500 if forever else steps + 1))
    outputs = [x for stage in stages[steps:] for x in stage]
    reached, target = None, (Fraction(-(10**40)), Fraction(10**40))
    if all(map(math.isfinite, outputs)):
        reached = target = Fraction(min(outputs)), Fraction(max(outputs))
        nudge = data.draw(st.sampled_from([0, Fraction(1, 10**60), Fraction(-1, 10**60)]))
        target = target[0] + nudge, target[1] + nudge
    decision = decide(BandClaim(schedule, sigma, target, forever, arithmetic))
    assert decision.reached == reached
    assert decision.verdict == ("proved" if target == reached else "refuted")
    assert checker.verify(decision.certificate.text).verdict == decision.verdict
    if witness := decision.witness:
        value = stages[witness.steps][stages[0].index(witness.sigma)]
        assert same(value, float(witness.value[0] if reached else witness.value))
        assert value in reached if reached else not math.isfinite(value)


def test_the_witness_is_the_worst_input():
    claim = {"sigma_min": "0.002", "dtype": "bf16"}
    assert certify(band=(0.7, 1.1), **claim).witness.value[0] == Fraction("1.203125")
    assert certify(band=(0.8, 1.2), **claim).witness.value[0] == Fraction("0.6796875")


def test_a_long_run_costs_no_more_than_forever():
    claim = {"sigma_min": "0.001", "band": (0.67, 1.14), "dtype": "bf16"}
    decisions = certify(steps=100_000, **claim), certify(steps=30, forever=True, **claim)
    proofs = [json.loads(decision.certificate.text)["proof"] for decision in decisions]
    assert [decision.verdict for decision in decisions] == ["proved", "proved"]
    assert proofs[0] == proofs[1]
    assert len(proofs[0]["counts"]) < 30


@pytest.mark.parametrize(
    ("coeffs", "steps", "value"),
    [("1,1,1", 1, "inf"), ("-1,-1,-1", 1, "-inf"), ("1,-1,1", 9, "nan")],
)
def test_overflow_refutes_any_band(coeffs, steps, value):
    claim = {"sigma_min": 100, "sigma_max": 100, "band": ("-1e99", "1e99"), "dtype": "fp16"}
    decision = certify(coeffs=coeffs, steps=steps, **claim)
    assert (decision.verdict, decision.reached) == ("refuted", None)
    assert (decision.witness.value, decision.witness.steps) == (value, steps)
    assert f"gives {value} at step {steps}" in checker.statement(
        checker.verify(decision.certificate.text)
    )


def test_at_the_limit_of_work(monkeypatch):
    monkeypatch.setattr(band, "MAX_FLOAT_WORK", 2000)
    claim = {"coeffs": "0.99", "sigma_min": 0.5, "dtype": "bf16", "steps": 2, "forever": True}
    undecided = certify(band=(0, 1), **claim)
    assert undecided.verdict == "undecided"
    assert "fixed limit" in undecided.reason
    refuted = certify(band=(0.49, 1), **claim)
    assert (refuted.verdict, refuted.reached) == ("refuted", None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "fp8"}, "`dtype` must be bf16 or fp16"),
        ({"dtype": ["bf16"]}, "`dtype` must be"),
        ({"kernel": "triton"}, "`kernel` must be one of fused, fused-gpu"),
        ({"kernel": {}}, "`kernel` must be"),
        ({"sigma_min": 0.1, "sigma_max": 0.1}, "holds no bfloat16 number"),
        ({"dtype": "fp16", "sigma_min": 65505, "sigma_max": 1e9}, "holds no float16 number"),
        ({"coeffs": "1,-3.5e38"}, "fit float32"),
        ({"coeffs": "1e38,1e38;1;1e999"}, "fit float32"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        certify(**{"sigma_min": 0.5, "sigma_max": 9, "delta": 1, "dtype": "bf16", **options})


def test_a_decision_in_floats_pickles():
    claim = {"sigma_min": 0.5, "delta": 0.5, "dtype": "bf16"}
    decision = certify(kernel="unfused", **claim)
    assert decision == pickle.loads(pickle.dumps(decision))


def test_no_heavy_import():
    program = (
        "import sys, intervalns.search.floats; sys.exit(bool({'numpy', 'flint'} & {*sys.modules}))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

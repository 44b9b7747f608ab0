"""The checker's floating-point rules, on certificates that the prover would never write."""

import json
import re
from fractions import Fraction

import pytest
from documents import outcome
from support import ROOT

from intervalns import certify, checker
from intervalns.checker import floats


def document(claim=(), proof=(), **options):
    """A real certificate, with some fields replaced."""
    asked = {"sigma_min": 0.5, "band": (0.5, 1.5), "dtype": "bf16", **options}
    parsed = json.loads(certify(**asked).certificate.text)
    if isinstance(claim, dict) and claim.keys() & {
        "arithmetic",
        "powers",
    }:  # format 1 names a kernel
        parsed["format"] = 1
        parsed["claim"].update({"powers": "odd", **floating()})
    parsed["claim"].update(claim)
    parsed["proof"].update(proof)
    return parsed


def rejects(parsed, *codes):
    assert outcome(parsed) in codes if codes else outcome(parsed) != "valid"


def floating(dtype="bf16", kernel="fused", **more):
    return {"arithmetic": {"kind": "diagonal-float", "dtype": dtype, "kernel": kernel, **more}}


REFUTED = {"band": (0.9, 1.1)}
FOREVER = {"forever": True}
OVERFLOW = {"sigma_max": 2, "dtype": "fp16"}


@pytest.mark.parametrize("options", [{}, REFUTED, FOREVER, OVERFLOW])
def test_no_part_of_a_proof_can_be_changed(options):
    valid = document(**options)
    checker.verify(json.dumps(valid))
    for key, value in valid["proof"].items():
        changes = [None, True, 0, 1.0, "", "0.75", "inf", "nan", [], {}, [[]], ["0", "2"]]
        if type(value) is int:
            changes += [value - 1, value + 1, float(value)]
        if type(value) is list:
            changes += [value[:-1], value[1:], [value[0], *value]]
            for i, item in enumerate(value):
                near = [item - 1, item + 1] if type(item) is int else [item + "1", item[:-1]]
                changes += [[*value[:i], other, *value[i + 1 :]] for other in near]
        for change in changes:
            if repr(change) != repr(value):
                rejects({**valid, "proof": {**valid["proof"], key: change}})
        rejects({**valid, "proof": {k: v for k, v in valid["proof"].items() if k != key}})
    rejects({**valid, "proof": {**valid["proof"], "order": 2}})
    rejects({**valid, "verdict": "proved" if valid["verdict"] == "refuted" else "refuted"})


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        (floating(dtype="fp32"), "word"),
        (floating(dtype=["bf16"]), "word"),
        (floating(kernel="unfused_paren"), "word"),
        (floating(kernel={"formula": []}), "word"),
        (floating(flush=True), "keys"),
        ({"arithmetic": {"kind": "diagonal-float"}}, "keys"),
        ({"rows": [["1", "1e39", "0"]]}, "constant"),
        ({"rows": [["1", "-1e39", "0"]]}, "constant"),
        ({"powers": "all"}, "not-singular-values"),
        ({"sigma": ["-1", "1"]}, "not-singular-values"),
        ({"sigma": ["0.1", "0.1"]}, "not-finite not-an-input"),
    ],
)
@pytest.mark.parametrize("options", [{}, REFUTED])
def test_malformed_claims(claim, reason, options):
    rejects(document(claim, **options), *reason.split())


def test_a_proof_is_of_its_own_claim_only():
    lo, hi = document()["proof"]["reached"]
    checker.verify(json.dumps(document({"band": [lo, hi]})))
    rejects(document({"band": [lo + "1", hi]}), "leaves-band")
    rejects(document({"band": [lo, hi[:-1]]}), "leaves-band")
    rejects(document({"steps": 4}), "step-missed")
    rejects(document({"steps": 6}), "step-missed")
    rejects(document({"forever": True}), "step-missed")
    rejects(document(floating(kernel="unfused")), "count-is-off")
    rejects(document(floating(dtype="fp16")), "count-is-off")
    rejects(document({"sigma": ["0.1", "0.1"]}, {"counts": [0] * 5}), "integer")


def test_an_overflow_proves_nothing():
    claim = {"rows": [["1", "1", "1"]], "steps": 1, "sigma": ["128", "128"], **floating("fp16")}
    rejects(document(claim, {"counts": [1]}), "not-finite")


def test_a_loop_needs_the_same_values_and_the_same_rows():
    shrinking = {"coeffs": "1.5,-0.5", "steps": 2, "forever": True}
    counts = document(**shrinking)["proof"]["counts"]
    rejects(document((), {"counts": counts[:2], "loop": 1}, **shrinking), "loop-not-closed")
    still = {"coeffs": "1", "steps": 2, "forever": True}
    assert document(**still)["proof"]["loop"] == 0
    for extend in ("repeat-last", "cycle"):
        claim = {"rows": [["1", "0", "0"], ["4", "0", "0"]], "extend": extend}
        rejects(document(claim, **still), "steps-do-not-repeat")


@pytest.mark.parametrize("steps", [1, 2, 3, 4, 5, 6, 7, 99_998, 99_999, 100_000])
def test_a_loop_is_read_at_the_right_step(steps):
    asked = {"coeffs": "2;4;0.125", "extend": "cycle", "sigma_min": 1, "band": (1, 8)}
    proof = {"counts": [1, 1, 1], "loop": 0}
    for value in "128":
        parsed = document({"steps": steps}, {**proof, "reached": [value] * 2}, steps=9, **asked)
        if value == "128"[steps % 3]:
            checker.verify(json.dumps(parsed))
        else:
            rejects(parsed, "value-is-off")
    forever = document({"steps": steps, "forever": True}, {"reached": ["1", "8"]}, steps=9, **asked)
    checker.verify(json.dumps(forever))


def test_a_witness_must_be_an_input_that_fails_at_a_named_step():
    proof = document(**REFUTED)["proof"]
    sigma, value = proof["sigma"], proof["value"]
    rejects(document({"band": [value, "2"]}, **REFUTED), "meets-band")
    rejects(document({"band": ["0", value]}, **REFUTED), "meets-band")
    rejects(document({"sigma": [sigma + "1", "2"]}, **REFUTED), "not-an-input")
    beside = str(Fraction(sigma) + Fraction(1, 10**99))
    rejects(document((), {"sigma": beside}, **REFUTED), "not-an-input")
    rejects(document({"steps": 4}, **REFUTED), "step-not-claimed")
    rejects(document({"steps": 6, "forever": True}, **REFUTED), "step-not-claimed")
    checker.verify(json.dumps(document({"steps": 4, "forever": True}, **REFUTED)))


def test_too_much_work_is_refused_before_any_is_done(monkeypatch):
    proved = document({"steps": 100}, {"counts": [30_000] * 100})
    refuted = document({"steps": 100_000, "rows": [["1"] * 50]}, {"steps": 100_000}, **REFUTED)
    monkeypatch.setattr(floats, "run", None)
    rejects(proved, "too-much-work")
    rejects(refuted, "too-much-work")


def test_the_examples_in_the_specification():
    page = (ROOT / "docs" / "format-floats.md").read_text()
    proved, refutation, _ = map(json.loads, re.findall(r"```json\n(.*?)```", page, re.DOTALL))
    assert proved == document(sigma_min=0.002, band=(0.67, 1.33))
    assert refutation == document(sigma_min=0.002, band=(0.68, 1.32))["proof"]

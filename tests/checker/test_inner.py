"""Inner chains, as refutations of one band claim and as proofs that many counts miss."""

import json

import pytest
from documents import band_claim, budgets, outcome

from intervalns import checker


def chain(links, loop=None):
    """Links are `points > pair`, with semicolons between them."""
    parts = [link.split(">") for link in links.split(";") if link]
    return {"inner": [{"points": a.split(), "pair": b.split()} for a, b in parts], "loop": loop}


def refutes(rows, sigma, band, links, loop=None, **changes):
    claim = band_claim(rows, sigma, band, **changes)
    return {"format": 2, "verdict": "refuted", "claim": claim, "proof": chain(links, loop)}


def misses(*arguments, endless=True, **changes):
    return as_misses(refutes(*arguments, **changes), endless)


def as_misses(document, endless):
    claim = {"kind": "misses", "of": document["claim"], "endless": endless}
    return {**document, "verdict": "proved", "claim": claim}


def floats(band, counts, reached, loop=None, factor="-1", endless=True, **changes):
    """1 times the factor, step after step."""
    programs = [[["multiply", "bf16", "c0", "x"]]]
    arithmetic = {"kind": "diagonal-float", "dtype": "bf16", "flush": False, "programs": programs}
    claim = band_claim(factor, "1 1", band, arithmetic=arithmetic, **changes)
    del claim["powers"]
    hints = {"counts": counts, "loop": loop, "reached": reached.split()}
    return as_misses({"format": 2, "claim": claim, "proof": hints}, endless)


SAME, FLIP, DOUBLE, ARCH = "0 1", "0 -1", "0 2", "0 4 -4"
STAYS, FLIPS = "1 2 > 1 2", "1 2 > -2 -1; -2 -1 > 1 2"
CASES = [
    (refutes(ARCH, "0 1", "0 0.9", "0 1/2 > 0 1"), "valid"),
    (refutes(ARCH, "0 1", "0.1 1", "1/2 1 > 0 1"), "valid"),
    (refutes(ARCH, "0 1", "0 1", "0 1/2 > 0 1"), "meets-band"),
    (refutes(ARCH, "0 1", "0 1", "0 1/2 > 0 1.01"), "value-is-off"),
    (refutes(ARCH, "0 1", "0 1", "0 1/2 > -0.01 1"), "value-is-off"),
    (refutes(ARCH, "0 1", "0 1", "1/2 1.01 > -0.01 1"), "not-an-input"),
    (refutes(ARCH, "0 1", "0 1", "-0.01 1/2 > -0.01 1"), "not-an-input"),
    (refutes(ARCH, "0 1", "0 1", "> -1 2"), "value-is-off"),
    (refutes(ARCH, "0 1", "0 1", ""), "list"),
    (refutes(ARCH, "0 1", "0 1", "0 > 1"), "list"),
    (refutes(ARCH, "0 1", "0 1", "0 > 1 2 3"), "too-large"),
    (refutes(ARCH, "1/2 1/2", "0 0.9", "1/2 > 1 1; 1 > 0 0", steps=2), "meets-band"),
    ({**refutes(ARCH, "0 1", "0 0.9", "0 1/2 > 0 1"), "format": 1}, "needs-format-2"),
    # A pair with lo > hi holds some output, but not each of its points.
    (refutes(DOUBLE, "1 1", "0 1", "1 > 3 1; > 6 2", steps=2), "valid"),
    (refutes(DOUBLE, "1 1", "0 1", "1 > 3 1; 2 > 4 4", steps=2), "cell-leaves-image"),
    (refutes(DOUBLE, "1 1", "0 1", "1 > 3 1; > 2 6", steps=2), "cell-leaves-image"),
    (refutes(DOUBLE, "1 1", "0 1", "1 > 3 1; 4 > 8 2", steps=2), "cuts-out-of-order"),
    (refutes(DOUBLE, "1 1", "2 6", "1 > 3 1; > 6 2", steps=2), "meets-band"),
    (refutes(SAME, "1 2", "0 1", f"{STAYS}; {STAYS}"), "step-not-claimed"),
    (refutes(SAME, "1 2", "0 1", f"{STAYS}; {STAYS}", forever=True), "valid"),
    (refutes(DOUBLE, "1 2", "0 3", "1 2 > 2 4", steps=9), "valid"),
    (refutes(DOUBLE, "-2 1", "0 3", "-2 1 > -4 2", steps=9), "valid"),
    (refutes(DOUBLE, "1 2", "3 9", "1 2 > 2 4", steps=9), "not-escaped"),
    (refutes(f"{DOUBLE}; 0", "1 2", "0 3", "1 2 > 2 4", steps=2), "may-return"),
    (refutes(f"0 1/2; {DOUBLE}", "1 8", "0 3", "1 8 > 1 4", steps=2), "valid"),
    (refutes(FLIP, "1 2", "0 9", FLIPS, 0, steps=99), "valid"),
    (refutes(FLIP, "1 2", "0 9", FLIPS, 0, steps=1), "valid"),
    (refutes(FLIP, "1 2", "0 9", FLIPS, 0, steps=100), "meets-band"),
    (refutes(FLIP, "1 2", "0 9", FLIPS, 0, steps=100, forever=True), "valid"),
    (refutes(FLIP, "1 2", "-9 0", FLIPS, 0, steps=1), "meets-band"),
    (refutes(FLIP, "1 2", "0 9", FLIPS, 1, steps=100), "loop-not-closed"),
    (refutes("0 1/2", "0 2", "0 1/2", "0 2 > 0 1", 0, steps=9), "loop-not-closed"),
    (refutes(f"{SAME}; 0", "1 2", "0 1", STAYS, 0, steps=9), "steps-do-not-repeat"),
    (refutes(f"{FLIP}; {FLIP}", "1 2", "0 9", FLIPS, 0, steps=9, extend="cycle"), "valid"),
    (refutes(f"{SAME}; 0", "1 2", "0 1", STAYS, 0, steps=9, extend="cycle"), "steps-do-not-repeat"),
    (refutes(SAME, "1 1", "2 3", "> 1 1"), "value-is-off"),
    (refutes("1", "1 2", "0.95 3", "1 > 1 1", **budgets("0.1")), "valid"),
    (refutes("1", "1 2", "0.9 1.1", "1 > 1 1", **budgets("0.1")), "meets-band"),
    (refutes("-1", "1 2", "0 3", "1 2 > -2 -1", **budgets("0")), "meets-band"),
    (refutes("1", "1 2", "0 1", STAYS, 0, steps=2, **budgets("0 0")), "steps-do-not-repeat"),
    (misses(SAME, "1 2", "0 1", STAYS, 0), "valid"),
    (misses(SAME, "1 2", "1 2", STAYS, 0), "meets-band"),
    (misses(SAME, "1 2", "0 1", STAYS, 0, extend=None), "step-without-row"),
    (misses(SAME, "1 2", "0 1", STAYS, extend=None, endless=False), "valid"),
    # A proof runs no step that lacks a row or a budget, and a claim names none.
    (misses(SAME, "1 2", "0 1", f"{STAYS}; {STAYS}", endless=False), "valid"),
    (misses(SAME, "1 2", "0 1", f"{STAYS}; {STAYS}", extend=None, endless=False), "step-without-row"),
    (floats("2 3", [1], "-1 -1", extend=None, endless=False), "valid"),
    (floats("2 3", [1, 1], "1 1", extend=None, endless=False), "step-without-row"),
    (misses("1", "1 2", "0 1", f"{STAYS}; {STAYS}", steps=2, endless=False, **budgets("0 0")), "valid"),
    (misses("1", "1 2", "0 1", f"{STAYS}; {STAYS}; {STAYS}", steps=2, endless=False, **budgets("0 0")), "budgets"),
    (misses("2", "1 2", "0 1", "1 2 > 2 4", steps=2, **budgets("0")), "valid"),
    (misses("2", "1 2", "0 1", "1 2 > 2 4", steps=2, **budgets("0 0")), "budgets"),
    # A pair that gives no size cannot escape.
    (misses(DOUBLE, "1 1", "0 0", "1 > 50 -50"), "not-escaped"),
    (misses(SAME, "1 2", "0 1", STAYS, 0, endless=1), "word"),
    (misses(SAME, "1 2", "0 1", STAYS, 0, kind="misses"), "word"),
    (misses("0 1/2", "1 4", "0 1", "1 4 > 1 2", endless=False), "valid"),
    (misses("0 1/2", "1 4", "0 1", "1 4 > 1 2", endless=False, steps=2), "may-return"),
    (misses("0 1/2", "1 4", "0 1", "1 4 > 1 2"), "may-return"),
    (misses(DOUBLE, "1 2", "0 3", "1 2 > 2 4"), "valid"),
    (misses(DOUBLE, "1 2", "3 9", "1 2 > 2 4"), "not-escaped"),
    (misses(f"0 1/2; {DOUBLE}", "1 8", "0 3", "1 8 > 1 4"), "valid"),
    (misses(DOUBLE, "1 2", "0 4", "1 2 > 2 4; 2 4 > 4 8"), "meets-band"),
    (misses(DOUBLE, "1 2", "0 4", "1 2 > 2 4; 2 4 > 4 8", forever=True), "valid"),
    (misses(DOUBLE, "1 2", "0 7", "1 2 > 2 4; 2 4 > 4 8; 4 8 > 8 16", forever=True), "valid"),
    (misses(FLIP, "1 2", "0 9", FLIPS, 0), "meets-band"),
    (misses(FLIP, "1 2", "-9 0", FLIPS, 0), "meets-band"),
    (misses(FLIP, "1 2", "0 9", FLIPS, 0, forever=True), "valid"),
    (misses(FLIP, "1 2", "0 9", FLIPS, steps=2, forever=True, endless=False), "meets-band"),
    (misses(f"{FLIP}; {FLIP}; {SAME}", "1 2", "0 9", f"{FLIPS}; {STAYS}", 2, forever=True), "meets-band"),
    ({**misses(SAME, "1 2", "0 1", STAYS, 0), "format": 1}, "word"),
    ({**misses(SAME, "1 2", "0 1", STAYS, 0), "proof": floats("2 3", [1], "1 1")["proof"]}, "keys"),
    ({**floats("2 3", [1], "1 1"), "proof": chain(STAYS, 0)}, "keys"),
    (floats("2 3", [1, 1], "1 1", 0), "valid"),
    (floats("2 3", [1, 1], "-1 1", 0), "value-is-off"),
    (floats("1 3", [1, 1], "1 1", 0), "meets-band"),
    (floats("1 3", [1, 1], "1 1", 0, forever=True), "valid"),
    (floats("-1 3", [1, 1], "1 1", 0, forever=True), "meets-band"),
    (floats("2 3", [1], "-1 -1", 0), "loop-not-closed"),
    (floats("2 3", [1, 1], "1 1"), "step-missed"),
    (floats("1 3", [1], "-1 -1", endless=False), "valid"),
    (floats("1 3", [1], "-1 -1", endless=False, steps=2), "step-missed"),
    (floats("2 3", [], "1 1"), "list"),
]  # fmt: skip


@pytest.mark.parametrize(("document", "expected"), CASES)
def test_rule(document, expected):
    assert outcome(document) == expected


@pytest.mark.parametrize(
    ("document", "sentence"),
    [
        (misses(SAME, "1 2", "0 1", STAYS, 0), "true that after each number of steps of 1 or more, some sigma in [1, 2] is outside [0, 1]"),
        (misses(SAME, "1 2", "0 1", STAYS, 0, endless=False, steps=7, forever=True), "true that after each number of steps from 1 to 7, some sigma in [1, 2] is outside [0, 1] then or later"),
        (refutes(SAME, "1 2", "0 1", STAYS), "FALSE that every sigma in [1, 2] is in [0, 1] after step 1"),
    ],
)  # fmt: skip
def test_statement(document, sentence):
    lines = checker.statement(checker.verify(json.dumps(document))).splitlines()
    assert lines[0].endswith(", in exact real arithmetic")
    assert (lines[1], lines[3:]) == (f"  it is {sentence}", ["    0, 1"])

"""Corrupt every field of real certificates in turn. Whatever is still accepted must be true."""

import copy
import json
from fractions import Fraction

import oracles
import pytest
from documents import outcome

from intervalns import certify, converge, solve
from intervalns.search.optimality import inner, rows, tables

TABLE = "3.4445,-4.775,2.0315;2,-1.5,0.5"
T4 = "1,0,-8,0,8"
BANDS = [
    {"sigma_min": "0.002", "delta": "0.32"},
    {"sigma_min": "1e-3", "delta": "0.3"},
    {"sigma_min": "0.002", "delta": "0.318168"},
    {"sigma_min": "1e-3", "band": ("0.68", "1.14"), "steps": 7, "forever": True},
    {"sigma_min": "1e-3", "band": ("0.68", "1.14"), "steps": 6, "forever": True},
    {"sigma_min": "0.1", "band": ("0.7", "1.21"), "coeffs": TABLE, "steps": 41, "extend": "cycle"},
    {"sigma_min": "0.01", "sigma_max": "1.3", "delta": "0.5", "steps": 9},
    {"sigma_min": "-1", "band": ("-1", "1"), "poly": T4},
    {"sigma_min": "0.01", "delta": "0.3192", "step_error": "0.001"},
    {"sigma_min": "0.01", "delta": "0.319", "step_error": "0.001"},
]
LIMITS = [
    {"schedule": "simple-quintic"},
    {"schedule": "cubic", "sigma_max": "1.73"},
    {"schedule": "cubic", "sigma_max": "1.74"},
    {"schedule": "quintic", "sigma_max": "1.6"},
    {"coeffs": TABLE, "extend": "repeat-last", "sigma_min": "0.01"},
    {"schedule": "muon"},
]
WORDS = ["proved", "refuted", "odd", "all", "cycle", "repeat-last", "not-fixed", "repelling"]


def replacements(value):
    yield from (None, [], {}, "", 0, True)
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int):
        yield from (value + 1, value - 1, 2 * value)
    elif isinstance(value, str) and value[-1].isdigit():
        x = Fraction(value)
        hairs = Fraction(1, 10**20), Fraction(1, 10**6), Fraction(1, 50), Fraction(1, 2)
        yield from map(str, (-x, 0, 2 * x, *(x + s * h for h in hairs for s in (1, -1))))
    elif isinstance(value, str):
        yield from WORDS
    elif isinstance(value, list):
        yield value[::-1]
        for i in range(len(value)):
            yield from (value[:i] + value[i + 1 :], value[: i + 1] + value[i:])
    elif isinstance(value, dict):
        yield from ({k: v for k, v in value.items() if k != gone} for gone in value)


def corruptions(value):
    yield from replacements(value)
    if isinstance(value, list | dict):
        for key in range(len(value)) if isinstance(value, list) else value:
            for changed in corruptions(value[key]):
                twin = copy.copy(value)
                twin[key] = changed
                yield twin


def steps_of(claim, count):
    rows = [oracles.dense(row, claim["powers"] == "odd") for row in claim["rows"]]
    cycle = claim["extend"] == "cycle"
    return [rows[k % len(rows) if cycle else min(k, len(rows) - 1)] for k in range(count)]


def is_true(claim):
    slack = oracles.real("1e-90")
    if claim["kind"] == "convergence":
        start = [max(Fraction(claim["sigma"][0]), Fraction(1, 10**6)), claim["sigma"][1]]
        lo, hi = oracles.images(steps_of(claim, 90), start)[-1]
        return max(1 - lo, hi - 1) < 1e-12
    polynomials = steps_of(claim, claim["steps"] + 30 * claim["forever"])
    ranges = oracles.images(polynomials, claim["sigma"], claim["arithmetic"].get("budgets"))
    low, high = map(oracles.real, claim["band"])
    return all(low - slack <= lo and hi <= high + slack for lo, hi in ranges[claim["steps"] - 1 :])


@pytest.mark.parametrize("options", BANDS + LIMITS)
def test_what_survives_corruption_is_true(options):
    decide = certify if options in BANDS else converge
    original = json.loads(decide(**options).certificate.text)
    assert is_true(original["claim"]) == (original["verdict"] == "proved")
    rejected = 0
    for document in corruptions(original):
        if outcome(document) != "valid":
            rejected += 1
        elif any(document[key] != original[key] for key in ("claim", "verdict")):
            assert is_true(document["claim"]) == (document["verdict"] == "proved"), document
    assert rejected > 100


def survivors(certificate):
    """The corruptions that state something else, and are accepted. Most are not."""
    original = json.loads(certificate.text)
    changed = list(corruptions(original))
    accepted = [document for document in changed if outcome(document) == "valid"]
    assert len(accepted) < len(changed) / 2
    return [d for d in accepted if any(d[key] != original[key] for key in ("claim", "verdict"))]


@pytest.mark.parametrize(
    "options",
    [
        {"delta": "0.3"},
        {"delta": "0.32"},
        {"delta": "0.3", "sigma_max": "1.3"},
        {"delta": "0.319", "step_error": "0.001", "sigma_min": "0.1"},
        {"band": (2, 3), "schedule": "cubic", "sigma_min": "0.9", "sigma_max": "0.9"},
        {"delta": "0.15", "sigma_min": "0.9", "sigma_max": "0.91", "forever": True},
    ],
)
def test_counts_that_survive_corruption_do_miss(options):
    for document in survivors(solve("steps", **options).misses):
        of, endless = document["claim"]["of"], document["claim"]["endless"]
        counts = {1, 2, of["steps"]} if endless else {1, of["steps"]}
        if endless and "1.3" not in options.values():  # past that, the oracle's numbers are huge
            counts |= {7, 20}
        assert not any(is_true({**of, "steps": count}) for count in counts), document


@pytest.mark.parametrize("forever", [False, True])
def test_an_inner_refutation_that_survives_corruption_is_right(forever):
    claim = certify(sigma_min="0.1", delta="0.318", steps=41, forever=forever).claim
    for document in survivors(inner.refutation(claim)):
        assert document["verdict"] == "refuted"
        assert not is_true(document["claim"]), document


def reached(rows_in_turn, sigma):
    lo, hi = oracles.images([oracles.dense(row) for row in rows_in_turn], sigma)[-1]
    return max(1 - lo, hi - 1)


def test_a_table_floor_that_survives_corruption_is_below_the_best_table():
    for document in survivors(tables.floor([5, 3], (Fraction(1, 10), Fraction(1))).certificate):
        claim = document["claim"]
        best = tables.floor(claim["degrees"], tuple(map(Fraction, claim["sigma"])))
        assert Fraction(claim["delta"]) <= best.delta + Fraction(1, 10**15), document


def test_a_row_floor_that_survives_corruption_is_below_the_best_row(monkeypatch):
    monkeypatch.setattr(rows, "_TOLERANCE", 0.2)  # a tree small enough to corrupt everywhere
    floor = rows.floor(3, 2, (Fraction(1, 7), Fraction(1)))
    monkeypatch.undo()
    rows._search.cache_clear()
    for document in survivors(floor.certificate):
        claim = document["claim"]
        sigma = tuple(map(Fraction, claim["sigma"]))
        row = rows.best_row(claim["degree"], claim["steps"], sigma) if sigma[0] else [1]
        assert oracles.real(claim["delta"]) <= reached([row] * claim["steps"], sigma), document

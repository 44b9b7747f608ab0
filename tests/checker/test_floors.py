"""The rules for floors, on certificates small enough to follow by hand."""

import json
import re
from fractions import Fraction
from itertools import product

import pytest
from documents import outcome
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

from intervalns import checker
from intervalns.checker.floors import enclose, sizes_reached, weights


def table(delta, points="1 2 3", degrees=(3,), sigma="1/3 1"):
    claim = {
        "kind": "table-floor",
        "degrees": list(degrees),
        "sigma": sigma.split(),
        "delta": delta,
    }
    steps = [step.split() for step in points.split(";") if step]
    return {"format": 2, "verdict": "proved", "claim": claim, "proof": {"points": steps}}


def row(delta, tree=(0, [], 0, [], []), nodes="1", bits=8, sigma="1/2 1", **changes):
    """By default d x on [1/2, 1], with d in [0, 1], [1, 3/2] or [3/2, 2]."""
    claim = {"kind": "row-floor", "degree": 1, "steps": 1, "sigma": sigma.split(), "cap": "2"}
    hints = {"nodes": nodes.split(), "bits": bits, "tree": list(tree)}
    return {
        "format": 2,
        "verdict": "proved",
        "claim": {**claim, "delta": delta, **changes},
        "proof": hints,
    }


CASES = [
    # The weights are 1/24, 1/30 and 1/120, so the ratio is 2/3.
    (table("1/5"), "valid"),
    (table("0.2000001"), "floor-too-high"),
    (table("-1"), "valid"),
    # For a quintic they are as 14 : 14 : 6 : 1, so the ratio is 3/4.
    (table("1/7", "1 2 3 4", (5,), "1 4"), "valid"),
    (table("0.14286", "1 2 3 4", (5,), "1 4"), "floor-too-high"),
    (table("1/5", "1/3 2/3 1", sigma="100 300"), "valid"),
    (table("1/5", sigma="-3 -1"), "valid"),
    (table("1/5", sigma="0.334 1"), "points"),
    (table("1/5", "1 2 3; 2 3", (3, 1)), "valid"),
    (table("1/5", "1 2 3; 2 3.01", (3, 1)), "points"),
    (table("1/5", degrees=(3, 1)), "step-missed"),
    (table("1/5", "1 2 3; 2 3"), "step-missed"),
    (table("0", ""), "step-missed"),
    (table("0", degrees=(5,)), "points"),
    (table("0", degrees=(1,)), "points"),
    *((table("0", points), "points") for points in ("1 3 2", "1 1 3", "3 2 1", "-3 -2 -1", "0 1 2")),
    (table("0", "-2 -1", (1,), "1 1"), "points"),
    (table("0", "1"), "list"),
    (table("1", "", sigma="0 1"), "valid"),
    (table("1", "", sigma="0 0"), "valid"),
    (table("1", "", sigma="-1 1"), "valid"),
    (table("1.01", "", sigma="0 1"), "floor-too-high"),
    (table("1", sigma="0 1"), "step-missed"),
    (table("0", "", ()), "list"),
    (table("0", degrees=(4,)), "even-degree"),
    (table("0", "", (255,), "0 1"), "valid"),
    *((table("0", degrees=(degree,)), "integer") for degree in (-1, 257, "3", True)),
    (table("0", ";".join([" ".join(map(str, range(1, 130)))] * 60), [255] * 60, "1 200"), "too-much-work"),
    ({**table("1/5"), "verdict": "refuted"}, "word"),
    ({**table("1/5"), "format": 1}, "word"),
    (row("1/4"), "valid"),
    (row("0.2501"), "floor-too-high"),
    (row("-1", ([],), bits=1), "valid"),
    (row("0", (0, [], [])), "valid"),
    (row("0.001", (0, [], [])), "floor-too-high"),
    (row("1/2", ([],), cap="1"), "valid"),
    (row("1/2", ([],), cap="1.001"), "floor-too-high"),
    # d in [9/8, 9/4] takes 1 to at least 9/8.
    (row("1/8", (0, [], []), sigma="3/4 1", cap="9/4"), "valid"),
    (row("0.126", (0, [], []), sigma="3/4 1", cap="9/4"), "floor-too-high"),
    # In two steps d in [1, 3/2] takes 1/4 to at most 9/16.
    (row("7/16", sigma="1/4 1", steps=2), "valid"),
    (row("0.438", sigma="1/4 1", steps=2), "floor-too-high"),
    # A value past the cap refutes a box, and one at the cap does not.
    (row("5/8", nodes="1/2", cap="1/2"), "valid"),
    (row("0.626", nodes="1/2", cap="1/2"), "floor-too-high"),
    (row("1", ([],), sigma="0 1"), "valid"),
    (row("1.01", ([],), sigma="0 1"), "floor-too-high"),
    (row("1/4", (0, ["-1", "0", "1/4", "9"], 0, ["0", "9"], [])), "valid"),
    (row("0.2501", (0, [], 0, ["0", "0.49", "1.01", "9"], [])), "floor-too-high"),
    (row("1/4", (0, [], 0, [])), "tree"),
    (row("1/4", (0,)), "tree"),
    (row("1/4", (0, [], 0, [], [], [])), "tree"),
    (row("1/4", ()), "list"),
    *((row("1/4", (axis, [], [])), "integer") for axis in (1, -1, True, "0", None)),
    (row("0", nodes="1.01"), "not-an-input"),
    (row("0", nodes="0.49"), "not-an-input"),
    (row("0", nodes="0", sigma="0 1"), "points"),
    (row("0", nodes="1 1/2"), "points"),
    (row("0", degree=3), "points"),
    (row("0", nodes="1 1", degree=3), "points"),
    (row("0", nodes=""), "list"),
    (row("0", bits=0), "integer"),
    (row("0", steps=0), "integer"),
    (row("0", degree=2), "even-degree"),
    (row("0", cap="0"), "not-singular-values"),
    (row("0", sigma="-1 1"), "not-singular-values"),
    (row("0", steps=100_000, bits=70_000), "too-much-work"),
    ({**row("1/4"), "format": 1}, "word"),
]  # fmt: skip


@pytest.mark.parametrize(("document", "expected"), CASES)
def test_rule(document, expected):
    assert outcome(document) == expected


WORK = [
    (table("1/5"), 4 * 4**2 * 1004),
    (table("1/5", "100 200 300"), 4 * 4**2 * (1000 + 4 * 2**2)),
    (table("1/5", "32 64 96"), 4 * 4**2 * 1004),
    (row("1/4"), 7 * 2**2 * 1002),
    # bits + 3 for the cap + 4 * 2 * 2 for the nodes is 29, and then 30.
    (row("-9", [[]], "1 1/2", 10, degree=3, cap="4"), 4 * 4**2 * 1004),
    (row("-9", [[]], "1 1/2", 11, degree=3, cap="4"), 4 * 4**2 * (1000 + 4 * 2**2)),
]


@pytest.mark.parametrize(("document", "work"), WORK)
def test_work_is_counted_as_the_specification_says(monkeypatch, document, work):
    monkeypatch.setattr("intervalns.checker.links.MAX_WORK", work)
    assert outcome(document) == "valid"
    monkeypatch.setattr("intervalns.checker.links.MAX_WORK", work - 1)
    assert outcome(document) == "too-much-work"


@given(st.sets(st.fractions("1/50", 3, max_denominator=50), min_size=2, max_size=6))
def test_the_weights_annihilate_every_row_with_fewer_terms(points):
    points = sorted(points)
    signed = [(-1) ** i * weight for i, weight in enumerate(weights(points)[::-1])][::-1]
    sums = [sum(w * x ** (2 * k + 1) for w, x in zip(signed, points, strict=True)) for k in range(len(points))]  # fmt: skip
    assert sums == [0] * (len(points) - 1) + [1]


def pairs(least):
    return st.lists(st.integers(least, 99), min_size=2, max_size=2).map(sorted)


@given(st.data(), st.lists(st.tuples(pairs(-99), pairs(0)), min_size=1, max_size=4), pairs(0))
def test_an_enclosure_holds_every_row_of_its_box(data, terms, inputs):
    def pick(pair):
        return Fraction(data.draw(st.sampled_from([*pair, Fraction(sum(pair), 2)])), 16)

    x, total = pick(inputs), 0
    for d, square in reversed(terms):
        total = total * (x * x - pick(square)) + pick(d)
    low, high = enclose(*map(list, zip(*terms, strict=True)), inputs, 4)
    assert low <= 16 * total * x <= high


@given(st.lists(pairs(-99), min_size=1, max_size=3))
def test_the_sizes_reached_are_the_best_that_every_choice_of_values_gives(enclosures):
    choices = list(product(*[(low, min(max(low, 0), high), high) for low, high in enclosures]))
    least = [0 if min(values) <= 0 <= max(values) else min(map(abs, values)) for values in choices]
    greatest = [max(map(abs, values)) for values in choices]
    assert sizes_reached(enclosures) == (max(least), min(greatest))


def test_an_enclosure_of_one_row_at_one_point_is_exact_where_no_bit_is_lost():
    # 2 (1 + (4 - 1) (-2 + (4 - 3) 5))
    box, squares = [(4, 4), (-8, -8), (20, 20)], [(4, 4), (12, 12), (0, 0)]
    assert enclose(box, squares, (8, 8), 2) == (80, 80)


@pytest.mark.parametrize(
    ("document", "sentence"),
    [
        (table("1/5", "1 2 3; 2 3", (3, 1)), "every table of odd rows of degrees at most 3, 1 leaves some sigma in [1/3, 1] at least 0.2 from 1"),
        (row("1/4"), "every odd row of degree at most 1, repeated to step 1, leaves some sigma in [0.5, 1] at least 0.25 from 1, or takes one beyond 2 in size at some step"),
    ],
)  # fmt: skip
def test_statement(document, sentence):
    stated = checker.statement(checker.verify(json.dumps(document)))
    assert stated == f"valid PROOF, in exact real arithmetic\n  it is true that {sentence}"


def test_the_examples_in_the_specification():
    page = (ROOT / "docs" / "format-optimality.md").read_text(encoding="utf-8")
    examples = re.findall(r"```json\n(.*?)```", page, re.DOTALL)
    assert list(map(outcome, examples)) == ["valid"] * 3

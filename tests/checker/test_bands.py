from fractions import Fraction
from math import comb

import pytest
from documents import budgets, link, outcome, proof, refutation, witness
from hypothesis import given
from hypothesis import strategies as st

from intervalns.checker.links import hull
from intervalns.checker.syntax import Polynomial

HUMP, HALVE, NEGATE = "0 1 -1", "0 1/2", "0 -1"
TOUCH = "4 0 -4 0 1"  # (x^2 - 2)^2
ROOT = ["-2", "0", "1"]
FLIPS = link("-2 -1"), link("1 2")
ROUND = link("2 2"), link("8 8"), link("1 1"), link("2 2")
HALVES = link("2 4"), link("1 2"), link("0 1"), link("0 1/2")


def squared(image, *pair, cuts=()):
    return link(image, *cuts, squares=list(pair))


LINKS = [
    (proof(HUMP, "0 1", "0 1/4", link("0 1/4", "1/2")), "valid"),
    (proof(HUMP, "0 1", "0 1/4", link("0 1/4", "0", "1/2", "1/2", "1")), "valid"),
    (proof(HUMP, "0 1", "0 1/4", link("0 1/4")), "cell-leaves-image"),
    (proof(HUMP, "0 1", "0 1", link("0 0.2499", "1/2")), "cell-leaves-image"),
    (proof(HUMP, "0 1", "0 1", link("1e-9 1/4", "1/2")), "cell-leaves-image"),
    (proof(HUMP, "1/3 1/2", "0 1", link("2/9 1/4")), "valid"),
    (proof(HUMP, "1/3 1/2", "0 1", link("0.223 1/4")), "cell-leaves-image"),
    (proof(HUMP, "0 1", "0 1", link("0 1", "3/4", "1/4")), "cuts-out-of-order"),
    (proof(HUMP, "0 1", "-9 1", link("-9 1", "2")), "cuts-out-of-order"),
    (proof(HUMP, "0 1", "-9 1", link("-9 1", "-1")), "cuts-out-of-order"),
    (proof("7", "0 1", "7 7", link("7 7")), "valid"),
    (proof("1 1", "2 2", "10 10", link("10 10"), powers="odd"), "valid"),
    (proof(TOUCH, "0 2", "0 4", squared("0 4", ROOT, ["0", "1"])), "valid"),
    (proof(TOUCH, "0 2", "0 4", squared("0 4", ROOT, ["0", "-1"])), "valid"),
    (proof(TOUCH, "0 2", "0 4", squared("0 4", ROOT, ["1"])), "valid"),
    (proof(TOUCH, "0 2.1", "0 4", squared("0 4", ROOT, ["0", "1"])), "cofactor-negative"),
    (proof(TOUCH, "0 2", "0 4", squared("0 4", ["1"], ["1"])), "cofactor-negative"),
    (proof(TOUCH, "0 2", "0 4", squared("1 4", ROOT, ["1"])), "remainder"),
    (proof(TOUCH, "0 2", "0 4", squared("0 4", ROOT, ["0"])), "leading-zero"),
    (proof("1/3 0 1/3", "0 1", "0 1", squared("1/3 2/3", ["0", "1"], ["1"])), "valid"),
    (proof("1 0 4", "0 1", "1 5", squared("1 5", ["0", "2"], ["1"])), "valid"),
    (
        proof("1 0 3", "0 1", "1 5", squared("1 5", ["0", "2"], ["1"])),
        "remainder",
    ),
    (proof("7", "0 1", "7 7", squared("7 7", ["0", "1"], ["0", "1"])), "valid"),
    (proof("7", "0 1", "8 8", squared("8 8", ["0", "1"], ["1"])), "remainder"),
]

CHAINS = [
    (proof(HALVE, "4 8", "1 2", *HALVES[:2]), "valid"),
    (proof(HALVE, "4 8", "1.1 2", *HALVES[:2]), "leaves-band"),
    (proof(HALVE, "4 8", "1 1.9", *HALVES[:2]), "leaves-band"),
    (proof(HALVE, "4 8", "0 9", *HALVES[:2], steps=3), "step-missed"),
    (proof(HALVE, "4 8", "0 9", *HALVES[:2], steps=1), "step-missed"),
    (proof(HALVE, "4 8", "0 9", *HALVES[:2], forever=True), "step-missed"),
    (proof(HALVE, "4 8", "0 1", *HALVES, loop=3, steps=99), "valid"),
    (proof(HALVE, "4 8", "0 1/2", *HALVES, loop=3, steps=4), "valid"),
    (proof(HALVE, "4 8", "0 1/2", *HALVES, loop=3, steps=5), "leaves-band"),
    (proof(HALVE, "4 8", "1 2", *HALVES, loop=3, steps=2), "valid"),
    (proof(HALVE, "4 8", "1 2", *HALVES, loop=3, steps=2, forever=True), "leaves-band"),
    (proof(HALVE, "4 8", "0 2", *HALVES, loop=3, steps=2, forever=True), "valid"),
    (proof(HALVE, "4 8", "0 1", *HALVES, loop=3, steps=2, forever=True), "leaves-band"),
    (proof(HALVE, "4 8", "0 1", *HALVES, loop=3, steps=9, forever=True), "valid"),
    (proof(HALVE, "4 8", "0 1/2", *HALVES, loop=3, steps=9, forever=True), "leaves-band"),
    (proof(HALVE, "4 8", "0 9", *HALVES, loop=2), "loop-not-closed"),
    (proof(HALVE, "4 8", "0 9", *HALVES, loop=4), "integer"),
    (proof(HALVE, "4 8", "0 9", *HALVES, loop=-1), "integer"),
    (proof(NEGATE, "1 2", "1 2", *FLIPS, loop=0, steps=10), "valid"),
    (proof(NEGATE, "1 2", "1 2", *FLIPS, loop=0, steps=11), "leaves-band"),
    (proof(NEGATE, "1 2", "1 2", *FLIPS, FLIPS[0], loop=1, steps=10), "valid"),
    (proof(NEGATE, "1 2", "1 2", *FLIPS, FLIPS[0], loop=1, steps=11), "leaves-band"),
    (proof("0 2;0 4;0 1/8", "1 1", "1 1", *ROUND, loop=1, steps=6, extend="cycle"), "valid"),
    (proof("0 2;0 4;0 1/8", "1 1", "8 8", *ROUND, loop=1, steps=6, extend="cycle"), "leaves-band"),
    (proof("0 1;0 9", "0 1", "0 1", link("0 1"), loop=0, steps=2), "steps-do-not-repeat"),
    (proof("0 1;0 9", "0 1", "0 1", link("0 1"), loop=0, steps=2, extend="cycle"), "steps-do-not-repeat"),
    (proof("0 1;0 9", "0 1", "0 1", link("0 1"), loop=0, steps=2, extend=None), "steps-do-not-repeat"),
    (proof("0 9;0 1", "0 1", "0 9", link("0 9"), link("0 9"), loop=1, steps=5), "valid"),
    (proof("0 2;0 1/2", "0 1", "0 1", link("0 2"), link("0 1"), loop=0, steps=4), "steps-do-not-repeat"),
    (proof("0 2;0 1/2", "0 1", "0 1", link("0 2"), link("0 1"), loop=0, steps=4, extend="cycle"), "valid"),
    (proof("0 2;0 1/2", "0 1", "0 1", link("0 2"), link("0 1"), loop=0, steps=5, extend="cycle"), "leaves-band"),
    (proof("0 2;0 1/2", "0 1", "0 1", link("0 2"), link("0 1"), link("0 1"), extend="cycle"), "cell-leaves-image"),
    (proof("0 2;0 1/2", "0 1", "0 1", link("0 2"), link("0 1"), link("0 1/2")), "valid"),
    (proof("0 1;0 1", "0 1", "0 1", *[link("0 1")] * 3, loop=1, extend="cycle"), "valid"),
    (proof("0 1;0 1;0 1", "0 1", "0 1", *[link("0 1")] * 4, loop=1, extend="cycle"), "valid"),
    (proof("0 1;0 1;0 1", "0 1", "0 1", *[link("0 1")] * 4, loop=2, extend="cycle"), "steps-do-not-repeat"),
]  # fmt: skip

BUDGETS = [
    (proof("1", "2 3", "1 4", link("2 3"), **budgets("1")), "valid"),
    (proof("1", "2 3", "1.1 4", link("2 3"), **budgets("1")), "leaves-band"),
    (proof("1", "2 3", "1 3.9", link("2 3"), **budgets("1")), "leaves-band"),
    (proof("-1", "2 3", "1 4", link("-3 -2"), **budgets("1")), "valid"),
    (proof("-1", "2 3", "1.1 4", link("-3 -2"), **budgets("1")), "leaves-band"),
    (proof("1", "2 3", "0 8", link("2 3"), **budgets("5")), "valid"),
    (proof("1", "2 3", "0.1 8", link("2 3"), **budgets("5")), "leaves-band"),
    (proof("1", "2 3", "0 4", link("-4 3"), **budgets("0")), "valid"),
    (proof("1", "2 3", "0.1 4", link("-4 3"), **budgets("0")), "leaves-band"),
    (proof("1", "2 3", "0 3.9", link("-4 3"), **budgets("0")), "leaves-band"),
    (proof("1", "4 4", "1 7", link("4 4"), link("3 5"), **budgets("1 2")), "valid"),
    (proof("1", "4 4", "2 6", link("4 4"), link("3 5"), **budgets("1 2")), "leaves-band"),
    (proof("1", "4 4", "2 6", link("4 4"), link("3 5"), **budgets("1")), "valid"),
    (
        proof("1", "4 4", "4 4", link("4 4"), loop=0, steps=2, **budgets("0 1")),
        "steps-do-not-repeat",
    ),
    (proof("1", "4 4", "4 4", link("4 4"), loop=0, steps=2, **budgets("0")), "valid"),
]

ERRS = budgets("1 2")
WITNESSES = [
    (refutation(HUMP, "0 1", "0 0.24", witness("1/2", "1/4 1/4")), "valid"),
    (refutation(HUMP, "0 1", "0.26 1", witness("1/2", "1/4 1/4", bits=2)), "valid"),
    (refutation(HUMP, "0 1", "0.26 1", witness("1/2", "1/4 1/4", bits=1)), "value-is-off"),
    (refutation(HUMP, "0 1", "0 1/4", witness("1/2", "1/4 1/4")), "meets-band"),
    (refutation(HUMP, "0 1", "1/4 1", witness("1/2", "1/4 1/4")), "meets-band"),
    (refutation(HUMP, "0 1", "0 1/2", witness("1/2", "0 1")), "meets-band"),
    (refutation(HUMP, "0 1", "0 1/4", witness("1/2", "0.26 1")), "value-is-off"),
    (refutation(HUMP, "0 1", "1/4 1", witness("1/2", "0 0.24")), "value-is-off"),
    (refutation(HUMP, "0 1", "0 1", witness("2", "-2 -2")), "not-an-input"),
    (refutation("0 1", "0 1", "2 3", witness("1/3", "1/4 1/2", bits=2)), "valid"),
    (refutation("0 1", "0 1", "2 3", witness("1/3", "1/4 1/3", bits=2)), "value-is-off"),
    (refutation("0 1", "0 1", "2 3", witness("1/3", "1/3 1/2", bits=2)), "value-is-off"),
    (refutation("0 -1/3", "0 1", "2 3", witness("1", "-1/2 -1/4", bits=2)), "valid"),
    (refutation("0 -1/3", "0 1", "2 3", witness("1", "-1/3 -1/4", bits=2)), "value-is-off"),
    (refutation("0 -1/3", "0 1", "2 3", witness("1", "-1/2 -1/3", bits=2)), "value-is-off"),
    (refutation("5", "0 1", "2 3", witness("1", "5 5")), "valid"),
    (refutation("0 1", "0 4", "0 1", witness("3", "3 3", bits=2)), "valid"),
    (refutation("0 1", "0 4", "0 1", witness("4", "4 4", bits=2)), "orbit-too-large"),
    (refutation("0 1", "-4 4", "0 1", witness("-4", "-4 -4", bits=2)), "orbit-too-large"),
    (refutation(HALVE, "4 4", "2 2", witness("4", "1 1", 2)), "step-not-claimed"),
    (refutation(HALVE, "4 4", "2 2", witness("4", "1 1", 2), forever=True), "valid"),
    (refutation(HALVE, "4 4", "1 1", witness("4", "2 2", 0), steps=2), "integer"),
    (refutation(HALVE, "4 4", "1 1", witness("4", "2 2", bits=0)), "integer"),
    (refutation(HALVE, "4 4", "1 1", witness("4", "3 3", errors="1")), "over-budget"),
    (refutation("1", "4 4", "2 6", witness("4", "1 1", 2, errors="-1 -2"), steps=2, **ERRS), "valid"),
    (refutation("1", "4 4", "2 4", witness("4", "5 5", 2, errors="1"), steps=2, **ERRS), "valid"),
    (refutation("1", "4 4", "2 6", witness("4", "1 1", 2, errors="-2 -1"), steps=2, **ERRS), "over-budget"),
    (refutation("1", "4 4", "2 6", witness("4", "8 8", 2, errors="1 3"), steps=2, **ERRS), "over-budget"),
    (refutation("1", "1 1", "2 6", witness("1", "5/4 3/2", bits=2, errors="1/3"), **budgets("1")), "valid"),
    (refutation("1", "1 1", "2 6", witness("1", "4/3 3/2", bits=2, errors="1/3"), **budgets("1")), "value-is-off"),
    (refutation("1", "1 1", "2 6", witness("1", "5/4 4/3", bits=2, errors="1/3"), **budgets("1")), "value-is-off"),
    (refutation("-1", "4 4", "0 3", witness("4", "4 4"), **budgets("0")), "valid"),
    (refutation("-1", "4 4", "0 5", witness("4", "-4 -4"), **budgets("0")), "value-is-off"),
    (refutation("1", "0 1", "1 2", witness("1/3", "0 1/4", bits=2, errors="-1/3"), **budgets("1")), "valid"),
    (refutation("1", "0 1", "1 2", witness("1/3", "1/8 1/4", bits=2, errors="-1/3"), **budgets("1")), "value-is-off"),
]  # fmt: skip


def escape(rows, band="-2 2", sigma="3", **changes):
    """The first row is the identity, so that the witness meets the others with its own size."""
    evidence = witness(sigma, f"{sigma} {sigma}")
    return refutation(f"0 1;{rows}", "-9 9", band, evidence, **{"steps": 9, **changes})


ESCAPES = [
    (escape("0 0 1"), "valid"),
    (escape("0 0 -1 0", sigma="-3"), "valid"),
    (escape("0 1"), "valid"),
    (refutation("0 1;0 0 1/4", "3 3", "2 2", witness("3", "3 9"), steps=9), "may-return"),
    (escape("0 0.99"), "may-return"),
    (escape("9"), "may-return"),
    (escape("0"), "may-return"),
    (escape("-3 -1 1"), "valid"),
    (escape("3.1 1 1"), "may-return"),
    (escape("-3 -1.1 1"), "may-return"),
    (escape("0 1;0 1/2"), "may-return"),
    (escape("0 1/2;0 1"), "may-return"),
    (escape("0 -1", "-3 -3"), "not-escaped"),
    (escape("0 1", "0 3", "7/2"), "not-escaped"),
    (refutation("0 1/2;0 1", "6 6", "0 2", witness("6", "3 3"), steps=3), "valid"),
    (
        refutation("0 1/2;0 1", "6 6", "0 2", witness("6", "3 3"), steps=3, extend="cycle"),
        "may-return",
    ),
    (refutation("0 1;0 1/2", "6 6", "0 2", witness("6", "3 3", 2), steps=3), "may-return"),
    (refutation("0 1/2;0 1", "6 6", "0 2", witness("6", "3 3", 2), steps=3), "valid"),
]

LONG = "1/" + "7" * 19_000
STEEP = "0 " * 255 + "1"
COSTLY = [
    (proof(STEEP, "0 1", "0 1", link("0 1", LONG)), "too-much-work"),
    (proof(STEEP, f"{LONG} 1", "0 1", link("0 1")), "too-much-work"),
    (proof(STEEP, "0 1", "0 1", link(f"{LONG} 1")), "too-much-work"),
    (proof(STEEP, "0 1", "0 1", link("0 1", *["0"] * 20_000)), "too-much-work"),
    (proof(STEEP, "0 1", "0 1", squared("0 1", ["7" * 19_000, "1"], ["1"])), "too-much-work"),
    (proof("0 " * 127 + "1", "0 1", "0 1", link("0 1"), **budgets(LONG)), "too-much-work"),
    (
        refutation(HUMP, "0 1", "2 3", witness("0", "0 0", 10**5, 70_000), steps=10**5),
        "too-much-work",
    ),
    (
        refutation(f"0 1;{STEEP}", "0 3", "0 1", witness("3", "3 3", bits=70_000), steps=2),
        "too-much-work",
    ),
]


@pytest.mark.parametrize(
    ("document", "expected"), [*LINKS, *CHAINS, *BUDGETS, *WITNESSES, *ESCAPES, *COSTLY]
)
def test_rule(document, expected):
    assert outcome(document) == expected


@pytest.mark.parametrize(
    ("document", "work"),
    [
        (proof(f"0 1/{2**929} 0", "0 1", "0 1", link("0 1", f"1/{2**930}")), 2 * 9 * (1000 + (3 * 32 + 31) * 32)),
        (proof(f"0 {2**100}", "0 1", "0 1e31", link("0 1e31")), 4 * (1000 + (2 * 4 + 3) * 4)),
        (refutation("0 1", "0 1", "2 3", witness("1", "1 1", 5, 50), steps=5), 5 * 4 * (1000 + 2 * 4 * 4)),
    ],
)  # fmt: skip
def test_work_is_counted_as_the_format_page_says(monkeypatch, document, work):
    monkeypatch.setattr("intervalns.checker.links.MAX_WORK", work)
    assert outcome(document) == "valid"
    monkeypatch.setattr("intervalns.checker.links.MAX_WORK", work - 1)
    assert outcome(document) == "too-much-work"


@given(
    st.lists(st.integers(-99, 99), min_size=1, max_size=8),
    st.integers(1, 9),
    st.integers(-20, 20),
    st.integers(0, 20),
    st.integers(1, 9),
)
def test_hull_is_that_of_the_bernstein_coefficients(terms, denominator, a, width, d):
    n, lo, hi = len(terms) - 1, Fraction(a, d), Fraction(a + width, d)

    def blossom(i, k):  # of x^k, at hi taken i times and lo taken n - i times
        ways = (comb(i, j) * comb(n - i, k - j) * hi**j * lo ** (k - j) for j in range(k + 1))
        return sum(ways) / comb(n, k)

    exact = [
        sum(c * blossom(i, k) for k, c in enumerate(terms)) / denominator for i in range(n + 1)
    ]
    low, high, scale = hull(Polynomial(terms, denominator), a, a + width, d)
    assert (Fraction(low, scale), Fraction(high, scale)) == (min(exact), max(exact))

"""The floor for every table of odd rows with given degrees. docs/format-optimality.md has the rule.

Remez only proposes the points: any others would give a weaker floor, and a true one.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from intervalns.checker import weights
from intervalns.gate import issue
from intervalns.model.claims import TableFloorClaim
from intervalns.model.errors import Undecided
from intervalns.model.exact import Interval, down, text, up
from intervalns.model.schedule import Degrees
from intervalns.results.bound import Floor
from intervalns.search.design.remez import leading_zeros, trial, working_digits

QUICK = 2500
"""The default limit of work, about 0.1 s. A step of n terms costs n^2, or more at many digits."""
THOROUGH = 10**6
"""The limit for a design, which itself takes longer than its floor."""

_DIGITS = 20
_NARROWEST = Fraction(1, 10**100)


class BestStep(NamedTuple):
    """Points which show that no row's least size there is above `ratio` times its greatest."""

    points: list[Fraction]
    ratio: Fraction


def floor(degrees: Sequence[int], sigma: Interval, work: int = QUICK) -> Floor | None:
    """The least delta that odd rows of these degrees can have on `sigma`, to about 15 digits.

    It is 1 if `sigma` holds 0. None if it would take more than `work`, if `sigma` is one point, or
    if delta can be below 1e-100 before the last step.
    """
    return _floor(tuple(degrees), sigma, work)


@lru_cache(maxsize=64)
def _floor(degrees: Degrees, sigma: Interval, work: int) -> Floor | None:
    if sigma[0] <= 0 <= sigma[1]:
        return _certified(TableFloorClaim(degrees, sigma, Fraction(1)), [])
    ratio, steps = min(sigma[0] / sigma[1], sigma[1] / sigma[0]), []
    for degree in degrees:
        terms = (degree + 1) // 2
        if 1 - ratio < _NARROWEST:
            return None
        work -= (terms * (1 + working_digits(terms, ratio, leading_zeros(ratio)) // 60)) ** 2
        if work < 0:
            return None
        steps.append(best_step(terms, ratio))
        ratio = steps[-1].ratio
    return _certified(TableFloorClaim(degrees, sigma, delta_at(ratio)), steps)


def _certified(claim: TableFloorClaim, steps: list[BestStep]) -> Floor | None:
    points = [[text(x) for x in step.points] for step in steps]
    try:
        return Floor(claim, issue(claim, "proved", {"points": points}))
    except Undecided:
        return None


def delta_at(ratio: Fraction) -> Fraction:
    """At most the delta of any interval whose ends have this ratio."""
    return down((1 - ratio) / (1 + ratio), _DIGITS)


def _shortened(ratio: Fraction, digits: int = _DIGITS) -> Fraction:
    return up(ratio, digits + leading_zeros(1 - ratio))


@lru_cache(maxsize=4096)
def best_step(terms: int, ratio: Fraction) -> BestStep:
    """The step of so many terms on [ratio, 1].

    The inner points are extrema, so half the digits do for them.
    """
    ratio = _shortened(ratio)
    if terms == 1:
        return BestStep([ratio, Fraction(1)], ratio)
    guesses = trial(terms, ratio, _DIGITS).points[1:-1]
    points = [ratio, *(_shortened(Fraction(x), _DIGITS // 2 + 1) for x in guesses), Fraction(1)]
    digits = working_digits(terms, ratio, _DIGITS)
    each = weights(points)
    odd = sum((up(weight, digits) for weight in each[1::2]), Fraction(0))
    return BestStep(points, odd / sum(down(weight, digits) for weight in each[::2]))

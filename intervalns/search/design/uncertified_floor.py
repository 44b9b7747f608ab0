"""A lower bound on delta for every table of odd rows with given degrees.

An odd row takes an interval that holds 0 onto another that does, which ends with delta >= 1.
Any other interval is, up to scale and sign, [ratio, 1]; and the next row can absorb both. So:

1. One step. `ratio_after` shows that no row takes [ratio, 1] to a ratio above some r.
2. The chain. A row is continuous, so its image is a whole interval, and holds a multiple of
   [r, 1]. Step 1 then applies to that part, whatever the next degree is.
3. The end. An interval of ratio at most r has a point (1 - r) / (1 + r) or further from 1.

This is the argument by which greedy composition is optimal (Amsel et al., The Polar Express,
arXiv:2505.16932). Remez only proposes the points of step 1: any others give a weaker true bound.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from math import prod

from intervalns.model.exact import Interval, down, up
from intervalns.search.design.remez import leading_zeros, trial, working_digits

QUICK = 2500
"""The default limit of work, under 0.1 s. A step of n terms costs n^2, or more at many digits."""

_DIGITS = 20
_NARROWEST = Fraction(1, 10**100)


def least_delta(degrees: Sequence[int], sigma: Interval, work: int = QUICK) -> Fraction:
    """No odd rows of at most these degrees, in this order, reach a smaller delta on `sigma`.

    The bound is the optimum to about 15 digits. It is 0 if that would take more than `work`, or
    if delta can be below 1e-100 before the last step.
    """
    if sigma[0] <= 0 <= sigma[1]:
        return Fraction(1)
    ratio = min(sigma[0] / sigma[1], sigma[1] / sigma[0])
    for degree in degrees:
        terms = (degree + 1) // 2
        if terms < 2:
            continue
        if 1 - ratio < _NARROWEST:
            return Fraction(0)
        work -= (terms * (1 + working_digits(terms, ratio, leading_zeros(ratio)) // 60)) ** 2
        if work < 0:
            return Fraction(0)
        ratio = ratio_after(terms, ratio)
    return delta_at(ratio)


def delta_at(ratio: Fraction) -> Fraction:
    """At most the delta of any interval whose ends have this ratio."""
    return down((1 - ratio) / (1 + ratio), _DIGITS)


def _shortened(ratio: Fraction) -> Fraction:
    return up(ratio, _DIGITS + leading_zeros(1 - ratio))


@lru_cache(maxsize=4096)
def ratio_after(terms: int, ratio: Fraction) -> Fraction:
    """At least min p / max p on [ratio, 1], for every positive row p of so many terms."""
    ratio = _shortened(ratio)
    guesses = trial(terms, ratio, _DIGITS).points
    points = [ratio, *(_shortened(Fraction(x)) for x in guesses[1:-1]), Fraction(1)]
    return alternation_bound(points, working_digits(terms, ratio, _DIGITS))


def alternation_bound(points: Sequence[Fraction], digits: int) -> Fraction:
    """At least min p / max p on n + 1 points, for every row p of n terms that is positive there.

    De la Vallee Poussin's bound. p(x) / x has degree n - 1 in x^2, so its n-th divided difference
    vanishes: the sum of p(x_i) / (x_i prod(x_i^2 - x_j^2)) is 0. These weights alternate in sign.
    With E and O the total sizes of the even and the odd ones, E min p <= O max p.
    """
    if not all(x < y for x, y in pairwise([Fraction(0), *points])):
        raise AssertionError("alternation points must be positive and increasing")
    squares = [x * x for x in points]
    sizes = [
        1 / abs(x * prod(x * x - other for other in squares if other != x * x)) for x in points
    ]
    return sum((up(size, digits) for size in sizes[1::2]), Fraction(0)) / sum(
        down(size, digits) for size in sizes[::2]
    )

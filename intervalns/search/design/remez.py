"""The Remez exchange: the odd polynomial that stays nearest to 1 on [ratio, 1]."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from typing import Any, NamedTuple

from intervalns.model.exact import Interval, exponent
from intervalns.model.schedule import Row

Real = Any

_MOST_EXCHANGES = 40
_NARROWEST = Fraction(1, 10**30)


class Levelled(NamedTuple):
    """A row whose values at the `points` are in turn 1 - error and 1 + error."""

    row: list[Real]
    error: Real
    points: list[Real]


def leading_zeros(number: Fraction) -> int:
    """How many zeros follow the decimal point of a positive number."""
    return max(0, -1 - exponent(number))


def working_digits(terms: int, ratio: Fraction, digits: int) -> int:
    """The precision for a fit to so many digits: its error is of the order (1 - ratio)^terms."""
    return digits + 10 + terms * (leading_zeros(1 - ratio) + 2)


def trial(terms: int, ratio: Fraction, digits: int) -> Levelled:
    """The best row on [ratio, 1], in `Decimal`. Needs 0 < ratio < 1.

    The error is off by about the square of the points' last move.
    """
    with localcontext(Context(working_digits(terms, ratio, digits), traps=[])):
        least = Decimal(ratio.numerator) / ratio.denominator
        points = _chebyshev(terms, least)
        for _ in range(_MOST_EXCHANGES):
            fit = _level(points)
            points = _exchange(fit)
            moves = [abs(new - old) for new, old in zip(points, fit.points, strict=True)]
            if (max(moves) / (1 - least)) ** 2 * 10**digits < 1:
                break
    return fit


def best_row(terms: int, window: Interval, digits: int) -> Row:
    """The row nearest to 1 on the window. On a single point, it is the flattest one there."""
    ratio = min(window[0] / window[1], 1 - _NARROWEST)
    row = trial(terms, ratio, digits).row
    return tuple(Fraction(c) / window[1] ** (2 * i + 1) for i, c in enumerate(row))


def horner(coefficients: Sequence[Real], t: Real) -> Real:
    """The polynomial with these coefficients, constant term first, at t."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * t + coefficient
    return total


def _chebyshev(terms: int, ratio: Real) -> list[Real]:
    """Chebyshev's extrema in x^2, which are the answer in the limit of a short interval."""
    r, points = float(ratio), [ratio]
    for i in range(1, terms):
        share = math.sin(math.pi * i / (2 * terms)) ** 2
        offset = (1 + r) * share / (math.sqrt(r * r + (1 - r * r) * share) + r)
        points.append(ratio + (1 - ratio) * type(ratio)(offset))
    return [*points, type(ratio)(1)]


def _level(points: list[Real]) -> Levelled:
    """Solve x q(x^2) = 1 -+ error at the points, by divided differences in x^2."""
    points = points[::-1]  # the least point comes last, so that 1 / x cannot swamp the others
    squares = [x * x for x in points]
    ones = _differences(squares, [1 / x for x in points])
    signs = _differences(squares, [(-1) ** (len(points) - i) / x for i, x in enumerate(points)])
    error = -ones[-1] / signs[-1]
    row: list[Real] = []
    for k in reversed(range(len(points) - 1)):
        row = [ones[k] + error * signs[k], *row]
        for j in range(len(row) - 1):
            row[j] -= squares[k] * row[j + 1]
    return Levelled(row, error, points[::-1])


def _differences(nodes: list[Real], values: list[Real]) -> list[Real]:
    for order in range(1, len(nodes)):
        for i in reversed(range(order, len(nodes))):
            values[i] = (values[i] - values[i - 1]) / (nodes[i] - nodes[i - order])
    return values


def _exchange(fit: Levelled) -> list[Real]:
    """Move each inner point towards its extremum by a Newton step, keeping them in order."""
    slope = [(2 * i + 1) * c for i, c in enumerate(fit.row)]
    bend = [2 * i * c for i, c in enumerate(slope)]
    moved = []
    for before, x, after in zip(fit.points, fit.points[1:], fit.points[2:], strict=False):
        step = -x * horner(slope, x * x) / horner(bend, x * x)
        moved.append(x + min(max(step, (before - x) / 3), (after - x) / 3))
    return [fit.points[0], *moved, fit.points[-1]]

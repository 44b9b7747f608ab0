"""Boxes of cubic or quintic rows in float64: how well their rows can do, and how well one does.

`least_delta` mirrors the checker's rule for one row, in less precision. Only + - * / and the
square root are used, which IEEE 754 fixes to the bit, so no result depends on a library's version.
Arrays hold a box, or a row, in each column.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from intervalns.checker import weights
from intervalns.model.exact import Interval, exponent

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Range = tuple[Array, Array]

CAP = 4
"""Rows are searched whose values stay within this many times the larger of 1 and the top input."""

_NODES = Fraction(1), Fraction(49, 100), Fraction(81, 100)
"""Where in the input range the nodes lie. Rounder ones give corners that tie exactly."""
_TURN_PLACES = 7
_THINNEST = 64
"""The greatest ratio of two widths of a box at which the narrower may still be halved."""
_PAST_THE_CAP, _LEAST_GAIN = 1 + 1e-9, 1e-12
_ROUNDING = 2.0**-49
"""The share of its terms by which a value is doubted, so that the checker confirms each bound."""


class Rows:
    """The rows x (d0 + (x^2 - s0) (d1 + (x^2 - s1) d2)), where the s are the squares of nodes.

    After each step but the last, the greatest output is raised by the share `overshoot`.
    """

    def __init__(self, degree: int, steps: int, sigma: Interval, overshoot: float) -> None:
        low, high = sigma
        self.steps, self.sigma, self.growth = steps, (float(low), float(high)), 1 + overshoot
        self.nodes = [low + (high - low) * share for share in _NODES[: (degree + 1) // 2]]
        self.squares = [float(x * x) for x in self.nodes]
        self.cap = CAP * max(high, Fraction(1))
        self.bits = 56 + int(max(self.cap, 1 / high) ** degree * self.cap / low).bit_length()
        self.turn_unit = Fraction(10) ** (exponent(self.cap) - _TURN_PLACES)

    def whole_box(self) -> Range:
        """The box that holds, up to sign, every row whose first step keeps within the cap."""
        count = len(self.nodes)
        sums = [sum(weights(self.nodes[: k + 1])) for k in range(count)]
        radii = np.array([[float(self.cap * each)] for each in sums])
        return np.concatenate([[[0.0]], -radii[1:]]), radii

    def halve(self, box: Range) -> tuple[Indices, Range, Array]:
        """The coordinate to halve in each box; the lower halves, then the upper; their bounds.

        It is the one that raises the bounds most, unless it is far narrower than another.
        """
        (low, high), top = box, self.cap / CAP
        terms, count = low.shape
        cut = np.eye(terms, dtype=bool)[:, :, None]  # by coordinate, choice and box
        lows, highs = (np.repeat(end[:, None], terms, axis=1) for end in box)
        middles = np.where(cut, (lows + highs) / 2, lows), np.where(cut, (lows + highs) / 2, highs)
        ends = np.stack([lows, middles[0]], axis=1), np.stack([middles[1], highs], axis=1)
        halves = ends[0].reshape(terms, -1), ends[1].reshape(terms, -1)
        bounds = self.least_delta(halves).reshape(2, terms, count)
        widths = (high - low) * np.array([[float(top ** (2 * k))] for k in range(terms)])
        gains = np.where(widths * _THINNEST >= widths.max(axis=0), bounds[0] + bounds[1], -np.inf)
        helps = gains.max(axis=0) > 2 * self.least_delta(box) + _LEAST_GAIN
        axes = np.where(helps, gains.argmax(axis=0), widths.argmax(axis=0))
        chosen = axes * count + np.arange(count)
        chosen = np.concatenate([chosen, chosen + terms * count])
        return axes, (halves[0][:, chosen], halves[1][:, chosen]), bounds.ravel()[chosen]

    def middle(self, box: Range) -> Array:
        """The row at each box's centre, as coefficients of x, x^3, x^5."""
        row: list[Array] = []
        for d, square in reversed(list(zip((box[0] + box[1]) / 2, self.squares, strict=True))):
            row.insert(0, d)
            for j in range(len(row) - 1):
                row[j] = row[j] - square * row[j + 1]
        return np.array(row)

    def turns(self, box: Range) -> Array:
        """Where the centre's row turns, in whole `turn_unit`s. A turn that is missing is 0."""
        found = _turns(self.middle(box))
        return np.rint(np.where(found < float(self.cap), found, 0) / float(self.turn_unit))

    def least_delta(self, box: Range) -> Array:
        """No row of the box that keeps within the cap has a smaller delta. It is at most 1."""
        turns, cap = self.turns(box) * float(self.turn_unit), float(self.cap)
        lo, hi = (np.full(box[0].shape[1], end) for end in self.sigma)
        size = _ROUNDING * np.maximum(-box[0], box[1])[0]
        past_cap = np.zeros(len(lo), dtype=bool)
        for to_come in reversed(range(self.steps)):
            points = np.concatenate([[lo, hi], np.clip(turns, lo, hi)])
            tried = np.where(lo <= hi, points, hi), np.where(lo <= hi, points, lo)
            lows, highs = self._enclose(box, tried)
            doubt = size * tried[1] + 2.0 ** (8 - self.bits)
            low, high = (highs + doubt).min(axis=0), (lows - doubt).max(axis=0)
            lo = np.clip(np.maximum(low, -high), 0, cap)
            hi = np.maximum(-low, high) * (self.growth if to_come else 1)
            past_cap |= hi > cap * _PAST_THE_CAP
            hi = np.clip(hi, 0, cap)
        return np.where(past_cap, 1, np.minimum(np.maximum(1 - lo, hi - 1), 1))

    def delta(self, row: Array) -> Array:
        """Each row's own delta; or 1 if it has more, or a value below 0 or past the cap."""
        turns, cap = _turns(row), float(self.cap)
        lo, hi = (np.full(row.shape[1], end) for end in self.sigma)
        kept = np.ones(len(lo), dtype=bool)
        for to_come in reversed(range(self.steps)):
            x = np.concatenate([[lo, hi], np.clip(turns, lo, hi)])
            values = value(row, x)
            lo, hi = values.min(axis=0), values.max(axis=0) * (self.growth if to_come else 1)
            kept &= (lo > 0) & (hi <= cap)
        return np.where(kept, np.minimum(np.maximum(1 - lo, hi - 1), 1), 1)

    def _enclose(self, box: Range, x: Range) -> Range:
        squares, (low, high) = (x[0] * x[0], x[1] * x[1]), (box[0][-1], box[1][-1])
        for k in reversed(range(len(self.nodes) - 1)):
            low, high = _times((low, high), [square - self.squares[k] for square in squares])
            low, high = low + box[0][k], high + box[1][k]
        return _times((low, high), x)


def value(row: Array, x: Array | float) -> Array:
    total: Array = row[-1]
    for coefficient in row[-2::-1]:
        total = total * (x * x) + coefficient
    return total * x


def _times(one: Range, other: Sequence[Array]) -> Range:
    products = np.array([a * b for a in one for b in other])
    return products.min(axis=0), products.max(axis=0)


def _turns(row: Array) -> Array:
    """The positive roots of the slope, with 0 for one that is missing."""
    if len(row) == 2:
        squares = [-row[0] / (3 * row[1])]
    else:
        a, b, c = row[0], 3 * row[1], 5 * row[2]
        far = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
        squares = [a / far, far / c]
    return np.nan_to_num(np.sqrt(squares), posinf=0)

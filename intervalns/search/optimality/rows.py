"""The best single cubic or quintic row, and the floor beneath it, by branch and bound.

Each round halves the boxes of rows that may do best. Their centres close in on the best row from
above, and their bounds from below. The search stops when the two meet, or at a limit of work.

`least_delta` mirrors the checker's rule for one row, in less precision. Only + - * / and the
square root are used, which IEEE 754 fixes to the bit, so no result depends on a library's version.
Arrays hold a box, or a row, in each column.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from intervalns import checker
from intervalns.checker import weights
from intervalns.gate import issue
from intervalns.model.claims import RowFloorClaim
from intervalns.model.exact import Interval, down, exponent, text
from intervalns.results.bound import Floor
from intervalns.search.design.remez import horner, leading_zeros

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

DEGREES = 3, 5

_BATCH = 128
"""Each round halves so many boxes, those with the lowest bounds."""
_DIVE = 16
"""It also halves so many for their good centres, whatever their bounds."""
_KEPT = 48
_CLASSICAL = {2: (1.5, -0.5), 3: (1.875, -1.25, 0.375)}
_MOST_ROUNDS = 250
_MOST_STEPS_IN_ALL = 2500
"""Rounds times steps: a search of many steps gets fewer rounds."""
_MOST_CHECKED = 75_000
"""Boxes times steps in a certificate: about a second of checking."""
_TOLERANCE, _TOLERANCE_WITH_OVERSHOOT = 1e-6, 1e-4
_RESOLUTION = 1e-13
"""A difference in delta that float64 cannot be relied on to show."""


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
    values: Array = x * horner(list(row), x * x)
    return values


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


def floor(degree: int, steps: int, sigma: Interval) -> Floor | None:
    """A delta that no row of this degree beats in so many steps, while it keeps within the cap.

    It is the best row's to about six digits, unless the search reaches its limit first. None for a
    degree other than 3 or 5, for a range that is one point or is not positive, and where nothing
    above 0 is shown, as is usual when the best row's delta is below 0.001.
    """
    if degree not in DEGREES or not 0 < sigma[0] < sigma[1]:
        return None
    search = _search(degree, steps, sigma, 0.0)
    least = search.least() - _RESOLUTION * steps - search.tolerance() / 10
    if least <= 0:
        return None
    rows, delta = search.rows, down(Fraction(least), 8 + leading_zeros(1 - Fraction(least)))
    claim = RowFloorClaim(degree, steps, sigma, rows.cap, delta)
    proof = {"nodes": [text(x) for x in rows.nodes], "bits": rows.bits, "tree": search.tree()}
    try:
        return Floor(claim, issue(claim, "proved", proof))
    except checker.Rejected:  # over dozens of steps, chaos can part float64 from exact arithmetic
        return None


def best_row(
    degree: int, steps: int, sigma: Interval, overshoot: float = 0.0
) -> tuple[float, ...] | None:
    """The row of degree 3 or 5 with the least delta found, among those with positive values.

    With `overshoot`, the greatest output of each step but the last is raised by that share. None if
    no row was found with a delta below 1. No certificate covers the row: certify its band.
    """
    if sigma[0] == sigma[1]:
        sigma = sigma[0] * (1 - Fraction(1, 1000)), sigma[1]
    search = _search(degree, steps, sigma, overshoot)
    return tuple(search.kept[:, 0].tolist()) if search.best_delta < 1 else None


class _BoxSearch:
    """Boxes are numbered as they are made. `open` lists those that are not yet halved."""

    def __init__(self, rows: Rows, rounds: int) -> None:
        self.rows, size = rows, 1 + 2 * rounds * (_BATCH + _DIVE)
        self.ends = np.zeros((2, len(rows.nodes), size))
        self.ends[:, :, :1] = rows.whole_box()
        self.own = np.full(size, -np.inf)  # each box's bound
        self.known = self.own.copy()  # the greatest bound of it or of a box that holds it
        self.centre = np.ones(size)  # the delta at its centre
        self.halves: dict[int, tuple[int, int, int]] = {}
        self.open = np.zeros(1, dtype=np.intp)
        self.kept = np.array([_CLASSICAL[len(rows.nodes)]]).T  # the best rows, the best first
        self.best_delta = 1.0
        for _ in range(rounds):
            if not self._round():
                break

    def tolerance(self) -> float:
        share = _TOLERANCE if self.rows.growth == 1 else _TOLERANCE_WITH_OVERSHOOT
        return max(share * min(self.best_delta, 1 - self.best_delta), _RESOLUTION)

    def least(self) -> float:
        """The greatest bound on every row that takes few enough boxes to show."""
        most = max(_MOST_CHECKED // (self.rows.steps + 2), 2000)
        too_many = np.sort(self.known[list(self.halves)])[most:]
        return float(np.concatenate([self.known[self.open], too_many]).min())

    def _box(self, numbers: Indices | list[int]) -> Range:
        return self.ends[0][:, numbers], self.ends[1][:, numbers]

    def _round(self) -> bool:
        """Halve some boxes. False if none can hold a better row."""
        alive = self.open[self.known[self.open] < self.best_delta - self.tolerance()]
        if not len(alive) or self.best_delta < 10 * _RESOLUTION:
            return False
        by_bound = alive[np.argsort(self.known[alive], kind="stable")[:_BATCH]]
        by_centre = alive[np.argsort(self.centre[alive], kind="stable")[:_DIVE]]
        parents = np.union1d(by_bound, by_centre)
        axes, box, bounds = self.rows.halve(self._box(parents))
        made = 1 + 2 * len(self.halves) + np.arange(2 * len(parents))
        halves = zip(axes.tolist(), *made.reshape(2, -1).tolist(), strict=True)
        self.halves.update(zip(parents.tolist(), halves, strict=True))
        self.ends[:, :, made] = box
        self.own[made] = bounds
        self.known[made] = np.maximum(self.own[made], np.tile(self.known[parents], 2))
        self.centre[made] = self._try(self.rows.middle(box))
        self.open = np.concatenate([self.open[~np.isin(self.open, parents)], made])
        return True

    def _try(self, centres: Array) -> Array:
        """Keep the best rows seen, and return the centres' deltas.

        Each centre is also scaled to fix 1, as the best row nearly does if it has many steps. The
        rows kept are moved by their own differences, which follows a valley too thin for boxes.
        """
        kept, turn = self.kept, len(self.halves)
        moves = np.roll(kept, turn, axis=1) - np.roll(kept, 2 * turn + 1, axis=1)
        moved = [kept + share * moves for share in (0, 0.4, 1.3)]
        tried = np.hstack([centres, centres / value(centres, 1.0), *moved])
        deltas = self.rows.delta(tried)
        distinct, where = np.unique(deltas, return_index=True)
        self.kept, self.best_delta = tried[:, where[:_KEPT]], float(distinct[0])
        least: Array = deltas[: 2 * centres.shape[1]].reshape(2, -1).min(axis=0)
        return least

    @np.errstate(all="ignore")
    def tree(self) -> list[int | list[str]]:
        """The boxes in preorder, each halved only until its own bound is the least one or more."""
        least, order, waiting = self.least(), [], [0]
        while waiting:
            order.append(waiting.pop())
            if self.own[order[-1]] < least:
                _, lower, upper = self.halves[order[-1]]
                waiting += upper, lower
        turns = self.rows.turns(self._box(order)).T.tolist()
        return [
            self.halves[number][0]
            if self.own[number] < least
            else [text(int(turn) * self.rows.turn_unit) for turn in points if turn]
            for number, points in zip(order, turns, strict=True)
        ]


@lru_cache(maxsize=4)
def _search(degree: int, steps: int, sigma: Interval, overshoot: float) -> _BoxSearch:
    with np.errstate(all="ignore"):
        rounds = min(_MOST_ROUNDS, max(_MOST_STEPS_IN_ALL // steps, 40))
        return _BoxSearch(Rows(degree, steps, sigma, overshoot), rounds)

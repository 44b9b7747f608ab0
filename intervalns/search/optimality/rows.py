"""The best single cubic or quintic row, and the floor beneath it, by branch and bound.

Each round halves the boxes of rows that may do best. Their centres close in on the best row from
above, and their bounds from below. The search stops when the two meet, or at a limit of work.
"""

from fractions import Fraction
from functools import lru_cache

import numpy as np

from intervalns import checker
from intervalns.gate import issue
from intervalns.model.claims import RowFloorClaim
from intervalns.model.exact import Interval, down, text
from intervalns.results.bound import Floor
from intervalns.search.design.remez import leading_zeros
from intervalns.search.optimality.boxes import Array, Indices, Range, Rows, value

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

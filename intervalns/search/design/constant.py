"""One row for every step: the best found, with room for its outputs to overshoot.

A row's peak lies under a repelling fixed point. A dense matrix that rounding takes past that point
blows up, so the row is chosen as if every step but the last overshot its peak by some share.
Arrays hold one row of coefficients in each column.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np

from intervalns.dense.evaluator import Array
from intervalns.dense.patterns import uniform
from intervalns.model.formats import FORMATS
from intervalns.model.messages import Progress
from intervalns.results.profile import LIMIT
from intervalns.search.design.guard import Guard
from intervalns.search.design.remez import horner
from intervalns.search.design.request import Candidate, DesignRequest
from intervalns.search.optimality import rows as boxes

MOST_PLACES = 12
"""The search is in float64, which tells no more places apart."""

_GUARDED_PLACES, _IDEAL_PLACES = 5, 8
_POPULATION = 150
_STARTS = 3
_VARIANTS = 4
_OVERSHOOTS = 0.06, 0.08, 0.11, 0.15, 0.2
"""The first of these that takes the whole dense sample safely through the steps is used."""
_MEASURED_STEPS = 12
_HUGE = 1e3


def rows(
    request: DesignRequest, degree: int, steps: int, progress: Progress
) -> Iterator[Candidate]:
    """The best row found, and then variants of it that are nearly as good.

    With less than the default margin, a row need not survive the dense sample.
    """
    guard = request.guard
    for overshoot in _OVERSHOOTS:
        progress(f"searching for a row of {steps} steps")
        search = _RowSearch(request, degree, steps, overshoot * guard.margin if guard else 0)
        candidates = search.in_decimals(search.best_row())
        if not candidates or guard is None or guard.margin < 1:
            yield from candidates
            return
        survivors = (each for each in candidates if _survives(each, steps, guard, request))
        if first := next(survivors, None):
            yield first
            yield from survivors
            return


def _survives(candidate: Candidate, steps: int, guard: Guard, request: DesignRequest) -> bool:
    """Whether no matrix of the dense sample passes 2."""
    matrices, top = guard.matrices(request.norm), 2 * max(request.sigma[1], Fraction(1))
    for _ in range(min(steps, _MEASURED_STEPS)):
        matrices = matrices.after(candidate.rows[0], top)
        if matrices.greatest > LIMIT:
            return False
    return True


def _slope(row: Array) -> Array:
    """The derivative's coefficients, as a polynomial in x^2."""
    slope: Array = (row.T * np.arange(1, 2 * len(row), 2)).T
    return slope


def _row_of(shape: Array) -> tuple[Array, Array]:
    """The row and its turns. A shape is the peak, the first turn, and each next over the last."""
    turns = np.cumprod(abs(shape[1:]), axis=0, dtype=np.float64)
    zero = np.zeros_like(shape[:1])
    slope = zero + 1
    for turn in turns:
        slope = np.concatenate([slope, zero]) - np.concatenate([zero, slope]) / (turn * turn)
    row = slope / np.arange(1, 2 * len(shape), 2)[:, None]
    return row * shape[0] / boxes.value(row, turns[0]), turns


def _evolve(
    population: Array, score: Callable[[Array], Array], generations: int, seed: str
) -> Array:
    """Differential evolution: a member gives way to a better sum of three others. Best first."""
    scores, size = score(population), population.shape[1]
    for generation in range(generations):
        *picks, reach = uniform(f"{seed} {generation}", 4, size)
        start, one, other = (population[:, (pick * size).astype(int)] for pick in picks)
        trials = start + (0.4 + 0.5 * reach) * (one - other)
        tried = score(trials)
        population, scores = np.where(tried < scores, trials, population), np.fmin(tried, scores)
    return population[:, np.argsort(scores, kind="stable")]


class _RowSearch:
    def __init__(self, request: DesignRequest, degree: int, steps: int, overshoot: float) -> None:
        self.request, self.degree, self.steps, self.overshoot = request, degree, steps, overshoot
        self.terms, self.top = (degree + 1) // 2, max(1.0, float(request.sigma[1]))
        self.generations = min(250, 6000 // (steps * self.terms) + 30)
        places = request.places or (_GUARDED_PLACES if request.guard else _IDEAL_PLACES)
        if request.places is None and request.sigma[1] > 2:  # a greater input magnifies the digits
            places += degree * len(str(int(request.sigma[1])))
        self.unit = 10 ** min(places, MOST_PLACES)
        self.dtype = request.guard.coefficient_dtype if request.guard else None

    @np.errstate(all="ignore")
    def best_row(self) -> Array:
        """By bisection of the coefficients, or else by evolution of the shape.

        Bisection takes no higher degree, and in a very wide band it leaves no room for rounding.
        """
        if self.degree in boxes.DEGREES:
            bisected = boxes.best_row(self.degree, self.steps, self.request.sigma, self.overshoot)
            row = np.array(bisected or [0] * self.terms, float)
            if self._delta_near(row[:, None], row) < 1:
                return row

        def score(shapes: Array) -> Array:
            return self._delta(*_row_of(shapes), self.overshoot)

        ends = [(1.0, 2.0), (0.2 / self.terms, 1.2 * self.top), *[(1.0, 2.4)] * (self.terms - 2)]
        low, high = np.array(ends).T[:, :, None]
        found = []
        for seed in map(str, range(_STARTS)):
            shapes = low + (high - low) * uniform(seed, self.terms, _POPULATION)
            found.append(_evolve(shapes, score, self.generations, seed)[:, 0])
        best = np.array(found).T
        return _row_of(best)[0][:, score(best).argmin()]

    def in_decimals(self, row: Array) -> list[Candidate]:
        """Rows near this one that can be printed, and that every kernel takes as they are."""
        with np.errstate(all="ignore"):
            whole = self._rounded(self._near(row))
            printed = whole / self.unit
            turns = self._turns(printed, row)
            guarded, deltas = (self._delta(printed, turns, share) for share in (self.overshoot, 0))
        close = np.flatnonzero((guarded < guarded.min() + 2**-10) & (deltas < 1))
        distinct = {
            tuple(Fraction(int(n), self.unit) for n in whole[:, i]): float(deltas[i]) for i in close
        }
        return [Candidate((decimals,), delta) for decimals, delta in distinct.items()][:_VARIANTS]

    def _near(self, row: Array) -> Array:
        """Rows that are good once rounded, best first. They start at many distances from this."""

        def score(near: Array) -> Array:
            return self._delta_near(self._rounded(near) / self.unit, row)

        moves = 2 * uniform("near", self.terms + 1, _POPULATION) - 1
        spacing = np.maximum(1 / self.unit, abs(row[:, None]) / 256 if self.dtype else 0)
        near = row[:, None] + 20 * spacing * moves[1:] * abs(moves[0]) * abs(moves[0])
        return _evolve(near, score, self.generations // 3, "near")

    def _rounded(self, near: Array) -> Array:
        """As whole multiples of 1 / unit."""
        if self.dtype:
            near = np.reshape(FORMATS[self.dtype].nearest(near.ravel().tolist()), near.shape)
        whole: Array = np.rint(near * self.unit)
        return whole

    def _delta_near(self, near: Array, row: Array) -> Array:
        return self._delta(near, self._turns(near, row), self.overshoot)

    def _turns(self, near: Array, row: Array) -> Array:
        """Where rows near this one turn: by Newton's method in x^2, from its flattest points."""
        grid = np.square(np.arange(1, 1001) * (self.top * 2.5 / 1000))
        steepness = abs(horner(list(_slope(row)), grid))
        flattest = (steepness[1:-1] <= steepness[:-2]) & (steepness[1:-1] < steepness[2:])
        squares = grid[1:-1][flattest, None] + np.zeros(near.shape[1])
        slope = _slope(near)
        bend = slope[1:] * np.arange(1, self.terms)[:, None]
        for _ in range(4):
            squares = squares - horner(list(slope), squares) / horner(list(bend), squares)
        turns: Array = np.sqrt(abs(np.nan_to_num(squares)))
        return turns

    def _delta(self, row: Array, turns: Array, overshoot: float) -> Array:
        """Each row's delta, plus a penalty if it diverges, or comes too near to 0 or to 2.

        Rounding at a dip is in proportion to a x, which the other terms cancel there.
        """
        lo, hi = (np.full(row.shape[1], float(end)) for end in self.request.sigma)
        penalty = np.zeros_like(lo)
        for step in range(self.steps):
            hi = hi * (1 + overshoot) if step else hi
            x = np.concatenate([[lo, hi], np.clip(turns, lo, hi)])
            y = boxes.value(row, x)
            lo, hi = np.clip([y.min(axis=0), y.max(axis=0)], 0, _HUGE)
            too_low = np.maximum(overshoot / 2 * abs(row[0]) * x - y, 0).max(axis=0)
            penalty += 2 - 2 / (1 + too_low) + (hi == _HUGE)
        if overshoot:
            penalty += _HUGE * np.maximum(hi * (1 + 2 * overshoot) - LIMIT, 0)
        deltas: Array = np.nan_to_num(np.maximum(1 - lo, hi - 1) + penalty, nan=_HUGE**2)
        return deltas

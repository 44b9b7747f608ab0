"""The best single row found, by SciPy's differential evolution. The search is not convex.

It runs twice. First over the row's shape, which is where it turns and how high it peaks: good rows
fill far more of that space than of the coefficients'. Then over the decimals that will be printed.
Arrays hold one row of coefficients in each column.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.optimize import differential_evolution

from intervalns.model.progress import Progress
from intervalns.search.design.noise import UNIT, Array, noisy_range
from intervalns.search.design.request import Candidate, Request

MOST_PLACES = 12
"""The search is in float64, which tells no more places apart."""

_GUARDED_PLACES, _IDEAL_PLACES = 5, 8
_STARTS = 4
_POPULATION = 150
_GENERATIONS = 250
_VARIANTS = 12_000
"""About a second of runs in bf16, each of which costs its steps, terms and decades of inputs."""
_LIKELY = 0.65
"""The share of the worst-case noise that a single row is guarded against. To blow up, its peak must
be rounded up as far as can be several times over, and docs/design.md measures that it is not."""
_HUGE = 1e3


def rows(request: Request, degree: int, steps: int, progress: Progress) -> Iterator[Candidate]:
    """The best row found, and then variants of it that are nearly as good."""
    search = _Search(request, (degree + 1) // 2, steps, progress)
    places = request.places
    if places is None:
        places = _GUARDED_PLACES if request.noise else _IDEAL_PLACES
    unit = 10 ** min(places, MOST_PLACES)
    shape = search.best_shape()
    best = search.best_decimals(shape, unit)
    yield from search.candidates(best[:, None], unit)
    if request.noise:
        yield from search.candidates(search.variants(shape, best, unit), unit)


def _row_of(shape: Array) -> tuple[Array, Array]:
    """The row and its turns. A shape is the peak, the first turn, and each next over the last."""
    turns = np.cumprod(shape[1:], axis=0, dtype=np.float64)
    zero = np.zeros_like(shape[:1])
    slope = zero + 1
    for turn in turns:
        slope = np.concatenate([slope, zero]) - np.concatenate([zero, slope]) / turn**2
    row = slope / np.arange(1, 2 * len(shape), 2)[:, None]
    return row * shape[0] / _values(row, turns[0]), turns


def _turns(row: Array) -> Array:
    """Points that include every positive turn: from the eigenvalues of the slope's companion."""
    slope = row * np.arange(1, 2 * len(row), 2)[:, None]
    companion = np.tile(np.eye(len(row) - 1, k=-1), (row.shape[1], 1, 1))
    companion[:, 0] = np.nan_to_num(-slope[1:] / slope[0], posinf=0, neginf=0).T
    turns: Array = 1 / np.sqrt(abs(np.linalg.eigvals(companion))).T
    return turns


def _values(row: Array, x: Array) -> Array:
    values: Array = x * np.polynomial.polynomial.polyval(x * x, row, tensor=False)
    return values


class _Search:
    def __init__(self, request: Request, terms: int, steps: int, progress: Progress) -> None:
        self.request, self.terms, self.steps, self.progress = request, terms, steps, progress
        self.random = np.random.default_rng(0)
        self.noise = request.noise and request.noise._replace(weight=_LIKELY * request.noise.weight)
        self.samples = 120_000 // max(steps * terms, 15)
        self.generations = min(_GENERATIONS, _GENERATIONS * 24 // (steps * terms) + 30)

    @np.errstate(all="ignore")
    def delta(self, row: Array, turns: Array | None = None, guarded: bool = True) -> Array:
        """Each row's delta. One that flips a sign or diverges gets over 1, and more the sooner."""
        turns = _turns(row) if turns is None else turns
        lo, hi = (np.full(row.shape[1], float(end)) for end in self.request.sigma)
        penalty = np.zeros_like(lo)
        for to_come in reversed(range(self.steps)):
            x = np.concatenate([[lo, hi], np.clip(turns, lo, hi)])
            if guarded and self.noise:
                lower, upper = noisy_range(list(row), x, self.noise, to_come)
            else:
                lower = upper = _values(row, x)
            lo, hi = lower.min(axis=0), upper.max(axis=0)
            penalty += np.log1p(np.maximum(-lo, 0)) + (hi > _HUGE)
            lo, hi = np.clip(lo, 0, _HUGE), np.clip(hi, 0, _HUGE)
        deltas: Array = np.nan_to_num(np.maximum(1 - lo, hi - 1) + penalty, nan=_HUGE**2)
        return deltas

    def candidates(self, whole: Array, unit: int) -> Iterator[Candidate]:
        for row, delta in zip(whole.T, self.delta(whole / unit, guarded=False), strict=True):
            if delta < 1:
                yield Candidate((tuple(Fraction(int(c), unit) for c in row),), float(delta))

    def best_shape(self) -> Array:
        top = max(1.0, float(self.request.sigma[1]))
        bounds = [(1.0, 2.0), (0.2 / self.terms, 1.2 * top), *[(1.0, 2.4)] * (self.terms - 2)]
        results = []
        for start in range(_STARTS):
            self.progress(f"searching for a row of {self.steps} steps: {start + 1} of {_STARTS}")
            results.append(self._evolve(lambda shape: self.delta(*_row_of(shape)), bounds))
        best: Array = min(results, key=lambda result: result.fun).x
        return best

    def best_decimals(self, shape: Array, unit: int) -> Array:
        """The coefficients as whole multiples of 1 / unit."""
        self.progress("searching the decimals")
        start = self._fittest(self._around(shape, unit, 0.3), unit)[:, :_POPULATION]
        bounds = list(zip(start.min(axis=1) - 3, start.max(axis=1) + 3, strict=True))
        result = self._evolve(
            lambda whole: self.delta(whole / unit), bounds, init=start.T, integrality=True
        )
        best: Array = result.x
        return best

    def variants(self, shape: Array, best: Array, unit: int) -> Array:
        """A spread of the rows whose delta exceeds the best's by too little to show in bf16."""
        limit = self.delta(best[:, None] / unit)[0] + UNIT / 8
        cloud = self._around(shape, unit, 0.01)
        for _ in range(4):
            close = np.column_stack([best, cloud[:, self.delta(cloud / unit) < limit]])
            start, one, other = (self.random.choice(close, self.samples, axis=1) for _ in range(3))
            moves = self.random.random(self.samples) * (one - other)
            cloud = np.unique((start + moves).round(), axis=1)
        most = _VARIANTS // (self.steps * self.terms * self.request.decades)
        return self.random.permutation(close[:, 1:], axis=1)[:, :most]

    def _around(self, shape: Array, unit: int, reach: float) -> Array:
        """Distinct rounded rows around a shape, at distances from a last place up to `reach`."""
        size = self.terms, self.samples
        distance = np.geomspace(min(0.1 / unit, reach), reach, self.samples)
        shapes = shape[:, None] * (1 + distance * self.random.uniform(-1, 1, size))
        rounded = _row_of(shapes)[0] * unit + self.random.uniform(-1, 1, size)
        return np.unique(rounded.round(), axis=1)

    def _fittest(self, whole: Array, unit: int) -> Array:
        return whole[:, np.argsort(self.delta(whole / unit), kind="stable")]

    def _evolve(self, score: Callable[[Any], Any], bounds: Any, **options: Any) -> Any:
        return differential_evolution(
            score,
            bounds,
            strategy="rand1bin",
            recombination=0.95,
            popsize=_POPULATION // self.terms,
            maxiter=self.generations,
            tol=1e-9,
            polish=False,
            vectorized=True,
            updating="deferred",
            rng=self.random,
            **options,
        )

"""Guarding one step of a table: on which window to fit its row, so that bf16 cannot derail it.

The textbook row fails in two ways. It rises steeply at the top of its inputs, where rounding sets
off a blow-up: so the window reaches a `margin` beyond them. And it dips almost to 0, where
rounding flips the sign: so the window starts a `cushion` above the least input. A row of high
degree cancels more digits than bf16 has, so it may do better with its last `terms` left at 0.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, lru_cache
from math import floor
from typing import NamedTuple

import numpy as np

from intervalns.model.exact import Interval
from intervalns.search.design.noise import FAR_FROM_THE_END, UNIT, Noise, noisy_range
from intervalns.search.design.remez import trial

_GRID = (1 - np.cos(np.linspace(0, np.pi, 400))) / 2
_RATIOS = 10_000
"""Inputs are told apart to 1 in so many, so that most steps of a long table share a search."""
_LEAST_CUSHION, _MOST_CUSHION = 1e-6, 0.9
_LEAST_MARGIN = UNIT / 2
_MOST_TERMS = 6
_MOVES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1))


class Guard(NamedTuple):
    """The terms to use; a cushion, as a share of the inputs' width; a margin, of their top."""

    terms: int
    cushion: float
    margin: float

    def window(self, inputs: Interval) -> Interval:
        lo, hi = inputs
        return lo + Fraction(self.cushion) * (hi - lo), hi * Fraction(1 + self.margin)


def served(row: Sequence[float], inputs: Interval, noise: Noise, to_come: int) -> Interval:
    """The outputs that the later steps must serve, rounding included. An estimate on a grid."""
    lo, hi = map(float, inputs)
    lower, upper = noisy_range(row, lo + (hi - lo) * _GRID, noise, to_come)
    return Fraction(lower.min()), Fraction(upper.max())


def best_guard(terms: int, inputs: Interval, noise: Noise, to_come: int) -> Guard:
    """The guard that leaves the narrowest outputs to serve."""
    nearby = (floor(inputs[0] / inputs[1] * _RATIOS) or Fraction(1, 100)) / Fraction(_RATIOS)
    found = [
        _search(used, used < terms, nearby, noise, min(to_come, FAR_FROM_THE_END))
        for used in range(min(terms, 3), min(terms, _MOST_TERMS) + 1)
    ]
    return max(found, key=lambda pair: pair[0] * (1 + pair[1].terms / 1000))[1]


@lru_cache(maxsize=1024)
def _search(
    terms: int, padded: bool, ratio: Fraction, noise: Noise, to_come: int
) -> tuple[float, Guard]:
    """A compass search on the logarithms of the cushion and the margin."""
    most_margin = float(1 - ratio) / 2 + _LEAST_MARGIN

    @cache
    def merit(guard: Guard) -> float:
        lo, hi = guard.window((ratio, Fraction(1)))
        row = [*map(float, trial(terms, lo / hi, 4).row), *[0.0] * padded]
        return float(narrowness(served(row, (ratio / hi, 1 / hi), noise, to_come)))

    best, stride = Guard(terms, UNIT, _LEAST_MARGIN), 4.0
    while stride > 1.02:
        for raise_cushion, raise_margin in _MOVES:
            guard = Guard(
                terms,
                min(max(best.cushion * stride**raise_cushion, _LEAST_CUSHION), _MOST_CUSHION),
                min(max(best.margin * stride**raise_margin, _LEAST_MARGIN), most_margin),
            )
            if merit(guard) > merit(best) + 1e-5 * abs(merit(best)):
                best = guard
                break
        else:
            stride **= 0.5
    return merit(best), best


def narrowness(outputs: Interval) -> Fraction:
    """The ratio of the ends, which is all that the next step cares for; or a negative low end."""
    low, high = outputs
    return low / high if low > 0 else low

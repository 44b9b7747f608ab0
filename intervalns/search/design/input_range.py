"""The input range that suits the user's matrices. All of this is measured, and proves nothing.

A wider range lifts more of the small singular values, but leaves the others further from 1. Only
its lower end is chosen. A later gradient may have rank one, and so a singular value of 1, and a
schedule blows up just above the range that it was designed for.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intervalns.dense.float64 import on_singular_values
from intervalns.dense.spectrum import core
from intervalns.model.exact import down
from intervalns.model.schedule import Degrees, Schedule
from intervalns.readers.arrays import flattened
from intervalns.results.matrices import Spectra
from intervalns.search.design.remez import trial

CANDIDATES = [
    Fraction(tenths, 10**places)
    for places in range(7, 2, -1)
    for tenths in (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)
]
"""The values of sigma_min that are tried: round numbers from 1e-6 to 0.08."""

_TIE = 0.001
"""RMS errors this close count as equal, and the wider range wins."""
_MOST_DELTA = 0.8
"""A band wider than this leaves a design no room for rounding."""
_MOST_TERMS = 6
"""A longer row cancels more digits than bf16 has."""
_NARROWEST = 0.9999
_MARGIN = 0.08
"""A design's guards against rounding cost as much as inputs about this much greater a step."""


def quick_singular_values(tensor: NDArray[Any]) -> tuple[float, ...]:
    """Those of the normalised matrix, each to about 1e-8, from the eigenvalues of G^T G."""
    matrix = core(flattened(tensor)).matrix
    with np.errstate(under="ignore"):
        squares = np.abs(np.linalg.eigvalsh(matrix.T @ matrix))
        return tuple(np.sqrt(squares / squares.sum()).tolist())


def rms_error(spectra: Spectra, schedule: Schedule) -> float:
    """The RMS distance of the outputs from 1. Each matrix counts equally. inf if they overflow."""
    return _Pool(spectra).rms_error(schedule)


def covering_sigma_min(spectra: Spectra) -> Fraction:
    """A lower end below every singular value, but for those so small that they are noise."""
    values = np.concatenate(spectra.matrices)
    least = values[values >= float(CANDIDATES[0])].min()
    return min(down(Fraction(least), 2), CANDIDATES[-1])


def best_sigma_min(spectra: Spectra, degrees: Degrees, ideal: bool = False) -> Fraction:
    """The lower end for which a table of these degrees has the least RMS error on the spectra."""
    pool, errors, margin = _Pool(spectra), {}, 0 if ideal else _MARGIN
    for sigma_min in CANDIDATES:
        schedule, delta = _trial_table(degrees, float(sigma_min), margin)
        if delta <= _MOST_DELTA:
            errors[sigma_min] = pool.rms_error(schedule)
    least = min(errors.values())
    return min(sigma_min for sigma_min, error in errors.items() if error <= least + _TIE)


class _Pool:
    """The singular values of all the matrices in one array, with a weight for each."""

    def __init__(self, spectra: Spectra) -> None:
        sizes = np.array([len(each) for each in spectra.matrices])
        self.values = np.concatenate(spectra.matrices)
        self.weights = np.repeat(1 / sizes / len(sizes), sizes)

    def rms_error(self, schedule: Schedule) -> float:
        with np.errstate(all="ignore"):
            mean_square = self.weights @ (on_singular_values(self.values, schedule) - 1) ** 2
        return float(np.sqrt(mean_square)) if np.isfinite(mean_square) else inf


def _trial_table(degrees: Degrees, low: float, margin: float) -> tuple[Schedule, float]:
    """The best row for each step, and the delta. It stands in for a design, which takes longer."""
    rows, high, delta = [], 1.0, 1.0
    for number, degree in enumerate(degrees, 1):
        if number < len(degrees):
            high *= 1 + margin
        row, delta = _best_row(min((degree + 1) // 2, _MOST_TERMS), min(low / high, _NARROWEST))
        rows.append(tuple(Fraction(c / high ** (2 * i + 1)) for i, c in enumerate(row)))
        low, high = 1 - delta, 1 + delta
    return Schedule(tuple(rows), len(rows)), delta


@lru_cache(maxsize=64)
def _best_row(terms: int, ratio: float) -> tuple[Sequence[float], float]:
    fit = trial(terms, Fraction(ratio), 6)
    return [float(c) for c in fit.row], abs(float(fit.error))

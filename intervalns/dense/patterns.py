"""Patterns of equal entries that sums, products and rounding all keep, and samples of each.

A matrix of a pattern is a few numbers, one for each class of entries, however large it is. A batch
of matrices is an array with a row for each class and a column for each matrix.

A product is accumulated exactly, and rounded once. A library adds its terms up in float32, in an
order of its own; that rarely changes a rounding to 8 or 11 bits.

Samples are seeded. They are the same under every version of every library.
"""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cache, lru_cache
from hashlib import shake_128
from math import cos, isqrt, sqrt, tau
from typing import Any, NamedTuple, assert_never

import numpy as np

from intervalns.dense import evaluator
from intervalns.dense.evaluator import Array, cast
from intervalns.model.program import Stage
from intervalns.results.profile import Family

_BATCH = 12_000
"""So many entries at a time stay in the processor's cache."""


class Pattern:
    """`label(i, j)` is the class of an entry. A wide matrix has rows of 0 added to make it square.

    Each singular value is the length of a vector whose parts are linear in the entries: `spectrum`
    has the weights, by singular value, part and class.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        label: Callable[[Any, Any], Array],
        spectrum: Sequence[Sequence[Sequence[float]]],
    ) -> None:
        self.shape, self._spectrum = shape, np.array(spectrum, float)
        self.classes = classes = self._spectrum.shape[-1]
        self._drift = 0.0
        every = np.arange(shape[1])
        self._counts = shape[0] * np.bincount(label(0, every), minlength=classes)[:, None]
        self._identity = np.zeros((classes, 1), np.float32)
        self._identity[label(every, every)] = 1
        self._mirror = np.arange(classes)
        self._terms = np.zeros((classes, classes**2))
        for i in (0, shape[1] - 1):
            for kind, j in zip(*np.unique(label(i, every), return_index=True), strict=True):
                pairs = label(i, every) * classes + label(every, j)
                self._terms[kind] = np.bincount(pairs, minlength=classes**2)
                self._mirror[kind] = label(j, i)

    def drifting(self, drift: float) -> "Pattern":
        """The same, where each product errs by that share of the sum of its terms' sizes."""
        drifting = copy(self)
        drifting._drift = drift
        return drifting

    def after(self, stages: Sequence[Stage], x: Array, flushes: bool = False) -> Array:
        """The matrices after these stages."""
        width = _BATCH // self.classes
        batches = (x[:, start : start + width] for start in range(0, x.shape[1], width))
        return np.concatenate([evaluator.after(stages, b, self, flushes) for b in batches], axis=1)

    def product(self, p: Array, q: Array) -> Array:
        pairs = (p.astype(float)[:, None] * q.astype(float)).reshape(self.classes**2, -1)
        result: Array = self._terms @ pairs
        if self._drift:
            result += self._drift * (self._terms @ abs(pairs))
        return result.astype(np.float32)

    def identity(self, like: Array) -> Array:
        return self._identity

    def transposed(self, x: Array) -> Array:
        return x if self.shape[0] == self.shape[1] else x[self._mirror]

    def norm(self, x: Array) -> Array:
        """The Frobenius norms."""
        result: Array = np.sqrt((self._counts * x.astype(float) ** 2).sum(axis=0))
        return result

    def greatest(self, x: Array) -> Array:
        """The greatest singular values: infinite where an entry is not finite."""
        with np.errstate(all="ignore"):
            squares = ((self._spectrum @ x) ** 2).sum(axis=1).max(axis=0)
        return np.where(np.isnan(squares), np.inf, np.sqrt(squares))


SCALARS = Pattern((1, 1), lambda i, j: np.asarray(i + j), [[[1]]])
"""1 x 1 matrices, which stand for the entries of a diagonal one."""


@cache
def pattern(family: Family, shape: tuple[int, int]) -> Pattern:
    match family:
        case "kronecker":
            return _kronecker(shape[0])
        case "paley":
            return _paley(shape[0])
        case "identity-plus-ones":
            return _identity_plus_ones(*shape)
        case "circulant":
            return _circulant(shape[0])
        case _:
            assert_never(family)


def _kronecker(n: int) -> Pattern:
    """The diagonal, and where else H is +1 and -1. H is a Kronecker power of 2 I - J, of size 4.

    An entry of H is -1 if its indices differ in an odd number of base-4 digits.
    """
    root, digits = isqrt(n), n.bit_length() // 2
    row_sum = (-2) ** digits

    def label(i: Array, j: Array) -> Array:
        differing = sum((i ^ j) >> 2 * place & 3 != 0 for place in range(digits))
        return np.where(i == j, 0, 1 + differing % 2)

    eigenvalues = [(n, row_sum), (0, root), (0, -root)]  # of J and of H
    return Pattern((n, n), label, [[[1, (j + h) / 2 - 1, (j - h) / 2]] for j, h in eigenvalues])


def _paley(n: int) -> Pattern:
    """The diagonal, and where i - j is and is not a square modulo n, a prime of the form 4k + 1."""
    kinds = np.full(n, 2)
    kinds[np.arange(n) ** 2 % n] = 1
    kinds[0] = 0
    up, down, half = (sqrt(n) - 1) / 2, (-sqrt(n) - 1) / 2, (n - 1) / 2
    spectrum = [[[1, half, half]], [[1, up, down]], [[1, down, up]]]
    return Pattern((n, n), lambda i, j: kinds[(i - j) % n], spectrum)


def _circulant(n: int) -> Pattern:
    """Symmetric, of even size: an entry's class is its distance from the diagonal, cyclically."""
    distances = range(n // 2 + 1)
    spectrum = [
        [[cos(tau * k * d / n) * (1 if d in (0, n // 2) else 2) for d in distances]]
        for k in distances
    ]
    return Pattern((n, n), lambda i, j: np.minimum((i - j) % n, (j - i) % n), spectrum)


def _identity_plus_ones(m: int, n: int) -> Pattern:
    """The diagonal and the rest of the first m columns; if wide, the other columns too.

    Three more classes hold the lower rows of a wide matrix's transpose, and of X^T X.
    """
    if m == n:
        return Pattern((n, n), lambda i, j: np.where(i == j, 0, 1), [[[1, -1]], [[1, n - 1]]])

    def label(i: Array, j: Array) -> Array:
        upper = np.where(j < m, np.where(i == j, 0, 1), 2)
        lower = np.where(j < m, 3, np.where(i == j, 4, 5))
        return np.where(i < m, upper, lower)

    across_ones: list[list[float]] = [[1, -1, 0, 0, 0, 0], [0] * 6]
    along_ones: list[list[float]] = [[1, m - 1, 0, 0, 0, 0], [0, 0, sqrt(m * (n - m)), 0, 0, 0]]
    return Pattern((m, n), label, [across_ones, along_ones])


def uniform(seed: str, rows: int, columns: int) -> Array:
    """Numbers between 0 and 1, from a hash: numpy's generators may change between versions."""
    words = np.frombuffer(shake_128(seed.encode()).digest(2 * rows * columns), "<u2")
    return np.ascontiguousarray((words.reshape(columns, rows).T + 0.5) / 2**16)


class Sample(NamedTuple):
    """So many matrices of a family and a shape. Another `seed` gives others."""

    family: Family
    shape: tuple[int, int]
    matrices: int
    seed: str = ""

    @property
    def pattern(self) -> Pattern:
        return pattern(self.family, self.shape)


@lru_cache(maxsize=64)
def drawn(sample: Sample, dtype: str, norm_factor: float) -> tuple[Array, Array]:
    """The sample's entries in the dtype: as they are drawn, and normalised."""
    entries = cast(_entries(sample), dtype)
    return entries, normalised(sample.pattern, entries, dtype, norm_factor)


def normalised(pattern: Pattern, entries: Array, dtype: str, norm_factor: float) -> Array:
    """`G / (G.norm() * norm_factor)`, as torch rounds it."""
    divisor = cast(cast(pattern.norm(entries), dtype) * np.float32(norm_factor), dtype)
    return cast(entries / divisor, dtype)


def _entries(sample: Sample) -> Array:
    family, shape, matrices, seed = sample
    classes = sample.pattern.classes
    u = uniform(f"{family} {shape}{seed}", max(classes + 2, 6), matrices)
    base = 1 + u[0]
    match family:
        case "kronecker" | "paley":
            bell = 2.5 * (u[2] + u[3] - 1)
            diagonal = np.where(u[4] < 0.5, 1, bell * u[5] * sqrt(shape[0]))
            return np.array([base * diagonal, base, base * (2.2 * u[1] - 1.2)])
        case "identity-plus-ones":
            diagonal = base * (1 + (2 * u[1] - 1) * u[2] * 3 * sqrt(shape[1]))
            return np.array([diagonal, base, base, *np.zeros((3, matrices))][:classes])
        case "circulant":
            return np.asarray(base * (2 * u[2 : classes + 2] - 1 + 2 * u[1]))
        case _:
            assert_never(family)

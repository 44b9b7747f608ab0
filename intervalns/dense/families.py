"""Seeded samples of each family. They are the same under every version of every library."""

from functools import lru_cache
from hashlib import shake_128
from math import sqrt
from typing import NamedTuple, assert_never

import numpy as np

from intervalns.dense.evaluator import Array, cast
from intervalns.dense.patterns import Pattern, pattern
from intervalns.results.profile import Family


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

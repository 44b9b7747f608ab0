"""Seeded matrices to run an iteration on. Each kind comes as a stack, under a name for people."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from intervalns.dense.evaluator import Array
from intervalns.graph.nodes import Shape

Samples = Iterator[tuple[str, Array]]

_ENTRIES = 2**15
"""About how many entries a stack has, so that small shapes get more matrices."""


def extremes(shape: Shape) -> Samples:
    """Zero; then, for each power of ten from 1e6 down, a matrix with every entry of that size."""
    yield "that is all zero", np.zeros((1, *shape))
    sizes = 10.0 ** np.array([*range(7), *range(-1, -46, -1)]).reshape(-1, 1, 1)
    yield "with all entries equal", sizes * np.ones(shape)
    yield "with entries of one size and random signs", sizes * _random(shape).choice([-1, 1], shape)


def ordinary(shape: Shape) -> Samples:
    """What gradients can look like: full rank, low rank, and rows of very different sizes."""
    random, (rows, columns) = _random(shape), shape
    count = max(_ENTRIES // (rows * columns), 1)

    def drawn(*size: int) -> Array:
        return random.normal(size=(count, *size))

    yield "with normal entries", drawn(*shape)[: count // 8 + 1]
    ranks = random.integers(1, 4, (count, 1, 1))
    yield "of low rank", (drawn(rows, 3) * (np.arange(3) < ranks)) @ drawn(3, columns)
    lines = (rows, 1) if rows <= columns else (1, columns)
    for spread in (1, 2, 3):
        uneven = drawn(*shape) * np.exp(spread * drawn(*lines))
        yield (
            f"with uneven {'rows' if rows <= columns else 'columns'}",
            uneven / abs(uneven).max((1, 2), keepdims=True),
        )


def diagonal(_: Shape = (2, 2)) -> Samples:
    """2 x 2 diagonal matrices of norm 1 with three digits, and then of any norm and digits."""
    small = np.concatenate([np.arange(708, -1, -1) / 1000, np.geomspace(0.05, 1e-3, 200)])
    entries = np.stack([np.sqrt(1 - small**2), small], axis=1)
    yield "that is diagonal", entries.round(3)[:, None] * np.eye(2)
    random = _random((2, 2))
    others = np.tile(entries, (16, 1)) * random.uniform(0.999, 1.001, (16 * len(entries), 2))
    yield "that is diagonal", (others * random.uniform(1, 2, (len(others), 1)))[:, None] * np.eye(2)


def unnormalised(shape: Shape) -> Samples:
    """Matrices that keep a large singular value under anything but a true norm."""
    yield (
        "with all entries equal",
        np.array([2.0, 1.0, 1e3, 1e-3]).reshape(-1, 1, 1) * np.ones(shape),
    )
    yield from normal(shape)


def normal(shape: Shape) -> Samples:
    """A few matrices of no special kind."""
    yield "with normal entries", _random(shape).normal(size=(8, *shape)).round(2)


def whole_numbers(shape: Shape, norm: Fraction | None) -> Samples:
    """Ordinary matrices with short entries, or else with that norm; and zero."""
    matrices = _random(shape).integers(-4, 5, (8, *shape)).astype(float)
    yield ("with that norm", with_norm(matrices, norm)) if norm else ("of small integers", matrices)
    yield "that is all zero", np.zeros((1, *shape))


def with_norm(matrices: Array, norm: Fraction | float) -> Array:
    sizes = np.linalg.norm(matrices, axis=(-2, -1), keepdims=True)
    return np.asarray(matrices * float(norm) / sizes)


def _random(shape: Shape) -> np.random.Generator:
    return np.random.default_rng(shape)

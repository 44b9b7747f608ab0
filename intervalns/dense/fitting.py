"""How well a schedule explains a function's outputs, whatever it divides and multiplies by."""

from typing import NamedTuple

import numpy as np

from intervalns.dense import evaluator
from intervalns.dense.evaluator import Array
from intervalns.dense.samples import Samples
from intervalns.graph.nodes import Shape
from intervalns.model.claims import Floats
from intervalns.model.kernels import KERNELS
from intervalns.model.schedule import Schedule

_MATRICES = 6
_NEARBY = 16
_DIVISORS = 1000
_COARSEST = Floats("bf16", KERNELS["unfused"])


class Fit(NamedTuple):
    """The outputs are `error` from `scale` times the schedule's for the inputs over `divisor`.

    `error` is a root mean square over singular directions. Rounding explains up to `tolerance`.
    """

    divisor: float
    scale: float
    error: float
    tolerance: float


def with_known_spectrum(shape: Shape) -> Samples:
    """Matrices of norm 1. In a dense one, rounding would swamp the smallest singular values."""
    random, rank = np.random.default_rng(shape), min(shape)
    left, right = (np.linalg.qr(random.normal(size=(_MATRICES, n, rank))).Q for n in shape)
    spread, close = (np.geomspace(1, least, rank) for least in (1e-3, 0.05))
    diagonal = np.eye(shape[0], rank) * spread @ np.eye(rank, shape[1])
    yield "diagonal", diagonal[None] / np.linalg.norm(spread)
    yield "dense", left * close @ right.mT / np.linalg.norm(close)


def fit(schedule: Schedule, matrices: Array, outputs: Array) -> Fit:
    """For matrices that share their singular values, and have a norm of about 1 or less."""
    left, spectra, right = np.linalg.svd(matrices, full_matrices=False)
    values, norm = spectra[0], float(np.linalg.norm(spectra[0]))
    divisors = np.geomspace(values[0] * 0.95, 1.1 * max(1, norm), _DIVISORS)
    with np.errstate(all="ignore"):
        ends = _exactly(schedule, values / divisors[:, None])
        along = (left.mT @ outputs * right).sum(axis=-1).mean(axis=0)
        best = np.nan_to_num(ends @ along / np.linalg.norm(ends, axis=1)).argmax()
        scale = abs(ends[best] @ along / (ends[best] @ ends[best]))
        error = _distance(outputs / scale, left * ends[best] @ right)
        nearby = values / divisors[best] * np.linspace(0.98, 1, _NEARBY).reshape(-1, 1, 1)
        rounded = evaluator.cast(left[0] * nearby @ right[0], "bf16")
        for step in range(schedule.steps):
            rounded = evaluator.step(rounded, _COARSEST.stage(schedule, step))
        noise = _distance(rounded, left[0] * _exactly(schedule, nearby) @ right[0])
    return Fit(float(divisors[best]), float(scale), error, 3 * noise)


def _distance(one: Array, other: Array) -> float:
    directions = len(one) * min(one.shape[1:])
    return float(np.nan_to_num(np.linalg.norm(one - other) / directions**0.5, nan=np.inf))


def _exactly(schedule: Schedule, x: Array) -> Array:
    for step in range(schedule.steps):
        x = x * np.polyval([float(c) for c in schedule.row(step)[::-1]], x * x)
    return x

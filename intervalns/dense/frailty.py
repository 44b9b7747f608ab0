"""The smallest dense matrix found on which a schedule ends with a singular value above 2."""

from fractions import Fraction
from math import isfinite

import numpy as np

from intervalns.dense.evaluator import Array
from intervalns.dense.patterns import Sample, drawn
from intervalns.model.claims import Floats
from intervalns.model.kernels import NamedKernel
from intervalns.model.program import Stage
from intervalns.model.schedule import Schedule
from intervalns.results.profile import LIMIT, DenseWitness, Family

_COUNTS: tuple[tuple[Family, tuple[int, int], int], ...] = (
    ("identity-plus-ones", (2, 2), 3000),
    ("circulant", (4, 4), 4000),
    ("identity-plus-ones", (4, 8), 3000),
    ("paley", (13, 13), 8000),
    ("identity-plus-ones", (16, 16), 3000),
    ("circulant", (16, 16), 1000),
    ("kronecker", (16, 16), 12_000),
    ("paley", (29, 29), 12_000),
    ("kronecker", (64, 64), 16_000),
    ("paley", (137, 137), 8000),
    ("kronecker", (256, 256), 12_000),
    ("paley", (509, 509), 12_000),
    ("kronecker", (1024, 1024), 12_000),
)
SAMPLES = tuple(Sample(*each, seed="witness") for each in _COUNTS)
"""In order of size. The designer draws its own, so that its designs get no easier a test."""

MOST_STEPS = 100
"""Of a longer schedule, only so many steps are run."""

_WORK = 150
"""Past so many operations in a run, the samples shrink."""

_DRIFT = 2.0**-28
"""About how far a long sum in float32 is from the exact one, as a share of it, for each term."""

_CLEAR = 1.25 * LIMIT
"""An end that such errors move must stay above this."""

_CONFIRMED = 200


def frailty(schedule: Schedule, floats: Floats, sigma_max: Fraction) -> DenseWitness | None:
    """A witness of the least size found, among matrices of Frobenius norm `sigma_max`.

    Finding none proves nothing. The search is the same each time.
    """
    if not schedule.odd or not Fraction(1, 1000) <= sigma_max <= 1000:
        return None
    steps, norm_factor = min(schedule.steps, MOST_STEPS), float(1 / sigma_max)
    stages = [floats.stage(schedule, step) for step in range(steps)]
    share = _WORK / max(_WORK, sum(len(stage.program) for stage in stages))
    for sample in SAMPLES:
        family, shape, matrices, _ = sample
        # A user's stages were read for one shape, and their code may treat a wide matrix apart.
        if shape[0] != shape[1] and not isinstance(floats.kernel, NamedKernel):
            continue
        entries, x = drawn(sample, floats.dtype, norm_factor)
        tried = x[:, : 1 + int(matrices * share)]
        if found := _failure(sample, stages, tried, floats.kernel.flushes):
            index, greatest = found
            numbers = entries[: 2 if family == "identity-plus-ones" else None, index].tolist()
            return DenseWitness(
                schedule, floats, steps, norm_factor, family, shape, tuple(numbers), greatest
            )
    return None


def _failure(
    sample: Sample, stages: list[Stage], x: Array, flushes: bool
) -> tuple[int, float] | None:
    """A matrix that fails whichever way its sums err, and where it ends.

    One is preferred whose end those errors do not move, and is finite and high: torch then gives
    the same figure.
    """

    def ends(matrices: Array, drift: float) -> Array:
        return sample.pattern.greatest(
            sample.pattern.drifting(drift).after(stages, matrices, flushes)
        )

    exact = ends(x, 0)
    failed = np.flatnonzero(exact > LIMIT)[:_CONFIRMED]
    if not failed.size:
        return None
    drift = _DRIFT * max(sample.shape[1], 128)
    drifted = ends(x[:, failed], drift), ends(x[:, failed], -drift)
    ranked = [
        (up == end == down, isfinite(end), float(end), int(index))
        for index, end, up, down in zip(failed, exact[failed], *drifted, strict=True)
        if up == end == down or min(up, end, down) > _CLEAR
    ]
    if not ranked:
        return None
    *_, greatest, index = max(ranked)
    return index, greatest

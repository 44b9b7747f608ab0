"""What happens to one matrix when the steps are run in floating point. Measured, not proved."""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from intervalns.dense import evaluator
from intervalns.dense.float64 import on_singular_values, step
from intervalns.dense.spectrum import Core, Guess
from intervalns.model.claims import Floats
from intervalns.model.messages import Progress
from intervalns.model.schedule import Schedule
from intervalns.readers.arrays import Array, scaled
from intervalns.results.matrices import Rounded, Spectrum


class Polar(NamedTuple):
    """U V^T over the singular values known to be positive, and over all `size` that may be."""

    leading: Array
    whole: Array
    size: int

    @staticmethod
    def of(part: Core, guess: Guess, rank: int) -> "Polar":
        """From an SVD in which the first `rank` singular values are known to be positive."""
        size = len(guess.values)
        whole = part.restore(guess.left @ guess.right)
        if rank == size:
            return Polar(whole, whole, size)
        return Polar(part.restore(guess.left[:, :rank] @ guess.right[:rank]), whole, size)


def errors_in_float64(spectrum: Spectrum, schedule: Schedule) -> tuple[float, float]:
    """The worst and the RMS error of the outputs; inf after an overflow.

    A singular value too near 0 to tell should end at 0 for the worst error, and at 1 for the RMS.
    """
    inputs = np.array(spectrum.guesses) * float(sum(spectrum.factor) / 2)
    outputs = on_singular_values(inputs, schedule)
    if not np.isfinite(outputs).all():
        return inf, inf
    targets = np.ones(len(outputs))
    targets[: len(outputs) - spectrum.rank[0]] = 0
    return float(np.abs(outputs - targets).max()), _rms(outputs - 1, len(outputs))


def _rms(errors: Array, count: int) -> float:
    """The root of the sum of squares over `count`; inf if that is not finite."""
    with np.errstate(all="ignore"):
        norm = np.linalg.norm(errors)
    return float(norm) / sqrt(count) if np.isfinite(norm) else inf


def distance(one: Array, other: Array) -> float:
    """The spectral norm of the difference; inf if either is not finite."""
    with np.errstate(all="ignore"):
        difference = one - other
        if not np.isfinite(difference).all():
            return inf
        if not difference.any():
            return 0.0
        x, exponent = scaled(difference)
        gram = x @ x.T if x.shape[0] < x.shape[1] else x.T @ x
        return float(np.ldexp(np.sqrt(np.linalg.eigvalsh(gram)[-1]), exponent))


def run_rounded(
    start: Array, polar: Polar, schedule: Schedule, floats: Floats, progress: Progress
) -> Rounded:
    """Run the kernel from the normalised matrix `start`, and measure what each step adds."""
    x = evaluator.cast(start, floats.dtype).astype(np.float64)
    input_error, errors, expected = distance(x, start), [], x
    for index in range(schedule.steps):
        progress(f"{floats.dtype} step {index + 1} of {schedule.steps}")
        expected = step(expected, schedule.row(index))
        stage = floats.stage(schedule, index)
        if not stage.program:  # in the Gram form, one later program runs several steps at once
            errors.append(0.0)
            continue
        x = evaluator.step(x, stage, floats.kernel.flushes).astype(np.float64)
        errors.append(distance(x, expected))
        expected = x
    rms = _rms(x - polar.whole, polar.size)
    return Rounded(input_error, tuple(errors), distance(x, polar.leading), rms)

"""What happens to one matrix when the steps are really run. Measured, not proved."""

from math import inf

import numpy as np

from intervalns.model.claims import Floats
from intervalns.model.progress import Progress
from intervalns.model.schedule import Schedule
from intervalns.results.matrices import Rounded
from intervalns.sources.arrays import Array, scaled
from intervalns.uncertified.float64 import step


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
    start: Array, polar: Array, schedule: Schedule, floats: Floats, progress: Progress
) -> Rounded:
    """Run the kernel from the normalised matrix `start`, and measure what each step adds."""
    from intervalns.uncertified import dense

    x = dense.cast(start, floats.dtype).astype(np.float64)
    input_error, errors = distance(x, start), []
    for index in range(schedule.steps):
        progress(f"{floats.dtype} step {index + 1} of {schedule.steps}")
        expected, stage = (
            step(x, schedule.row(index)),
            floats.stage(schedule, schedule.index(index)),
        )
        x = dense.step(x, stage, floats.kernel.flushes).astype(np.float64)
        errors.append(distance(x, expected))
    return Rounded(input_error, tuple(errors), distance(x, polar))

"""`matrix`: what does a schedule do to these matrices?"""

from typing import Any, Unpack

from intervalns.commands.solve import solve
from intervalns.commands.tensors import each_matrix
from intervalns.gate import save
from intervalns.model.claims import Floats
from intervalns.model.errors import InputError
from intervalns.model.exact import Number
from intervalns.model.files import PathLike
from intervalns.model.progress import Progress, silent
from intervalns.model.schedule import Schedule
from intervalns.results.matrices import Report
from intervalns.results.threshold import Threshold
from intervalns.search.thresholds import served
from intervalns.sources import options
from intervalns.sources.schedules import ScheduleOptions, Source, odd_schedule
from intervalns.uncertified.polar_error import Job, analyse

BUDGET_SIGMA_MIN = "0.01"
BUDGET_DELTA = "0.5"

_BUDGET_DIGITS = 4


def matrix(
    source: Any,
    schedule: Source = None,
    *,
    only: str | None = None,
    stack: bool = False,
    dtype: str | None = None,
    kernel: str | None = None,
    sigma_min: Number | None = None,
    delta: Number | None = None,
    output: PathLike | None = None,
    progress: Progress = silent,
    **naming: Unpack[ScheduleOptions],
) -> Report:
    """Bound the distance from NS(G) to U V^T for each matrix G in a file, an array or a mapping.

    `only` is a name or, failing that, a shell pattern for the names to keep.
    A tensor of more than two axes is one matrix
    with a row for each index of its first axis or, with `stack`, one matrix for each index of its
    leading axes. `dtype` measures each step's error, beside the budget that keeps every input
    from `sigma_min` on within `delta` of 1. `output` is a folder for the certificates.
    """
    steps = odd_schedule(schedule, **naming)
    arithmetic = options.arithmetic(dtype, kernel, None)
    floats = arithmetic if isinstance(arithmetic, Floats) else None
    budget = _budget(steps, floats, sigma_min, delta)
    job = Job(steps, served(steps), floats)
    found = each_matrix(source, only, stack, progress, lambda n, v, told: analyse(n, v, job, told))
    matrices, skipped = found.each, found.skipped
    report = Report(steps, job.served, matrices, skipped, floats, budget)
    save(report.certificates(), output)
    return report


def _budget(
    schedule: Schedule, floats: Floats | None, sigma_min: Number | None, delta: Number | None
) -> Threshold | None:
    if floats is None:
        if sigma_min is not None or delta is not None:
            raise InputError("`sigma_min` and `delta` set the error budget: they need `dtype`")
        return None
    return solve(
        "step-error",
        schedule,
        sigma_min=BUDGET_SIGMA_MIN if sigma_min is None else sigma_min,
        delta=BUDGET_DELTA if delta is None else delta,
        digits=_BUDGET_DIGITS,
    )

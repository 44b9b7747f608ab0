"""`matrix`: what does a schedule do to these matrices, and which of several does best?"""

import os
from collections.abc import Sized
from functools import partial
from itertools import islice
from typing import Any, Unpack, overload

from intervalns.commands.solve import solve
from intervalns.commands.tensors import each_matrix
from intervalns.gate import save
from intervalns.model.claims import Floats
from intervalns.model.errors import InputError
from intervalns.model.exact import Number, exact
from intervalns.model.files import PathLike
from intervalns.model.messages import Progress, silent
from intervalns.model.schedule import MAX_ROWS, Schedule
from intervalns.readers import options
from intervalns.readers.rows import is_sequence
from intervalns.readers.schedules import (
    ScheduleOptions,
    Source,
    load_schedule,
    load_several,
    odd_schedule,
)
from intervalns.readers.tensors import Patterns
from intervalns.results.matrices import Ranking, Report
from intervalns.results.threshold import Threshold
from intervalns.search.polar_error import Job, analyse
from intervalns.search.thresholds import served

BUDGET_SIGMA_MIN = "0.01"
BUDGET_DELTA = "0.5"
MAX_SCHEDULES = 100

_BUDGET_DIGITS = 4


class Keywords(ScheduleOptions, total=False):
    """The keywords of `matrix`, for its two signatures."""

    only: Patterns
    stack: bool
    dtype: str | None
    kernel: str | None
    sigma_min: Number | None
    delta: Number | None
    output: PathLike | None
    progress: Progress


@overload
def matrix(
    source: Any, schedule: list[str] | list[Schedule] | list[Source], **keywords: Unpack[Keywords]
) -> Ranking: ...
@overload
def matrix(source: Any, schedule: Source = None, **keywords: Unpack[Keywords]) -> Report: ...
def matrix(
    source: Any,
    schedule: Source = None,
    *,
    only: Patterns = None,
    stack: bool = False,
    dtype: str | None = None,
    kernel: str | None = None,
    sigma_min: Number | None = None,
    delta: Number | None = None,
    output: PathLike | None = None,
    progress: Progress = silent,
    **naming: Unpack[ScheduleOptions],
) -> Report | Ranking:
    """Say how near a schedule brings each matrix G to its polar factor U V^T.

    `source` is a file, a folder, a list of them, an array, or a dict of arrays. A list of
    schedules gives a `Ranking`, with a `Report` for each. A list of rows is one schedule.
    `only` chooses tensors by name or shell pattern, and may be a list.
    A tensor of more than two axes is flattened as a conv filter is, unless `stack` is true.
    `dtype` also runs the steps in that format, and sets their rounding errors beside the most
    that keeps every input from `sigma_min` on within `delta` of 1.
    `output` is a folder for the certificates.
    """
    if is_sequence(schedule):
        schedule = list(islice(schedule, MAX_ROWS + 1))
    several = schedule if isinstance(schedule, list) and any(map(_is_schedule, schedule)) else []
    if len(several) > MAX_SCHEDULES:
        raise InputError(f"there are more than the limit of {MAX_SCHEDULES} schedules")
    loaded = load_several(several, [], naming) if several else [load_schedule(schedule, **naming)]
    loop = options.read_kernel(kernel)
    jobs = [_job(odd_schedule(each), dtype, loop) for each in loaded]
    budgets = [_budget(job, sigma_min, delta) for job in jobs]
    answers, skipped, files, _ = each_matrix(source, only, stack, progress, partial(analyse, jobs))
    reports = [
        Report(job.schedule, job.served, matrices, skipped, job.floats, budget, files)
        for job, budget, matrices in zip(jobs, budgets, zip(*answers, strict=True), strict=True)
    ]
    result = Ranking(reports) if several else reports[0]
    save(result.certificates(), output, [schedule, *several, kernel])
    return result


def _is_schedule(item: object) -> bool:
    """Whether an item of a list is a whole schedule, and not a row or a coefficient of one."""
    if isinstance(item, str):
        try:
            exact(item)
        except InputError:
            return True
        return False
    if is_sequence(item) and isinstance(item, Sized):  # looking into an iterator would use it up
        return any(map(is_sequence, item))
    return isinstance(item, Schedule | os.PathLike)


def _job(schedule: Schedule, dtype: str | None, kernel: options.KernelSource) -> Job:
    arithmetic = options.arithmetic(dtype, kernel, None, schedule)
    return Job(schedule, served(schedule), arithmetic if isinstance(arithmetic, Floats) else None)


def _budget(job: Job, sigma_min: Number | None, delta: Number | None) -> Threshold | None:
    if job.floats is None:
        if sigma_min is not None or delta is not None:
            raise InputError("`sigma_min` and `delta` set the error budget: they need `dtype`")
        return None
    return solve(
        "step-error",
        job.schedule,
        sigma_min=BUDGET_SIGMA_MIN if sigma_min is None else sigma_min,
        delta=BUDGET_DELTA if delta is None else delta,
        digits=_BUDGET_DIGITS,
    )

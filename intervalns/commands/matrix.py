"""`matrix`: what does a schedule do to these matrices?"""

from fnmatch import fnmatchcase
from functools import partial
from typing import Any, Unpack

from intervalns.commands.solve import solve
from intervalns.gate import save
from intervalns.model.claims import Floats
from intervalns.model.errors import InputError
from intervalns.model.exact import Number
from intervalns.model.files import PathLike
from intervalns.model.messages import quote
from intervalns.model.progress import Progress, silent
from intervalns.model.schedule import Schedule
from intervalns.results.matrices import Analysis, Report, Skipped
from intervalns.results.threshold import Threshold
from intervalns.search.thresholds import served
from intervalns.sources import options
from intervalns.sources.arrays import Unsuitable, split
from intervalns.sources.schedules import ScheduleOptions, Source, odd_schedule
from intervalns.sources.tensors import Tensor, tensors
from intervalns.uncertified.polar_error import Job, analyse

BUDGET_SIGMA_MIN = "0.01"
BUDGET_DELTA = "0.5"

_BUDGET_DIGITS = 4
_REASONS_SHOWN = 5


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
    stack = options.flag(stack, "stack")
    budget = _budget(steps, floats, sigma_min, delta)
    answers: list[Analysis | Skipped] = []
    with tensors(source) as found:
        chosen = [each for each in found if only is None or each.name == only]
        chosen = chosen or [each for each in found if fnmatchcase(each.name, only or "")]
        if not chosen:
            raise InputError("there is no tensor" + (f" named like {quote(only)}" if only else ""))
        job = Job(steps, served(steps), floats)
        for number, tensor in enumerate(chosen, 1):
            told = partial(_tell, progress, f"tensor {number} of {len(chosen)}")
            answers += _answers(tensor, stack, job, told)
    matrices = tuple(each for each in answers if isinstance(each, Analysis))
    skipped = tuple(each for each in answers if isinstance(each, Skipped))
    if not matrices:
        reasons = [f"\n  {quote(each.name)}: {each.reason}" for each in skipped[:_REASONS_SHOWN]]
        more = "\n  ..." * (len(skipped) > _REASONS_SHOWN)
        raise InputError(f"there is no matrix to report on{''.join(reasons)}{more}")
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


def _tell(progress: Progress, place: str, stage: str) -> None:
    progress(f"{place}: {stage}")


def _answers(tensor: Tensor, stack: bool, job: Job, progress: Progress) -> list[Analysis | Skipped]:
    """The tensor is in memory only during this call."""
    progress("reading")
    try:
        parts = split(tensor.name, tensor.load(), stack)
    except (Unsuitable, MemoryError) as error:
        return [_skipped(tensor.name, error)]
    answers: list[Analysis | Skipped] = []
    for name, values in parts:
        try:
            answers.append(analyse(name, values, job, progress))
        except (Unsuitable, MemoryError) as error:
            answers.append(_skipped(name, error))
    return answers


def _skipped(name: str, error: Unsuitable | MemoryError) -> Skipped:
    return Skipped(
        name, "it does not fit in memory" if isinstance(error, MemoryError) else str(error)
    )

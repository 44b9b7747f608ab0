"""`audit`: is this iteration, or this table, safe?"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Unpack

from intervalns.auditor.table import Request, audit_table
from intervalns.gate import save
from intervalns.model.errors import InputError
from intervalns.model.exact import Number, exact
from intervalns.model.files import PathLike
from intervalns.model.flops import read_shape
from intervalns.model.schedule import Schedule
from intervalns.readers import options
from intervalns.readers.schedules import ScheduleOptions, Source, find, schedule_from
from intervalns.results.audit import SEVERITIES, Audit

Function = Callable[..., Any]


def audit(
    schedule: Source | Function = None,
    *,
    run: Function | str | None = None,
    sigma_min: Number = options.DEFAULT_SIGMA_MIN,
    sigma_max: Number | None = None,
    delta: Number | None = None,
    kernel: str | None = None,
    shape: str | Sequence[int] | None = None,
    strict: bool = False,
    output: PathLike | None = None,
    **naming: Unpack[ScheduleOptions],
) -> Audit:
    """Find what is unsafe in a function, in a file's iteration, or in a table.

    A file is read, and never run. A function is run: pass it first, or as `run`, which also takes
    "FILE.py:FUNCTION" or "module:function". Beside `run`, `schedule` or `coeffs` is the table to
    compare it with, should it not be traceable.

    `sigma_max` is by default what the code's normalisation allows, or 1 for a table. With `delta`,
    an output farther than that from 1 is an error. With `strict`, a warning fails the audit too.
    """
    request = Request(
        exact(sigma_min, "`sigma_min`"),
        None if sigma_max is None else exact(sigma_max, "`sigma_max`"),
        None if delta is None else options.radius(delta),
        kernel,
        None if shape is None else read_shape(shape),
    )
    strict = options.flag(strict, "strict")
    if callable(schedule):
        if run is not None:
            raise InputError("give the function once: either first or as `run`")
        schedule, run = None, schedule
    if run is None:
        result = _without_running(schedule, request, naming)
    else:
        from intervalns.auditor.live import audit_live

        result = audit_live(run, schedule, request, naming)
    findings = sorted(result.findings, key=lambda finding: SEVERITIES.index(finding.severity))
    save(result.certificates(), output, [schedule, kernel, run])
    return replace(result, findings=tuple(findings), strict=strict)


def _without_running(schedule: Source, request: Request, naming: ScheduleOptions) -> Audit:
    found = find(schedule, **naming)
    if isinstance(found, Schedule) or not found.codes:
        return audit_table(schedule_from(found, **naming), request)
    from intervalns.auditor.code import audit_ways

    return audit_ways(found.codes, found.table, request, naming)

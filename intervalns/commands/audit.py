"""`audit`: is this iteration, or this table, safe?"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack, get_args

from intervalns.auditor.table import Request, audit_table
from intervalns.gate import save
from intervalns.graph.nodes import Device, Shape
from intervalns.model.doubts import Unreadable
from intervalns.model.errors import InputError
from intervalns.model.exact import Number, exact
from intervalns.model.files import PathLike
from intervalns.model.flops import read_sizes
from intervalns.model.schedule import Schedule
from intervalns.readers import options
from intervalns.readers.rows import Found
from intervalns.readers.schedules import ScheduleOptions, Source, find, schedule_from
from intervalns.results.audit import SEVERITIES, Audit, Subject

Function = Callable[..., Any]


def audit(
    schedule: Source | Function = None,
    *,
    run: Function | str | None = None,
    sigma_min: Number = options.DEFAULT_SIGMA_MIN,
    sigma_max: Number | None = None,
    delta: Number | None = None,
    kernel: str | None = None,
    shape: str | Sequence[int] | Sequence[str | Sequence[int]] | None = None,
    device: Device | Literal["cuda"] | None = None,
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
    `shape` is one of your weights' shapes, or a list of them. `device` leaves the others out.
    """
    request = Request(
        exact(sigma_min, "`sigma_min`"),
        None if sigma_max is None else exact(sigma_max, "`sigma_max`"),
        None if delta is None else options.radius(delta),
        kernel,
        _shapes(shape),
        _device(device),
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


def _shapes(shape: object) -> tuple[Shape, ...]:
    if isinstance(shape, list | tuple) and not any(isinstance(each, int) for each in shape):
        return tuple(map(read_sizes, shape))
    return () if shape is None else (read_sizes(shape),)


def _device(device: Device | Literal["cuda"] | None) -> Device | None:
    if device not in (None, "cuda", *get_args(Device)):
        raise InputError(f"`device` must be one of {', '.join(get_args(Device))}")
    return "gpu" if device == "cuda" else device


def _without_running(schedule: Source, request: Request, naming: ScheduleOptions) -> Audit:
    try:
        found = find(schedule, True, **naming)
    except Unreadable as error:
        return Audit(
            None, (), subject=Subject(error.name, str(schedule), "read"), doubt=error.doubt
        )
    if isinstance(found, Schedule) or not found.codes:
        norm = found.table.norm if isinstance(found, Found) and found.table else None
        return audit_table(schedule_from(found, **naming), request, norm)
    from intervalns.auditor.code import audit_file

    return audit_file(found, request, naming)

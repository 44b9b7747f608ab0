"""`audit`: is this iteration, or this table, safe?"""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack, get_args

from intervalns.auditor.table import Request, audit_table
from intervalns.gate import save
from intervalns.graph.nodes import Device, Shape
from intervalns.model.doubts import Unreadable
from intervalns.model.errors import InputError
from intervalns.model.exact import Number, exact
from intervalns.model.files import PathLike, split_name
from intervalns.model.flops import read_sizes
from intervalns.model.schedule import Schedule
from intervalns.readers import options
from intervalns.readers.rows import Found
from intervalns.readers.schedules import ScheduleOptions, Source, find, is_live, schedule_from
from intervalns.results.audit import SEVERITIES, Audit, Subject

Function = Callable[..., Any]


def audit(
    schedule: Any = None,
    *,
    run: Function | PathLike | None = None,
    args: Sequence[str] = (),
    model: Any = None,
    params: Any = None,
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
    """Find what is unsafe in an optimizer, a function, a file's iteration, or a table.

    A file is read, and never run. A function is run: pass it first, or as `run`, which also takes
    "FILE.py:FUNCTION" or "module:function". Beside `run`, `schedule` or `coeffs` is the table to
    compare it with, should it not be traceable.

    An optimizer is stepped on copies. For torch's, `model` names the parameters; optax's needs its
    `params`. With `run="FILE.py"`, that script runs with `args` until it is about to step.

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
    if is_live(schedule):
        if run is not None:
            raise InputError("give it once: either first or as `run`")
        schedule, run = None, schedule
    run = os.fspath(run) if isinstance(run, os.PathLike) else run
    is_script = isinstance(run, str) and not split_name(run)[1] and run.endswith(".py")
    is_optimizer = is_live(run) and not callable(run)
    if (args and not is_script) or not (is_optimizer or model is params is None):
        raise InputError("arguments are for a script, and `model` and `params` for an optimizer")
    if run is None:
        result = _without_running(schedule, request, naming)
    elif is_script or is_optimizer:
        if schedule is not None or shape or any(each is not None for each in naming.values()):
            raise InputError("an optimizer has its own rows, steps and shapes: leave those out")
        result = _optimizers(run, args, model, params, request)
    else:
        from intervalns.auditor.live import audit_live

        result = audit_live(run, schedule, request, naming)
    findings = sorted(result.findings, key=lambda finding: SEVERITIES.index(finding.severity))
    save(result.certificates(), output, [schedule, kernel, run])
    return _Printed(**vars(replace(result, findings=tuple(findings), strict=strict)))


class _Printed(Audit):
    def __repr__(self) -> str:
        from intervalns.render.audit import report

        return report(self, [])


def _optimizers(run: Any, args: Sequence[str], model: Any, params: Any, request: Request) -> Audit:
    from intervalns.auditor.optimizer import audit_kinds, audit_script
    from intervalns.readers.live.optimizers import kinds_of

    if isinstance(args, str):
        raise InputError("`args` must be a list, with one item for each argument")
    if isinstance(run, str):
        return audit_script(run, [*map(str, args)], request)
    return audit_kinds(kinds_of(run, model, params), request)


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

"""The audit of a function that the user asked to have run."""

from collections.abc import Callable
from typing import Any

from intervalns.commands.audit.code import audit_code
from intervalns.commands.audit.request import Request
from intervalns.results.audit import Audit, Subject
from intervalns.sources.live.code import LiveCode
from intervalns.sources.live.loading import load
from intervalns.sources.schedules import ScheduleOptions, Source, step_count


def audit_live(
    function: Callable[..., Any] | str, schedule: Source, request: Request, naming: ScheduleOptions
) -> Audit:
    code = LiveCode(
        load(function) if isinstance(function, str) else function, step_count(naming.get("steps"))
    )
    return audit_code(code, Subject(code.name, code.origin, "traced"), None, request, naming)

"""`audit`: is this iteration, or this table, safe?"""

from dataclasses import replace
from typing import Unpack

from intervalns.commands.audit.request import Request
from intervalns.commands.audit.table import audit_table
from intervalns.gate import save
from intervalns.model.exact import Number, exact
from intervalns.model.files import PathLike
from intervalns.results.audit import SEVERITIES, Audit, Subject
from intervalns.sources import options
from intervalns.sources.rows import Found
from intervalns.sources.schedules import ScheduleOptions, Source, find, schedule_from


def audit(
    schedule: Source = None,
    *,
    sigma_min: Number = options.DEFAULT_SIGMA_MIN,
    sigma_max: Number | None = None,
    delta: Number | None = None,
    kernel: str | None = None,
    strict: bool = False,
    output: PathLike | None = None,
    **naming: Unpack[ScheduleOptions],
) -> Audit:
    """Find what is unsafe in a file's iteration, or in a table. The file is read, and never run.

    `sigma_max` is by default what the code's normalisation allows, or 1 for a table. With `delta`,
    an output farther than that from 1 is an error. With `strict`, a warning fails the audit too.
    """
    request = Request(
        exact(sigma_min, "`sigma_min`"),
        None if sigma_max is None else exact(sigma_max, "`sigma_max`"),
        None if delta is None else options.radius(delta),
        kernel,
    )
    strict = options.flag(strict, "strict")
    found = find(schedule, **naming)
    if isinstance(found, Found) and found.code is not None:
        from intervalns.commands.audit.code import audit_code

        subject = Subject(found.code.name, found.code.origin, "read")
        result = audit_code(found.code, subject, found.table, request, naming)
    else:
        result = audit_table(schedule_from(found, **naming), request)
    findings = sorted(result.findings, key=lambda finding: SEVERITIES.index(finding.severity))
    save(result.certificates(), output)
    return replace(result, findings=tuple(findings), strict=strict)

"""The audit of a user's code: as a whole iteration if it can be followed, and else undecided."""

from collections.abc import Sequence
from dataclasses import replace

from intervalns.auditor.iteration import audit_iteration, distinct
from intervalns.auditor.table import Request, audit_table
from intervalns.graph.nodes import Code
from intervalns.readers import paths
from intervalns.readers.iterations import schedule_of_readings
from intervalns.readers.rows import Found
from intervalns.readers.schedules import ScheduleOptions, schedule_from, step_count
from intervalns.results.audit import VERDICTS, Audit, Finding, Subject

_WAY_ON = {
    "read": "run the function itself, with `run`",
    "traced": "run a function that is the iteration alone",
}
_CALLER_MAY_MEND = "sign-flip", "normalisation", "not-finite", "norms", "batch"


def audit_file(found: Found, request: Request, naming: ScheduleOptions) -> Audit:
    """Code that is read, in each way that it can run. The figures are those of the worst."""
    on_device = [
        x for x in found.codes if not (request.device and x.device) or x.device == request.device
    ]
    codes = paths.distinct(on_device or found.codes)
    audits = [audit_code(c, Subject(c.name, c.origin, "read"), request, naming) for c in codes]
    audits = [_alone(*pair, found.named) for pair in zip(codes, audits, strict=True)]
    findings, roundings = [], []
    for code, each in zip(codes, audits, strict=True):
        condition = _condition(code, codes)
        for finding in each.findings:
            if condition and not all(finding in other.findings for other in audits):
                finding = replace(finding, message=f"{condition}: {finding.message}")
            findings.append(finding)
        for rounding in each.roundings:
            is_common = all(rounding in other.roundings for other in audits)
            roundings.append(rounding._replace(condition="" if is_common else condition))
    shown = min(audits, key=lambda each: VERDICTS.index(each.verdict))
    table = found.table.rows if found.table and shown.profile is None else ()
    rounded = tuple(
        {(x.floats.dtype, x.floats.kernel.name, x.condition): x for x in roundings}.values()
    )
    return replace(shown, findings=tuple(distinct(findings)), roundings=rounded, table=table)


def _condition(code: Code, codes: Sequence[Code]) -> str:
    """What sets one way apart."""
    has_others = any(other.name != code.name for other in codes)
    parts = [f"in {code.name}" if has_others else "", code.condition if codes[1:] else ""]
    return ", ".join(filter(None, parts))


def _alone(code: Code, result: Audit, is_named: bool) -> Audit:
    """If its callers were not followed, only a function that the user has named can pass."""
    if (doubt := code.unfollowed) is None:
        return result
    if doubt.code == "training":
        fault = Finding("training", "error", doubt.why, doubt.remedy, place=doubt.place)
        return replace(result, findings=(fault, *result.findings))
    if is_named:
        message = f"its callers are not covered, as {doubt.why}"
        note = Finding("callers", "note", message, place=doubt.place)
        assert result.subject
        subject = result.subject._replace(has_callers=True)
        return replace(result, findings=(*result.findings, note), subject=subject)
    findings = tuple(
        replace(each, severity="warning")
        if each.severity == "error" and each.code in _CALLER_MAY_MEND
        else each
        for each in result.findings
    )
    if doubt.code != "count":
        doubt = doubt._replace(
            remedy=f"to audit the function without its callers, name it: {code.name}"
        )
    return replace(result, findings=findings, doubt=doubt)


def audit_code(code: Code, subject: Subject, request: Request, naming: ScheduleOptions) -> Audit:
    reading = paths.read(code, request.shapes) if request.shapes else paths.read(code)
    steps = {len(each.rows) for each in reading.iterations}
    is_own = naming.get("safety") is None and step_count(naming.get("steps")) in (None, *steps)
    if is_own or reading.doubt or reading.others:
        result = audit_iteration(reading, subject, request)
        if result.doubt and not result.doubt.remedy:
            return replace(result, doubt=result.doubt._replace(remedy=_WAY_ON[subject.how]))
        return result
    # The options ask about rows that the code, as it stands, does not apply.
    changed = schedule_from(schedule_of_readings([reading]), **naming)
    if request.sigma_max is None:
        request = request._replace(sigma_max=reading.iterations[0].greatest)
    return replace(audit_table(changed, request), subject=subject)

"""The audit of a user's code: as a whole iteration if it can be followed, and else undecided."""

from collections.abc import Sequence
from dataclasses import replace

from intervalns.auditor import surroundings
from intervalns.auditor.iteration import audit_iteration
from intervalns.auditor.table import Request, audit_table
from intervalns.graph.nodes import Code
from intervalns.graph.sides import NotAnIteration
from intervalns.model.doubts import Doubt, Unreadable
from intervalns.readers.iterations import read, schedule_of_readings
from intervalns.readers.rows import Table
from intervalns.readers.schedules import ScheduleOptions, schedule_from, step_count
from intervalns.results.audit import Audit, Subject

_WAY_ON = {
    "read": "run the function itself, with `run`",
    "traced": "run a function that is the iteration alone, or audit its table with `coeffs`",
}


def audit_ways(
    codes: Sequence[Code], table: Table | None, request: Request, naming: ScheduleOptions
) -> Audit:
    """Code that is read, in each way that it can run. The figures are those of the first."""
    audits = [
        audit_code(c, Subject(c.name, c.origin, "read"), table, request, naming) for c in codes
    ]
    findings, roundings = [], []
    for code, each in zip(codes, audits, strict=True):
        for finding in each.findings:
            is_common = all(finding in other.findings for other in audits)
            own = replace(finding, message=f"{code.condition}, {finding.message}")
            findings.append(finding if is_common else own)
        roundings += [rounding._replace(condition=code.condition) for rounding in each.roundings]
    shown = next((each for each in audits if each.doubt), audits[0])
    distinct = {finding.message: finding for finding in findings}
    return replace(shown, findings=tuple(distinct.values()), roundings=tuple(roundings))


def audit_code(
    code: Code, subject: Subject, table: Table | None, request: Request, naming: ScheduleOptions
) -> Audit:
    """`table` is what is known of the rows without following the code."""
    try:
        reading = read(code)
        steps = {len(each.rows) for each in reading.iterations}
        if naming.get("safety") is None and step_count(naming.get("steps")) in (None, *steps):
            return audit_iteration(reading, subject, request)
        # The options ask about rows that the code, as it stands, does not apply.
        changed = schedule_from(schedule_of_readings([reading]), **naming)
        if request.sigma_max is None:
            request = request._replace(sigma_max=reading.iterations[0].greatest)
        return replace(audit_table(changed, request), subject=subject)
    except NotAnIteration as fault:
        if finding := surroundings.not_an_iteration(code, fault):
            return Audit(None, (finding,), "iteration", subject=subject)
        doubt = Doubt("form", fault.place, f"{fault.reason}, though no matrix tried came out wrong")
    except Unreadable as error:
        doubt = error.doubt
    doubt = doubt._replace(remedy=doubt.remedy or _WAY_ON[subject.how])
    return Audit(None, (), subject=subject, doubt=doubt, table=table.rows if table else ())

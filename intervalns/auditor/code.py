"""The audit of a user's code: as a whole iteration if it can be followed, and else undecided."""

from dataclasses import replace

from intervalns.auditor import surroundings
from intervalns.auditor.iteration import audit_iteration
from intervalns.auditor.request import Request
from intervalns.auditor.table import audit_table
from intervalns.graph.nodes import Code, Unreadable
from intervalns.graph.sides import NotAnIteration
from intervalns.readers.iterations import read, schedule_of_reading
from intervalns.readers.rows import Table
from intervalns.readers.schedules import ScheduleOptions, schedule_from, step_count
from intervalns.results.audit import Audit, Subject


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
        changed = schedule_from(schedule_of_reading(reading), **naming)
        if request.sigma_max is None:
            request = request._replace(sigma_max=reading.iterations[0].greatest)
        return replace(audit_table(changed, request), subject=subject)
    except NotAnIteration as fault:
        if finding := surroundings.not_an_iteration(code, fault):
            return Audit(None, (finding,), "iteration", subject=subject)
        reason = f"line {fault.line} {fault.reason}, though no matrix tried came out wrong"
    except Unreadable as doubt:
        reason = str(doubt)
    return Audit(None, (), subject=subject, reason=reason, table=table.rows if table else ())

"""Assertions for users' own test suites."""

from collections.abc import Callable
from typing import Any

from intervalns.commands.audit import audit
from intervalns.commands.certify import certify
from intervalns.readers.schedules import Source
from intervalns.render.audit import report as audit_report
from intervalns.render.certify import report
from intervalns.results.audit import Audit
from intervalns.results.decision import Decision


def assert_band(schedule: Source, **options: Any) -> Decision:
    """Raise `AssertionError` unless the claim is proved. The options are those of `certify`.

    The failure gives the rows that were read, a witness, and the band that would be true.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    decision = certify(schedule, **options)
    if not decision:
        raise AssertionError(report(decision))
    return decision


def assert_audit(schedule: Source | Callable[..., Any], **options: Any) -> Audit:
    """Raise `AssertionError` unless the audit passes. The options are those of `audit`.

    The failure says what is wrong and what to do. An undecided audit fails too.
    """
    __tracebackhide__ = True
    result = audit(schedule, **options)
    if not result:
        raise AssertionError(audit_report(result, []))
    return result

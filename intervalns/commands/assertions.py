"""An assertion for users' own test suites."""

from typing import Any

from intervalns.commands.certify import certify
from intervalns.render.certify import report
from intervalns.results.decision import Decision
from intervalns.sources.schedules import Source


def assert_band(schedule: Source, **options: Any) -> Decision:
    """Raise `AssertionError` unless the claim is proved. The options are those of `certify`.

    The failure gives the rows that were read, a witness, and the band that would be true.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    decision = certify(schedule, **options)
    if not decision:
        raise AssertionError(report(decision))
    return decision

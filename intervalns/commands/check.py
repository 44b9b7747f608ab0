"""`check`: are these certificates valid, and are they about this schedule?"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from intervalns import checker
from intervalns.gate import file_name
from intervalns.model.claims import Certificate, Verdict
from intervalns.model.errors import InputError, Undecided
from intervalns.model.files import PathLike, reading
from intervalns.model.messages import Progress, silent
from intervalns.model.schedule import Schedule
from intervalns.readers.certificates import difference, verdict_on, verified
from intervalns.readers.schedules import ScheduleOptions, Source, load_schedule
from intervalns.results.decision import Checked, Results

Given = PathLike | Certificate
Outcome = tuple[Checked, Verdict | None]
"""A file's result, and its verdict on whether the schedule meets a target."""


def check(
    paths: Given | Iterable[Given],
    schedule: Source = None,
    *,
    expect: Verdict | None = None,
    progress: Progress = silent,
    **naming: Unpack[ScheduleOptions],
) -> Results[Checked]:
    """Re-validate certificates, certificate files, and the .json files under folders.

    If a schedule is named, a certificate about other digits, steps or operations is not valid.
    With `expect="proved"`, nor is one that does not prove that the schedule meets its target.
    """
    if expect not in (None, "proved", "refuted"):
        raise InputError("`expect` must be proved or refuted")
    wanted = None
    if schedule is not None or any(value is not None for value in naming.values()):
        wanted = load_schedule(schedule, **naming)
    listed = paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    groups = [_found(given) for given in listed]
    if not groups:
        raise InputError("name at least one certificate or folder")
    results: Results[Checked] = Results()
    total = sum(map(len, groups))
    for group in groups:
        outcomes = []
        for number, each in enumerate(group, len(results) + 1):
            progress(f"certificate {number} of {total}")
            outcomes.append(_check(each, wanted))
        results += _as_expected(outcomes, expect)
    return results


def _found(given: Given) -> Sequence[Path | Certificate]:
    if isinstance(given, Certificate):
        return [given]
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"expected a certificate or a path, not {type(given).__name__}")
    with reading():
        return checker.find(Path(given))


def _check(given: Path | Certificate, schedule: Schedule | None) -> Outcome:
    name = file_name(given) if isinstance(given, Certificate) else str(given)
    try:
        certificate = verified(given)
    except checker.Rejected as reason:
        return Checked(name, False, None, f"INVALID: {reason}", reason.code), None
    try:
        change = difference(certificate.claim, schedule) if schedule else None
    except (InputError, Undecided) as error:
        change = f"it cannot be matched with the schedule: {error}"
    if change:
        return Checked(name, False, None, f"STALE: {change}", "stale"), None
    result = Checked(name, True, certificate.verdict, checker.statement(certificate))
    return result, verdict_on(schedule, certificate)


def _as_expected(outcomes: list[Outcome], expect: Verdict | None) -> Iterator[Checked]:
    """A file with no verdict, such as a floor, passes only if another in its folder does."""
    backed = any(verdict == expect for _, verdict in outcomes)
    for result, verdict in outcomes:
        if not result or expect in (None, verdict) or (backed and verdict is None):
            yield result
        else:
            message = f"UNEXPECTED: the schedule's target is not {expect} by a {result.message}"
            yield replace(result, valid=False, message=message, code="unexpected")

"""`check`: are these certificates valid, and are they about this schedule?"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from intervalns import checker
from intervalns.gate import file_name
from intervalns.model.claims import Certificate, Verdict
from intervalns.model.errors import InputError
from intervalns.model.files import PathLike, reading
from intervalns.model.messages import Progress, silent
from intervalns.model.schedule import Schedule
from intervalns.readers.certificates import difference, verified
from intervalns.readers.schedules import ScheduleOptions, Source, load_schedule
from intervalns.results.decision import Checked, Results

Given = PathLike | Certificate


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
    A refutation is valid too, unless `expect="proved"`.
    """
    if expect not in (None, "proved", "refuted"):
        raise InputError("`expect` must be proved or refuted")
    wanted = None
    if schedule is not None or any(value is not None for value in naming.values()):
        wanted = load_schedule(schedule, **naming)
    found = _found(paths)
    results: Results[Checked] = Results()
    for number, each in enumerate(found, 1):
        progress(f"certificate {number} of {len(found)}")
        results.append(_check(each, wanted, expect))
    return results


def _found(paths: Given | Iterable[Given]) -> list[Path | Certificate]:
    found: list[Path | Certificate] = []
    for given in paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]:
        if isinstance(given, Certificate):
            found.append(given)
        elif isinstance(given, str | os.PathLike):
            with reading():
                found += checker.find(Path(given))
        else:
            raise InputError(f"expected a certificate or a path, not {type(given).__name__}")
    if not found:
        raise InputError("name at least one certificate or folder")
    return found


def _check(given: Path | Certificate, schedule: Schedule | None, expect: Verdict | None) -> Checked:
    name = file_name(given) if isinstance(given, Certificate) else str(given)
    try:
        certificate = verified(given)
    except checker.Rejected as reason:
        return Checked(name, False, None, f"INVALID: {reason}", reason.code)
    if schedule and (change := difference(certificate.claim, schedule)):
        return Checked(name, False, None, f"STALE: {change}", "stale")
    verdict, statement = certificate.verdict, checker.statement(certificate)
    if expect and verdict != expect:
        return Checked(name, False, verdict, f"UNEXPECTED: a {statement}", "unexpected")
    return Checked(name, True, verdict, statement)

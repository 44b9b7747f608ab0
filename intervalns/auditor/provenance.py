"""Findings about where a table's digits came from: tables are copied, and copies drift."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import zip_longest

from intervalns.model.exact import text
from intervalns.model.messages import count
from intervalns.model.schedule import Row, Schedule
from intervalns.readers import catalogue
from intervalns.results.audit import Finding

Change = tuple[int, Fraction, Fraction]
"""A row's index, the number in the user's table, and the published one."""

_FLOAT_NOISE = Fraction(1, 10**12)
_CHANGES_SHOWN = 6


def findings(schedule: Schedule) -> Iterator[Finding]:
    rows = schedule.rows[:1] if len(set(schedule.rows)) == 1 else schedule.rows
    candidates = []
    for name in catalogue.names():
        published = catalogue.entry(name).table.rows
        if len(rows) == len(published) or 1 < len(rows) < len(published):
            candidates.append((_changes(rows, published), name))
    for changes, name in sorted(candidates, key=lambda candidate: len(candidate[0])):
        entry = catalogue.entry(name)
        prefix = f"the first {len(rows)} rows of " if len(rows) < len(entry.table.rows) else ""
        if _only_rounded(rows, changes):
            if name != schedule.name or entry.note:
                copy = "a rounded copy of " if changes else ""
                message = f"this is {copy}{prefix}{name} ({entry.source}). {entry.note}"
                yield Finding("catalogue", "note", message.rstrip(". "))
            return
        if _few(rows, changes):
            listed = "; ".join(
                f"row {index + 1} has {text(ours)} for {text(theirs)}"
                for index, ours, theirs in changes[:_CHANGES_SHOWN]
            )
            if len(changes) > _CHANGES_SHOWN:
                listed += "; ..."
            message = (
                f"this is {prefix}{name} with {count(len(changes), 'number')} changed: {listed}"
            )
            remedy = f"if that was not meant, copy them again from {entry.source}"
            yield Finding("near-catalogue", "warning", message, remedy)
            return


def _changes(rows: tuple[Row, ...], published: tuple[Row, ...]) -> list[Change]:
    return [
        (index, ours, theirs)
        for index, pair in enumerate(zip(rows, published, strict=False))
        for ours, theirs in zip_longest(*pair, fillvalue=Fraction(0))
        if abs(ours - theirs) > _FLOAT_NOISE
    ]


def _only_rounded(rows: tuple[Row, ...], changes: list[Change]) -> bool:
    """Whether rounding to the table's own number of places, three or more, explains them all."""
    fitting = (n for n in range(3, 12) if all(10**n % c.denominator == 0 for r in rows for c in r))
    half_unit = Fraction(1, 2 * 10 ** next(fitting, 12))
    return all(abs(ours - theirs) <= half_unit for _, ours, theirs in changes)


def _few(rows: tuple[Row, ...], changes: list[Change]) -> bool:
    """At most half of the numbers. A row changed throughout is a new design, not a slip."""
    changed = [index for index, _, _ in changes]
    kept = all(changed.count(index) < len(row) for index, row in enumerate(rows))
    return kept and 2 * len(changes) <= sum(map(len, rows))

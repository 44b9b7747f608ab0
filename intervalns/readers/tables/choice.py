"""Taking the one table that is meant from a survey, with its steps, or saying why not."""

import os
from collections.abc import Iterable

from intervalns.model.errors import InputError
from intervalns.model.messages import count, quote
from intervalns.model.schedule import MAX_STEPS, Row
from intervalns.readers.rows import Table
from intervalns.readers.tables.data import Unsettled, is_number
from intervalns.readers.tables.shapes import rows_of
from intervalns.readers.tables.survey import Count, Entry, Survey

Aliases = dict[tuple[Row, ...] | Unsettled, list[Entry]]

_REMEDY = 'Pass the values as `coeffs="a,b,c;a,b,c"`, or print them into a text file and name that'


def choose(survey: Survey, path: str, name: str | None) -> Table:
    """The only table that answers to the name, or without a name the only candidate."""
    candidates = _aliases(survey, (entry for entry in survey.entries if entry.candidate))
    found = candidates if name is None else _aliases(survey, _matches(survey.entries, name))
    if not found:
        missing = "no table of coefficients" if name is None else f"nothing called {quote(name)}"
        raise InputError(f"found {missing}. {_listing(candidates) if candidates else _REMEDY}")
    known = [rows for rows in found if not isinstance(rows, Unsettled)]
    if known and len(found) > 1:
        raise InputError(f"found several tables. {_listing(found)}")
    rows, entries = next(iter(found.items()))
    label = _printable(entries[0].name)
    if isinstance(rows, Unsettled):
        subject = label or "the table"
        raise InputError(f"cannot read {subject}: line {rows.line} {rows.reason}. {_REMEDY}")
    steps, note = _steps(survey, rows, entries, candidates.get(rows, []))
    title = ":".join(filter(None, [os.path.basename(path), label]))
    norm = max((entry.norm for entry in entries if entry.norm), default=None)
    return Table(rows, steps, title, f"{path}, line {entries[0].line}{note}", norm)


def _aliases(survey: Survey, entries: Iterable[Entry]) -> Aliases:
    """Entries by the rows that they hold, in the order of the file."""
    tables: Aliases = {}
    causes: dict[tuple[int, str], Unsettled] = {}
    for entry in sorted(entries, key=lambda entry: entry.line):
        rows = rows_of(entry.value, entry.line, survey.budget)
        if isinstance(rows, Unsettled):
            rows = causes.setdefault((rows.line, rows.reason), rows)
        tables.setdefault(rows, []).append(entry)
    return tables


def _matches(entries: list[Entry], name: str) -> list[Entry]:
    """By the whole name; failing that by a part of it, or by a line."""
    whole = [entry for entry in entries if entry.name == name]
    part = [e for e in entries if f".{name}." in f".{e.name}." or name == str(e.line)]
    last = [entry for entry in part if entry.name.endswith(f".{name}")]
    if any(entry.candidate or isinstance(entry.value, Unsettled) for entry in whole):
        return whole
    return [entry for entry in part if entry.candidate] or whole or last


def _steps(
    survey: Survey, rows: tuple[Row, ...], chosen: list[Entry], aliases: list[Entry]
) -> tuple[int | None, str]:
    """The steps if the nearest evidence agrees on them, and what to tell the user."""
    own, shared = ([c for entry in entries for c in entry.counts] for entries in (chosen, aliases))
    evidence: list[Count] = (
        [c for c in own if c.firm]
        or [c for c in shared if c.firm]
        or (own or shared) + survey.loose
    )
    if not evidence:
        return None, "; no step count read" if len(rows) == 1 else ""
    first = evidence[0].value
    lines = sorted({c.line for c in evidence})
    if is_number(first) and all(is_number(c.value) and c.value == first for c in evidence):
        if first.denominator != 1 or not 1 <= first <= MAX_STEPS:
            raise InputError(f"line {lines[0]}: steps must be a whole number from 1 to {MAX_STEPS}")
        return int(first), f"; line {lines[0]} gives {count(int(first), 'step')}"
    places = f"{'lines' if lines[1:] else 'line'} {', '.join(map(str, lines[:5]))}"
    return None, f"; the step count on {places} is not clear, so set `steps`"


def _listing(tables: Aliases) -> str:
    known = [item for item in tables.items() if not isinstance(item[0], Unsettled)]
    unknown = [item for item in tables.items() if isinstance(item[0], Unsettled)]
    shown = known[:20] + unknown[:3]
    lines = ["Choose one as FILE:NAME or FILE:LINE"]
    for rows, entries in shown:
        names = list(dict.fromkeys(_printable(entry.name) or "(no name)" for entry in entries))
        if isinstance(rows, Unsettled):
            about = f"cannot be read: line {rows.line} {rows.reason}"
        else:
            about = count(len(rows), "row")
            about += "".join(f"; also {alias}" for alias in names[1:2] if len(alias) < 50)
        lines.append(f"  {names[0]} (line {entries[0].line}): {about}")
    if len(tables) > len(shown):
        lines.append(f"  and {len(tables) - len(shown)} more")
    return "\n".join(lines)


def _printable(name: str) -> str:
    return name if name.isprintable() and len(name) <= 100 else quote(name)

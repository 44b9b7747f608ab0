"""The published schedules, by name, each with its source."""

import json
import os
from functools import cache
from typing import Any, NamedTuple

from intervalns.model.exact import exact
from intervalns.readers.rows import Table, read_rows, with_safety


class Published(NamedTuple):
    """A schedule, with any safety factor applied exactly, and where its digits were read."""

    table: Table
    title: str
    source: str
    note: str


@cache
def _records() -> dict[str, Any]:
    with open(os.path.join(os.path.dirname(__file__), "catalogue.json"), "rb") as file:
        records: dict[str, Any] = json.load(file)
    return records


def names() -> list[str]:
    """Every name that `--schedule` knows."""
    return list(_records())


@cache
def entry(name: str) -> Published:
    record = _records()[name]
    rows = read_rows(record["rows"])
    guarded = record.get("safety_rows", 0)
    rows = (*(with_safety(r, exact(record["safety"])) for r in rows[:guarded]), *rows[guarded:])
    table = Table(rows, record["steps"], name, record["source"])
    return Published(table, record["title"], record["source"], record.get("note", ""))


def hint(name: str) -> str:
    """What someone who typed an unknown name may have meant."""
    from difflib import get_close_matches

    close = get_close_matches(name.lower().replace("_", "-")[:100], names(), n=3)
    return f"Did you mean {' or '.join(close)}?" if close else f"Known: {', '.join(names())}"

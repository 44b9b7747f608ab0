"""From the ways of naming a schedule to one `Schedule`."""

import os
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, TypedDict, Unpack

from intervalns.model.errors import InputError
from intervalns.model.exact import Number, exact, text, whole
from intervalns.model.messages import quote
from intervalns.model.schedule import MAX_STEPS, Extend, Row, Schedule
from intervalns.sources.rows import Table, read_rows, with_safety

Rows = str | Iterable[Any]
Source = Schedule | os.PathLike[str] | Rows | None
"""A catalogue name, `FILE` or `FILE:NAME`, rows of odd coefficients, or a `Schedule`."""

DEFAULT = "muon"
DEFAULT_STEPS = 5


class ScheduleOptions(TypedDict, total=False):
    """The keywords with which every function, like every command, names a schedule."""

    coeffs: Rows | None
    poly: Rows | None
    steps: int | str | None
    extend: Extend | None
    safety: Number | None


_KEYWORDS = frozenset(ScheduleOptions.__annotations__)


def load_schedule(schedule: Source = None, **options: Unpack[ScheduleOptions]) -> Schedule:
    """The schedule that the options name; by default Muon's triple for five steps."""
    if unknown := options.keys() - _KEYWORDS:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    coeffs, poly = options.get("coeffs"), options.get("poly")
    steps, extend, safety = options.get("steps"), options.get("extend"), options.get("safety")
    if (schedule is not None) + (coeffs is not None) + (poly is not None) > 1:
        raise InputError("give only one of `schedule`, `coeffs` and `poly`")
    odd = poly is None
    if isinstance(schedule, Schedule):
        table = Table(schedule.rows, schedule.steps, schedule.name, schedule.origin)
        odd, extend = schedule.odd, extend or schedule.extend
    elif poly is not None:
        rows = read_rows(poly)
        table = Table(rows, len(rows), "polynomial")
    elif coeffs is not None:
        table = Table(read_rows(coeffs))
    elif schedule is None or isinstance(schedule, str | os.PathLike):
        table = _named(DEFAULT if schedule is None else schedule)
    else:
        table = Table(read_rows(schedule))
    if steps is None:
        steps = table.steps or (len(table.rows) if len(table.rows) > 1 else DEFAULT_STEPS)
    if safety is not None:
        table = _guarded(table, exact(safety, "safety"), odd)
    count = whole(steps, "steps", 1, MAX_STEPS)
    return Schedule(table.rows, count, extend, odd, table.name, table.origin)


def _guarded(table: Table, safety: Fraction, odd: bool) -> Table:
    if safety <= 0:
        raise InputError("safety must be positive")
    rows: list[Row] = [with_safety(row, safety, odd) for row in table.rows]
    return table._replace(rows=tuple(rows), name=f"{table.name} with safety {text(safety)}")


def _named(name: str | os.PathLike[str]) -> Table:
    from intervalns.sources import catalogue

    if isinstance(name, str) and name in catalogue.names():
        return catalogue.entry(name).table
    spec = os.fspath(name)
    path, colon, inner = spec.rpartition(":")
    if os.path.exists(spec) or not colon:
        path, inner = spec, ""
    if not os.path.exists(path):
        raise InputError(f"no schedule or file is called {quote(path)}. {catalogue.hint(path)}")
    from intervalns.sources.tables import read_file

    table = read_file(path, inner or None, None).table
    assert table is not None
    return table


def load_several(
    sources: Iterable[Source] | str | None, default: list[str], naming: ScheduleOptions
) -> list[Schedule]:
    """The schedules named, and one more if `coeffs` or `poly` is given; else the default ones."""
    single = isinstance(sources, str | Schedule | os.PathLike)
    listed: list[Source] = [sources] if single else list(sources or ())
    typed = naming.get("coeffs") is not None or naming.get("poly") is not None
    stepping: ScheduleOptions = {**naming, "coeffs": None, "poly": None}
    loaded = [load_schedule(s, **stepping) for s in listed or ([] if typed else default)]
    return [*loaded, load_schedule(**naming)] if typed else loaded


def odd_schedule(schedule: Source, **naming: Unpack[ScheduleOptions]) -> Schedule:
    """The schedule, which must have a meaning on matrices."""
    loaded = load_schedule(schedule, **naming)
    if not loaded.odd:
        raise InputError("a step on a matrix is an odd polynomial: give `coeffs`, not `poly`")
    return loaded

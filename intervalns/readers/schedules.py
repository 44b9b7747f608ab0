"""From the ways of naming a schedule to one `Schedule`."""

import os
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, TypedDict, Unpack

from intervalns.model.errors import InputError
from intervalns.model.exact import Number, exact, text, whole
from intervalns.model.files import split_name
from intervalns.model.messages import quote
from intervalns.model.schedule import MAX_STEPS, Extend, Row, Schedule
from intervalns.readers.rows import Found, Table, read_rows, with_safety

Rows = str | Iterable[Any]
Source = Schedule | os.PathLike[str] | Rows | None
"""A catalogue name, `FILE` or `FILE:NAME`, rows of odd coefficients, or a `Schedule`.

A function or an optimizer may stand for it too, and is then run.
"""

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
    """The schedule that the options name; by default Muon's triple for five steps.

    For a file with an iteration, these are the rows that its code really applies.
    """
    return schedule_from(find(schedule, **options), **options)


def find(
    schedule: Source, callers: bool = False, /, **options: Unpack[ScheduleOptions]
) -> Schedule | Found:
    """What the source holds, before `steps`, `extend` and `safety` are applied to it.

    With `callers`, a file's iterations come with their callers.
    """
    if unknown := options.keys() - _KEYWORDS:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    coeffs, poly, steps = options.get("coeffs"), options.get("poly"), options.get("steps")
    if (schedule is not None) + (coeffs is not None) + (poly is not None) > 1:
        raise InputError("give only one of `schedule`, `coeffs` and `poly`")
    if isinstance(schedule, Schedule):
        return schedule
    if is_live(schedule):
        from intervalns.readers.live.optimizers import schedule_of_live

        return schedule_of_live(schedule, step_count(steps))
    if poly is not None:
        rows = read_rows(poly)
        return Found(Table(rows, len(rows), "polynomial"))
    if coeffs is None and (schedule is None or isinstance(schedule, str | os.PathLike)):
        return _named(DEFAULT if schedule is None else schedule, step_count(steps), callers)
    return Found(Table(read_rows(schedule if coeffs is None else coeffs)))


def is_live(thing: object) -> bool:
    """Whether it is a function, a torch optimizer or an optax transformation."""
    is_transformation = getattr(thing, "_fields", None) == ("init", "update")
    return callable(thing) or is_transformation or hasattr(thing, "param_groups")


def step_count(steps: int | str | None) -> int | None:
    """The option `steps`, if it was given."""
    return None if steps is None else whole(steps, "steps", 1, MAX_STEPS)


def schedule_from(found: Schedule | Found, **options: Unpack[ScheduleOptions]) -> Schedule:
    """The schedule of what was found, with `steps`, `extend` and `safety` applied."""
    if isinstance(found, Found) and found.codes:
        from intervalns.readers.iterations import schedule_of_codes

        found = schedule_of_codes(found.codes)
    extend, safety = options.get("extend"), options.get("safety")
    if isinstance(found, Schedule):
        table: Table | None = Table(found.rows, found.steps, found.name, found.origin)
        odd, extend, kernel = found.odd, extend or found.extend, found.kernel
    else:
        table, odd, kernel = found.table, options.get("poly") is None, None
    assert table is not None
    own_steps = table.steps or (len(table.rows) if len(table.rows) > 1 else DEFAULT_STEPS)
    if safety is not None:
        from intervalns.model.adapting import for_other_rows

        table = _with_safety(table, exact(safety, "safety"), odd)
        kernel = kernel and for_other_rows(kernel)
    steps = step_count(options.get("steps")) or own_steps
    return Schedule(table.rows, steps, extend, odd, table.name, table.origin, kernel)


def _with_safety(table: Table, safety: Fraction, odd: bool) -> Table:
    if safety <= 0:
        raise InputError("safety must be positive")
    rows: list[Row] = [with_safety(row, safety, odd) for row in table.rows]
    return table._replace(rows=tuple(rows), name=f"{table.name} with safety {text(safety)}")


def _named(name: str | os.PathLike[str], steps: int | None, callers: bool) -> Found:
    from intervalns.readers import catalogue

    if isinstance(name, str) and name in catalogue.names():
        return Found(catalogue.entry(name).table)
    path, inner = split_name(name)
    if not os.path.exists(path):
        raise InputError(f"no schedule or file is called {quote(path)}. {catalogue.hint(path)}")
    from intervalns.readers.tables import read_file

    return read_file(path, inner or None, steps, callers)


def several(sources: Iterable[Source] | Schedule | os.PathLike[str] | None) -> list[Source]:
    """One source, or any number of them."""
    if isinstance(sources, str | Schedule | os.PathLike) or is_live(sources):
        return [sources]
    return list(sources or ())


def load_several(
    sources: Iterable[Source] | str | None, default: list[str], naming: ScheduleOptions
) -> list[Schedule]:
    """The schedules named, and one more if `coeffs` or `poly` is given; else the default ones."""
    listed = several(sources)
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

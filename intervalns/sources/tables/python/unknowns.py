"""The kinds of unknown value, and how they arise from other values."""

from collections.abc import Sequence
from dataclasses import dataclass

from intervalns.sources.tables.values import Items, Unknown, Value, is_number, is_passed


class Inexact(Exception):
    """An operation is not followed. Any argument is the `Unknown` to blame, or a reason."""


class Changed(Unknown):
    """A list, dict or array that some line changes in place. It holds the original first."""


class Instance(Unknown):
    """An instance of one of the file's classes."""


class Namespace(Unknown):
    """What `globals()` returns."""


@dataclass(frozen=True, eq=False)
class Imported(Unknown):
    """Something from another module, by its full name."""

    reason: str = "takes it from another file"
    name: str = ""


def is_computed(value: Value) -> bool:
    """Whether the value is unknown for a better reason than that it comes from a caller."""
    return isinstance(value, Unknown) and not value.passed


def failed(
    line: int,
    causes: Sequence[Value],
    held: Sequence[Value],
    error: Inexact | None = None,
    passed: bool = False,
) -> Unknown:
    """The result of an operation that is not followed, blamed on the error or the first cause."""
    blamed = error.args if error else ()
    if blamed and isinstance(blamed[0], str):
        return Unknown(line, blamed[0], tuple(held), passed)
    cause = next(filter(is_computed, (*blamed, *causes)), Unknown(line))
    return Unknown(cause.line, cause.reason, tuple(held), passed)


def item_of(value: Value, line: int) -> Unknown:
    """Some item of a sequence."""
    if isinstance(value, Unknown):
        return Unknown(value.line, value.reason, (value,), value.passed)
    held = tuple(value) if isinstance(value, Items | tuple) else value
    return Unknown(line, "gives it a new value in each turn of a loop", (held,), passed=True)


def first_unknown(value: Value) -> Unknown | None:
    """The value if it is unknown, or else its first unknown item."""
    items = value[:256] if isinstance(value, Items | tuple) else [value]
    return next((item for item in items if isinstance(item, Unknown)), None)


def either(values: list[Value], line: int, reason: str) -> Value:
    """One of several values."""
    first = values[0]
    if all(v is first or (is_number(v) and is_number(first) and v == first) for v in values):
        return first
    return blurred(values, line, reason)


def blurred(values: list[Value], line: int, reason: str) -> Unknown:
    """One of these values, or perhaps another.

    It holds first the earliest number among them, by which a changed `a`, `b` or `c` is still
    recognised as part of a row.
    """
    firsts = (v.holds[0] if isinstance(v, Unknown) and v.holds else v for v in values)
    number = [value for value in firsts if is_number(value)][:1]
    return Unknown(line, reason, (*number, *values), all(map(is_passed, values)))

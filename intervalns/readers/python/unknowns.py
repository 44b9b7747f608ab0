"""How unknown values arise from other values, and which line is blamed for them."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from intervalns.readers.tables.values import Cause, Unknown, Value, is_passed


class Inexact(Exception):
    """An operation is not followed. Any argument is the value to blame, or a reason."""


class NotFollowed(Exception):
    """A traced call has this unknown value for its result."""

    def __init__(self, unknown: Unknown) -> None:
        self.unknown = unknown


@dataclass(frozen=True, eq=False)
class Imported(Unknown):
    """Something built in or from another module, by its full name."""

    name: str = ""


class Namespace(Unknown):
    """What `globals()` returns. It holds the scope."""


def imported(name: str, line: int) -> Imported:
    return Imported(line, f"takes {name[:60]} from another file", name=name)


def name_of(value: Value) -> str:
    return value.name if isinstance(value, Imported) else ""


def held(values: Iterable[Value]) -> tuple[Value, ...]:
    """What these values may be, each once. An unknown one stands for those that it holds.

    Of what cannot be changed, a few are enough to tell whether it is a table.
    """
    known, samples = {}, 0
    for value in values:
        for part in value.holds if type(value) is Unknown else (value,):
            if type(part) in _UNCHANGING and (samples := samples + 1) > _SAMPLES:
                continue
            known[id(part)] = part
    known.pop(id(None), None)
    return tuple(known.values())


class Some(tuple[Value, ...]):
    """Held by an unknown sequence: what its items may be, at any depth."""


def some(items: Iterable[Value]) -> Some:
    flat = (part for item in held(items) for part in (item if isinstance(item, Some) else [item]))
    return Some(held(flat))


@dataclass(eq=False)
class MadeFrom:
    """Held by an unknown value that was computed from this one, and shares nothing with it."""

    source: Value


_UNCHANGING = {int, bool, Fraction, str, MadeFrom}
_SAMPLES = 6


def derived(
    line: int, sources: Iterable[Value], holds: Iterable[Value] = (), reason: str = ""
) -> Unknown:
    """A result that is not followed. Without a reason of its own, a source is to blame."""
    unknown = [source for source in sources if isinstance(source, Unknown)]
    if reason or not unknown:
        cause: Cause = "data" if any(each.cause == "data" for each in unknown) else ""
        return Unknown(line, reason or "is computed at run time", held(holds), cause=cause)
    blamed = min(unknown, key=lambda each: (not each.cause, each.passed))
    passed = all(map(is_passed, unknown))
    return Unknown(blamed.line, blamed.reason, held(holds), passed, inherited(blamed))


def inherited(source: Unknown) -> Cause:
    return "branch" if source.cause == "dtype" else source.cause


def failed(line: int, error: Inexact, sources: Iterable[Value], holds: Iterable[Value]) -> Unknown:
    """The result of an operation that raised `Inexact`."""
    reason = next((part for part in error.args if type(part) is str), "")
    blamed = [part for part in error.args if isinstance(part, Unknown)]
    return derived(line, blamed or sources, [*holds, *held(blamed)], reason)


def uncounted(count: Value, holds: Iterable[Value] = ()) -> Inexact:
    """The error for a sequence whose length is not known."""
    if not isinstance(count, Unknown):
        return Inexact()
    cause: Cause = "data" if count.cause == "data" else "count"
    return Inexact(Unknown(count.line, count.reason, held(holds), count.passed, cause))

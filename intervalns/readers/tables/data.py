"""What a file can hold, whatever its kind."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias, TypeGuard

from intervalns.readers.tables.budget import NO_EXACT_VALUE, Budget, literal


@dataclass(frozen=True, eq=False)
class Unsettled:
    """A value that the text alone does not settle. `reason` completes "line N ...".

    `holds` has the values that it may be or contain. A `passed` value only hands on what a caller
    or another place gives, so it is not one more table.
    """

    line: int
    reason: str
    holds: tuple["Data", ...] = ()
    passed: bool = False


class Fields(dict[str, "Data"]):
    """Values by name, each with its line: a mapping, a scope, or the arguments of a call."""

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}

    def put(self, key: str, value: "Data", line: int) -> None:
        self[key], self.lines[key] = value, line


Data: TypeAlias = (
    int | Fraction | str | tuple["Data", ...] | list["Data"] | Fields | Unsettled | None
)


def is_number(value: object) -> TypeGuard[int | Fraction]:
    return type(value) in (int, Fraction)


def number(digits: str, line: int, budget: Budget) -> Fraction | Unsettled:
    value = literal(digits, budget)
    return Unsettled(line, NO_EXACT_VALUE) if value is None else value


def within(value: Data, budget: Budget, seen: set[int]) -> Iterator[Data]:
    """The value, and the containers and unknowns that it may hold, if their ids are not `seen`."""
    stack = [value]
    while stack:
        value = stack.pop()
        if isinstance(value, list | tuple | dict | Unsettled) and id(value) not in seen:
            seen.add(id(value))
            yield value
            parts = value.holds if isinstance(value, Unsettled) else value
            budget.spend(1 + len(parts) // 4)
            stack.extend(parts.values() if isinstance(parts, dict) else parts)

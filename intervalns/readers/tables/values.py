"""What a file can hold, whatever its kind, and the limit on the work of reading it.

A value is an int, a Fraction, a str, None, a tuple, a list, `Fields` or `Unknown`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, TypeGuard

from intervalns.model.errors import InputError
from intervalns.model.exact import exact

Value = Any

Cause = Literal["", "count", "data", "branch", "dtype"]
"""What is not known: a loop's length, a matrix's numbers, a branch's test, or which dtype it is."""

MAX_DEPTH = 100
MAX_WORK = 600_000


@dataclass(frozen=True, eq=False)
class Unknown:
    """A value that the text alone does not settle. `reason` completes "line N ...".

    `holds` has the values that it may be or contain. A `passed` value only hands on what a caller
    or another place gives, so it is not one more table.
    """

    line: int
    reason: str = "is computed at run time"
    holds: tuple[Value, ...] = ()
    passed: bool = False
    cause: Cause = ""


class Fields(dict[str, Value]):
    """Values by name, each with its line: a mapping, a scope, or the arguments of a call."""

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}

    def put(self, key: str, value: Value, line: int) -> None:
        self[key], self.lines[key] = value, line


class Budget:
    """The work left for one file. A unit is about one value made or looked at."""

    def __init__(self) -> None:
        self.left = MAX_WORK

    def spend(self, units: int = 1) -> None:
        self.left -= units
        if self.left < 0:
            raise InputError(
                f"reading it is past the limit of {MAX_WORK} operations. "
                "Put the iteration or the table in a file of its own"
            )


def is_number(value: Value) -> TypeGuard[int | Fraction]:
    return type(value) in (int, Fraction)


def is_passed(value: Value) -> bool:
    return isinstance(value, Unknown) and value.passed


def literal(digits: str, line: int, budget: Budget) -> Fraction | Unknown:
    """A number from its digits. One that has no exact value matters only if a table uses it."""
    budget.spend(2 + len(digits) // 20)
    try:
        number = exact(digits.replace("_", ""))
    except InputError:
        budget.spend(100)
        return Unknown(line, "has a number that is not finite, or has too many digits")
    budget.spend(bits(number) // 100)
    return number


def bits(number: int | Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def within(value: Value, budget: Budget, seen: set[int]) -> Iterator[Value]:
    """The value, and the containers and unknowns that it may hold, if their ids are not `seen`."""
    stack = [value]
    while stack:
        value = stack.pop()
        if isinstance(value, list | tuple | dict | Unknown) and id(value) not in seen:
            seen.add(id(value))
            yield value
            parts = value.holds if isinstance(value, Unknown) else value
            budget.spend(1 + len(parts) // 4)
            stack.extend(parts.values() if isinstance(parts, dict) else parts)

"""Places in a user's code, and the record of why some code could not be followed."""

import re
from typing import Literal, NamedTuple

from intervalns.model.errors import IntervalnsError, Undecided


class Place(NamedTuple):
    """A line of a file. It is `elsewhere` if the report is about another file."""

    file: str
    line: int
    elsewhere: bool = False

    def __str__(self) -> str:
        file = re.sub(r".*site-packages[/\\]", "", self.file)
        return f"line {self.line}" + (f" of {file}" if self.elsewhere else "")


DoubtCode = Literal[
    "run-time", "count", "branch", "data", "calls", "operation", "framework", "form", "unbounded",
    "result", "path", "rounding", "raises", "unconfirmed", "limit", "training",
]  # fmt: skip
"""docs/audit.md says what each means."""


class Doubt(NamedTuple):
    """`cause` completes "line 7 ...", or with no place "it ...". `remedy` leads to a verdict."""

    code: DoubtCode
    place: Place | None
    cause: str
    remedy: str = ""

    @property
    def why(self) -> str:
        return f"{self.place or 'it'} {self.cause}"

    def __str__(self) -> str:
        remedy = self.remedy[:1].upper() + self.remedy[1:]
        return f"{self.why}. {remedy}" if remedy else self.why


class Unreadable(Undecided):
    """The code does something that cannot be followed. `name` says whose code it is."""

    def __init__(self, doubt: Doubt, name: str = "") -> None:
        super().__init__(doubt, name)
        self.doubt, self.name = doubt, name

    def __str__(self) -> str:
        return f"{self.name}: {self.doubt}" if self.name else str(self.doubt)


def unreadable(code: DoubtCode, place: Place | None, cause: str, remedy: str = "") -> Unreadable:
    return Unreadable(Doubt(code, place, cause, remedy))


class Refuses(IntervalnsError):
    """The code itself raises an exception on this input. `cause` completes "line 7 ..."."""

    def __init__(self, place: Place | None, cause: str) -> None:
        super().__init__(place, cause)
        self.place, self.cause = place, cause

    def __str__(self) -> str:
        return f"{self.place or 'it'} {self.cause}"


class Skips(IntervalnsError):
    """On this input the code goes past the iteration, as an optimizer does for a bias."""

"""The values of a program that is being read.

Numbers, strings, tuples and ranges are Python's own, with a Fraction for each float. Whatever can
change is in a `Cell`, so that the two sides of a branch can be tried in turn.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from intervalns.readers.tables.values import Value

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

UNSET: Value = object()


class Cell:
    """A place for a value, with the line that put it there."""

    __slots__ = ("line", "value")

    def __init__(self) -> None:
        self.value: Value = UNSET
        self.line = 0


class List(Cell):
    """A list. Its value is a tuple, or unknown."""


class Dict(Cell):
    """A dict. Its value is a dict that is never changed, or unknown.

    A `group` is one of an optimizer's parameter groups, which may have further keys.
    """

    def __init__(self, lines: Mapping[Value, int], group: bool) -> None:
        super().__init__()
        self.lines, self.group = dict(lines), group


class Default(int):
    """A whole number that is only a default, with the line that gives it."""

    line: int

    def __new__(cls, number: int, line: int) -> Self:
        made = super().__new__(cls, number)
        made.line = line
        return made


def as_default(value: Value, line: int) -> Value:
    return Default(value, line) if type(value) is int else value


@dataclass(eq=False)
class Scope:
    """Names and their values: a module, a call, a comprehension, a class or an instance."""

    name: str
    parent: "Scope | None" = None
    cells: dict[str, Cell] = field(default_factory=dict)
    comprehension: bool = False

    def cell(self, name: str) -> Cell:
        if name not in self.cells:
            self.cells[name] = Cell()
        return self.cells[name]

    def get(self, name: str) -> Value:
        return self.cells[name].value if name in self.cells else UNSET

    def find(self, name: str) -> Cell | None:
        """The variable that a name means here."""
        scope: Scope | None = self
        while scope:
            if (cell := scope.cells.get(name)) and cell.value is not UNSET:
                return cell
            scope = scope.parent
        return None


@dataclass(eq=False)
class Class(Scope):
    """A class of the file. `annotated` are the fields that a dataclass would take."""

    bases: list[Value] = field(default_factory=list)
    annotated: list[str] = field(default_factory=list)

    def lineage(self) -> list["Class"]:
        """The class, then those of its ancestors that the file defines."""
        lineage = [self]
        for each in lineage:
            lineage += [b for b in each.bases if isinstance(b, Class) and b not in lineage]
        return lineage

    def member(self, name: str, start: int = 0) -> Value:
        values = (each.get(name) for each in self.lineage()[start:])
        return next((value for value in values if value is not UNSET), UNSET)


@dataclass(eq=False, kw_only=True)
class Instance(Scope):
    of: Class


@dataclass(eq=False)
class Function:
    """A function of the file. `decorators` are as written, and `owner` is a method's class."""

    node: Definition
    name: str
    scope: Scope
    defaults: dict[str, Value]
    decorators: list[str]
    owner: Class | None


@dataclass(eq=False)
class Partial:
    """A function with some of its arguments, as a bound method is."""

    function: Value
    args: tuple[Value, ...]
    keywords: dict[str, Value] = field(default_factory=dict)


@dataclass(eq=False)
class Method:
    """A method of a value that is no instance of the file's classes."""

    owner: Value
    name: str


@dataclass(eq=False)
class Super:
    """What `super()` gives in a method of a class."""

    instance: Instance
    within: Class


@dataclass(eq=False)
class Endless:
    """An iterator that gives some items once, and then the others for ever."""

    first: tuple[Value, ...]
    repeated: tuple[Value, ...]


def parameters(node: Definition) -> list[ast.arg]:
    """Those with names of their own, the positional ones first."""
    return [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]

"""The values of a program that is being read, and how unknown ones arise from others.

Numbers, strings, tuples and ranges are Python's own, with a Fraction for each float. Whatever can
change is in a `Cell`, so that the two sides of a branch can be tried in turn.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from types import EllipsisType
from typing import Self, TypeAlias

from intervalns.model.doubts import Doubt, DoubtCode, Place
from intervalns.operations.cells import UNSET, Cell, Unset
from intervalns.operations.tensors import Tensor

Key: TypeAlias = int | str | tuple["Key", ...] | None
Entries: TypeAlias = dict[Key, "Value"]
"""What a `Dict` holds. It is replaced, and never changed."""
Keywords: TypeAlias = dict[str, "Value"]
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_RUN_TIME = "is computed at run time"
_SAMPLES = 6
_KERAS_WITHIN = re.compile(r"^keras\.(?:src\.(?:backend\.)?)?ops\.(?:numpy\.)?")
"""How Keras's own files name the functions that `keras.ops` calls."""


class Variable(Cell["Value"]):
    """What a name or an attribute means."""


class List(Cell["Value"]):
    """Its value is a tuple, or unknown."""


class Stream(List):
    """A generator, or what `zip` and `map` give. It holds the items that are left."""


class Dict(Cell["Value"]):
    """Its value is `Entries`, or unknown. `lines` has the line of each key.

    A `group` is one of an optimizer's parameter groups, which may have further keys.
    """

    factory: Value = None
    """What a `defaultdict` calls for a key that it lacks."""

    def __init__(self, lines: Mapping[Key, int], group: bool) -> None:
        super().__init__()
        self.lines, self.group = dict(lines), group


class Default(int):
    """A whole number that is only a default, with the line that gives it."""

    place: Place

    def __new__(cls, number: int, at: Place) -> Self:
        made = super().__new__(cls, number)
        made.place = at
        return made


def as_default(value: Value, at: Place) -> Value:
    return Default(value, at) if type(value) is int else value


@dataclass(frozen=True, eq=False)
class Slice:
    start: Value
    stop: Value
    step: Value


@dataclass(eq=False)
class Endless:
    """An iterator that gives some items once, and then the others for ever."""

    first: tuple[Value, ...]
    repeated: tuple[Value, ...]
    started: Variable = field(default_factory=Variable)


@dataclass(frozen=True, eq=False)
class Switch:
    """A context manager or a decorator that gives a setting this value. Unnamed, it is idle."""

    name: str = ""
    value: Value = None


@dataclass(eq=False)
class Scope:
    """Names and their values: a module, a call, a comprehension, a class or an instance."""

    name: str
    parent: Scope | None = None
    cells: dict[str, Variable] = field(default_factory=dict)
    comprehension: bool = False

    def cell(self, name: str) -> Variable:
        if name not in self.cells:
            self.cells[name] = Variable()
        return self.cells[name]

    def get(self, name: str) -> Value | Unset:
        return self.cells[name].value if name in self.cells else UNSET

    def find(self, name: str) -> Value | Unset:
        """What a name means here."""
        value = self.get(name)
        return self.parent.find(name) if value is UNSET and self.parent else value

    def values(self) -> Keywords:
        return {name: c.value for name, c in self.cells.items() if c.value is not UNSET}


@dataclass(eq=False)
class Class(Scope):
    """A class of the file. `annotated` are the fields that a dataclass would take."""

    bases: list[Value] = field(default_factory=list)
    annotated: list[str] = field(default_factory=list)

    def lineage(self) -> list[Class]:
        """The class, then those of its ancestors that the file defines."""
        lineage = [self]
        for each in lineage:
            lineage += [b for b in each.bases if isinstance(b, Class) and b not in lineage]
        return lineage

    def member(self, name: str, start: int = 0) -> Value | Unset:
        values = (each.get(name) for each in self.lineage()[start:])
        return next((value for value in values if value is not UNSET), UNSET)


@dataclass(eq=False, kw_only=True)
class Instance(Scope):
    """`made_with` has the arguments and the keywords that its class was called with."""

    of: Class
    made_with: tuple[list[Value], Keywords] | None = None


@dataclass(eq=False)
class Function:
    """A function of the file. `decorators` are as written, and `owner` is a method's class.

    Its decorators set some `switches` around it, or put a `wrapper` in its place.
    """

    node: Definition
    name: str
    place: Place
    scope: Scope
    defaults: Keywords
    decorators: list[str]
    owner: Class | None
    switches: tuple[Switch, ...] = ()
    wrapper: Value = None

    @property
    def parameters(self) -> list[ast.arg]:
        """Those with names of their own, the positional ones first."""
        return [*self.node.args.posonlyargs, *self.node.args.args, *self.node.args.kwonlyargs]


@dataclass(eq=False)
class Partial:
    """A function with some of its arguments, as a bound method is."""

    function: Value
    args: tuple[Value, ...]
    keywords: Keywords = field(default_factory=dict)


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


@dataclass(frozen=True, eq=False)
class Unknown:
    """A value that the text alone does not settle. `holds` has those that it may be or contain.

    A `passed` one only hands on what a caller or another place gives. One that is `of_matrix`
    depends on the numbers in the traced matrix.
    """

    doubt: Doubt
    holds: tuple[Value, ...] = ()
    passed: bool = False
    of_matrix: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Imported(Unknown):
    """Something built in or from another module, by its full name."""

    name: str


@dataclass(frozen=True, eq=False, kw_only=True)
class WeightName(Unknown):
    """As a key, it is the weight's `index`."""

    index: int


class Namespace(Unknown):
    """What `globals()` returns. It holds the scope."""


class Some(tuple["Value", ...]):
    """Held by an unknown sequence: what its items may be, at any depth."""


@dataclass(eq=False)
class MadeFrom:
    """Held by an unknown value that was computed from this one, and shares nothing with it."""

    source: Value


Value: TypeAlias = (
    Key | Fraction | range | frozenset[int] | EllipsisType | Slice | tuple["Value", ...] | Entries
    | List | Dict | Endless | Tensor | Scope | Function | Partial | Method | Super | Unknown
    | MadeFrom | Switch
)  # fmt: skip


CALLABLES = Function | Partial | Instance


class Inexact(Exception):
    """An operation is not followed. It may blame an operand, or have a cause of its own."""

    def __init__(
        self, blamed: object = None, cause: str = "", code: DoubtCode = "run-time"
    ) -> None:
        self.blamed = blamed if isinstance(blamed, Unknown) else None
        self.cause, self.code = cause, code


def unknown(
    at: Place, cause: str = _RUN_TIME, code: DoubtCode = "run-time", passed: bool = False
) -> Unknown:
    return Unknown(Doubt(code, at, cause), passed=passed)


def imported(name: str, at: Place) -> Imported:
    name = _KERAS_WITHIN.sub("keras.ops.", name)
    return Imported(Doubt("run-time", at, f"takes {name[:60]} from another file"), name=name)


def name_of(value: object) -> str:
    return value.name if isinstance(value, Imported) else ""


def is_passed(value: object) -> bool:
    return isinstance(value, Unknown) and value.passed


def held(values: Iterable[Value]) -> tuple[Value, ...]:
    """What these values may be, each once. An unknown one stands for those that it holds.

    Of what cannot be changed, a few are enough to tell whether it is a table.
    """
    known, samples = {}, 0
    for value in values:
        for part in value.holds if type(value) is Unknown else (value,):
            samples += (is_fixed := isinstance(part, int | Fraction | str | MadeFrom))
            if part is not None and not (is_fixed and samples > _SAMPLES):
                known[id(part)] = part
    return tuple(known.values())


def some(items: Iterable[Value]) -> Some:
    flat = (part for item in held(items) for part in (item if isinstance(item, Some) else [item]))
    return Some(held(flat))


def most_telling(values: Iterable[Unknown]) -> Unknown:
    """The one to blame: one with a particular cause, and else one that is not only handed on."""
    return min(values, key=lambda each: (each.doubt.code == "run-time", each.passed))


def derived(at: Place, sources: Iterable[Value], holds: Iterable[Value] = ()) -> Unknown:
    """A result that is not followed. Any unknown source is to blame."""
    unknowns = [source for source in sources if isinstance(source, Unknown)]
    doubt = most_telling(unknowns).doubt if unknowns else Doubt("run-time", at, _RUN_TIME)
    passed = bool(unknowns) and all(each.passed for each in unknowns)
    return Unknown(doubt, held(holds), passed, any(each.of_matrix for each in unknowns))


def failed(at: Place, error: Inexact, sources: Iterable[Value], holds: Iterable[Value]) -> Unknown:
    """The result of an operation that raised `Inexact`."""
    result = derived(
        at, [error.blamed] if error.blamed else sources, [*holds, *held([error.blamed])]
    )
    if error.cause:
        return Unknown(Doubt(error.code, at, error.cause), result.holds, False, result.of_matrix)
    return result


def uncounted(count: Value) -> Inexact:
    """The error for a sequence whose length is not known."""
    if not isinstance(count, Unknown) or count.of_matrix:
        return Inexact(count)
    return Inexact(Unknown(count.doubt._replace(code="count"), passed=count.passed))

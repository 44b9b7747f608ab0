"""What one pass over a module finds, and what it teaches the next pass."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from intervalns.sources.tables.python.outline import Definition, Outline, Repetition
from intervalns.sources.tables.python.scopes import Scope
from intervalns.sources.tables.python.unknowns import Changed, Namespace, is_computed
from intervalns.sources.tables.survey import Count, Survey, joined
from intervalns.sources.tables.values import Budget, Fields, Items, Unknown, Value, within

_CHANGES = "may change it in place"


@dataclass(eq=False)
class Loop:
    """A loop, with its items if they are known, and the numbers that scale a matrix in it."""

    node: Repetition
    scope: Scope
    items: Value
    count: Count | None
    factors: set[Fraction] = field(default_factory=set)


class Call(NamedTuple):
    """The arguments by parameter, and what any `*` or `**` may add to them."""

    arguments: Fields
    rest: Unknown | None
    loop: Loop | None


@dataclass(eq=False)
class Function:
    """A function of the file, whose body is evaluated once, after those that may call it."""

    node: Definition
    scope: Scope
    defaults: Fields
    calls: list[Call] = field(default_factory=list)
    given: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    visited: bool = False

    @property
    def name(self) -> str:
        """Its dotted name. An initialiser goes by the name of its class, as calls to it do."""
        return joined(self.scope.name, "" if self.node.name == "__init__" else self.node.name)

    @property
    def takes_self(self) -> bool:
        return any(arg.arg in ("self", "cls") for arg in self.node.args.args[:1])


def initialiser_of(scope: Scope) -> Function | None:
    variable = scope.variables.get("__init__")
    return variable.value if variable and isinstance(variable.value, Function) else None


@dataclass
class Lessons:
    """What holds from the start of a pass, though an earlier pass found it only later."""

    changed: dict[object, dict[str | None, int]] = field(default_factory=dict)
    """By birth, the lines that change a value: under a key for one entry, else under None."""
    reentered: set[Definition] = field(default_factory=set)
    """Functions that are called after their body was evaluated."""
    reflected: dict[str, int] = field(default_factory=dict)
    """Attributes that `setattr` may assign, with its line."""
    rewritten: int | None = None
    """A line with `exec` or `globals()`, which may assign any variable of the module."""

    def size(self) -> int:
        changes = sum(map(len, self.changed.values()))
        return changes + len(self.reentered) + len(self.reflected) + bool(self.rewritten)


class Program:
    """The state that all scopes share in one pass."""

    def __init__(self, outline: Outline, lessons: Lessons, budget: Budget) -> None:
        self.outline, self.lessons, self.budget = outline, lessons, budget
        self.pending: dict[Definition, Function] = {}
        self.methods: dict[str, list[Function]] = defaultdict(list)
        self.settled: dict[str, Value] = {}
        """The attributes that have one value in the whole file."""
        self.stored: dict[object, list[Value]] = defaultdict(list)
        """Whatever is stored under an attribute name, or into the values of one birth."""
        self.changes: list[tuple[Value, str | None, int]] = []
        self.table_defaults: set[str] = set()
        """The parameters whose default is a table."""
        self.loops: list[Loop] = []
        self.groups: list[tuple[str, Fields, ast.AST]] = []
        """Scopes and the keywords of calls, each with its name and node."""
        self.values: list[tuple[str, int, Value, bool]] = []
        """Other values: the name, the line, the value, and whether it is meant as a table."""
        self.runs: list[tuple[str, int, Value, Loop]] = []
        """The rows that loops run through, each with a name and a line."""

    def born(self, value: Items | Fields) -> Value:
        """A new mutable value, less whatever some line changes."""
        changes = self.lessons.changed.get(value.birth, {})
        stored = self.stored[value.birth]
        if None in changes:
            return Changed(changes[None], _CHANGES, (value, stored))
        if isinstance(value, Fields):
            for key, line in changes.items():
                unknown = Unknown(
                    line, _CHANGES, (value.get(str(key)), self.stored[value.birth, key])
                )
                value.put(str(key), unknown, value.lines.get(str(key), line))
        return value

    def change(self, target: Value, line: int, added: Value = None, key: Value = None) -> None:
        """Note that a line changes a value in place, perhaps by putting another into it."""
        if isinstance(target, Namespace):
            self.lessons.rewritten = line
        elif isinstance(target, Changed):
            self.stored[target.holds[0].birth].append(added)
        elif isinstance(target, Fields) and isinstance(key, str):
            self.stored[target.birth, key].append(added)
            self.changes.append((target, key, line))
        elif isinstance(target, Items | tuple | Fields | Unknown):
            self.changes.append((target, None, line))

    def learn(self) -> None:
        """Turn this pass's changes into lessons."""
        seen: set[int] = set()
        for target, key, line in self.changes:
            exactly = isinstance(target, Items | Fields)
            for value in [target] if exactly else within(target, self.budget, seen):
                if isinstance(value, Items | Fields) and value.birth is not None:
                    self.lessons.changed.setdefault(value.birth, {}).setdefault(key, line)

    def survey(self) -> Survey:
        """All that the pass found."""
        survey = Survey(self.budget)
        class_fields = []
        for prefix, fields, node in self.groups:
            start = len(survey.entries)
            firm = not isinstance(node, ast.Module)
            survey.loose += survey.add_fields(prefix, fields, firm=firm)
            if isinstance(node, ast.ClassDef):
                class_fields += [entry for entry in survey.entries[start:] if entry.candidate]
        for entry in class_fields:  # an instance may be given other steps than the default
            self.budget.spend(len(survey.loose))
            entry.counts += [Count(c.value, c.line, firm=True) for c in survey.loose]
        for name, line, value, meant in self.values:
            survey.add(name, line, value, meant=meant)
        # What overrides a default table is a table, whatever it is called.
        names = self.table_defaults | {entry.name.rpartition(".")[2] for entry in class_fields}
        for entry in survey.entries:
            if is_computed(entry.value):
                entry.candidate |= entry.name.rpartition(".")[2] in names
        runs = [(survey.add(name, line, rows), loop) for name, line, rows, loop in self.runs]
        stepping = {loop for entry, loop in runs if entry.candidate}
        stepping |= {loop for loop in self.loops if len(loop.factors) > 1}
        for entry, loop in runs:
            entry.looped = True
            entry.counts += self._counts(loop, stepping)
        for loop in self.loops:
            survey.loops += [(loop.factors, count) for count in self._counts(loop, stepping)]
        return survey

    def _counts(self, loop: Loop, stepping: set[Loop]) -> list[Count]:
        """The length of a loop, which is not the steps if its function has a second such loop."""
        if loop.count is None or loop not in stepping:
            return []
        self.budget.spend(len(stepping))
        alike = [other for other in stepping if other.scope is loop.scope and other.count]
        if len(alike) > 1 and loop.scope.parent:
            return [Count(None, other.node.lineno, firm=True) for other in alike]
        return [loop.count]

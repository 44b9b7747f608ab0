"""The values of a Python file that may be tables, in the form that all kinds of file share."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from intervalns.graph.nodes import Node
from intervalns.readers.python.memory import Memory, same
from intervalns.readers.python.objects import UNSET, Cell, Class, Default, Dict, List, Scope
from intervalns.readers.python.tensors import Constants, Tensor, constant
from intervalns.readers.python.unknowns import Inexact, MadeFrom, failed
from intervalns.readers.tables.shapes import names_table, term_names
from intervalns.readers.tables.survey import Survey, joined
from intervalns.readers.tables.values import Fields, Unknown, Value, is_number, is_passed

_BUILDERS = ("append", "insert", "extend", "zip", "repeat", "dict", "tensor", "array", "field")


@dataclass
class Unpacking:
    """Names that are assigned together, and the row that they take each time."""

    scope: Scope
    names: list[str]
    line: int
    over_rows: bool
    rows: list[Value] = field(default_factory=list)


class Offers:
    """Values are kept as they are, and read at the end, when every change to them is known."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.muted = 0
        """Above 0 in a loop over a table's rows, where each row is not one more table."""
        self.skipped: set[Cell] = set()
        """Variables that only hold one row after another."""
        self.replaced: dict[Cell, Unknown] = {}
        """Variables that were assigned again after they were used."""
        self._scopes: list[Scope] = []
        self._keywords: list[tuple[str, dict[str, Value], int]] = []
        self._values: list[tuple[str, int, Value, bool]] = []
        self._unpackings: dict[object, Unpacking] = {}
        self._defaults: set[str] = set()
        self._frozen: dict[int, tuple[Value, Value]] = {}

    def scope(self, scope: Scope) -> None:
        if not self.muted:
            self._scopes.append(scope)

    def value(self, name: str, line: int, value: Value, meant: bool = False) -> None:
        if not self.muted and isinstance(value, List | tuple | Dict | Constants):
            self._values.append((name, line, value, meant))

    def default(self, name: str, line: int, value: Value) -> None:
        self.value(name, line, value, names_table(name.rpartition(".")[2]))
        self._defaults.add(name)

    def call(self, name: str, line: int, args: list[Value], keywords: dict[str, Value]) -> None:
        if self.muted or name.lower().endswith(_BUILDERS):
            return
        self._keywords.append((name, keywords, line))
        spelled = len(args) > 2 and all(map(is_number, args[-3:]))
        for value in (*args, tuple(args[-3:]) if spelled else None):
            self.value(name, line, value)

    def unpack(self, scope: Scope, target: ast.Tuple | ast.List, row: Value, loop: object) -> None:
        """In a loop, the rows that the names take are one table."""
        names = [part.id for part in target.elts if isinstance(part, ast.Name)]
        if len(names) < max(2, len(target.elts)):
            self.value(scope.name, target.lineno, row)
            return
        fresh = Unpacking(scope, names, target.lineno, self.muted > 0)
        unpacking = self._unpackings.setdefault((target, loop or scope), fresh)
        unpacking.rows.append(row)
        unpacking.scope = scope
        self.skipped.update(map(scope.cell, names))

    def survey(self, near: str = "") -> Survey:
        """Of all the values, or only of those within a function and around it."""

        def wanted(name: str) -> bool:
            return name.startswith(near) or near.startswith(name)

        survey = Survey(self.memory.budget)
        for scope in (scope for scope in self._scopes if wanted(scope.name)):
            fields = Fields()
            for name, cell in scope.cells.items():
                if cell.value is not UNSET and cell not in self.skipped:
                    fields.put(name, self._freeze(self.replaced.get(cell, cell.value)), cell.line)
            if is_class := isinstance(scope, Class):  # an instance may be given other values
                self._defaults.update(joined(scope.name, name) for name in fields)
            survey.loose += survey.add_fields(
                scope.name, fields, firm=bool(scope.name) and not is_class
            )
        for name, keywords, line in self._keywords:
            if wanted(name):
                survey.loose += survey.add_fields(name, self._fields(keywords, {}, line))
        for name, line, value, meant in (*self._values, *self._unpacked()):
            if wanted(name):
                survey.add(name, line, self._freeze(value), meant=meant)
        # What overrides a default table is a table, whatever it is called.
        tables = {e.name for e in survey.entries if e.candidate} & self._defaults
        last_names = {name.rpartition(".")[2] for name in tables}
        for entry in survey.entries:
            if isinstance(entry.value, Unknown) and not entry.value.passed:
                entry.candidate |= entry.name.rpartition(".")[2] in last_names
        return survey

    def _unpacked(self) -> Iterator[tuple[str, int, Value, bool]]:
        lines = {unpacking.line for unpacking in self._unpackings.values()}
        for each in self._unpackings.values():
            rows: Value = tuple(each.rows)
            if not each.over_rows and all(same(rows[0], row) for row in rows):
                rows = rows[0]
            changed = [c for c in map(each.scope.cell, each.names) if c.line not in {0, *lines}]
            if any(map(is_passed, each.rows)):
                continue
            if changed:
                rows = Unknown(changed[0].line, "changes it after it was unpacked", (rows,))
            spelled = each.names[0] == "a" and each.names in term_names(each.names)
            name = joined(each.scope.name, ",".join(each.names))
            yield name, each.line, rows, spelled and len(each.names) > 2

    def _fields(self, entries: dict[Value, Value], lines: dict[Value, int], line: int) -> Fields:
        fields = Fields()
        for key, value in entries.items():
            if type(key) is not int or abs(key) < 10**9:
                fields.put(str(key), self._freeze(value), lines.get(key, line))
        return fields

    def _freeze(self, value: Value) -> Value:
        """The value as a document would hold it."""
        if isinstance(value, Default):
            return int(value)
        if value is None or is_number(value) or isinstance(value, str | bool):
            return value
        if id(value) not in self._frozen:
            self.memory.budget.spend(2)
            self._frozen[id(value)] = value, Unknown(1, passed=True)  # in case it contains itself
            self._frozen[id(value)] = value, self._converted(value)
        return self._frozen[id(value)][1]

    def _converted(self, value: Value) -> Value:
        try:
            match value:
                case tuple():
                    self.memory.budget.spend(len(value) // 4)
                    return tuple(map(self._freeze, value))
                case Dict(value=dict(entries)):
                    return self._fields(entries, value.lines, value.line)
                case dict():
                    return self._fields(value, {}, 1)
                case List() | Dict():
                    return self._freeze(value.value)
                case Unknown():
                    return replace(value, holds=tuple(map(self._freeze, value.holds)))
                case MadeFrom(source):
                    return self._freeze(source)
                case Constants():
                    return self._numbers(value.read())
                case Tensor(shape=()):
                    return constant(value.read())
        except Inexact as error:
            typed = self._numbers(value.entries, True) if isinstance(value, Constants) else None
            return failed(value.memory.line, error, [], [typed])
        return Unknown(1, passed=True)

    def _numbers(self, entries: Value, as_typed: bool = False) -> Value:
        """A table's numbers; or those that it was made from, by which it is known to be one."""
        self.memory.budget.spend(3)
        if not isinstance(entries, Node):
            return tuple(self._numbers(entry, as_typed) for entry in entries)
        while as_typed and entries.operands:
            entries = entries.operands[0]
        return entries.value if as_typed else constant(entries)

"""The values of a Python file that may be tables, in the form that all kinds of file share."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction

from intervalns.graph.constants import constant, entry
from intervalns.graph.nodes import Node, ancestors
from intervalns.model.doubts import Place, Unreadable
from intervalns.operations.cells import UNSET
from intervalns.operations.tensors import Tensor
from intervalns.readers.python.memory import inside, same
from intervalns.readers.python.state import Call, State, Watcher
from intervalns.readers.python.values import (
    Class,
    Default,
    Dict,
    Entries,
    Function,
    Imported,
    Key,
    Keywords,
    List,
    MadeFrom,
    Method,
    Partial,
    Scope,
    Unknown,
    Value,
    Variable,
    is_passed,
    unknown,
)
from intervalns.readers.tables.data import Data, Fields, Unsettled, is_number
from intervalns.readers.tables.shapes import names_table, term_names
from intervalns.readers.tables.survey import Survey, joined

_BUILDERS = ("append", "insert", "extend", "zip", "repeat", "dict", "tensor", "array", "field")
_NO_TABLE = Unsettled(1, "holds no row of coefficients", passed=True)


@dataclass
class _Unpacking:
    """Names that are assigned together, and the row that they take each time."""

    scope: Scope
    names: list[str]
    line: int
    over_rows: bool
    rows: list[Value] = field(default_factory=list)


class TableFinder(Watcher):
    """Values are kept as they are, and read at the end, when every change to them is known."""

    def __init__(self, state: State) -> None:
        self._state, self._scopes = state, [state.module]
        self._keywords: list[tuple[str, Keywords, int]] = []
        self._values: list[tuple[str, int, Value, bool]] = []
        self._unpackings: dict[object, _Unpacking] = {}
        self._defaults: set[str] = set()
        self._skipped: set[Variable] = set()
        """Variables that only hold one row after another, or one term of a row."""
        self._replaced: dict[Variable, Unknown] = {}
        """Variables that were assigned again after they were used."""
        self._used: dict[int, Value] = {}
        self._frozen: dict[int, tuple[Value, Data]] = {}

    @property
    def _over_rows(self) -> bool:
        """In a loop over a table's rows, each row is not one more table."""
        return any(isinstance(turn.item, List | tuple) for turn in self._state.turns)

    def _offer(self, name: str, line: int, value: Value, meant: bool = False) -> None:
        if isinstance(value, List | tuple | Dict | Tensor) and not self._over_rows:
            self._values.append((name, line, value, meant))

    def made(self, thing: Function | Partial | Scope, at: Place) -> None:
        if isinstance(thing, Scope) and not self._over_rows:
            self._scopes.append(thing)
        elif isinstance(thing, Function):
            for parameter in (each for each in thing.parameters if each.arg in thing.defaults):
                self._defaults.add(name := joined(thing.name, parameter.arg))
                default = thing.defaults[parameter.arg]
                self._offer(name, parameter.lineno, default, names_table(parameter.arg))

    def produced(self, value: Value, at: Place) -> None:
        self._offer(self._state.scope.name, at.line, value)

    def calling(self, call: Call) -> None:
        if not isinstance(call.callee, Unknown | Method | Class) or self._over_rows:
            return
        own = call.callee.name if isinstance(call.callee, Imported | Method | Class) else ""
        if not own.lower().endswith(_BUILDERS):
            name = joined(self._state.scope.name, own.rpartition(".")[2])
            self._keywords.append((name, call.keywords, call.at.line))
            spelled = len(call.args) > 2 and all(map(is_number, call.args[-3:]))
            for value in (*call.args, tuple(call.args[-3:]) if spelled else None):
                self._offer(name, call.at.line, value)

    def given_up(self, operands: list[Value], result: Unknown) -> None:
        self._used.update((id(v), v) for v in operands if isinstance(v, Fraction | List | tuple))

    def assigning(self, target: ast.expr, value: Value) -> None:
        scope, turns = self._state.scope, self._state.turns
        match target:
            case ast.Name(name):
                if turns and target is getattr(turns[-1].loop, "target", None) and self._over_rows:
                    self._skipped.add(scope.cell(name))
                self._note_replaced(scope.cell(name), value, self._state.at(target))
            case ast.Subscript(slice=ast.Constant(str(key))) if names_table(key):
                self._offer(key, target.lineno, value, meant=True)
            case ast.Tuple(parts) | ast.List(parts) if not scope.comprehension:
                names = [part.id for part in parts if isinstance(part, ast.Name)]
                if len(names) < max(2, len(parts)):
                    self._offer(scope.name, target.lineno, value)
                    return
                # In a loop, the rows that the names take are one table.
                occasion = target, turns[-1].breaks if turns else scope
                fresh = _Unpacking(scope, names, target.lineno, self._over_rows)
                unpacking = self._unpackings.setdefault(occasion, fresh)
                unpacking.rows.append(value)
                unpacking.scope = scope
                self._skipped.update(map(scope.cell, names))

    def _note_replaced(self, cell: Variable, new: Value, at: Place) -> None:
        old = cell.value
        if isinstance(old, List | tuple) and isinstance(new, Unknown) and not new.passed:
            self._replaced[cell] = Unknown(new.doubt, (old,))
        elif old is not UNSET and id(old) in self._used and not same(old, new):
            again = unknown(at, "assigns it again after it was used")
            self._replaced[cell] = replace(again, holds=(old, new))

    def survey(self, near: str = "") -> Survey:
        """Of all the values, or only of those within a function and around it."""

        def wanted(name: str) -> bool:
            return name.startswith(near) or near.startswith(name)

        survey = Survey(self._state.memory.budget)
        for scope in (scope for scope in self._scopes if wanted(scope.name)):
            fields = Fields()
            for name, value in scope.values().items():
                if (cell := scope.cell(name)) not in self._skipped:
                    fields.put(name, self._freeze(self._replaced.get(cell, value)), cell.place.line)
            if is_class := isinstance(scope, Class):  # an instance may be given other values
                self._defaults.update(joined(scope.name, name) for name in fields)
            firm = bool(scope.name) and not is_class
            survey.loose += survey.add_fields(scope.name, fields, firm=firm)
        for name, keywords, line in self._keywords:
            if wanted(name):
                survey.loose += survey.add_fields(name, self._fields(keywords, {}, line))
        for name, line, value, meant in (*self._values, *self._unpacked()):
            if wanted(name):
                survey.add(name, line, self._freeze(value), meant=meant)
        # What overrides a default table is a table, whatever it is called.
        tables = {each.name for each in survey.entries if each.candidate} & self._defaults
        last_names = {name.rpartition(".")[2] for name in tables}
        for each in survey.entries:
            if isinstance(each.value, Unsettled) and not each.value.passed:
                each.candidate |= each.name.rpartition(".")[2] in last_names
        return survey

    def _unpacked(self) -> Iterator[tuple[str, int, Value, bool]]:
        lines = {0, *(unpacking.line for unpacking in self._unpackings.values())}
        for each in self._unpackings.values():
            if any(map(is_passed, each.rows)):
                continue
            is_one_row = not each.over_rows and all(same(each.rows[0], row) for row in each.rows)
            rows = each.rows[0] if is_one_row else tuple(each.rows)
            for cell in map(each.scope.cell, each.names):
                if cell.place.line not in lines:
                    changed = unknown(cell.place, "changes it after it was unpacked")
                    rows = replace(changed, holds=(rows,))
            spelled = each.names[0] == "a" and each.names in term_names(each.names)
            name = joined(each.scope.name, ",".join(each.names))
            yield name, each.line, rows, spelled and len(each.names) > 2

    def _fields(self, entries: Entries | Keywords, lines: dict[Key, int], line: int) -> Fields:
        fields = Fields()
        for key, value in entries.items():
            if type(key) is not int or abs(key) < 10**9:
                fields.put(str(key), self._freeze(value), lines.get(key, line))
        return fields

    def _freeze(self, value: Value) -> Data:
        """The value as a document would hold it."""
        if value is None or isinstance(value, int | Fraction | str):
            return int(value) if isinstance(value, Default) else value
        if id(value) not in self._frozen:
            self._state.memory.budget.spend(2)
            self._frozen[id(value)] = value, _NO_TABLE  # in case it contains itself
            self._frozen[id(value)] = value, self._converted(value)
        return self._frozen[id(value)][1]

    def _converted(self, value: Value) -> Data:
        match value:
            case tuple():
                self._state.memory.budget.spend(len(value) // 4)
                return tuple(map(self._freeze, value))
            case Dict(value=dict(entries)):
                return self._fields(entries, value.lines, value.place.line)
            case dict():
                return self._fields(value, {}, 1)
            case List() | Dict():
                return self._freeze(inside(value))
            case Unknown(doubt, holds, passed):
                line = doubt.place.line if doubt.place else 1
                return Unsettled(line, doubt.cause, tuple(map(self._freeze, holds)), passed)
            case MadeFrom(source):
                return self._freeze(source)
            case Tensor() if value.storage.value is not UNSET:
                return self._array(value)
        return _NO_TABLE

    def _array(self, array: Tensor) -> Data:
        """Its numbers. If they are not known, those that it was made from show it to be a table."""
        origin = array.storage.first
        if origin is None or origin.op in ("identity", "reshape"):
            return _NO_TABLE
        try:
            return self._numbers(array.read(), (), kept=True)
        except Unreadable as error:
            tables = [node for node in ancestors(origin) if node.op == "table"]
            typed = tuple(self._numbers(node, (), kept=False) for node in tables[:1])
            return Unsettled((error.doubt.place or origin.place).line, error.doubt.cause, typed)

    def _numbers(self, node: Node, index: tuple[int, ...], kept: bool) -> Data:
        self._state.memory.budget.spend(3)
        if len(index) == len(node.shape):
            return constant(entry(node, index), kept)
        return tuple(self._numbers(node, (*index, k), kept) for k in range(node.shape[len(index)]))

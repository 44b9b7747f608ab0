"""The interpreter, noting each value that it meets and that may be a table."""

import ast
from collections.abc import Iterable
from fractions import Fraction

from intervalns.readers.python.calls import Frame, Jumps
from intervalns.readers.python.memory import Memory, same
from intervalns.readers.python.objects import (
    Class,
    Definition,
    Function,
    Instance,
    List,
    Method,
    parameters,
)
from intervalns.readers.python.offers import Offers
from intervalns.readers.python.signs import last_name
from intervalns.readers.python.source import Source
from intervalns.readers.python.statements import Interpreter, Loop
from intervalns.readers.python.unknowns import Imported
from intervalns.readers.tables.shapes import names_table
from intervalns.readers.tables.survey import joined
from intervalns.readers.tables.values import Unknown, Value


class Offering(Interpreter):
    def __init__(self, source: Source, memory: Memory) -> None:
        super().__init__(source, memory)
        self.offers = Offers(memory)
        self._used: dict[int, Value] = {}

    def define(self, node: Definition) -> Function:
        function = super().define(node)
        for parameter in parameters(node):
            if parameter.arg in function.defaults:
                name, default = (
                    joined(function.name, parameter.arg),
                    function.defaults[parameter.arg],
                )
                self.offers.default(name, parameter.lineno, default)
        return function

    def define_class(self, node: ast.ClassDef) -> Class:
        self.offers.scope(made := super().define_class(node))
        return made

    def created(self, instance: Instance) -> None:
        self.offers.scope(instance)

    def leaving(self, frame: Frame) -> None:
        self.offers.scope(frame.scope)

    def calling(
        self, node: ast.Call, callee: Value, args: list[Value], keywords: dict[str, Value]
    ) -> None:
        if isinstance(callee, Imported | Method | Unknown | Class):
            self.offers.call(
                joined(self.scope.name, last_name(node.func)), node.lineno, args, keywords
            )

    def produced(self, value: Value, line: int) -> None:
        self.offers.value(self.scope.name, line, value)

    def assign(self, target: ast.expr, value: Value, line: int) -> None:
        if isinstance(target, ast.Tuple | ast.List) and not self.scope.comprehension:
            self.offers.unpack(self.scope, target, value, self.loops[-1][0] if self.loops else None)
        super().assign(target, value, line)

    def not_followed(
        self, error: Exception, line: int, sources: Iterable[Value], holds: Iterable[Value]
    ) -> Unknown:
        self._used.update((id(v), v) for v in sources if isinstance(v, Fraction | List | tuple))
        return super().not_followed(error, line, sources, holds)

    def set_item(self, owner: Value, key: Value, value: Value, line: int) -> None:
        if isinstance(key, str) and isinstance(owner, Unknown):
            self.offers.value(key, line, value, names_table(key))
        super().set_item(owner, key, value, line)

    def bind(self, name: str, value: Value, line: int) -> None:
        old = self.scope.get(name)
        if isinstance(old, List | tuple) and isinstance(value, Unknown) and not value.passed:
            self.offers.replaced[self.scope.cell(name)] = Unknown(value.line, value.reason, (old,))
        elif id(old) in self._used and not same(old, value):
            again = Unknown(line, "assigns it again after it was used", (old, value))
            self.offers.replaced[self.scope.cell(name)] = again
        super().bind(name, value, line)

    def turn(self, node: Loop, item: Value, breaks: Jumps) -> None:
        over_rows = isinstance(item, List | tuple)
        if over_rows and not isinstance(node, ast.While):
            self.offers.skipped.update(map(self.scope.cell, self.source.stored(node.target)))
        self.offers.muted += over_rows
        try:
            super().turn(node, item, breaks)
        finally:
            self.offers.muted -= over_rows

"""Assignments, and the tables that they leave in a scope or run through in a loop."""

import ast

from intervalns.sources.tables.python.calls import Calls
from intervalns.sources.tables.python.outline import dotted
from intervalns.sources.tables.python.program import Function
from intervalns.sources.tables.python.scopes import Scope, Variable
from intervalns.sources.tables.python.unknowns import Inexact, is_computed
from intervalns.sources.tables.shapes import term_names
from intervalns.sources.tables.survey import joined
from intervalns.sources.tables.values import Fields, Items, Unknown, Value, is_number, is_passed


class Assignments(Calls):
    def assign(
        self, pattern: ast.expr, whole: Value, line: int, source: ast.expr | None = None
    ) -> None:
        """Give a pattern its value. Without a `source` expression, it is a loop's own target."""
        for target, value in self.spread(pattern, whole):
            name = dotted(target)
            match target:
                case ast.Name():
                    self.bind(name, value, line)
                case ast.Attribute(owner, attribute):
                    self.value(owner)
                    self.program.stored[attribute].append(value)
                    self.bind(name if "." in name else f"_.{name}", value, line)
                case ast.Subscript(owner, index):
                    key = self.value(index)
                    self.program.change(self.value(owner), line, value, key)
                    if isinstance(key, str):
                        fields, prefix = Fields(), joined(self.scope.name, dotted(owner))
                        fields.put(key, value, line)
                        self.program.groups.append((prefix, fields, target))
                case ast.Tuple(parts) | ast.List(parts) if len(parts) > 1:
                    names = tuple(map(dotted, parts))
                    varies = isinstance(value, Unknown) and (not source or target is pattern)
                    if all(names) and not (varies and self._offer_run(names, source or target)):
                        self.scope.unpacked.setdefault(names, (line, value))

    def _offer_run(self, names: tuple[str, ...], source: ast.expr) -> bool:
        """Offer the rows that the names take in the turns of their loop, if those can be listed."""
        loop, outline = self.loop, self.program.outline
        if not loop or self.block[-1:] != (loop.node,) or isinstance(loop.node, ast.While):
            return False
        clause = ast.comprehension(loop.node.target, loop.node.iter, [], 0)
        try:
            rows: Value = tuple(self.each(source, [clause], loop.items))
        except Inexact:
            return False
        if not all(isinstance(r, Items | tuple) and all(map(is_number, r[:256])) for r in rows):
            return False
        watched = {*names, *map(dotted, ast.walk(clause.target))} - {""}
        if any(outline.stores[loop.node][name] > 1 for name in watched):
            rows = Unknown(loop.node.lineno, "starts a loop that changes its own rows", (rows,))
        elif names[0] in outline.repeated[loop.node]:
            rows = Unknown(loop.node.lineno, "starts a loop that may repeat each row", (rows,))
        name = joined(self.scope.name, ",".join(names))
        self.program.runs.append((name, source.lineno, rows, loop))
        return True

    def offer_variables(self) -> None:
        """Offer the values that the scope's variables are left with, singly and as unpacked."""
        scope, fields = self.scope, Fields()
        for name, variable in scope.variables.items():
            if not isinstance(variable.value, Function | Scope):
                fields.put(name, self.current(name, variable), variable.line)
            self._settle(name, variable)
        self.program.groups.append((scope.name, fields, scope.node))
        for names, (line, first) in scope.unpacked.items():
            row: Value = tuple(fields.get(name) for name in names)
            if unknown := next(filter(is_computed, row), None):
                row = Unknown(unknown.line, unknown.reason, (first,))
            elif any(map(is_passed, row)):
                continue
            abc = names[0].rpartition(".")[2] == "a" and list(names) in term_names(names)
            name = joined(scope.name, ",".join(names))
            self.program.values.append((name, line, row, abc and len(names) > 2))

    def _settle(self, name: str, variable: Variable) -> None:
        """Let other scopes read an attribute that is assigned here alone."""
        node, attribute = self.scope.node, name.rpartition(".")[2]
        if isinstance(node, ast.ClassDef):
            self.program.stored[name].append(variable.value)
            fixed = not node.decorator_list and not node.bases  # a dataclass takes arguments
        else:
            fixed = name == f"self.{attribute}" and getattr(node, "name", "") == "__init__"
        if fixed and list(self.program.outline.attributes.get(attribute, ())) == [node]:
            self.program.settled[attribute] = self.current(name, variable)

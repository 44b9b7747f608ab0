"""Assignments, and the comprehensions that make them for each item."""

import ast
from collections.abc import Sequence
from functools import partial

from intervalns.graph.nodes import Refuses
from intervalns.model.schedule import MAX_ROWS
from intervalns.readers.python import arrays, operators, subscripts
from intervalns.readers.python.expressions import Comprehension, Expressions
from intervalns.readers.python.objects import Dict, Scope
from intervalns.readers.python.tensors import Tensor
from intervalns.readers.python.unknowns import Inexact, MadeFrom, Namespace, derived, failed, some
from intervalns.readers.tables.values import Unknown, Value

LOOP_WORK = 4000


class Assignments(Expressions):
    def assign(self, target: ast.expr, value: Value, line: int) -> None:
        self.memory.budget.spend()
        match target:
            case ast.Name(name):
                self.bind(name, value, line)
            case ast.Attribute(owner, name):
                self.set_attribute(self.value(owner), name, value, line)
            case ast.Subscript(owner, index):
                self.set_item(self.value(owner), self.value(index), value, line)
            case ast.Starred(inner):
                self.assign(inner, value, line)
            case ast.Tuple(parts) | ast.List(parts):
                for part, item in zip(parts, self._unpacked(parts, value, line), strict=True):
                    self.assign(part, item, line)

    def _unpacked(self, parts: list[ast.expr], value: Value, line: int) -> Sequence[Value]:
        try:
            items = list(operators.listed(value, self.memory.budget))
            for place, part in enumerate(parts):
                if isinstance(part, ast.Starred):
                    rest = slice(place, len(items) - len(parts) + place + 1)
                    items[rest] = [self.memory.new_list(items[rest], line)]
            if len(items) != len(parts):
                raise Inexact(f"unpacks {len(items)} values into {len(parts)} names")
        except Inexact as error:
            return [failed(line, error, [value], self.memory.contents(value))] * len(parts)
        return items

    def set_item(self, owner: Value, key: Value, value: Value, line: int) -> None:
        try:
            if isinstance(owner, Tensor) and key in (Ellipsis, slice(None)):
                arrays.method(owner, "copy_", [value], {}, self.memory, line)
            else:
                subscripts.set_item(owner, key, value, self.memory, line)
        except (Inexact, Refuses):
            if (
                isinstance(owner, Namespace)
                or not isinstance(owner, Unknown)
                or not isinstance(key, str)
            ):
                self.change(owner, line, [value])
                return
            self.store_anywhere(key, value, line)
            doubt = Unknown(line, "may replace it")
            for each in owner.holds:
                if isinstance(each, Dict):
                    self.maybe(doubt, partial(self.set_item, each, key, value, line))

    def require_short(self, start: int) -> None:
        """Give up on a loop that has no traced matrix, such as training's, once it proves long."""
        if not self.memory.tracing and start - self.memory.budget.left > LOOP_WORK:
            raise Inexact("starts a loop that is too long to follow")

    def comprehension(self, node: Comprehension) -> Value:
        results: list[Value] = []
        unknown: list[Value] = []
        source = self.value(node.generators[0].iter)
        outer, self.scope = self.scope, Scope(self.scope.name, self.scope, comprehension=True)
        try:
            self._generate(node, node.generators, source, results, unknown)
        finally:
            self.scope = outer
        if isinstance(node, ast.DictComp):
            if not unknown and all(subscripts.is_key(key) for key, _ in results):
                return self.memory.new_dict(dict(results), node.lineno)
        elif not unknown and not isinstance(node, ast.SetComp):
            return self.memory.new_list(results, node.lineno)
        return derived(node.lineno, unknown, [some(results), MadeFrom(source)])

    def _generate(
        self,
        node: Comprehension,
        clauses: list[ast.comprehension],
        source: Value,
        results: list[Value],
        unknown: list[Value],
    ) -> None:
        """Add the elements to `results`, and whatever leaves their number open to `unknown`."""
        if not clauses:
            if isinstance(node, ast.DictComp):
                results.append((self.value(node.key), self.value(node.value)))
            else:
                results.append(self.value(node.elt))
            return
        clause, line = clauses[0], node.lineno

        def turn(item: Value) -> None:
            self.assign(clause.target, item, line)
            tests = [self.truth(self.value(test), line) for test in clause.ifs]
            unknown.extend(test for test in tests if isinstance(test, Unknown))
            if all(tests):
                inner = self.value(clauses[1].iter) if clauses[1:] else None
                self._generate(node, clauses[1:], inner, results, unknown)

        start = self.memory.budget.left
        try:
            for item in operators.listed(source, self.memory.budget):
                turn(item)
                if results and isinstance(results[-1], Unknown):
                    self.require_short(start)
                if unknown or len(results) > MAX_ROWS:
                    operators.limited(len(results), self.memory.budget)
                    raise Inexact(*unknown)
        except Inexact as error:
            unknown.append(doubt := failed(line, error, [source], self.memory.contents(source)))
            self.maybe(doubt, partial(turn, doubt))

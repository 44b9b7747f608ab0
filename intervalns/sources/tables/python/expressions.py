"""The value of an expression: exact, or else `Unknown`."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import dropwhile

from intervalns.sources.tables.python import operators, subscripts
from intervalns.sources.tables.python.library import USUAL_IMPORTS
from intervalns.sources.tables.python.outline import dotted
from intervalns.sources.tables.python.program import Function, Loop, Program
from intervalns.sources.tables.python.scopes import Block, Scope, Variable
from intervalns.sources.tables.python.unknowns import (
    Changed,
    Imported,
    Inexact,
    Instance,
    blurred,
    either,
    failed,
    first_unknown,
    item_of,
)
from intervalns.sources.tables.shapes import term_names
from intervalns.sources.tables.values import (
    Fields,
    Items,
    Unknown,
    Value,
    is_number,
    is_passed,
    literal,
    within,
)

Comprehension = ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp

_CHOOSES = "chooses it at run time"
_VIEWS = ("T", "mT", "data", "flat")


class Expressions(ABC):
    """Evaluates the expressions of one scope."""

    def __init__(self, program: Program, scope: Scope, loop: Loop | None) -> None:
        self.program, self.budget, self.scope, self.loop = program, program.budget, scope, loop
        self.block: Block = ()
        self.reads: list[Variable] = []
        self._temporary: dict[str, Value] = {}  # the variables of comprehensions and lambdas
        self._repeats = 1  # how often the comprehensions around this point will come to it

    @abstractmethod
    def call(self, node: ast.Call, discarded: bool = False) -> Value:
        """The result of a call."""

    def bind(self, name: str, value: Value, line: int) -> None:
        self.scope.bind(name, value, line, self.block, name in self.program.outline.mentions)

    def offer(self, value: Value, line: int, if_known: bool = False) -> None:
        """Let a value that has no name of its own be a candidate."""
        if isinstance(value, Items | tuple | Fields) or (
            isinstance(value, Unknown) and not if_known
        ):
            self.program.values.append((self.scope.name, line, value, False))

    def value(self, node: ast.expr) -> Value:
        self.budget.spend()
        line = node.lineno
        match node:
            case ast.Name(name):
                return self._variable(name, line)
            case ast.Constant(constant):
                if isinstance(constant, float):
                    return literal(self.program.outline.digits(node), line, self.budget)
                return constant
            case ast.Attribute(owner):
                return self.attribute(self.value(owner), node)
            case ast.Call():
                return self.call(node)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return self.operate(op, self.value(left), self.value(right), node)
            case ast.UnaryOp(ast.USub(), operand):
                value = self.value(operand)
                return -value if is_number(value) else self.operate(ast.Sub(), 0, value, node)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.value(operand)
            case ast.Tuple(parts):
                items = self.items(parts)
                return items if isinstance(items, Unknown) else tuple(items)
            case ast.List(parts):
                items = self.items(parts)
                return items if isinstance(items, Unknown) else self.made(Items(items, node), node)
            case ast.Dict(keys, parts):
                fields, rest = self.fields([key and self.value(key) for key in keys], parts, node)
                return failed(line, [rest], [fields, rest]) if rest else self.made(fields, node)
            case ast.Subscript(owner, ast.Slice(start, stop, stride)):
                value, ends = (
                    self.value(owner),
                    [e and self.value(e) for e in (start, stop, stride)],
                )
                return self.made(subscripts.sliced(value, ends, node, self.budget), node)
            case ast.Subscript(owner, index):
                value, loop = self.value(owner), self.loop.node if self.loop else None
                return subscripts.indexed(value, self.value(index), node, loop, self.budget)
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp() | ast.DictComp():
                return self._comprehension(node)
            case ast.IfExp(test, body, otherwise):
                if isinstance(truth := self.value(test), bool) and isinstance(test, ast.Compare):
                    return self.value(body if truth else otherwise)
                return either([self.value(body), self.value(otherwise)], line, _CHOOSES)
            case ast.BoolOp(values=parts):
                return either([self.value(part) for part in parts], line, _CHOOSES)
            case ast.NamedExpr(ast.Name(name), source):
                value = self.value(source)
                self.bind(name, Unknown(line, "assigns it inside an expression", (value,)), line)
                return value
            case ast.Lambda(signature, body):
                saved = self._temporary
                bound = [arg.arg for arg in ast.walk(signature) if isinstance(arg, ast.arg)]
                self._temporary = saved | dict.fromkeys(bound, Unknown(line, passed=True))
                value, self._temporary = self.value(body), saved
                return Unknown(line, holds=(value,))
        held = [
            self.value(part) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)
        ]
        return failed(line, [], held if isinstance(node, ast.Set | ast.Yield) else [])

    def made(self, value: Value, node: ast.AST) -> Value:
        """The value, unless it is new and some line changes it."""
        new = isinstance(value, Items | Fields) and value.birth is node
        return self.program.born(value) if new else value

    def _variable(self, name: str, line: int) -> Value:
        if name in self._temporary:
            return self._temporary[name]
        if variable := self.scope.find(name):
            self.reads.append(variable)
            return self.current(name, variable)
        return Imported(line, name=USUAL_IMPORTS.get(name, name))

    def current(self, name: str, variable: Variable) -> Value:
        """A variable's value, unless some other scope may assign it too."""
        outline, lessons, node = self.program.outline, self.program.lessons, self.scope.node
        line = outline.shared.get(name)
        if "." in name or (isinstance(node, ast.ClassDef) and name in self.scope.variables):
            attribute = name.rpartition(".")[2]
            line = outline.rival(attribute, node) or lessons.reflected.get(attribute)
        elif variable.module_level and not isinstance(variable.value, Unknown | Function | Scope):
            line = line or lessons.rewritten
        return blurred([variable.value], line, "may replace it") if line else variable.value

    def attribute(self, owner: Value, node: ast.Attribute) -> Value:
        name, path = node.attr, dotted(node)
        if "." in path and path in self.scope.variables:
            return self._variable(path, node.lineno)
        if isinstance(owner, Imported):
            return Imported(node.lineno, name=f"{owner.name}.{name}")
        own = isinstance(owner, Scope) or path in (f"self.{name}", f"cls.{name}")
        if own and name in self.program.settled:
            return self.program.settled[name]
        # What the file assigns to an attribute is a candidate where it is assigned.
        assigned = name in self.program.outline.attributes and isinstance(owner, Scope | Instance)
        held = (self.program.stored[name], owner if name in _VIEWS else None)
        return Unknown(node.lineno, holds=held, passed=assigned or is_passed(owner))

    def operate(self, op: ast.AST, left: Value, right: Value, node: ast.expr | ast.stmt) -> Value:
        error = None
        if not isinstance(left, Unknown) and not isinstance(right, Unknown):
            try:
                return self.made(operators.binary(op, left, right, node, self.budget), node)
            except Inexact as raised:
                error = raised
        elif isinstance(op, ast.Mult):
            self.scales(left, right)
        held = [value for value in (left, right) if isinstance(value, Items | tuple | Changed)]
        return failed(node.lineno, [left, right], [] if isinstance(op, ast.cmpop) else held, error)

    def scales(self, *factors: Value) -> None:
        """Note the numbers that multiply a matrix: they tell which loop applies a row."""
        if self.loop:
            self.loop.factors.update(abs(Fraction(f)) for f in factors if is_number(f))

    def items(self, parts: Sequence[ast.expr]) -> list[Value] | Unknown:
        """The items of a display or a call, with the starred ones spread."""
        values = [self.value(p.value if isinstance(p, ast.Starred) else p) for p in parts]
        items: list[Value] = []
        for part, value in zip(parts, values, strict=True):
            if not isinstance(part, ast.Starred):
                items.append(value)
                continue
            try:
                items += operators.listed(value, self.budget)
                operators.limited(len(items), self.budget)
            except Inexact as error:
                # Zeros after a row leave its polynomial as it was.
                kept = dropwhile(lambda item: is_number(item) and not item, reversed(values))
                return failed(part.lineno, [value], values, error, all(map(is_passed, kept)))
        return items

    def fields(
        self, keys: list[Value], parts: list[ast.expr], birth: ast.AST
    ) -> tuple[Fields, Unknown | None]:
        """The entries of a dict or the keywords of a call, and whatever else may join them."""
        fields, rest = Fields(birth), None
        for key, part in zip(keys, parts, strict=True):
            value, line = self.value(part), part.lineno
            if key is None and isinstance(value, Fields):
                self.budget.spend(len(value))
                for name in value:
                    fields.put(name, value[name], value.lines[name])
            elif (text := subscripts.key_text(key)) is not None:
                fields.put(text, value, line)
            else:
                rest = Unknown(line, "adds entries at run time", (value, rest), is_passed(value))
        return fields, rest

    def spread(self, target: ast.expr, value: Value) -> Iterator[tuple[ast.expr, Value]]:
        """Each target within a pattern, after the pattern itself, with the value that it takes."""
        self.budget.spend()
        yield target, value
        if not isinstance(target, ast.Tuple | ast.List):
            return
        parts = target.elts
        fits = isinstance(value, Items | tuple) and len(value) == len(parts)
        if not fits or any(isinstance(part, ast.Starred) for part in parts):
            item = item_of(value, target.lineno)
            terms = any(term_names(map(dotted, parts)))
            if terms and not any(map(operators.is_array, within(value, self.budget, set()))):
                item = replace(item, holds=())  # plain numbers, which share nothing
            value = [item] * len(parts)
        for part, item in zip(parts, value, strict=True):
            yield from self.spread(part.value if isinstance(part, ast.Starred) else part, item)

    def each(
        self, element: ast.expr, clauses: Sequence[ast.comprehension], items: Value
    ) -> list[Value]:
        """The element for each of the items of the first clause, and of the clauses after it."""
        saved, repeats, results = self._temporary, self._repeats, []
        try:
            items = operators.listed(items, self.budget)
            self._temporary, self._repeats = dict(saved), repeats * max(len(items), 1)
            operators.limited(self._repeats, self.budget)
            for item in items:
                self._assume(clauses[0].target, item)
                tests = [self.value(test) for test in clauses[0].ifs]
                if not all(isinstance(test, bool) for test in tests):
                    raise Inexact
                if all(tests) and clauses[1:]:
                    results += self.each(element, clauses[1:], self.value(clauses[1].iter))
                elif all(tests):
                    results.append(self.value(element))
                    if unknown := first_unknown(results[-1]):
                        raise Inexact(unknown)
            return results
        finally:
            self._temporary, self._repeats = saved, repeats

    def _assume(self, target: ast.expr, item: Value) -> None:
        for part, value in self.spread(target, item):
            if isinstance(part, ast.Name):
                self._temporary[part.id] = value

    def _comprehension(self, node: Comprehension) -> Value:
        source, error = self.value(node.generators[0].iter), None
        if isinstance(node, ast.ListComp | ast.GeneratorExp):
            try:
                return self.made(Items(self.each(node.elt, node.generators, source), node), node)
            except Inexact as raised:
                error = raised
        # Once more with unknown items, for what the element calls and changes.
        saved, self._temporary = self._temporary, dict(self._temporary)
        for index, clause in enumerate(node.generators):
            items = self.value(clause.iter) if index else source
            self._assume(clause.target, item_of(items, node.lineno))
            for test in clause.ifs:
                self.value(test)
        element = self.value(node.value if isinstance(node, ast.DictComp) else node.elt)
        self._temporary = saved
        return failed(node.lineno, [source], [source, element], error)

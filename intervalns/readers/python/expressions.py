"""Expressions. Later layers give those that call, define or assign."""

import ast
from collections.abc import Sequence
from functools import partial

from intervalns.graph.nodes import Refuses
from intervalns.readers.python import arrays, operators, subscripts
from intervalns.readers.python.memory import Memory
from intervalns.readers.python.names import Names
from intervalns.readers.python.objects import Dict, Function, List
from intervalns.readers.python.source import Source
from intervalns.readers.python.tensors import Tensor
from intervalns.readers.python.unknowns import Inexact, derived, failed, some
from intervalns.readers.tables.values import Unknown, Value, literal

Comprehension = ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp


class Expressions(Names):
    def __init__(self, source: Source, memory: Memory) -> None:
        super().__init__(memory)
        self.source = source

    def value(self, node: ast.expr) -> Value:
        self.memory.budget.spend()
        line = node.lineno
        match node:
            case ast.Name(name):
                return self.variable(name, line)
            case ast.Constant(float()):
                return literal(self.source.digits(node), line, self.memory.budget)
            case ast.Constant(constant):
                return Unknown(line) if isinstance(constant, bytes | complex) else constant
            case ast.Call():
                return self.call(node)
            case ast.Attribute(owner, name):
                return self.attribute(self.value(owner), name, line)
            case ast.BinOp(left, op, right):
                return self.operate(op, self.value(left), self.value(right), line)
            case ast.Subscript(owner, index):
                return self.item(self.value(owner), self.value(index), line)
            case ast.Tuple(parts) | ast.Set(parts) | ast.List(parts):
                items = self.items(parts)
                if isinstance(node, ast.List) and not isinstance(items, Unknown):
                    return self.memory.new_list(items, line)
                return items
            case ast.UnaryOp(op, operand):
                return self._unary(op, self.value(operand), line)
            case ast.Compare():
                return self._compare(node)
            case ast.BoolOp(op, parts):
                return self._logic(isinstance(op, ast.Or), parts)
            case ast.IfExp(test, body, otherwise):
                paths = partial(self.value, body), partial(self.value, otherwise)
                return self.branch(self.value(test), line, *paths)
            case ast.Slice(start, stop, stride):
                return slice(*(end and self.value(end) for end in (start, stop, stride)))
            case ast.Dict(keys, parts):
                return self.mapping([key and self.value(key) for key in keys], parts, line)
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp() | ast.DictComp():
                return self.comprehension(node)
            case ast.NamedExpr(target, source):
                self.assign(target, value := self.value(source), line)
                return value
            case ast.Lambda():
                return self.define(node)
            case ast.Await(source) | ast.Yield(ast.expr() as source) | ast.YieldFrom(source):
                return derived(line, [], [self.value(source)])
        return Unknown(line)

    def call(self, node: ast.Call, discarded: bool = False) -> Value:
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Value, line: int) -> None:
        raise NotImplementedError

    def comprehension(self, node: Comprehension) -> Value:
        raise NotImplementedError

    def define(self, node: ast.Lambda) -> Value:
        raise NotImplementedError

    def operate(self, op: ast.AST, left: Value, right: Value, line: int) -> Value:
        try:
            if isinstance(left, arrays.Array) or isinstance(right, arrays.Array):
                return arrays.operate(op, left, right, self.memory, line)
            return operators.binary(op, left, right, self.memory, line)
        except (Inexact, Refuses) as error:
            sequences = [side for side in (left, right) if isinstance(side, List | tuple)]
            items = [some(self.memory.contents(side)) for side in sequences]
            return self.not_followed(error, line, [left, right], items)

    def _unary(self, op: ast.unaryop, operand: Value, line: int) -> Value:
        if isinstance(op, ast.Not):
            truth = self.truth(operand, line)
            return truth if isinstance(truth, Unknown) else not truth
        if isinstance(op, ast.Invert) or isinstance(operand, List | tuple):
            return derived(line, [operand])
        if isinstance(operand, operators.Number):
            return -operand if isinstance(op, ast.USub) else operand
        return self.operate(ast.Mult(), operand, -1 if isinstance(op, ast.USub) else 1, line)

    def _compare(self, node: ast.Compare) -> Value:
        left = self.value(node.left)
        result: Value = True
        for op, part in zip(node.ops, node.comparators, strict=True):
            right = self.value(part)
            try:
                if not self.compare(op, left, right):
                    return False
            except Inexact as error:
                result = failed(node.lineno, error, [left, right], [])
            left = right
        return result

    def compare(self, op: ast.cmpop, left: Value, right: Value) -> bool:
        return operators.compare(op, left, right, self.memory.budget)

    def _logic(self, is_or: bool, parts: list[ast.expr]) -> Value:
        first = self.value(parts[0])
        if not parts[1:]:
            return first
        rest = partial(self._logic, is_or, parts[1:])
        truth = self.truth(first, parts[0].lineno)
        if not isinstance(truth, Unknown):
            return first if truth == is_or else rest()
        later: list[Value] = []
        self.branch(first, parts[0].lineno, lambda: later.append(rest()), lambda: None)
        if later and later[0] is is_or:  # `unknown and False`
            return is_or
        return derived(parts[0].lineno, [truth, *later], [first, *later])

    def item(self, owner: Value, key: Value, line: int) -> Value:
        if isinstance(owner, Function):  # Triton's `kernel[grid]`
            return Unknown(line, "launches a custom kernel")
        try:
            if isinstance(owner, Tensor):
                return arrays.index(owner, key, self.memory, line)
            if isinstance(owner, Dict) and owner.group and isinstance(key, str):
                return self.setting(owner, key, line)
            return subscripts.item(owner, key, self.memory, line)
        except (Inexact, Refuses) as error:
            ends = [key.start, key.stop, key.step] if isinstance(key, slice) else [key]
            items = self.memory.contents(owner, key)
            views = [item for item in items if isinstance(item, arrays.Array)]
            holds = [some(items), *views] if isinstance(key, slice) else items
            return self.not_followed(error, line, [owner, *ends], holds)

    def items(self, parts: Sequence[ast.expr]) -> tuple[Value, ...] | Unknown:
        """The items of a display or a call, with the starred ones spread."""
        values = [self.value(p.value if isinstance(p, ast.Starred) else p) for p in parts]
        items: list[Value] = []
        for part, value in zip(parts, values, strict=True):
            if not isinstance(part, ast.Starred):
                items.append(value)
                continue
            try:
                items += operators.listed(value, self.memory.budget)
                operators.limited(len(items), self.memory.budget)
            except Inexact as error:
                spread = (item for each in values for item in self.memory.contents(each))
                return failed(part.lineno, error, [value], [some([*values, *spread])])
        return tuple(items)

    def mapping(self, keys: list[Value], parts: list[ast.expr], line: int) -> Dict:
        """A dict's display or a call's keywords. The key of a `**` is None."""
        entries, lines, unknown = {}, {}, []
        for key, part in zip(keys, parts, strict=True):
            value = self.value(part)
            if key is None and isinstance(value, Dict) and isinstance(value.value, dict):
                entries.update(value.value)
                lines.update(value.lines)
            elif isinstance(key, int | str):
                entries[key], lines[key] = value, part.lineno
            else:
                unknown.append(value)
        made = self.memory.new_dict(entries, line, lines)
        if unknown:
            made.value = derived(line, [], [entries, (*unknown,)], "adds entries at run time")
        return made

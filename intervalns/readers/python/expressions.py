"""Expressions."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import takewhile

from intervalns.model.doubts import Place
from intervalns.operations.tensors import Scalar, Tensor
from intervalns.readers.python import arrays, assignments, calls, names, operators
from intervalns.readers.python.state import FAILURES, REST, Call, State
from intervalns.readers.python.values import (
    Dict,
    Entries,
    Inexact,
    Key,
    Keywords,
    List,
    Method,
    Scope,
    Slice,
    Unknown,
    Value,
    derived,
    failed,
    some,
    unknown,
)
from intervalns.readers.tables.budget import NO_EXACT_VALUE, literal


def evaluate(state: State, node: ast.expr) -> Value:
    state.memory.budget.spend()
    if node in state.watched:
        return state.watcher.instead(node, partial(_evaluate, state, node))
    return _evaluate(state, node)


def _evaluate(state: State, node: ast.expr) -> Value:
    at, value = state.at(node), state.value
    match node:
        case ast.Name(name):
            return names.variable(state, name, at)
        case ast.Constant(float()):
            number: Fraction | None = literal(state.source.digits(node), state.memory.budget)
            return unknown(at, NO_EXACT_VALUE) if number is None else number
        case ast.Constant(constant):
            return unknown(at) if isinstance(constant, bytes | float | complex) else constant
        case ast.Call():
            return call(state, node)
        case ast.Attribute(owner, name):
            return names.attribute(state, value(owner), name, at)
        case ast.BinOp(left, op, right):
            return operate(state, op, value(left), value(right), at)
        case ast.Subscript(owner, index):
            return names.item(state, value(owner), value(index), at)
        case ast.Tuple(parts) | ast.Set(parts) | ast.List(parts):
            items = _items(state, parts)
            if isinstance(node, ast.List) and not isinstance(items, Unknown):
                return state.memory.new_list(items, at)
            return items
        case ast.UnaryOp(op, operand):
            return _unary(state, op, value(operand), at)
        case ast.Compare():
            return _chain(state, node)
        case ast.BoolOp(op, parts):
            return _logic(state, isinstance(op, ast.Or), parts)
        case ast.IfExp(test, body, otherwise):
            return state.branch(value(test), at, partial(value, body), partial(value, otherwise))
        case ast.Slice(start, stop, stride):
            return Slice(*(None if end is None else value(end) for end in (start, stop, stride)))
        case ast.Dict():
            return _mapping(state, node)
        case ast.ListComp() | ast.GeneratorExp() | ast.SetComp() | ast.DictComp():
            return assignments.comprehension(state, node)
        case ast.NamedExpr(target, source):
            assignments.assign(state, target, result := value(source), at)
            return result
        case ast.Lambda():
            return calls.define(state, node)
        case ast.Yield(ast.expr() as source) | ast.YieldFrom(source) if state.frames:
            how = "append" if isinstance(node, ast.Yield) else "extend"
            state.apply(
                Call(Method(names.variable(state, calls.YIELDED, at), how), [value(source)], {}, at)
            )
        case ast.Await(source):
            return derived(at, [], [value(source)])
    return unknown(at)


def call(state: State, node: ast.Call, used: bool = True) -> Value:
    at = state.at(node)
    if isinstance(node.func, ast.Attribute):
        owner = state.value(node.func.value)
        callee = names.attribute(state, owner, node.func.attr, at)
        if type(callee) is Unknown and not (isinstance(owner, Scope) and callee.holds):
            callee = Method(owner, node.func.attr)
    else:
        callee = state.value(node.func)
    plain = list(takewhile(lambda part: not isinstance(part, ast.Starred), node.args))
    args, spread = [*map(state.value, plain)], _items(state, node.args[len(plain) :])
    keywords: Keywords = {}
    for keyword in node.keywords:
        value = state.value(keyword.value)
        try:
            given = {keyword.arg: value} if keyword.arg else operators.entries(value)
            keywords.update((str(key), each) for key, each in given.items())
        except Inexact as error:
            keywords[REST] = failed(at, error, [], [value])
    if isinstance(spread, Unknown):
        keywords[REST] = spread
    else:
        args += spread
    return state.apply(Call(callee, args, keywords, at, used))


def operate(state: State, op: ast.AST, left: Value, right: Value, at: Place) -> Value:
    try:
        if isinstance(left, Tensor) or isinstance(right, Tensor):
            return arrays.apply(
                state, arrays.SYMBOLS.get(type(op), "an operator"), [left, right], at
            )
        return operators.binary(op, left, right, state.memory, at)
    except FAILURES as error:
        sequences = [side for side in (left, right) if isinstance(side, List | tuple)]
        items = [some(state.memory.contents(side)) for side in sequences]
        return state.not_followed(error, at, [left, right], items)


def _unary(state: State, op: ast.unaryop, operand: Value, at: Place) -> Value:
    if isinstance(op, ast.Not) or (isinstance(op, ast.Invert) and type(operand) is bool):
        truth = state.truth(operand, at)
        return truth if isinstance(truth, Unknown) else not truth
    if isinstance(op, ast.Invert) or not isinstance(operand, Scalar | Tensor):
        return derived(at, [operand])
    if isinstance(op, ast.UAdd):
        return operand
    try:
        return arrays.apply(state, "-X", [operand], at) if isinstance(operand, Tensor) else -operand
    except FAILURES as error:
        return state.not_followed(error, at, [operand])


def _chain(state: State, node: ast.Compare) -> Value:
    left = state.value(node.left)
    result: Value = True
    for op, part in zip(node.ops, node.comparators, strict=True):
        right = state.value(part)
        if (holds := compare(state, op, left, right, state.at(node))) is False:
            return False
        left, result = right, result if holds is True else holds
    return result


def compare(state: State, op: ast.cmpop, left: Value, right: Value, at: Place) -> bool | Unknown:
    try:
        if arrays.is_guard(op, left, right):
            return arrays.guard(state, op, left, right, at)
        return operators.compare(op, left, right, state.memory)
    except FAILURES as error:
        return state.not_followed(
            error, at, [x for x in (left, right) if isinstance(x, Unknown | Tensor)]
        )


def _logic(state: State, is_or: bool, parts: list[ast.expr]) -> Value:
    first, at = state.value(parts[0]), state.at(parts[0])
    if not parts[1:]:
        return first
    rest = partial(_logic, state, is_or, parts[1:])
    truth = state.truth(first, at)
    if not isinstance(truth, Unknown):
        return first if truth == is_or else rest()
    later: list[Value] = []
    state.branch(first, at, lambda: later.append(rest()), lambda: None)
    if later and later[0] is is_or:  # `unknown and False`
        return is_or
    return derived(at, [truth, *later], [first, *later])


def _items(state: State, parts: Sequence[ast.expr]) -> tuple[Value, ...] | Unknown:
    """The items of a display or a call, with the starred ones spread."""
    values = [state.value(p.value if isinstance(p, ast.Starred) else p) for p in parts]
    items: list[Value] = []
    for part, value in zip(parts, values, strict=True):
        if not isinstance(part, ast.Starred):
            items.append(value)
            continue
        try:
            items += operators.listed(value, state.memory)
            operators.limited(len(items), state.memory.budget)
        except FAILURES as error:
            spread = (item for each in values for item in state.memory.contents(each))
            return state.not_followed(error, state.at(part), [value], [some([*values, *spread])])
    return tuple(items)


def _mapping(state: State, node: ast.Dict) -> Dict:
    entries: Entries = {}
    lines: dict[Key, int] = {}
    others, at = [], state.at(node)
    for spelled, part in zip(node.keys, node.values, strict=True):
        key, value = None if spelled is None else state.value(spelled), state.value(part)
        if spelled is None and isinstance(value, Dict) and isinstance(value.value, dict):
            entries.update(value.value)
            lines.update(value.lines)
        elif isinstance(key, int | str):
            entries[key], lines[key] = value, part.lineno
        else:
            others.append(value)
    made = state.memory.new_dict(entries, at, lines)
    if others:
        content = replace(unknown(at, "adds entries at run time"), holds=(entries, (*others,)))
        state.memory.write(made, content, at)
    return made

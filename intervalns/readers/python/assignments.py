"""Assignments, and the comprehensions that make them for each item."""

import ast
from collections.abc import Sequence
from functools import partial

from intervalns.model.doubts import Place, Refuses
from intervalns.model.schedule import MAX_ROWS
from intervalns.readers.python import names, operators
from intervalns.readers.python.containers import is_key
from intervalns.readers.python.state import FAILURES, State
from intervalns.readers.python.values import (
    Entries,
    Inexact,
    MadeFrom,
    Scope,
    Unknown,
    Value,
    derived,
    some,
)

Comprehension = ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp

LOOP_WORK = 4000


def assign(state: State, target: ast.expr, value: Value, at: Place) -> None:
    state.memory.budget.spend()
    state.watcher.assigning(target, value)
    match target:
        case ast.Name(name):
            names.bind(state, name, value, at)
        case ast.Attribute(owner, name):
            names.set_attribute(state, state.value(owner), name, value, at)
        case ast.Subscript(owner, index):
            names.set_item(state, state.value(owner), state.value(index), value, at)
        case ast.Starred(inner):
            assign(state, inner, value, at)
        case ast.Tuple(parts) | ast.List(parts):
            for part, item in zip(parts, _unpacked(state, parts, value, at), strict=True):
                assign(state, part, item, at)


def _unpacked(state: State, parts: list[ast.expr], value: Value, at: Place) -> Sequence[Value]:
    try:
        items = list(operators.listed(value, state.memory))
        for position, part in enumerate(parts):
            if isinstance(part, ast.Starred):
                rest = slice(position, len(items) - len(parts) + position + 1)
                items[rest] = [state.memory.new_list(items[rest], at)]
        if len(items) != len(parts):
            cause = f"unpacks {len(items)} values into {len(parts)} names"
            raise Refuses(at, cause) if state.memory.tracing else Inexact(cause=cause)
    except FAILURES as error:
        return [any_item(state, error, value, at)] * len(parts)
    return items


def any_item(state: State, error: Exception, source: Value, at: Place) -> Unknown:
    """An item of a value that could not be listed."""
    return state.not_followed(
        error, at, [source] if isinstance(source, Unknown) else [], state.memory.contents(source)
    )


def require_short(state: State, work_left: int) -> None:
    """Give up on a loop that has no traced matrix, such as training's, once it proves long."""
    if not state.memory.tracing and work_left - state.memory.budget.left > LOOP_WORK:
        raise Inexact(cause="starts a loop that is too long to follow", code="limit")


def comprehension(state: State, node: Comprehension) -> Value:
    source, at = state.value(node.generators[0].iter), state.at(node)
    elements = _Elements(state, node)
    outer, state.scope = state.scope, Scope(state.scope.name, state.scope, comprehension=True)
    try:
        elements.generate(node.generators, source)
    finally:
        state.scope = outer
    keys = [key for key in map(operators.as_key, elements.keys) if is_key(key)]
    if elements.doubts or isinstance(node, ast.SetComp) or len(keys) < len(elements.keys):
        return derived(at, elements.doubts, [some(elements.values), MadeFrom(source)])
    if isinstance(node, ast.DictComp):
        entries: Entries = dict(zip(keys, elements.values, strict=True))
        return state.memory.new_dict(entries, at)
    is_generator = isinstance(node, ast.GeneratorExp)
    return (state.memory.new_stream if is_generator else state.memory.new_list)(elements.values, at)


class _Elements:
    """Those of a comprehension. `doubts` has whatever leaves their number open."""

    def __init__(self, state: State, node: Comprehension) -> None:
        self.state, self.node, self.at = state, node, state.at(node)
        self.keys, self.values, self.doubts = list[Value](), list[Value](), list[Unknown]()

    def generate(self, clauses: list[ast.comprehension], source: Value) -> None:
        state, work_left = self.state, self.state.memory.budget.left
        try:
            for item in operators.listed(source, state.memory):
                self._turn(clauses, item)
                if self.values and isinstance(self.values[-1], Unknown):
                    require_short(state, work_left)
                if len(self.values) > MAX_ROWS:
                    operators.limited(len(self.values), state.memory.budget)
                if self.doubts:
                    raise Inexact(self.doubts[0])
        except FAILURES as error:
            self.doubts.append(item := any_item(state, error, source, self.at))
            state.maybe(item, partial(self._turn, clauses, item))

    def _turn(self, clauses: list[ast.comprehension], item: Value) -> None:
        state, (clause, *inner) = self.state, clauses
        assign(state, clause.target, item, self.at)
        tests = [state.truth(state.value(test), self.at) for test in clause.ifs]
        self.doubts += [test for test in tests if isinstance(test, Unknown)]
        if not all(tests):
            return
        if inner:
            self.generate(inner, state.value(inner[0].iter))
        elif isinstance(self.node, ast.DictComp):
            self.keys.append(state.value(self.node.key))
            self.values.append(state.value(self.node.value))
        else:
            self.values.append(state.value(self.node.elt))

"""Statements. A branch is taken if its test is known, and otherwise both sides are."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from intervalns.model.doubts import Place
from intervalns.operations.cells import UNSET
from intervalns.operations.tensors import Storage, Tensor
from intervalns.readers.python import arrays, calls, expressions, names, operators, switches
from intervalns.readers.python.assignments import any_item, assign, require_short
from intervalns.readers.python.memory import Stop, inside, same
from intervalns.readers.python.state import FAILURES, Call, Jumps, State, Turn
from intervalns.readers.python.values import (
    Class,
    Function,
    Inexact,
    List,
    Method,
    Scope,
    Unknown,
    Value,
    derived,
    held,
    imported,
    uncounted,
    unknown,
)
from intervalns.readers.tables.survey import joined

_FIXING_TURNS = 4

Loop = ast.For | ast.AsyncFor | ast.While


def run(state: State, body: list[ast.stmt]) -> None:
    for node in body:
        state.memory.budget.spend()
        if node in state.watched:
            state.watcher.instead(node, partial(_statement, state, node))
        else:
            _statement(state, node)


def _statement(state: State, node: ast.stmt) -> None:
    at, value = state.at(node), state.value
    match node:
        case ast.Assign(targets, source):
            result = value(source)
            for target in targets:
                assign(state, target, result, at)
        case ast.Expr(ast.Call() as call) if call not in state.watched:
            state.watcher.produced(expressions.call(state, call, used=False), at)
        case ast.Expr(source):
            state.watcher.produced(value(source), at)
        case ast.If(test, body, otherwise):
            state.branch(value(test), at, partial(run, state, body), partial(run, state, otherwise))
        case ast.Return(returned) if state.frames:
            state.watcher.produced(result := value(returned) if returned else None, at)
            state.jump(state.frames[-1].returns, result)
        case ast.AnnAssign(target, _, given):
            if isinstance(state.scope, Class) and isinstance(target, ast.Name):
                state.scope.annotated.append(target.id)
            if given:
                assign(state, target, value(given), at)
        case ast.AugAssign(target, op, source):
            assign(state, target, _updated(state, op, value(target), value(source), at), at)
        case ast.For() | ast.AsyncFor() | ast.While():
            breaks = Jumps(state.memory.now)
            _until_arrival(state, breaks, partial(_turns, state, node, breaks), at)
        case ast.Break() if state.turns:
            state.jump(state.turns[-1].breaks)
        case ast.Continue() if state.turns:
            state.jump(state.turns[-1].continues)
        case ast.Raise():
            raise Stop(at)
        case ast.Assert(test):
            state.branch(value(test), at, lambda: None, partial(_raise, at))
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            names.bind(state, node.name, calls.decorated(state, node), at)
        case ast.ClassDef():
            names.bind(state, node.name, _define_class(state, node), at)
        case ast.Import(aliases) | ast.ImportFrom(names=aliases):
            for alias in aliases:
                _import(state, getattr(node, "module", None) or "", alias, at)
        case ast.With(items, body) | ast.AsyncWith(items, body):
            _with(state, items, body)
        case ast.Try() | ast.TryStar():
            bodies = [node.body + node.orelse, *(each.body for each in node.handlers)]
            why = unknown(at, "has a `try` that may or may not fail", "branch")
            state.fork(why, *(partial(run, state, body) for body in bodies))
            run(state, node.finalbody)
        case ast.Match(subject, cases):
            _match(state, value(subject), cases)
        case ast.Delete(targets):
            for target in targets:
                if isinstance(target, ast.Subscript):
                    state.memory.spoil(value(target.value), at)
                else:
                    assign(state, target, unknown(at, "deletes it", passed=True), at)
        case ast.Global(declared) | ast.Nonlocal(declared):
            for name in declared:
                state.declared[name] = _home(state, name, isinstance(node, ast.Global))


def _with(state: State, items: list[ast.withitem], body: list[ast.stmt]) -> None:
    outer = state.contexts
    try:
        for item in items:
            manager, at = state.value(item.context_expr), state.at(item.context_expr)
            state.contexts += (switches.of(manager, ast.unparse(item.context_expr), at),)
            if item.optional_vars:
                assign(state, item.optional_vars, derived(at, [], [manager]), at)
        run(state, body)
    finally:
        state.contexts = outer


def _raise(at: Place) -> None:
    raise Stop(at)


def _home(state: State, name: str, is_global: bool) -> Scope:
    scope = state.scope.parent or state.scope
    while scope.parent and (is_global or name not in scope.cells):
        scope = scope.parent
    return scope


def _updated(state: State, op: ast.operator, old: Value, operand: Value, at: Place) -> Value:
    """`old += operand`, which changes a list, and some frameworks' arrays, in place."""
    if isinstance(old, Tensor):
        symbol = arrays.SYMBOLS.get(type(op), "an operator")
        try:
            return arrays.apply(state, f"{symbol}=", [old, operand], at)
        except FAILURES as error:
            result = state.not_followed(error, at, [old, operand])
            state.memory.spoil(old, at, (), result.doubt)
            return old
    if isinstance(old, List) and isinstance(op, ast.Add):
        state.apply(Call(Method(old, "extend"), [operand], {}, at))
        return old
    new = expressions.operate(state, op, old, operand, at)
    if isinstance(old, List) and isinstance(new, List):
        state.memory.write(old, inside(new), at)
        return old
    if not isinstance(old, tuple):
        state.memory.spoil(old, at, [operand])
    return new


def _define_class(state: State, node: ast.ClassDef) -> Class:
    bases = [state.value(base) for base in node.bases]
    made = Class(joined(state.scope.name, node.name), state.scope, bases=bases)
    outer, state.scope = state.scope, made
    try:
        run(state, node.body)
    finally:
        state.scope = outer
    for name, value in made.values().items():
        if not isinstance(value, Function):
            names.gather(state, state.fields, name, value, made.cell(name).place)
    state.watcher.made(made, state.at(node))
    return made


def _import(state: State, module: str, alias: ast.alias, at: Place) -> None:
    if alias.name == "*":
        state.memory.forget(state.scope, at, "imports *, which may replace it")
        return
    name = alias.name if alias.asname or module else alias.name.partition(".")[0]
    assign(
        state,
        ast.Name(alias.asname or name, lineno=at.line),
        imported(joined(module, name), at),
        at,
    )


def _match(state: State, subject: Value, cases: list[ast.match_case]) -> None:
    if not cases:
        return
    first, at = cases[0], state.at(cases[0].pattern)
    test: Value = unknown(at)
    if isinstance(first.pattern, ast.MatchValue) and not first.guard:
        test = expressions.compare(state, ast.Eq(), subject, state.value(first.pattern.value), at)
    elif isinstance(first.pattern, ast.MatchAs) and not first.pattern.pattern and not first.guard:
        test = True
    for name in state.source.stored(first.pattern):
        names.bind(state, name, derived(at, [], [subject, names.variable(state, name, at)]), at)
    rest = partial(_match, state, subject, cases[1:])
    state.branch(test, at, partial(run, state, first.body), rest)


def _until_arrival(state: State, target: Jumps, path: Callable[[], None], at: Place) -> None:
    try:
        path()
        if target.outcomes:
            state.jump(target)
    except Stop:
        if not target.outcomes:
            raise
        state.arrive(target, at)


def _turns(state: State, node: Loop, breaks: Jumps) -> None:
    source = None if isinstance(node, ast.While) else state.value(node.iter)
    items, work_left = _items(state, node, source), state.memory.budget.left
    while True:
        try:
            if (item := next(items, UNSET)) is UNSET:
                break
            require_short(state, work_left)
        except FAILURES as error:
            _any_turns(state, node, any_item(state, error, source, state.at(node)), breaks)
            break
        _turn(state, node, item, breaks)
    run(state, node.orelse)


def _items(state: State, node: Loop, source: Value) -> Iterator[Value]:
    if not isinstance(node, ast.While):
        if isinstance(node.target, ast.Name):
            state.watcher.produced(source, state.at(node))
        yield from operators.listed(source, state.memory)
        return
    while truth := state.truth(state.value(node.test), state.at(node)):
        if isinstance(truth, Unknown) and truth.of_matrix:
            raise Inexact(truth, "starts a loop that stops on the numbers in the matrix", "data")
        if isinstance(truth, Unknown):
            raise uncounted(truth)
        yield None


def _turn(state: State, node: Loop, item: Value, breaks: Jumps) -> None:
    state.turns.append(turn := Turn(node, item, breaks, Jumps(state.memory.now)))
    try:
        if not isinstance(node, ast.While):
            assign(state, node.target, item, state.at(node))
        _until_arrival(state, turn.continues, partial(run, state, node.body), state.at(node))
    finally:
        state.turns.pop()


def _any_turns(state: State, node: Loop, item: Unknown, breaks: Jumps) -> None:
    """An unknown number of turns: take one, until that makes nothing more unknown."""
    why = replace(item, holds=())
    for name in state.source.stored(node):
        if (old := state.declared.get(name, state.scope).get(name)) is not UNSET:
            names.bind(state, name, replace(why, holds=held([old])), state.at(node))
    for _ in range(_FIXING_TURNS):
        before = state.memory.now
        state.maybe(why, partial(_turn, state, node, item, breaks))
        writes = (each for each in state.memory.since(before) if not isinstance(each.cell, Storage))
        if not any(_lost(each.before[0], each.cell.value) for each in writes):
            return


def _lost(old: object, new: object) -> bool:
    """Whether something that was known no longer is."""
    if type(old) is dict and type(new) is dict:
        return any(_lost(old[key], new.get(key)) for key in old)
    return old is not UNSET and type(old) is not Unknown and not same(old, new)

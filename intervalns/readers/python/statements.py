"""Statements. A branch is taken if its test is known, and otherwise both sides are."""

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from intervalns.graph.nodes import Refuses
from intervalns.readers.python import arrays, operators
from intervalns.readers.python.calls import Jumps
from intervalns.readers.python.foreign import Foreign
from intervalns.readers.python.memory import Memory, Stop, same
from intervalns.readers.python.objects import UNSET, Class, Function, List, Method, Scope
from intervalns.readers.python.source import Source
from intervalns.readers.python.unknowns import Inexact, derived, failed, held, imported, uncounted
from intervalns.readers.tables.survey import joined
from intervalns.readers.tables.values import Unknown, Value

_FIXING_TURNS = 4

Loop = ast.For | ast.AsyncFor | ast.While


class Interpreter(Foreign):
    def __init__(self, source: Source, memory: Memory) -> None:
        super().__init__(source, memory)
        self.loops: list[tuple[Jumps, Jumps]] = []
        """Where `break` and `continue` go."""

    def run(self, body: list[ast.stmt]) -> None:
        for node in body:
            self.statement(node)

    def run_module(self) -> None:
        """A statement that raises is passed over: what follows it is still worth reading."""
        for node in self.source.module.body:
            mark = len(self.memory.log)
            try:
                self.statement(node)
            except Stop:
                self.memory.rewind(mark)

    def statement(self, node: ast.stmt) -> None:
        self.memory.budget.spend()
        line = node.lineno
        match node:
            case ast.Assign(targets, source):
                value = self.value(source)
                for target in targets:
                    self.assign(target, value, line)
            case ast.Expr(ast.Call() as call):
                self.produced(self.call(call, discarded=True), line)
            case ast.Expr(source):
                self.produced(self.value(source), line)
            case ast.If(test, body, otherwise):
                paths = partial(self.run, body), partial(self.run, otherwise)
                self.branch(self.value(test), line, *paths)
            case ast.Return(result) if self.frames:
                value = self.value(result) if result else None
                self.produced(value, line)
                self.jump(self.frames[-1].returns, value)
            case ast.AnnAssign(target, _, given):
                if isinstance(self.scope, Class) and isinstance(target, ast.Name):
                    self.scope.annotated.append(target.id)
                if given:
                    self.assign(target, self.value(given), line)
            case ast.AugAssign(target, op, source):
                self.assign(target, self._update(op, self.value(target), source, line), line)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.Break() | ast.Continue() if self.loops:
                self.jump(self.loops[-1][isinstance(node, ast.Continue)])
            case ast.Raise():
                raise Stop(line)
            case ast.Assert(test):
                self.branch(self.value(test), line, lambda: None, partial(_raise, line))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.bind(node.name, self.define(node), line)
            case ast.ClassDef():
                self.bind(node.name, self.define_class(node), line)
            case ast.Import(aliases) | ast.ImportFrom(names=aliases):
                for alias in aliases:
                    self._import(getattr(node, "module", None) or "", alias, line)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    value = derived(line, [], [self.value(item.context_expr)])
                    if item.optional_vars:
                        self.assign(item.optional_vars, value, line)
                self.run(body)
            case ast.Try() | ast.TryStar():
                bodies = [node.body + node.orelse, *(each.body for each in node.handlers)]
                doubt = Unknown(line, "has a `try` that may or may not fail", cause="branch")
                self.fork(doubt, *(partial(self.run, body) for body in bodies))
                self.run(node.finalbody)
            case ast.Match(subject, cases):
                self._match(self.value(subject), cases)
            case ast.Delete(targets):
                for target in targets:
                    if isinstance(target, ast.Subscript):
                        self.memory.spoil(self.value(target.value), line)
                    else:
                        self.assign(target, Unknown(line, "deletes it", passed=True), line)
            case ast.Global(names) | ast.Nonlocal(names):
                for name in names:
                    self.declared[name] = self._home(name, isinstance(node, ast.Global))

    def produced(self, value: Value, line: int) -> None:
        """Told of each value that is returned or left unused."""

    def _home(self, name: str, is_global: bool) -> Scope:
        scope = self.scope.parent or self.scope
        while scope.parent and (is_global or name not in scope.cells):
            scope = scope.parent
        return scope

    def _update(self, op: ast.operator, old: Value, source: ast.expr, line: int) -> Value:
        operand = self.value(source)
        if isinstance(old, arrays.Array):
            try:
                return arrays.operate_in_place(op, old, operand, self.memory, line)
            except (Inexact, Refuses) as error:
                unknown = self.not_followed(error, line, [operand], [])
                self.memory.spoil(replace(unknown, holds=(old,)), unknown.line, (), unknown.reason)
                return old
        if isinstance(old, List) and isinstance(op, ast.Add):
            self.apply(Method(old, "extend"), [operand], {}, line)
            return old
        new = self.operate(op, old, operand, line)
        if isinstance(old, List) and isinstance(new, List):
            self.memory.write(old, new.value, line)
            return old
        if not isinstance(old, tuple):
            self.memory.spoil(old, line, [operand])
        return new

    def define_class(self, node: ast.ClassDef) -> Class:
        bases = [self.value(base) for base in node.bases]
        made = Class(joined(self.scope.name, node.name), self.scope, bases=bases)
        outer, self.scope = self.scope, made
        try:
            self.run(node.body)
        finally:
            self.scope = outer
        for name, cell in made.cells.items():
            if cell.value is not UNSET and not isinstance(cell.value, Function):
                self.gather(self.fields, name, cell.value, cell.line)
        return made

    def _import(self, module: str, alias: ast.alias, line: int) -> None:
        if alias.name == "*":
            self.memory.forget(self.scope, line, "imports *, which may replace it")
            return
        name = alias.name if alias.asname or module else alias.name.partition(".")[0]
        self.bind(alias.asname or name, imported(joined(module, name), line), line)

    def _match(self, subject: Value, cases: list[ast.match_case]) -> None:
        if not cases:
            return
        pattern, line = cases[0].pattern, cases[0].pattern.lineno
        test: Value = Unknown(line)
        if isinstance(pattern, ast.MatchValue) and not cases[0].guard:
            try:
                test = self.compare(ast.Eq(), subject, self.value(pattern.value))
            except Inexact as error:
                test = failed(line, error, [subject], [])
        elif isinstance(pattern, ast.MatchAs) and not pattern.pattern and not cases[0].guard:
            test = True
        for name in self.source.stored(pattern):
            self.bind(name, derived(line, [], [subject, self.variable(name, line)]), line)
        paths = partial(self.run, cases[0].body), partial(self._match, subject, cases[1:])
        self.branch(test, line, *paths)

    def _loop(self, node: Loop) -> None:
        breaks = Jumps(len(self.memory.log))
        self._until_arrival(breaks, partial(self._turns, node, breaks))

    def _until_arrival(self, target: Jumps, path: Callable[[], None]) -> None:
        try:
            path()
            if target.outcomes:
                self.jump(target)
        except Stop:
            if not target.outcomes:
                raise
            self.arrive(target)

    def _turns(self, node: Loop, breaks: Jumps) -> None:
        line, budget = node.lineno, self.memory.budget
        source = None if isinstance(node, ast.While) else self.value(node.iter)
        start = budget.left
        try:
            for item in self._items(node, source):
                self.require_short(start)
                self.turn(node, item, breaks)
        except Inexact as error:
            self._any_turns(
                node, failed(line, error, [source], self.memory.contents(source)), breaks
            )
        self.run(node.orelse)

    def _items(self, node: Loop, source: Value) -> Value:
        if not isinstance(node, ast.While):
            if isinstance(node.target, ast.Name):
                self.produced(source, node.lineno)
            yield from operators.listed(source, self.memory.budget)
            return
        while truth := self.truth(self.value(node.test), node.lineno):
            if isinstance(truth, Unknown) and truth.cause == "data":
                raise Inexact("starts a loop that stops on a test of the numbers in the matrix")
            if isinstance(truth, Unknown):
                raise uncounted(truth)
            yield None

    def turn(self, node: Loop, item: Value, breaks: Jumps) -> None:
        continues = Jumps(len(self.memory.log))
        self.loops.append((breaks, continues))
        try:
            if not isinstance(node, ast.While):
                self.assign(node.target, item, node.lineno)
            self._until_arrival(continues, partial(self.run, node.body))
        finally:
            self.loops.pop()

    def _any_turns(self, node: Loop, item: Unknown, breaks: Jumps) -> None:
        """An unknown number of turns: take one, until that makes nothing more unknown."""
        doubt = replace(item, holds=())
        for name in self.source.stored(node):
            if (old := self.declared.get(name, self.scope).get(name)) is not UNSET:
                self.bind(name, replace(doubt, holds=held([old])), node.lineno)
        for _ in range(_FIXING_TURNS):
            mark = len(self.memory.log)
            self.maybe(doubt, partial(self.turn, node, item, breaks))
            if not any(lost(old, cell.value) for cell, old, _ in self.memory.log[mark:]):
                return


def lost(old: Value, new: Value) -> bool:
    """Whether something that was known no longer is."""
    if type(old) is dict and type(new) is dict:
        return any(lost(old[key], new.get(key)) for key in old)
    return old is not UNSET and type(old) is not Unknown and not same(old, new)


def _raise(line: int) -> None:
    raise Stop(line)

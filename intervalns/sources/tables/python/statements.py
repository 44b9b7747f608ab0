"""Statements: each is visited once, whether or not it would run, and no branch is ever chosen."""

import ast
from collections.abc import Iterable

from intervalns.sources.tables.python import parameters
from intervalns.sources.tables.python.assignments import Assignments
from intervalns.sources.tables.python.calls import REPORTS
from intervalns.sources.tables.python.outline import Definition, Repetition, dotted, range_of
from intervalns.sources.tables.python.program import Function, Loop, Program, initialiser_of
from intervalns.sources.tables.python.scopes import Scope
from intervalns.sources.tables.python.unknowns import Imported, first_unknown, item_of
from intervalns.sources.tables.shapes import looks_like_table, names_table
from intervalns.sources.tables.survey import Count, joined
from intervalns.sources.tables.values import MAX_DEPTH, Fields, Items, Unknown, Value, is_passed

_IN_LOOP = "starts a loop that assigns it"


def run_module(program: Program, module: ast.Module) -> None:
    """Evaluate the module, and then each function, which so sees the module's final values."""
    Statements(program, Scope("", module)).finish(module.body)
    for function in list(program.pending.values()):
        _run_function(program, function, 0)


def _run_function(program: Program, function: Function, depth: int) -> None:
    """Evaluate a body, after the functions that may call it, and then the functions within it."""
    node, outer = function.node, function.scope
    if function.visited:
        return
    function.visited = True
    earlier = list(program.outline.mentions.get(function.name.rpartition(".")[2], ()))
    if initialiser := initialiser_of(outer):
        earlier.insert(0, initialiser.node)
    program.budget.spend(len(earlier) // 4)
    for other in earlier:
        if other in program.pending and depth < MAX_DEPTH // 2:
            _run_function(program, program.pending[other], depth + 1)
    del program.pending[node]
    body = Statements(program, Scope(function.name, node, outer), function)
    for parameter in ast.walk(node.args):
        if isinstance(parameter, ast.arg):
            body.bind(parameter.arg, *parameters.argument(program, function, parameter))
    body.finish(node.body)
    for inner in body.defined:
        _run_function(program, inner, depth + 1)


class Statements(Assignments):
    """Evaluates the body of one scope."""

    def __init__(self, program: Program, scope: Scope, function: Function | None = None) -> None:
        super().__init__(program, scope, parameters.calling_loop(function) if function else None)
        self.results = function.results if function else []
        self.defined: list[Function] = []

    def finish(self, body: list[ast.stmt]) -> None:
        self._run(body)
        self.offer_variables()

    def _run(self, body: Iterable[ast.stmt]) -> None:
        for node in body:
            self.budget.spend()
            self._statement(node)

    def _maybe(self, *bodies: Iterable[ast.stmt]) -> None:
        """Visit bodies that may or may not run."""
        block = self.block
        for body in bodies:
            self.block = (*block, object())
            self._run(body)
        self.block = block

    def _use(self, node: ast.expr, assigned: bool = False) -> Value:
        """Evaluate. The variables read count as used, unless they make a known value to assign."""
        self.reads = []
        value = self.value(node)
        if not assigned or first_unknown(value):
            for variable in self.reads:
                variable.used = True
        return value

    def _statement(self, node: ast.stmt) -> None:
        line = node.lineno
        match node:
            case ast.Assign(targets, source):
                value = self._use(source, assigned=True)
                for target in targets:
                    self.assign(target, value, line, source)
            case ast.AnnAssign(target, value=ast.expr() as source):
                self.assign(target, self._use(source, assigned=True), line, source)
            case ast.AugAssign(target, op, source):
                old, operand = self.value(target), self._use(source, assigned=True)
                if not isinstance(old, tuple):
                    self.program.change(old, line, operand)
                self.assign(target, self.operate(op, old, operand, node), line, source)
            case ast.Delete(targets):
                for target in targets:
                    self.assign(target, Unknown(line, "deletes it"), line, target)
            case ast.Expr(ast.Call() as call):
                self.reads = []
                self.offer(self.call(call, discarded=True), line, if_known=True)
                for variable in self.reads:
                    variable.used |= not REPORTS.fullmatch(dotted(call.func))
            case ast.Expr(source) | ast.Return(ast.expr() as source):
                self.results.append(self._use(source))
                self.offer(self.results[-1], line)
            case ast.Assert(test):
                self.value(test)
            case ast.Import(aliases) | ast.ImportFrom(names=aliases):
                for alias in aliases:
                    self._import(getattr(node, "module", None) or "", alias, line)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._define(node)
            case ast.ClassDef(name, body=body):
                scope = Scope(joined(self.scope.name, name), node, self.scope)
                inner = Statements(self.program, scope)
                inner.finish(body)
                self.defined += inner.defined
                self.bind(name, scope, line)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.If(test, body, otherwise):
                self._use(test)
                self._maybe(body, otherwise)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    value = Unknown(line, holds=(self._use(item.context_expr),))
                    if item.optional_vars:
                        self.assign(item.optional_vars, value, line, item.context_expr)
                self._maybe(body)  # a context manager can swallow an exception
            case ast.Try() | ast.TryStar():
                # Any statement of the first body may be the last that runs.
                self._maybe(*([statement] for statement in node.body))
                self._maybe(*(each.body for each in node.handlers), node.orelse, node.finalbody)
            case ast.Match(subject, cases):
                self._use(subject)
                self._maybe(*(case.body for case in cases))

    def _import(self, module: str, alias: ast.alias, line: int) -> None:
        if alias.name == "*":
            self.budget.spend(len(self.scope.variables))
            for name, variable in self.scope.variables.items():
                if not isinstance(variable.value, Imported):
                    self.scope.forget(name, line, "imports *, which may replace it")
            return
        name = alias.name if alias.asname or module else alias.name.partition(".")[0]
        self.bind(alias.asname or name, Imported(line, name=joined(module, name)), line)

    def _define(self, node: Definition) -> None:
        self.budget.spend(20)
        function = Function(node, self.scope, Fields())
        for parameter, source in parameters.defaults(node.args):
            name, value, line = parameter.arg, self._use(source), parameter.lineno
            function.defaults.put(name, value, line)
            if looks_like_table(value, self.budget):
                self.program.table_defaults.add(name)
            if isinstance(value, Items | tuple | Fields):
                label = joined(function.name, name)
                self.program.values.append((label, line, value, names_table(name)))
        self.program.pending[node] = function
        self.defined.append(function)
        if isinstance(self.scope.node, ast.ClassDef):
            self.program.methods[node.name].append(function)
        self.bind(node.name, function, node.lineno)

    def _loop(self, node: Repetition) -> None:
        """Visit the body once, knowing nothing of the variables that it assigns."""
        line = node.lineno
        items = Unknown(line) if isinstance(node, ast.While) else self._use(node.iter)
        for name, places in self.program.outline.stores[node].items():
            self.budget.spend()
            if places > 1 and name not in self.scope.variables:
                self.bind(name, Unknown(line, _IN_LOOP, passed=True), line)
            self.scope.forget(name, line, _IN_LOOP)
        outer, block = self.loop, self.block
        self.loop = Loop(node, self.scope, items, self._length(node, items))
        self.program.loops.append(self.loop)
        self.block = (*block, node)
        if isinstance(node, ast.While):
            self._use(node.test)
        else:
            self.assign(node.target, item_of(items, line), line)
            if not isinstance(node.target, ast.Tuple | ast.List):
                self.offer(items, line)
        self._run(node.body)
        self.loop, self.block = outer, block
        self._maybe(node.orelse)

    def _length(self, node: Repetition, items: Value) -> Count | None:
        """The steps that a loop takes; None where a caller decides them."""
        line, bounds = node.lineno, range_of(node)
        multiplied = self.loop and self.loop.node.body == [node] and range_of(self.loop.node)
        if multiplied or node in self.program.outline.exits:
            return Count(None, line, firm=True)
        if is_passed(items) or (len(bounds) == 1 and is_passed(self.value(bounds[0]))):
            return None
        if len(bounds) == 1 and (variable := self.scope.find(dotted(bounds[0]))):
            line = variable.line
        length = len(items) if isinstance(items, Items | tuple | range) else None
        return Count(length, line, firm=True)

"""Following one call of an iteration, on an input of a given shape and dtype."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass

from intervalns import operations
from intervalns.graph import nodes
from intervalns.graph.nodes import Dtype, Node, Shape, Trace
from intervalns.graph.sides import INPUT, types
from intervalns.model.doubts import Place, Refuses, Unreadable, unreadable
from intervalns.model.errors import InputError
from intervalns.operations.cells import UNSET, Unset
from intervalns.operations.tensors import Site, Tensor
from intervalns.readers.python import calls, interpreter, names
from intervalns.readers.python.memory import Stop
from intervalns.readers.python.regions import Region
from intervalns.readers.python.state import State, Watcher
from intervalns.readers.python.values import Function, Keywords, Scope, Unknown, Value, unknown
from intervalns.readers.python.walk import Start
from intervalns.readers.tables.budget import Budget

MAX_TRACED_WORK = 100_000
"""For one call: about a thousand steps."""

_HARMLESS = re.compile(
    r"compile|jit|grad|inference|script|cache|method|property|disable|export|override|dynamo"
    r"|profil|record_function|nvtx|checkpoint|beartype|typed|typecheck|tf\.function|named_call"
)
"""Found in a decorator that leaves a function's arithmetic as it is."""


class _Done(Exception):
    """The region has ended."""

    def __init__(self, result: Value) -> None:
        self.result = result


@dataclass(frozen=True)
class Plan:
    """What to follow: a call, or else the module; and in it a parameter to the end, or a region."""

    state: State
    start: Start
    given: str | Region
    package: str
    counters: set[ast.AST]
    steps: int | None


class Tracer(Watcher):
    def __init__(self, plan: Plan, shape: Shape, dtype: Dtype) -> None:
        self.plan, self.shape, self.dtype = plan, shape, dtype
        self._state, self._framework = plan.state, operations.framework(plan.package)
        self._region = plan.given if isinstance(plan.given, Region) else None
        self._input: tuple[Node, Tensor] | None = None
        self.count: Value = None
        """The value of the expression that counts the steps."""

    def trace(self) -> Trace:
        """Raises `Unreadable` or `Refuses`."""
        state, region, start = self._state, self._region, self.plan.start
        if self.dtype not in self._framework.dtypes:
            raise Refuses(None, f"cannot be given {self.dtype}, which {self._framework.name} lacks")
        state.restart(start.version, self, Budget())
        state.watched = {
            *self.plan.counters,
            *state.source.withs,
            *(region.nodes if region else ()),
        }
        try:
            output = self._output()
        except Stop as stop:
            raise Refuses(stop.raised, "raises an exception") from None
        except (InputError, RecursionError):
            raise unreadable(
                "limit", start.place, "starts code that is past the limit of work"
            ) from None
        assert self._input
        node, storage = self._input[0], self._input[1].storage
        if region and types(nodes.ancestors(output))[output] == INPUT.transposed:
            output = nodes.transpose(output, output.place)  # the lines after it turn it back
        changed = not region and isinstance(storage.value, Node) and storage.value is not node
        return Trace(node, output, storage.place if changed else None, self._framework.flushes)

    def _output(self) -> Node:
        state, start, result = self._state, self.plan.start, None
        try:
            if start.function:
                given = {} if self._region else {str(self.plan.given): self._argument(start.place)}
                result = calls.enter(state, start.function, start.arguments | given, start.place)
            else:
                state.module = state.scope = Scope("")
                interpreter.run_module(state)
        except _Done as done:
            result = Unknown(state.on_data) if state.on_data else done.result
        if isinstance(result, tuple):  # the matrix, and statistics beside it
            matrices = [x for x in result if isinstance(x, Tensor) and x.shape == self.shape]
            result = matrices[0] if len(matrices) == 1 else None
        if isinstance(result, Tensor) and self._input:
            return result.read()
        if isinstance(result, Unknown):
            raise Unreadable(result.doubt)
        raise unreadable("form", start.place, "returns no matrix")

    def _argument(self, at: Place) -> Tensor:
        if not self._input:
            node, memory = nodes.argument(self.shape, self.dtype, at), self._state.memory
            self._input = node, Site(self._framework, at, memory).made(node)
            memory.tracing, memory.budget.left = True, MAX_TRACED_WORK
        return self._input[1]

    def instead(self, node: ast.AST, usual: Callable[[], Value]) -> Value:
        state, region = self._state, self._region
        at = Place(state.source.file, getattr(node, "lineno", 1))
        if node in self.plan.counters:
            self.count = self.plan.steps or usual()
            return self.count
        if isinstance(node, ast.With) and (state.memory.tracing or region):
            for item in node.items:
                _require_no_autocast(ast.unparse(item.context_expr), at)
        if region and node in region.uses:
            return self._argument(at)
        if region and node is region.start and isinstance(region.source, ast.Name):
            names.bind(state, region.source.id, self._argument(at), at)
        try:
            value = usual()
        except Stop as stop:
            if region and stop.raised and self._input and node in region.statements:
                raise Refuses(stop.raised, "raises an exception") from None
            raise
        if region and (node is region.result or node is region.end):
            raise _Done(value if node is region.result else state.value(region.result))
        return value

    def entering(self, function: Function, arguments: Keywords, at: Place) -> Value | Unset:
        for decorator in function.decorators:
            _require_no_autocast(decorator, function.place)
            if not _HARMLESS.search(decorator) and "autocast" not in decorator:
                cause = f"is under the decorator {decorator[:60]}, which may change it"
                return unknown(function.place, cause, "operation")
        return UNSET


def _require_no_autocast(text: str, at: Place) -> None:
    if "autocast" in text and "enabled=False" not in text:
        raise unreadable("operation", at, "uses autocast, which changes dtypes out of sight")

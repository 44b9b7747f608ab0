"""Following one call of an iteration, on an input of a given shape and dtype."""

import ast
import re
from dataclasses import dataclass

from intervalns.graph import nodes as graph
from intervalns.graph.nodes import Dtype, Node, Refuses, Shape, Trace
from intervalns.graph.sides import INPUT, types
from intervalns.readers.python.memory import Memory, Stop
from intervalns.readers.python.objects import Function
from intervalns.readers.python.program import Call
from intervalns.readers.python.regions import Region
from intervalns.readers.python.source import Source
from intervalns.readers.python.statements import Interpreter
from intervalns.readers.python.tensors import Framework, Tensor
from intervalns.readers.python.unknowns import Inexact, NotFollowed, failed
from intervalns.readers.tables.values import Budget, Unknown, Value

MAX_TRACED_WORK = 100_000
"""For one call: about a thousand steps."""

_HARMLESS = re.compile(
    r"compile|jit|grad|inference|script|cache|method|property|disable|export|override|dynamo"
    r"|profil|record_function|nvtx|checkpoint|beartype|typed|typecheck|tf\.function|named_call"
)
"""Found in a decorator that leaves a function's arithmetic as it is."""


class _Done(Exception):
    """The region has ended with the result that is this exception's argument."""


@dataclass(frozen=True)
class Plan:
    """What to follow: a call, or else the module; and in it a parameter to the end, or a region."""

    source: Source
    call: Call | None
    given: str | Region
    framework: Framework
    counters: set[ast.AST]
    steps: int | None


class Tracer(Interpreter):
    def __init__(self, plan: Plan, shape: Shape, dtype: Dtype) -> None:
        super().__init__(plan.source, Memory(Budget()))
        self.plan, self.shape, self.dtype = plan, shape, dtype
        self.region = plan.given if isinstance(plan.given, Region) else None
        self.input: tuple[Node, Tensor] | None = None
        self.count: Value = None
        """The value of the expression that counts the steps."""
        self.compared: set[int] = set()
        """The whole numbers that the code compares, which may be sizes."""
        self._on_data: Unknown | None = None

    def trace(self) -> Trace:
        """Raises `NotFollowed` or `Refuses`."""
        if self.plan.framework == "numpy" and self.dtype == "bf16":
            raise Refuses("numpy has no bf16")
        try:
            output = self._output()
        except Stop as stop:
            raise Refuses(f"line {stop.raised} raises an exception") from None
        finally:
            written = self.input and (self.input[1].memory.value, self.input[1].memory.line)
            self.memory.rewind(0)
        assert self.input and written
        node = self.input[0]
        if self.region and types(graph.ancestors(output))[output] == INPUT.transposed:
            output = graph.transpose(output, output.line)  # the lines after it turn it back
        changed = not self.region and isinstance(written[0], Node) and written[0] is not node
        return Trace(node, output, written[1] if changed else None, self.plan.framework == "jax")

    def _output(self) -> Node:
        call, result = self.plan.call, None
        line = call.function.node.lineno if call else 1
        try:
            if call:
                self.memory.restore(call.state)
                self.fields, self.stores = call.fields, call.stores
                given = {} if self.region else {str(self.plan.given): self._argument(line)}
                result = self.enter(call.function, call.arguments | given, line)
            else:
                self.run_module()
        except _Done as done:
            result = self._on_data or done.args[0]
        if isinstance(result, tuple):  # the matrix, and statistics beside it
            matrices = [each for each in result if getattr(each, "shape", None) == self.shape]
            result = matrices[0] if len(matrices) == 1 else None
        try:
            if isinstance(result, Tensor) and self.input:
                return result.read()
            raise Inexact(result if isinstance(result, Unknown) else "returns no matrix")
        except Inexact as error:
            raise NotFollowed(failed(line, error, [], [])) from None

    def _argument(self, line: int) -> Tensor:
        if not self.input:
            node = graph.argument(self.shape, self.dtype, line)
            self.input = node, self.memory.new_tensor(node, self.plan.framework)
            self.memory.tracing, self.memory.budget.left = True, MAX_TRACED_WORK
        return self.input[1]

    def statement(self, node: ast.stmt) -> None:
        region = self.region
        if region and node is region.start and isinstance(region.source, ast.Name):
            self.bind(region.source.id, self._argument(node.lineno), node.lineno)
        if isinstance(node, ast.With) and (self.memory.tracing or region):
            for item in node.items:
                self._require_no_autocast(ast.unparse(item.context_expr), node.lineno)
        try:
            super().statement(node)
        except Stop as stop:
            if region and stop.raised and self.input and not self.doubtful:
                raise Refuses(f"line {stop.raised} raises an exception") from None
            raise
        if region and node is region.end:
            raise _Done(self.value(region.result))

    def value(self, node: ast.expr) -> Value:
        if node in self.plan.counters:
            self.count = self.plan.steps or super().value(node)
            return self.count
        if not (region := self.region):
            return super().value(node)
        model = region.source
        if type(node) is type(model) is not ast.Name and ast.dump(node) == ast.dump(model):
            return self._argument(node.lineno)
        value = super().value(node)
        if node is region.result:
            raise _Done(value)
        return value

    def fork(self, doubt: Unknown, *paths: Value) -> Value:
        if doubt.cause == "data":
            self._on_data = self._on_data or doubt
        return super().fork(doubt, *paths)

    def compare(self, op: ast.cmpop, left: Value, right: Value) -> bool:
        self.compared.update(side for side in (left, right) if isinstance(side, int))
        return super().compare(op, left, right)

    def enter(self, function: Function, arguments: dict[str, Value], line: int) -> Value:
        for decorator in function.decorators:
            self._require_no_autocast(decorator, function.node.lineno)
            if not _HARMLESS.search(decorator) and "autocast" not in decorator:
                reason = f"is under the decorator {decorator[:60]}, which may change it"
                return Unknown(function.node.lineno, reason)
        return super().enter(function, arguments, line)

    def _require_no_autocast(self, text: str, line: int) -> None:
        if "autocast" in text and "enabled=False" not in text:
            raise NotFollowed(Unknown(line, "uses autocast, which changes dtypes out of sight"))


def signature(trace: Trace) -> tuple[object, ...]:
    """What a call computes, apart from its sizes and its lines."""
    nodes = graph.ancestors(trace.output)
    places = {node: place for place, node in enumerate(nodes)}
    return tuple((n.op, n.dtype, n.value, n.axes, *map(places.get, n.operands)) for n in nodes)

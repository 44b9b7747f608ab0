"""torch's operations as nodes, with the roundings that its CPU kernels make.

tests/live/test_operations.py holds each rule against the real operation.
"""

import importlib
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from intervalns.graph import nodes as graph
from intervalns.graph.nodes import Dtype, Node, Unreadable
from intervalns.readers.live import values
from intervalns.readers.live.values import Diagonal, SingularValues, Value

torch: Any = importlib.import_module("torch")

PRODUCTS = ("mm", "bmm", "addmm", "baddbmm")
_POWERS = {"sqrt": Fraction(1, 2), "rsqrt": Fraction(-1, 2), "reciprocal": Fraction(-1)}


class Call(NamedTuple):
    """One operation: its arguments by name, what its tensors held, and one of its outputs."""

    given: Mapping[str, Any]
    tensors: Mapping[str, Value]
    output: Any
    place: int
    in_place: bool
    line: int

    @property
    def dtype(self) -> Dtype:
        return values.dtype_of(self.output.dtype, self.line)

    @property
    def axes(self) -> Sequence[int] | None:
        axes = self.given.get("dim")
        return [axes] if isinstance(axes, int) else axes or None

    @property
    def keep(self) -> bool:
        return bool(self.given.get("keepdim"))

    def node(self, name: str, default: int | None = None) -> Node:
        if name in self.tensors:
            return values.node_of(self.tensors[name], self.line)
        return values.number(self.given.get(name, default), self.line)

    def cast(self, name: str) -> Node:
        return graph.cast(self.node(name), self.dtype, self.line)


def translate(name: str, call: Call) -> Value:
    """What the output holds."""
    value = _translate(name, call)
    if not isinstance(value, Node):
        return value
    value = graph.cast(value, call.dtype, call.line)
    return graph.reshape(value, tuple(call.output.shape), call.line)


def _translate(name: str, call: Call) -> Value:
    given, line = call.given, call.line
    match name:
        case "clone" | "_to_copy":
            return call.node("self")
        case "repeat" if _only_broadcasts(given["self"].shape, given["repeats"]):
            return call.node("self")
        case "copy":
            return call.node("src")
        case "zero" | "fill":
            return call.node("value", 0)
        case "add" | "sub" | "rsub":
            return _sum(name, call)
        case "mul" | "div" if given.get("rounding_mode") is None:
            return _scaled("multiply" if name == "mul" else "divide", call)
        case "lerp":
            return _lerp(call)
        case "neg":
            return values.negative(call.node("self"), line)
        case "abs":
            return graph.absolute(call.node("self"), line)
        case "sqrt" | "rsqrt" | "reciprocal":
            return graph.power(call.node("self"), _POWERS[name], line)
        case "pow":
            return values.power(call.node("self"), call.node("exponent"), line)
        case "clamp" | "clamp_min" | "maximum" if given.get("max") is None:
            least = call.cast("other" if name == "maximum" else "min")
            return graph.entrywise("maximum", call.cast("self"), least, call.dtype, line)
        case "mm" | "bmm":
            return graph.matmul(*_factors(call, "self", "mat2"), call.dtype, line)
        case "addmm":
            return _addmm(call, *_factors(call, "mat1", "mat2"))
        case "baddbmm":
            return _addmm(call, *_factors(call, "batch1", "batch2"))
        case "sum" | "amax" | "max" if call.place == 0 and "other" not in given:
            summed = call.cast("self") if given.get("dtype") else call.tensors["self"]
            op: graph.Reduction = "sum" if name == "sum" else "max"
            return values.reduce(op, summed, call.axes, call.keep, line)
        case "mean":
            return values.mean(call.cast("self"), call.axes, call.keep, line)
        case "linalg_vector_norm":
            order = given.get("ord", 2)
            return values.vector_norm(call.cast("self"), order, call.axes, call.keep, line)
        case "trace":
            return graph.reduce("trace", call.node("self"), (-2, -1), False, line)
        case "_linalg_svd" if call.place == 1:
            return SingularValues(call.node("A"))
    return values.not_traced(name, line)


def _only_broadcasts(shape: Sequence[int], repeats: Sequence[int]) -> bool:
    return all(1 in pair for pair in zip(shape[::-1], repeats[::-1], strict=False))


def _promoted(call: Call) -> Dtype:
    """The dtype that two operands are worked in. In place, it can be wider than the output's."""
    return values.dtype_of(torch.result_type(call.given["self"], call.given["other"]), call.line)


def _sum(name: str, call: Call) -> Value:
    """Both terms and `alpha` are first rounded, even a Python number. The rest is one rounding."""
    dtype, line = _promoted(call), call.line
    op: graph.Entrywise = "add" if name == "add" else "subtract"
    first, second = ("other", "self") if name == "rsub" else ("self", "other")
    y = graph.cast(call.node(second), dtype, line)
    if call.given.get("alpha", 1) != 1:
        alpha = graph.cast(call.node("alpha"), dtype, line)
        y = graph.entrywise("multiply", alpha, y, values.widened(y, line).dtype, line)
    target = call.tensors.get(first)
    if isinstance(target, Diagonal) and call.in_place and not y.shape:
        unit = graph.identity(target.matrix.shape[-1], dtype, line)
        shift = graph.entrywise("multiply", y, unit, y.dtype, line)
        return Diagonal(graph.entrywise(op, target.matrix, shift, call.dtype, line))
    return graph.entrywise(op, graph.cast(call.node(first), dtype, line), y, dtype, line)


def _scaled(op: graph.Entrywise, call: Call) -> Node:
    """A second operand with no axes keeps its float32 value. A first one is rounded."""
    dtype, line = _promoted(call), call.line
    x, y = graph.cast(call.node("self"), dtype, line), call.node("other")
    return values.entrywise(op, x, graph.cast(y, dtype, line) if y.shape else y, dtype, line)


def _lerp(call: Call) -> Node:
    """`start + weight * (end - start)`, in float32 until the last rounding."""
    start, line = call.node("self"), call.line
    wide = values.widened(start, line).dtype
    gap = graph.entrywise("subtract", call.node("end"), start, wide, line)
    part = graph.entrywise("multiply", call.node("weight"), gap, wide, line)
    return graph.entrywise("add", start, part, call.dtype, line)


def _factors(call: Call, left: str, right: str) -> tuple[Node, Node]:
    if call.output.data_ptr() in (call.given[left].data_ptr(), call.given[right].data_ptr()):
        raise Unreadable(f"line {call.line} writes a product over a factor, which is undefined")
    return call.node(left), call.node(right)


def _addmm(call: Call, p: Node, q: Node) -> Node:
    """With `beta=0` the first argument is not read, and may be an empty buffer."""
    beta, alpha, line = call.node("beta", 1), call.node("alpha", 1), call.line
    if call.given.get("beta", 1) != 0:
        return graph.addmm(beta, call.node("self"), alpha, p, q, call.dtype, line)
    if call.given.get("alpha", 1) == 1:
        return graph.matmul(p, q, call.dtype, line)
    product = graph.matmul(p, q, values.widened(p, line).dtype, line)
    return graph.entrywise("multiply", alpha, product, call.dtype, line)

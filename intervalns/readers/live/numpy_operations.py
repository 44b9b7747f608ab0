"""numpy's operations as nodes. Each casts its operands to the dtype that it works in."""

import inspect
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from intervalns.graph import nodes as graph
from intervalns.graph.nodes import Dtype, Node
from intervalns.readers.live import values
from intervalns.readers.live.values import Array, SingularValues, Value

_ENTRYWISE: dict[str, graph.Entrywise] = {
    "add": "add",
    "subtract": "subtract",
    "multiply": "multiply",
    "divide": "divide",
    "maximum": "maximum",
}
_POWERS = {"sqrt": Fraction(1, 2), "square": Fraction(2), "reciprocal": Fraction(-1)}
_COPIES = {
    "copy", "astype", "array", "asarray", "asanyarray", "ascontiguousarray", "positive", "conj",
    "conjugate", "reshape", "ravel", "flatten",
}  # fmt: skip
_LIKE_THE_FUNCTION = {"sum", "mean", "max", "trace", "clip"}
"""Methods whose parameters are those of the function of that name."""

_HARMLESS = {"out", "casting", "copy", "subok", "dtype"}


class Call(NamedTuple):
    """One operation: its real arguments, what the positional ones held, and its real result."""

    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    operands: Sequence[Value]
    output: Array
    line: int

    @property
    def dtype(self) -> Dtype:
        return values.dtype_of(self.output.dtype, self.line)

    def node(self, place: int = 0) -> Node:
        if place >= len(self.operands):
            raise values.not_traced("an array passed by keyword", self.line)
        return values.node_of(self.operands[place], self.line)

    def pair(self) -> tuple[Node, Node, Dtype]:
        """Two operands, in their promoted dtype."""
        x, y = self.node(0), self.node(1)
        promoted = self.kwargs.get("dtype") or np.result_type(*self.args[:2])
        dtype = values.dtype_of(np.dtype(promoted), self.line)
        return graph.cast(x, dtype, self.line), graph.cast(y, dtype, self.line), dtype


def translate(name: str, call: Call) -> Value:
    """What the result holds."""
    value = _operator(name, call) or _function(name, call)
    if not isinstance(value, Node):
        return value
    return graph.reshape(graph.cast(value, call.dtype, call.line), call.output.shape, call.line)


def _operator(name: str, call: Call) -> Node | None:
    line = call.line
    if name in ("eye", "identity", "zeros", "zeros_like", "ones_like", "full_like"):
        return values.constant(call.output, call.dtype, line)
    if call.kwargs.keys() - _HARMLESS:
        return None
    if name in _COPIES and not any(isinstance(each, str) and len(each) == 1 for each in call.args):
        return call.node()
    if name in _ENTRYWISE:
        return values.entrywise(_ENTRYWISE[name], *call.pair(), line)
    if name == "matmul" or (name == "dot" and [np.ndim(each) for each in call.args] == [2, 2]):
        return graph.matmul(*call.pair(), line)
    if name in _POWERS:
        return graph.power(call.node(), _POWERS[name], line)
    if name == "power":
        return values.power(call.pair()[0], call.operands[1], line)
    if name == "negative":
        return values.negative(call.node(), line)
    return graph.absolute(call.node(), line) if name in ("absolute", "fabs") else None


def _function(name: str, call: Call) -> Value:
    line, unknown = call.line, values.not_traced(name, call.line)
    owner = np if name in _LIKE_THE_FUNCTION or name == "amax" else np.linalg
    if not hasattr(owner, name):
        return unknown
    given = inspect.signature(getattr(owner, name)).bind(*call.args, **call.kwargs).arguments
    if given.keys() & {"where", "initial", "dtype", "offset"}:
        return unknown
    axis, keep = given.get("axis"), bool(given.get("keepdims"))
    axes = [axis] if isinstance(axis, int) else axis
    match name:
        case "sum" | "max" | "amax":
            op: graph.Reduction = "sum" if name == "sum" else "max"
            return values.reduce(op, call.operands[0], axes, keep, line)
        case "mean":
            return values.mean(call.node(), axes, keep, line)
        case "trace" if len(call.node().shape) == 2:
            return graph.reduce("trace", call.node(), (-2, -1), False, line)
        case "clip" if given.get("a_max", given.get("max")) is None:
            least = given.get("a_min", given.get("min"))
            if isinstance(least, int | float):
                floor = graph.cast(values.number(least, line), call.dtype, line)
                return graph.entrywise("maximum", call.node(), floor, call.dtype, line)
        case "norm" | "matrix_norm":
            axes = (-2, -1) if name == "matrix_norm" else axes
            return _norm(call.node(), given.get("ord"), axes, keep, line)
        case "svd" | "svdvals":
            return SingularValues(call.node())
        case "matrix_power" if given["n"] == 2:
            return graph.matmul(call.node(), call.node(), call.dtype, line)
    return unknown


def _norm(x: Node, order: Any, axes: Sequence[int] | None, keep: bool, line: int) -> Value:
    """The sum of squares is rounded to the dtype, so in float16 it overflows early."""
    rank = len(x.shape)
    over = [axis % rank - rank for axis in axes or range(rank)]
    if order in (None, "fro") or (order == 2 and len(over) == 1):
        if x.dtype != "fp16":
            return graph.reduce("norm", x, axes, keep, line)
        wide = x if axes else values.widened(x, line)
        squares = graph.entrywise("multiply", wide, wide, wide.dtype, line)
        total = graph.cast(graph.reduce("sum", squares, axes, keep, line), x.dtype, line)
        return graph.power(total, Fraction(1, 2), line)
    if len(over) == 1:
        return values.vector_norm(x, order, axes, keep, line)
    if order == 2 and sorted(over) == [-2, -1]:
        return graph.reduce("spectral-norm", x, (-2, -1), keep, line)
    if order in (1, np.inf):
        sums = values.vector_norm(x, 1, [over[0] if order == 1 else over[1]], True, line)
        return graph.reduce("max", sums, axes, keep, line)
    return values.not_traced(f"a norm of order {order}", line)

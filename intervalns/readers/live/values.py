"""What a traced array can hold, and the translations that the frameworks share."""

from collections.abc import Sequence
from fractions import Fraction
from math import isfinite, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intervalns.graph import nodes as graph
from intervalns.graph.nodes import Dtype, Node, Unreadable

Array = NDArray[Any]

DTYPE_NAMES: dict[Dtype, str] = {
    "bf16": "bfloat16",
    "fp16": "float16",
    "fp32": "float32",
    "fp64": "float64",
}


class Diagonal(NamedTuple):
    """A matrix's diagonal. Its sum is the trace."""

    matrix: Node


class SingularValues(NamedTuple):
    """A matrix's singular values. The greatest is the spectral norm."""

    matrix: Node


Value = Node | Diagonal | SingularValues | Unreadable
"""An `Unreadable` is raised only if the function's result depends on it."""


def node_of(value: Value, line: int) -> Node:
    if isinstance(value, Unreadable):
        raise value
    if not isinstance(value, Node):
        part = "diagonal" if isinstance(value, Diagonal) else "singular values"
        raise Unreadable(f"line {line} computes with a matrix's {part}")
    return value


def not_traced(operation: str, line: int) -> Unreadable:
    return Unreadable(f"line {line} uses {operation}, which is not traced")


def leaves_the_framework(line: int) -> Unreadable:
    return Unreadable(
        f"line {line} takes values out of the matrix, as a branch on them or a custom kernel does"
    )


def not_one_array(result: object) -> Unreadable:
    return Unreadable(
        f"it returns {type(result).__name__}. Audit a lambda that returns the matrix alone"
    )


def dtype_of(dtype: object, line: int) -> Dtype:
    """Our name for a dtype of any framework."""
    name = str(dtype).removeprefix("torch.")
    for ours, theirs in DTYPE_NAMES.items():
        if name == theirs:
            return ours
    raise Unreadable(f"line {line} computes in {name}")


def number(value: Any, line: int) -> Node:
    """A Python or numpy number, as the shortest decimal that gives it."""
    if isinstance(value, complex | np.complexfloating) or not isfinite(value):
        raise Unreadable(f"line {line} uses the number {value}")
    decimal = value if isinstance(value, np.float32) else float(value)
    return graph.number(Fraction(str(decimal)), line)


def constant(array: Array, dtype: Dtype, line: int) -> Node:
    """An array that does not depend on the argument: one number, or a multiple of the identity."""
    if array.size:
        first = array.flat[0]
        scale = graph.cast(number(first, line), dtype, line)
        if (array == first).all():
            return graph.reshape(scale, array.shape, line)
        if array.ndim > 1 and (array == first * np.eye(*array.shape[-2:], dtype=np.bool)).all():
            unit = identity(array.shape[-2:], dtype, line)
            scaled = unit if first == 1 else graph.entrywise("multiply", scale, unit, dtype, line)
            return graph.reshape(scaled, array.shape, line)
    raise Unreadable(f"line {line} uses a fixed array of shape {array.shape} beside the matrix")


def identity(shape: Sequence[int], dtype: Dtype, line: int) -> Node:
    if shape[0] != shape[1]:
        raise Unreadable(f"line {line} uses an identity matrix that is not square")
    return graph.identity(shape[0], dtype, line)


def entrywise(op: graph.Entrywise, x: Node, y: Node, dtype: Dtype, line: int) -> Node:
    """A norm or a number that was broadcast to the matrix's shape is taken as it was before."""
    if x.shape == y.shape:
        x, y = (x, _unbroadcast(y)) if _unbroadcast(x) is x else (_unbroadcast(x), y)
    return graph.entrywise(op, x, y, dtype, line)


def _unbroadcast(x: Node) -> Node:
    grown = x.op == "reshape" and prod(x.shape) > prod(x.operands[0].shape)
    return x.operands[0] if grown else x


def reduce(
    op: graph.Reduction, value: Value, axes: Sequence[int] | None, keep: bool, line: int
) -> Node:
    """A reduction, which may also be the sum of a diagonal or the greatest singular value."""
    if isinstance(value, Diagonal | SingularValues):
        rank = len(value.matrix.shape) - 1
        last_alone = [axis % rank for axis in axes or range(rank)] == [rank - 1]
        if last_alone and op == ("sum" if isinstance(value, Diagonal) else "max"):
            whole: graph.Reduction = "trace" if op == "sum" else "spectral-norm"
            result = graph.reduce(whole, value.matrix, (-2, -1), False, line)
            return graph.reshape(result, (*result.shape, 1), line) if keep else result
    return graph.reduce(op, node_of(value, line), axes, keep, line)


def mean(x: Node, axes: Sequence[int] | None, keep: bool, line: int) -> Node:
    """The sum is kept in float32 at least."""
    total = graph.reduce("sum", widened(x, line), axes, keep, line)
    size = graph.number(prod(x.shape) // prod(total.shape), line)
    return graph.entrywise("divide", total, size, x.dtype, line)


def widened(x: Node, line: int) -> Node:
    return x if x.dtype == "fp64" else graph.cast(x, "fp32", line)


def vector_norm(x: Node, order: float, axes: Sequence[int] | None, keep: bool, line: int) -> Node:
    if order == 2:
        return graph.reduce("norm", x, axes, keep, line)
    if order not in (1, np.inf):
        raise not_traced(f"a norm of order {order}", line)
    return graph.reduce("sum" if order == 1 else "max", graph.absolute(x, line), axes, keep, line)


def negative(x: Node, line: int) -> Node:
    return graph.entrywise("multiply", graph.number(-1, line), x, x.dtype, line)


def power(x: Node, exponent: Value, line: int) -> Node:
    """The exponent must be a number, which may have been cast or broadcast."""
    base = node_of(exponent, line)
    while base.op in ("cast", "reshape"):
        base = base.operands[0]
    if base.op != "number":
        raise not_traced("an array as an exponent", line)
    return graph.power(x, base.value, line)

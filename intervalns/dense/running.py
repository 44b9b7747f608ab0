"""Running a graph in numpy, rounding as its framework does. The user's own code is not run."""

from collections import deque
from collections.abc import Iterator
from typing import assert_never

import numpy as np

from intervalns.dense.evaluator import Array, addmm, cast
from intervalns.graph.nodes import Node, Trace, ancestors

_ENTRYWISE = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "maximum": np.maximum,
}


def evaluate(trace: Trace, matrices: Array, node: Node | None = None) -> Array:
    """The output, or another node, in float64: for one input, or for each of a stack of them."""
    target = node or trace.output
    [(_, value)] = deque(_values(trace, matrices, target), maxlen=1)
    stack = matrices.shape[: matrices.ndim - len(trace.input.shape)]
    return value.astype(np.float64).reshape(*stack, *target.shape)


def first_not_finite(trace: Trace, matrix: Array) -> Node | None:
    """The first operation whose result is inf or nan."""
    values = _values(trace, matrix, trace.output)
    return next((node for node, value in values if not np.isfinite(value).all()), None)


def _values(trace: Trace, matrices: Array, target: Node) -> Iterator[tuple[Node, Array]]:
    """Each has a first axis for the stack, and as many others as any node has."""
    nodes = ancestors(target)
    rank = max(len(node.shape) for node in (trace.input, *nodes))
    last_use = {operand: node for node in nodes for operand in node.operands}
    values: dict[Node, Array] = {}
    for node in nodes:
        working = np.float64 if node.dtype == "fp64" else np.float32
        with np.errstate(all="ignore"):
            operands = [values[operand].astype(working, copy=False) for operand in node.operands]
            result = matrices if node.op == "input" else _compute(node, operands)
        padded = -1, *[1] * (rank - len(node.shape)), *node.shape
        values[node] = cast(result, node.dtype, trace.flushes).reshape(padded)
        yield node, values[node]
        for operand in node.operands:
            if last_use[operand] is node:
                values.pop(operand, None)


def _compute(node: Node, operands: list[Array]) -> Array:
    result: Array
    match node.op:
        case "input" | "number":
            result = np.array(float(node.value))
        case "identity":
            result = np.eye(node.shape[0])
        case "cast":
            result = operands[0]
        case "transpose":
            result = operands[0].mT
        case "reshape":
            x = operands[0]
            grows = x[0].size < np.prod(node.shape)
            result = x * np.ones(node.shape, x.dtype) if grows else x
        case "abs":
            result = abs(operands[0])
        case "power":
            result = operands[0] ** float(node.value)
        case "add" | "subtract" | "multiply" | "divide" | "maximum":
            result = _ENTRYWISE[node.op](*operands)
        case "matmul":
            result = operands[0] @ operands[1]
        case "addmm":
            beta, y, alpha, p, q = operands
            product = p @ q
            y = np.broadcast_to(y, np.broadcast_shapes(y.shape, product.shape))
            result = addmm(beta.flat[0], y, alpha.flat[0], product)
        case "sum":
            result = operands[0].sum(node.axes)
        case "max":
            result = operands[0].max(node.axes)
        case "norm":
            result = np.sqrt((operands[0] * operands[0]).sum(node.axes))
        case "spectral-norm":
            result = spectral_norms(operands[0])
        case "trace":
            result = np.trace(operands[0], axis1=-2, axis2=-1)
        case _:
            assert_never(node.op)
    return result


def spectral_norms(matrices: Array) -> Array:
    """The largest singular value of each matrix; inf for one that is not finite."""
    finite = np.asarray(np.isfinite(matrices).all(axis=(-2, -1)))
    norms = np.linalg.norm(np.where(finite[..., None, None], matrices, 0), 2, axis=(-2, -1))
    return np.where(finite, norms, np.inf)

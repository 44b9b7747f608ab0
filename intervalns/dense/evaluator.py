"""Running graphs and programs in numpy, with their roundings. The user's own code is not run.

Arrays hold the values of their dtype in float32, or for fp64 in that. Libraries add up a product's
terms each in its own order, so they agree with this bit for bit on diagonal matrices only.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from math import prod
from typing import Any, Literal, Protocol, assert_never

import numpy as np
from numpy.typing import NDArray

from intervalns.graph.nodes import Entrywise, Node, Trace, ancestors
from intervalns.model.doubts import unreadable
from intervalns.model.formats import FLOAT32_TINY, scalars
from intervalns.model.program import Operation, Stage, run

Array = NDArray[Any]

_ENTRYWISE = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "maximum": np.maximum,
}
_UNEVEN = {"identity", "addmm", "diagonal", "singular-values", "permute", "stack", "part"}
_BELOW_HALF_A_FLOAT32 = 2**28 - 1
_ONE = np.array(1, np.float32)


class Matrices(Protocol):
    """How arrays hold matrices: in full, or as the few numbers of a pattern."""

    def product(self, p: Array, q: Array) -> Array: ...

    def transposed(self, x: Array) -> Array: ...

    def identity(self, like: Array) -> Array: ...


class FullMatrices:
    """The last two axes are a matrix's rows and columns."""

    def product(self, p: Array, q: Array) -> Array:
        return np.asarray(p @ q)

    def transposed(self, x: Array) -> Array:
        return x.mT

    def identity(self, like: Array) -> Array:
        return np.eye(like.shape[-1], dtype=np.float32)


FULL = FullMatrices()


@np.errstate(all="ignore")
def cast(x: Any, dtype: str, flushes: bool = False) -> Array:
    """To float32, and then to the dtype, as torch casts. Ties go to the even neighbour.

    With `flushes`, what is subnormal in float32 becomes 0 first.
    """
    if dtype == "fp64":
        return np.asarray(x, np.float64)
    if flushes and (tiny := abs(x) < FLOAT32_TINY).any():
        x = np.where(tiny, 0, x)
    single = np.asarray(x, np.float32)
    if dtype == "bf16":  # its top 16 bits. ml_dtypes would take longer to load than an audit takes
        bits = single.view(np.uint32)
        kept = bits >> 16 & 1
        kept += bits
        kept += 0x7FFF
        kept &= 0xFFFF0000
        return np.asarray(kept).view(np.float32)
    return single.astype(np.float16).astype(np.float32) if dtype == "fp16" else single


def _shortened(x: Array, format: str) -> Array:
    """A factor of a float32 product, as a device takes it. TF32 has float16's 11 bits."""
    if format != "tf32":
        return cast(x, format)
    bits = np.ascontiguousarray(x).view(np.uint32)
    return ((bits + 0x1000) & 0xFFFFE000).view(np.float32)


def singular_values(matrices: Array) -> Array:
    """Of each matrix, largest first; inf for one that is not finite."""
    finite = np.asarray(np.isfinite(matrices).all(axis=(-2, -1)))
    values = np.linalg.svdvals(np.where(finite[..., None, None], matrices, 0))
    return np.where(finite[..., None], values, np.inf)


def spectral_norms(matrices: Array) -> Array:
    return singular_values(matrices)[..., 0]


def _compute(
    op: Entrywise | Literal["cast", "transpose", "matmul"],
    operands: list[Array],
    matrices: Matrices,
) -> Array:
    """An operation that graphs and programs both have, before its result is rounded."""
    match op:
        case "cast":
            return operands[0]
        case "transpose":
            return matrices.transposed(operands[0]) if operands[0].ndim else operands[0]
        case "add" | "subtract" | "multiply" | "divide" | "maximum":
            return np.asarray(_ENTRYWISE[op](*operands))
        case "matmul":
            p, q = operands
            return matrices.product(p, q) if p.ndim and q.ndim else p * q
        case _:
            assert_never(op)


def _addmm(beta: Array, y: Array, alpha: Array, product: Array, gpu: bool = False) -> Array:
    """One term is rounded to float32: on a CPU the product's, and on a GPU the other."""
    y = y if beta.any() else np.zeros_like(y)
    return (
        _multiply_add(alpha, product, beta * y) if gpu else _multiply_add(beta, y, alpha * product)
    )


def _multiply_add(k: Array, x: Array, other: Array) -> Array:
    """k x + other, as a float64 that rounds to float32 as the exact value does."""
    exact = k * x.astype(np.float64) if k.any() else np.zeros(x.shape)
    total = np.asarray(exact + other)
    # Rounding the sum to float64 first matters only where that lands on a tie between float32s.
    # There, if it is inexact, its neighbour rounds to float32 as the exact sum would.
    doubt = total.view(np.int64) & _BELOW_HALF_A_FLOAT32 == 0
    if doubt.any() and (doubt := doubt & (total != total.astype(np.float32))).any():
        part = total - exact
        error = (exact - (total - part)) + (other - part)
        total = np.where(doubt & (abs(error) > 0), np.nextafter(total, error * np.inf), total)
    return total


@np.errstate(all="ignore")
def after(stages: Iterable[Stage], x: Array, matrices: Matrices, flushes: bool = False) -> Array:
    """The matrices after these stages."""
    apply = partial(_operation, matrices, flushes)
    x = cast(x, "fp32", flushes)
    for program, constants in stages:
        x = run(program, x, _ONE, [np.array(c, np.float32) for c in scalars(constants)], apply)
    return x


def step(x: Array, stage: Stage, flushes: bool = False) -> Array:
    """One step on full matrices. A tall one is transposed first and back, as Muon does."""
    if x.shape[-2] > x.shape[-1]:
        return step(x.mT, stage, flushes).mT
    return after([stage], x, FULL, flushes)


def _operation(
    matrices: Matrices, flushes: bool, operation: Operation, operands: list[Array]
) -> Array:
    """In a program, an array with no axes is that multiple of the identity."""
    name, dtype, _ = operation
    match name:
        case "transpose":
            return _compute(name, operands, matrices)
        case "cast":
            result = cast(operands[0], dtype)
        case "add" | "subtract":
            result = _compute(name, _alike(matrices, *operands), matrices)
        case "multiply" | "divide":
            result = _compute("matmul" if name == "multiply" else name, operands, matrices)
        case "addmm" | "addmm-gpu":
            beta, y, alpha, p, q = operands
            y, product = _alike(matrices, y, _compute("matmul", [p, q], matrices))
            result = _addmm(beta, y, alpha, product, name == "addmm-gpu")
        case _:
            assert_never(name)
    return cast(result, dtype, flushes)


def _alike(matrices: Matrices, p: Array, q: Array) -> list[Array]:
    """Terms of a sum. Beside a matrix, a multiple of the identity is written out."""
    if p.ndim and not q.ndim:
        return [p, q * matrices.identity(p)]
    return [p * matrices.identity(q) if q.ndim and not p.ndim else p, q]


def evaluate(trace: Trace, matrices: Array, node: Node | None = None) -> Array:
    """The output, or another node, in float64: for one input, or for each of a stack of them."""
    target = node or trace.output
    [(_, value)] = deque(_values(trace, matrices, target), maxlen=1)
    stack = matrices.shape[: matrices.ndim - len(trace.input.shape)]
    stacked = np.broadcast_to(value, (prod(stack), *value.shape[1:]))
    return stacked.astype(np.float64).reshape((*stack, *target.shape))


def is_taken(trace: Trace, matrices: Array) -> Array:
    """For each input, whether it gives the answers that the trace takes."""
    stack = matrices.shape[: matrices.ndim - len(trace.input.shape)]
    taken = np.ones(stack, bool)
    for guard in trace.guards:
        answers = getattr(np, guard.test)(*(evaluate(trace, matrices, x).T for x in guard.operands))
        taken &= (guard.answer == answers.T).reshape(*stack, -1).all(axis=-1)
    return taken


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
            for device, format in node.shortcuts:
                if device == trace.device:
                    operands[-2:] = [_shortened(factor, format) for factor in operands[-2:]]
            result = matrices if node.op == "input" else _node(node, operands)
            result = result * trace.others if node.op == "other" else result
        padded = -1, *[1] * (rank - len(node.shape)), *node.shape
        values[node] = cast(result, node.dtype, trace.flushes).reshape(padded)
        yield node, values[node]
        for operand in node.operands:
            if last_use[operand] is node:
                values.pop(operand, None)


@np.errstate(all="ignore")
def on_equal_entries(trace: Trace, entries: Array, target: Node) -> dict[Node, Array]:
    """Each node up to the target, for inputs whose entries are all one of these, at any size.

    The entries of every result are then equal too, so one number stands for them all.
    """
    values: dict[Node, Array] = {}
    for node in ancestors(target):
        operands = [values[operand] for operand in node.operands]
        shape = node.operands[0].shape if operands else ()
        terms = prod(shape[axis] for axis in node.axes)
        match node.op:
            case "input":
                result = entries
            case "sum":
                result = operands[0] * terms
            case "trace":
                result = operands[0] * shape[-1]
            case "norm" | "spectral-norm":
                result = np.sqrt(operands[0] * operands[0] * terms)
            case "matmul":
                result = operands[0] * operands[1] * shape[-1]
            case "max" | "reshape" | "transpose":
                result = operands[0]
            case op if op in _UNEVEN:
                raise unreadable("operation", node.place, "has entries that are not all equal")
            case _:
                result = _node(node, operands)
        values[node] = cast(result, node.dtype, trace.flushes)
    return values


def _node(node: Node, operands: list[Array]) -> Array:
    result: Array
    match node.op:
        case "input" | "number":
            result = np.array(float(node.value))
        case "other":
            result = np.roll(operands[0], (1, 2), (-2, -1)) if node.value else operands[0]
        case "stack":
            result = np.stack(np.broadcast_arrays(*operands), axis=1)
        case "part":
            result = operands[0].take(int(node.value), -len(node.shape) - 1)
        case "identity":
            result = np.eye(node.shape[0])
        case "table":
            result = np.array([each.flat[0] for each in operands])
        case "permute":
            result = np.moveaxis(operands[0], node.axes, range(-len(node.axes), 0))
        case "diagonal":
            result = np.diagonal(operands[0], axis1=-2, axis2=-1)
        case "singular-values":
            result = singular_values(operands[0])
        case "reshape":
            x = operands[0]
            grows = x[0].size < np.prod(node.shape)
            result = x * np.ones(node.shape, x.dtype) if grows else x
        case "abs":
            result = abs(operands[0])
        case "power":
            result = operands[0] ** float(node.value)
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
        case "addmm":
            beta, y, alpha, p, q = operands
            result = _addmm(beta, y, alpha, p @ q)
        case _:
            result = _compute(node.op, operands, FULL)
    if node.rounding == "toward-zero":
        return (result.view(np.uint32) & 0xFFFF0000).view(np.float32)
    return result

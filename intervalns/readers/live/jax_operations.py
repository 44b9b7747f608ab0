"""JAX's primitives as nodes, and on constants. A jaxpr spells out every cast."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from intervalns.graph import nodes as graph
from intervalns.graph.nodes import Node, Unreadable
from intervalns.readers.live import values
from intervalns.readers.live.values import Array, Diagonal, SingularValues, Value


class Constant(NamedTuple):
    """An array that does not depend on the argument. `written` is it before a narrowing cast."""

    array: Array
    written: Array

    @staticmethod
    def of(array: Any) -> "Constant":
        return Constant(np.asarray(array), np.asarray(array))

    def row(self, index: int) -> "Constant":
        return Constant(self.array[index, ...], self.written[index, ...])


Held = Value | Constant

_ENTRYWISE: dict[str, graph.Entrywise] = {
    "add": "add",
    "add_any": "add",
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "max": "maximum",
}
_POWERS = {"sqrt": Fraction(1, 2), "rsqrt": Fraction(-1, 2), "square": Fraction(2)}
_COPIES = {"copy", "copy_p", "stop_gradient", "sharding_constraint", "device_put", "name", "stage"}
_MOVES = {*_COPIES, "slice", "dynamic_slice", "gather", "squeeze", "reshape", "broadcast_in_dim"}
_IN_NUMPY: dict[str, Callable[..., Any]] = {"add": np.add, "eq": np.equal, "lt": np.less}
"""JAX would compile each of these anew for every size."""


def node(held: Held, line: int) -> Node:
    if not isinstance(held, Constant):
        return values.node_of(held, line)
    dtype = values.dtype_of(held.array.dtype, line)
    written = held.written.astype(np.float32) if held.written.itemsize < 4 else held.written
    return values.constant(written, dtype, line)


def fold(equation: Any, operands: list[Constant], line: int) -> Sequence[Held]:
    """A primitive on constants. An identity matrix joins the graph, so its multiples do too."""
    name, params = equation.primitive.name, equation.params
    arrays = [each.array for each in operands]
    if name.startswith(("random", "threefry")):
        raise values.not_traced("random numbers", line)
    if name == "convert_element_type":
        return [_converted(arrays[0], params["new_dtype"], line)]
    if name in _IN_NUMPY:
        result = _IN_NUMPY[name](*map(_without_repeats, arrays))
        return [Constant.of(np.broadcast_to(result, equation.outvars[0].aval.shape))]
    if name == "iota":
        counts = np.indices(params["shape"], params["dtype"], sparse=True)[params["dimension"]]
        return [Constant.of(np.broadcast_to(counts, params["shape"]))]
    if name in _MOVES and len(equation.outvars) == 1:
        written = np.asarray(equation.primitive.bind(operands[0].written, *arrays[1:], **params))
        return [Constant(written.astype(arrays[0].dtype), written)]
    result = equation.primitive.bind(*arrays, **params)
    return [*map(Constant.of, result if equation.primitive.multiple_results else [result])]


def _converted(array: Array, dtype: Any, line: int) -> Held:
    is_float = str(dtype) in values.DTYPE_NAMES.values()
    if is_float and _is_identity(array):
        return values.identity(array.shape, values.dtype_of(dtype, line), line)
    result = array.astype(dtype)
    return Constant(result, array if is_float and array.dtype.kind == "f" else result)


def _without_repeats(array: Array) -> Array:
    """What a broadcast array was made from."""
    return array[(*(slice(None if stride else 1) for stride in array.strides), ...)]


def _is_identity(mask: Array) -> bool:
    is_mask = mask.dtype == bool and mask.ndim == 2
    return bool(is_mask and mask.diagonal().all() and np.count_nonzero(mask) == min(mask.shape))


def translate(equation: Any, operands: list[Held], line: int) -> Sequence[Held]:
    """A primitive with an operand that depends on the argument."""
    for operand in operands:
        if isinstance(operand, Unreadable):
            raise operand
    name, params = equation.primitive.name, equation.params
    if name == "svd":
        vectors = values.not_traced("singular vectors", line)
        return [SingularValues(node(operands[0], line)), *[vectors] * (len(equation.outvars) - 1)]
    if len(equation.outvars) != 1:
        raise values.not_traced(name, line)
    return [_translate(name, params, operands, equation.outvars[0].aval, line)]


def _translate(name: str, params: Any, operands: list[Held], result: Any, line: int) -> Held:
    first, dtype = operands[0], values.dtype_of(result.dtype, line)
    if name in _COPIES:
        return first
    if name == "select_n" and isinstance(first, Constant):
        return _select(first.array, operands[1:], line)
    if name == "convert_element_type" and isinstance(first, Diagonal):
        return Diagonal(graph.cast(first.matrix, dtype, line))
    if name == "reduce_sum" and isinstance(first, Diagonal) and len(params["axes"]) == 2:
        return values.reduce("sum", first, [int(axis) for axis in params["axes"]][:1], False, line)
    if name == "reduce_max" and isinstance(first, SingularValues):
        return values.reduce("max", first, [*map(int, params["axes"])], False, line)
    x, *others = (node(each, line) for each in operands)
    match name:
        case "max" if others[0].op == "spectral-norm" and _is_zero(first):
            return others[0]
        case _ if name in _ENTRYWISE:
            return values.entrywise(_ENTRYWISE[name], x, others[0], dtype, line)
        case _ if name in _POWERS:
            return graph.power(x, _POWERS[name], line)
        case "integer_pow":
            return graph.power(x, params["y"], line)
        case "pow":
            return values.power(x, others[0], line)
        case "neg":
            return values.negative(x, line)
        case "abs":
            return graph.absolute(x, line)
        case "convert_element_type":
            return graph.cast(x, dtype, line)
        case "reduce_sum" | "reduce_max":
            op: graph.Reduction = "sum" if name == "reduce_sum" else "max"
            return graph.reduce(op, x, [*map(int, params["axes"])], False, line)
        case "squeeze" | "reshape" if name == "squeeze" or params["dimensions"] is None:
            return graph.reshape(x, result.shape, line)
        case "broadcast_in_dim":
            sizes = dict(zip(params["broadcast_dimensions"], x.shape, strict=True))
            spread = tuple(sizes.get(axis, 1) for axis in range(result.ndim))
            return graph.reshape(graph.reshape(x, spread, line), result.shape, line)
        case "transpose":
            return _permuted(x, params["permutation"], line)
        case "dot_general":
            (left, right), (left_batch, right_batch) = params["dimension_numbers"]
            p, q = _factor(x, left_batch, left, line), _factor(others[0], right_batch, right, line)
            return graph.matmul(p, _transposed(q, line), dtype, line)
    return values.not_traced(name, line)


def unrounded_squares(held: Held) -> Held:
    """`linalg.norm` is always compiled, and XLA then keeps the squares of bf16 in float32."""
    if not isinstance(held, Node) or (held.op, held.dtype) != ("cast", "fp32"):
        return held
    squares = held.operands[0]
    if (squares.op, squares.dtype) != ("multiply", "bf16") or len({*squares.operands}) > 1:
        return held
    x = values.widened(squares.operands[0], held.line)
    return graph.entrywise("multiply", x, x, "fp32", held.line)


def _is_zero(held: Held) -> bool:
    return isinstance(held, Constant) and not held.array.any()


def _select(which: Array, cases: list[Held], line: int) -> Held:
    """A settled choice, or the mask with which `trace` picks out a diagonal."""
    if (_without_repeats(which) == which.flat[0]).all():
        return cases[int(which.flat[0])]
    if _is_identity(which) and _is_zero(cases[0]):
        return Diagonal(node(cases[1], line))
    return values.not_traced("a mask", line)


def _transposed(x: Node, line: int) -> Node:
    return x.operands[0] if x.op == "transpose" else graph.transpose(x, line)


def _permuted(x: Node, axes: Sequence[int], line: int) -> Node:
    """Axes of size 1 may go anywhere. Of the others, only the last two may change places."""
    rank, shape = len(x.shape), tuple(x.shape[axis] for axis in axes)
    swapped = [*range(rank - 2), rank - 1, rank - 2]
    if list(axes) == swapped:
        return _transposed(x, line)
    moved = [axis for axis in axes if x.shape[axis] != 1]
    if moved == sorted(moved):
        return graph.reshape(x, shape, line)
    if moved == [axis for axis in swapped if x.shape[axis] != 1]:
        return graph.reshape(_transposed(x, line), shape, line)
    raise Unreadable(f"line {line} puts an array's axes in an unusual order")


def _factor(x: Node, batch: Sequence[int], summed: Sequence[int], line: int) -> Node:
    """The batch axes, then the free one, then the one that the product sums over."""
    free = [axis for axis in range(len(x.shape)) if axis not in (*batch, *summed)]
    if len(free) != 1 or len(summed) != 1:
        raise Unreadable(f"line {line} has a product that is not of two matrices")
    return _permuted(x, [*batch, *free, *summed], line)

"""The rules that make, convert, describe and rearrange arrays."""

from fractions import Fraction
from itertools import product
from math import prod

from intervalns.graph import batches, constants, nodes
from intervalns.graph.nodes import Dtype, Node, Shape
from intervalns.model.doubts import Doubt, unreadable
from intervalns.operations import spellings
from intervalns.operations.arithmetic import promoted, rounded, unrounded
from intervalns.operations.spellings import DEVICE, Name, Result
from intervalns.operations.tensors import DTYPE_NAMES, Site, Tensor, Term

MAX_PARTS = 64

_PRECISION = {"bf16": (7, 126), "fp16": (10, 14), "fp32": (23, 126), "fp64": (52, 1022)}
"""The bits after the point, and the power of 1/2 that is the least normal number."""


def convert(at: Site, x: object, dtype: Dtype | None = None, copy: bool = False) -> Tensor:
    """An array from an array, a number, or nested sequences of those."""
    if isinstance(x, Tensor) and x.framework is at.framework:
        if dtype in (None, x.dtype) and at.framework.views_share and not copy:
            return x
        return at.made(rounded(at, x, dtype or x.dtype), x.weak and not dtype, x.swapped)
    if isinstance(x, Tensor) and x.framework.name not in ("numpy", "Python"):
        return spellings.tensor(at, x)
    terms, shape = _flattened(at, x)
    strong = {each.dtype for each in terms if isinstance(each, Tensor) and not each.weak}
    if "fp64" in strong and "fp64" not in at.framework.dtypes:
        strong = {at.usual_dtype}
    # An array of whole numbers widens no float, unless it is numpy's.
    whole = all(type(each) is int for each in terms) and at.framework.name != "numpy"
    weak = not dtype and not strong and (whole or (at.framework.weak_scalars and not shape))
    dtype = dtype or (_widest(strong) if strong else at.usual_dtype)
    if isinstance(x, Tensor):
        return at.made(rounded(at, x, dtype), weak)
    return at.made(nodes.table([unrounded(at, t) for t in terms], shape, dtype, at.place), weak)


def _widest(dtypes: set[Dtype]) -> Dtype:
    first = dtypes.pop()
    return promoted(first, _widest(dtypes)) if dtypes else first


def _flattened(at: Site, data: object) -> tuple[list[Term], Shape]:
    if type(data) is not tuple:
        whole = data if isinstance(data, Tensor) else spellings.term(at, data)
        return [whole], whole.shape if isinstance(whole, Tensor) else ()
    parts = [_flattened(at, item) for item in data]
    terms, shapes = [term for terms, _ in parts for term in terms], {shape for _, shape in parts}
    if len(shapes) != 1 or any(isinstance(term, Tensor) and term.shape for term in terms):
        raise at.doubt("makes an array from other arrays, or from rows of different lengths")
    return terms, (len(parts), *shapes.pop())


def same(at: Site, x: Tensor) -> Tensor:
    return convert(at, x)


def contiguous(at: Site, x: Tensor) -> Tensor:
    return at.made(x.read()) if x.swapped and 1 not in x.shape[-2:] else x


def assign(at: Site, x: Tensor, key: object, y: Term) -> Tensor:
    """`x[key] = y`."""
    if not at.framework.views_share:
        raise at.doubt("assigns to the entries of an array")
    return at.overwrite(index(at, x, key), unrounded(at, y))


def filled(at: Site, x: Tensor, y: Term = 0) -> Tensor:
    """An array like x, with the entries of y."""
    return expand(at, at.made(rounded(at, y, x.dtype)), x.shape)


def stack(at: Site, arrays: object, axes: int = 0) -> Tensor:
    items = [spellings.tensor(at, x) for x in (arrays if type(arrays) is tuple else [None])]
    if len({each.dtype for each in items}) != 1:
        raise at.doubt("stacks arrays of different dtypes")
    stacked = at.made(batches.stacked([each.read() for each in items], at.place))
    return move_axis(at, stacked, 0, axes)


def concatenate(at: Site, arrays: object, axes: int = 0) -> Tensor:
    items = [spellings.tensor(at, x) for x in (arrays if type(arrays) is tuple else [None])]
    if len({each.shape for each in items}) != 1:
        raise at.doubt("joins arrays of different shapes")
    axis = axis_of(at, axes, len(items[0].shape))
    return flatten(at, stack(at, arrays, axis), axis, axis + 1)


def chunk(at: Site, x: Tensor, count: int, axes: int = 0) -> Result:
    axis = axis_of(at, axes, len(x.shape))
    if count < 1 or x.shape[axis] % count:
        raise at.doubt("cuts an array into parts of different sizes")
    sizes = *x.shape[:axis], count, x.shape[axis] // count, *x.shape[axis + 1 :]
    return unbind(at, reshape(at, x, sizes), axis)


def split(at: Site, x: Tensor, length: int, axes: int = 0) -> Result:
    count, rest = divmod(x.shape[axis_of(at, axes, len(x.shape))], max(length, 1))
    return chunk(at, x, 0 if rest else count, axes)


def unbind(at: Site, x: Tensor, axes: int = 0) -> Result:
    moved = move_axis(at, x, axes, 0)
    if moved.shape[0] > MAX_PARTS:
        raise at.doubt(f"cuts an array into more than {MAX_PARTS} parts")
    return tuple(index(at, moved, row) for row in range(moved.shape[0]))


def move_axis(at: Site, x: Tensor, first: int, second: int) -> Tensor:
    order = list(range(rank := len(x.shape)))
    order.insert(axis_of(at, second, rank), order.pop(axis_of(at, first, rank)))
    return permute(at, x, tuple(order))


def ones(
    at: Site, x: Tensor | None = None, shape: Shape | None = None, dtype: Dtype | None = None
) -> Tensor:
    zeros = fresh(at, True, x, shape, dtype)
    return at.made(filled(at, zeros, 1).read())


def eye(at: Site, n: int, m: int | None = None, dtype: Dtype | None = None) -> Tensor:
    if m not in (None, n):
        raise at.doubt("makes an identity matrix that is not square")
    return at.made(nodes.identity(n, dtype or at.usual_dtype, at.place))


def fresh(
    at: Site,
    zeros: bool,
    x: Tensor | None = None,
    shape: Shape | None = None,
    dtype: Dtype | None = None,
) -> Tensor:
    """An array of zeros, or an empty one. What is not given is like that of x."""
    swapped = x is not None and shape is None and x.swapped
    shape = shape if shape is not None else x.shape if x else ()
    if min(shape, default=1) < 1:
        raise at.doubt("makes an array with no entries")
    dtype = dtype or (x.dtype if x else at.usual_dtype)
    if zeros:
        return at.made(nodes.reshape(rounded(at, 0, dtype), shape, at.place), swapped=swapped)
    cause = "makes an empty array that nothing in sight fills, as for a custom kernel"
    return at.holding(Doubt("operation", at.place, cause), shape, dtype, False, swapped)


def axis_of(at: Site, axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise at.refusal(f"names an axis that an array of rank {rank} lacks")
    return axis % rank


def size(at: Site, x: Tensor, axes: int | None = None) -> Result:
    return x.shape if axes is None else x.shape[axis_of(at, axes, len(x.shape))]


def rank(at: Site, x: Tensor) -> int:
    return len(x.shape)


def count(at: Site, x: Tensor) -> int:
    return prod(x.shape)


def dtype_of(at: Site, x: Tensor) -> Name:
    return Name(f"{x.framework.name.lower()}.{DTYPE_NAMES[x.dtype]}")


def device(at: Site, x: object) -> Name:
    return DEVICE


def answer(at: Site, x: Tensor, always: bool) -> bool:
    """To a question, such as `is_complex`, that every array which is followed answers alike."""
    return always


def limits(at: Site, dtype: Dtype) -> Result:
    """`finfo`. Outside torch its numbers are numpy's, in that dtype."""
    bits, least = _PRECISION[dtype]
    numbers = {"eps": Fraction(1, 2**bits), "tiny": Fraction(1, 2**least)}
    if at.framework.name in ("torch", "MLX"):
        return {**numbers}
    return {key: at.made(rounded(at, number, dtype)) for key, number in numbers.items()}


def to_list(at: Site, x: Tensor) -> Result:
    """Python's numbers. One that depends on the input stays in the graph, as a Python float."""
    from intervalns.operations.for_python import PYTHON

    if x.shape:
        return [to_list(at, index(at, x, row)) for row in range(x.shape[0])]
    if not x.read().of_input:
        return constants.constant(x.read(), kept=True)
    return at._replace(framework=PYTHON).made(rounded(at, x, "fp64"), weak=True)


def item(at: Site, x: Tensor) -> Result:
    return to_list(at, reshape(at, x, ()))


def permute(at: Site, x: Tensor, axes: Shape | None = None) -> Tensor:
    """With no axes given, they are reversed."""
    rank = len(x.shape)
    order = [axis_of(at, axis, rank) for axis in axes] if axes else [*reversed(range(rank))]
    if sorted(order) != [*range(rank)]:
        raise at.refusal(f"gives the axes {axes} for an array of rank {rank}")
    back = sorted(range(rank), key=order.__getitem__)
    return at.viewed(
        x,
        lambda node: nodes.permute(node, order, at.place),
        lambda node: nodes.permute(node, back, at.place),
        x.swapped != (order != sorted(order)),
    )


def swap_axes(at: Site, x: Tensor, first: int = -2, second: int = -1) -> Tensor:
    order = list(range(len(x.shape)))
    i, j = axis_of(at, first, len(order)), axis_of(at, second, len(order))
    order[i], order[j] = order[j], order[i]
    return permute(at, x, tuple(order))


def reshape(at: Site, x: Tensor, shape: Shape) -> Tensor:
    """It is a copy if the entries do not lie in memory in their order."""
    rest = prod(x.shape) // max(1, -prod(shape))
    new = tuple(rest if size == -1 else size for size in shape)
    if prod(new) != prod(x.shape) or shape.count(-1) > 1:
        raise at.refusal(f"reshapes {x.shape} to {shape}")
    if needs_copy(x, new):
        return at.made(nodes.reshape(x.read(), new, at.place), x.weak)
    return at.viewed(
        x,
        lambda node: nodes.reshape(node, new, at.place),
        lambda node: nodes.reshape(node, x.shape, at.place),
        x.swapped and new[-2:] == x.shape[-2:],
    )


def needs_copy(x: Tensor, shape: Shape) -> bool:
    """Whether another shape joins two axes that are swapped in memory."""
    if not x.swapped or 1 in x.shape[-2:]:
        return False
    splits = {prod(shape[axis:]) for axis in range(len(shape))}
    return not {x.shape[-1], prod(x.shape[-2:])} <= splits


def ravel(at: Site, x: Tensor, copy: bool = False) -> Tensor:
    return reshape(at, convert(at, x, copy=copy), (-1,))


def flatten(at: Site, x: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    start, end = (axis_of(at, axis, len(x.shape)) for axis in (start_dim, end_dim))
    if start > end:
        raise at.refusal("flattens from a later axis to an earlier one")
    return reshape(at, x, (*x.shape[:start], prod(x.shape[start : end + 1]), *x.shape[end + 1 :]))


def unsqueeze(at: Site, x: Tensor, axes: Shape) -> Tensor:
    shape = list(x.shape)
    for axis in sorted(axis_of(at, axis, len(x.shape) + len(axes)) for axis in axes):
        shape.insert(axis, 1)
    return reshape(at, x, tuple(shape))


def squeeze(at: Site, x: Tensor, axes: Shape | None = None, lenient: bool = False) -> Tensor:
    """If it is `lenient`, a named axis that is longer than 1 stays, and is no error."""
    rank = len(x.shape)
    named = range(rank) if axes is None else [axis_of(at, axis, rank) for axis in axes]
    if axes and not lenient and any(x.shape[axis] > 1 for axis in named):
        raise at.refusal(f"squeezes an axis of {x.shape} that is longer than 1")
    return reshape(at, x, tuple(n for axis, n in enumerate(x.shape) if n > 1 or axis not in named))


def expand(at: Site, x: Tensor, shape: Shape) -> Tensor:
    padded = (1,) * (len(shape) - len(x.shape)) + x.shape
    new = tuple(old if size == -1 else size for old, size in zip(padded, shape, strict=False))
    if nodes.broadcast(x.shape, new, at.place) != new:
        raise at.refusal(f"expands {x.shape} to {shape}")
    if prod(new) == prod(x.shape):
        return reshape(at, x, new)
    return at.viewed(x, lambda node: nodes.reshape(node, new, at.place), None)


def diagonal(at: Site, x: Tensor, offset: int = 0, first: int = 0, second: int = 1) -> Tensor:
    """Of square matrices. Adding a number to it in place adds that multiple of the identity."""
    rank = len(x.shape)
    last = {axis_of(at, first, rank), axis_of(at, second, rank)} == {rank - 2, rank - 1}
    if offset != 0 or not last or x.shape[-1] != x.shape[-2]:
        raise at.doubt("takes a diagonal that is not that of a square matrix")

    def shifted(node: Node) -> Node:
        if node.op in ("add", "subtract") and node.operands[0].op == "diagonal":
            matrix, amount = node.operands[0].operands[0], node.operands[1]
            if matrix is x.read() and not amount.shape:
                unit = nodes.identity(x.shape[-1], x.dtype, node.place)
                term = nodes.entrywise("multiply", amount, unit, amount.dtype, node.place)
                return nodes.entrywise(node.op, matrix, term, x.dtype, node.place, node.rounding)
        raise unreadable("operation", node.place, "changes a diagonal in place")

    return at.viewed(x, lambda node: nodes.spectrum("diagonal", node, at.place), shifted)


def index(at: Site, x: Tensor, key: object) -> Tensor:
    """`x[key]`. Only of a table of constants may it leave entries out."""
    taken, shape = _selection(at, x.shape, key)
    if [*map(range, x.shape)] == taken:
        return reshape(at, x, shape)
    largest = [*map(range, x.shape[:-1]), range(1)]
    if x.read().op == "singular-values" and taken == largest:
        return at.made(
            nodes.reshape(nodes.reduce("max", x.read(), [-1], False, at.place), shape, at.place)
        )
    if x.read().of_input:
        if taken[1:] != [*map(range, x.shape[1:])] or shape != x.shape[1:] or len(shape) < 2:
            raise at.doubt("takes a part of an array")
        return at.viewed(x, lambda node: batches.unstacked(node, taken[0][0], at.place), None)

    def part(node: Node) -> Node:
        entries = [constants.entry(node, position) for position in product(*taken)]
        return nodes.table(entries, shape, x.dtype, at.place)

    return at.viewed(x, part, None)


def _selection(at: Site, shape: Shape, key: object) -> tuple[list[range], Shape]:
    """Which positions an index takes on each axis, and the shape of the result."""
    keys = list(key) if type(key) is tuple else [key]
    named = sum(each is not None and each is not Ellipsis for each in keys)
    if named > len(shape):
        raise at.refusal(f"has too many indices for an array of shape {shape}")
    rest = keys.index(Ellipsis) if Ellipsis in keys else len(keys)
    keys[rest : rest + 1] = [slice(None)] * (len(shape) - named)
    taken: list[range] = []
    sizes = []
    for each in keys:
        if each is None:
            sizes.append(1)
        elif isinstance(each, slice):
            ends = each.start, each.stop, each.step
            start, stop, stride = (end and spellings.integer(at, end) for end in ends)
            taken.append(range(shape[len(taken)])[start:stop:stride])
            sizes.append(len(taken[-1]))
        else:
            position = axis_of(at, spellings.integer(at, each), shape[len(taken)])
            taken.append(range(position, position + 1))
    return taken, tuple(sizes)

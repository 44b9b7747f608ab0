"""The rules of sums, maxima and norms. A sum is kept in float32 at least, and rounded once."""

from math import prod

from intervalns.graph import nodes
from intervalns.graph.nodes import Dtype, Node, Reduction, Shape
from intervalns.model.doubts import Doubt, Unreadable
from intervalns.operations.arithmetic import HALF, promoted, rounded
from intervalns.operations.layout import axis_of
from intervalns.operations.spellings import Name
from intervalns.operations.tensors import Site, Tensor


def reduce(
    at: Site,
    op: Reduction,
    x: Tensor,
    axes: Shape | None = None,
    keep: bool = False,
    dtype: Dtype | None = None,
) -> Tensor:
    if op == "sum":
        _require_wide_sum(at, x, axes, dtype)
    node = nodes.reduce(op, rounded(at, x, dtype or x.dtype), axes or None, keep, at.place)
    return at.made(node, x.weak and not dtype)


def _require_wide_sum(at: Site, x: Tensor, axes: Shape | None, dtype: Dtype | None) -> None:
    when, rank = at.framework.sums_in_float16, len(x.shape)
    if when == "never" or (dtype or x.dtype) != "fp16":
        return
    named = sorted(axis_of(at, axis, rank) for axis in axes or range(rank))
    is_across = named != [*range(rank - len(named), rank)] or (x.swapped and len(named) == 1)
    if is_across or when == "always":
        raise at.doubt("sums in float16, term by term")


def mean(at: Site, x: Tensor, axes: Shape | None = None, keep: bool = False) -> Tensor:
    total = nodes.reduce("sum", nodes.widened(x.read(), at.place), axes, keep, at.place)
    count = nodes.number(prod(x.shape) // prod(total.shape), at.place)
    return at.made(nodes.entrywise("divide", total, count, x.dtype, at.place), x.weak)


def trace(at: Site, x: Tensor) -> Tensor:
    if len(x.shape) != 2:
        raise at.doubt("takes the trace of a batch")
    return reduce(at, "trace", x, (-2, -1))


def singular_values(at: Site, x: Tensor) -> Tensor:
    if x.dtype in ("bf16", "fp16") or len(x.shape) < 2:
        raise at.refusal(f"takes singular values of a {x.dtype} array of shape {x.shape}")
    return at.made(nodes.spectrum("singular-values", x.read(), at.place))


def vector_norm(
    at: Site,
    x: Tensor,
    order: object = None,
    axes: Shape | None = None,
    keep: bool = False,
    dtype: Dtype | None = None,
) -> Tensor:
    """The entries along these axes are taken as one long vector."""
    if dtype and promoted(x.dtype, dtype) != dtype:
        raise at.refusal(f"takes the norm of {x.dtype} in {dtype}")
    if order == "fro" and len(axes or ()) > 2:
        raise at.refusal("takes the Frobenius norm over more than two axes")
    _require_wide_sum(at, x, axes, dtype)
    entries = rounded(at, x, dtype or x.dtype)
    if order in (None, 2, "fro"):
        return at.made(_root_of_squares(at, entries, axes, keep))
    if order != 1 and not _is_infinite(order):
        raise _other_order(at, order)
    op: Reduction = "sum" if order == 1 else "max"
    return at.made(nodes.reduce(op, nodes.absolute(entries, at.place), axes, keep, at.place))


def _root_of_squares(at: Site, x: Node, axes: Shape | None, keep: bool) -> Node:
    if at.framework.squares == "in-one-norm":
        return nodes.reduce("norm", x, axes, keep, at.place)
    wide = {"rounded-unless-bf16": x.dtype == "bf16", "rounded-along-axes": axes is None}
    factor = nodes.widened(x, at.place) if wide.get(at.framework.squares) else x
    squares = nodes.entrywise("multiply", factor, factor, factor.dtype, at.place)
    total = nodes.cast(nodes.reduce("sum", squares, axes, keep, at.place), x.dtype, at.place)
    return nodes.power(total, HALF, at.place)


def matrix_norm(
    at: Site,
    x: Tensor,
    order: object = "fro",
    axes: Shape = (-2, -1),
    keep: bool = False,
    dtype: Dtype | None = None,
) -> Tensor:
    rank = len(x.shape)
    pair = [axis_of(at, axis, rank) for axis in axes]
    if len(set(pair)) != 2:
        raise at.refusal(f"takes a matrix's norm over {len(set(pair))} axes")
    if order in ("fro", None):
        return vector_norm(at, x, "fro", axes, keep, dtype)
    if dtype not in (None, x.dtype):
        raise at.doubt("takes such a norm in another dtype")
    if order == 2 and sorted(pair) == [rank - 2, rank - 1]:
        singular_values(at, x)  # refuses the dtypes that have none
        return reduce(at, "spectral-norm", x, axes, keep)
    if order != 1 and not _is_infinite(order):
        raise _other_order(at, order)
    summed = pair[0] if order == 1 else pair[1]
    return reduce(at, "max", vector_norm(at, x, 1, (summed,), True), axes, keep)


def norm(
    at: Site,
    x: Tensor,
    order: object = None,
    axes: Shape | None = None,
    keep: bool = False,
    dtype: Dtype | None = None,
) -> Tensor:
    """numpy's `linalg.norm`: a vector's norm over one axis, and a matrix's over two."""
    over = tuple(range(len(x.shape))) if axes is None else axes
    if (order is None and axes is None) or len(over) == 1:
        if order == "fro":
            raise at.refusal("takes the Frobenius norm of a vector")
        return vector_norm(at, x, order, axes, keep, dtype)
    if order == "fro" and axes is None and len(over) == 2:
        return vector_norm(at, x, order, None, keep, dtype)
    return matrix_norm(at, x, order, over, keep, dtype)


def _is_infinite(order: object) -> bool:
    return isinstance(order, Name) and order.text.endswith(".inf")


def _other_order(at: Site, order: object) -> Unreadable:
    if isinstance(order, Doubt):
        return Unreadable(order)
    return at.doubt("takes a norm of an order that is not followed")

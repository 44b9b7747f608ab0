"""JAX: numpy's spellings, and the primitives of `jax.lax`, of which a traced function consists."""

from fractions import Fraction

from intervalns.graph import nodes
from intervalns.graph.nodes import Dtype, Node, Shape, Shortcuts
from intervalns.operations import arithmetic, layout, reductions, spellings
from intervalns.operations.arithmetic import HALF
from intervalns.operations.for_numpy import all_of_numpy, total
from intervalns.operations.spellings import Name, spell, table
from intervalns.operations.tensors import Framework, Scalar, Site, Tensor, Term

_MOST_FACTORS = 64
_PRECISIONS: dict[str, Shortcuts] = {
    **dict.fromkeys(("default", "bfloat16"), (("gpu", "tf32"), ("tpu", "bf16"))),
    **dict.fromkeys(("high", "tensorfloat32"), (("gpu", "tf32"),)),
    **dict.fromkeys(("highest", "float32"), ()),
}


def shortcuts(at: Site, precision: object) -> Shortcuts:
    """A jaxpr has a precision for each factor."""
    if isinstance(precision, tuple) and len(set(precision)) == 1:
        precision = precision[0]
    name = precision.text if isinstance(precision, Name) else str(precision)
    if (found := _PRECISIONS.get(name.rpartition(".")[2].lower())) is None:
        raise at.doubt("asks for a precision that is not followed")
    return found


def product(
    at: Site, p: Tensor, q: Tensor, precision: object = None, dtype: Dtype | None = None
) -> Tensor:
    """`dtype` is the one that the sums are rounded to."""
    if precision is not None:
        at = at._replace(shortcuts=shortcuts(at, precision))
    if dtype is None:
        return arithmetic.product(at, p, q)
    common = arithmetic.common_dtype(at, p, q)
    if dtype not in (common, "fp32"):
        raise at.doubt("asks for a product in a narrower dtype than its factors'")
    left, right = (arithmetic.rounded(at, x, common) for x in (p, q))
    return at.product(nodes.matmul(left, right, dtype, at.place))


def with_precision(
    at: Site, p: Tensor, q: Tensor, equation: object = None, precision: object = None
) -> Tensor:
    """`einsum`, or with no equation `dot`."""
    if precision is not None:
        at = at._replace(shortcuts=shortcuts(at, precision))
    return arithmetic.einsum(at, equation, p, q) if equation else arithmetic.dot(at, p, q)


def dot_general(
    at: Site,
    p: Tensor,
    q: Tensor,
    dimension_numbers: object,
    precision: object = None,
    dtype: Dtype | None = None,
) -> Tensor:
    match dimension_numbers:
        case ([*left], [*right]), ((), ()) if left == right and len(left) == len(p.shape):
            return arithmetic.vdot(at, p, q, dtype)
        case (left, right), (left_batch, right_batch):
            one, other = _factor(at, p, left_batch, left), _factor(at, q, right_batch, right)
            flipped = at.made(nodes.transpose(other, at.place))
            return product(at, at.made(one), flipped, precision, dtype)
    raise at.doubt("has a product whose axes are not known")


def _factor(at: Site, x: Tensor, batch: object, summed: object) -> Node:
    """The batch axes, then the free one, then the one that the product sums over."""
    first, last = spellings.integers(at, batch), spellings.integers(at, summed)
    free = [axis for axis in range(len(x.shape)) if axis not in (*first, *last)]
    if len(free) != 1 or len(last) != 1 or len(first) + 2 != len(x.shape):
        raise at.doubt("has a product that is not of two matrices")
    return nodes.permute(x.read(), [*first, *free, *last], at.place)


def broadcast_in_dim(at: Site, x: Tensor, shape: Shape, broadcast_dimensions: Shape) -> Tensor:
    if len(broadcast_dimensions) != len(x.shape):
        raise at.refusal(f"broadcasts {x.shape} along the axes {broadcast_dimensions}")
    sizes = dict(zip(broadcast_dimensions, x.shape, strict=True))
    spread = layout.reshape(at, x, tuple(sizes.get(axis, 1) for axis in range(len(shape))))
    return layout.expand(at, spread, shape)


def power(at: Site, x: Term, exponent: Scalar) -> Tensor:
    """A whole power is a chain of products, and each is rounded."""
    if not isinstance(exponent, int) or not 2 < exponent <= _MOST_FACTORS:
        return arithmetic.power(at, x, Fraction(exponent))
    even = power(at, power(at, x, 2), exponent // 2)
    return arithmetic.combine(at, "multiply", x, even) if exponent % 2 else even


def reduce_sum(at: Site, x: Tensor, axes: Shape) -> Tensor:
    return total(at, x, axes, dtype=x.dtype)


_SPELLINGS = all_of_numpy("jax.numpy") | table(
    spell(product, "jax.numpy.matmul", "P, Q, *, precision, preferred_element_type"),
    spell(with_precision, "jax.numpy.dot", "P, Q, *, precision"),
    spell(with_precision, "jax.numpy.einsum", "EQUATION, P, Q, *, precision"),
    spell(
        dot_general,
        "jax.lax.dot_general",
        "P, Q, dimension_numbers, precision, preferred_element_type",
    ),
    spell(arithmetic.combine, "jax.lax.add", "X, Y", op="add"),
    spell(arithmetic.combine, "jax.lax.sub", "X, Y", op="subtract"),
    spell(arithmetic.combine, "jax.lax.mul", "X, Y", op="multiply"),
    spell(arithmetic.combine, "jax.lax.div", "X, Y", op="divide"),
    spell(arithmetic.combine, "jax.lax.max", "X, Y", op="maximum"),
    spell(arithmetic.minimum, "jax.lax.min", "X, Y"),
    spell(arithmetic.negate, "jax.lax.neg", "X"),
    spell(arithmetic.absolute, "jax.lax.abs", "X"),
    spell(arithmetic.power, "jax.lax.pow", "X, EXPONENT"),
    spell(power, "jax.lax.integer_pow", "X, y"),
    spell(power, "** jax.numpy.power", "X, EXPONENT"),
    spell(arithmetic.power, "jax.lax.square", "X", exponent=2),
    spell(arithmetic.power, "jax.lax.sqrt", "X", exponent=HALF),
    spell(arithmetic.power, "jax.lax.rsqrt", "X", exponent=-HALF),
    spell(reduce_sum, "jax.lax.reduce_sum", "X, axes"),
    spell(reductions.reduce, "jax.lax.reduce_max", "X, axes", op="max"),
    spell(layout.convert, "jax.lax.convert_element_type", "X, new_dtype"),
    spell(layout.same, "jax.lax.stop_gradient", "X"),
    spell(layout.same, "jax.lax.with_sharding_constraint", "X, _"),
    spell(layout.permute, "jax.lax.transpose", "X, permutation"),
    spell(layout.reshape, "jax.lax.reshape", "X, new_sizes"),
    spell(layout.squeeze, "jax.lax.squeeze", "X, dimensions"),
    spell(broadcast_in_dim, "jax.lax.broadcast_in_dim", "X, shape, broadcast_dimensions"),
)

JAX = Framework(
    "JAX",
    _SPELLINGS,
    dtypes=("bf16", "fp16", "fp32"),
    weak_scalars=True,
    squares="rounded-unless-bf16",
    divides_by_reciprocal=True,
    flushes=True,
    precisions=_PRECISIONS,
)

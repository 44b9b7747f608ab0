"""The rules of arithmetic that the frameworks share: promotion, entrywise operations, products."""

from fractions import Fraction
from functools import reduce
from math import prod

from intervalns.graph import nodes
from intervalns.graph.nodes import Dtype, Entrywise, Node, Rounding
from intervalns.operations.tensors import WIDTH, Site, Tensor, Term

HALF = Fraction(1, 2)


def promoted(one: Dtype, other: Dtype) -> Dtype:
    if one != other and WIDTH[one] == WIDTH[other]:
        return "fp32"
    return max(one, other, key=WIDTH.__getitem__)


def common_dtype(at: Site, *terms: Term) -> Dtype:
    """The dtype that an operation on these works in."""
    arrays = [x for x in terms if isinstance(x, Tensor) and not x.weak]
    if at.framework.promotes == "with-axes":
        arrays = [x for x in arrays if x.shape] or arrays
    dtypes = sorted({x.dtype for x in arrays})
    if at.framework.promotes == "never" and len(dtypes) > 1:
        raise at.refusal(f"combines {' with '.join(dtypes)}")
    return reduce(promoted, dtypes) if dtypes else at.usual_dtype


def unrounded(at: Site, x: Term) -> Node:
    return x.read() if isinstance(x, Tensor) else nodes.number(x, at.place)


def rounded(at: Site, x: Term, dtype: Dtype) -> Node:
    return nodes.cast(unrounded(at, x), dtype, at.place)


def result(at: Site, node: Node, *terms: Term) -> Tensor:
    """The array that an entrywise operation on these gives. It is laid out as the first is."""
    arrays = [x for x in terms if isinstance(x, Tensor)]
    weak = at.framework.weak_scalars and all(x.weak for x in arrays)
    whole = (x.swapped for x in arrays if x.shape[-2:] == node.shape[-2:])
    return at.made(node, weak, next(whole, False))


def combine(at: Site, op: Entrywise, x: Term, y: Term) -> Tensor:
    """Both operands are first rounded to the dtype, even a Python number."""
    dtype = common_dtype(at, x, y)
    first, second = rounded(at, x, dtype), rounded(at, y, dtype)
    is_spread = prod(second.shape) < prod(first.shape)
    if op == "divide" and is_spread and at.framework.divides_by_reciprocal:
        one, kept = nodes.number(1, at.place), "fp32" if dtype == "bf16" else dtype
        op, second = "multiply", nodes.entrywise("divide", one, second, kept, at.place)
    return result(at, nodes.entrywise(op, first, second, dtype, at.place), x, y)


def clamp(at: Site, x: Tensor, y: Term | None = None, max: Term | None = None) -> Tensor:
    if (y is None and max is None) or (isinstance(y, Tensor) and max is not None):
        raise at.doubt("clamps to no bound, or between an array and another")
    x = x if y is None else combine(at, "maximum", x, y)
    return x if max is None else minimum(at, x, max)


def minimum(at: Site, x: Term, y: Term) -> Tensor:
    opposites = [negate(at, each) if isinstance(each, Tensor) else -each for each in (x, y)]
    return negate(at, combine(at, "maximum", *opposites))


def negate(at: Site, x: Tensor) -> Tensor:
    minus_one = nodes.number(-1, at.place)
    return result(at, nodes.entrywise("multiply", x.read(), minus_one, x.dtype, at.place), x)


def absolute(at: Site, x: Term) -> Tensor:
    return result(at, nodes.absolute(rounded(at, x, common_dtype(at, x)), at.place), x)


def power(at: Site, x: Term, exponent: Fraction) -> Tensor:
    return result(at, nodes.power(rounded(at, x, common_dtype(at, x)), exponent, at.place), x)


def rounded_rsqrt(at: Site, x: Term) -> Tensor:
    """The root is rounded before it is inverted."""
    return power(at, power(at, x, HALF), Fraction(-1))


def factors_dtype(at: Site, *factors: Tensor) -> Dtype:
    dtypes = sorted({factor.dtype for factor in factors})
    if at.framework.promotes != "all" and len(dtypes) > 1:
        cause = f"multiplies {' by '.join(dtypes)} matrices"
        raise at.doubt(cause) if at.framework.promotes == "never" else at.refusal(cause)
    return common_dtype(at, *factors)


def product(
    at: Site,
    p: Tensor,
    q: Tensor,
    transpose_a: bool = False,
    transpose_b: bool = False,
    rank: int | None = None,
) -> Tensor:
    """`rank` is the only one that the spelling takes."""
    if rank and {len(p.shape), len(q.shape)} != {rank}:
        raise at.refusal(f"takes only arrays of rank {rank}")
    dtype = factors_dtype(at, p, q)
    left, right = rounded(at, p, dtype), rounded(at, q, dtype)
    left = nodes.transpose(left, at.place) if transpose_a else left
    right = nodes.transpose(right, at.place) if transpose_b else right
    truncates = at.framework.truncates and dtype == "bf16"
    rounding: Rounding = "toward-zero" if truncates else "nearest"
    return at.product(nodes.matmul(left, right, dtype, at.place, rounding))


def dot(at: Site, p: Tensor, q: Tensor) -> Tensor:
    if len(q.shape) > 2:
        raise at.doubt("takes `dot` of a batch, which is no matrix product")
    return product(at, p, q)


def vdot(at: Site, p: Tensor, q: Tensor, dtype: Dtype | None = None) -> Tensor:
    """The sum of all the entries' products, which is rounded once."""
    if p.shape != q.shape or p.dtype != q.dtype:
        raise at.doubt("sums the products of arrays that differ in shape or dtype")
    wide = {x: nodes.widened(x.read(), at.place) for x in (p, q)}
    products = nodes.entrywise("multiply", wide[p], wide[q], wide[p].dtype, at.place)
    total = nodes.reduce("sum", products, None, False, at.place)
    return at.made(nodes.cast(total, dtype or p.dtype, at.place))


def multi_dot(at: Site, arrays: object, left_on_tie: bool = False) -> Tensor:
    """Of three matrices, in the order that costs less."""
    match arrays:
        case Tensor(shape=(m, n)) as p, Tensor(shape=(_, _)) as q, Tensor(shape=(k, j)) as r:
            left, right = m * k * (n + j), n * j * (m + k)
            if left < right or (left == right and left_on_tie):
                return product(at, product(at, p, q), r)
            return product(at, p, product(at, q, r))
    raise at.doubt("has a `multi_dot` that is not of three matrices")


def matrix_power(at: Site, x: Tensor, n: int) -> Tensor:
    if n not in (2, 3):
        raise at.doubt("takes a power of a matrix that is not 2 or 3")
    square = product(at, x, x)
    return square if n == 2 else product(at, square, x)


def einsum(at: Site, equation: object, p: Tensor, q: Tensor) -> Tensor:
    """One product of matrices or of batches, either of them transposed."""
    if at.framework.sums_in_float16 != "never" and p.dtype == "fp16":
        raise at.doubt("sums in float16, term by term")
    inputs, _, output = str(equation).replace(" ", "").replace("...", ".").partition("->")
    left, _, right = inputs.partition(",")
    if str(equation).endswith("->") and left == right and len(set(left) - {"."}) == len(p.shape):
        return vdot(at, p, q)
    inner, other = set(left) - set(output), at.doubt("has an einsum that is not one matrix product")
    if len(inner) != 1 or not left[:-2] == right[:-2] == output[:-2] or len(output) < 2:
        raise other
    row, column, summed = output[-2], output[-1], inner.pop()
    if row not in left:
        p, q, left, right = q, p, right, left
    if [set(left[-2:]), set(right[-2:])] != [{row, summed}, {summed, column}] or row == column:
        raise other
    rank = None if "." in left else len(left)
    return product(at, p, q, left[-1] == row, right[-1] == summed, rank)

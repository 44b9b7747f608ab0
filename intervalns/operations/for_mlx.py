"""MLX, on a CPU. `x /= n` changes the array x, but no transpose or reshape of it."""

from fractions import Fraction
from math import prod

from intervalns.graph import nodes
from intervalns.graph.nodes import Shape
from intervalns.operations import arithmetic, layout, reductions
from intervalns.operations.arithmetic import rounded, unrounded
from intervalns.operations.for_numpy import IN_PLACE, METHODS, like_numpy
from intervalns.operations.spellings import spell, table
from intervalns.operations.tensors import Framework, Scalar, Site, Tensor


def addmm(at: Site, x: Tensor, p: Tensor, q: Tensor, alpha: Scalar = 1, beta: Scalar = 1) -> Tensor:
    dtype = arithmetic.common_dtype(at, x, p, q)
    y, left, right = (rounded(at, each, dtype) for each in (x, p, q))
    terms = unrounded(at, beta), y, unrounded(at, alpha), left, right
    return at.made(nodes.addmm(*terms, dtype, at.place))


def mean(at: Site, x: Tensor, axes: Shape | None = None, keep: bool = False) -> Tensor:
    total = reductions.reduce(at, "sum", x, axes, keep)
    return arithmetic.combine(at, "multiply", total, Fraction(prod(total.shape), prod(x.shape)))


MLX = Framework(
    "MLX",
    (like_numpy("mlx.core") | METHODS | IN_PLACE)
    | table(
        spell(addmm, "mlx.core.addmm", "X, P, Q, alpha, beta"),
        spell(arithmetic.rounded_rsqrt, "mlx.core.rsqrt", "X"),
        spell(arithmetic.power, ".square", "X", exponent=2),
        spell(arithmetic.power, ".sqrt", "X", exponent=arithmetic.HALF),
        spell(mean, "mlx.core.mean .mean", "X, axis, *, keepdims"),
        spell(layout.same, "mlx.core.stop_gradient", "X"),
        spell(layout.limits, "mlx.core.finfo", "DTYPE"),
    ),
    dtypes=("bf16", "fp16", "fp32"),
    numpy_operands="not-followed",
)

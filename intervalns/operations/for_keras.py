"""TensorFlow; and Keras, whose functions work on the arrays of whichever backend it is given."""

from collections.abc import Sequence
from fractions import Fraction

from intervalns.graph.nodes import Dtype, Shape
from intervalns.operations import arithmetic, guards, layout, reductions
from intervalns.operations.arithmetic import HALF
from intervalns.operations.for_numpy import like_numpy
from intervalns.operations.for_python import ARRAYS
from intervalns.operations.spellings import spell, table
from intervalns.operations.tensors import Framework, Scalar, Site, Tensor


def norm(
    at: Site, x: Tensor, order: object = "euclidean", axes: Shape | None = None, keep: bool = False
) -> Tensor:
    """Unlike numpy's, it is a matrix's norm only if two axes are named."""
    if order == "fro" and len(axes or ()) != 2:
        raise at.refusal("takes the Frobenius norm without naming two axes")
    order = None if order == "euclidean" else order
    if axes is not None and len(axes) > 1:
        return reductions.matrix_norm(at, x, order, axes, keep)
    return reductions.vector_norm(at, x, order, axes, keep)


def rsqrt(at: Site, x: Tensor) -> Tensor:
    if x.dtype in ("bf16", "fp16"):
        raise at.doubt("takes `rsqrt` in 16 bits, which TensorFlow rounds in two ways")
    return arithmetic.power(at, x, -HALF)


def l2_normalize(
    at: Site, x: Tensor, axes: Shape | None = None, epsilon: Scalar = Fraction(1, 10**12)
) -> Tensor:
    squares = reductions.reduce(at, "sum", arithmetic.power(at, x, Fraction(2)), axes, keep=True)
    factor = rsqrt(at, arithmetic.combine(at, "maximum", squares, epsilon))
    return arithmetic.combine(at, "multiply", x, factor)


def divide_no_nan(at: Site, x: Tensor, y: Tensor) -> Tensor:
    quotient = arithmetic.combine(at, "divide", x, y)
    return quotient if guards.greater(at, y, 0) else layout.filled(at, quotient)


def constant(at: Site, x: object, dtype: Dtype | None = None) -> Tensor:
    if isinstance(x, Tensor) and x.framework is at.framework and dtype not in (None, x.dtype):
        raise at.doubt("converts a tensor to another dtype, which needs `cast`")
    return layout.convert(at, x, dtype)


def keras_norm(
    at: Site, x: Tensor, order: object = None, axes: Shape | None = None, keep: bool = False
) -> Tensor:
    if order not in (None, "fro") or (axes is None and len(x.shape) > 2):
        raise at.doubt("takes a norm on which Keras's backends differ")
    return reductions.norm(at, x, order, axes, keep)


def require_one_dtype(at: Site, name: str, args: Sequence[object]) -> None:
    """Keras promotes by rules of its own, which are not followed."""
    arrays = [each for each in args if isinstance(each, Tensor)]
    kinds = {(each.framework, each.dtype, each.weak) for each in arrays}
    are_numbers = len(args) > 1 and all(isinstance(each, Scalar) for each in args)
    is_mixed = kinds - {(at.framework, each.dtype, False) for each in arrays[:1]}
    if is_mixed or (are_numbers and name != "keras.ops.eye"):
        raise at.doubt("leaves it to Keras to choose a dtype")


_SPELLINGS = ARRAYS | table(
    spell(arithmetic.combine, "tensorflow.add", "X, Y", op="add"),
    spell(arithmetic.combine, "tensorflow.subtract", "X, Y", op="subtract"),
    spell(arithmetic.combine, "tensorflow.multiply", "X, Y", op="multiply"),
    spell(arithmetic.combine, "tensorflow.divide", "X, Y", op="divide"),
    spell(arithmetic.combine, "tensorflow.maximum", "X, Y", op="maximum"),
    spell(arithmetic.absolute, "tensorflow.abs", "X"),
    spell(arithmetic.power, "tensorflow.square", "X", exponent=2),
    spell(arithmetic.power, "tensorflow.sqrt", "X", exponent=HALF),
    spell(
        arithmetic.product, "tensorflow.{matmul,linalg.matmul}", "P, Q, transpose_a, transpose_b"
    ),
    spell(reductions.reduce, "tensorflow.reduce_sum", "X, axis, keepdims", op="sum"),
    spell(reductions.reduce, "tensorflow.reduce_max", "X, axis, keepdims", op="max"),
    spell(norm, "tensorflow.{norm,linalg.norm}", "X, ord, axis, keepdims"),
    spell(layout.convert, "tensorflow.cast", "X, dtype"),
    spell(constant, "tensorflow.{constant,convert_to_tensor}", "X, dtype"),
    spell(layout.same, "tensorflow.{identity,stop_gradient}", "X"),
    spell(layout.eye, "tensorflow.eye", "N, M, *, dtype"),
    spell(layout.fresh, "tensorflow.zeros_like", "X", zeros=True),
    spell(layout.permute, "tensorflow.transpose", "X, perm"),
    spell(layout.swap_axes, "tensorflow.linalg.matrix_transpose", "X"),
    spell(layout.reshape, "tensorflow.reshape", "X, shape"),
    spell(layout.unsqueeze, "tensorflow.expand_dims", "X, axis"),
    spell(layout.squeeze, "tensorflow.squeeze", "X, axis"),
    spell(layout.size, "tensorflow.shape", "X"),
    spell(l2_normalize, "tensorflow.{math.l2_normalize,nn.l2_normalize}", "X, axis, epsilon"),
    spell(divide_no_nan, "tensorflow.math.divide_no_nan", "X, Y"),
    spell(rsqrt, "tensorflow.math.rsqrt", "X"),
    spell(guards.where, "tensorflow.where", "CONDITION, X, Y"),
)

TENSORFLOW = Framework(
    "TensorFlow",
    _SPELLINGS,
    promotes="never",
    numpy_operands="not-followed",
    sums_in_float16="always",
    truncates=True,
    flushes=True,
    precisions={"default": (("gpu", "tf32"),)},
)

_LIKE_NUMPY = (
    "add subtract multiply divide maximum negative abs power square sqrt reciprocal matmul sum max "
    "mean trace eye identity zeros zeros_like transpose swapaxes reshape broadcast_to expand_dims "
    "isfinite isnan any all"
)
_NUMPYS = like_numpy("keras.ops")
KERAS = table(
    (_NUMPYS[f"keras.ops.{name}"] for name in _LIKE_NUMPY.split()),
    spell(arithmetic.dot, "keras.ops.dot", "P, Q"),
    spell(constant, "keras.ops.array", "X, dtype"),
    spell(keras_norm, "keras.ops.{norm,linalg.norm}", "X, ord, axis, keepdims"),
    spell(layout.convert, "keras.ops.{cast,convert_to_tensor}", "X, dtype"),
    spell(layout.size, "keras.ops.shape", "X"),
    spell(layout.rank, "keras.ops.ndim", "X"),
)

"""torch: its spellings, and the roundings that its CPU kernels make."""

from fractions import Fraction
from math import prod
from typing import Literal

from intervalns.graph import nodes
from intervalns.graph.nodes import Dtype, Shape, Shortcuts
from intervalns.operations import arithmetic, guards, layout, reductions, spellings
from intervalns.operations.arithmetic import HALF, common_dtype, result, rounded, unrounded
from intervalns.operations.for_python import ARRAYS
from intervalns.operations.spellings import DEVICE, Operand, dtype_named, spell, table
from intervalns.operations.tensors import Framework, Scalar, Site, Tensor, Term

_VECTOR = 32
"""A CPU takes so many entries of 16 bits at a time, and any that are left over one by one."""
_AUTOCAST_PRODUCTS = {"@", "@=", "matmul", "mm", "bmm", "addmm", "baddbmm", "einsum", "linear"}
_NORMS = "norm", "vector_norm", "matrix_norm"
_AUTOCAST_WIDENS = {
    "cpu": {"trace", "svdvals"},
    "gpu": {"**", "pow", "square", "rsqrt", "reciprocal", "sum", "normalize", *_NORMS},
}
_PRECISIONS: dict[str, Shortcuts] = {
    "highest": (),
    "high": (("gpu", "tf32"),),
    "medium": (("gpu", "tf32"), ("cpu", "bf16")),
}
"""What `set_float32_matmul_precision` allows. A CPU needs bf16 instructions for its shortcut."""


def add(at: Site, op: Literal["add", "subtract"], x: Term, y: Term, alpha: Term = 1) -> Tensor:
    """x + alpha y. The product is rounded only for the entries that are left over."""
    if alpha == 1:
        return arithmetic.combine(at, op, x, y)
    dtype = common_dtype(at, x, y)
    first, second = rounded(at, x, dtype), rounded(at, y, dtype)
    few = prod(nodes.broadcast(first.shape, second.shape, at.place)) < _VECTOR
    kept = dtype if few else arithmetic.promoted(dtype, "fp32")
    term = nodes.entrywise("multiply", rounded(at, alpha, dtype), second, kept, at.place)
    node = nodes.entrywise(op, first, term, dtype, at.place, "by-position")
    return result(at, node, x, y)


def subtract_from(at: Site, x: Term, y: Term, alpha: Term = 1) -> Tensor:
    return add(at, "subtract", y, x, alpha)


def scale(at: Site, op: Literal["multiply", "divide"], x: Term, y: Term) -> Tensor:
    """A second operand with no axes keeps its float32 value. A first one is rounded."""
    dtype = common_dtype(at, x, y)
    second = rounded(at, y, dtype) if isinstance(y, Tensor) and y.shape else unrounded(at, y)
    return result(at, nodes.entrywise(op, rounded(at, x, dtype), second, dtype, at.place), x, y)


def scale_by_operator(at: Site, op: Literal["multiply", "divide"], x: Term, y: Term) -> Tensor:
    """With a number on the left, `a * X` is `X * a`, and `a / X` is `X.reciprocal() * a`."""
    if isinstance(x, Tensor) and x.framework is at.framework:
        return scale(at, op, x, y)
    factor = y if op == "multiply" else arithmetic.power(at, y, Fraction(-1))
    return scale(at, "multiply", factor, x)


def power(at: Site, x: Term, exponent: Fraction, is_rsqrt: bool = False) -> Tensor:
    """In 16 bits a cube is two products, and a few entries' `rsqrt` is two operations."""
    [x] = _tensors(at, x)
    if x.dtype == "bf16" and exponent == 3:
        return scale(at, "multiply", arithmetic.power(at, x, Fraction(2)), x)
    if exponent == -HALF and (is_rsqrt or x.dtype == "bf16") and prod(x.shape) < _VECTOR:
        return arithmetic.rounded_rsqrt(at, x)
    return arithmetic.power(at, x, exponent)


def _tensors(at: Site, *terms: Term) -> list[Tensor]:
    own = [x for x in terms if isinstance(x, Tensor) and x.framework is at.framework]
    if len(own) < len(terms):
        raise at.refusal("gives a number to a function that takes only tensors")
    return own


def lerp(at: Site, x: Tensor, y: Tensor, weight: Term) -> Tensor:
    """x + weight (y - x), in float32 until the last rounding."""
    dtype = arithmetic.factors_dtype(at, x, y)
    wide = arithmetic.promoted(dtype, "fp32")
    gap = nodes.entrywise("subtract", y.read(), x.read(), wide, at.place)
    part = nodes.entrywise("multiply", unrounded(at, weight), gap, wide, at.place)
    return result(at, nodes.entrywise("add", x.read(), part, dtype, at.place, "by-position"), x, y)


def add_entrywise(
    at: Site, op: Literal["multiply", "divide"], x: Tensor, p: Tensor, q: Tensor, value: Scalar = 1
) -> Tensor:
    """`addcmul` and `addcdiv`, in float32 until the last rounding."""
    dtype = common_dtype(at, x, p, q)
    wide = arithmetic.promoted(dtype, "fp32")
    first, second = rounded(at, p, dtype), rounded(at, q, dtype)
    scaled = nodes.entrywise("multiply", unrounded(at, value), first, wide, at.place)
    term = nodes.entrywise(op, scaled, second, wide, at.place)
    return result(at, nodes.entrywise("add", x.read(), term, dtype, at.place, "by-position"), x)


def addmm(
    at: Site, rank: int, x: Tensor, p: Tensor, q: Tensor, beta: Term = 1, alpha: Term = 1
) -> Tensor:
    """With `beta=0` the first argument is not read, and may be an empty buffer."""
    dtype = arithmetic.factors_dtype(at, x, p, q)
    wide = nodes.matmul(p.read(), q.read(), arithmetic.promoted(dtype, "fp32"), at.place)
    if {len(p.shape), len(q.shape)} != {rank}:
        raise at.refusal(f"takes only arrays of rank {rank}")
    if nodes.broadcast(x.shape, wide.shape, at.place) != wide.shape:
        raise at.refusal(f"adds an array of shape {x.shape} to a product of shape {wide.shape}")
    if beta == 0 and alpha == 1:
        return arithmetic.product(at, p, q)
    factor = unrounded(at, alpha)
    if beta != 0:
        terms = unrounded(at, beta), x.read(), factor, p.read(), q.read()
        return at.product(nodes.addmm(*terms, dtype, at.place))
    return at.made(nodes.entrywise("multiply", factor, at.product(wide).read(), dtype, at.place))


def linear(at: Site, p: Tensor, q: Tensor) -> Tensor:
    return arithmetic.product(at, p, transpose_matrix(at, q))


def maximum(at: Site, x: Term, y: Term) -> Tensor:
    return arithmetic.combine(at, "maximum", *_tensors(at, x, y))


def greatest(at: Site, x: Tensor, y: Tensor | None = None) -> Tensor:
    """`max`, without the axis with which it would also give indices."""
    return maximum(at, x, y) if y else reductions.reduce(at, "max", x)


def normalize(
    at: Site,
    x: Tensor,
    order: object = 2,
    axes: Shape = (1,),
    eps: Term = Fraction(1, 10**12),
) -> Tensor:
    norm = reductions.vector_norm(at, x, order, axes, keep=True)
    return scale(at, "divide", x, arithmetic.clamp(at, norm, eps))


def to(
    at: Site, x: Tensor, targets: object = (), dtype: Dtype | None = None, copy: bool = False
) -> Tensor:
    """Each target is a device, a dtype, or a tensor whose dtype is meant."""
    for target in targets if type(targets) is tuple else [targets]:
        if isinstance(target, Tensor):
            dtype = target.dtype
        elif target != DEVICE and (not isinstance(target, str) or dtype_named(target)):
            dtype = spellings.dtype(at, target)
    return layout.convert(at, x, dtype, copy)


def cast(at: Site, x: Tensor, dtype: Dtype) -> Tensor:
    return layout.convert(at, x, dtype)


def view(at: Site, x: Tensor, shape: Shape) -> Tensor:
    reshaped = layout.reshape(at, x, shape)
    if reshaped.storage is not x.storage:
        raise at.refusal("takes a `view` of a transposed tensor, which needs `reshape`")
    return reshaped


def like(at: Site, x: Tensor, y: Tensor, how: Literal["view", "reshape", "expand"]) -> Tensor:
    return {"view": view, "reshape": layout.reshape, "expand": layout.expand}[how](at, x, y.shape)


def transpose_matrix(at: Site, x: Tensor) -> Tensor:
    if len(x.shape) > 2:
        raise at.refusal("takes only arrays of rank 2")
    return layout.permute(at, x)


def unsqueeze(at: Site, x: Tensor, axes: int) -> Tensor:
    return layout.unsqueeze(at, x, (axes,))


def select(at: Site, x: Tensor, axes: int, index: int) -> Tensor:
    before = [slice(None)] * layout.axis_of(at, axes, len(x.shape))
    return layout.index(at, x, (*before, index))


def autocast(at: Site, name: str, x: Operand) -> Operand:
    """An argument, as autocast hands it to that spelling."""
    assert at.autocast
    (device, narrow), short = at.autocast, name.rpartition(".")[2]
    if short == "multi_dot":
        raise at.doubt("takes `multi_dot` under autocast")
    if not isinstance(x, Tensor) or x.framework is not TORCH or x.dtype == "fp64":
        return x
    if short in _AUTOCAST_PRODUCTS:
        return cast(at, x, narrow)
    if short == "matrix_power":
        raise at.doubt("takes a power of a matrix under autocast")
    return cast(at, x, "fp32") if short in _AUTOCAST_WIDENS.get(device, ()) else x


_SPELLINGS = ARRAYS | table(
    spell(add, "torch.add", "X, other, *, alpha, out", op="add"),
    spell(add, ".add .add_", "X, other, *, alpha", op="add"),
    spell(add, "torch.{sub,subtract}", "X, other, *, alpha, out", op="subtract"),
    spell(add, ".sub .sub_", "X, other, *, alpha", op="subtract"),
    spell(subtract_from, "torch.rsub", "X, other, alpha"),
    spell(add, "+=", "X, Y", op="add"),
    spell(add, "-=", "X, Y", op="subtract"),
    spell(scale, "torch.{mul,multiply}", "X, other, *, out", op="multiply"),
    spell(scale, ".mul .mul_ *=", "X, Y", op="multiply"),
    spell(scale, "torch.{div,divide,true_divide}", "X, other, *, out", op="divide"),
    spell(scale, ".div .div_ /=", "X, Y", op="divide"),
    spell(scale_by_operator, "*", "X, Y", op="multiply"),
    spell(scale_by_operator, "/", "X, Y", op="divide"),
    spell(power, "**", "X, EXPONENT"),
    spell(lerp, "torch.lerp .lerp .lerp_", "X, end, weight"),
    spell(add_entrywise, "torch.addcmul .addcmul .addcmul_", "X, P, Q, *, value", op="multiply"),
    spell(add_entrywise, "torch.addcdiv .addcdiv .addcdiv_", "X, P, Q, *, value", op="divide"),
    spell(maximum, "torch.maximum .maximum", "X, other"),
    spell(arithmetic.clamp, "torch.{clamp,clip} .{clamp,clip,clamp_,clip_}", "X, min, max"),
    spell(arithmetic.clamp, "torch.clamp_min .clamp_min .clamp_min_", "X, min"),
    spell(arithmetic.negate, "torch.{neg,negative} .neg .neg_", "X"),
    spell(arithmetic.absolute, "torch.{abs,absolute} .abs .abs_", "X"),
    spell(power, "torch.pow .pow .pow_", "X, exponent"),
    spell(power, "torch.square .square .square_", "X", exponent=2),
    spell(power, "torch.sqrt .sqrt .sqrt_", "X", exponent=HALF),
    spell(power, "torch.rsqrt .rsqrt .rsqrt_", "X", exponent=-HALF, is_rsqrt=True),
    spell(power, "torch.reciprocal .reciprocal .reciprocal_", "X", exponent=-1),
    # Products
    spell(arithmetic.product, "torch.matmul", "P, Q, *, out"),
    spell(arithmetic.product, ".matmul", "P, Q"),
    spell(arithmetic.product, "torch.mm", "P, mat2, *, out", rank=2),
    spell(arithmetic.product, ".mm", "P, mat2", rank=2),
    spell(arithmetic.product, "torch.bmm", "P, mat2, *, out", rank=3),
    spell(arithmetic.product, ".bmm", "P, mat2", rank=3),
    spell(addmm, "torch.addmm", "input, mat1, mat2, *, beta, alpha, out", rank=2),
    spell(addmm, ".addmm .addmm_", "X, mat1, mat2, *, beta, alpha", rank=2),
    spell(addmm, "torch.baddbmm", "input, batch1, batch2, *, beta, alpha, out", rank=3),
    spell(addmm, ".baddbmm .baddbmm_", "X, batch1, batch2, *, beta, alpha", rank=3),
    spell(
        arithmetic.matrix_power, "torch.{matrix_power,linalg.matrix_power} .matrix_power", "X, n"
    ),
    spell(arithmetic.einsum, "torch.einsum", "EQUATION, P, Q"),
    spell(arithmetic.multi_dot, "torch.linalg.multi_dot", "ARRAYS", left_on_tie=True),
    spell(linear, "torch.nn.functional.linear", "P, Q"),
    # Sums and norms
    spell(reductions.reduce, "torch.sum .sum", "X, dim, keepdim, *, dtype", op="sum"),
    spell(reductions.reduce, "torch.amax .amax", "X, dim, keepdim", op="max"),
    spell(greatest, "torch.max .max", "X, other"),
    spell(reductions.mean, "torch.mean .mean", "X, dim, keepdim"),
    spell(reductions.trace, "torch.trace .trace", "X"),
    spell(reductions.singular_values, "torch.linalg.svdvals", "X"),
    spell(reductions.vector_norm, "torch.norm .norm", "X, p, dim, keepdim, *, dtype", order="fro"),
    spell(reductions.vector_norm, "torch.linalg.vector_norm", "X, ord, dim, keepdim, *, dtype"),
    spell(reductions.matrix_norm, "torch.linalg.matrix_norm", "X, ord, dim, keepdim, *, dtype"),
    spell(reductions.norm, "torch.linalg.norm", "X, ord, dim, keepdim, *, dtype"),
    spell(normalize, "torch.nn.functional.normalize", "X, p, dim, eps"),
    # Guards
    *(spell(guards.of_entries, f"torch.{x} .{x}", "X", test=x) for x in guards.OF_ENTRIES),
    spell(guards.some, "torch.any .any", "X"),
    spell(guards.every, "torch.all", "CONDITION"),
    spell(guards.where, "torch.where", "CONDITION, X, Y"),
    spell(guards.nan_to_num, "torch.nan_to_num .nan_to_num .nan_to_num_", "X, nan, posinf, neginf"),
    # Making and converting
    spell(layout.convert, "torch.tensor", "X, *, dtype", copy=True),
    spell(layout.convert, "torch.{as_tensor,asarray}", "X, *, dtype"),
    spell(to, "torch.clone .clone", "X", copy=True),
    spell(to, "torch.ops.aten._to_copy", "X, *, dtype", copy=True),
    spell(cast, ".type", "X, dtype"),
    spell(layout.convert, ".bfloat16", "X", dtype="bf16"),
    spell(layout.convert, ".half", "X", dtype="fp16"),
    spell(layout.convert, ".float", "X", dtype="fp32"),
    spell(layout.convert, ".double", "X", dtype="fp64"),
    spell(to, ".to", "X, *TARGETS, dtype, copy"),
    spell(to, ".type_as", "X, TARGETS"),
    spell(layout.same, ".{detach,conj,resolve_conj,cpu} data real torch.ops.aten.alias", "X"),
    spell(layout.contiguous, ".contiguous", "X"),
    spell(layout.filled, ".copy_", "X, Y"),
    spell(layout.filled, ".zero_", "X"),
    spell(layout.assign, "[]=", "X, KEY, Y"),
    spell(layout.eye, "torch.eye", "n, m, *, dtype"),
    spell(layout.fresh, "torch.zeros", "*size, dtype", zeros=True),
    spell(layout.fresh, "torch.zeros_like", "X, *, dtype", zeros=True),
    spell(layout.fresh, ".new_zeros", "X, *size, dtype", zeros=True),
    spell(layout.fresh, "torch.empty", "*size, dtype", zeros=False),
    spell(layout.fresh, "torch.empty_like", "X, *, dtype", zeros=False),
    spell(layout.fresh, ".new_empty", "X, *size, dtype", zeros=False),
    spell(layout.ones, "torch.ones", "*size, dtype"),
    spell(layout.ones, ".new_ones", "X, *size, dtype"),
    spell(layout.ones, "torch.ones_like", "X, *, dtype"),
    # Rearranging
    spell(layout.stack, "torch.stack", "ARRAYS, dim"),
    spell(layout.concatenate, "torch.{cat,concat}", "ARRAYS, dim"),
    spell(layout.chunk, "torch.chunk .chunk", "X, COUNT, dim"),
    spell(layout.split, "torch.split .split", "X, LENGTH, dim"),
    spell(layout.unbind, "torch.unbind .unbind", "X, dim"),
    spell(layout.permute, "T", "X"),
    spell(transpose_matrix, "torch.t .t H", "X"),
    spell(layout.swap_axes, "mT mH .adjoint", "X"),
    spell(layout.swap_axes, "torch.transpose .transpose", "X, dim0, dim1"),
    spell(layout.swap_axes, "torch.swapaxes .swapaxes", "X, FIRST, SECOND"),
    spell(layout.permute, "torch.permute", "X, dims"),
    spell(layout.permute, ".permute", "X, *dims"),
    spell(layout.reshape, "torch.reshape", "X, shape"),
    spell(layout.reshape, ".reshape", "X, *shape"),
    spell(view, ".view", "X, *size"),
    spell(layout.expand, ".expand", "X, *size"),
    spell(layout.expand, "torch.broadcast_to", "X, size"),
    spell(like, ".view_as", "X, Y", how="view"),
    spell(like, ".reshape_as", "X, Y", how="reshape"),
    spell(like, ".expand_as", "X, Y", how="expand"),
    spell(layout.flatten, "torch.flatten .flatten", "X, start_dim, end_dim"),
    spell(unsqueeze, "torch.unsqueeze .unsqueeze", "X, dim"),
    spell(layout.squeeze, "torch.squeeze .squeeze", "X, dim", lenient=True),
    spell(select, "torch.select", "X, dim, index"),
    spell(layout.diagonal, "torch.diagonal .diagonal", "X, offset, dim1, dim2"),
    # Describing
    spell(layout.size, ".size", "X, dim"),
    spell(layout.rank, ".dim .ndimension", "X"),
    spell(layout.count, "torch.numel .numel", "X"),
    spell(layout.device, "torch.device device", "X"),
    spell(layout.answer, "torch.is_floating_point .is_floating_point", "X", always=True),
    spell(layout.answer, "torch.is_complex .is_complex is_sparse", "X", always=False),
    spell(layout.limits, "torch.finfo", "DTYPE"),
    spell(layout.item, ".item", "X"),
    spell(layout.to_list, ".tolist", "X"),
)

TORCH = Framework(
    "torch",
    _SPELLINGS,
    promotes="with-axes",
    numpy_operands="numbers",
    views_share=True,
    squares="in-one-norm",
    precisions=_PRECISIONS,
)

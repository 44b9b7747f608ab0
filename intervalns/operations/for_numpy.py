"""numpy, and the spellings that JAX and MLX take over from it."""

from intervalns.graph.nodes import Dtype, Shape
from intervalns.operations import arithmetic, guards, layout, reductions
from intervalns.operations.arithmetic import HALF
from intervalns.operations.for_python import ARRAYS
from intervalns.operations.spellings import Spelling, spell, table
from intervalns.operations.tensors import DTYPE_NAMES, Framework, Site, Tensor


def like_numpy(lib: str, out: str = "") -> dict[str, Spelling]:
    """The functions that the module `lib` spells as numpy does. Some of them may take an `out`."""
    return ARRAYS | table(
        spell(arithmetic.combine, f"{lib}.add", f"X, Y, *, {out}", op="add"),
        spell(arithmetic.combine, f"{lib}.subtract", f"X, Y, *, {out}", op="subtract"),
        spell(arithmetic.combine, f"{lib}.multiply", f"X, Y, *, {out}", op="multiply"),
        spell(arithmetic.combine, f"{lib}.divide", f"X, Y, *, {out}", op="divide"),
        spell(arithmetic.combine, f"{lib}.maximum", f"X, Y, *, {out}", op="maximum"),
        spell(arithmetic.clamp, f"{lib}.clip", "X, Y, MAX"),
        spell(arithmetic.negate, f"{lib}.negative", "X"),
        spell(arithmetic.absolute, f"{lib}.abs", "X"),
        spell(arithmetic.power, f"{lib}.power", "X, EXPONENT"),
        spell(arithmetic.power, f"{lib}.square", "X", exponent=2),
        spell(arithmetic.power, f"{lib}.sqrt", "X", exponent=HALF),
        spell(arithmetic.power, f"{lib}.reciprocal", "X", exponent=-1),
        spell(arithmetic.product, f"{lib}.matmul", f"P, Q, *, {out}"),
        spell(arithmetic.einsum, f"{lib}.einsum", "EQUATION, P, Q"),
        spell(reductions.reduce, f"{lib}.sum", "X, axis, *, keepdims", op="sum"),
        spell(reductions.reduce, f"{lib}.max", "X, axis, *, keepdims", op="max"),
        spell(reductions.mean, f"{lib}.mean", "X, axis, *, keepdims"),
        spell(reductions.trace, f"{lib}.trace", "X"),
        spell(reductions.norm, f"{lib}.linalg.norm", "X, ord, axis, keepdims"),
        spell(layout.convert, f"{lib}.array", "X, dtype", copy=True),
        spell(layout.eye, f"{lib}.eye", "N, M, *, dtype"),
        spell(layout.eye, f"{lib}.identity", "N, dtype"),
        spell(layout.fresh, f"{lib}.zeros", "shape, dtype", zeros=True),
        spell(layout.fresh, f"{lib}.zeros_like", "X", zeros=True),
        spell(layout.permute, f"{lib}.transpose", "X, axes"),
        spell(layout.swap_axes, f"{lib}.swapaxes", "X, axis1, axis2"),
        spell(layout.reshape, f"{lib}.reshape", "X, SHAPE"),
        spell(layout.expand, f"{lib}.broadcast_to", "X, shape"),
        spell(layout.unsqueeze, f"{lib}.expand_dims", "X, axis"),
        spell(layout.squeeze, f"{lib}.squeeze", "X, axis"),
        spell(layout.move_axis, f"{lib}.moveaxis", "X, FIRST, SECOND"),
        spell(layout.stack, f"{lib}.stack", "ARRAYS, axis"),
        spell(layout.concatenate, f"{lib}.concatenate", "ARRAYS, axis"),
        spell(layout.chunk, f"{lib}.split", "X, COUNT, axis"),
        spell(arithmetic.minimum, f"{lib}.minimum", "X, Y"),
        spell(layout.ones, f"{lib}.ones", "shape, dtype"),
        spell(layout.ones, f"{lib}.ones_like", "X"),
        *(spell(guards.of_entries, f"{lib}.{x}", "X", test=x) for x in guards.OF_ENTRIES),
        spell(guards.some, f"{lib}.any", "X"),
        spell(guards.every, f"{lib}.all", "CONDITION"),
        spell(guards.where, f"{lib}.where", "CONDITION, X, Y"),
        spell(guards.nan_to_num, f"{lib}.nan_to_num", "X, *, nan, posinf, neginf"),
    )


METHODS = table(
    spell(reductions.reduce, ".sum", "X, axis, *, keepdims", op="sum"),
    spell(reductions.reduce, ".max", "X, axis, *, keepdims", op="max"),
    spell(reductions.mean, ".mean", "X, axis, *, keepdims"),
    spell(layout.convert, ".astype", "X, DTYPE", copy=True),
    spell(layout.same, ".conj", "X"),
    spell(layout.permute, "T", "X"),
    spell(layout.permute, ".transpose", "X, *AXES"),
    spell(layout.swap_axes, ".swapaxes", "X, FIRST, SECOND"),
    spell(layout.reshape, ".reshape", "X, *SHAPE"),
    spell(layout.ravel, ".flatten", "X", copy=True),
    spell(layout.squeeze, ".squeeze", "X, axis"),
    spell(layout.count, "size", "X"),
    spell(guards.some, ".any", "X"),
    spell(layout.item, ".item", "X"),
    spell(layout.to_list, ".tolist", "X"),
)
"""Those of the arrays of numpy, JAX and MLX."""
IN_PLACE = table(
    spell(arithmetic.combine, "+=", "X, Y", op="add"),
    spell(arithmetic.combine, "-=", "X, Y", op="subtract"),
    spell(arithmetic.combine, "*=", "X, Y", op="multiply"),
    spell(arithmetic.combine, "/=", "X, Y", op="divide"),
)


def all_of_numpy(lib: str, out: str = "") -> dict[str, Spelling]:
    """Those and the others that JAX has too."""
    floats: tuple[Dtype, ...] = (
        ("fp16", "fp32", "fp64") if lib == "numpy" else ("bf16", "fp16", "fp32")
    )
    casts = [
        spell(layout.convert, f"{lib}.{DTYPE_NAMES[each]}", "X", dtype=each) for each in floats
    ]
    return (like_numpy(lib, out) | METHODS) | table(
        *casts,
        spell(arithmetic.clamp, f"{lib}.clip .clip", "X, min, max"),
        spell(arithmetic.absolute, f"{lib}.absolute", "X"),
        spell(arithmetic.dot, f"{lib}.dot .dot", "P, Q"),
        spell(arithmetic.matrix_power, f"{lib}.linalg.matrix_power", "X, N"),
        spell(arithmetic.vdot, f"{lib}.vdot", "P, Q"),
        spell(total, f"{lib}.sum .sum", "X, axis, dtype, *, keepdims"),
        spell(reductions.reduce, f"{lib}.amax", "X, axis, *, keepdims", op="max"),
        spell(reductions.trace, ".trace", "X"),
        spell(reductions.matrix_norm, f"{lib}.linalg.matrix_norm", "X, *, ord, keepdims"),
        spell(reductions.singular_values, f"{lib}.linalg.svdvals", "X"),
        spell(svd, f"{lib}.linalg.svd", "X, *, compute_uv"),
        spell(layout.convert, f"{lib}.asarray", "X, dtype"),
        spell(layout.convert, f"{lib}.{{copy,conj,conjugate}} .copy", "X", copy=True),
        spell(layout.convert, ".astype", "X, dtype, *, copy", copy=True),
        spell(at_least_matrix, f"{lib}.atleast_2d", "X"),
        spell(layout.ravel, f"{lib}.ravel .ravel", "X"),
        spell(layout.same, f"{lib}.real real", "X"),
        spell(layout.swap_axes, f"{lib}.matrix_transpose mT", "X"),
        spell(layout.size, f"{lib}.shape", "X"),
        spell(layout.rank, f"{lib}.ndim", "X"),
        spell(layout.answer, f"{lib}.iscomplexobj", "X", always=False),
        spell(layout.limits, f"{lib}.finfo", "DTYPE"),
    )


def total(
    at: Site, x: Tensor, axes: Shape | None = None, keep: bool = False, dtype: Dtype | None = None
) -> Tensor:
    if dtype in ("bf16", "fp16"):
        raise at.doubt(f"sums in {DTYPE_NAMES[dtype]}, term by term")
    return reductions.reduce(at, "sum", x, axes, keep, dtype)


def contiguous(at: Site, x: Tensor, dtype: Dtype | None = None) -> Tensor:
    return layout.contiguous(at, layout.convert(at, x, dtype))


def at_least_matrix(at: Site, x: Tensor) -> Tensor:
    return x if len(x.shape) > 1 else layout.reshape(at, x, (1, -1))


def svd(at: Site, x: Tensor, compute_uv: bool = True) -> Tensor:
    if compute_uv:
        raise at.doubt("takes singular vectors")
    return reductions.singular_values(at, x)


NUMPY = Framework(
    "numpy",
    (all_of_numpy("numpy", "out") | IN_PLACE)
    | table(
        spell(layout.assign, "[]=", "X, KEY, Y"),
        spell(arithmetic.multi_dot, "numpy.linalg.multi_dot", "ARRAYS"),
        spell(contiguous, "numpy.ascontiguousarray", "X, dtype"),
        spell(layout.fresh, "numpy.empty", "shape, dtype", zeros=False),
        spell(layout.fresh, "numpy.empty_like", "X", zeros=False),
    ),
    dtypes=("fp16", "fp32", "fp64"),
    default_dtype="fp64",
    views_share=True,
    sums_in_float16="across-memory",
    squares="rounded-along-axes",
)

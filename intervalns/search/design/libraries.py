"""Where a design will run: the kernels to guard against, and what each library can take."""

from fractions import Fraction
from typing import get_args

from intervalns.model.adapting import on_gpu
from intervalns.model.claims import Floats
from intervalns.model.errors import InputError
from intervalns.model.exact import Number, exact
from intervalns.model.files import PathLike
from intervalns.model.formats import FORMATS
from intervalns.model.kernels import KERNELS, BorrowedKernel, Kernel
from intervalns.model.messages import quote
from intervalns.model.schedule import MAX_DEGREE
from intervalns.readers import options
from intervalns.results.design import Form
from intervalns.search.design.guard import Guard

_LIBRARY_KERNELS = {
    "torch": ("fused", "fused-gpu", "unfused", "unfused-paren"),
    "timm": ("fused", "fused-gpu", "unfused-paren"),
    "optax": ("optax",),
}
"""The kernels that a format's code can have, the usual one first. timm's last is for DTensors."""

_SIZE = 64
"""The largest dense matrices that a table must survive."""
_FUSED_SIZE = 509
"""The same in the fused kernel, unless that is asked for by name. Muon's triple gets this far."""
_SIZES = {"fused": _FUSED_SIZE, "unfused": _SIZE, "unfused-paren": _SIZE, "optax": 4}
"""The kernels that stand for every one. optax is `unfused`, once the rows are bf16 numbers."""
_GRAM_SIZE = 256
"""The same for the rows of the Gram form."""
_FUSED_ROW_SIZE, _ROW_SIZE = 1024, 16
"""The same for a single row: in the fused kernel, which torch's Muon runs, and in others too."""


def read_form(form: object) -> Form:
    """The format of that name."""
    forms: tuple[Form, ...] = get_args(Form)
    if form not in forms:
        raise InputError(f"`format` must be one of {', '.join(forms)}, not {quote(str(form))}")
    return forms[forms.index(form)]


def read_guard(
    form: Form, kernel: PathLike | None, margin: Number | None, constant: bool, ideal: bool
) -> Guard | None:
    """The guard for the kernel that is named or that the format implies, or else for every one."""
    if ideal and (kernel is not None or margin is not None):
        raise InputError("`ideal` designs for exact reals: it takes no `kernel` or `margin`")
    if ideal and form == "timm":
        raise InputError("timm iterates in bf16, where an `ideal` design may blow up")
    if ideal:
        return None
    weight = exact(1 if margin is None else margin, "margin")
    if not 0 <= weight <= 4:
        raise InputError("margin must be from 0 to 4: it multiplies the default one")
    allowed = _LIBRARY_KERNELS.get(form)
    if kernel is None and allowed is None:
        kernels: list[Kernel] = list(KERNELS.values())
        sizes: dict[Kernel, int] = {KERNELS[name]: size for name, size in _SIZES.items()}
    else:
        chosen = options.kernel(allowed[0] if allowed and kernel is None else kernel)
        if allowed and chosen not in [KERNELS[name] for name in allowed]:
            raise InputError(
                f"`format={form!r}` does not round as {chosen.name} does: leave out one of the two"
            )
        kernels = [chosen, *filter(None, [on_gpu(chosen)])]
        sizes = {chosen: _FUSED_SIZE if kernel is None and _is_fused(chosen) else _SIZE}
    if constant:
        others = _SIZE if len(sizes) == 1 else _ROW_SIZE
        sizes = {each: _FUSED_ROW_SIZE if _is_fused(each) else others for each in sizes}
    tried = tuple((_floats(each), size) for each, size in sizes.items())
    return Guard(tuple(map(_floats, kernels)), tried, float(weight))


def gram_guard(margin: float) -> Guard:
    """The guard for rows that will run in the Gram form. bf16 stands in for its magnified fp16."""
    fused = _floats(KERNELS["fused"])
    return Guard((fused,), ((fused, _GRAM_SIZE),), margin)


def _is_fused(kernel: Kernel) -> bool:
    return kernel in (KERNELS["fused"], KERNELS["fused-gpu"])


def _floats(kernel: Kernel) -> Floats:
    """A user's loop keeps its dtype, if that has 16 bits."""
    dtype = kernel.dtype if isinstance(kernel, BorrowedKernel) else "bf16"
    return Floats(dtype if dtype in FORMATS else "bf16", kernel)


def most_degree(form: Form, guard: Guard | None) -> int:
    """The highest degree that the library, or the user's own loop, has room for."""
    kernel = guard.arithmetics[0].kernel if guard else None
    if isinstance(kernel, BorrowedKernel):
        return 2 * len(kernel.places) - 1
    return 5 if form in ("optax", "timm") else MAX_DEGREE


def require_range(form: Form, sigma_max: Fraction) -> None:
    """Refuse a range that the library's own normalisation would leave."""
    if form == "optax" and sigma_max < 1:
        raise InputError(
            "optax normalises a matrix so that a singular value can reach 1: "
            "leave out `sigma_max`, or use another `format`"
        )

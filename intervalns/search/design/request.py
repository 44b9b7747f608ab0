"""What a design is asked for: its target, the kernels to guard against, and its library."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import NamedTuple, get_args

from intervalns.model.adapting import on_gpu
from intervalns.model.claims import Floats
from intervalns.model.errors import InputError
from intervalns.model.exact import Interval, Number, exact, text, whole
from intervalns.model.files import PathLike
from intervalns.model.formats import FORMATS
from intervalns.model.kernels import KERNELS, BorrowedKernel, Kernel
from intervalns.model.messages import quote
from intervalns.model.schedule import MAX_DEGREE, Row, Schedule
from intervalns.readers import options
from intervalns.results.design import Form, Layout, Unattainable
from intervalns.search.design import gram
from intervalns.search.design.guard import Guard

DEFAULT_HEADROOM = "0.01"
MOST_STEPS = 100
MOST_PLACES = 200
MOST_CONSTANT_DEGREE = 15
SIGMA_MAX_LIMITS = Fraction(1, 1000), Fraction(1000)
LEAST_RATIO = FINEST_DELTA = Fraction(1, 10**30)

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


@dataclass(frozen=True)
class DesignRequest:
    """`sigma` includes the headroom. Without a `guard` the design is ideal.

    `places` is the number of decimal places, or None for as many as each row needs. `delta` is
    the target, if there is one. With a `span`, the rows are to run in the Gram form.
    """

    sigma: Interval
    guard: Guard | None
    places: int | None = None
    delta: Fraction | None = None
    span: int | None = None

    @property
    def norm(self) -> Fraction:
        """A Frobenius norm that keeps singular values in range, even once they are rounded."""
        return self.sigma[1] / Fraction(101, 100)

    def restarts(self, schedule: Schedule) -> tuple[int, ...] | None:
        """Where the Gram form makes its Gram matrix, if that is the form."""
        return gram.restarts(schedule.degrees, self.span) if self.span else None

    def arithmetics(self, schedule: Schedule) -> tuple[Floats, ...]:
        """What the schedule is certified in, besides the reals."""
        if (restarts := self.restarts(schedule)) is None:
            return self.guard.arithmetics if self.guard else ()
        kernel = gram.kernel(schedule.rows, restarts)
        return tuple(Floats(gram.DTYPE, each) for each in (kernel, on_gpu(kernel)) if each)


class Candidate(NamedTuple):
    """Rounded rows, with the search's own estimate of their delta over the reals."""

    rows: tuple[Row, ...]
    delta: float


def read(
    sigma: Interval,
    guard: Guard | None,
    delta: Number | None,
    headroom: Number | None,
    digits: int | str | None,
) -> DesignRequest:
    """The request that `design`'s options make."""
    least, most = SIGMA_MAX_LIMITS
    if not least <= sigma[1] <= most or sigma[0] < LEAST_RATIO * sigma[1]:
        raise InputError(
            f"a design needs a `sigma_max` from {text(least)} to {text(most)}, "
            f"and a `sigma_min` of at least {text(LEAST_RATIO)} times that"
        )
    if headroom is None:
        headroom = DEFAULT_HEADROOM if guard else 0
    room = exact(headroom, "headroom")
    if not 0 <= room < 1:
        raise InputError("headroom must be at least 0 and below 1: 0.01 means up to sigma = 1.01")
    target = None if delta is None else options.radius(delta)
    if target is not None and target < FINEST_DELTA:
        raise Unattainable(f"designs go down to delta = {text(FINEST_DELTA)}, and no further")
    return DesignRequest(
        (sigma[0], sigma[1] * (1 + room)),
        guard,
        None if digits is None else whole(digits, "digits", 1, MOST_PLACES),
        target,
    )


def degrees(degree: int | str | Iterable[int] | None, constant: bool, room: int) -> tuple[int, ...]:
    """`5`, `"5,5,3"` or a list. Empty if none was given. The code has `room` for so high a one."""
    if degree is None:
        return ()
    most = MOST_CONSTANT_DEGREE if constant else MAX_DEGREE
    items = islice(options.listed(degree), MOST_STEPS + 1)
    listed = tuple(whole(value, "degree", 3, most) for value in items)
    if not 1 <= len(listed) <= MOST_STEPS:
        raise InputError(f"give from 1 to {MOST_STEPS} degrees")
    if any(value % 2 == 0 for value in listed):
        raise InputError("a degree must be odd: a step has odd powers only")
    if max(listed) > room:
        raise InputError(
            f"that `format` or `kernel` takes {(room + 1) // 2} coefficients a step: "
            f"use `degree={room}` at most"
        )
    if constant and len(listed) > 1:
        raise InputError("`constant` repeats one row: give one degree")
    return listed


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


def layout(form: Form, axes: int, stack: bool) -> Layout:
    """How tensors of up to so many axes were read. The library must be able to read them so."""
    if axes <= 2:
        return "matrices"
    if stack and form == "timm":
        raise InputError("timm cannot take a tensor as a `stack`: use `format='torch'`")
    return "stacks" if stack else "filters"


def require_range(form: Form, sigma_max: Fraction) -> None:
    """Refuse a range that the library's own normalisation would leave, or would not reach."""
    if form == "optax" and not 1 <= sigma_max < 2:
        raise InputError(
            "optax normalises a matrix so that a singular value can reach 1, and no more: "
            "leave out `sigma_max`, or use another `format`"
        )

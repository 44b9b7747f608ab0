"""The options that several questions share, read into exact values."""

import os
from collections.abc import Iterable, Sequence
from fractions import Fraction

from intervalns.model.claims import REALS, Arithmetic, Floats, StepError, require_range
from intervalns.model.doubts import Unreadable
from intervalns.model.errors import InputError
from intervalns.model.exact import Interval, Number, exact, whole
from intervalns.model.files import PathLike, split_name
from intervalns.model.formats import find_format
from intervalns.model.kernels import (
    KERNELS,
    CodeKernel,
    Kernel,
    NamedKernel,
    RowKernel,
    find_kernel,
)
from intervalns.model.messages import quote
from intervalns.model.schedule import Schedule
from intervalns.readers.rows import is_sequence
from intervalns.readers.schedules import is_live, load_schedule

DEFAULT_SIGMA_MIN = "1e-3"
DEFAULT_KERNEL = "fused"
DEFAULT_DIGITS = 15
MOST_ANSWER_DIGITS = 2000

# The working precision of the search.
FIRST_DIGITS = 16
DEFAULT_MAX_DIGITS = 4096
MOST_DIGITS = 8192

Budgets = Number | Iterable[Number]
KernelSource = PathLike | NamedKernel | Schedule | None


def input_range(sigma_min: Number, sigma_max: Number) -> Interval:
    """`[sigma_min, sigma_max]`, which must not be empty."""
    sigma = exact(sigma_min, "`sigma_min`"), exact(sigma_max, "`sigma_max`")
    require_range(sigma)
    return sigma


def accuracy(digits: int | str) -> int:
    """How many significant digits of an answer are wanted."""
    return whole(digits, "digits", 1, MOST_ANSWER_DIGITS)


def digit_limit(max_digits: int | str) -> int:
    """The greatest working precision allowed."""
    return whole(max_digits, "`max_digits`", FIRST_DIGITS, MOST_DIGITS)


def target(delta: Number | None, band: Sequence[Number] | None) -> Interval:
    """The band that `delta` or `band` names."""
    if delta is not None and band is None:
        return around_one(radius(delta))
    if band is None or delta is not None:
        raise InputError("give the target as either `delta` or `band`")
    if isinstance(band, str) or not hasattr(band, "__len__") or len(band) != 2:
        raise InputError("band must be two numbers, LO and HI")
    return exact(band[0], "the band's lower end"), exact(band[1], "the band's upper end")


def radius(delta: Number) -> Fraction:
    """`delta`, which must not be negative."""
    value = exact(delta, "delta")
    if value < 0:
        raise InputError("delta cannot be negative")
    return value


def listed(option: object) -> Iterable[object]:
    """The values of an option that takes one, a list, or text with commas between them."""
    values = option.split(",") if isinstance(option, str) else option
    return values if is_sequence(values) else [values]


def around_one(delta: Fraction) -> Interval:
    """`[1 - delta, 1 + delta]`."""
    return 1 - delta, 1 + delta


def flag(value: object, keyword: str) -> bool:
    """True or False. Text such as "false" would count as true, so it is refused."""
    if isinstance(value, Iterable) or value not in (True, False, None):
        raise InputError(f"`{keyword}` must be True or False, not {quote(str(value))}")
    return bool(value)


def kernel(name: str | os.PathLike[str] | None) -> RowKernel:
    """The kernel of that name, or the loop in that `FILE` or `FILE:NAME`, for any rows."""
    found = _kernel(name, None)
    if isinstance(found, CodeKernel):
        assert found.doubt
        raise Unreadable(found.doubt._replace(remedy="name another `kernel`"), found.name)
    return found


def read_kernel(kernel: KernelSource) -> NamedKernel | Schedule | None:
    """The kernel of that name, or the iteration in that file: to read once for many schedules."""
    if kernel is None or isinstance(kernel, NamedKernel | Schedule):
        return kernel
    is_path = isinstance(kernel, str | os.PathLike) and kernel not in KERNELS
    if not (is_live(kernel) or (is_path and os.path.isfile(split_name(kernel)[0]))):
        return find_kernel(str(kernel))
    return load_schedule(kernel)


def _kernel(kernel: KernelSource, schedule: Schedule | None) -> Kernel:
    code = read_kernel(kernel)
    if not isinstance(code, Schedule):
        return code or (schedule and schedule.kernel) or find_kernel(DEFAULT_KERNEL)
    from intervalns.model.adapting import for_other_rows

    if code.kernel is None:
        raise InputError(f"{code.name} is only a table: `kernel` needs a file with an iteration")
    return code.kernel if schedule and code.rows == schedule.rows else for_other_rows(code.kernel)


def floats(dtype: str, kernel: KernelSource, schedule: Schedule | None = None) -> Floats:
    """The arithmetic of a dtype. The kernel is by default that of the schedule's own code."""
    find_format(dtype)
    return Floats(dtype, _kernel(kernel, schedule))


def arithmetic(
    dtype: str | None,
    kernel: KernelSource,
    step_error: Budgets | None,
    schedule: Schedule | None = None,
) -> Arithmetic:
    """Exact reals, unless `dtype` or `step_error` is given."""
    if dtype is not None and step_error is not None:
        raise InputError("`dtype` and `step_error` answer different questions: give only one")
    if dtype is not None:
        return floats(dtype, kernel, schedule)
    if kernel is not None:
        raise InputError("`kernel` needs `dtype`: bf16 or fp16")
    if step_error is None:
        return REALS
    return StepError(tuple(exact(value, "`step_error`") for value in listed(step_error)))

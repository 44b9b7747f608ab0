"""`bound`: the tightest band, enclosed from both sides."""

from typing import Unpack

from intervalns.gate import save
from intervalns.model.exact import Number
from intervalns.model.files import PathLike
from intervalns.readers import options
from intervalns.readers.schedules import ScheduleOptions, Source, load_schedule
from intervalns.results.bound import Bound, Diverges
from intervalns.search.bounds import enclose


def bound(
    schedule: Source = None,
    *,
    sigma_min: Number = options.DEFAULT_SIGMA_MIN,
    sigma_max: Number = 1,
    digits: int = options.DEFAULT_DIGITS,
    dtype: str | None = None,
    kernel: str | None = None,
    step_error: options.Budgets | None = None,
    max_digits: int = options.DEFAULT_MAX_DIGITS,
    output: PathLike | None = None,
    **naming: Unpack[ScheduleOptions],
) -> Bound:
    """Enclose the least and the greatest output on [sigma_min, sigma_max] to so many digits.

    Raises `Diverges` if there is no band, and `Undecided` at a limit. `output` is a folder,
    or a .json file, for the certificates.
    """
    loaded = load_schedule(schedule, **naming)
    try:
        result = enclose(
            loaded,
            options.input_range(sigma_min, sigma_max),
            options.arithmetic(dtype, kernel, step_error, loaded),
            options.accuracy(digits),
            options.digit_limit(max_digits),
        )
    except Diverges as divergence:
        save(divergence.certificates(), output, [schedule, kernel])
        raise
    save(result.certificates(), output, [schedule, kernel])
    return result

"""`solve`: the inverse questions, with a certificate on each side of the threshold."""

from collections.abc import Sequence
from typing import Unpack, get_args

from intervalns.gate import save
from intervalns.model.claims import BandClaim
from intervalns.model.errors import InputError
from intervalns.model.exact import Number, exact
from intervalns.model.files import PathLike
from intervalns.model.messages import Progress, silent
from intervalns.readers import options
from intervalns.readers.schedules import ScheduleOptions, Source, load_schedule
from intervalns.results.threshold import Question, Threshold
from intervalns.search.step_count import least_steps
from intervalns.search.thresholds import threshold


def solve(
    question: Question,
    schedule: Source = None,
    *,
    sigma_min: Number | None = None,
    sigma_max: Number | None = None,
    delta: Number | None = None,
    band: Sequence[Number] | None = None,
    forever: bool = False,
    digits: int = options.DEFAULT_DIGITS,
    dtype: str | None = None,
    kernel: str | None = None,
    step_error: options.Budgets | None = None,
    max_digits: int = options.DEFAULT_MAX_DIGITS,
    output: PathLike | None = None,
    progress: Progress = silent,
    **naming: Unpack[ScheduleOptions],
) -> Threshold:
    """The least `sigma-min` or `steps`, or the greatest `sigma-max` or `step-error`, for a band.

    The inputs default to [1e-3, 1]. When solving for steps, `steps` limits the search.
    Raises `Undecided` at a limit.
    """
    if question not in get_args(Question):
        raise InputError(f"solve for one of {', '.join(get_args(Question))}")
    unknown = {"sigma-min": sigma_min, "sigma-max": sigma_max, "step-error": step_error}
    if unknown.get(question) is not None:
        raise InputError(
            f"`{question.replace('-', '_')}` is what is being solved for: leave it out"
        )
    if question == "step-error":
        step_error = 0
    low = options.DEFAULT_SIGMA_MIN if sigma_min is None else sigma_min
    high = 1 if sigma_max is None else sigma_max
    loaded = load_schedule(schedule, **naming)
    claim = BandClaim(
        loaded,
        options.input_range(
            exact(high, "`sigma_max`") if question == "sigma-min" else low,
            low if question == "sigma-max" else high,
        ),
        options.target(delta, band),
        options.flag(forever, "forever"),
        options.arithmetic(dtype, kernel, step_error, loaded),
    )
    limit = options.digit_limit(max_digits)
    if question == "steps":
        capped = naming.get("steps") is not None
        result = least_steps(claim, capped, limit, progress)
    else:
        result = threshold(question, claim, options.accuracy(digits), limit)
    save(result.certificates(), output, [schedule, kernel])
    return result

"""`certify`: is this band claim true?"""

from collections.abc import Sequence
from typing import Unpack

from intervalns.gate import save_one
from intervalns.model.claims import BandClaim
from intervalns.model.errors import Undecided
from intervalns.model.exact import Number
from intervalns.model.files import PathLike
from intervalns.readers import options
from intervalns.readers.schedules import ScheduleOptions, Source, load_schedule
from intervalns.results.decision import Decision
from intervalns.search.bands import decide


def certify(
    schedule: Source = None,
    *,
    sigma_min: Number,
    sigma_max: Number = 1,
    delta: Number | None = None,
    band: Sequence[Number] | None = None,
    forever: bool = False,
    dtype: str | None = None,
    kernel: str | None = None,
    step_error: options.Budgets | None = None,
    max_digits: int = options.DEFAULT_MAX_DIGITS,
    output: PathLike | None = None,
    **naming: Unpack[ScheduleOptions],
) -> Decision:
    """Prove or refute that every input in [sigma_min, sigma_max] ends in the band.

    The certificate is in the result, and is written only if `output` names a file.
    """
    loaded = load_schedule(schedule, **naming)
    claim = BandClaim(
        loaded,
        options.input_range(sigma_min, sigma_max),
        options.target(delta, band),
        options.flag(forever, "forever"),
        options.arithmetic(dtype, kernel, step_error, loaded),
    )
    try:
        decision = decide(claim, options.digit_limit(max_digits))
    except Undecided as limit:
        return Decision(claim, "undecided", reason=str(limit))
    save_one(decision.certificate, output, [schedule, kernel])
    return decision

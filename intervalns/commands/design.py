"""`design`: the best coefficients found, with certificates for the digits printed."""

from collections.abc import Iterable
from fractions import Fraction

from intervalns.gate import save
from intervalns.model.errors import InputError
from intervalns.model.exact import Number, text, whole
from intervalns.model.files import PathLike
from intervalns.model.progress import Progress, silent
from intervalns.model.schedule import Degrees
from intervalns.results.design import Design, Unattainable
from intervalns.search.design import request as asking
from intervalns.search.design.designer import FLOOR_WORK, Designer
from intervalns.search.design.request import MOST_STEPS
from intervalns.search.design.uncertified_floor import least_delta
from intervalns.sources import options
from intervalns.sources.schedules import DEFAULT_STEPS

FINEST_DELTA = Fraction(1, 10**30)


def design(
    *,
    sigma_min: Number = options.DEFAULT_SIGMA_MIN,
    sigma_max: Number = 1,
    steps: int | str | None = None,
    delta: Number | None = None,
    degree: int | str | Iterable[int] | None = None,
    constant: bool = False,
    ideal: bool = False,
    headroom: Number | None = None,
    margin: Number | None = None,
    kernel: str | None = None,
    digits: int | str | None = None,
    output: PathLike | None = None,
    progress: Progress = silent,
) -> Design:
    """The narrowest band in so many `steps`, or the cheapest schedule that reaches `delta`.

    `degree` is one for all steps or one a step; with `delta` alone, the degrees to choose from.
    `digits` counts decimal places. Raises `Unattainable` if nothing found does what was asked.
    """
    sigma = options.input_range(sigma_min, sigma_max)
    constant, ideal = options.flag(constant, "constant"), options.flag(ideal, "ideal")
    if sigma[0] == 0:
        raise Unattainable("0 stays 0 under every odd row, so delta is 1: raise `sigma_min`")
    request = asking.read(sigma, delta, ideal, headroom, margin, kernel, digits)
    listed = asking.degrees(degree, constant)
    if request.delta is not None and request.delta < FINEST_DELTA:
        raise Unattainable(f"designs go down to delta = {text(FINEST_DELTA)}, and no further")
    search = Designer(request, constant, progress)
    least_products = None
    if steps is None and delta is not None:
        degrees, found, least_products = search.cheapest(listed or ((5,) if constant else (3, 5)))
    else:
        degrees = _each_step(listed or (5,), steps)
        found = search.exactly(degrees)
    least = least_delta(degrees, sigma, FLOOR_WORK)
    result = Design(*found, sigma, degrees, constant, least, request.delta, least_products)
    save(result.certificates(), output)
    return result


def _each_step(listed: Degrees, steps: int | str | None) -> Degrees:
    if steps is None:
        steps = len(listed) if len(listed) > 1 else DEFAULT_STEPS
    number = whole(steps, "steps", 1, MOST_STEPS)
    if len(listed) not in (1, number):
        raise InputError(f"degree has {len(listed)} values: give one, or one for each of {number}")
    return listed * (number // len(listed))

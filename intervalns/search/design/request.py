"""What a search is asked for, and what it offers."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from intervalns.model.claims import Floats
from intervalns.model.errors import InputError
from intervalns.model.exact import Interval, Number, exact, text, whole
from intervalns.model.kernels import find_kernel
from intervalns.model.schedule import MAX_DEGREE, Row
from intervalns.search.design.noise import Noise
from intervalns.search.design.remez import leading_zeros
from intervalns.sources import options

DEFAULT_HEADROOM = "0.01"
MOST_STEPS = 100
MOST_PLACES = 200
MOST_CONSTANT_DEGREE = 15
SIGMA_MAX_LIMITS = Fraction(1, 1000), Fraction(1000)
LEAST_RATIO = Fraction(1, 10**30)


@dataclass(frozen=True)
class Request:
    """`sigma` includes the headroom. Without `noise` the design is ideal: nothing is guarded.

    `places` is the number of decimal places, or None for as many as each row needs. `delta` is
    the target, if there is one.
    """

    sigma: Interval
    noise: Noise | None
    places: int | None = None
    delta: Fraction | None = None

    @property
    def floats(self) -> Floats | None:
        """The arithmetic that a guarded design is certified in, besides the reals."""
        return Floats("bf16", self.noise.kernel) if self.noise else None

    @property
    def decades(self) -> int:
        """About how many powers of ten the inputs span: a run in bf16 takes that much time."""
        return 1 + leading_zeros(self.sigma[0] / self.sigma[1])


class Candidate(NamedTuple):
    """Rounded rows, with the search's own estimate of their delta over the reals."""

    rows: tuple[Row, ...]
    delta: float


def read(
    sigma: Interval,
    delta: Number | None,
    ideal: bool,
    headroom: Number | None,
    margin: Number | None,
    kernel: str | None,
    digits: int | str | None,
) -> Request:
    """The request that `design`'s options make."""
    least, most = SIGMA_MAX_LIMITS
    if not least <= sigma[1] <= most or sigma[0] < LEAST_RATIO * sigma[1]:
        raise InputError(
            f"a design needs a `sigma_max` from {text(least)} to {text(most)}, "
            f"and a `sigma_min` of at least {text(LEAST_RATIO)} times that"
        )
    if ideal and (kernel is not None or margin is not None):
        raise InputError("`ideal` designs for exact reals: it takes no `kernel` or `margin`")
    if headroom is None:
        headroom = 0 if ideal else DEFAULT_HEADROOM
    room = exact(headroom, "headroom")
    if not 0 <= room < 1:
        raise InputError("headroom must be at least 0 and below 1: 0.01 means up to sigma = 1.01")
    weight = exact(1 if margin is None else margin, "margin")
    if not 0 <= weight <= 4:
        raise InputError("margin must be from 0 to 4: it multiplies the default one")
    target = None if delta is None else options.radius(delta)
    named = options.DEFAULT_KERNEL if kernel is None else kernel
    return Request(
        (sigma[0], sigma[1] * (1 + room)),
        None if ideal else Noise(find_kernel(named), float(weight)),
        None if digits is None else whole(digits, "digits", 1, MOST_PLACES),
        target,
    )


def degrees(degree: int | str | Iterable[int] | None, constant: bool) -> tuple[int, ...]:
    """`5`, `"5,5,3"` or a list. Empty if none was given."""
    if degree is None:
        return ()
    most = MOST_CONSTANT_DEGREE if constant else MAX_DEGREE
    items = islice(options.listed(degree), MOST_STEPS + 1)
    listed = tuple(whole(value, "degree", 3, most) for value in items)
    if not 1 <= len(listed) <= MOST_STEPS:
        raise InputError(f"give from 1 to {MOST_STEPS} degrees")
    if any(value % 2 == 0 for value in listed):
        raise InputError("a degree must be odd: a step has odd powers only")
    if constant and len(listed) > 1:
        raise InputError("`constant` repeats one row: give one degree")
    return listed

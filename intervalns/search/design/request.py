"""What a search is asked for, and what it offers."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from intervalns.model.adapting import on_gpu
from intervalns.model.claims import Floats
from intervalns.model.errors import InputError
from intervalns.model.exact import Interval, Number, exact, text, whole
from intervalns.model.schedule import MAX_DEGREE, Row, Schedule
from intervalns.readers import options
from intervalns.results.design import Unattainable
from intervalns.search.design import gram
from intervalns.search.design.guard import Guard

DEFAULT_HEADROOM = "0.01"
MOST_STEPS = 100
MOST_PLACES = 200
MOST_CONSTANT_DEGREE = 15
SIGMA_MAX_LIMITS = Fraction(1, 1000), Fraction(1000)
LEAST_RATIO = FINEST_DELTA = Fraction(1, 10**30)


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

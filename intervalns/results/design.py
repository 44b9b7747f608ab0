"""The answers of `design`."""

from dataclasses import dataclass
from fractions import Fraction

from intervalns.model.claims import Certificate
from intervalns.model.errors import IntervalnsError
from intervalns.model.exact import Interval
from intervalns.model.schedule import Degrees, Row, Schedule
from intervalns.results.bound import Bound

BF16_RESOLUTION = Fraction(1, 128)
"""The spacing of bf16 above 1. A finer target is held to over the reals only."""


class Unattainable(IntervalnsError):
    """No design was found that does what was asked. The message says what is attainable."""


@dataclass(frozen=True)
class Design:
    """A schedule with its certified bands: over the reals, and in bf16 unless it is ideal.

    The bands hold on `sigma` and the headroom above it. No table of these `degrees` has a delta
    below `least_delta` on `sigma`. If the cheapest design for a `target` was asked for, none made
    of the degrees on offer reaches it in fewer matrix products than `least_products`.
    """

    real: Bound
    bf16: Bound | None
    sigma: Interval
    degrees: Degrees
    constant: bool
    least_delta: Fraction
    target: Fraction | None = None
    least_products: int | None = None

    @property
    def schedule(self) -> Schedule:
        return self.real.claim.schedule

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.schedule.rows

    @property
    def steps(self) -> int:
        return self.schedule.steps

    @property
    def delta(self) -> Interval:
        """An enclosure of delta over the reals, headroom included."""
        return self.real.delta

    def certificates(self) -> dict[str, Certificate | None]:
        """The certificates, under the names that they are saved with."""
        rounded = self.bf16.certificate if self.bf16 else None
        return {"band": self.real.certificate, "bf16": rounded}

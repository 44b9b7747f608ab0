"""Bounds on the outputs and on delta: the answers of `bound` and `plot`, and floors."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from intervalns.model.claims import BandClaim, Certificate, FloorClaim
from intervalns.model.errors import IntervalnsError
from intervalns.model.exact import Interval
from intervalns.model.schedule import Schedule
from intervalns.results.decision import Decision


class Diverges(IntervalnsError):
    """The outputs have no useful bound. `decision` holds an input that shows it."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision

    def __str__(self) -> str:
        return "the outputs diverge"

    def certificates(self) -> dict[str, Certificate | None]:
        """The refutation, under the name that it is saved with."""
        return {"diverges": self.decision.certificate}


@dataclass(frozen=True)
class Bound:
    """Enclosures of the least and the greatest output, and of what follows from them.

    `certificate` proves the outer ends. The inputs `min_at` and `max_at` reach the inner ones,
    as `attained` certifies. `gram` encloses max |1 - output^2|. `per_step` has the band after
    each step, and stops early if the bands repeat. Past 1,000 steps the two inputs may be None.
    """

    claim: BandClaim
    min: Interval
    max: Interval
    delta: Interval
    min_at: Fraction | None
    max_at: Fraction | None
    gram: Interval
    per_step: tuple[Interval, ...]
    certificate: Certificate
    attained: tuple[Certificate | None, Certificate | None] = (None, None)

    def certificates(self) -> dict[str, Certificate | None]:
        """The certificates, under the names that they are saved with."""
        return {"band": self.certificate, "min": self.attained[0], "max": self.attained[1]}


@dataclass(frozen=True)
class Floor:
    """No schedule of the claim's shape has a delta below `delta`, in exact real arithmetic."""

    claim: FloorClaim
    certificate: Certificate

    @property
    def delta(self) -> Fraction:
        return self.claim.delta


class Strip(NamedTuple):
    """Every input in `sigma` ends in `band`. With no band, nothing is claimed of them."""

    sigma: Interval
    band: Interval | None


@dataclass(frozen=True)
class Envelope:
    """What was drawn for one schedule, and the verdict on the target if there was one."""

    schedule: Schedule
    cells: tuple[Strip, ...]
    decision: Decision | None

    def __bool__(self) -> bool:
        return self.decision is None or bool(self.decision)

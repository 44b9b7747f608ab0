"""A schedule's figures, as `audit` and `compare` give them."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from intervalns.model.claims import Certificate, Floats
from intervalns.model.exact import Interval
from intervalns.model.schedule import Schedule
from intervalns.results.bound import Bound, Floor
from intervalns.results.decision import Witness
from intervalns.results.threshold import Served, Threshold

SAFE = Fraction(0), Fraction(2)
"""Outputs outside this band have flipped their sign, or are farther from 1 than 0 is."""


Family = Literal["kronecker", "paley", "identity-plus-ones", "circulant"]

LIMIT = 2
"""A run has failed if it ends with a singular value above this."""

LARGEST_SIZE = 1024
"""The most rows of any matrix that is tried."""


@dataclass(frozen=True)
class DenseWitness:
    """The matrix of a `family` with these `entries`, and its `greatest` singular value at the end.

    The matrix is divided by `norm_factor` times its Frobenius norm, and takes so many `steps` of
    the schedule. `greatest` is infinite after an overflow. No certificate covers a witness.
    """

    schedule: Schedule
    floats: Floats
    steps: int
    norm_factor: float
    family: Family
    shape: tuple[int, int]
    entries: tuple[float, ...]
    greatest: float

    @property
    def size(self) -> int:
        """The longer side. The smaller it is, the frailer the schedule."""
        return max(self.shape)


@dataclass(frozen=True)
class Profile:
    """What a schedule does on a range of inputs.

    `real` and `bf16` are its bands or, where it diverges, an input that shows so. `safe` says how
    large the inputs may be before an output leaves [0, 2]. `floor` is the least delta of any table
    of the same degrees. `floats` is the 16-bit arithmetic that it runs in, if that is known, and
    `dense` the smallest dense matrix found to break it there. `flops` is its cost at a shape.
    """

    schedule: Schedule
    sigma: Interval
    real: Bound | Witness
    bf16: Bound | Witness | None
    served: Served | None
    safe: Threshold
    floor: Floor | None
    floats: Floats | None
    dense: DenseWitness | None
    flops: int | None

    @property
    def optimum(self) -> Fraction:
        """No table of the same degrees has a smaller delta."""
        return Fraction(0) if self.floor is None else self.floor.delta

    @property
    def name(self) -> str:
        return self.schedule.name

    @property
    def steps(self) -> int:
        return self.schedule.steps

    @property
    def delta(self) -> Interval | None:
        """An enclosure of the least delta over the reals."""
        return self.real.delta if isinstance(self.real, Bound) else None

    @property
    def gap(self) -> Fraction | None:
        """At most how far delta is above the best that these degrees allow."""
        return self.delta[1] - self.optimum if self.delta else None

    @property
    def headroom(self) -> Fraction | None:
        """By what fraction the inputs may exceed sigma_max. None if they cannot even reach it."""
        limit = self.safe.holds
        return limit / self.sigma[1] - 1 if limit and limit >= self.sigma[1] else None

    def certificates(self) -> dict[str, Certificate | None]:
        """The certificates, under the names that they are saved with."""
        bands = {"band": self.real, "bf16": self.bf16}
        return {
            **{name: band.certificate for name, band in bands.items() if isinstance(band, Bound)},
            **{f"headroom-{side}": c for side, c in self.safe.certificates().items()},
            "floor": None if self.floor is None else self.floor.certificate,
        }

    def __bool__(self) -> bool:
        return isinstance(self.real, Bound)

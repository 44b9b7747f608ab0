"""The answer of `matrix`."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction

from intervalns.model.claims import BandClaim, Certificate, Floats
from intervalns.model.exact import Interval, deviation, outward
from intervalns.model.schedule import Schedule
from intervalns.results.threshold import Served, Threshold

DIGITS = 12


@dataclass(frozen=True)
class Spectrum:
    """The singular values of G / ||G||_F in rising order: `spectrum[i]` encloses the i-th.

    The first `zeros` are exactly 0. Each of the others is `guess * factor +- slack`.
    `norm` encloses ||G||_F.
    """

    zeros: int
    guesses: tuple[float, ...]
    factor: Interval
    slack: Fraction
    norm: Interval

    def __len__(self) -> int:
        return self.zeros + len(self.guesses)

    def __getitem__(self, index: int) -> Interval:
        place = range(len(self))[index] - self.zeros
        if place < 0:
            return Fraction(0), Fraction(0)
        guess = Fraction(self.guesses[place])
        lo, hi = guess * self.factor[0] - self.slack, guess * self.factor[1] + self.slack
        return outward((max(lo, Fraction(0)), min(hi, Fraction(1))), DIGITS)

    def below(self, threshold: Fraction) -> tuple[int, int]:
        """How many singular values are below the threshold: at least, and at most."""
        surely = bisect_left(self, threshold, key=lambda value: value[1])
        return surely, bisect_left(self, threshold, key=lambda value: value[0])

    @property
    def rank(self) -> tuple[int, int]:
        """The rank: at least, and at most."""
        first_positive = bisect_left(self, True, key=lambda value: value[0] > 0)
        return len(self) - first_positive, len(self.guesses)


@dataclass(frozen=True)
class Rounded:
    """One run in a 16-bit format. Each figure is a spectral norm, and inf after an overflow.

    `input_error` comes from rounding the normalised matrix. `step_errors` compare each step with
    the float64 step from the same input. `polar_error` is the distance from U V^T at the end.
    """

    input_error: float
    step_errors: tuple[float, ...]
    polar_error: float


@dataclass(frozen=True)
class Analysis:
    """What a schedule does to one matrix G, divided by its Frobenius norm.

    `certificate` proves a band for every singular value not known to be 0, and is None if some
    input in their range diverges. If the rank is uncertain, `leading_certificate` proves one
    for those known to be positive. `unserved` counts the singular values below what the schedule
    serves: at least, and at most. `measured_error` and `rounded` are measured, not proved.
    """

    name: str
    shape: tuple[int, ...]
    spectrum: Spectrum
    certificate: Certificate | None
    leading_certificate: Certificate | None
    unserved: tuple[int, int] | None
    measured_error: float
    rounded: Rounded | None

    @property
    def sigma_min(self) -> Interval:
        """An enclosure of the least singular value."""
        return self.spectrum[0]

    @property
    def sigma_max(self) -> Interval:
        """An enclosure of the greatest singular value."""
        return self.spectrum[-1]

    @property
    def rank(self) -> tuple[int, int]:
        """The rank: at least, and at most."""
        return self.spectrum.rank

    @property
    def polar_error(self) -> Fraction | None:
        """A bound on ||NS(G) - U V^T||_2, where U and V span the range of G and of G^T."""
        return _delta(self.certificate)

    @property
    def leading_error(self) -> Fraction | None:
        """If the rank is uncertain, the same bound on the first `rank[0]` singular vectors."""
        return _delta(self.leading_certificate)

    def __bool__(self) -> bool:
        return self.certificate is not None


def _delta(certificate: Certificate | None) -> Fraction | None:
    if certificate is None:
        return None
    assert isinstance(certificate.claim, BandClaim)
    return deviation(certificate.claim.band)


@dataclass(frozen=True)
class Skipped:
    """A tensor that has no answer, and why."""

    name: str
    reason: str


@dataclass(frozen=True)
class Report:
    """An answer for each matrix.

    `served` is None if the schedule brings no input near 1. With `floats`, `budget` is the
    greatest error a step that the schedule tolerates.
    """

    schedule: Schedule
    served: Served | None
    matrices: tuple[Analysis, ...]
    skipped: tuple[Skipped, ...]
    floats: Floats | None = None
    budget: Threshold | None = None

    def stems(self) -> dict[str, Analysis]:
        """The matrices, under distinct names that are safe for files."""
        width = len(str(len(self.matrices)))
        return {
            f"{number:0{width}}-{re.sub(r'[^A-Za-z0-9._-]+', '_', each.name)[-100:]}": each
            for number, each in enumerate(self.matrices, 1)
        }

    def certificates(self) -> dict[str, Certificate]:
        """The scalar certificates, under the names that they are saved with."""
        found: dict[str, Certificate | None] = {}
        for stem, each in self.stems().items():
            found |= {stem: each.certificate, f"{stem}-leading": each.leading_certificate}
        if self.budget is not None:
            found["budget"] = self.budget.certificates()["holds"]
        return {name: certificate for name, certificate in found.items() if certificate}

    def __bool__(self) -> bool:
        return all(self.matrices)

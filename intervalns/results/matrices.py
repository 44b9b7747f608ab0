"""What is found for the user's matrices: by `matrix`, and for `design` to fit its range to."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import hypot, sqrt

from intervalns.model.claims import BandClaim, Certificate, Floats
from intervalns.model.exact import Interval, deviation, outward
from intervalns.model.schedule import Schedule
from intervalns.results.decision import Results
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
        if self[0][0] >= threshold:
            return 0, 0
        surely = bisect_left(self, threshold, key=lambda value: value[1])
        return surely, bisect_left(self, threshold, key=lambda value: value[0])

    @cached_property
    def rank(self) -> tuple[int, int]:
        """The rank: at least, and at most."""
        if self[self.zeros][0] > 0:
            return len(self.guesses), len(self.guesses)
        first_positive = bisect_left(self, True, key=lambda value: value[0] > 0)
        return len(self) - first_positive, len(self.guesses)


@dataclass(frozen=True)
class Rounded:
    """One run in a 16-bit format. Each figure is inf after an overflow.

    `input_error` comes from rounding the normalised matrix. `step_errors` compare each step with
    the float64 step from the same input. `polar_error` is the distance from U V^T at the end.
    Those are spectral norms. `rms_error` is ||X - U V^T||_F / sqrt(n), for n singular values.
    """

    input_error: float
    step_errors: tuple[float, ...]
    polar_error: float
    rms_error: float


@dataclass(frozen=True)
class Analysis:
    """What a schedule does to one matrix G, divided by its Frobenius norm.

    `certificate` proves a band for every singular value not known to be 0, and is None if some
    input in their range diverges. If the rank is uncertain, `leading_certificate` proves one
    for those known to be positive. `unserved` counts the singular values below what the schedule
    serves: at least, and at most. The rest is measured, not proved: `measured_error` and
    `rms_error` are the worst and the RMS distance of the outputs from 1, in float64.
    """

    name: str
    shape: tuple[int, ...]
    spectrum: Spectrum
    certificate: Certificate | None
    leading_certificate: Certificate | None
    unserved: tuple[int, int] | None
    measured_error: float
    rms_error: float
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
    def outputs(self) -> Interval | None:
        """A proved range for the singular values after the last step. Negative means flipped."""
        return _band(self.certificate)

    @property
    def polar_error(self) -> Fraction | None:
        """A bound on ||NS(G) - U V^T||_2, where U and V span the range of G and of G^T."""
        return self.outputs and deviation(self.outputs)

    @property
    def leading_error(self) -> Fraction | None:
        """If the rank is uncertain, the same bound on the first `rank[0]` singular vectors."""
        outputs = _band(self.leading_certificate)
        return outputs and deviation(outputs)

    def __bool__(self) -> bool:
        return self.certificate is not None


def _band(certificate: Certificate | None) -> Interval | None:
    if certificate is None:
        return None
    assert isinstance(certificate.claim, BandClaim)
    return certificate.claim.band


@dataclass(frozen=True)
class Skipped:
    """A tensor that has no answer, and why."""

    name: str
    reason: str


@dataclass(frozen=True)
class Report:
    """What one schedule does to each matrix.

    `served` is None if the schedule brings no input near 1. With `floats`, `budget` is the
    greatest error a step that the schedule tolerates. `files` are the files of tensors read.
    """

    schedule: Schedule
    served: Served | None
    matrices: tuple[Analysis, ...]
    skipped: tuple[Skipped, ...]
    floats: Floats | None = None
    budget: Threshold | None = None
    files: tuple[str, ...] = ()

    @property
    def rms_error(self) -> float:
        """The measured RMS error over all the matrices, each of which counts equally."""
        return _root_mean_square([each.rms_error for each in self.matrices])

    @property
    def rounded_rms_error(self) -> float | None:
        """The same for the run in a 16-bit format, if there was one."""
        errors = [each.rounded.rms_error for each in self.matrices if each.rounded]
        return _root_mean_square(errors) if errors else None

    @property
    def outputs(self) -> Interval | None:
        """A proved range for the outputs of all the matrices, or None if some input diverges."""
        bands = [each.outputs for each in self.matrices if each.outputs]
        if len(bands) < len(self.matrices):
            return None
        return min(low for low, _ in bands), max(high for _, high in bands)

    def stems(self) -> dict[str, Analysis]:
        """The matrices, under distinct names that are safe for files."""
        return dict(zip(_stems([each.name for each in self.matrices]), self.matrices, strict=True))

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


class Ranking(Results[Report]):
    """A report for each schedule on the same matrices, in the order given."""

    def best_first(self) -> list[Report]:
        """The reports by their RMS error: that of the 16-bit run, if there was one."""

        def error(report: Report) -> float:
            rounded = report.rounded_rms_error
            return report.rms_error if rounded is None else rounded

        return sorted(self, key=error)

    def certificates(self) -> dict[str, Certificate]:
        """The reports' certificates. Among several, a name begins with its schedule's."""
        if len(self) == 1:
            return self[0].certificates()
        return {
            f"{stem}.{name}": certificate
            for stem, report in zip(
                _stems([each.schedule.name for each in self]), self, strict=True
            )
            for name, certificate in report.certificates().items()
        }


def _root_mean_square(errors: Sequence[float]) -> float:
    return hypot(*errors) / sqrt(len(errors))


def _stems(names: Sequence[str]) -> list[str]:
    width = len(str(len(names)))
    return [
        f"{number:0{width}}-{re.sub(r'[^A-Za-z0-9._-]+', '_', name)[-100:]}"
        for number, name in enumerate(names, 1)
    ]


@dataclass(frozen=True)
class Spectra:
    """The singular values of each matrix over its Frobenius norm. They are measured, not proved.

    Those that zero rows or columns force to 0 are left out. `files` are the files that were read.
    `axes` is the most that any chosen tensor has.
    """

    matrices: tuple[tuple[float, ...], ...]
    skipped: tuple[Skipped, ...]
    files: tuple[str, ...]
    axes: int

    def share_below(self, sigma: Fraction) -> float:
        """The share of the singular values that lie below sigma. Each matrix counts equally."""
        limit = float(sigma)
        shares = [sum(value < limit for value in each) / len(each) for each in self.matrices]
        return sum(shares) / len(shares)

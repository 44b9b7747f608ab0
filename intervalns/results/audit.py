"""The answer of `audit`."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, NamedTuple, get_args

from intervalns.model.claims import Certificate, Floats
from intervalns.model.doubts import Doubt, Place
from intervalns.model.kernels import NamedKernel
from intervalns.model.schedule import Row
from intervalns.results.bound import Bound
from intervalns.results.decision import Witness
from intervalns.results.profile import Profile

Severity = Literal["error", "warning", "note"]
SEVERITIES = get_args(Severity)
AuditVerdict = Literal["failed", "undecided", "passed"]
VERDICTS = get_args(AuditVerdict)
"""The gravest first."""


class Example(NamedTuple):
    """An input matrix, as nested lists of numbers of the dtype. `description` names it in words."""

    description: str
    dtype: str
    entries: list[Any]


@dataclass(frozen=True)
class Finding:
    """What was found and what to do about it.

    `sigma` is a singular value that shows it, as it enters the first step. For code, `place` is the
    line that the message names, and `example` an input of the function.
    `reproduction` is a program that shows it.
    """

    code: str
    severity: Severity
    message: str
    remedy: str = ""
    sigma: Fraction | None = None
    place: Place | None = None
    example: Example | None = None
    reproduction: str | None = None

    @property
    def line(self) -> int | None:
        return None if self.place is None else self.place.line


class Rounding(NamedTuple):
    """The band in one floating-point arithmetic or, if it overflows, an input that does."""

    floats: Floats
    band: Bound | Witness
    condition: str = ""
    """Which way of running the code it is for, if there are several."""


class Subject(NamedTuple):
    """The code that was audited. `how` says whether it was read, traced, or only run."""

    name: str
    origin: str
    how: Literal["read", "traced", "measured"]
    dtypes: tuple[str, ...] = ()
    norms: tuple[float, float] | None = None
    """The Frobenius norms, to a power of ten, that its normalisation brings to full size."""
    shapes: tuple[tuple[int, ...], ...] = ()
    """The inputs that it was followed on. Between them they take every path."""
    skipped: tuple[tuple[int, ...], ...] = ()
    """Those that it takes past the iteration."""
    has_callers: bool = False
    """Whether the file has callers of it that were not followed."""


class Parameters(NamedTuple):
    """Those that an optimizer treats alike. `how` is None if they get no iteration.

    They are taken as `matrices` of that shape, and the steps run in `dtype`. The update is `scale`
    times the steps' result, at the learning `rate`. If it is measured, `evenness` is its least
    singular value over its greatest.
    """

    names: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: str
    verdict: AuditVerdict
    how: Literal["traced", "measured", "not followed"] | None = None
    matrices: tuple[int, ...] | None = None
    steps: int | None = None
    band: Bound | Witness | None = None
    scale: float | None = None
    rate: float | None = None
    evenness: float | None = None


@dataclass(frozen=True)
class Audit:
    """The findings, gravest first, and the figures of the rows.

    `scope` says whether they cover a whole iteration or only its table. `profile` is None if no
    rows are known. If the code could not be followed, `doubt` says why, and `table` has any rows
    that were read all the same. An optimizer's `parameters` are there by kind.
    """

    profile: Profile | None
    findings: tuple[Finding, ...]
    scope: Literal["iteration", "table"] = "table"
    roundings: tuple[Rounding, ...] = ()
    subject: Subject | None = None
    strict: bool = False
    doubt: Doubt | None = None
    table: tuple[Row, ...] = ()
    parameters: tuple[Parameters, ...] = ()

    @property
    def reason(self) -> str:
        """The doubt and its remedy, in words."""
        return "" if self.doubt is None else str(self.doubt)

    @property
    def verdict(self) -> AuditVerdict:
        """It fails on an error and, if `strict`, on a warning."""
        failing = ("error", "warning") if self.strict else ("error",)
        if any(finding.severity in failing for finding in self.findings):
            return "failed"
        return "undecided" if self.doubt else "passed"

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    def __bool__(self) -> bool:
        return self.passed

    def certificates(self) -> dict[str, Certificate | None]:
        """The certificates, under the names that they are saved with."""
        found = {} if self.profile is None else self.profile.certificates()
        for number, (floats, band, _) in enumerate(self.roundings, 1):
            if isinstance(band, Bound) and band.certificate not in found.values():
                named = isinstance(floats.kernel, NamedKernel)
                found[f"{floats.dtype}-{floats.kernel.name if named else number}"] = (
                    band.certificate
                )
        return found

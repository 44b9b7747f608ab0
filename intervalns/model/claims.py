"""What can be claimed of a schedule, in which arithmetic, and the certificate that settles it."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from intervalns.model.errors import InputError
from intervalns.model.exact import Interval, text
from intervalns.model.kernels import CodeKernel, Kernel
from intervalns.model.program import Stage
from intervalns.model.schedule import Degrees, Schedule

Verdict = Literal["proved", "refuted", "undecided"]


@dataclass(frozen=True)
class Reals:
    """Exact real arithmetic."""


@dataclass(frozen=True)
class Floats:
    """Diagonal matrices, rounded as the kernel rounds when it works in the dtype.

    float32 has too many numbers to list, so its inputs are a sample: those of a narrower format.
    """

    dtype: str
    kernel: Kernel

    @property
    def inputs(self) -> str:
        """The format of which every number in the input range is run."""
        return "bf16" if self.dtype == "fp32" else self.dtype

    def stage(self, schedule: Schedule, step: int) -> Stage:
        """The program and the constants with which the kernel runs a step. Steps count from 0."""
        if isinstance(self.kernel, CodeKernel):
            return self.kernel.stage(schedule.index(step), self.dtype)
        return self.kernel.stage(schedule.row(step), self.dtype)


@dataclass(frozen=True)
class StepError:
    """Any matrix, each step computed to within a budget in spectral norm: one, or one a step."""

    budgets: tuple[Fraction, ...]

    def budget(self, step: int) -> Fraction:
        """The budget of a step. Steps count from 0."""
        return self.budgets[step if len(self.budgets) > 1 else 0]


Arithmetic = Reals | Floats | StepError

REALS = Reals()


@dataclass(frozen=True)
class BandClaim:
    """Every input in `sigma` ends in `band`; with `forever`, after every later step too."""

    schedule: Schedule
    sigma: Interval
    band: Interval
    forever: bool = False
    arithmetic: Arithmetic = REALS

    def __post_init__(self) -> None:
        require_range(self.sigma)
        if self.band[0] > self.band[1]:
            raise InputError("the band's lower end is above its upper end")
        if self.forever:
            self.schedule.require_extend("`forever`")
        if self.arithmetic != REALS and (not self.schedule.odd or self.sigma[0] < 0):
            raise InputError(
                "`dtype` and `step_error` speak of singular values: they need odd rows, "
                "not `poly`, and a `sigma_min` of at least 0"
            )
        if isinstance(self.arithmetic, StepError):
            budgets = self.arithmetic.budgets
            if len(budgets) not in ((1,) if self.forever else (1, self.schedule.steps)):
                raise InputError(
                    f"`step_error` has {len(budgets)} values: give one"
                    + ("" if self.forever else f", or one for each of {self.schedule.steps} steps")
                )
            if min(budgets) < 0:
                raise InputError("`step_error` cannot be negative")


@dataclass(frozen=True)
class ConvergenceClaim:
    """Every positive input in `sigma` tends to 1 as the steps go on."""

    schedule: Schedule
    sigma: Interval

    def __post_init__(self) -> None:
        require_range(self.sigma)
        if self.sigma[0] < 0 or self.sigma[1] <= 0:
            raise InputError("convergence is claimed of positive inputs only")
        self.schedule.require_extend("a limit")


@dataclass(frozen=True)
class MissesClaim:
    """A band claim is false with its own steps or any fewer; if `endless`, with any at all."""

    of: BandClaim
    endless: bool


@dataclass(frozen=True)
class TableFloorClaim:
    """Any odd rows of at most these degrees leave some input at least `delta` from 1."""

    degrees: Degrees
    sigma: Interval
    delta: Fraction


@dataclass(frozen=True)
class RowFloorClaim:
    """So does any one repeated row, if the outputs of all its steps are at most `cap` in size."""

    degree: int
    steps: int
    sigma: Interval
    cap: Fraction
    delta: Fraction


FloorClaim = TableFloorClaim | RowFloorClaim
Claim = BandClaim | ConvergenceClaim | MissesClaim | FloorClaim


def require_range(sigma: Interval) -> None:
    """Refuse an empty input range, of which every claim would be true."""
    if sigma[0] > sigma[1]:
        raise InputError(f"`sigma_min` {text(sigma[0])} is above `sigma_max` {text(sigma[1])}")


@dataclass(frozen=True)
class Certificate:
    """The JSON `text` of a certificate that the checker has accepted."""

    claim: Claim
    verdict: Verdict
    text: str

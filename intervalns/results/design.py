"""The answers of `design`."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from intervalns.model.claims import Certificate, Floats
from intervalns.model.errors import IntervalnsError
from intervalns.model.exact import Interval
from intervalns.model.flops import Shape, flops
from intervalns.model.kernels import NamedKernel
from intervalns.model.schedule import Degrees, Row, Schedule
from intervalns.results.bound import Bound, Floor
from intervalns.results.profile import DenseWitness

Form = Literal["python", "torch", "optax", "timm", "json"]
Layout = Literal["matrices", "filters", "stacks"]
"""The user's tensors: all of two axes, or some of more that are flattened, or that are batches."""

BF16_RESOLUTION = Fraction(1, 128)
"""The spacing of bf16 above 1. A finer target is held to over the reals only."""


class Unattainable(IntervalnsError):
    """No design was found that does what was asked. The message says what is attainable.

    If there is a `floor`, it proves that there is none.
    """

    def __init__(self, message: str, floor: Floor | None = None) -> None:
        super().__init__(message)
        self.floor = floor

    def certificates(self) -> dict[str, Certificate | None]:
        """The certificates, under the names that they are saved with."""
        return {"floor": self.floor.certificate if self.floor else None}


@dataclass(frozen=True)
class TensorFit:
    """How a design does on the user's matrices, measured in float64.

    The errors are RMS distances from 1. A `share_below` of the singular values is under the range.
    """

    matrices: int
    skipped: int
    share_below: float
    error: float
    muon_error: float
    files: tuple[str, ...]


@dataclass(frozen=True)
class Design:
    """A schedule with its certified bands: over the reals, and `rounded` by each of some kernels.

    The bands hold on `sigma` and the headroom above it; the `floor` is for `sigma` alone. If the
    cheapest design for a `target` was asked for, none made of the degrees on offer reaches it in
    fewer matrix products than `least_products`. With `restarts`, the rows run in the Gram form,
    which makes its Gram matrix before those steps, counted from 0. `dense` has the smallest dense
    matrix found to break the design in some arithmetics, or None. `code` is ready to paste.
    """

    real: Bound
    rounded: tuple[Bound, ...]
    sigma: Interval
    degrees: Degrees
    constant: bool
    floor: Floor | None
    target: Fraction | None = None
    least_products: int | None = None
    shape: Shape | None = None
    restarts: tuple[int, ...] | None = None
    dense: tuple[tuple[Floats, DenseWitness | None], ...] = ()
    fit: TensorFit | None = None
    code: str = ""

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

    @property
    def least_delta(self) -> Fraction:
        """The floor's delta, or 0."""
        return self.floor.delta if self.floor else Fraction(0)

    @property
    def arithmetics(self) -> tuple[Floats, ...]:
        """That of each rounded band."""
        every = [band.claim.arithmetic for band in self.rounded]
        return tuple(each for each in every if isinstance(each, Floats))

    @property
    def bf16(self) -> Bound | None:
        """The band in the first kernel, if that works in bf16."""
        return self.rounded[0] if self.rounded and self.arithmetics[0].dtype == "bf16" else None

    @property
    def flops(self) -> int | None:
        """The cost at the `shape`, if one was given."""
        kernel = self.arithmetics[0].kernel if self.rounded else None
        return flops(self.schedule, self.shape, kernel) if self.shape else None

    def certificates(self) -> dict[str, Certificate | None]:
        """The certificates, under the names that they are saved with."""
        named: dict[str, Certificate | None] = {"band": self.real.certificate}
        for floats, band in zip(self.arithmetics, self.rounded, strict=True):
            other = floats.kernel.name if isinstance(floats.kernel, NamedKernel) else "gpu"
            name = f"{floats.dtype}-{other}" if floats.dtype in named else floats.dtype
            named[name] = band.certificate
        return {**named, "floor": self.floor.certificate if self.floor else None}

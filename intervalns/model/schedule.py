"""A schedule: which polynomial each step applies."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Literal

from intervalns.model.errors import InputError

if TYPE_CHECKING:
    from intervalns.model.kernels import Kernel

Row = tuple[Fraction, ...]
Extend = Literal["repeat-last", "cycle"]

MAX_DEGREE = 255
MAX_ROWS = 20_000
MAX_STEPS = 100_000


@dataclass(frozen=True)
class Schedule:
    """Rows of coefficients, and the number of steps to run. Build one with `load_schedule`.

    A row `(a, b, c)` is `a x + b x^3 + c x^5`, or `a + b x + c x^2` if `odd` is false. `extend`
    says which row follows the last. `name` and `origin` are for people. `kernel` is the
    order of operations, if the rows were read from code. Those three are not compared.
    """

    rows: tuple[Row, ...]
    steps: int
    extend: Extend | None = None
    odd: bool = True
    name: str = field(default="custom", compare=False)
    origin: str = field(default="", compare=False)
    kernel: "Kernel | None" = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not self.rows or not all(self.rows):
            raise InputError("a schedule needs at least one row, and a coefficient in each")
        if len(self.rows) > MAX_ROWS:
            raise InputError(f"the table is past the limit of {MAX_ROWS} rows")
        if self._degree(max(map(len, self.rows))) > MAX_DEGREE:
            raise InputError(f"a row is past the limit of degree {MAX_DEGREE}")
        if not 1 <= self.steps <= MAX_STEPS:
            raise InputError(f"steps must be a whole number from 1 to {MAX_STEPS}")
        if self.extend not in (None, "repeat-last", "cycle"):
            raise InputError("extend must be repeat-last or cycle")
        if len(self.rows) == 1:
            object.__setattr__(self, "extend", "repeat-last")
        if self.steps > len(self.rows):
            self.require_extend(f"{self.steps} steps")

    def _degree(self, terms: int) -> int:
        return 2 * terms - 1 if self.odd else terms - 1

    def require_extend(self, purpose: str) -> None:
        """Refuse to guess which row follows the last."""
        if self.extend is None:
            raise InputError(
                f"the table has {len(self.rows)} rows, too few for {purpose}. Libraries differ "
                "on what comes next: add `extend='repeat-last'` or `extend='cycle'`"
            )

    def index(self, step: int) -> int:
        """Which row a step applies. Steps count from 0."""
        if self.extend == "cycle":
            return step % len(self.rows)
        return min(step, len(self.rows) - 1)

    def row(self, step: int) -> Row:
        """The row that a step applies. Steps count from 0."""
        return self.rows[self.index(step)]

    @property
    def repeats_from(self) -> int:
        """The first of the rows that repeat when the table is extended."""
        return 0 if self.extend == "cycle" else len(self.rows) - 1

    @property
    def degrees(self) -> tuple[int, ...]:
        """The degree of each step, not counting trailing zero coefficients."""
        terms = [max((i for i, c in enumerate(row) if c), default=0) + 1 for row in self.rows]
        return tuple(self._degree(terms[self.index(step)]) for step in range(self.steps))

    @property
    def products(self) -> int:
        """The matrix products that all the steps take."""
        return sum(map(step_products, self.degrees))


def step_products(degree: int) -> int:
    """Matrix products in one odd step by Horner's rule: 2 for a cubic, 3 for a quintic."""
    return (degree + 1) // 2 if degree > 1 else 0


def in_loop(step: int, loop: int | None, end: int) -> int:
    """The step before `end` that a later one repeats, if step `end` goes back to step `loop`."""
    return step if loop is None or step < end else loop + (step - loop) % (end - loop)


Degrees = tuple[int, ...]

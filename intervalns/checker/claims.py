"""What a certificate can claim: one type for each kind."""

from fractions import Fraction
from typing import Generic, Literal, NamedTuple, TypeVar

from .programs import Stage, kernel_stages, read_stages
from .rejections import require
from .syntax import (
    MAX_DEGREE,
    MAX_STEPS,
    Interval,
    Json,
    Polynomial,
    entry,
    fields,
    integer,
    interval,
    items,
    number,
    numbers,
    polynomial,
    word,
)

Row = TypeVar("Row")


class Table(NamedTuple, Generic[Row]):
    """A row for each step, and which row follows the last."""

    rows: list[Row]
    extend: Literal["repeat-last", "cycle"] | None

    def row(self, step: int) -> Row:
        """The row of a step, counted from 0."""
        last = len(self.rows) - 1
        require(self.extend or step <= last, "step-without-row")
        return self.rows[step % len(self.rows) if self.extend == "cycle" else min(step, last)]


class Target(NamedTuple):
    """Outputs lie in `band` after `steps` steps and, if `forever`, after every later one."""

    band: Interval
    steps: int
    forever: bool


class Band(NamedTuple):
    """In exact real arithmetic, every input in `sigma` meets the target."""

    table: Table[Polynomial]
    odd: bool
    sigma: Interval
    target: Target


class StepErrorBand(NamedTuple):
    """Singular values in `sigma` meet the target, whatever the steps' errors within `budgets`."""

    table: Table[Polynomial]
    sigma: Interval
    target: Target
    budgets: list[Fraction]


class FloatBand(NamedTuple):
    """Every number of `dtype` in `sigma` meets the target, when each step runs its program.

    With `flush`, numbers below 2^-126 in size become 0.
    """

    table: Table[Stage]
    sigma: Interval
    target: Target
    dtype: str
    flush: bool


class Convergence(NamedTuple):
    """Every positive input in `sigma` tends to 1."""

    table: Table[Polynomial]
    odd: bool
    sigma: Interval


RealBand = Band | StepErrorBand


class Misses(NamedTuple):
    """A band claim is false with its own steps or any fewer; if `endless`, with any at all."""

    of: RealBand | FloatBand
    endless: bool


class TableFloor(NamedTuple):
    """Whatever the odd rows of these degrees, some input ends at least `delta` from 1."""

    degrees: list[int]
    sigma: Interval
    delta: Fraction


class RowFloor(NamedTuple):
    """The same for one repeated row, unless an output of some step exceeds `cap` in size."""

    degree: int
    steps: int
    sigma: Interval
    cap: Fraction
    delta: Fraction


Claim = RealBand | FloatBand | Convergence | Misses | TableFloor | RowFloor

_BAND_KEYS = "kind", "rows", "extend", "sigma", "arithmetic", "band", "steps", "forever"


def read_claim(value: Json, version: int) -> Claim:
    later_kinds = ("misses", "table-floor", "row-floor") if version > 1 else ()
    match word(entry(value, "kind"), "band", "convergence", *later_kinds):
        case "band":
            return _band(value, version)
        case "convergence":
            return _convergence(value)
        case "misses":
            _, of, endless = fields(value, "kind", "of", "endless")
            word(entry(of, "kind"), "band")
            require(not word(endless, True, False) or entry(of, "extend"), "step-without-row")
            band = _band(of, version)
            several = isinstance(band, StepErrorBand) and len(band.budgets) > 1
            require(not (endless and several), "budgets")
            return Misses(band, endless)
        case "table-floor":
            _, degrees, sigma, delta = fields(value, "kind", "degrees", "sigma", "delta")
            return TableFloor(list(map(_degree, items(degrees, 1))), interval(sigma), number(delta))
        case _:
            return _row_floor(value)


def _band(value: Json, version: int) -> RealBand | FloatBand:
    arithmetic = entry(value, "arithmetic")
    kind = word(entry(arithmetic, "kind"), "real", "step-error", "diagonal-float")
    if kind == "diagonal-float" and version > 1:
        return _programs(value)
    fields(value, *_BAND_KEYS, "powers")
    (table, odd), sigma, target = _polynomials(value), interval(value["sigma"]), _target(value)
    if kind == "real":
        fields(arithmetic, "kind")
        return Band(table, odd, sigma, target)
    require(odd and sigma[0] >= 0, "not-singular-values")
    if kind == "step-error":
        budgets = numbers(fields(arithmetic, "kind", "budgets")[1], 1)
        one_a_step = len(budgets) == target.steps and not target.forever
        require(min(budgets) >= 0 and (len(budgets) == 1 or one_a_step), "budgets")
        return StepErrorBand(table, sigma, target, budgets)
    _, dtype, kernel = fields(arithmetic, "kind", "dtype", "kernel")
    stages = kernel_stages(kernel, word(dtype, "bf16", "fp16"), table.rows)
    return FloatBand(Table(stages, table.extend), sigma, target, dtype, kernel == "optax")


def _table(value: Json, rows: list[Row]) -> Table[Row]:
    return Table(rows, word(value["extend"], None, "repeat-last", "cycle"))


def _polynomials(value: Json) -> tuple[Table[Polynomial], bool]:
    odd = word(value["powers"], "odd", "all") == "odd"
    return _table(value, [polynomial(row, odd) for row in items(value["rows"], 1)]), odd


def _target(value: Json) -> Target:
    steps, forever = integer(value["steps"], 1, MAX_STEPS), word(value["forever"], True, False)
    require(value["extend"] or (steps == len(value["rows"]) and not forever), "step-without-row")
    return Target(interval(value["band"]), steps, forever)


def _programs(value: Json) -> FloatBand:
    fields(value, *_BAND_KEYS)
    _, dtype, flush, programs = fields(value["arithmetic"], "kind", "dtype", "flush", "programs")
    table, sigma = _table(value, read_stages(programs, value["rows"])), interval(value["sigma"])
    require(sigma[0] >= 0, "not-singular-values")
    dtype, flush = word(dtype, "bf16", "fp16"), word(flush, True, False)
    return FloatBand(table, sigma, _target(value), dtype, flush)


def _convergence(value: Json) -> Convergence:
    fields(value, "kind", "powers", "rows", "extend", "sigma", "arithmetic")
    word(fields(value["arithmetic"], "kind")[0], "real")
    (table, odd), sigma = _polynomials(value), interval(value["sigma"])
    require(sigma[0] >= 0 and sigma[1] > 0, "not-positive")
    require(table.extend, "step-without-row")
    return Convergence(table, odd, sigma)


def _degree(value: Json) -> int:
    require(integer(value, 1, MAX_DEGREE) % 2, "even-degree")
    return int(value)


def _row_floor(value: Json) -> RowFloor:
    fields(value, "kind", "degree", "steps", "sigma", "cap", "delta")
    steps, sigma = integer(value["steps"], 1, MAX_STEPS), interval(value["sigma"])
    cap, delta = number(value["cap"]), number(value["delta"])
    require(sigma[0] >= 0 and cap > 0, "not-singular-values")
    return RowFloor(_degree(value["degree"]), steps, sigma, cap, delta)

"""A kernel on diagonal matrices, bit for bit. Each entry of a list is a 1 x 1 matrix.

Operands are float32 numbers, so their products are exact in Python's float64. Rounding a sum or a
quotient to float64 before float32 changes nothing, since 53 >= 2 * 24 + 2.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from math import inf, nextafter, ulp
from operator import add, mul, sub, truediv
from typing import assert_never

from intervalns.model.claims import Floats
from intervalns.model.errors import InputError
from intervalns.model.exact import Interval
from intervalns.model.formats import FORMATS, find_format, float32, flush, scalars
from intervalns.model.program import Operation, Program, on_diagonal, run
from intervalns.model.schedule import Schedule

Values = list[float]

_ENTRYWISE = {"add": add, "subtract": sub, "multiply": mul, "divide": truediv}


class Diagonal:
    """Runs the steps of a schedule on lists of values."""

    def __init__(self, schedule: Schedule, arithmetic: Floats) -> None:
        self.format = find_format(arithmetic.inputs)
        self._schedule, self._arithmetic = schedule, arithmetic
        self._flushes = arithmetic.kernel.flushes
        self._stages: dict[int, tuple[Program, Values]] = {}

    def stage(self, step: int) -> tuple[Program, Values]:
        """The program and the scalars of a step. Steps count from 0."""
        index = self._schedule.index(step)
        if index not in self._stages:
            program, constants = self._arithmetic.stage(self._schedule, index)
            self._stages[index] = on_diagonal(program), scalars(constants)
        return self._stages[index]

    def step(self, step: int, values: Values) -> Values:
        """Where a step sends each value."""
        program, constants = self.stage(step)
        x = flush(values) if self._flushes else values
        return run(program, x, [1.0] * len(x), [[c] * len(x) for c in constants], self._apply)

    def _apply(self, operation: Operation, operands: list[Values]) -> Values:
        name, dtype, _ = operation
        match name:
            case "cast" | "transpose":
                result = _narrowed(operands[0], dtype)
                return flush(result) if self._flushes else result
            case "add" | "subtract" | "multiply" | "divide":
                return _narrowed(self._single(map(_ENTRYWISE[name], *operands)), dtype)
            case "addmm" | "addmm-gpu":
                return _narrowed(self._addmm(name == "addmm-gpu", *operands), dtype)
            case _:
                assert_never(name)

    def _single(self, values: Iterable[float]) -> Values:
        return float32(flush(values) if self._flushes else list(values))

    def _addmm(
        self, gpu: bool, beta: Values, y: Values, alpha: Values, p: Values, q: Values
    ) -> Values:
        """One term is rounded to float32, and the other joins it in a fused multiply-add."""
        fused: Iterable[float]
        product = map(mul, alpha, self._single(map(mul, p, q)))
        if not beta[0]:
            y = beta
        if gpu:
            fused, rounded = product if alpha[0] else alpha, self._single(map(mul, beta, y))
        else:
            fused, rounded = map(mul, beta, y), self._single(product)
        return self._single(map(_odd_sum, fused, rounded))


def _narrowed(values: Values, dtype: str) -> Values:
    return values if dtype == "fp32" else FORMATS[dtype].nearest(values)


def _odd_sum(u: float, v: float) -> float:
    """u + v rounded to an odd float64, which then rounds to float32 as the exact sum would."""
    total = u + v
    if total - u == v and total - v == u:
        return total
    error = u - total + v if abs(u) > abs(v) else v - total + u
    if abs(error) > 0 and total / ulp(total) % 2 == 0:
        return nextafter(total, error * inf)
    return total


def orbits(schedule: Schedule, sigma: Interval, arithmetic: Floats) -> Iterator[Sequence[float]]:
    """Every representable input in range, ascending; then their values after each step in turn.

    It ends with the table's last row, unless the schedule says which row follows.
    """
    if not schedule.odd or sigma[0] < 0:
        raise InputError("`dtype` needs odd rows, not `poly`, and a `sigma_min` of at least 0")
    machine = Diagonal(schedule, arithmetic)
    values = machine.format.numbers_in(sigma)
    yield values
    for step in count() if schedule.extend else range(len(schedule.rows)):
        distinct = list(set(values))
        images = dict(zip(distinct, machine.step(step, distinct), strict=True))
        values = [images[v] for v in values]
        yield values

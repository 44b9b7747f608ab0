"""What a design is guarded against: the roundings of some kernels, measured by running them."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from intervalns.dense.evaluator import Array, cast
from intervalns.dense.patterns import SCALARS, Pattern, Sample, drawn
from intervalns.model.claims import Floats
from intervalns.model.exact import Interval, up
from intervalns.model.formats import FORMATS
from intervalns.model.program import Stage
from intervalns.model.schedule import Row, Schedule
from intervalns.search.design.remez import horner

SAMPLES = (
    Sample("identity-plus-ones", (2, 2), 8000),
    Sample("identity-plus-ones", (4, 8), 4000),
    Sample("identity-plus-ones", (16, 16), 8000),
    Sample("circulant", (4, 4), 8000),
    Sample("kronecker", (16, 16), 20_000),
    Sample("paley", (29, 29), 20_000),
    Sample("kronecker", (64, 64), 40_000),
    Sample("kronecker", (256, 256), 40_000),
    Sample("paley", (509, 509), 20_000),
    Sample("kronecker", (1024, 1024), 100_000),
)

_GRID = np.arange(1001) / 1000
_SPARE = 0.3
"""The error seen on 1 x 1 matrices is raised by this share: a small matrix has more to round."""
_LEAST_FALL = 1.6
"""Near a dip the other terms cancel a x. Whatever is seen, allow for so many roundings of that."""
_FORGIVEN_BELOW = 0.025
"""The share of an output by which rounding may lower it unguarded. No later step magnifies that."""
_FORGIVEN_ABOVE = 0.02, 0.007, 0.003, 0
"""The same upward: in the last step, in the one before, and so on. Each later step can multiply an
excess by twelve, so none is forgiven in an early step."""
_HUGE = 1e9


@dataclass(frozen=True)
class Guard:
    """The `arithmetics` that a design is certified in. Some are `tried` as it is made.

    Beside each of those is the size of the largest dense matrices that it must survive. `margin`
    multiplies the room that is left for dense matrices.
    """

    arithmetics: tuple[Floats, ...]
    tried: tuple[tuple[Floats, int], ...]
    margin: float

    @property
    def coefficient_dtype(self) -> str | None:
        """The dtype that some kernel rounds the coefficients to, if any does."""
        for floats in self.arithmetics:
            for name, dtype, operands in _stage(floats, (Fraction(1),)).program:
                if name == "cast" and dtype == floats.dtype and operands[0].startswith("c"):
                    return dtype
        return None

    @np.errstate(all="ignore")
    def outputs(self, row: Row, inputs: Interval, to_come: int) -> Interval:
        """The outputs of 1 x 1 matrices that the `to_come` later steps must serve.

        Beside numbers of the dtype, a finer grid is run, to meet more combinations of roundings.
        """
        (lo, hi), dtype = map(float, inputs), self.arithmetics[0].dtype
        grid = cast(lo + (hi - lo) * _GRID, "fp32")
        numbers = np.unique(cast(grid, dtype))
        x = np.concatenate([grid, numbers[(lo <= numbers) & (numbers <= hi)]])
        exact = x * horner([float(c) for c in row], x.astype(float) ** 2)
        runs = [_after(SCALARS, floats, row, x[None]) for floats, _ in self.tried]
        seen = np.fmin(abs(np.concatenate(runs) - exact).max(axis=0), _HUGE)
        error = (1 + _SPARE * self.margin) * seen
        rounding = abs(float(row[0]) * x) / 2 ** FORMATS[dtype].bits
        fall = np.maximum(error, _LEAST_FALL * self.margin * rounding)
        above = _FORGIVEN_ABOVE[min(to_come, len(_FORGIVEN_ABOVE) - 1)]
        lower = exact - np.maximum(fall - _FORGIVEN_BELOW * exact, 0)
        upper = exact + np.maximum(error - above * exact, 0)
        return Fraction(lower.min()), Fraction(upper.max())

    def matrices(self, norm: Fraction) -> "SampleRun":
        """The sample, each matrix with this Frobenius norm."""
        batches = []
        for floats, size in self.tried:
            for sample in SAMPLES:
                if max(sample.shape) <= size:
                    x = drawn(sample, floats.dtype, float(1 / norm))[1]
                    batches.append(_Batch(floats, sample.pattern, x, sample.pattern.greatest(x)))
        return SampleRun(tuple(batches))


def _stage(floats: Floats, row: Row) -> Stage:
    return floats.stage(Schedule((row,), 1), 0)


def _after(pattern: Pattern, floats: Floats, row: Row, x: Array) -> Array:
    return pattern.after([_stage(floats, row)], x, floats.kernel.flushes)


class _Batch(NamedTuple):
    floats: Floats
    pattern: Pattern
    x: Array
    greatest: Array


class SampleRun(NamedTuple):
    """A sample of dense matrices, part of the way through a schedule."""

    batches: tuple[_Batch, ...] = ()

    def after(self, row: Row, top: Fraction) -> "SampleRun":
        """One step on. Those with a singular value above `top` are given up."""
        batches = []
        for floats, pattern, x, greatest in self.batches:
            if (kept := greatest <= float(top)).any():
                y = _after(pattern, floats, row, x.compress(kept, axis=1))
                batches.append(_Batch(floats, pattern, y, pattern.greatest(y)))
        return SampleRun(tuple(batches))

    @property
    def greatest(self) -> Fraction:
        """The greatest singular value, to few enough digits that every machine agrees on it."""
        seen = max((float(batch.greatest.max()) for batch in self.batches), default=0)
        return up(Fraction(float(np.float32(min(seen, _HUGE)))), 5)

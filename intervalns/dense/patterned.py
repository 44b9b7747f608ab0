"""A kernel's programs on a batch of patterned matrices. Arrays hold the dtype's values in float32.

A product is accumulated exactly, and rounded once. A library adds its terms up in float32, in an
order of its own; that rarely changes a rounding to 8 or 11 bits.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, assert_never

import numpy as np

from intervalns.dense.casts import rounded
from intervalns.dense.patterns import Array, Pattern
from intervalns.model.formats import scalars
from intervalns.model.program import Operation, Stage, run

_BATCH = 12_000
"""So many entries at a time stay in the processor's cache."""


def normalised(pattern: Pattern, entries: Array, dtype: str, norm_factor: float) -> Array:
    """`G / (G.norm() * norm_factor)`, as torch rounds it."""
    divisor = rounded(rounded(pattern.norm(entries), dtype) * np.float32(norm_factor), dtype)
    return rounded(entries / divisor, dtype)


@dataclass(frozen=True)
class Runner:
    """With a `drift`, each product errs by that share of the sum of its terms' sizes."""

    pattern: Pattern
    drift: float = 0

    @np.errstate(all="ignore")
    def after(self, stages: Iterable[Stage], x: Array) -> Array:
        """The matrices after these stages."""
        steps = [(program, [*map(np.float32, scalars(row))]) for program, row in stages]
        width, done = _BATCH // self.pattern.classes, []
        for start in range(0, x.shape[1], width):
            batch: Any = x[:, start : start + width]
            for program, constants in steps:
                batch = run(program, batch, np.float32(1), constants, self._apply)
            done.append(batch)
        return np.concatenate(done, axis=1)

    def _apply(self, operation: Operation, operands: list[Any]) -> Any:
        """An operand with no axes is that multiple of the identity."""
        name, dtype, _ = operation
        match name:
            case "transpose":
                return self.pattern.transposed(operands[0]) if operands[0].ndim else operands[0]
            case "cast":
                result = operands[0]
            case "add":
                result = np.add(*self._alike(*operands))
            case "subtract":
                result = np.subtract(*self._alike(*operands))
            case "multiply":
                result = self._product(*operands)
            case "divide":
                result = np.divide(*operands)
            case "addmm" | "addmm-gpu":
                beta, y, alpha, p, q = operands
                y, product = self._alike(y, self._product(p, q))
                if name == "addmm":
                    result = np.float64(beta) * y + alpha * product
                else:
                    result = beta * y + np.float64(alpha) * product
            case _:
                assert_never(name)
        return rounded(result, dtype)

    def _product(self, p: Any, q: Any) -> Any:
        if not (p.ndim and q.ndim):
            return p * q
        product = self.pattern.product(p, q)
        if self.drift:
            product += self.drift * self.pattern.product(abs(p), abs(q))
        return product.astype(np.float32)

    def _alike(self, p: Any, q: Any) -> list[Any]:
        """Terms of a sum. Beside a matrix, a multiple of the identity is written out."""
        if p.ndim == q.ndim:
            return [p, q]
        return [y if y.ndim else (y * self.pattern.identity).astype(np.float32) for y in (p, q)]

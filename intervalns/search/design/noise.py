"""How far rounding to bf16 can move one step's output, to first order. It only steers the search.

Every rounding is allowed its greatest relative error, whatever the digits. That is what a dense
matrix can meet when its entries round alike, as those of a small or constant one do.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intervalns.model.kernels import NamedKernel
from intervalns.model.program import Operation, exactly, on_diagonal, run

Array = NDArray[np.float64]

UNIT = 2.0**-8
"""The greatest relative error of one rounding to bf16."""

_FORGIVEN_BELOW = 0.025
"""The share of an output by which rounding may lower it unguarded. No later step magnifies that."""
_FORGIVEN_ABOVE = (0.02, 0.007, 0.004, 0.001)
"""The same upward: in the last step, in the one before, and so on. Each later step can multiply an
excess by twelve, so none is forgiven in an early step."""

FAR_FROM_THE_END = len(_FORGIVEN_ABOVE)


class Noise(NamedTuple):
    """The roundings of a kernel, each taken to be `weight` times its greatest size."""

    kernel: NamedKernel
    weight: float


def noisy_range(row: Sequence[Any], x: Array, noise: Noise, to_come: int) -> tuple[Array, Array]:
    """The least and the greatest output at each x that the `to_come` later steps must serve."""
    scalars = [*row, 0.0][: max(len(row), 3)]
    program = on_diagonal(noise.kernel.stage([Fraction(1)] * len(row), "bf16").program)
    start, one, *constants = (y[None] for y in np.broadcast_arrays(x, 1.0, *scalars))
    outputs = run(program, start, one, constants, _Perturbed().apply)
    exact = outputs[0]
    error = noise.weight * abs(outputs - exact).sum(axis=0)
    above = _FORGIVEN_ABOVE[to_come] if to_come < FAR_FROM_THE_END else 0
    return (
        exact - np.maximum(error - _FORGIVEN_BELOW * exact, 0),
        exact + np.maximum(error - above * exact, 0),
    )


class _Perturbed:
    """Arithmetic on layers of scalars. Layer 0 is exact; in layer i, only rounding i errs."""

    def __init__(self) -> None:
        self._layers = 1

    def _all_layers(self, y: Array) -> Array:
        """A value is exact in the layers of roundings that came after it."""
        missing = self._layers - len(y)
        return np.concatenate([y, *[y[:1]] * missing]) if missing else y

    def apply(self, operation: Operation, operands: list[Array]) -> Array:
        y = exactly(operation, [self._all_layers(each) for each in operands])
        self._layers += 1
        return np.concatenate([y, y[:1] * (1 + UNIT)])

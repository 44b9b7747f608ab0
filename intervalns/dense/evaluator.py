"""A kernel on a dense matrix, for measuring. Arrays hold values of the dtype in float32.

Products accumulate in float32 in the order of numpy's BLAS. Other libraries add in other orders,
so they agree bit for bit on diagonal matrices only.
"""

from functools import partial
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from intervalns.dense.casts import rounded
from intervalns.model.formats import FLOAT32_TINY, scalars
from intervalns.model.program import Operation, Stage, run

Array = NDArray[Any]

_BELOW_HALF_A_FLOAT32 = 2**28 - 1


def cast(x: Array, dtype: str, flushes: bool = False) -> Array:
    """The array in the dtype. With `flushes`, what is subnormal in float32 becomes 0 first."""
    if dtype == "fp64":
        return np.asarray(x, np.float64)
    with np.errstate(all="ignore"):
        if flushes:
            x = np.where(abs(x) < FLOAT32_TINY, 0, x)
        return rounded(x, dtype)


def addmm(beta: Array, y: Array, alpha: Array, product: Array, gpu: bool = False) -> Array:
    """beta y + alpha product, to be cast: one term in float32, and a fused multiply-add."""
    terms = [(beta, y if beta else np.zeros_like(y)), (alpha, product)]
    (k, fused), (m, rounded) = terms[::-1] if gpu else terms
    exact, other = (k * fused.astype(np.float64) if k else np.zeros(fused.shape)), m * rounded
    total = np.asarray(exact + other)
    # Rounding the sum to float64 first matters only where that lands on a tie between float32s.
    # There, if it is inexact, its neighbour rounds to float32 as the exact sum would.
    doubt = (total.view(np.int64) & _BELOW_HALF_A_FLOAT32 == 0) & (
        total != total.astype(np.float32)
    )
    if doubt.any():
        part = total - exact
        error = (exact - (total - part)) + (other - part)
        total = np.where(doubt & (abs(error) > 0), np.nextafter(total, error * np.inf), total)
    return total


def step(x: Array, stage: Stage, flushes: bool = False) -> Array:
    """One step on values of its dtype. A tall matrix is transposed first and back, as Muon does."""
    if x.shape[-2] > x.shape[-1]:
        return step(x.mT, stage, flushes).mT
    constants = [np.array(c, np.float32) for c in scalars(stage.constants)]
    with np.errstate(all="ignore"):
        start, one = cast(x, "fp32", flushes), np.array(1, np.float32)
        return run(stage.program, start, one, constants, partial(_apply, flushes))


def _apply(flushes: bool, operation: Operation, operands: list[Array]) -> Array:
    """An array with no axes is that multiple of the identity."""
    name, dtype, _ = operation
    match name:
        case "transpose":
            return operands[0].mT if operands[0].ndim else operands[0]
        case "cast":
            return cast(cast(operands[0], dtype), "fp32", flushes)
        case "add":
            result = np.add(*_alike(*operands))
        case "subtract":
            result = np.subtract(*_alike(*operands))
        case "multiply":
            result = _product(*operands)
        case "divide":
            result = np.divide(*operands)
        case "addmm" | "addmm-gpu":
            beta, y, alpha, p, q = operands
            y, product = _alike(y, _product(p, q))
            result = addmm(beta, y, alpha, product, name == "addmm-gpu")
        case _:
            assert_never(name)
    return cast(result, dtype, flushes)


def _product(p: Array, q: Array) -> Array:
    result: Array = p @ q if p.ndim and q.ndim else p * q
    return result


def _alike(*arrays: Array) -> list[Array]:
    """Terms of a sum. Beside a matrix, a multiple of the identity is written out."""
    size = max(array.shape[-1] if array.ndim else 0 for array in arrays)
    return [y * np.eye(size, dtype=np.float32) if size and not y.ndim else y for y in arrays]

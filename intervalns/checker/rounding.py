"""Floating-point arithmetic in exact integers, as docs/format-floats.md defines it.

Every finite value is a multiple of 2^-149, the least float32, and is held as that multiple. So a
product of two values is an integer in units of 2^-298. The only Python floats that occur are inf,
-inf and nan, which combine as IEEE 754 says.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import cache
from math import inf
from typing import NamedTuple

from .rejections import require

Value = int | float
Rounding = Callable[[Value], Value]

UNIT = -149
ONE = 1 << -UNIT
LEAST_NORMAL = 1 << (-126 - UNIT)


class Format(NamedTuple):
    """Multiples of 2^least that have at most `bits` significant bits, and are below 2^top."""

    bits: int
    least: int
    top: int


FORMATS = {"bf16": Format(8, -133, 128), "fp16": Format(11, -24, 16), "fp32": Format(24, -149, 128)}


def rounding(to: Format, unit: int) -> Rounding:
    """The function from n to the value nearest n 2^unit. A tie goes to the even neighbour."""
    bits, below_least, overflow = to.bits, to.least - unit, 1 << (to.top - UNIT)

    def nearest(n: Value) -> Value:
        if not isinstance(n, int):
            return n
        dropped = n.bit_length() - bits
        if dropped < below_least:  # a subnormal number keeps fewer bits
            dropped = below_least
        kept = n >> dropped
        twice_the_rest, gap = (n - (kept << dropped)) << 1, 1 << dropped
        if twice_the_rest > gap or (twice_the_rest == gap and kept & 1):
            kept += 1
        result = kept << (dropped + unit - UNIT)
        return result if abs(result) < overflow else result * inf

    return nearest


_product_to_float32 = rounding(FORMATS["fp32"], 2 * UNIT)


def flushed(x: Value) -> Value:
    """0 for a value that is subnormal in float32."""
    return 0 if abs(x) < LEAST_NORMAL else x


def _quotient(top: int, bottom: int) -> int:
    """top / bottom in units of 2^-298, made odd if inexact so that it is never taken for a tie."""
    whole, rest = divmod(top * ONE * ONE, bottom)
    return whole | (rest != 0)


def constant(c: Fraction) -> Value:
    """A constant as a kernel receives it: rounded to Python's float64, and that to float32."""
    require(abs(c) < 1 << 128, "constant")
    return _product_to_float32(_quotient(*float(c).as_integer_ratio()))


@cache
def operations(dtype: str, flush: bool) -> dict[str, Callable[..., Value]]:
    """Each operation rounds its exact result to float32, and that to the dtype."""
    narrow = rounding(FORMATS[dtype], UNIT)

    def flushing(product: Value) -> Value:
        return 0 if abs(product) < LEAST_NORMAL * ONE else _product_to_float32(product)

    f32: Rounding = flushing if flush else _product_to_float32

    def divide(x: Value, y: Value) -> Value:
        require(isinstance(y, int) and y != 0, "constant")
        return narrow(f32(_quotient(x, int(y)))) if isinstance(x, int) else x * y

    def addmm(beta: Value, y: Value, alpha: Value, p: Value, q: Value) -> Value:
        """beta y + alpha p q on a CPU, where beta y is not rounded."""
        return narrow(f32((beta * y if beta else 0) + f32(alpha * f32(p * q)) * ONE))

    def addmm_gpu(beta: Value, y: Value, alpha: Value, p: Value, q: Value) -> Value:
        """The same on a GPU, where alpha times the product is not rounded."""
        return narrow(
            f32((f32(beta * y) * ONE if beta else 0) + (alpha * f32(p * q) if alpha else 0))
        )

    return {
        "cast": (lambda x: flushed(narrow(x))) if flush else narrow,
        "add": lambda x, y: narrow(f32((x + y) * ONE)),
        "subtract": lambda x, y: narrow(f32((x - y) * ONE)),
        "multiply": lambda x, y: narrow(f32(x * y)),
        "divide": divide,
        "addmm": addmm,
        "addmm-gpu": addmm_gpu,
    }

"""The floating-point formats: which numbers they hold, and rounding to them in Python floats."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import inf, ldexp
from typing import NamedTuple

from intervalns.model.errors import InputError
from intervalns.model.exact import Interval, down, interval_text, text
from intervalns.model.messages import quote

FLOAT32_TINY = 2.0**-126
FLOAT32_MAX = 2.0**128 - 2.0**104


def float32(values: Iterable[float]) -> list[float]:
    """Each value rounded to float32."""
    return array("f", values).tolist()


def flush(values: Iterable[float]) -> list[float]:
    """The values, with 0 for those that are subnormal in float32."""
    return [0.0 if -FLOAT32_TINY < v < FLOAT32_TINY else v for v in values]


def scalars(constants: Sequence[Fraction]) -> list[float]:
    """Constants as a kernel's operations receive them: Python floats, rounded to float32."""
    for c in constants:
        if abs(c) > FLOAT32_MAX:
            raise InputError(
                f"`dtype` needs coefficients that fit float32, and {text(down(c))} does not"
            )
    return float32(map(float, constants))


class Format(NamedTuple):
    """`bits` significant bits; normal numbers from 2^least, and finite ones below 2^top."""

    name: str
    bits: int
    least: int
    top: int

    def nearest(self, values: Iterable[float]) -> list[float]:
        """Each value rounded to the format, ties to even."""
        tiny, huge = 2.0**self.least, 2.0**self.top * (1 - 0.5 ** (self.bits + 1))
        # Veltkamp's splitting keeps the leading bits. Adding `offset` pushes out of a float64
        # the bits that a subnormal cannot hold. NaN fails both comparisons, and stays NaN.
        splitter, offset = 2.0 ** (53 - self.bits) + 1, tiny * 1.5 * 2.0 ** (53 - self.bits)
        return [
            (wide := v * splitter) - (wide - v)
            if tiny <= abs(v) < huge
            else (v + offset - offset if abs(v) < tiny else v * inf)
            for v in values
        ]

    def numbers_in(self, sigma: Interval) -> list[float]:
        """Every number of the format in a range that starts at 0 or above, ascending."""
        binade = 1 << self.bits - 1

        def value(code: int) -> float:
            exponent = max(code // binade - 1, 0)
            return ldexp(code - exponent * binade, exponent + self.least - self.bits + 1)

        codes = range((self.top - self.least + 1) * binade)
        start = bisect_left(codes, True, key=lambda code: value(code) >= sigma[0])
        codes = codes[start : bisect_left(codes, True, key=lambda code: value(code) > sigma[1])]
        if not codes:
            raise InputError(
                f"{interval_text(sigma)} holds no {self.name} number: widen the input range"
            )
        return list(map(value, codes))


FORMATS = {"bf16": Format("bfloat16", 8, -126, 128), "fp16": Format("float16", 11, -14, 16)}


def find_format(dtype: str) -> Format:
    """The format of that name."""
    if not isinstance(dtype, str) or dtype not in FORMATS:
        raise InputError(f"`dtype` must be {' or '.join(FORMATS)}, not {quote(str(dtype))}")
    return FORMATS[dtype]

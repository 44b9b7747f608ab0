"""What the floating-point tests share."""

import math
from fractions import Fraction

from hypothesis import strategies as st

from intervalns.dense import evaluator
from intervalns.model.kernels import KERNELS
from intervalns.readers.options import floats as in_floats

ARITHMETICS = [in_floats(dtype, kernel) for kernel in KERNELS for dtype in ("bf16", "fp16")]

# a x is halfway between two float32 numbers, one of which is halfway between two bfloat16 ones.
# The far smaller x^3 decides, so a multiply-add that is rounded to float64 first goes wrong.
TIE_INPUT = 3 * 2.0**-40
TIE_ROW = ((2**24 + 2**16 + 1) // 3 / 2**24, 1.0, 0.0)

coefficients = st.one_of(
    st.fractions(-5, 5, max_denominator=10**6),
    st.sampled_from([0, 1, -1]).map(Fraction),
    st.builds(lambda m, e: m * Fraction(2) ** e, st.integers(-999, 999), st.integers(-165, 117)),
)
rows = st.lists(coefficients, min_size=1, max_size=6).map(tuple)


def name(arithmetic):
    return f"{arithmetic.dtype}-{arithmetic.kernel.name}"


def same(one, other):
    return one == other or (math.isnan(one) and math.isnan(other))


def dense_step(x, row, arithmetic):
    stage = arithmetic.kernel.stage(tuple(map(Fraction, row)), arithmetic.dtype)
    return evaluator.step(x, stage, arithmetic.kernel.flushes)

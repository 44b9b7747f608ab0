from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intervalns import InputError
from intervalns.checker.syntax import number
from intervalns.model.exact import down, exact, exponent, text, up

scaled = st.builds(lambda x, e: x * Fraction(10) ** e, st.fractions(), st.integers(-40, 40))


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("0.32", Fraction(8, 25)),
        (" -1E-3 ", Fraction(-1, 1000)),
        ("\N{MINUS SIGN}.5", Fraction(-1, 2)),
        ("1/270", Fraction(1, 270)),
        ("1/1.01", Fraction(100, 101)),
        (0.1, Fraction(1, 10)),
        (np.float64(0.1), Fraction(1, 10)),
        (np.float32(0.5), Fraction(1, 2)),
        (np.int64(2**62), 2**62),
        (Decimal("1.10"), Fraction(11, 10)),
    ],
)
def test_numbers_are_exact_as_typed(typed, value):
    assert exact(typed) * 4 == value * 4


@pytest.mark.parametrize(
    "typed",
    [
        *("", "1/0", "nan", "inf", "1_0", "1 2", "0x1", "1/2/3", "0,3", "1e999999999", "1e-4001"),
        *("\N{ARABIC-INDIC DIGIT ONE}", True, np.True_, None, float("inf"), Decimal("NaN"), [1]),
    ],
)
def test_other_things_are_refused(typed):
    with pytest.raises(InputError):
        exact(typed)


@given(scaled)
def test_every_reader_reads_the_text_back(x):
    assert Fraction(text(x)) == exact(text(x)) == number(text(x)) == x


def test_text_passes_pythons_digit_limit():
    x = Fraction(7**6000, 3**10_000)
    assert number(text(x)) == x


@given(scaled.filter(bool), st.integers(1, 30))
def test_rounding_is_outward_and_tight(x, digits):
    assert Fraction(10) ** exponent(x) <= abs(x) < Fraction(10) ** (exponent(x) + 1)
    assert down(x, digits) <= x <= up(x, digits) == -down(-x, digits)
    assert up(x, digits) - down(x, digits) <= Fraction(10) ** (exponent(x) + 1 - digits)

from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from intervalns.model.exact import down, up
from intervalns.search.bracketing import bracket

SHAPES = [
    lambda gap: gap,
    lambda gap: gap**3,
    lambda gap: min(gap, Fraction(1, 10**6)),
    lambda gap: min(gap, Fraction(0)),
    lambda gap: gap * (5 + gap * gap) if gap >= 0 else None,
]


@given(
    st.fractions(Fraction(1, 10**6), 900, max_denominator=10**9),
    st.integers(1, 40),
    st.sampled_from(SHAPES),
)
def test_the_bracket_is_the_two_decimals_around_the_threshold(threshold, digits, shape):
    good, bad = bracket(lambda x: shape(threshold - x), Fraction(0), None, digits)
    assert (good, bad) == (down(threshold, digits), up(good + Fraction(1, 10**99), digits))


def test_a_smooth_threshold_takes_few_tries_however_many_digits():
    tried = []
    good, bad = bracket(lambda x: tried.append(x) or 2 - x * x, Fraction(1), Fraction(2), 2000)
    assert good**2 < 2 < bad**2 and bad - good == Fraction(1, 10**1999)
    assert len(tried) < 40

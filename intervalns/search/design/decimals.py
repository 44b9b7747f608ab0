"""Rounding a row to decimal places, so that it changes as little as possible where it is used."""

from fractions import Fraction

from intervalns.model.exact import Interval
from intervalns.model.formats import FORMATS
from intervalns.model.schedule import Row


def rounded_row(row: Row, window: Interval, places: int, dtype: str | None = None) -> Row:
    """Round from the highest power down, and let the lower ones make up for each change.

    A change to the coefficient of x^(2k+1) is made along x times the monic Chebyshev polynomial
    of degree k in x^2, which is small on the window. Near a point, that keeps p(1) = 1 exact.
    With a `dtype`, each coefficient is the decimal nearest to a number of that format.
    """
    lo, hi = window[0] ** 2, window[1] ** 2
    middle, quarter = Fraction(float((lo + hi) / 2)), Fraction(float((hi - lo) / 4))
    zero = Fraction(0)
    monic = [[Fraction(1)], [-middle, Fraction(1)]]
    for k in range(2, len(row)):
        last, before, weight = monic[-1], monic[-2], quarter**2 * (2 if k == 2 else 1)
        columns = zip([zero, *last], [*last, zero], [*before, zero, zero], strict=True)
        monic.append([shifted - middle * same - weight * older for shifted, same, older in columns])
    result = list(row)
    for k in reversed(range(len(row))):
        wanted = result[k]
        if dtype:
            wanted = Fraction(FORMATS[dtype].nearest([float(wanted)])[0])
        change = round(wanted, places) - result[k]
        for j, share in enumerate(monic[k]):
            result[j] += change * share
    return tuple(result)

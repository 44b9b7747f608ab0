"""One polynomial: where it turns, and what it does to an interval."""

from math import isqrt, lcm
from typing import Any, NamedTuple

from flint import arb, arb_poly, fmpq, fmpq_poly, fmpz_poly

from intervalns.model.schedule import Row
from intervalns.readers.options import FIRST_DIGITS
from intervalns.search.reals.precision import (
    Precision,
    Span,
    bits_for,
    ends,
    magnitude,
    power_of_ten,
)


class TurningPoint(NamedTuple):
    """A real critical point in [left, right], near `cut`, where the value is in [low, high]."""

    left: fmpq
    cut: fmpq
    right: fmpq
    low: fmpq
    high: fmpq


def polynomial(row: Row, odd: bool) -> fmpq_poly:
    """A row as an exact polynomial."""
    ratios = [c.as_integer_ratio() for c in row]
    denominator = lcm(*[bottom for _, bottom in ratios])
    stride = 2 if odd else 1
    terms = [0] * (stride * len(row))
    terms[stride - 1 :: stride] = [top * (denominator // bottom) for top, bottom in ratios]
    return fmpq_poly(terms, denominator)


class Curve:
    """A polynomial with its turns located to some digits.

    If `by_formula`, the turns came from the quadratic formula. Then all of them are real, and
    the Bernstein coefficients between two of them are monotone, so no cell needs bisecting. That
    shortcut overlooks exact ties, and is taken at the first precision only.
    """

    def __init__(self, poly: fmpq_poly, digits: int) -> None:
        self.poly, self.digits = poly, digits
        slope = poly.derivative().numer()
        with Precision(bits_for(digits)):
            self._balls = arb_poly(poly)
            roots = _radical_roots(slope) if digits == FIRST_DIGITS else None
            self.by_formula = roots is not None
            if roots is None:
                self.turns = sorted(self._isolate(slope))
            else:
                self.turns = [self._turn(root) for root in roots]

    def _turn(self, root: arb) -> TurningPoint:
        """Arb's enclosure of the values on a small cell around an irrational critical point."""
        middle = root.mid().fmpq()
        unit = power_of_ten(magnitude(middle) + 1 - self.digits)
        cut, radius = (middle / unit).floor() * unit, 2 * unit
        return TurningPoint(cut - radius, cut, cut + radius, *ends(self._balls(arb(cut, radius))))

    def _isolate(self, slope: fmpz_poly) -> list[TurningPoint]:
        """Every turn. Rational points, and rational values at irrational points, are exact."""
        turns = []
        for factor, _ in slope.factor()[1]:
            if factor.degree() == 1:
                point = fmpq(-factor[0], factor[1])
                turns.append(TurningPoint(point, point, point, self.poly(point), self.poly(point)))
                continue
            remainder = self.poly % fmpq_poly(factor)
            roots: list[Any] = factor.complex_roots()  # pairs, whatever the type stubs say
            for root, _ in roots:
                if root.imag.is_zero():
                    turn = self._turn(root.real)
                    tied = remainder.degree() < 1
                    turns.append(
                        turn._replace(low=remainder[0], high=remainder[0]) if tied else turn
                    )
        return turns

    def _turns_from(self, lo: fmpq) -> list[TurningPoint]:
        """The turns in order. A curve `by_formula` is odd, and keeps the positive ones only."""
        if not self.by_formula or lo >= 0:
            return self.turns
        return [
            TurningPoint(-r, -c, -s, -high, -low) for s, c, r, low, high in self.turns[::-1]
        ] + self.turns

    def near(self, source: Span) -> list[TurningPoint]:
        """The turns that may lie inside an interval."""
        lo, hi = source
        return [t for t in self._turns_from(lo) if lo < t.right and t.left < hi]

    def knots(self, source: Span) -> list[fmpq]:
        """The ends of an interval, and between them the cuts that leave monotone pieces."""
        lo, hi = source
        return [lo, *[t.cut for t in self._turns_from(lo) if lo < t.cut < hi], hi]

    def image(self, source: Span) -> Span:
        """The range on an interval: exact, but for the turns' enclosures."""
        low, high = self.poly(source[0]), self.poly(source[1])
        if high < low:
            low, high = high, low
        for turn in self.near(source):
            if turn.low < low:
                low = turn.low
            if high < turn.high:
                high = turn.high
        return low, high


def _radical_roots(slope: fmpz_poly) -> list[arb] | None:
    """The positive critical points of an odd cubic or quintic, if all are real and irrational."""
    terms = [int(c) for c in slope.coeffs()]
    if len(terms) not in (3, 5) or any(terms[1::2]):
        return None
    a, b, *higher = terms[::2] if terms[0] > 0 else [-c for c in terms[::2]]
    if a == 0 or b >= 0:
        return None
    if not higher:
        return None if _is_square(-a * b) else [(arb(a) / -b).sqrt()]
    discriminant = b * b - 4 * a * higher[0]
    if higher[0] < 0 or discriminant < 0 or _is_square(discriminant):
        return None
    far = arb(discriminant).sqrt() - b
    return [(2 * a / far).sqrt(), (far / (2 * higher[0])).sqrt()]


def _is_square(number: int) -> bool:
    return isqrt(number) ** 2 == number

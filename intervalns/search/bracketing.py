"""Closing in on the point where a claim stops holding, until two decimals are neighbours."""

from collections.abc import Callable
from fractions import Fraction

from intervalns.model.exact import down, exponent, up

Room = Callable[[Fraction], Fraction | None]
"""How far inside its band a claim stays at a value. Below 0, or None, if it does not hold."""

_LEAST, _GREATEST = -2000, 1000
"""Thresholds are sought between these powers of ten in size."""


def bracket(
    room: Room, good: Fraction, bad: Fraction | None, digits: int
) -> tuple[Fraction, Fraction | None]:
    """Where the claim last holds and first fails, going from `good` to `bad`. None looks upward.

    If it fails at `good` already, that is both.
    """
    tried: list[tuple[Fraction, Fraction | None]] = []

    def holds(value: Fraction) -> bool:
        tried.append((value, spare := room(value)))
        return spare is not None and spare >= 0

    if not holds(good):
        return good, good
    if bad is not None and holds(bad):
        return bad, None
    while bad is None:
        farther = up(2 * max(good, Fraction(1, 2)) * max(good, Fraction(1)), 1)
        if exponent(farther) > _GREATEST:
            return good, None
        good, bad = (farther, None) if holds(farther) else (good, farther)
    while (middle := _between(lo := min(good, bad), hi := max(good, bad), digits)) is not None:
        middle = _secant(tried, lo, hi, digits) or middle
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good, bad


def _secant(
    tried: list[tuple[Fraction, Fraction | None]], lo: Fraction, hi: Fraction, digits: int
) -> Fraction | None:
    """Where the room seems to reach 0. Near a threshold, this gains digits far faster than halving.

    As in Brent's method, it is trusted only while each move is under half of the one before last.
    """
    if len(tried) < 3 or (hi - lo) * 8 > min(abs(lo), abs(hi)):
        return None
    (oldest, _), (x, at_x), (y, at_y) = tried[-3:]
    if at_x is None or at_y is None or at_x == at_y or at_y == 0:
        return None
    guess = y - at_y * (y - x) / (at_y - at_x)
    if 2 * abs(guess - y) >= abs(x - oldest):
        return None
    return _inside(guess, lo, hi, digits)


def _inside(x: Fraction, lo: Fraction, hi: Fraction, digits: int) -> Fraction | None:
    """A decimal of so many digits next to x, and strictly between the ends."""
    return next((near for near in (down(x, digits), up(x, digits)) if lo < near < hi), None)


def _between(lo: Fraction, hi: Fraction, digits: int) -> Fraction | None:
    """A decimal of so many digits about midway, in exponent if that is far apart, or None."""
    if lo < 0:
        mirrored = Fraction(0) if hi > 0 else _between(-hi, -lo, digits)
        return mirrored and -mirrored
    if lo == 0:
        lower = min(2 * exponent(hi), exponent(hi) - 3)
        return Fraction(10) ** lower if lower > _LEAST else None
    if hi > 100 * lo:
        return Fraction(10) ** ((exponent(lo) + exponent(hi) + 1) // 2)
    return _inside((lo + hi) / 2, lo, hi, digits)

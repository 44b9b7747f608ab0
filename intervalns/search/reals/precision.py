"""Working precision, and the only conversions between Python's numbers and FLINT's."""

import os
import threading
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache

from flint import arb, ctx, fmpq, fmpz

from intervalns.model.errors import Undecided
from intervalns.model.exact import Interval, ratio_text
from intervalns.readers.options import FIRST_DIGITS, MOST_DIGITS

Span = tuple[fmpq, fmpq]
"""An interval as two exact ends. A ball's radius has 30 bits, too few to hold a wide one."""

_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Precision:
    """Holds Arb's process-wide precision for one thread, and then gives the caller's back."""

    def __init__(self, bits: int) -> None:
        self._bits = bits

    def __enter__(self) -> None:
        _lock.acquire()
        self._before, ctx.prec = ctx.prec, self._bits

    def __exit__(self, *_: object) -> None:
        ctx.prec = self._before
        _lock.release()


def bits_for(digits: int) -> int:
    """Enough bits for so many digits, with some to spare."""
    return digits * 10 // 3 + 32


def precisions(max_digits: int, first: int = FIRST_DIGITS) -> Iterator[int]:
    """Doubling numbers of digits. Asking for one past the last raises `Undecided`."""
    first = max(first, FIRST_DIGITS)
    while first < max_digits:
        yield first
        first *= 2
    yield max_digits
    raise Undecided(
        f"{max_digits} digits of working precision did not settle it. "
        + (f"Raise `max_digits` (at most {MOST_DIGITS}), or m" if max_digits < MOST_DIGITS else "M")
        + "ove the bound off what may be an exact tie"
    )


def rational(number: Fraction) -> fmpq:
    return fmpq(*number.as_integer_ratio())


def span(interval: Interval) -> Span:
    return rational(interval[0]), rational(interval[1])


def fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))


def interval(ends: Span) -> Interval:
    return fraction(ends[0]), fraction(ends[1])


def written(number: fmpq) -> str:
    return ratio_text(int(number.p), int(number.q))


def ends(ball: arb) -> Span:
    """The exact ends of a finite ball; `lower` and `upper` would round."""
    middle, radius = ball.mid().fmpq(), ball.rad().fmpq()
    return middle - radius, middle + radius


def within(inner: Span, outer: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def magnitude(number: fmpq) -> int:
    """About the base-10 logarithm of the number's size."""
    return (number.p.bit_length() - number.q.bit_length()) * 30103 // 100000


@lru_cache(maxsize=512)
def power_of_ten(exponent: int) -> fmpq:
    return fmpq(fmpz(10) ** exponent) if exponent >= 0 else fmpq(1, fmpz(10) ** -exponent)


def rounded(number: fmpq, digits: int, upward: bool, places: int = 2 * MOST_DIGITS) -> fmpq:
    """The next decimal of about `digits` significant digits, and at most `places` places."""
    scale = power_of_ten(min(digits - 1 - magnitude(number), places))
    scaled = number * scale
    return (scaled.ceil() if upward else scaled.floor()) / scale

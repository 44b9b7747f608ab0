"""Exact numbers: reading them as typed, writing them in full, and rounding them outward."""

import numbers
import re
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from math import log
from typing import SupportsFloat

from intervalns.model.errors import InputError
from intervalns.model.messages import quote

Number = str | int | float | Fraction | Decimal | SupportsFloat
Interval = tuple[Fraction, Fraction]

MAX_DIGITS = 4000
SHOWN_DIGITS = 7

_MAX_BITS = (10**MAX_DIGITS).bit_length()
_SHORT = 100
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_DECIMAL = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?0*([0-9]+))?")


def exact(value: object, what: str = "a number") -> Fraction:
    """Read `0.32`, `1e-3` or `1/270` exactly. A float means its shortest decimal."""
    if isinstance(value, str):
        if len(value) < _SHORT and _PLAIN.fullmatch(value):  # most numbers, and no limit is near
            whole_part, _, places = value.partition(".")
            return Fraction(int(whole_part + places), 10 ** len(places))
        top, slash, bottom = value.replace("\N{MINUS SIGN}", "-").partition("/")
        number = _decimal(top, value, what)
        if slash:
            divisor = _decimal(bottom, value, what)
            if not divisor:
                raise InputError(f"{what} divides by zero: {quote(value)}")
            number /= divisor
    elif isinstance(value, float):
        return exact(float.__repr__(value), what)
    elif isinstance(value, Decimal):
        return exact(str(value), what)
    elif isinstance(value, numbers.Rational) and not isinstance(value, bool):
        number = Fraction(int(value.numerator), int(value.denominator))
    elif getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        return exact(value.item(), what)
    else:
        raise InputError(f"{what} must be a number, not {type(value).__name__}")
    top_part, bottom_part = number.as_integer_ratio()
    if top_part.bit_length() > _MAX_BITS or bottom_part.bit_length() > _MAX_BITS:
        raise _too_long(what)
    return number


def _decimal(part: str, whole: str, what: str) -> Fraction:
    if len(part) > 2 * MAX_DIGITS:
        raise _too_long(what)
    match = _DECIMAL.fullmatch(part.strip())
    if not match:
        raise InputError(
            f"{what} must be a finite number such as 0.32, 1e-3 or 1/270, not {quote(whole)}"
        )
    if match[1] and len(match[1]) > len(str(MAX_DIGITS)):
        raise _too_long(what)
    return Fraction(*Decimal(match[0]).as_integer_ratio())


def _too_long(what: str) -> InputError:
    return InputError(f"{what} is past the limit of {MAX_DIGITS} digits, exponent included")


def whole(value: object, what: str, least: int, most: int) -> int:
    """Read a count, such as the number of steps."""
    number = value if type(value) is int else exact(value, what)
    if number.denominator != 1 or not least <= number <= most:
        raise InputError(f"{what} must be a whole number from {least} to {most}")
    return int(number)


@lru_cache(maxsize=256)
def _context(digits: int, rounding: str) -> Context:
    return Context(digits, rounding, MIN_EMIN, MAX_EMAX, capitals=0, clamp=0, traps=[])


_UNROUNDED = _context(MAX_PREC, ROUND_FLOOR)


@lru_cache(maxsize=1024)
def _places(bottom: int) -> tuple[int, int] | None:
    """The least k for which 10^k is a multiple of `bottom`, and the quotient."""
    twos = (bottom & -bottom).bit_length() - 1
    places = max(twos, round(log(bottom >> twos, 5)))
    multiplier, remainder = divmod(10**places, bottom)
    return None if remainder else (places, multiplier)


def ratio_text(top: int, bottom: int) -> str:
    """A reduced fraction in full: as a decimal where one exists, else as `top/bottom`."""
    # Decimal converts integers of any length, where str() stops at 4,300 digits.
    terminating = _places(bottom)
    if terminating is None:
        return f"{Decimal(top)}/{Decimal(bottom)}"
    places, multiplier = terminating
    if places == 0 and top.bit_length() > 50:
        return _UNROUNDED.to_sci_string(_UNROUNDED.normalize(top))
    return _UNROUNDED.to_sci_string(_UNROUNDED.scaleb(top * multiplier, -places))


def text(number: Fraction) -> str:
    """The number in full, in a form that `exact` and `fractions.Fraction` read back."""
    return ratio_text(*number.as_integer_ratio())


def down(number: Fraction, digits: int = SHOWN_DIGITS) -> Fraction:
    """The greatest decimal of that many significant digits that is at most the number."""
    return Fraction(_context(digits, ROUND_FLOOR).divide(*number.as_integer_ratio()))


def up(number: Fraction, digits: int = SHOWN_DIGITS) -> Fraction:
    """The least decimal of that many significant digits that is at least the number."""
    return Fraction(_context(digits, ROUND_CEILING).divide(*number.as_integer_ratio()))


def outward(interval: Interval, digits: int = SHOWN_DIGITS) -> Interval:
    """An interval with short ends that contains the given one."""
    return down(interval[0], digits), up(interval[1], digits)


def interval_text(interval: Interval) -> str:
    """`[lo, hi]`, in full."""
    return f"[{text(interval[0])}, {text(interval[1])}]"


def contains(outer: Interval, inner: Interval) -> bool:
    """Whether `inner` lies within `outer`."""
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def deviation(band: Interval) -> Fraction:
    """The least delta for which the band lies within [1 - delta, 1 + delta]."""
    return max(1 - band[0], band[1] - 1)


def exponent(number: Fraction) -> int:
    """The power of ten of a non-zero number's leading digit."""
    return _context(1, ROUND_FLOOR).divide(*abs(number).as_integer_ratio()).adjusted()

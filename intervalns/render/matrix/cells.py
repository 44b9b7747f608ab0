"""The entries of the tables. A proved bound is rounded outward."""

from fractions import Fraction
from math import isfinite

from intervalns.model.exact import Interval, interval_text, outward, text, up
from intervalns.results.matrices import Analysis

DIGITS = 4

_LONGEST_NAME = 120


def name(given: str) -> str:
    """A user's name for something, as plain text on one line."""
    given = given if len(given) <= _LONGEST_NAME else "..." + given[-_LONGEST_NAME:]
    return given if given and given.isascii() and given.isprintable() else ascii(given)


def shape(each: Analysis) -> str:
    return "x".join(map(str, each.shape))


def counts(least_and_most: tuple[int, int]) -> str:
    least, most = least_and_most
    return f"{least}" if least == most else f"{least} to {most}"


def bound(error: Fraction | None) -> str:
    return "diverges" if error is None else text(up(error, DIGITS))


def interval(ends: Interval | None) -> str:
    return "diverges" if ends is None else interval_text(outward(ends, DIGITS))


def inputs(each: Analysis) -> str:
    """From the least singular value to the greatest, leaving out those known to be 0."""
    least = each.spectrum[each.spectrum.zeros]
    return interval((least[0], each.sigma_max[1]))


def measured(value: float, digits: int = DIGITS) -> str:
    return f"{value:#.{digits}g}" if isfinite(value) else "overflow"

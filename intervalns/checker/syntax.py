"""Reading JSON into exact values. Anything but the one expected shape is rejected."""

import json
import re
from decimal import Decimal
from fractions import Fraction
from math import lcm
from typing import Any, NamedTuple

from .rejections import PastLimit, Rejected, require

MAX_BYTES = 16 * 2**20
MAX_STRINGS = 700_000
MAX_CHARACTERS = 20_000
MAX_DEGREE = 255
MAX_STEPS = 100_000
MAX_BITS = 70_000

Json = Any
Interval = tuple[Fraction, Fraction]

_EXPONENT = re.compile(r'e[+-]?([0-9]{1,4})"')
_NUMBER = re.compile(r"(-?[0-9]+)/([1-9][0-9]*)|-?[0-9]+(?:\.[0-9]+)?(?:e[+-]?([0-9]+))?")


class Polynomial(NamedTuple):
    """The sum of terms[i] x^i, over a positive denominator."""

    terms: list[int]
    denominator: int


def load(text: str) -> Json:
    """Parse JSON in which no key is repeated, and whose numbers will fit in memory."""
    if len(text) > MAX_BYTES or text.count('"') > 2 * MAX_STRINGS:
        raise PastLimit("too-large", f"{MAX_BYTES >> 20} MiB, or of {MAX_STRINGS} strings")
    if sum(map(int, _EXPONENT.findall(text))) > MAX_BYTES:
        raise PastLimit("too-large", f"{MAX_BYTES} for the sum of its exponents")
    require("\\" not in text, "escape")

    def unique(pairs: list[tuple[str, Json]]) -> Json:
        mapping = dict(pairs)
        require(len(mapping) == len(pairs), "repeated-key")
        return mapping

    try:
        return json.loads(text, object_pairs_hook=unique)
    except (ValueError, RecursionError) as error:
        raise Rejected("not-json", f"({error})") from None


def fields(value: Json, *names: str) -> list[Json]:
    """The values of an object that has these keys and no others."""
    if type(value) is not dict or value.keys() != set(names):
        raise Rejected("keys", ", ".join(names))
    return [value[name] for name in names]


def entry(value: Json, name: str) -> Json:
    """The key that tells an object's shape, or None."""
    return value.get(name) if type(value) is dict else None


def word(value: Json, *allowed: str | bool | None) -> Json:
    """One of these constants. To Python, but not to JSON, 1 equals true."""
    if value not in allowed or type(value) in (int, float):
        raise Rejected("word", json.dumps(allowed))
    return value


def items(value: Json, least: int, most: int = MAX_STEPS) -> list[Json]:
    if type(value) is not list or len(value) < least:
        raise Rejected("list", str(least))
    if len(value) > most:
        raise PastLimit("too-large", f"{most} items in a list")
    return value


def integer(value: Json, least: int, most: int) -> int:
    if type(value) is not int or not least <= value <= most:
        raise Rejected("integer", f"{least} to {most}")
    return value


def _ratio(value: Json) -> tuple[int, int]:
    match = _NUMBER.fullmatch(value) if type(value) is str else None
    if not match:
        raise Rejected("number")
    if len(value) > MAX_CHARACTERS or len(match[3] or "") > 4:
        raise PastLimit("too-large", f"{MAX_CHARACTERS} characters in a number, 4 in its exponent")
    if match[1]:  # Decimal reads digits exactly, and more of them than int() will
        return int(Decimal(match[1])), int(Decimal(match[2]))
    return Decimal(value).as_integer_ratio()


def number(value: Json) -> Fraction:
    return Fraction(*_ratio(value))


def numbers(value: Json, least: int, most: int = MAX_STEPS) -> list[Fraction]:
    return [number(item) for item in items(value, least, most)]


def interval(value: Json) -> Interval:
    lo, hi = numbers(value, 2, 2)
    require(lo <= hi, "empty-interval")
    return lo, hi


def polynomial(value: Json, odd: bool = False) -> Polynomial:
    """Coefficients of 1, x, x^2, ..., or of x, x^3, x^5, ..."""
    stride = 2 if odd else 1
    ratios = [_ratio(c) for c in items(value, 1, (MAX_DEGREE + 1) // stride)]
    denominator = 1
    for _, bottom in ratios:
        denominator = lcm(denominator, bottom)
        if denominator.bit_length() > MAX_BITS:
            raise PastLimit("too-large", f"{MAX_BITS} bits in a row's common denominator")
    terms = [0] * (stride * len(ratios))
    terms[stride - 1 :: stride] = [top * (denominator // bottom) for top, bottom in ratios]
    return Polynomial(terms, denominator)


def coefficients(p: Polynomial, odd: bool) -> list[Fraction]:
    """The numbers from which `polynomial` made p."""
    return [Fraction(c, p.denominator) for c in (p.terms[1::2] if odd else p.terms)]

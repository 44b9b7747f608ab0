"""The one lemma about polynomials: a link shows that p maps an interval into another."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from itertools import pairwise
from math import factorial, lcm

from .proofs import Link
from .rejections import PastLimit, require
from .syntax import Interval, Polynomial

MAX_WORK = 10**12


def length(values: Iterable[Fraction | int]) -> int:
    """The bits of the longest numerator or denominator."""
    return max([part.bit_length() for x in values for part in x.as_integer_ratio()], default=0)


def afford_terms(size: int, longest: int, cells: int, bits: int) -> None:
    """Refuse beforehand to bound `size` terms of `longest` bits on cells with ends of `bits`."""
    words = bits // 30 + 1
    if cells * size**2 * (1000 + (size * words + longest // 30) * words) > MAX_WORK:
        raise PastLimit("too-much-work")


def afford(rows: list[Polynomial], cells: int, bits: int) -> None:
    """The same for these rows."""
    longest = max([c.bit_length() for p in rows for c in (p.denominator, *p.terms)])
    afford_terms(max([len(p.terms) for p in rows]), longest, cells, bits)


def afford_links(rows: list[Polynomial], links: list[Link], *others: Fraction) -> None:
    """The same for the cells of these links, where `others` may be ends of cells too."""
    ends = [*others, *[x for link in links for x in (*link.cuts, *link.image)]]
    squares = [c for link in links for root in link.squares for c in root.terms]
    afford(rows, sum(len(link.cuts) + 1 for link in links), length([*ends, *squares]))


@cache
def _plan(n: int) -> tuple[list[int], list[int], list[int]]:
    """The order of operations in a Taylor shift and in Pascal's triangle, and n! / C(n, j)."""
    shift = [j for i in range(n) for j in range(n - 1, i - 1, -1)]
    pascal = [j for i in range(n) for j in range(n, i, -1)]
    return shift, pascal, [factorial(j) * factorial(n - j) for j in range(n + 1)]


def hull(p: Polynomial, a: int, b: int, d: int) -> tuple[int, int, int]:
    """(low, high, scale) such that low/scale <= p <= high/scale on the cell [a/d, b/d].

    If p((a + (b - a) t) / d) is the sum of c_j t^j, its Bernstein coefficients are
    B_i = sum of c_j C(i, j) / C(n, j). For t in [0, 1], p is an average of the B_i.
    """
    c, n = p.terms[:], len(p.terms) - 1
    shift, pascal, weights = _plan(n)
    scale, width, stretch = 1, b - a, 1
    for j in range(n - 1, -1, -1):  # now c is d^n p(y / d)
        scale *= d
        c[j] *= scale
    for j in shift:  # now c is d^n p((a + y) / d)
        c[j] += a * c[j + 1]
    for j, weight in enumerate(weights):  # now c is d^n n! c_j / C(n, j)
        c[j] *= stretch * weight
        stretch *= width
    for j in pascal:  # now c is d^n n! B_j
        c[j] += c[j - 1]
    return min(c), max(c), p.denominator * scale * weights[0]


def minus(p: Polynomial, value: Fraction | int, sign: int = 1) -> Polynomial:
    """sign * (p - value)."""
    terms = [sign * c * value.denominator for c in p.terms]
    terms[0] -= sign * value.numerator * p.denominator
    return Polynomial(terms, p.denominator * value.denominator)


def quotient(p: Polynomial, divisor: list[int]) -> Polynomial:
    """p / divisor, which must leave no remainder in integers."""
    require(divisor[-1], "leading-zero")
    rest, terms = p.terms[:], []
    for shift in range(len(rest) - len(divisor), -1, -1):
        terms.append(rest[shift + len(divisor) - 1] // divisor[-1])
        for j, c in enumerate(divisor, shift):
            rest[j] -= terms[-1] * c
    require(not any(rest), "remainder")
    return Polynomial(terms[::-1] or [0], p.denominator)


def cofactors(p: Polynomial, link: Link) -> list[Polynomial]:
    """u and v with p - lo = r^2 u and hi - p = s^2 v, for a link with the squares (r, s)."""
    gaps = minus(p, link.image[0]), minus(p, link.image[1], -1)
    pairs = zip(gaps, link.squares, strict=True)
    return [quotient(quotient(gap, root.terms), root.terms) for gap, root in pairs]


def image(p: Polynomial, source: Interval, link: Link) -> Interval:
    """Rule: p maps `source` into the link's image [lo, hi].

    The cells between consecutive cuts cover `source`, and the hull of each lies in the image.
    With squares (r, s), instead p - lo = r^2 u and hi - p = s^2 v, where no hull of u or v
    dips below 0.
    """
    cells = []
    ends = map(Fraction.as_integer_ratio, (source[0], *link.cuts, source[1]))
    for (a, a_scale), (b, b_scale) in pairwise(ends):
        require(a * b_scale <= b * a_scale, "cuts-out-of-order")
        d = lcm(a_scale, b_scale)
        cells.append((a * (d // a_scale), b * (d // b_scale), d))
    if link.squares:
        for rest in cofactors(p, link):
            require(all(hull(rest, *cell)[0] >= 0 for cell in cells), "cofactor-negative")
        return link.image
    (lo, lo_scale), (hi, hi_scale) = map(Fraction.as_integer_ratio, link.image)
    for cell in cells:
        low, high, scale = hull(p, *cell)
        inside = lo * scale <= low * lo_scale and high * hi_scale <= hi * scale
        require(inside, "cell-leaves-image")
    return link.image

"""The rows that a program applies over the reals, found without expanding their composition.

The usual step is one odd polynomial in x. The Gram form runs several steps in one program: it
carries R = y^2 for the current iterate y, and a product of factors, one from each step. So a value
is held as a product of polynomials f0(y0) f1(y1) ..., where y0 is x and each later y is a step's
result. Whenever a value is the square of y h(y), that is the next iterate.
"""

from dataclasses import dataclass
from fractions import Fraction
from itertools import zip_longest
from math import isqrt, prod

from intervalns.model.errors import Undecided
from intervalns.model.program import Operation, Stage, exactly, run
from intervalns.model.schedule import MAX_DEGREE, Row

Polynomial = tuple[Fraction, ...]
"""The coefficients of 1, y, y^2, ... Zeros that a program multiplies by stay."""

_ZERO, _UNIT = Fraction(0), Fraction(1)
_ONE: Polynomial = (_UNIT,)
_MOST_BITS = 2**18
_TOO_HIGH = f"a step is past the limit of degree {MAX_DEGREE}"


class NotRows(Undecided):
    """The program is not a sequence of odd polynomials in a form that can be followed."""


def _times(p: Polynomial, q: Polynomial) -> Polynomial:
    if len(p) + len(q) > 4 * MAX_DEGREE:
        raise NotRows(_TOO_HIGH)
    if any(max(abs(c.numerator), c.denominator) >> _MOST_BITS for c in (*p, *q)):
        raise NotRows(f"a coefficient is past the limit of {_MOST_BITS} bits")
    product = [_ZERO] * (len(p) + len(q) - 1)
    for i, a in enumerate(p):
        for j, b in enumerate(q):
            if a and b:
                product[i + j] += a * b
    return tuple(product)


def _trimmed(p: Polynomial) -> Polynomial:
    return p[: max((i for i, c in enumerate(p) if c), default=0) + 1]


def _ratio(p: Polynomial, q: Polynomial) -> Fraction | None:
    """The k for which p = k q."""
    p, q = _trimmed(p), _trimmed(q)
    k = p[-1] / q[-1] if q[-1] else None
    return k if k is not None and p == _trimmed(_times((k,), q)) else None


@dataclass(frozen=True)
class _Product:
    """`factors[k]` is a polynomial in the k-th iterate."""

    factors: tuple[Polynomial, ...]

    def _pairs(self, other: "_Product") -> list[tuple[Polynomial, Polynomial]]:
        return list(zip_longest(self.factors, other.factors, fillvalue=_ONE))

    def __mul__(self, other: "_Product") -> "_Product":
        return _Product(tuple(_times(p, q) for p, q in self._pairs(other)))

    def __truediv__(self, other: "_Product") -> "_Product":
        if len(other.factors) > 1 or len(other.factors[0]) > 1 or not other.factors[0][0]:
            raise NotRows("it divides by 0, or by a matrix")
        return self * _constant(1 / other.factors[0][0])

    def __sub__(self, other: "_Product") -> "_Product":
        return self + other * _constant(-_UNIT)

    def __add__(self, other: "_Product") -> "_Product":
        """The terms must share every factor but the last, up to scale."""
        *earlier, (p, q) = self._pairs(other)
        for mine, theirs in earlier:
            if (k := _ratio(theirs, mine)) is None:
                raise NotRows("it adds values that belong to different steps")
            q = _times((k,), q)
        total = tuple(a + b for a, b in zip_longest(p, q, fillvalue=_ZERO))
        return _Product((*(mine for mine, _ in earlier), total))


def _constant(c: Fraction) -> _Product:
    return _Product(((c,),))


def _next_iterate(square: Polynomial) -> Polynomial | None:
    """The odd polynomial y h(y), of degree 3 or more and with h(0) > 0, that has this square."""
    square = _trimmed(square)
    if len(square) < 7 or len(square) % 4 != 3 or square[0] or square[2] <= 0:
        return None
    first = Fraction(isqrt(square[2].numerator), isqrt(square[2].denominator))
    root = [_ZERO, first]
    for n in range(2, len(square) // 2 + 1):
        known = sum(root[i] * root[n + 1 - i] for i in range(2, n))
        root.append((square[n + 1] - known) / (2 * first))
    return (
        tuple(root) if not any(root[::2]) and _times(tuple(root), tuple(root)) == square else None
    )


def rows_of_stage(stage: Stage) -> list[Row]:
    """The rows that a stage applies in turn: none, one, or in the Gram form several."""
    if not stage.program:
        return []
    iterates: list[Polynomial] = []

    def apply(operation: Operation, operands: list[_Product]) -> _Product:
        value: _Product = exactly(operation, operands)
        *earlier, last = value.factors
        newest = len(earlier) == len(iterates) and all(len(p) == 1 for p in earlier)
        if newest and (
            root := _next_iterate(_times((prod((p[0] for p in earlier), start=_UNIT),), last))
        ):
            iterates.append(root)
            return _Product((*[_ONE] * len(iterates), (_ZERO, _ZERO, _UNIT)))
        return value

    x, constants = _Product(((_ZERO, _UNIT),)), [*map(_constant, stage.constants)]
    carried, *factors = run(stage.program, x, _constant(_UNIT), constants, apply).factors
    for iterate, factor in zip(iterates, factors, strict=False):
        if (k := _ratio(carried, iterate)) is None:
            raise NotRows("its Gram matrix does not follow the product of its factors")
        carried = _times((_ZERO, k), factor)
    if len(carried) > MAX_DEGREE + 1:
        raise NotRows(_TOO_HIGH)
    if any(carried[::2]):
        raise NotRows("a step is not an odd polynomial")
    return [row[1::2] for row in (*iterates[: len(factors)], carried)]

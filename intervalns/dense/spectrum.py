"""Rigorous enclosures of normalised singular values, from an SVD that is not trusted.

Floating point is assumed to be this and no more: an operation errs by a factor within 1 +- UNIT,
or by under 2^-1022 if it underflows, and an entry of a matrix product is a sum of products in
some order. Everything after the array operations is exact.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intervalns.model.exact import Interval, outward
from intervalns.readers.arrays import Array, Unsuitable, as_matrix, scaled
from intervalns.results.matrices import DIGITS, Spectrum

UNIT = Fraction(1, 2**52)
"""The relative error of one operation, in any rounding direction."""

UNDERFLOW = Fraction(1, 2**400)
"""More than all the underflows in one array can add to its norm, or to the norm's square."""


class Guess(NamedTuple):
    """Any m x n, n and n x n arrays for which `left * values @ right` may be near the matrix."""

    left: Array
    values: Array
    right: Array


@dataclass(frozen=True)
class Core:
    """G without its zero rows and columns, tall, and divided by 2^exponent.

    Up to that scale it has the singular values of G, less some that are exactly 0. `rows` and
    `columns` mark those of G that were kept.
    """

    matrix: Array
    exponent: int
    rows: NDArray[np.bool_]
    columns: NDArray[np.bool_]

    @property
    def zeros(self) -> int:
        """How many singular values went with the zero rows and columns."""
        return min(len(self.rows), len(self.columns)) - len(self.matrix.T)

    def restore(self, values: Array) -> Array:
        """An array of the core's shape, put back into that of G."""
        result = np.zeros((len(self.rows), len(self.columns)))
        flipped = self.rows.sum() < self.columns.sum()
        result[np.ix_(self.rows, self.columns)] = values.T if flipped else values
        return result


def singular_values(matrix: Any) -> Spectrum:
    """Enclose every singular value of the matrix divided by its Frobenius norm."""
    part = core(as_matrix(matrix))
    return enclose_spectrum(part, untrusted_svd(part.matrix))


def core(matrix: Array) -> Core:
    """The part of a matrix that needs an SVD."""
    part, exponent = scaled(matrix)
    # Not the zeros of `part`, some of which may come from underflow.
    rows, columns = np.any(matrix, axis=1), np.any(matrix, axis=0)
    if not (rows.all() and columns.all()):
        part = part[np.ix_(rows, columns)]
    return Core(part.T if part.shape[0] < part.shape[1] else part, exponent, rows, columns)


def untrusted_svd(matrix: Array) -> Guess:
    """LAPACK's answer."""
    try:
        return Guess(*np.linalg.svd(matrix, full_matrices=False))
    except np.linalg.LinAlgError as error:
        raise Unsuitable("LAPACK found no SVD of it") from error


def enclose_spectrum(part: Core, guess: Guess) -> Spectrum:
    """Enclosures that hold whatever the guess, and are tight if it is good.

    Write the guess as U S V, with both U^T U and V V^T within `skew` of the identity. Their
    singular values are within sqrt(1 +- skew), so those of U S V are the sorted |S| to within a
    factor 1 +- skew. By Weyl's inequality those of A differ from these by at most ||A - U S V||.
    """
    with np.errstate(all="ignore"):
        least, greatest = _frobenius(part.matrix)
        least, greatest = least - UNDERFLOW, greatest + UNDERFLOW  # for the scaling
        skew = max(_skew(guess.left), _skew(guess.right.T))
        distance = _residual(part.matrix, guess, skew) + UNDERFLOW
    scale = Fraction(2) ** part.exponent
    return Spectrum(
        part.zeros,
        tuple(np.sort(np.abs(guess.values)).tolist()),
        (max(1 - skew, Fraction(0)) / greatest, (1 + skew) / least),
        distance / least,
        outward((least * scale, greatest * scale), DIGITS),
    )


def _gamma(roundings: int) -> Fraction:
    """A product of so many factors within 1 +- UNIT is within this of 1."""
    return roundings * UNIT / (1 - roundings * UNIT)


def _exactly(value: np.float64) -> Fraction:
    """The value of a sum of sizes. An overflow or a NaN on the way to it would show here."""
    if not np.isfinite(value):
        raise Unsuitable("its floating-point SVD is not finite")
    return Fraction(float(value))


def _root(number: Fraction) -> Interval:
    """An enclosure of the square root."""
    top, bottom = number.as_integer_ratio()
    floor = isqrt(top * bottom << 128)
    return Fraction(floor, bottom << 64), Fraction(floor + 1, bottom << 64)


def _frobenius(matrix: Array) -> Interval:
    """An enclosure of the Frobenius norm, which is at least the spectral norm.

    Summed by columns first, a square passes through at most m + n roundings.
    """
    total, error = _exactly(np.einsum("ij,ij->j", matrix, matrix).sum()), _gamma(sum(matrix.shape))
    least, greatest = max(total - UNDERFLOW, Fraction(0)), total + UNDERFLOW
    return _root(least / (1 + error))[0], _root(greatest / (1 - error))[1]


def _skew(q: Array) -> Fraction:
    """A bound on ||Q^T Q - I||. The computed product errs by at most gamma(m) |Q|^T |Q|."""
    computed = _frobenius(q.T @ q - np.eye(q.shape[1]))[1]
    return computed / (1 - UNIT) + _gamma(len(q)) * _frobenius(q)[1] ** 2 + UNDERFLOW


def _residual(matrix: Array, guess: Guess, skew: Fraction) -> Fraction:
    """A bound on ||A - U S V||. The computed product errs by at most gamma(n + 1) |U| |S| |V|.

    That is a sum of rank-one terms |u_i| |s_i| |v_i|, each of norm at most |s_i| (1 + skew).
    """
    left, values, right = guess
    difference = (left * values) @ right
    difference -= matrix
    computed = _frobenius(difference)[1]
    total = _exactly(np.abs(values).sum()) / (1 - _gamma(len(values)))
    return computed / (1 - UNIT) + (_gamma(len(values) + 1) * total + UNDERFLOW) * (1 + skew)

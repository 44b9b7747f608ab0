"""The enclosures, against singular values that are known exactly or to 400 digits."""

from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from intervalns.dense.spectrum import (
    Guess,
    _frobenius,
    _residual,
    _skew,
    core,
    enclose_spectrum,
    singular_values,
    untrusted_svd,
)
from intervalns.model.errors import InputError


def hadamard(n):
    """Sylvester's matrix of signs, for a power of two."""
    return np.kron([[1, 1], [1, -1]], hadamard(n // 2)) if n > 1 else np.ones((1, 1), int)


def hilbert(n):
    return 1 / (1 + np.add.outer(range(n), range(n)))


MP = mpmath.mp.clone()
MP.dps = 400

shapes = st.tuples(st.integers(1, 5), st.integers(1, 5))
seeds = st.integers(0, 2**32)


def real(number):
    return MP.mpf(number.numerator) / number.denominator


def assert_encloses(spectrum, matrix):
    exact = MP.matrix(matrix.tolist())
    norm = MP.mnorm(exact, "f")
    truth = sorted(MP.svd_r(exact / norm, compute_uv=False))
    assert len(spectrum) == len(truth)
    noise = MP.mpf(10) ** -350
    for (lo, hi), value in zip(spectrum, truth, strict=True):
        assert real(lo) - noise <= value <= real(hi) + noise
    assert real(spectrum.norm[0]) <= norm <= real(spectrum.norm[1])
    rank = flint.fmpq_mat([[flint.fmpq(*x.as_integer_ratio()) for x in row] for row in matrix])
    assert spectrum.rank[0] <= rank.rank() <= spectrum.rank[1]


@given(arrays(np.float64, shapes, elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_any_finite_entries_from_subnormal_to_the_largest(matrix):
    assume(matrix.any())
    assert_encloses(singular_values(matrix), matrix)


@given(shapes, seeds, st.integers(0, 20), st.integers(-1060, 1015))
def test_ill_conditioned_matrices_at_any_scale(shape, seed, decades, exponent):
    left, _, right = np.linalg.svd(np.random.default_rng(seed).normal(size=shape), False)
    matrix = np.ldexp(left * np.logspace(0, -decades, min(shape)) @ right, exponent)
    spectrum = singular_values(matrix)
    assert_encloses(spectrum, matrix)
    assert all(hi - lo < 3e-11 * hi + 1e-13 for lo, hi in spectrum)


@given(shapes, seeds, st.integers(0, 2), st.integers(-15, 3))
def test_a_spoiled_guess_only_widens_the_enclosure(shape, seed, spoiled, size):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=shape)
    part = core(matrix)
    guess = list(untrusted_svd(part.matrix))
    guess[spoiled] = guess[spoiled] + 10.0**size * random.normal(size=guess[spoiled].shape)
    assert_encloses(enclose_spectrum(part, Guess(*guess)), matrix)


@given(shapes, seeds, st.booleans(), st.integers(-10, 1))
def test_a_guess_with_no_residual_but_wrong_values(shape, seed, on_left, size):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=shape)
    part = core(matrix)
    left, values, right = untrusted_svd(part.matrix)
    stretch = 1 + 10.0**size * random.normal(size=len(values))
    left, right = (left * stretch, right) if on_left else (left, stretch[:, None] * right)
    assert_encloses(enclose_spectrum(part, Guess(left, values / stretch, right)), matrix)


def test_a_guess_whose_computed_residual_is_zero_by_rounding():
    turn = np.array([[1, 1], [1, -1]]) * 0.5**0.5
    values = np.array([1, 1e-18])
    part = core(turn * values @ turn)
    assert np.ptp(part.matrix) == 0  # the second value is lost: the rank is 1
    spectrum = enclose_spectrum(part, Guess(turn, np.ldexp(values, -part.exponent), turn))
    assert spectrum[0][0] == 0
    assert_encloses(spectrum, turn * values @ turn)


@given(shapes, seeds, st.sampled_from([1, 1e-160, 1e-320]))
def test_each_rounding_error_bound_against_exact_arithmetic(shape, seed, scale):
    """Rounding the enclosures to 12 digits would hide a term that was missing here."""
    fractions = np.frompyfunc(Fraction, 1, 1)
    left, values, right = untrusted_svd(np.random.default_rng(seed).normal(size=shape))
    values *= scale
    matrix = left * values @ right  # so that the computed residual is 0
    lo, hi = _frobenius(matrix)
    assert lo**2 <= (fractions(matrix) ** 2).sum() <= hi**2
    skew = max(_skew(left), _skew(right.T))
    gram = fractions(left).T @ fractions(left) - np.eye(len(values), dtype=int)
    assert (gram**2).sum() <= _skew(left) ** 2
    residual = fractions(left) * fractions(values) @ fractions(right) - fractions(matrix)
    assert (residual**2).sum() <= _residual(matrix, Guess(left, values, right), skew) ** 2


@pytest.mark.parametrize("spoiled", range(3))
@pytest.mark.parametrize("entry", [np.nan, np.inf, 1e300])
def test_a_guess_that_is_not_finite_gives_no_enclosure(spoiled, entry):
    part = core(np.eye(2))
    guess = untrusted_svd(part.matrix)
    guess[spoiled][0] = entry
    with pytest.raises(InputError, match="not finite"):
        enclose_spectrum(part, guess)


def test_a_large_matrix_with_exactly_known_values_over_nine_decades():
    values = np.unique(np.geomspace(1, 2**32, 300).astype(np.int64))[:256]
    left = hadamard(1024)[:, np.random.default_rng(0).permutation(1024)[:256]]
    spectrum = singular_values(left * values @ hadamard(256))
    squares = [int(value) ** 2 for value in values]
    total = sum(squares)
    for (lo, hi), square in zip(spectrum, squares, strict=True):
        assert lo**2 <= Fraction(square, total) <= hi**2
        assert hi - lo < 1e-9 * hi + 1e-12
    assert spectrum.rank == (256, 256)


def test_values_below_the_rounding_errors_leave_the_rank_open():
    spectrum = singular_values(hilbert(14))
    assert_encloses(spectrum, hilbert(14))
    assert spectrum.rank == (11, 14)


def test_zero_rows_give_exact_zeros_but_underflow_does_not():
    assert singular_values([[0, 0], [3, 4]])[0] == (0, 0)
    assert singular_values([[0, 0], [3, 4]]).rank == (1, 1)
    assert singular_values(np.diag([1e300, 1e-300])).rank == (1, 2)


def test_a_count_is_a_range_where_an_enclosure_meets_the_threshold():
    spectrum = singular_values(np.diag([3, 4]))
    counts = [spectrum.below(Fraction(tenths, 10)) for tenths in (5, 6, 7, 8, 9)]
    assert counts == [(0, 0), (0, 1), (1, 1), (1, 2), (2, 2)]

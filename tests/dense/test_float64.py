from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import evaluate

from intervalns import InputError, load_schedule
from intervalns.dense.float64 import matrix_iterate, matrix_step

rows = st.lists(st.fractions(-3, 3, max_denominator=100), min_size=1, max_size=6)


@st.composite
def factors(draw, values):
    """U, the singular values and V^T of a tall, wide or square matrix."""
    shape = draw(st.integers(1, 7)), draw(st.integers(1, 7))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    left, _, right = np.linalg.svd(random.normal(size=shape), full_matrices=False)
    return left, np.array(draw(st.lists(values, min_size=len(right), max_size=len(right)))), right


@given(factors(st.floats(0, 1.2)), rows)
def test_a_step_of_any_odd_degree_acts_on_each_singular_value(svd, row):
    left, values, right = svd
    after = evaluate(load_schedule([row], steps=1), values)
    assert_allclose(matrix_step(left * values @ right, row), left * after @ right, atol=1e-11)


@given(factors(st.floats(0.001, 1)), st.sampled_from(["muon", "quintic", "polar-express-nanogpt"]))
def test_the_iteration_acts_on_each_normalised_singular_value(svd, name):
    left, values, right = svd
    after = evaluate(load_schedule(name), values / np.linalg.norm(values))
    assert_allclose(matrix_iterate(left * values @ right, name), left * after @ right, atol=1e-9)


@given(factors(st.just(0.0) | st.floats(0.1, 1)), st.sampled_from(["cubic", "quintic"]))
def test_a_convergent_schedule_reaches_the_polar_factor_or_partial_isometry(svd, name):
    left, values, right = svd
    result = matrix_iterate(left * values @ right, name, steps=16)
    assert_allclose(result, left * (values > 0) @ right, atol=1e-9)
    assert_allclose(result @ result.T @ result, result, atol=1e-9)


@pytest.mark.parametrize("scale", [5e-324, 1e-200, 1, 4e307])
def test_the_scale_does_not_matter_and_the_input_is_left_alone(scale):
    matrix = np.diag([3.0, 4.0]) * scale
    expected = [float(evaluate(load_schedule(), Fraction(n, 5))) for n in (3, 4)]
    assert_allclose(matrix_iterate(matrix), np.diag(expected), atol=1e-12)
    assert (matrix == np.diag([3.0, 4.0]) * scale).all()


def test_without_normalising_it_is_the_steps_in_turn():
    x = np.array([[0.3, 0.1, 0.0], [0.2, -0.4, 0.5]])
    twice = matrix_step(matrix_step(x, "3,-4,2"), (1.5, -0.5))
    assert (matrix_iterate(x, coeffs="3,-4,2;1.5,-0.5", normalize=False) == twice).all()
    assert not np.isfinite(matrix_iterate(1e9 * x, normalize=False)).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: matrix_step(np.ones(3), [1]), "1-D"),
        (lambda: matrix_step(np.ones((2, 2, 2)), [1]), "3-D"),
        (lambda: matrix_step([[1], [1, 2]], [1]), "cannot be read"),
        (lambda: matrix_step([[1j]], [1]), "complex128"),
        (lambda: matrix_step([[1]], "1,2;3,4"), "one row"),
        (lambda: matrix_step([[1]], []), "one row"),
        (lambda: matrix_step([[1]], ["1e400"]), "too large"),
        (lambda: matrix_iterate([[1]], poly="0,1,1"), "odd polynomial"),
        (lambda: matrix_iterate([[np.nan]]), "NaN"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()

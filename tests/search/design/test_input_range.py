from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intervalns import design, load_schedule, matrix_iterate
from intervalns.commands.tensors import read_spectra
from intervalns.search.design.input_range import best_sigma_min, covering_sigma_min, rms_error


def decaying(power):
    return np.diag(np.arange(1.0, 201) ** -power)


@settings(max_examples=30)
@given(st.tuples(st.integers(1, 9), st.integers(1, 9)), st.integers(0, 2**32), st.integers(0, 12))
def test_quick_singular_values_agree_with_an_svd(shape, seed, decades):
    values = np.random.default_rng(seed).normal(size=shape) * np.logspace(0, -decades, shape[1])
    (found,) = read_spectra(values * 1e200).matrices
    truth = np.linalg.svd(values / np.linalg.norm(values), compute_uv=False)
    assert sorted(found) == pytest.approx(sorted(truth), abs=1e-7)


def test_each_matrix_counts_equally():
    tensors = {"small": np.eye(2), "large": decaying(2), "bias": np.ones(3)}
    spectra = read_spectra(tensors)
    squares = [np.mean((np.diag(matrix_iterate(tensors[k])) - 1) ** 2) for k in ("small", "large")]
    assert rms_error(spectra, load_schedule()) == pytest.approx(np.sqrt(np.mean(squares)))
    assert spectra.share_below(Fraction(1, 2)) == pytest.approx(199 / 200 / 2)
    assert [each.name for each in spectra.skipped] == ["bias"]
    assert rms_error(spectra, load_schedule(coeffs="3,1", steps=30)) == np.inf


@pytest.mark.parametrize(("power", "degrees"), [(1.5, (5,) * 5), (1, (5,) * 4), (2, (3,) * 9)])
def test_the_range_chosen_beats_a_wider_and_a_narrower_one(power, degrees):
    spectra = read_spectra(decaying(power))
    best = best_sigma_min(spectra, degrees, ideal=True)
    wider, chosen, narrower = (
        rms_error(spectra, design(sigma_min=best * factor, degree=degrees, ideal=True).schedule)
        for factor in (Fraction(1, 2), 1, 2)
    )
    assert chosen < min(wider, narrower)


def test_a_guarded_design_lifts_less_and_so_gets_a_narrower_range():
    spectra = read_spectra(decaying(3))
    ideal, guarded = (best_sigma_min(spectra, (5,) * 7, ideal) for ideal in (True, False))
    assert ideal < guarded <= 2 * ideal


def test_spare_steps_widen_the_range_and_too_few_keep_the_band_usable():
    assert best_sigma_min(read_spectra(np.eye(4)), (5,) * 8) < Fraction(1, 1000)
    least = best_sigma_min(read_spectra(decaying(4)), (3,))
    assert design(sigma_min=least, degree=3, steps=1, ideal=True).delta[1] <= 0.8


def least_singular_value(matrix):
    return np.linalg.svd(matrix / np.linalg.norm(matrix), compute_uv=False)[-1]


@pytest.mark.parametrize("shape", [None, "64x256"])
def test_a_target_gives_the_cheapest_design_that_serves_every_singular_value(shape):
    tensors = {"wide": np.random.default_rng(0).normal(size=(64, 256)), "steep": decaying(0.5)}
    found = design(tensors=tensors, delta="0.32", shape=shape)
    least = min(map(least_singular_value, tensors.values()))
    assert 0.9 * least < found.sigma[0] <= least
    assert found.rows == design(sigma_min=found.sigma[0], delta="0.32", shape=shape).rows
    for matrix in tensors.values():
        outputs = np.linalg.svd(matrix_iterate(matrix, found.schedule), compute_uv=False)
        assert abs(outputs - 1).max() <= 0.32


def test_a_target_does_not_chase_noise():
    low_rank = np.random.default_rng(0).normal(size=(9, 2)) @ np.array([[1, 2, 3], [3, 0, -1.0]])
    assert covering_sigma_min(read_spectra(low_rank)) == Fraction("0.08")
    assert covering_sigma_min(read_spectra(np.diag([1, 2.05e-6, 1e-7]))) == Fraction("2e-6")

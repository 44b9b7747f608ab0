import pickle
from dataclasses import replace
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import evaluate

from intervalns import InputError, certify, load_schedule
from intervalns.commands.matrix import matrix
from intervalns.dense.float64 import matrix_iterate
from intervalns.model.kernels import CodeKernel, find_kernel
from intervalns.model.program import Builder, Stage

MP = mpmath.mp.clone()
MP.dps = 60

GAUSSIAN = np.random.default_rng(0).normal(size=(24, 96))


def one(values, *schedule, **options):
    (only,) = matrix(values, *schedule, **options).matrices
    return only


def muon_error(sigma):
    return abs(evaluate(load_schedule(), Fraction(sigma)) - 1)


@settings(max_examples=30)
@given(
    st.tuples(st.integers(1, 5), st.integers(1, 5)),
    st.integers(0, 2**32),
    st.integers(0, 6),
    st.sampled_from(["muon", "quintic", "polar-express-nanogpt"]),
)
def test_the_bound_holds_and_the_measurement_is_near_the_truth(shape, seed, decades, name):
    values = np.random.default_rng(seed).normal(size=shape) * np.logspace(0, -decades, shape[1])
    exact = MP.matrix(values.tolist())
    sigmas = MP.svd_r(exact / MP.mnorm(exact, "f"), compute_uv=False)
    outputs = [evaluate(load_schedule(name), sigma) for sigma in sigmas]
    truth = max(abs(output - 1) for output in outputs)
    result = one(values, name)
    low, high = (MP.mpf(end.numerator) / end.denominator for end in result.outputs)
    assert low <= min(outputs) <= max(outputs) <= high
    mean_square = sum((output - 1) ** 2 for output in outputs) / len(outputs)
    assert result.rms_error == pytest.approx(float(MP.sqrt(mean_square)), abs=1e-8)
    assert truth <= MP.mpf(result.polar_error.numerator) / result.polar_error.denominator
    assert result.measured_error == pytest.approx(float(truth), abs=1e-8)


def test_a_gaussian_has_about_three_percent_unserved_and_a_tight_bound():
    values = np.random.default_rng(0).normal(size=(1024, 1024))
    report = matrix(values)
    (result,) = report.matrices
    sigmas = np.linalg.svd(values / np.linalg.norm(values), compute_uv=False)
    below = int((sigmas < float(report.served.sigma)).sum())
    assert result.unserved == (below, below)
    assert 0.025 < below / 1024 < 0.035
    assert 0 <= result.polar_error - result.measured_error < 1e-7


@pytest.mark.parametrize("flip", [np.array, np.transpose])
def test_zero_rows_give_a_bound_against_the_partial_isometry(flip):
    values = np.zeros((9, 4))
    values[[2, 7], :3] = [[1, 2, 2], [2, 1, -2]]
    result = one(flip(values))
    assert (result.rank, result.sigma_min, result.leading_error) == ((2, 2), (0, 0), None)
    truth = np.linalg.norm(matrix_iterate(values) - values / 3, 2)
    assert result.measured_error == pytest.approx(truth)
    assert 0 <= result.polar_error - truth < 1e-7


def test_an_uncertain_rank_gives_both_bounds():
    result = one(np.ones((3, 4)))
    assert (result.rank, result.polar_error) == ((1, 3), 1)
    assert 0 <= result.leading_error - muon_error(1) < 1e-7
    assert result.measured_error == pytest.approx(float(muon_error(1)))
    assert result.rms_error == pytest.approx(np.sqrt((float(muon_error(1)) ** 2 + 2) / 3))


def test_a_diverging_schedule_has_no_bound():
    report = matrix(GAUSSIAN, coeffs="3,1", steps=30, dtype="fp16")
    (result,) = report.matrices
    assert (report.served, report.budget.holds, result.unserved, result.polar_error) == (None,) * 4
    assert result.measured_error == result.rounded.step_errors[-1] == np.inf


def test_no_tensor_stops_the_report_on_the_rest():
    reasons = {
        "1-D": np.ones(3),
        "0-D": 2.0,
        "all zero": np.zeros((2, 2)),
        "NaN": [[1, np.nan]],
        "infinite": [[1, -np.inf]],
        "no entries": np.ones((0, 3)),
        "complex": [[1j]],
        "bool": [[True]],
        "2^53": [[2**53 + 1]],
        "object": None,
    }
    report = matrix({**reasons, "fine": GAUSSIAN})
    assert [each.name for each in report.matrices] == ["fine"]
    assert [each.name for each in report.skipped if each.name in each.reason] == list(reasons)
    assert pickle.loads(pickle.dumps(report)) == report


def test_a_conv_filter_is_flattened_unless_it_is_called_a_stack():
    filters = GAUSSIAN.reshape(24, 6, 4, 4)
    assert one(filters).spectrum == one(GAUSSIAN).spectrum
    stacked = np.stack([GAUSSIAN, 0 * GAUSSIAN, GAUSSIAN**3])
    report = matrix({"experts": stacked}, stack=True)
    assert [each.name for each in report.matrices] == ["experts[0]", "experts[2]"]
    assert report.matrices[1].spectrum == one(GAUSSIAN**3).spectrum


def test_only_chooses_by_name_and_progress_counts_the_chosen():
    told = []
    report = matrix(
        dict.fromkeys(["a.w", "b.w", "b.x"], GAUSSIAN), only="*.w", progress=told.append
    )
    assert [each.name for each in report.matrices] == ["a.w", "b.w"]
    assert told[-1] == "matrix 2 of 2: certifying muon"


def test_patterns_add_up_and_each_must_choose_something():
    tensors = dict.fromkeys(["a.w", "b.w", "b.x", "c"], GAUSSIAN)
    report = matrix(tensors, only=["b.*", "*.w"])
    assert [each.name for each in report.matrices] == ["a.w", "b.w", "b.x"]
    with pytest.raises(InputError, match=r"no tensor named like 'd'.*'a\.w'"):
        matrix(tensors, only=["c", "d"])


def test_progress_counts_the_matrices_of_a_stack():
    told = []
    tensors = {"experts": GAUSSIAN.reshape(3, 8, 96), "bias": np.ones(3), "w": GAUSSIAN}
    matrix(tensors, stack=True, progress=told.append)
    assert [line for line in told if line.endswith("singular values")] == [
        f"matrix {number} of 4: singular values" for number in (1, 2, 3, 4)
    ]


def test_step_errors_against_a_kernel_written_out_by_hand():
    def half(x):
        return x.astype(np.float16).astype(np.float64)

    start = np.diag([0.6, 0.8])
    x, errors = half(start), []
    for _ in range(3):
        exact = 1.5 * x - 0.5 * x**3
        x = half(1.5 * x - 0.5 * half(x * x) * x)
        errors.append(np.abs(x - exact).max())
    rounded = one(np.diag([3, 4]), "cubic", steps=3, dtype="fp16").rounded
    assert rounded.step_errors == pytest.approx(errors)
    assert rounded.input_error == pytest.approx(np.abs(half(start) - start).max())
    assert rounded.polar_error == pytest.approx(np.abs(x - np.eye(2)).max())
    assert rounded.rms_error == pytest.approx(np.sqrt(np.mean((np.diag(x) - 1) ** 2)))


def test_steps_in_the_gram_form_are_measured_together():
    start = GAUSSIAN / np.linalg.norm(GAUSSIAN)
    schedule = load_schedule("cubic", steps=2)
    step = find_kernel("unfused").stage(schedule.rows[0], "bf16")
    builder = Builder()
    result = "x"
    for _ in range(2):
        names = {"x": result}
        for index, (name, dtype, operands) in enumerate(step.program):
            result = builder.emit(name, dtype, *(names.get(each, each) for each in operands))
            names[f"t{index}"] = result
    stages = Stage((), ()), Stage(builder.program(), step.constants)
    together = replace(schedule, rows=schedule.rows * 2, kernel=CodeKernel("two", "bf16", stages))
    rounded = one(start, together, dtype="bf16").rounded
    assert rounded.step_errors[0] == 0 < rounded.step_errors[1] < 0.01
    assert (
        rounded.rms_error == one(start, schedule, dtype="bf16", kernel="unfused").rounded.rms_error
    )


def test_the_budget_is_what_the_schedule_tolerates():
    budget = matrix(GAUSSIAN, dtype="bf16", sigma_min="0.02", delta="0.4").budget
    for error, verdict in ((budget.holds, "proved"), (budget.fails, "refuted")):
        assert certify(sigma_min="0.02", delta="0.4", step_error=error).verdict == verdict


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delta": "0.3"}, "need `dtype`"),
        ({"kernel": "fused"}, "needs `dtype`"),
        ({"dtype": "fp8"}, "fp8"),
        ({"dtype": "bf16", "kernel": "nope"}, "nope"),
        ({"only": "x*"}, "no tensor named"),
        ({"poly": "0,1"}, "odd polynomial"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        matrix(GAUSSIAN, **options)

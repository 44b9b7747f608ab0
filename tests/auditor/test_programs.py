"""Random programs, and one-token faults in them: each verdict is held against really running it.

`PYTHONPATH=tests python tests/auditor/test_programs.py FIRST LAST` tries more seeds.
"""

import random
import re
import sys
import tempfile
from math import prod
from pathlib import Path

import numpy as np
import pytest
from auditor import programs
from support import evaluate, need_module

from intervalns import IntervalnsError, audit

pytestmark = pytest.mark.slow

SHAPES = (8, 64), (48, 12), (16, 16)


def really(text, matrix, dtype):
    """The program's output, with no part of intervalns involved. None if it raises."""
    torch, names = need_module("torch"), {}
    exec(text, names)
    kind = {"bf16": torch.bfloat16, "fp32": torch.float32, "fp64": torch.float64}[dtype]
    try:
        return names["ns"](torch.tensor(matrix, dtype=torch.float64).to(kind)).double().numpy()
    except (RuntimeError, NameError, TypeError, IndexError):
        return None


def is_wrong(matrix, output):
    """Not finite, of another shape, above 2, reversed, or with other singular vectors."""
    if output.shape != matrix.shape or not np.isfinite(output).all():
        return True
    if np.linalg.norm(output, 2, axis=(-2, -1)).max() > 2:
        return True
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    along = (left.mT @ output * right).sum(axis=-1)
    stray = np.linalg.norm(output - left * along[..., None, :] @ right)
    return (along[values > 0.01 * values.max()] < -0.01).any() or stray > 0.09


def rows_of(result):
    schedule = result.profile.schedule
    return [schedule.row(step) for step in range(schedule.steps)]


def bands_of(result):
    """Exact in floats, so they differ if one rounding does."""
    return {(floats.dtype, band.claim.band) for floats, band, _ in result.roundings}


def check_passed(text, result):
    """It is safe on ordinary matrices, and in float64 it applies the rows from the range stated."""
    rng, schedule = np.random.default_rng(0), result.profile.schedule
    for shape in SHAPES:
        for matrix in (np.zeros(shape), np.full(shape, 1e6), rng.normal(size=shape) * 1e-3):
            for dtype in ("bf16", "fp32"):
                output = really(text, matrix, dtype)
                assert output is None or np.linalg.norm(output, 2) < 2.5, (shape, dtype)
        left, _, right = np.linalg.svd(rng.normal(size=shape), full_matrices=False)
        values = np.array([*np.geomspace(3e4, 100, min(shape) - 1), 1e-3])
        exact = re.sub(r"bfloat16|half|float", "double", text)
        if (output := really(exact, left * values @ right, "fp64")) is None:
            continue
        ends = left.T @ output @ right.T
        slope = float(prod(row[0] for row in rows_of(result)))
        starts = values * ends[-1, -1] / slope / values[-1]
        if all(finding.code != "rescaled" for finding in result.findings):
            assert 0 < starts[0] <= result.profile.sigma[1] * 1.001
            np.testing.assert_allclose(ends, np.diag(evaluate(schedule, starts)), atol=1e-3)


def check_failed(text, result):
    """An error's input really goes wrong, or for an error in the figures, ends far from 1."""
    error = result.findings[0]
    assert error.severity == "error" and error.line
    matrix, dtype = np.ones((1, 1)), "fp32"
    if error.code != "norms":
        matrix, dtype = np.array(error.example.entries, float), error.example.dtype
    output = really(text, matrix, dtype)
    assert output is not None
    if not is_wrong(matrix, output):
        assert error.code in ("no-effect", "extra-steps", "norms"), error
        assert abs(np.linalg.svdvals(output) - 1).max() > 0.3


def verdicts(text, folder):
    """The audit of the program, traced and read. Each is checked, and they must not conflict."""
    path = Path(folder, "program.py")
    path.write_text(text)
    traced = audit(run=f"{path}:ns")
    try:
        results = traced, audit(f"{path}:ns")
    except IntervalnsError:
        assert not traced.passed
        results = (traced,)
    decided = [result for result in results if result.verdict != "undecided"]
    for result in decided:
        if result.subject and result.subject.how != "measured":
            (check_passed if result.passed else check_failed)(text, result)
    assert len({result.verdict for result in decided}) <= 1
    return results


def check_sound(seed, folder):
    text, rows = programs.sound(random.Random(seed))
    traced, read = verdicts(text, folder)
    assert bands_of(traced) == bands_of(read), text
    for result in (traced, read):
        assert (result.verdict, result.scope) == ("passed", "iteration"), text
        assert rows_of(result) == rows, text


def faulty(seed):
    source = random.Random(seed)
    return programs.faulty(source, programs.sound(source).text)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    need_module("torch")
    monkeypatch.setattr(sys, "path", [*sys.path])
    return tmp_path


@pytest.mark.parametrize("seed", range(8))
def test_a_sound_program_passes_with_its_rows(seed, folder):
    check_sound(seed, folder)


def test_no_verdict_on_a_faulty_program_is_false(folder):
    found = [verdicts(faulty(seed), folder)[0].verdict for seed in range(30)]
    assert found.count("failed") > 10


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for each in range(*map(int, sys.argv[1:3])):
            check_sound(each, scratch)
            print(each, *(result.verdict for result in verdicts(faulty(each), scratch)))

"""Designs on fresh samples of dense matrices, beside the schedules that people ship."""

from functools import cache

import numpy as np
import pytest
from search.design.designs import FUSED, ROW, TABLE, designed

from intervalns import load_schedule
from intervalns.dense import evaluator
from intervalns.dense.evaluator import cast
from intervalns.dense.patterns import normalised, pattern
from intervalns.model.kernels import KERNELS
from intervalns.readers.options import floats

pytestmark = pytest.mark.slow

SIZES = 16, 64, 256, 1024
SAMPLE = 200_000
MUON, NANOGPT = (load_schedule("muon"), 1), (load_schedule("polar-express-nanogpt"), 1.02)


def stages(schedule, kernel):
    return [
        floats("bf16", kernel).stage(schedule, schedule.index(k)) for k in range(schedule.steps)
    ]


@cache
def failures(schedule, norm_factor, kernel, size):
    """How many matrices of the Kronecker family pass 2. The designer has not seen them."""
    random, family = np.random.default_rng(size), pattern("kronecker", (size, size))
    plus = random.uniform(1, 2, SAMPLE)
    spread = random.normal(size=SAMPLE) * random.random(SAMPLE) * size**0.5
    diagonal = plus * np.where(random.random(SAMPLE) < 0.5, 1, spread)
    entries = cast([diagonal, plus, plus * random.uniform(-1.2, 1, SAMPLE)], "bf16")
    x = normalised(family, entries, "bf16", norm_factor)
    return (family.greatest(family.after(stages(schedule, kernel), x)) > 2).sum()


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("kernel", ["fused", "unfused"])
def test_the_default_table_is_sturdier_than_what_is_shipped(kernel, size):
    ours = failures(designed(**TABLE).schedule, 1, kernel, size)
    assert ours <= failures(*NANOGPT, kernel, size)
    if kernel == "fused" or size <= 64:
        assert ours <= failures(*MUON, kernel, size)


@pytest.mark.parametrize("size", SIZES)
def test_the_fused_table_and_the_row(size):
    ours = failures(designed(**FUSED).schedule, 1, "fused", size)
    assert 5 * ours <= failures(*NANOGPT, "fused", size)
    for row in (designed(**ROW), designed(**ROW, format="torch")):
        assert failures(row.schedule, 1, "fused", size) == 0


def test_the_sample_is_one_that_breaks_schedules():
    assert failures(*MUON, "fused", 1024) > 100
    assert failures(*NANOGPT, "unfused", 16) > 500


def plain_matrices():
    """Whole matrices, with no use of the patterns: alpha I + beta J, circulants, and low rank."""
    random, count = np.random.default_rng(0), 1500
    for shape in [(2, 2), (4, 8), (16, 16)]:
        alpha, beta = random.normal(size=(2, count, 1, 1))
        yield 3 * alpha * np.eye(*shape) + beta
    first_rows = random.normal(size=(count, 16)) + random.normal(size=(count, 1))
    yield first_rows[:, (np.arange(16) - np.arange(16)[:, None]) % 16]
    for rank in 1, 2:
        yield random.normal(size=(count, 3, rank)) @ random.normal(size=(count, rank, 4))


def greatest_output(schedule, kernel):
    greatest = 0
    for matrices in plain_matrices():
        x = evaluator.cast(matrices, "bf16")
        x = evaluator.cast(
            x / evaluator.cast(np.linalg.norm(x, axis=(1, 2), keepdims=True), "bf16"), "bf16"
        )
        for stage in stages(schedule, kernel):
            x = evaluator.step(x, stage)
        greatest = max(
            greatest, np.linalg.norm(np.nan_to_num(x, nan=1e9).astype(float), 2, (1, 2)).max()
        )
    return greatest


@pytest.mark.parametrize("kernel", [name for name in KERNELS if name != "fused-gpu"])
@pytest.mark.parametrize(
    "asked", [TABLE, ROW, {"steps": 3}, {"steps": 2, "constant": True}], ids=str
)
def test_no_default_design_passes_2_on_plain_matrices(asked, kernel):
    assert greatest_output(designed(**asked).schedule, kernel) < 2


def test_the_margin_is_what_keeps_plain_matrices_near_the_band():
    assert greatest_output(designed(**FUSED).schedule, "fused") < 1.2
    assert greatest_output(designed(**TABLE, ideal=True).schedule, "fused") > 2

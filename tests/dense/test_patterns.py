"""The few numbers of a pattern against whole matrices, and the count of FLOPs."""

from fractions import Fraction

import numpy as np
import pytest

from intervalns import InputError, load_schedule
from intervalns.dense import evaluator
from intervalns.dense.frailty import frailty
from intervalns.dense.patterns import Sample, drawn
from intervalns.model.flops import flops, read_shape
from intervalns.model.kernels import KERNELS, CodeKernel
from intervalns.model.schedule import Schedule
from intervalns.readers.options import floats

K = 2 * np.eye(4, dtype=int) - 1
SQUARES = [1, 3, 4, 9, 10, 12]
KINDS = {
    ("kronecker", (16, 16)): lambda i, j: 0 if i == j else 1 + (np.kron(K, K)[i, j] < 0),
    ("paley", (13, 13)): lambda i, j: 0 if i == j else 2 - ((i - j) % 13 in SQUARES),
    ("circulant", (6, 6)): lambda i, j: min(abs(i - j), 6 - abs(i - j)),
    ("identity-plus-ones", (5, 5)): lambda i, j: int(i != j),
    ("identity-plus-ones", (3, 7)): lambda i, j: int(i != j) + (j >= 3),
}


@pytest.mark.parametrize(("family", "shape"), KINDS)
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dtype", ["bf16", "fp16"])
def test_a_pattern_follows_the_whole_matrix(family, shape, kernel, dtype):
    sample = Sample(family, shape, 40)
    kinds = np.array(
        [[KINDS[family, shape](i, j) for j in range(shape[1])] for i in range(shape[0])]
    )
    stage = KERNELS[kernel].stage((Fraction("3.4"), Fraction("-4.7"), Fraction("2.03")), dtype)
    x = drawn(sample, dtype, 1.0)[1]
    assert np.linalg.norm(x.T[:, kinds], axis=(1, 2)) == pytest.approx(1, abs=0.01)
    after = sample.pattern.after([stage], x)
    whole = after.T[:, kinds]
    assert (evaluator.step(x.T[:, kinds], stage) == whole).mean() > 0.98
    assert sample.pattern.greatest(after) == pytest.approx(np.linalg.norm(whole, 2, (1, 2)))


def test_muon_holds_out_longer_when_fused_and_the_classical_quintic_for_good():
    def found(name, kernel):
        return frailty(load_schedule(name), floats("bf16", kernel), Fraction(1))

    assert found("muon", "unfused").size <= 64 < 256 < found("muon", "fused").size
    assert found("quintic", "fused") is None


def test_flops():
    cubics, quintics = load_schedule("cubic", steps=7), load_schedule("muon")
    assert flops(quintics, (3072, 768)) == 5 * 2 * (2 * 768**2 * 3072 + 768**3)
    assert flops(cubics, (768, 3072)) == 7 * 2 * 2 * 768**2 * 3072


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_program_costs_what_horners_rule_does(kernel):
    schedule = Schedule(((Fraction(2),) * 3, (Fraction(2),) * 5), 3, "cycle")
    stages = tuple(KERNELS[kernel].stage(row, "bf16") for row in schedule.rows)
    assert flops(schedule, (7, 3), CodeKernel("mine", "bf16", stages)) == flops(schedule, (3, 7))


@pytest.mark.parametrize("shape", ["768x3072", " 768 X 3072", "768\u00d73072", (768, 3072)])
def test_shapes(shape):
    assert read_shape(shape) == (768, 3072)


@pytest.mark.parametrize("shape", ["768", "0x5", "2x3x4", "ax2", "2.5x2", 7, (1, 2, 3), "", "-1x2"])
def test_bad_shapes(shape):
    with pytest.raises(InputError, match="`shape`"):
        read_shape(shape)

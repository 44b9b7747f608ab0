"""The emulation beside the real torch and optax."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from search.floats import survey
from search.floats.cases import ARITHMETICS, TIE_INPUT, TIE_ROW, dense_step, name, rows, same
from support import need_module

from intervalns import certify, load_schedule
from intervalns.dense import evaluator
from intervalns.readers.options import floats as in_floats
from intervalns.render.reproduction import reproduction
from intervalns.search.floats.diagonal import Diagonal

pytestmark = pytest.mark.slow

ON_CPU = [a for a in ARITHMETICS if a.kernel.name != "fused-gpu"]


def need(arithmetic):
    need_module("optax" if arithmetic.kernel.name == "optax" else "torch")


# Up to 16 x 16 torch multiplies in its own code. Beyond, it may call oneDNN, whose treatment of
# subnormals depends on the processor; op by op, XLA has no roundings to fuse.
@pytest.mark.parametrize("arithmetic", ON_CPU, ids=name)
@pytest.mark.parametrize("schedule", survey.SCHEDULES)
def test_every_representable_input(arithmetic, schedule):
    need(arithmetic)
    compared, found = survey.mismatches(load_schedule(schedule), arithmetic, 16)
    assert compared > 31_000
    assert found == []


@pytest.mark.parametrize("arithmetic", ON_CPU, ids=name)
@pytest.mark.parametrize("coeffs", ["0,1,-1", "1,0,1", "1e-40,1e38,-7e4", "-1e30,1e-39,0"])
def test_zero_tiny_and_huge_coefficients(arithmetic, coeffs):
    need(arithmetic)
    assert survey.mismatches(load_schedule(coeffs=coeffs, steps=1), arithmetic, 16)[1] == []


@pytest.mark.parametrize(
    ("dtype", "in_all", "finite"), [("bf16", 17_160, 1_928), ("fp16", 11_705, 25)]
)
def test_the_gpu_kernel_differs_from_the_cpu_as_an_h200_did(monkeypatch, dtype, in_all, finite):
    """The counts are those of docs/rounding.md. The emulation stands in for the GPU here."""

    def emulated(diagonals, row, arithmetic, device):
        machine = Diagonal(load_schedule(row), in_floats(dtype, "fused-gpu"))
        return np.array(machine.step(0, diagonals.ravel().tolist()))

    monkeypatch.setattr(survey, "torch_step", emulated)
    results = [
        survey.mismatches(load_schedule(s), in_floats(dtype, "fused"), 1) for s in survey.SCHEDULES
    ]
    found = [case for _, cases in results for case in cases]
    assert (len(found), sum(np.isfinite(case[1:]).any() for case in found)) == (in_all, finite)


def test_the_survey_tells_kernels_apart(monkeypatch):
    need_module("torch")
    monkeypatch.setattr(survey, "original_muon", survey.parenthesised)
    assert survey.mismatches(load_schedule(steps=1), in_floats("bf16", "unfused"), 16)[1]


def test_torch_rounds_the_multiply_add_once():
    need_module("torch")
    result = survey.torch_step([[TIE_INPUT]], TIE_ROW, in_floats("bf16", "fused"), "cpu")
    assert result.item() == 2.0**-40 * (1 + 2.0**-7)


@pytest.mark.parametrize("arithmetic", ON_CPU, ids=name)
@settings(max_examples=40)
@given(
    table=st.lists(rows | st.just((3.4445, -4.775, 2.0315)), min_size=1, max_size=3),
    steps=st.integers(1, 7),
    extend=st.sampled_from(["cycle", "repeat-last"]),
    sigma=st.sampled_from([2.0**-130, 2.0**-20, 0.01, 0.7, 3, 300]),
)
def test_the_snippet_prints_the_witness(arithmetic, table, steps, extend, sigma):
    torch = need_module("torch")
    decision = certify(
        table,
        steps=steps,
        extend=extend,
        sigma_min=sigma * 0.9 if arithmetic.dtype == "bf16" or sigma > 1e-9 else 0,
        sigma_max=sigma,
        band=(0.1, 0.1),
        dtype=arithmetic.dtype,
        kernel=arithmetic.kernel.name,
    )
    witness, printed = decision.witness, []
    snippet = reproduction(decision.claim, witness)
    try:
        exec(snippet, {"print": printed.append})
    finally:
        torch.set_flush_denormal(False)
    value = float(witness.value if isinstance(witness.value, str) else witness.value[0])
    assert same(printed[0], value)
    assert snippet.endswith(f"# {value}")


@pytest.mark.parametrize("arithmetic", [a for a in ON_CPU if a.kernel.name != "optax"], ids=name)
def test_a_dense_step_is_torchs_but_for_the_order_of_sums(arithmetic):
    torch = need_module("torch")
    x = evaluator.cast(np.random.default_rng(0).normal(size=(12, 16)) / 8, arithmetic.dtype)
    row = (3.4445, -4.775, 2.0315)
    matrix = torch.tensor(x).to(getattr(torch, survey.NAMES[arithmetic.dtype]))
    [theirs] = survey.torch_steps([matrix], row, arithmetic.kernel.name)
    assert np.mean(dense_step(x, row, arithmetic) == theirs.float().numpy()) > 0.8

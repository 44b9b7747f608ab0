"""The prover's floats, the checker's integers and numpy's arrays are three separate emulations."""

import math
from fractions import Fraction
from itertools import islice

import ml_dtypes
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from search.floats.cases import ARITHMETICS, TIE_INPUT, TIE_ROW, dense_step, name, rows, same

from intervalns import InputError, load_schedule
from intervalns.checker import floats, programs, rounding
from intervalns.dense import evaluator
from intervalns.model.formats import FORMATS
from intervalns.model.schedule import Schedule
from intervalns.readers.options import floats as in_floats
from intervalns.search.floats.diagonal import Diagonal, orbits

TYPES = {"bf16": ml_dtypes.bfloat16, "fp16": np.float16}
EVERYTHING = (Fraction(0), Fraction(2**128))


def numbers(dtype):
    """Every finite number of the dtype from 0 up, by its bit pattern."""
    infinity = int(np.array(np.inf, TYPES[dtype]).view(np.uint16))
    return np.arange(infinity, dtype=np.uint16).view(TYPES[dtype]).astype(float)


NUMBERS = {dtype: numbers(dtype) for dtype in TYPES}


def in_units(x, units=floats.ONE):
    return int(Fraction(x) * units) if math.isfinite(x) else x


def three_steps(row, arithmetic, x):
    """One step of x by the prover, by the checker and on a 1 x 1 array."""
    [proved] = Diagonal(Schedule((row,), 1), arithmetic).step(0, [x])
    kernel, padded = arithmetic.kernel, [*row, Fraction(0), Fraction(0)][: max(len(row), 3)]
    stage = programs.Stage(programs._kernel(kernel.name, arithmetic.dtype, len(padded)), padded)
    [checked] = floats.run(stage, kernel.flushes, {in_units(x)})
    return proved, checked / floats.ONE, dense_step(np.array([[x]]), row, arithmetic).item()


@pytest.mark.parametrize("dtype", TYPES)
def test_rounding_at_and_beside_every_tie(dtype):
    low = NUMBERS[dtype]
    ties = ((low + np.append(low[1:], 2 * low[-1] - low[-2])) / 2).astype(np.float32)
    cases = np.concatenate([low, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    cases = np.concatenate([cases, -cases, [np.inf, -np.inf]])
    with np.errstate(over="ignore"):
        expected = cases.astype(np.float32).astype(TYPES[dtype]).astype(float).tolist()
    assert FORMATS[dtype].nearest(cases.tolist()) == expected
    nearest = rounding.rounding(rounding.FORMATS[dtype], -298)
    scaled = [int(x) if math.isfinite(x) else x for x in np.ldexp(cases, 298).tolist()]
    assert [nearest(n) / floats.ONE for n in scaled] == expected


@pytest.mark.parametrize("dtype", TYPES)
@given(data=st.data())
@example(data=None)
def test_the_inputs_are_the_numbers_in_range(dtype, data):
    every, sigma = NUMBERS[dtype], EVERYTHING
    if data:
        first = data.draw(st.integers(1, len(every) - 30))
        every = every[first - 1 : first + 30]
        nudges = st.sampled_from([0, Fraction(1, 10**99), Fraction(-1, 10**99)])
        sigma = tuple(Fraction(every[i]) + data.draw(nudges) for i in (1, -2))
    expected = [x for x in every.tolist() if sigma[0] <= x <= sigma[1]]
    assert FORMATS[dtype].numbers_in(sigma) == expected
    checked = floats.inputs(dtype, sigma)
    assert checked == set(map(in_units, expected))


@pytest.mark.parametrize("arithmetic", ARITHMETICS, ids=name)
@given(row=rows, data=st.data())
@pytest.mark.slow
def test_the_emulations_agree(arithmetic, row, data):
    every = NUMBERS[arithmetic.dtype]
    chosen = every[data.draw(st.integers(0, 2999)) :: 3000].tolist()
    for x in (*chosen, -chosen[5], every[1].item(), math.inf, -math.inf, math.nan):
        proved, checked, measured = three_steps(row, arithmetic, x)
        assert same(proved, checked)
        assert same(proved, measured)


def test_the_multiply_add_rounds_once():
    twice = evaluator.cast(np.array(TIE_ROW[0] * TIE_INPUT + TIE_INPUT**3), "bf16").item()
    results = three_steps(tuple(map(Fraction, TIE_ROW)), in_floats("bf16", "fused"), TIE_INPUT)
    assert twice == 2.0**-40
    assert results == (2.0**-40 * (1 + 2.0**-7),) * 3


def test_a_coefficient_passes_through_float64_and_float32():
    # Each rounding meets a tie that the one before it made, and goes down to the even side.
    a = 1 + Fraction(1, 2**8) + Fraction(1, 2**24) + Fraction(1, 2**53)
    for kernel in ("fused", "unfused", "optax"):
        arithmetic = in_floats("bf16", kernel)
        assert three_steps((a,), arithmetic, 1.0) == (1.0,) * 3
        assert three_steps((-a,), arithmetic, 1.0) == (-1.0,) * 3
        assert three_steps((a + Fraction(1, 10**200),), arithmetic, 1.0) == (1 + 2.0**-7,) * 3


@pytest.mark.parametrize("arithmetic", ARITHMETICS, ids=name)
@given(row=st.lists(st.integers(-2, 2), min_size=1, max_size=4), x=st.sampled_from([0.5, 1, 2]))
def test_without_rounding_a_row_is_its_polynomial(arithmetic, row, x):
    expected = sum(c * x ** (2 * i + 1) for i, c in enumerate(row))
    if evaluator.cast(np.array(expected), arithmetic.dtype) == expected:
        assert three_steps(tuple(map(Fraction, row)), arithmetic, float(x)) == (expected,) * 3


def test_orbits_keep_their_order_and_end_with_the_table():
    arithmetic, sigma = in_floats("bf16", "unfused"), (Fraction(1, 4), Fraction(1))
    schedule = load_schedule("you-5", steps=2)
    stages = list(orbits(schedule, sigma, arithmetic))
    assert len(stages) == 6
    assert stages[0] == [x for x in NUMBERS["bf16"] if 0.25 <= x <= 1]
    x = np.diag(stages[0])
    for row, values in zip(schedule.rows, stages[1:], strict=True):
        x = dense_step(x, row, arithmetic)
        assert np.array_equal(x, np.diag(values))
    assert len(list(islice(orbits(load_schedule(), sigma, arithmetic), 50))) == 50


@pytest.mark.parametrize(("options", "least"), [({"poly": "0,1"}, 0), ({}, -1)])
def test_orbits_are_of_singular_values(options, least):
    sigma = Fraction(least), Fraction(1)
    with pytest.raises(InputError, match="odd rows"):
        next(orbits(load_schedule(**options), sigma, in_floats("bf16", "fused")))


@pytest.mark.parametrize("arithmetic", ARITHMETICS, ids=name)
@pytest.mark.parametrize("schedule", ["cubic", "muon", "classical-9"])
def test_a_dense_step_is_near_the_exact_one(arithmetic, schedule):
    x = np.random.default_rng(0).normal(size=(12, 20))
    x = evaluator.cast(x / np.linalg.norm(x, 2), arithmetic.dtype)
    row = load_schedule(schedule).row(0)
    u, s, vt = np.linalg.svd(x.astype(float), full_matrices=False)
    expected = u * sum(float(c) * s ** (2 * i + 1) for i, c in enumerate(row)) @ vt
    result = dense_step(x, row, arithmetic)
    assert (
        0 < np.linalg.norm(result - expected, 2) < 8 * ml_dtypes.finfo(TYPES[arithmetic.dtype]).eps
    )
    assert np.array_equal(result, evaluator.cast(result, arithmetic.dtype))
    assert np.array_equal(dense_step(x.T, row, arithmetic), result.T)

import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cache
from itertools import product

import mpmath
import numpy as np
import pytest
from support import evaluate

from intervalns import InputError, audit, certify
from intervalns.commands.design import design
from intervalns.model.kernels import KERNELS
from intervalns.model.schedule import Schedule, step_products
from intervalns.results.design import Unattainable
from intervalns.search.design.decimals import rounded_row
from intervalns.search.design.noise import Noise, noisy_range
from intervalns.search.design.uncertified_floor import least_delta
from intervalns.search.floats.diagonal import orbits
from intervalns.sources.options import floats as in_floats
from intervalns.uncertified import dense

designed = cache(design)
TABLE = {"sigma_min": "1e-3", "steps": 5}
ROW = {"sigma_min": "0.002", "steps": 5, "constant": True}


def holds(found, delta, sigma_max="1.01", **arithmetic):
    claim = {"sigma_min": found.sigma[0], "sigma_max": sigma_max, "delta": delta, **arithmetic}
    return certify(coeffs=found.rows, steps=found.steps, **claim).verdict == "proved"


def test_the_default_table():
    assert holds(designed(**TABLE), "0.125")
    assert holds(designed(**TABLE), "0.125", dtype="bf16")


def test_the_default_row():
    assert len(designed(**ROW).rows) == 1
    assert holds(designed(**ROW), "0.195")
    assert holds(designed(**ROW), "0.2", dtype="bf16")


def test_less_margin_buys_a_narrower_row():
    thin = design(**ROW, margin="0.2")
    assert holds(thin, "0.19")
    assert holds(thin, "0.195", dtype="bf16")


@pytest.mark.parametrize(("sigma_min", "delta"), [("1e-3", "0.3392"), ("0.01", "0.0304")])
def test_ideal_rows(sigma_min, delta):
    assert holds(design(sigma_min=sigma_min, constant=True, ideal=True), delta, sigma_max=1)


@pytest.mark.parametrize(
    "asked",
    [
        {"steps": 5},
        {"steps": 6},
        {"steps": 7, "degree": 3},
        {"steps": 1},
        {"degree": "9,3,7,5", "sigma_min": "3e-4"},
        {"degree": 31, "steps": 2},
        {"steps": 25, "sigma_min": "1e-15"},
        {"steps": 3, "sigma_min": 2, "sigma_max": 100},
    ],
    ids=str,
)
def test_an_ideal_table_reaches_the_lower_bound(asked):
    found = design(ideal=True, **asked)
    assert found.bf16 is None
    assert found.least_delta <= found.delta[1] <= found.least_delta * (1 + Fraction(1, 10**6))


@pytest.mark.parametrize(
    "asked",
    [
        TABLE,
        ROW,
        {"steps": 12, "sigma_min": "1e-4"},
        {"steps": 9, "degree": 3},
        {"degree": (9, 7, 5, 3), "sigma_min": "0.003"},
        {"steps": 6, "kernel": "unfused"},
        {"steps": 7, "kernel": "optax"},
        {"steps": 7, "digits": 3},
        {"delta": "0.32", "headroom": "0.05"},
    ],
    ids=str,
)
def test_a_default_design_is_safe_and_does_what_it_says(asked):
    found, kernel = designed(**asked), asked.get("kernel", "fused")
    top = 1 + Fraction(asked.get("headroom", "0.01"))
    assert found.real.claim.sigma == found.bf16.claim.sigma == (found.sigma[0], top)
    assert found.bf16.claim.arithmetic == in_floats("bf16", kernel)
    findings = audit(found.schedule, sigma_min=found.sigma[0], kernel=kernel).findings
    assert [f for f in findings if f.severity != "note"] == []
    outputs = evaluate(found.schedule, np.geomspace(float(found.sigma[0]), float(top), 20_000))
    assert abs(outputs - 1).max() == pytest.approx(float(found.delta[1]), abs=1e-6)


def greatest_output(found, trials):
    """Over small dense matrices, whose roundings are too few to average out."""
    random, greatest = np.random.default_rng(0), 0
    for trial in range(trials):
        x = random.normal(size=(3, 1 + trial % 3)) @ random.normal(size=(1 + trial % 3, 4))
        x /= np.linalg.norm(x)
        for step in range(found.steps):
            x = dense.step(x, KERNELS["fused"].stage(found.schedule.row(step), "bf16"))
        greatest = max(greatest, np.linalg.norm(x, 2) if np.isfinite(x).all() else np.inf)
    return greatest


@pytest.mark.parametrize("asked", [TABLE, ROW], ids=str)
def test_the_margin_is_what_keeps_dense_matrices_near_the_band(asked):
    assert greatest_output(designed(**asked), 400) < 1.02 + designed(**asked).delta[1]
    assert greatest_output(design(**asked, ideal=True), 400) > 2


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("row", ["2.5,-2.4", "8.2,-23.6,17.1", "11.1,-62.3,112.5,-60.2"])
def test_the_noise_model_covers_the_kernel_without_much_to_spare(kernel, row):
    row = tuple(map(Fraction, row.split(",")))
    schedule = Schedule((row,), 1)
    values = orbits(schedule, (Fraction(1, 2), Fraction(1)), in_floats("bf16", kernel))
    x, rounded = np.array(next(values)), np.array(next(values))
    exact = evaluate(schedule, x)
    _, upper = noisy_range([*map(float, row)], x, Noise(KERNELS[kernel], 1), to_come=10)
    assert 0.2 < (abs(rounded - exact) / (upper - exact)).max() <= 1


@pytest.mark.parametrize("ideal", [False, True])
@pytest.mark.parametrize("asked", [{"steps": 30}, {"sigma_min": 1, "steps": 3}], ids=str)
def test_tables_settle_on_the_classical_quintic(asked, ideal):
    found = design(**asked, ideal=ideal)
    assert found.delta[1] < 1e-15
    assert found.rows[-1] == pytest.approx((1.875, -1.25, 0.375), abs=1e-12)


def test_rounding_is_part_of_the_search():
    short = design(ideal=True, digits=2)
    assert all(100 % c.denominator == 0 for row in short.rows for c in row)
    assert short.delta[1] < 0.12
    plainly = [[round(c, 2) for c in row] for row in design(ideal=True).rows]
    assert certify(coeffs=plainly, sigma_min="1e-3", delta="0.2").verdict == "refuted"


def test_rounding_near_a_point_keeps_the_value_there():
    row = tuple(map(Fraction, ("1.874", "-1.248", "0.374")))
    assert sum(round(c, 1) for c in row) != 1
    assert sum(rounded_row(row, (Fraction(1), Fraction(1)), 1)) == 1


@pytest.mark.parametrize("delta", ["0.32", "0.01"])
def test_the_cheapest_ideal_table_is_the_cheapest_of_all(delta):
    found = design(delta=delta, ideal=True)
    costs = [
        sum(map(step_products, degrees))
        for steps in range(1, 9)
        for degrees in product((3, 5), repeat=steps)
        if least_delta(degrees, found.sigma) <= Fraction(delta)
    ]
    assert found.schedule.products == found.least_products == min(costs)
    assert holds(found, delta, sigma_max=1)


def test_a_target_holds_in_bf16_too():
    found = design(delta="0.05", degree=5)
    assert found.degrees == (5,) * 6
    assert holds(found, "0.05")
    assert holds(found, "0.05", dtype="bf16")


def test_a_target_for_a_single_row_takes_the_fewest_steps_found():
    assert design(sigma_min="0.1", delta="0.2", constant=True, ideal=True).steps == 2


@pytest.mark.parametrize(
    ("asked", "attainable"),
    [
        ({"steps": 5, "delta": "0.1", "ideal": True}, "below 0.1134484"),
        ({"steps": 5, "delta": "0.12"}, "has delta 0.124"),
        ({"delta": 0}, "down to delta = 1e-30"),
        ({"sigma_min": 0}, "delta is 1"),
    ],
)
def test_an_impossible_request_says_what_is_attainable(asked, attainable):
    with pytest.raises(Unattainable, match=attainable):
        design(**asked)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"degree": 4}, "odd"),
        ({"degree": 257}, "degree"),
        ({"degree": []}, "degrees"),
        ({"degree": "5,3", "steps": 3}, "one for each"),
        ({"degree": "5,3", "constant": True}, "one degree"),
        ({"steps": 101}, "steps"),
        ({"digits": 0}, "digits"),
        ({"headroom": "1.01"}, "0.01 means"),
        ({"margin": -1}, "margin"),
        ({"kernel": ""}, "kernel"),
        ({"kernel": "fused", "ideal": True}, "`ideal`"),
        ({"delta": -1}, "negative"),
        ({"sigma_min": -1}, "`sigma_min`"),
        ({"sigma_max": "1e9"}, "`sigma_max`"),
    ],
)
def test_bad_input_names_its_cause(asked, cause):
    with pytest.raises(InputError, match=cause):
        design(**asked)


def test_designs_repeat_across_threads_and_pickle():
    with mpmath.workdps(7), ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda steps: design(steps=steps), [8, 9, 8]))
        assert mpmath.mp.dps == 7
    assert results[0] == results[2] == pickle.loads(pickle.dumps(design(steps=8)))

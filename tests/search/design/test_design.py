import decimal
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from search.design.designs import FUSED, ROW, TABLE, designed
from support import evaluate

from intervalns import InputError, audit, certify, check, load_schedule
from intervalns.commands.design import design
from intervalns.model.claims import TableFloorClaim
from intervalns.model.flops import flops
from intervalns.model.kernels import KERNELS
from intervalns.model.schedule import step_products
from intervalns.readers.options import floats as in_floats
from intervalns.results.design import Unattainable
from intervalns.search.design.table import rounded_row
from intervalns.search.optimality import tables


def holds(found, delta, sigma_max="1.01", **arithmetic):
    claim = {"sigma_min": found.sigma[0], "sigma_max": sigma_max, "delta": delta, **arithmetic}
    return certify(coeffs=found.rows, steps=found.steps, **claim).verdict == "proved"


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_default_table(kernel):
    assert holds(designed(**TABLE), "0.2")
    assert holds(designed(**TABLE), "0.22", dtype="bf16", kernel=kernel)


@pytest.mark.slow
def test_one_kernel_allows_a_narrower_table():
    assert holds(designed(**FUSED), "0.141")


def test_the_default_row():
    assert len(designed(**ROW).rows) == 1
    assert holds(designed(**ROW), "0.25")
    assert holds(designed(**ROW, format="torch"), "0.25")


@pytest.mark.slow
def test_less_margin_buys_a_narrower_band():
    assert holds(design(**ROW, margin="0.2", kernel="fused"), "0.205")
    assert holds(design(**TABLE, margin=0), "0.135")


@pytest.mark.parametrize(("name", "asked"), [("intervalns-5", TABLE), ("intervalns-constant", ROW)])
def test_the_digits_are_those_of_the_catalogue_on_every_installation(name, asked):
    assert designed(**asked).rows == load_schedule(name).rows


def test_a_row_of_higher_degree_is_the_best_found():
    found = design(sigma_min="0.002", steps=4, degree=7, constant=True, ideal=True)
    assert holds(found, "0.2", sigma_max=1)
    assert isinstance(found.floor.claim, TableFloorClaim)


@pytest.mark.parametrize(("sigma_min", "delta"), [("1e-3", "0.3392"), ("0.01", "0.0304")])
def test_ideal_rows(sigma_min, delta):
    found = design(sigma_min=sigma_min, constant=True, ideal=True)
    assert holds(found, delta, sigma_max=1)
    assert 0 <= found.delta[1] - found.least_delta < 1e-5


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
@pytest.mark.slow
def test_a_default_design_is_safe_and_does_what_it_says(asked):
    found, kernel = designed(**asked), asked.get("kernel", "fused")
    top = 1 + Fraction(asked.get("headroom", "0.01"))
    assert found.real.claim.sigma == found.bf16.claim.sigma == (found.sigma[0], top)
    assert found.bf16.claim.arithmetic == in_floats("bf16", kernel)
    findings = audit(found.schedule, sigma_min=found.sigma[0], kernel=kernel).findings
    assert [f for f in findings if f.severity != "note"] == []
    outputs = evaluate(found.schedule, np.geomspace(float(found.sigma[0]), float(top), 20_000))
    assert abs(outputs - 1).max() == pytest.approx(float(found.delta[1]), abs=1e-6)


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
        if (floor := tables.floor(degrees, found.sigma)) is None or floor.delta <= Fraction(delta)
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
        ({"steps": 5, "delta": "0.12"}, "has delta 0.1[89]"),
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
        ({"format": "jax"}, "`format` must be one of"),
        ({"format": "optax", "kernel": "fused"}, "does not round as fused"),
        ({"format": "optax", "sigma_max": "0.5"}, "can reach 1"),
        ({"format": "optax", "sigma_max": "200"}, "can reach 1"),
        ({"format": "timm", "degree": 7}, "takes 3 coefficients"),
        ({"format": "timm", "ideal": True}, "may blow up"),
        ({"shape": "768"}, "`shape`"),
        ({"tensors": np.eye(3), "sigma_min": "0.01"}, "chooses the input range"),
        ({"tensors": np.ones((2, 2, 2)), "stack": True, "format": "timm"}, "as a `stack`"),
        ({"only": "*.mlp.*"}, "`tensors`"),
        ({"delta": -1}, "negative"),
        ({"sigma_min": -1}, "`sigma_min`"),
        ({"sigma_max": "1e9"}, "`sigma_max`"),
    ],
)
def test_bad_input_names_its_cause(asked, cause):
    with pytest.raises(InputError, match=cause):
        design(**asked)


@pytest.mark.parametrize(
    "asked",
    [{"delta": "0.1"}, {"delta": "0.3", "constant": True}, {"sigma_min": 0}],
    ids=str,
)
def test_an_impossible_target_comes_with_its_proof(asked, tmp_path):
    with pytest.raises(Unattainable) as caught:
        design(steps=5, **asked, output=tmp_path)
    assert caught.value.floor.delta > Fraction(asked.get("delta", "0.99"))
    assert [each.verdict for each in check(tmp_path)] == ["proved"]


def test_a_shape_makes_flops_the_cost():
    wide, quintics = (768, 3072), flops(load_schedule("muon"), (768, 3072))
    gram = designed(delta="0.2", shape=wide, format="torch")
    assert gram.restarts == (0, 2)
    assert 3 * gram.flops <= 2 * quintics
    assert max(band.delta[1] for band in (gram.real, *gram.rounded)) <= Fraction("0.2")
    usual = design(delta="0.05", degree="3,5,9", ideal=True, shape=wide)
    assert usual.restarts is None
    assert usual.flops < flops(design(delta="0.05", degree="3,5,9", ideal=True).schedule, wide)


def test_tensors_choose_the_range_that_serves_them():
    def fitted(least):
        return design(tensors=np.diag(np.geomspace(least, 1, 50)), steps=4, ideal=True)

    narrow, wide = fitted(0.2), fitted(1e-3)
    assert wide.sigma[0] < narrow.sigma[0]
    assert narrow.fit.error < 0.01 < narrow.fit.muon_error


@pytest.mark.slow
def test_designs_repeat_across_threads_and_pickle():
    def run(steps):
        with decimal.localcontext(prec=7):
            return design(steps=steps, sigma_min="0.3", kernel="fused")

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(run, [2, 1, 2]))
    assert results[0] == results[2] == pickle.loads(pickle.dumps(results[0]))

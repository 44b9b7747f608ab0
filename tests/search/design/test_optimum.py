from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intervalns.model.schedule import Schedule, step_products
from intervalns.readers import catalogue
from intervalns.readers.schedules import load_schedule
from intervalns.results.bound import Diverges
from intervalns.search.bounds import enclose
from intervalns.search.design.designer import by_cost
from intervalns.search.design.remez import best_row
from intervalns.search.optimality.tables import THOROUGH, floor

ONE = Fraction(1)
MILLI = Fraction(1, 1000), ONE


def least_delta(degrees, sigma):
    found = floor(degrees, sigma)
    return 0 if found is None else found.delta


def value(row, x):
    return sum(c * x ** (2 * i + 1) for i, c in enumerate(row))


@pytest.mark.parametrize(
    ("degrees", "published", "place"),
    [([5] * 5, 0.1134485, 1e-7), ([5] * 6, 9.164722e-4, 1e-10), ([3] * 7, 0.26505, 1e-5)],
)
def test_the_bound_is_the_known_optimum(degrees, published, place):
    assert least_delta(degrees, MILLI) == pytest.approx(published, abs=place / 2)


@pytest.mark.parametrize("terms", [2, 3, 4, 6])
@pytest.mark.parametrize("ratio", [0.001, 0.05, 0.3])
def test_one_row_attains_the_floor_of_one_step(terms, ratio):
    window = Fraction(ratio), ONE
    row = [float(c) for c in best_row(terms, window, 20)]
    sampled = abs(value(row, np.linspace(ratio, 1, 20_000)) - 1).max()
    assert least_delta([2 * terms - 1], window) == pytest.approx(sampled, abs=1e-6)


@given(
    st.lists(st.sampled_from([3, 5, 7]), min_size=1, max_size=3),
    st.integers(1, 90),
    st.randoms(use_true_random=False),
)
def test_no_table_near_the_optimum_beats_the_bound(degrees, percent, random):
    sigma = window = Fraction(percent, 100), ONE
    rows = []
    for degree in degrees:
        row = best_row((degree + 1) // 2, window, 30)
        error = 1 - value(row, window[0])
        nudge = error * Fraction(random.randint(-9, 9), 10**4)
        rows.append(tuple(round(c * (1 + nudge), 60) for c in row))
        window = 1 - error, 1 + error
    assert least_delta(degrees, sigma) <= enclose(Schedule(tuple(rows), len(rows)), sigma).delta[1]


@pytest.mark.parametrize("name", catalogue.names())
def test_no_published_schedule_beats_the_bound(name):
    schedule = load_schedule(name)
    try:
        delta = enclose(schedule, MILLI).delta[1]
    except Diverges:
        delta = 2
    assert least_delta(schedule.degrees, MILLI) <= delta


def test_ranges_and_degrees_at_the_edge():
    assert least_delta([5] * 5, (Fraction(0), ONE)) == 1
    assert least_delta([5] * 5, (-ONE, ONE)) == 1
    assert least_delta([5] * 5, (-2 * ONE, -2 * MILLI[0])) == least_delta([5] * 5, MILLI)
    assert least_delta([1] * 100, (ONE / 4, ONE)) == Fraction(3, 5)
    assert least_delta([1, 5, 1], MILLI) == pytest.approx(least_delta([5], MILLI), abs=1e-15)
    assert floor([5], (ONE / 2, ONE / 2)) is None
    assert floor([5] * 12, MILLI) is None


def test_past_the_limit_of_work_there_is_no_floor():
    assert floor([5] * 100_000, (Fraction(1, 10**4000), ONE)) is None
    assert floor([63], MILLI) is None
    assert floor([63], MILLI, THOROUGH).delta == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("sigma_min", ["1e-5", "1e-3", "0.2"])
@pytest.mark.parametrize("delta", ["0.5", "0.01", "1e-9"])
def test_degrees_above_five_never_save_a_product(sigma_min, delta):
    def products(degrees):
        return sum(map(step_products, degrees))

    def cost(choices):
        first = next(by_cost(choices, (Fraction(sigma_min), ONE), Fraction(delta), 100, products))
        return min(map(products, first))

    assert cost((3, 5)) == cost((3, 5, 7, 9, 11))

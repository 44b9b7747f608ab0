from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import linprog

from intervalns.model.schedule import Schedule, step_products
from intervalns.results.bound import Diverges
from intervalns.search.bounds import enclose
from intervalns.search.design.cheapest import by_cost
from intervalns.search.design.remez import best_row
from intervalns.search.design.uncertified_floor import alternation_bound, least_delta
from intervalns.sources import catalogue
from intervalns.sources.schedules import load_schedule

ONE = Fraction(1)
MILLI = Fraction(1, 1000), ONE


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
def test_one_step_agrees_with_a_linear_program(terms, ratio):
    x = np.linspace(ratio, 1, 2000)
    powers, column = x[:, None] ** np.arange(1, 2 * terms, 2), np.ones((len(x), 1))
    program = linprog(
        [0] * terms + [1],
        np.block([[powers, -column], [-powers, -column]]),
        np.concatenate([column, -column]).ravel(),
        bounds=(None, None),
    )
    window = Fraction(ratio), ONE
    assert least_delta([2 * terms - 1], window) == pytest.approx(program.fun, abs=1e-5)
    row = [float(c) for c in best_row(terms, window, 20)]
    assert abs(value(row, x) - 1).max() == pytest.approx(program.fun, abs=1e-5)


@given(st.data(), st.sets(st.integers(1, 50), min_size=2, max_size=6))
def test_any_points_bound_any_positive_row(data, tenths):
    points = [Fraction(n, 10) for n in sorted(tenths)]
    near_best = best_row(len(points) - 1, (points[0], points[-1]), 10)
    row = [c * (1 + Fraction(data.draw(st.integers(-9, 9)), 10**4)) for c in near_best]
    values = [value(row, x) for x in points]
    assume(min(values) > 0)
    assert min(values) / max(values) <= alternation_bound(points, 5)


def test_points_out_of_order_prove_nothing():
    with pytest.raises(AssertionError):
        alternation_bound([ONE, ONE / 2, ONE / 3], 10)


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
    assert least_delta([5], (ONE / 2, ONE / 2)) == 0
    assert least_delta([5] * 5, (-2 * ONE, -2 * MILLI[0])) == least_delta([5] * 5, MILLI)
    assert least_delta([1] * 100_000, (ONE / 3, ONE)) == ONE / 2
    assert least_delta([5] * 100_000, (Fraction(1, 10**4000), ONE)) == 0
    assert least_delta([255], MILLI) == 0


@pytest.mark.parametrize("sigma_min", ["1e-5", "1e-3", "0.2"])
@pytest.mark.parametrize("delta", ["0.5", "0.01", "1e-9"])
def test_degrees_above_five_never_save_a_product(sigma_min, delta):
    def cost(choices):
        first = next(by_cost(choices, (Fraction(sigma_min), ONE), Fraction(delta), 100))
        return sum(map(step_products, first[0]))

    assert cost((3, 5)) == cost((3, 5, 7, 9, 11))

"""The floor for one repeated row, floors beside a schedule, and refutations by an inner chain."""

import json
import random
from fractions import Fraction

import numpy as np
import oracles
import pytest
from documents import outcome
from support import ROOT

from intervalns import InputError, check, load_schedule
from intervalns.model.claims import BandClaim, StepError
from intervalns.render.design import floor_text
from intervalns.search.optimality import inner, rows, tables

ONE = Fraction(1)
ROW_FLOOR = ROOT / "certificates" / "quintic-row-floor.json"
TABLE_FLOOR = ROOT / "certificates" / "quintic-table-floor.json"
SHAPES = [(3, 1, "0.1", 1), (3, 6, "0.01", 1), (5, 2, "0.2", "1.5"), (5, 4, "0.003", "0.5")]


def delta(row, steps, sigma):
    lo, hi = oracles.images([oracles.dense(row)] * steps, sigma)[-1]
    return oracles.rational(max(1 - lo, hi - 1))


@np.errstate(all="ignore")
def sampled_deltas(columns, steps, sigma):
    """At most each row's delta, from 400 inputs."""
    x = np.geomspace(*map(float, sigma), 400)[:, None]
    for _ in range(steps):
        x = sum(c * x * (x * x) ** k for k, c in enumerate(columns))
    return np.nan_to_num(abs(x - 1), nan=9).max(axis=0)


@pytest.mark.parametrize(
    ("sigma_min", "least", "most"),
    [
        ("0.002", "0.18852", "0.18853"),
        ("0.001", "0.33908", "0.3391"),
        ("0.01", "0.0303", "0.03036"),
    ],
)
def test_the_best_quintic_is_enclosed(sigma_min, least, most):
    sigma = Fraction(sigma_min), ONE
    floor, best = rows.floor(5, 5, sigma), delta(rows.best_row(5, 5, sigma), 5, sigma)
    assert Fraction(least) < floor.delta <= best < min(Fraction(most), floor.delta + ONE / 10**6)
    assert len(floor.certificate.text) < 200_000


@pytest.mark.parametrize(("degree", "steps", "low", "high"), SHAPES)
def test_no_random_or_evolved_row_beats_the_floor(degree, steps, low, high):
    sigma, generator = (Fraction(low), Fraction(high)), np.random.default_rng(0)
    floor = rows.floor(degree, steps, sigma).delta
    assert floor <= delta(rows.best_row(degree, steps, sigma), steps, sigma) < floor * 1.001
    size = (degree + 1) // 2, 200
    cloud = generator.uniform(0, 5, size) * np.array([[1], [-1], [0.5]])[: size[0]]
    scores = sampled_deltas(cloud, steps, sigma)
    for _ in range(150):
        start, one, other = (generator.permutation(cloud, axis=1) for _ in range(3))
        trial = start + generator.uniform(0, 1, size[1]) * (one - other)
        new = sampled_deltas(trial, steps, sigma)
        cloud, scores = np.where(new < scores, trial, cloud), np.minimum(new, scores)
    assert floor <= delta(cloud[:, scores.argmin()].tolist(), steps, sigma) < floor * 1.01


def test_for_one_step_the_two_floors_agree():
    sigma = ONE / 10, ONE
    one_row, table = rows.floor(5, 1, sigma).delta, tables.floor([5], sigma).delta
    assert table - ONE / 10**6 < one_row <= table


def test_a_floor_raised_past_the_best_row_is_rejected():
    document = json.loads(ROW_FLOOR.read_text())
    document["claim"]["delta"] = "0.3390917"
    assert delta(rows.best_row(5, 5, (ONE / 1000, ONE)), 5, ("0.001", 1)) < Fraction("0.3390917")
    assert outcome(document) == "floor-too-high"


def test_a_tree_with_a_box_missing_is_rejected():
    document = json.loads(rows.floor(3, 6, (ONE / 100, ONE)).certificate.text)
    tree = document["proof"]["tree"]
    for place in [0, len(tree) - 1, *random.Random(0).sample(range(len(tree)), 20)]:
        document["proof"]["tree"] = tree[:place] + tree[place + 1 :]
        assert outcome(document) in ("tree", "floor-too-high")


def test_the_best_row_with_overshoot_serves_greater_values():
    sigma = Fraction("0.002"), ONE

    def raised(row):
        lo, hi = sigma
        for to_come in reversed(range(5)):
            lo, hi = map(oracles.rational, oracles.images([oracles.dense(row)], (lo, hi))[0])
            hi *= Fraction("1.05") if to_come else 1
        return max(1 - lo, hi - 1)

    assert raised(rows.best_row(5, 5, sigma, 0.05)) < 0.24 < 1 < raised(rows.best_row(5, 5, sigma))


def test_where_there_is_no_floor_for_one_row():
    assert rows.floor(7, 5, (ONE / 1000, ONE)) is None
    assert rows.floor(5, 5, (0 * ONE, ONE)) is None
    assert rows.floor(5, 5, (ONE, ONE)) is None
    assert rows.floor(5, 100, (ONE / 1000, ONE)) is None
    assert delta(rows.best_row(5, 100, (ONE / 1000, ONE)), 100, ("0.001", 1)) < 1e-12


def test_the_cap_is_part_of_the_sentence():
    sigma = ONE / 100, ONE
    assert floor_text(rows.floor(3, 6, sigma)).endswith("keep every value within 4 in size")
    assert "within" not in floor_text(tables.floor([3] * 6, sigma))


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        (ROW_FLOOR, {"schedule": "muon"}, "valid PROOF"),
        (ROW_FLOOR, {"schedule": "you-5"}, "STALE: it is about one repeated row"),
        (TABLE_FLOOR, {"schedule": "you-5"}, "valid PROOF"),
        (TABLE_FLOOR, {"schedule": "cubic", "steps": 5}, "valid PROOF"),
        (TABLE_FLOOR, {"schedule": "muon", "steps": 6}, "STALE: it is about 5 steps"),
        (TABLE_FLOOR, {"coeffs": "1,1,1,1", "steps": 5}, "STALE: step 1 has degree at most 5"),
        (TABLE_FLOOR, {"poly": "1,1", "steps": 5}, "STALE: it is about odd rows"),
    ],
)
def test_a_floor_is_about_any_schedule_of_its_shape(path, options, message):
    assert check(path, **options)[0].message.startswith(message)


def test_a_floor_is_no_schedule():
    with pytest.raises(InputError, match="the certificate is a floor"):
        load_schedule(TABLE_FLOOR)


@pytest.mark.parametrize("forever", [False, True])
def test_an_inner_refutation_is_short_at_any_count(forever):
    def refuted(radius, steps=100_000, **more):
        band = 1 - Fraction(radius), 1 + Fraction(radius)
        claim = BandClaim(load_schedule(steps=steps), (ONE / 1000, ONE), band, forever, **more)
        return inner.refutation(claim)

    assert len(refuted("0.3181685").text) < 3000
    assert refuted("0.3181686", 50) is None
    assert len(refuted("0.319", arithmetic=StepError((ONE / 1000,))).text) < 3000

"""Random claims, most very near the threshold, against independent answers.

`python tests/crosscheck.py [CLAIMS] [SEED]` runs many; test_crosscheck.py runs a seeded sample.
"""

import random
import sys
from collections import Counter
from fractions import Fraction

import oracles
from support import evaluate

import intervalns
from intervalns.readers import catalogue

CLAIMS_EACH = 10


def _decimal(rng, lo, hi, places):
    return Fraction(round(rng.uniform(lo, hi) * 10**places), 10**places)


def _problem(rng):
    """A schedule and an input range: a perturbed published table, odd rows, or any polynomial."""
    kind = rng.random()
    if kind < 0.5:
        rows = catalogue.entry(rng.choice(catalogue.names())).table.rows
        rows = [[c + _decimal(rng, -0.003, 0.003, 9) for c in row] for row in rows]
        schedule = intervalns.load_schedule(rows, steps=rng.randint(1, 8), extend="repeat-last")
        return schedule, (Fraction(rng.randint(1, 999), 10 ** rng.randint(3, 6)), Fraction(1))
    rows = [
        [_decimal(rng, -2, 2, 4) + Fraction(1, 7919) for _ in range(rng.randint(2, 5))]
        for _ in range(rng.randint(1, 3))
    ]
    steps, extend = rng.randint(1, 3), rng.choice(["cycle", "repeat-last"])
    naming = {"coeffs" if kind < 0.75 else "poly": rows, "steps": steps, "extend": extend}
    lo = _decimal(rng, -1.2, 1, 3)
    return intervalns.load_schedule(**naming), (lo, lo + _decimal(rng, 0.01, 1, 3))


def _near(rng, image):
    """A band whose ends are each a hair inside or outside the range, and whether it holds."""
    size = max(1, *map(abs, image))
    hairs = [rng.choice([1, 1, -1]) * size / 10 ** rng.randint(2, 50) for _ in image]
    band = [
        (end + sign * Fraction(hair)).limit_denominator(10**70)
        for end, sign, hair in zip(image, (-1, 1), hairs, strict=True)
    ]
    return (band, min(hairs) > 0) if band[0] <= band[1] else _near(rng, image)


def _judge(schedule, sigma, band, holds, **options):
    decision = intervalns.certify(
        schedule, sigma_min=sigma[0], sigma_max=sigma[1], band=band, **options
    )
    assert decision.verdict == ("proved" if holds else "refuted"), decision
    witness = decision.witness
    if witness and not options and not witness.escapes:
        small = schedule.steps <= 3
        x = witness.sigma if small else oracles.real(witness.sigma)
        value = evaluate(schedule, x) if small else oracles.rational(evaluate(schedule, x))
        assert sigma[0] <= witness.sigma <= sigma[1], decision
        assert witness.value[0] <= value <= witness.value[1], decision
        assert not band[0] <= value <= band[1], decision
    return decision.verdict


def _moderate(rng, claims):
    problems = []
    while len(problems) * CLAIMS_EACH < claims:
        schedule, sigma = _problem(rng)
        ends = [evaluate(schedule, oracles.real(x)) for x in sigma]
        if max(map(abs, ends)) < 10**20:
            problems.append((schedule, sigma))
    return problems


def against_mpmath(rng, claims):
    for schedule, sigma in _moderate(rng, claims):
        options = {}
        if schedule.odd and sigma[0] >= 0 and rng.random() < 0.3:
            options["step_error"] = [_decimal(rng, 0, 0.003, 5) for _ in range(schedule.steps)]
        image = oracles.image(schedule, sigma, options.get("step_error"))
        if max(map(abs, image)) < 10**1000:
            for _ in range(CLAIMS_EACH):
                yield _judge(schedule, sigma, *_near(rng, image), **options)


def against_sollya(rng, claims):
    problems = _moderate(rng, claims)
    stated = [
        ([oracles.dense(s.row(k), s.odd) for k in range(s.steps)], sigma) for s, sigma in problems
    ]
    for (schedule, sigma), image in zip(problems, oracles.sollya_images(stated), strict=True):
        if max(map(abs, image)) < 10**1000:
            for _ in range(CLAIMS_EACH):
                yield _judge(schedule, sigma, *_near(rng, image))


def _times(p, q):
    return [
        sum(a * q[k - i] for i, a in enumerate(p) if 0 <= k - i < len(q))
        for k in range(len(p) + len(q) - 1)
    ]


def against_z3(rng, claims):
    """One step, built as bound + s^2 q so that it touches the bound, often at irrational points."""
    for _ in range(claims):
        s, q = ([Fraction(rng.randint(-4, 4)) for _ in range(rng.randint(1, n))] for n in (4, 3))
        terms, level = _times(_times(s, s), q), Fraction(rng.randint(-9, 9), rng.randint(1, 7))
        terms[0] += level
        lo = Fraction(rng.randint(-12, 8), rng.choice([3, 4]))
        sigma = lo, lo + Fraction(rng.randint(0, 12), 4)
        level += rng.choice([0, 0, 0, 1, -1]) * Fraction(1, 10 ** rng.randint(5, 40))
        band = rng.choice([(level, Fraction(10**9)), (Fraction(-(10**9)), level)])
        schedule = intervalns.load_schedule(poly=terms)
        yield _judge(schedule, sigma, band, oracles.z3_holds(terms, sigma, band))


if __name__ == "__main__":
    total, seed = (int(word) for word in [*sys.argv[1:], *["100000", "1"][len(sys.argv) - 1 :]])
    for oracle, share in ((against_z3, 0.2), (against_sollya, 0.3), (against_mpmath, 0.55)):
        verdicts = Counter(oracle(random.Random(seed), int(total * share)))
        print(f"{oracle.__name__}: {verdicts.total()} claims agree, {dict(verdicts)}", flush=True)
        seed += 1

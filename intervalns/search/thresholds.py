"""How far a claim can be stretched, with a certificate on each side of the threshold."""

import sys
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import assert_never

from intervalns.model.claims import BandClaim, Floats, Reals, StepError
from intervalns.model.exact import down, exponent, text, up
from intervalns.model.schedule import Schedule
from intervalns.results.decision import Decision
from intervalns.results.threshold import SERVED_WITHIN, Question, Served, Threshold, asked_value
from intervalns.search.bands import decide
from intervalns.search.reals.chain import Chain, Curves
from intervalns.search.reals.precision import precisions
from intervalns.sources import options

_RANGE = 1000
"""Thresholds are sought from 10^-2000 to 10^1000 in size."""


def served(schedule: Schedule, sigma_max: Fraction = Fraction(1)) -> Served | None:
    """The least input that a schedule brings near 1, to five digits."""
    for delta in SERVED_WITHIN:
        claim = BandClaim(schedule, (sigma_max, sigma_max), options.around_one(delta))
        if (sigma := threshold("sigma-min", claim, 5).holds) is not None:
            return Served(sigma, delta)
    return None


def threshold(
    question: Question, start: BandClaim, digits: int, max_digits: int = options.DEFAULT_MAX_DIGITS
) -> Threshold:
    """How far a claim can be stretched from `start`. Stretching it only ever makes it stronger."""

    def at(value: Fraction) -> BandClaim:
        if question == "step-error":
            return replace(start, arithmetic=StepError((value,)))
        sigma = (value, start.sigma[1]) if question == "sigma-min" else (start.sigma[0], value)
        return replace(start, sigma=sigma)

    match start.arithmetic:
        case Reals() | StepError():
            return _among_reals(question, start, at, digits, max_digits)
        case Floats():
            return _among_floats(question, start, start.arithmetic, at)
        case _:
            assert_never(start.arithmetic)


def _among_reals(
    question: Question,
    start: BandClaim,
    at: Callable[[Fraction], BandClaim],
    digits: int,
    max_digits: int,
) -> Threshold:
    origin = asked_value(question, start)
    far = min(origin, Fraction(0)) if question == "sigma-min" else None
    levels = precisions(max_digits, digits + 8)
    while True:
        holds = _quick_test(at, next(levels))
        good, bad = _bisect(holds, origin, far, digits) if holds(origin) else (origin, origin)
        proof = decide(at(good), max_digits)
        if proof.verdict == "refuted":
            return _no_solution(question, proof)
        refutation = None if bad is None else decide(at(bad), max_digits)
        if refutation is None or refutation.verdict == "refuted":
            return Threshold(question, proof, refutation, _limit(question, good, bad, far))


def _limit(question: Question, good: Fraction, bad: Fraction | None, far: Fraction | None) -> str:
    """If the search ran out of sizes to try before it came to the threshold, say so."""
    if bad is None:
        unknown = None if good == far else f"is {text(good)} or more, if there is one"
    else:
        between = f"lies between {text(min(good, bad))} and {text(max(good, bad))}"
        unknown = between if good * bad == 0 else None
    return (
        f"the search stopped at its limit: the threshold of {question} {unknown}" if unknown else ""
    )


def _no_solution(question: Question, refutation: Decision) -> Threshold:
    if question == "step-error":
        return Threshold(question, None, refutation, "the claim is false even with exact steps")
    end = "greatest" if question == "sigma-min" else "least"
    return Threshold(question, None, refutation, f"the {end} input itself misses the band")


def _quick_test(at: Callable[[Fraction], BandClaim], digits: int) -> Callable[[Fraction], bool]:
    """Whether a claim is seen to hold at this precision. Only the last two go to the checker."""
    curves: Curves = {}
    return lambda value: Chain(at(value), digits, curves).walk().fits()


def _bisect(
    holds: Callable[[Fraction], bool], good: Fraction, bad: Fraction | None, digits: int
) -> tuple[Fraction, Fraction | None]:
    """Neighbouring decimals where a test last holds and first fails. None looks upward."""
    if bad is not None and holds(bad):
        return bad, None
    while bad is None:
        farther = up(2 * max(good, Fraction(1, 2)) * max(good, Fraction(1)), 1)
        if exponent(farther) > _RANGE:
            return good, None
        good, bad = (farther, None) if holds(farther) else (good, farther)
    while (middle := _between(min(good, bad), max(good, bad), digits)) is not None:
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good, bad


def _between(lo: Fraction, hi: Fraction, digits: int) -> Fraction | None:
    """A decimal of so many digits about midway, in exponent if that is far apart, or None."""
    if lo < 0:
        mirrored = Fraction(0) if hi > 0 else _between(-hi, -lo, digits)
        return mirrored and -mirrored
    if lo == 0:
        lower = min(2 * exponent(hi), exponent(hi) - 3)
        return Fraction(10) ** lower if lower > -2 * _RANGE else None
    if hi > 100 * lo:
        return Fraction(10) ** ((exponent(lo) + exponent(hi) + 1) // 2)
    middle = (lo + hi) / 2
    return next((x for round_ in (down, up) if lo < (x := round_(middle, digits)) < hi), None)


def _among_floats(
    question: Question, start: BandClaim, arithmetic: Floats, at: Callable[[Fraction], BandClaim]
) -> Threshold:
    """The threshold lies between two neighbouring representable inputs."""
    from intervalns.search.floats.diagonal import orbits

    downward = question == "sigma-min"
    origin = start.sigma[0]
    sweep = (Fraction(0), origin) if downward else (origin, Fraction(sys.float_info.max))
    inputs = next(orbits(start.schedule, sweep, arithmetic))[:: -1 if downward else 1]
    decisions: dict[int, Decision] = {}

    def fails(index: int) -> bool:
        decisions[index] = decide(at(Fraction(inputs[index])))
        return decisions[index].verdict == "refuted"

    first = bisect_left(range(len(inputs)), True, key=fails)
    if first == 0:
        return _no_solution(question, decisions[0])
    return Threshold(question, decisions[first - 1], decisions.get(first))

"""How far a claim can be stretched, with a certificate on each side of the threshold."""

import sys
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import assert_never

from intervalns.model.claims import BandClaim, Floats, Reals, StepError
from intervalns.model.exact import text
from intervalns.model.formats import find_format
from intervalns.model.schedule import Schedule
from intervalns.readers import options
from intervalns.results.decision import Decision
from intervalns.results.threshold import SERVED_WITHIN, Question, Served, Threshold, asked_value
from intervalns.search.bands import decide
from intervalns.search.bracketing import Room, bracket
from intervalns.search.reals.chain import Chain, Curves
from intervalns.search.reals.precision import fraction, precisions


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
        good, bad = bracket(_quick_test(at, next(levels)), origin, far, digits)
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


def _quick_test(at: Callable[[Fraction], BandClaim], digits: int) -> Room:
    """What the chain shows at this precision. Only the last two values go to the checker."""
    curves: Curves = {}

    def room(value: Fraction) -> Fraction | None:
        chain = Chain(at(value), digits, curves).walk()
        if not chain.complete():
            return None
        (lo, hi), band = chain.reached(), chain.band
        return fraction(min(lo - band[0], band[1] - hi))

    return room


def _among_floats(
    question: Question, start: BandClaim, arithmetic: Floats, at: Callable[[Fraction], BandClaim]
) -> Threshold:
    """The threshold lies between two neighbouring representable inputs."""
    from intervalns.search.floats.band import seems_to_hold

    downward = question == "sigma-min"
    origin = start.sigma[0]
    sweep = (Fraction(0), origin) if downward else (origin, Fraction(sys.float_info.max))
    inputs = find_format(arithmetic.inputs).numbers_in(sweep)[:: -1 if downward else 1]
    first = bisect_left(inputs, True, key=lambda x: not seems_to_hold(at(Fraction(x))))
    refutation = decide(at(Fraction(inputs[first]))) if first < len(inputs) else None
    if first == 0 and refutation is not None:
        return _no_solution(question, refutation)
    return Threshold(question, decide(at(Fraction(inputs[first - 1]))), refutation)

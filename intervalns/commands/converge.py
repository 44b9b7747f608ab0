"""`converge`: does every input tend to 1?"""

from dataclasses import replace
from fractions import Fraction
from typing import Unpack

from flint import fmpq, fmpq_poly

from intervalns.gate import issue, save_one
from intervalns.model.claims import ConvergenceClaim
from intervalns.model.errors import InputError, Undecided
from intervalns.model.exact import Number, interval_text, outward, text
from intervalns.model.files import PathLike
from intervalns.readers import options
from intervalns.readers.schedules import ScheduleOptions, Source, load_schedule
from intervalns.results.decision import Convergence
from intervalns.search.reals import convergence as search
from intervalns.search.reals.curve import Curve, polynomial
from intervalns.search.reals.precision import fraction, interval, precisions, rounded, span, written

DEFAULT_MAX_DIGITS = 128


def converge(
    schedule: Source = None,
    *,
    sigma_min: Number = 0,
    sigma_max: Number = 1,
    max_digits: int = DEFAULT_MAX_DIGITS,
    output: PathLike | None = None,
    **naming: Unpack[ScheduleOptions],
) -> Convergence:
    """Prove or refute that every positive input in [sigma_min, sigma_max] tends to 1."""
    if naming.get("steps") is not None:
        raise InputError("`steps` has no meaning for a limit: leave it out")
    claim = ConvergenceClaim(
        load_schedule(schedule, **naming), options.input_range(sigma_min, sigma_max)
    )
    rows = [polynomial(row, claim.schedule.odd) for row in claim.schedule.rows]
    try:
        result = _decide(claim, rows, options.digit_limit(max_digits))
    except Undecided as limit:
        result = Convergence(claim, "undecided", reason=str(limit))
    save_one(result.certificate, output, [schedule])
    return replace(result, overshoot=_overshoot(rows[-1]))


def _decide(claim: ConvergenceClaim, rows: list[fmpq_poly], max_digits: int) -> Convergence:
    def refuted(proof: search.Proof, reason: str, witness: Fraction | None = None) -> Convergence:
        return Convergence(claim, "refuted", issue(claim, "refuted", proof), None, reason, witness)

    schedule, sigma, g = claim.schedule, span(claim.sigma), rows[-1]
    repeated = rows[schedule.repeats_from :]
    if moved := [p(1) for p in repeated if p(1) != 1]:
        reason = f"1 is not a fixed point: a repeated row takes it to {written(moved[0])}"
        return refuted({"reason": "not-fixed", "evidence": None}, reason, claim.sigma[1])
    if len(repeated) > 1:
        raise InputError("convergence is proved for one repeated row: use `extend='repeat-last'`")
    slope = g.derivative()(1)
    if abs(slope) > 1 and sigma[0] < sigma[1] and all(p.degree() > 0 for p in rows):
        reason = f"1 repels: the slope there is {written(slope)}, so almost every input fails"
        return refuted({"reason": "repelling", "evidence": None}, reason)
    levels = precisions(max_digits, 2 * options.FIRST_DIGITS)  # past the first precision's shortcut
    while True:
        digits = next(levels)
        if abs(slope) < 1 and (proof := search.prove(claim, sigma, g, digits)):
            return Convergence(claim, "proved", issue(claim, "proved", proof), search.order(g))
        if found := search.stray(schedule, sigma, digits):
            point, trap, proof = found
            fate = "diverges"
            if trap:
                fate = f"is trapped away from 1, within {interval_text(outward(interval(trap)))}"
            return refuted(proof, f"sigma = {text(fraction(point))} {fate}", fraction(point))
        if abs(slope) >= 1:
            raise Undecided(
                f"the slope at 1 is {written(slope)}. The rules need one below 1 in size for a "
                "proof, and no failing input was found. No option changes that"
            )


def _overshoot(g: fmpq_poly) -> tuple[Fraction, Fraction] | None:
    """A simple point of (0, 1] that g takes above 1, found by exact evaluation."""
    knots = Curve(g, options.FIRST_DIGITS).knots((fmpq(0), fmpq(1)))[1:]
    points = [fmpq(1, 2), *(rounded(x, digits, False) for digits in (1, 3, 12) for x in knots)]
    return next(((fraction(x), fraction(g(x))) for x in points if g(x) > 1), None)

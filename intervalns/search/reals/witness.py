"""Witnesses: pull an output back through the chain, then follow the input forward in Arb.

Pulling back only guesses at the input.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from flint import arb, arb_poly, ctx, fmpq

from intervalns.model.errors import Undecided
from intervalns.readers.options import FIRST_DIGITS
from intervalns.results.decision import Witness
from intervalns.search.reals.chain import Chain, sizes
from intervalns.search.reals.curve import Curve
from intervalns.search.reals.precision import (
    Precision,
    Span,
    bits_for,
    ends,
    fraction,
    interval,
    magnitude,
    rational,
    rounded,
    written,
)


class Orbit(NamedTuple):
    """An input and its step errors, followed for some steps at some precision."""

    sigma: fmpq
    errors: list[fmpq]
    steps: int
    value: Span
    bits: int


def follow(chain: Chain, sigma: fmpq, errors: list[fmpq], steps: int, digits: int) -> Orbit | None:
    """Enclose an orbit, stopping early if it gets huge. None if the precision runs out.

    Each step adds the error of the checker's fixed point, and the result is given room to spare,
    so that the checker's own enclosure will lie inside it.
    """
    polys: dict[int, tuple[arb_poly, arb_poly]] = {}
    schedule = chain.claim.schedule
    bits = bits_for(digits + chain.leading_zeros)
    needed = bits + 8
    with Precision(bits):
        grain, large, huge = arb(0, arb(2) ** -bits), arb(2) ** bits, arb(chain.huge) / 16
        x, step = arb(sigma) + grain, 0
        while step < steps and abs(x) < huge:
            if not abs(x) < large:
                needed = max(needed, chain.huge.height_bits())
            index = schedule.index(step)
            if index not in polys:
                poly = arb_poly(chain.curve(step).poly)
                polys[index] = poly, poly.derivative()
            poly, slope = polys[index]
            # The mean-value form: Horner's rule on the ball would lose several bits a step.
            x = poly(x.mid()) + slope(x) * arb(0, x.rad()) + grain
            if grain.contains(x.mid()):  # an exponent left to shrink would outgrow memory
                x = arb(0, x.abs_upper())
            if chain.budgets:
                x = abs(x + arb(errors[step]) if step < len(errors) else x)
            step += 1
        if not (abs(x) < huge or abs(x) > huge):
            return None
        return Orbit(sigma, errors[:step], step, ends(x + arb(0, 2 * x.rad())), needed)


def find(chain: Chain, steps: int, band: Span, cheaply: bool = False) -> Orbit | None:
    """The shortest decimal that leaves the band about as far as any input does at that step.

    Where that takes more than this precision, any input that leaves it will do. To search
    `cheaply` is to try only a few such inputs, and not to pull the output back through every step.
    """
    lo, hi = chain.intervals[0]
    reached = chain.intervals[chain.position(steps)]
    worst = reached[0] if band[0] - reached[0] >= reached[1] - band[1] else reached[1]
    sigma, errors = (lo, []) if cheaply else pull_back(chain, steps, worst)
    wanted = max(steps, chain.claim.schedule.steps)

    def attempt(point: fmpq, least: fmpq, digits: int = chain.digits) -> Orbit | None:
        orbit = follow(chain, point, errors, wanted, digits) if lo <= point <= hi else None
        if orbit is None or _excess(orbit.value, band) <= 0:
            return None
        if orbit.steps < wanted and not chain.escapes(orbit.steps, orbit.value):
            raise Undecided(
                f"an output passes 1e{magnitude(chain.huge)} at step {orbit.steps}, which is a "
                "fixed limit, and a later row may shrink it again. Narrow the input range"
            )
        return orbit if orbit.steps < wanted or _excess(orbit.value, band) >= least else None

    best = attempt(sigma, fmpq(0))
    if best is None:
        others = (
            _cheap_inputs(chain, steps, worst) if cheaply or chain.digits == FIRST_DIGITS else ()
        )
        return next(filter(None, (attempt(point, fmpq(0)) for point in others)), None)
    if sigma in (lo, hi):
        return best
    least = _excess(best.value, band) * fmpq(999, 1000)
    too_few, enough = 0, chain.digits + 12
    while enough - too_few > 1 + enough // 50:
        digits = min((too_few + enough) // 2, 2 * too_few + 3)
        below, above = rounded(sigma, digits, False), rounded(sigma, digits, True)
        shorter = attempt(below if 2 * sigma <= below + above else above, least)
        best, too_few, enough = (shorter, too_few, digits) if shorter else (best, digits, enough)
    if enough + FIRST_DIGITS < chain.digits:  # fewer bits, less work for the checker
        return attempt(best.sigma, least, enough + FIRST_DIGITS) or best
    return best


def _cheap_inputs(chain: Chain, steps: int, worst: fmpq) -> Iterator[fmpq]:
    """The ends; and inputs that reach the worst output early, in case they keep returning to it."""
    yield from chain.intervals[0]
    if chain.loop is not None:
        for early in range(chain.loop + 1, min(chain.loop + 17, steps)):
            yield rounded(pull_back(chain, early, worst)[0], 6, True)


def _excess(value: Span, band: Span) -> fmpq:
    """How far outside the band the whole enclosure lies."""
    return max(band[0] - value[1], value[0] - band[1])


def stated(orbit: Orbit, band: Span, wanted: int) -> tuple[Witness, dict[str, object]]:
    """A witness for people, and for the checker. Its value is cut to the digits that matter."""
    excess = _excess(orbit.value, band)
    digits = 12 + max(0, magnitude(sizes(orbit.value)[1]) - magnitude(excess))
    value = rounded(orbit.value[0], digits, False), rounded(orbit.value[1], digits, True)
    errors = tuple(map(fraction, orbit.errors))
    witness = Witness(
        fraction(orbit.sigma), orbit.steps, interval(value), orbit.steps < wanted, errors
    )
    return witness, {
        "sigma": written(orbit.sigma),
        "steps": orbit.steps,
        "bits": orbit.bits,
        "errors": [written(error) for error in orbit.errors],
        "value": [written(value[0]), written(value[1])],
    }


def pull_back(chain: Chain, steps: int, output: fmpq) -> tuple[fmpq, list[fmpq]]:
    """An input, and step errors, that come about as near the output as any can."""
    errors = []
    inverses: dict[int, _Inverse] = {}
    target: fmpq | arb = output
    with Precision(bits_for(chain.digits)):
        tiny = arb(10) ** -(chain.leading_zeros + 4)
        for count in range(steps - 1, -1, -1):
            index = chain.position(count)
            curve, image = chain.steps[index]
            if chain.budgets:
                budget = rational(chain.budgets.budget(count))
                target, error = _spend(image, _exact(target), budget, chain.digits)
                errors.append(error)
            if index not in inverses:
                inverses[index] = _Inverse(curve, chain.intervals[index])
            target = inverses[index].of(arb(target).mid(), tiny)
    lo, hi = chain.intervals[0]
    return min(max(_exact(target), lo), hi), errors[::-1]


def _exact(point: fmpq | arb) -> fmpq:
    return point.fmpq() if isinstance(point, arb) else point


def _spend(image: Span, target: fmpq, budget: fmpq, digits: int) -> tuple[fmpq, fmpq]:
    """A value in the image, and an error within budget, whose sum has about the target's size."""
    least, greatest = sizes(image)
    size = min(max(target, least), greatest)
    error = rounded(target - size, digits, upward=target > size)
    error = min(max(error, -budget), budget)
    return (size, error) if size <= image[1] else (-size, -error)


class _Inverse:
    """A curve on an interval, cut into monotone pieces."""

    def __init__(self, curve: Curve, source: Span) -> None:
        self._poly = arb_poly(curve.poly)
        self._knots = curve.knots(source)
        self._points = [(arb(x).mid(), arb(curve.poly(x)).mid()) for x in self._knots]

    def of(self, target: arb, tiny: arb) -> fmpq | arb:
        """Where the curve takes the target value or, failing that, the knot that comes nearest.

        Of several places, take the first that is not tiny: those cost the checker more bits.
        """
        pieces = [
            (lo + (hi - lo) * (target - before) / (after - before), lo, hi, before < after)
            for (lo, before), (hi, after) in pairwise(self._points)
            if before < target < after or after < target < before
        ]
        if not pieces:
            misses = [abs(value - target).mid() for _, value in self._points]
            return self._knots[misses.index(min(misses))]
        start, lo, hi, rising = next((p for p in pieces if abs(p[0]) > tiny), pieces[0])
        return _root(self._poly - target, lo, hi, start, rising)


def _root(poly: arb_poly, lo: arb, hi: arb, start: arb, rising: bool) -> arb:
    """Newton's method on a monotone piece, bisecting whenever it would leave the bracket."""
    slope = poly.derivative()
    x = start.mid()
    for _ in range(2 * ctx.prec):
        miss = poly(x)
        if not (lo < x < hi and (miss > 0 or miss < 0)):
            break
        lo, hi = (lo, x) if (miss > 0) == rising else (x, hi)
        guess = (x - miss / slope(x)).mid()
        if guess == x:
            break
        x = guess if lo < guess < hi else ((lo + hi) / 2).mid()
    return x

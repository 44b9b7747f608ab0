"""The tightest band, enclosed from both sides."""

from dataclasses import replace
from fractions import Fraction
from math import ceil, floor
from typing import assert_never

from intervalns.model.claims import (
    REALS,
    Arithmetic,
    BandClaim,
    Certificate,
    Floats,
    Reals,
    StepError,
)
from intervalns.model.exact import Interval, deviation, exponent, outward
from intervalns.model.schedule import Schedule
from intervalns.readers import options
from intervalns.results.bound import Bound, Diverges
from intervalns.search.reals import band as prover
from intervalns.search.reals.chain import Chain
from intervalns.search.reals.precision import fraction, interval, precisions

_ONE = Fraction(1)

_FINEST = Fraction(1, 10**30)
"""Below this, a delta or an output is enclosed to a fixed accuracy rather than a relative one."""


def enclose(
    schedule: Schedule,
    sigma: Interval,
    arithmetic: Arithmetic = REALS,
    digits: int = 8,
    max_digits: int = options.DEFAULT_MAX_DIGITS,
) -> Bound:
    """`bound`, for options that have been read."""
    claim = BandClaim(schedule, sigma, (_ONE, _ONE), arithmetic=arithmetic)
    match arithmetic:
        case Reals() | StepError():
            return _in_reals(claim, digits, max_digits)
        case Floats():
            return _in_floats(claim)
        case _:
            assert_never(arithmetic)


def _in_reals(claim: BandClaim, digits: int, max_digits: int) -> Bound:
    levels = precisions(max_digits, digits + 8)
    while True:
        chain = Chain(claim, next(levels)).walk(settle=True)
        if not chain.diverged:
            if result := _from_chain(chain, digits):
                return result
        else:  # too few digits can blow the chain up too, so only a huge output counts
            huge = fraction(chain.huge) / 100
            decision = prover.refute(chain, replace(claim, band=(-huge, huge)))
            if decision is not None:
                raise Diverges(decision)


def _from_chain(chain: Chain, digits: int) -> Bound | None:
    """None if the chain is not tight to so many digits."""
    reached = interval(chain.reached())
    least = _extreme(chain, reached, 0, digits)
    greatest = least and _extreme(chain, reached, 1, digits)
    if least is None or greatest is None:
        return None
    (low, min_at, min_shown), (high, max_at, max_shown) = least, greatest
    claim = replace(chain.claim, band=(low[0], high[1]))
    certificate = prover.prove(chain, claim)
    if certificate is None:
        return None
    per_step = tuple(map(interval, chain.intervals[1:]))
    delta = max(deviation((low[1], high[0])), Fraction(0)), deviation(claim.band)
    delta, gram = outward(delta, digits + 2), outward(_gram(low, high), digits + 2)
    attained = min_shown, max_shown
    return Bound(claim, low, high, delta, min_at, max_at, gram, per_step, certificate, attained)


def _extreme(
    chain: Chain, reached: Interval, side: int, digits: int
) -> tuple[Interval, Fraction | None, Certificate] | None:
    """Enclose one end, by refuting the band moved slightly away from it."""
    end, claim = reached[side], chain.claim
    finest = _FINEST / 10**chain.leading_zeros
    unit = Fraction(10) ** (exponent(max(min(abs(end), deviation(reached)), finest)) - digits)
    shift = unit / 4 * (-1 if side else 1)
    decision = prover.refute(chain, replace(claim, band=(reached[0] + shift, reached[1] + shift)))
    if decision is None:
        return None
    witness, certificate = decision.witness, decision.certificate
    assert certificate

    def outward_to_unit(lo: Fraction, hi: Fraction) -> Interval:
        return floor(lo / unit) * unit, ceil(hi / unit) * unit

    if witness is None:  # some output is beyond the shifted end, and can be on this side only
        return outward_to_unit(*sorted((end, end + shift))), None, certificate
    assert not isinstance(witness.value, str)
    lo, hi = (witness.value[0], end) if side else (end, witness.value[1])
    if end.denominator < 10**digits:  # a short end may be reached exactly
        tie = replace(claim, sigma=(witness.sigma, witness.sigma), band=(end, end))
        point = Chain(tie, chain.digits).walk()
        if point.fits() and (exactly := prover.prove(point, tie)):
            return (end, end), witness.sigma, exactly
    return outward_to_unit(lo, hi), witness.sigma, certificate


def _gram(low: Interval, high: Interval) -> Interval:
    """Enclose max |1 - y^2| over an interval whose ends are enclosed."""

    def squares(lo: Fraction, hi: Fraction) -> Interval:
        return max(lo, -hi, Fraction(0)) ** 2, max(-lo, hi) ** 2

    surely = [max(lo - 1, 1 - hi) for lo, hi in (squares(*low), squares(*high))]
    crosses_zero = low[1] <= 0 <= high[0]
    return max(*surely, Fraction(crosses_zero)), deviation(squares(low[0], high[1]))


def _in_floats(claim: BandClaim) -> Bound:
    from intervalns.search.floats.band import ValueSets, tightest

    walk, steps = ValueSets(claim), claim.schedule.steps
    decision = tightest(walk)
    if walk.overflows:
        raise Diverges(decision)
    assert decision.certificate
    band, sizes = decision.claim.band, [abs(y) for y in walk.sets[walk.position(steps)]]
    gram = deviation((Fraction(min(sizes)) ** 2, Fraction(max(sizes)) ** 2))
    low, high, delta, gram_twice = ((x, x) for x in (*band, deviation(band), gram))
    min_at, max_at = (Fraction(walk.origin(float(end), steps)) for end in band)
    per_step = tuple(walk.band(k) for k in range(1, len(walk.sets)))
    return Bound(
        decision.claim, low, high, delta, min_at, max_at, gram_twice, per_step, decision.certificate
    )

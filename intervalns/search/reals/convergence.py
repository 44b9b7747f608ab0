"""Searching for a proof that orbits tend to 1, or for an orbit that does not."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from flint import fmpq, fmpq_poly

from intervalns.model.claims import BandClaim, ConvergenceClaim
from intervalns.model.schedule import MAX_STEPS, Schedule
from intervalns.search.reals import witness
from intervalns.search.reals.cells import link
from intervalns.search.reals.chain import Chain, sizes
from intervalns.search.reals.curve import Curve
from intervalns.search.reals.precision import Span, interval, rounded, within, written

Proof = dict[str, object]

_X = fmpq_poly([0, 1])


def order(g: fmpq_poly) -> int:
    """The multiplicity of 1 as a root of g - 1."""
    shifted = (g - 1)(_X + 1).coeffs()
    return next((power for power, c in enumerate(shifted) if c), 1)


def _endless(schedule: Schedule, start: Span, digits: int) -> Chain:
    """A chain that is followed for longer as the precision rises."""
    one = Fraction(1)
    claim = BandClaim(replace(schedule, steps=1), interval(start), (one, one), forever=True)
    return Chain(claim, digits).walk(True, min(len(schedule.rows) + digits**2, MAX_STEPS))


def _between(curve: Curve, source: Span, lo: int, hi: int | None) -> Proof | None:
    """A link that keeps the curve strictly above `lo`, and below `hi` if there is one."""
    low, high = curve.image(source)
    image = rounded(low, curve.digits, False), rounded(high, curve.digits, True)
    inside = lo < image[0] and (hi is None or image[1] < hi)
    return link(curve, source, image) if inside else None


def prove(claim: ConvergenceClaim, sigma: Span, g: fmpq_poly, digits: int) -> Proof | None:
    """Follow the inputs into a neighbourhood of 1 where the repeated row g contracts."""
    schedule, rising = claim.schedule, None
    if sigma[0] == 0:
        if not (risen := _rise(schedule, sigma, digits)):
            return None
        rising, sigma = risen
        schedule = replace(schedule, rows=schedule.rows[-1:])
    chain = _endless(schedule, sigma, digits)
    factor = Curve((g - 1) // (_X - 1), digits)
    for count in range(max(1, schedule.repeats_from), len(chain.intervals)):
        lo, hi = chain.intervals[count]
        radius = max(1 - lo, hi - 1)
        if contraction := _between(factor, (1 - radius, 1 + radius), -1, 1):
            links = chain.links(count)
            return {"rise": rising, "links": links, "contraction": contraction, "order": order(g)}
    return None


def _rise(schedule: Schedule, sigma: Span, digits: int) -> tuple[Proof, Span] | None:
    """Show that inputs near 0 stay positive and grow, and give the interval they come to."""
    chain = _endless(schedule, sigma, digits)
    ratios = []
    for step, source in enumerate(chain.intervals[:-1]):
        over_x, remainder = divmod(chain.curve(step).poly, _X)
        ratio = Curve(over_x, digits)
        ratios.append(_between(ratio, source, 0, None))
        if not remainder.is_zero() or ratios[-1] is None:
            return None
        if step >= schedule.repeats_from and within(chain.intervals[step + 1], source):
            break
    else:
        return None
    if over_x(0) <= 1:
        return None
    floor = min(fmpq(1, 2), source[1])
    while not (growth := _between(ratio, (fmpq(0), floor), 1, None)):
        floor /= 2
        if floor.height_bits() > 10 * digits + source[1].height_bits():
            return None
    links = chain.links(len(ratios))
    proof: Proof = {"links": links, "ratios": ratios, "floor": written(floor), "growth": growth}
    return proof, (floor, source[1])


def stray(schedule: Schedule, sigma: Span, digits: int) -> tuple[fmpq, Span | None, Proof] | None:
    """An input that does not tend to 1, the hull of its trap (None if it escapes), and why."""
    for point in _suspects(schedule, sigma, digits):
        if not (point > 0 and within((point, point), sigma)):
            continue
        chain = _endless(schedule, (point, point), digits)
        if chain.diverged:
            orbit = witness.follow(chain, point, [], len(chain.steps), digits)
            if orbit and sizes(orbit.value)[0] >= 2 and chain.escapes(orbit.steps, orbit.value):
                evidence = witness.stated(orbit, chain.band, orbit.steps)[1]
                return point, None, {"reason": "escapes", "evidence": evidence}
        elif chain.loop is not None:
            ring = chain.intervals[chain.loop :]
            if not any(within(chain.band, part) for part in ring):
                evidence = {"sigma": written(point), **chain.proof()}
                hull = min(lo for lo, _ in ring), max(hi for _, hi in ring)
                return point, hull, {"reason": "trapped", "evidence": evidence}
    return None


def _suspects(schedule: Schedule, sigma: Span, digits: int) -> Iterator[fmpq]:
    """The ends, the inputs behind the extreme outputs, a spread of others, fixed points."""
    lo, hi = sigma
    yield from (hi, lo)
    chain = _endless(schedule, sigma, digits)
    for extreme in chain.intervals[-1]:
        point = witness.pull_back(chain, len(chain.steps), extreme)[0]
        yield from (rounded(point, length, True) for length in (3, 6, digits))
    yield from (hi / 10**power for power in (1, 3, 9))
    yield from (rounded(lo + (hi - lo) * k / 16, 3, True) for k in range(1, 16))
    yield from (fixed for fixed, _ in (chain.curve(len(schedule.rows) - 1).poly - _X).roots())

"""Showing, in one pass, that every count of steps misses a band: up to some count, or for ever."""

from dataclasses import replace
from fractions import Fraction
from typing import Literal, NamedTuple, assert_never

from intervalns.gate import issue
from intervalns.model.claims import BandClaim, Certificate, Floats, MissesClaim, Reals, StepError
from intervalns.model.errors import Undecided
from intervalns.model.exact import contains

Fate = Literal["recurs", "diverges", "overflows"]


class Missed(NamedTuple):
    """The claim is false at every count up to `steps`. With a `fate`, at every later one too.

    The certificate covers both, except that no certificate covers floats from their overflow on.
    """

    steps: int = 0
    fate: Fate | None = None
    certificate: Certificate | None = None


def with_steps(claim: BandClaim, steps: int) -> BandClaim:
    return replace(claim, schedule=replace(claim.schedule, steps=steps))


def missed(claim: BandClaim, endless: bool, digits: int) -> Missed:
    """The counts that miss, up to the claim's own; if `endless`, a fate is certified past that.

    Over the reals the next count may miss too, by less than these digits show. For a claim with
    `forever`, only a fate is looked for.
    """
    match claim.arithmetic:
        case Reals() | StepError():
            return _in_reals(claim, endless, digits)
        case Floats():
            return _in_floats(claim, claim.arithmetic, endless)
        case _:
            assert_never(claim.arithmetic)


def _for_good(
    claim: BandClaim, endless: bool, count: int, fate: Fate, proof: dict[str, object]
) -> Missed:
    stated = MissesClaim(with_steps(claim, 1) if endless else claim, endless)
    return Missed(count, fate, issue(stated, "proved", proof))


def _up_to(claim: BandClaim, count: int, proof: dict[str, object]) -> Missed:
    if claim.forever or count == 0:
        return Missed()
    return Missed(count, None, issue(MissesClaim(with_steps(claim, count), False), "proved", proof))


def _in_reals(claim: BandClaim, endless: bool, digits: int) -> Missed:
    from intervalns.search.optimality.inner import InnerChain

    chain = InnerChain(claim, digits)

    def may_fit() -> bool:
        return not claim.forever and not chain.misses(chain.length)

    def keeps_missing() -> bool:
        assert chain.loop is not None
        if claim.forever:
            return any(chain.recurring())
        return chain.misses(chain.loop) and all(chain.recurring())

    chain.walk(claim.schedule.steps, may_fit, keeps_missing)
    if chain.loop is not None:
        return _for_good(claim, endless, chain.loop, "recurs", chain.proof())
    if chain.escaped:
        return _for_good(claim, endless, chain.length, "diverges", chain.proof())
    count = 0 if claim.forever else chain.length - 1 if may_fit() else chain.length
    return _up_to(claim, count, chain.proof(count))


def _in_floats(claim: BandClaim, floats: Floats, endless: bool) -> Missed:
    from intervalns.search.floats.band import follow

    schedule = claim.schedule
    if not all(floats.stage(schedule, k).program for k in range(len(schedule.rows))):
        raise Undecided(
            f"{floats.kernel.name} is in the Gram form, which has no result between its "
            "restarts. Name a `kernel` to use instead"
        )
    walk = follow(replace(claim, forever=False))
    ranges = [(Fraction(values[0]), Fraction(values[-1])) for values in walk.sets]
    fitting = [k for k in range(1, len(ranges)) if contains(claim.band, ranges[k])]
    count = fitting[0] - 1 if fitting else len(ranges) - 1

    if walk.loop is not None:
        turn = set(range(walk.loop + 1, len(ranges)))
        if not (turn.issubset(fitting) if claim.forever else fitting):
            return _for_good(claim, endless, len(ranges) - 1, "recurs", walk.proof(ranges[-1]))
    proof = walk.proof(ranges[count])
    proof.update(counts=[len(values) for values in walk.sets[:count]], loop=None)
    earlier = _up_to(claim, count, proof)
    if walk.overflows and (claim.forever or not fitting):
        return Missed(len(ranges), "overflows", earlier.certificate)
    return earlier

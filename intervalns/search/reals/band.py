"""Deciding a band claim over the reals: raise the precision until a proof or a witness appears."""

from dataclasses import replace

from intervalns import checker
from intervalns.gate import issue
from intervalns.model.claims import BandClaim, Certificate
from intervalns.model.errors import Undecided
from intervalns.model.schedule import MAX_STEPS
from intervalns.readers.options import DEFAULT_MAX_DIGITS
from intervalns.results.decision import Decision
from intervalns.search.reals import witness
from intervalns.search.reals.chain import Chain
from intervalns.search.reals.precision import interval, precisions, span, within

LONGEST_WITNESS = 1000
"""A witness can need more digits with each step. Past this many steps, unless a short one is at
hand, an inner chain shows that some input fails without naming it."""


def decide(claim: BandClaim, max_digits: int = DEFAULT_MAX_DIGITS) -> Decision:
    """Prove or refute the claim. Raises `Undecided` at a limit."""
    levels = precisions(max_digits)
    while True:
        chain = Chain(claim, next(levels)).walk()
        if chain.fits():
            if certificate := prove(chain, claim):
                return Decision(claim, "proved", certificate, interval(chain.reached()))
        elif (decision := refute(chain, claim)) is not None:
            if chain.diverged or not chain.complete():
                return decision
            reached = interval(chain.reached())
            if prove(chain, replace(claim, band=reached)):
                return replace(decision, reached=reached)


def prove(chain: Chain, claim: BandClaim) -> Certificate | None:
    """Certify a band that the chain stays in. None if the first precision's shortcut missed."""
    try:
        return issue(claim, "proved", chain.proof())
    except checker.Rejected:
        if any(step.curve.by_formula for step in chain.steps):
            return None
        raise


def refute(chain: Chain, claim: BandClaim) -> Decision | None:
    """Refute a band that the chain leaves. None if no witness shows at this precision."""
    band = span(claim.band)
    named = chain.claimed() if claim.forever or chain.complete() else ()
    outside = (k for k in named if not within(chain.intervals[chain.position(k)], band))
    steps = next(outside, len(chain.steps) if chain.diverged else None)
    if steps is None:
        raise Undecided(f"the outputs still move after {MAX_STEPS} steps, which is a fixed limit")
    long = steps > LONGEST_WITNESS and not chain.diverged
    orbit = witness.find(chain, steps, band, cheaply=long)
    if orbit is None and long:
        from intervalns.search.optimality.inner import refutation

        if certificate := refutation(claim, chain.digits):
            return Decision(claim, "refuted", certificate)
        orbit = witness.find(chain, steps, band)
    if orbit is None:
        return None
    found, proof = witness.stated(orbit, band, claim.schedule.steps)
    return Decision(claim, "refuted", issue(claim, "refuted", proof), witness=found)

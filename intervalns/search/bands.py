"""Deciding a band claim, by the search for its arithmetic."""

from typing import assert_never

from intervalns.model.claims import BandClaim, Floats, Reals, StepError
from intervalns.readers import options
from intervalns.results.decision import Decision


def decide(claim: BandClaim, max_digits: int = options.DEFAULT_MAX_DIGITS) -> Decision:
    """Prove or refute a claim in its own arithmetic. Raises `Undecided` at a limit."""
    match claim.arithmetic:
        case Reals() | StepError():
            from intervalns.search.reals import band as reals

            return reals.decide(claim, max_digits)
        case Floats():
            from intervalns.search.floats import band as floats

            return floats.decide(claim)
        case _:
            assert_never(claim.arithmetic)

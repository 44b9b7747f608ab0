"""The least number of steps that reaches a band. More steps can be worse, so all are tried."""

from dataclasses import replace
from typing import assert_never

from intervalns.model.claims import BandClaim, Floats, Reals, StepError
from intervalns.model.errors import Undecided
from intervalns.model.exact import text
from intervalns.model.progress import Progress
from intervalns.model.schedule import MAX_STEPS
from intervalns.results.decision import Decision
from intervalns.search.bands import decide
from intervalns.search.reals import band as prover
from intervalns.search.reals.uncertified_horizon import hopeless_from
from intervalns.sources.options import FIRST_DIGITS

DEFAULT_MOST = 1000


def least_steps(
    claim: BandClaim, capped: bool, max_digits: int, progress: Progress
) -> tuple[Decision | None, Decision | None, str]:
    """The proof at the least count, the refutation before it, and why there is none if so.

    If `capped`, only counts up to the claim's own are tried.
    """
    schedule = claim.schedule
    if capped:
        most, reason = schedule.steps, "more were not asked for"
    elif schedule.extend is None:
        most, reason = len(schedule.rows), "the table has no more rows (see `extend`)"
    else:
        most, reason = _horizon(claim, max_digits)
    refutation = None
    for steps in range(1, most + 1):
        progress(f"trying {steps} steps")
        decision = decide(_with_steps(claim, steps), max_digits)
        if decision.verdict == "proved":
            return decision, refutation, ""
        refutation = decision
    if not reason:
        raise Undecided(f"every count up to {most} is refuted. Give `steps` to try more")
    return None, refutation, f"every count up to {most} is refuted, and {reason}"


def _with_steps(claim: BandClaim, steps: int) -> BandClaim:
    return replace(claim, schedule=replace(claim.schedule, steps=steps))


def _horizon(claim: BandClaim, max_digits: int) -> tuple[int, str]:
    """A count past which nothing new happens, and why. With no reason, it is only a limit."""
    most = max(DEFAULT_MOST, 2 * len(claim.schedule.rows))
    longest = replace(_with_steps(claim, min(most, MAX_STEPS)), forever=False)
    match claim.arithmetic:
        case Reals() | StepError():
            return _horizon_in_reals(longest, max_digits)
        case Floats():
            from intervalns.search.floats.band import horizon

            return horizon(longest)
        case _:
            assert_never(claim.arithmetic)


def _horizon_in_reals(claim: BandClaim, max_digits: int) -> tuple[int, str]:
    digits = min(FIRST_DIGITS + max(len(text(end)) for end in claim.band), max_digits)
    chain = prover.walk(claim, digits, settle=True)
    if chain.diverged:
        decision = prover.refute(chain, claim)
        if decision is not None and decision.witness and decision.witness.escapes:
            return decision.witness.steps, "from there on the outputs diverge"
    elif (start := hopeless_from(chain)) is not None:
        return max(start, 1), "from there on some output is always outside the band"
    return claim.schedule.steps, ""

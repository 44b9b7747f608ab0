"""The least number of steps that reaches a band. More steps can be worse, so none is skipped."""

from collections.abc import Callable

from intervalns.model.claims import BandClaim, StepError
from intervalns.model.errors import InputError, Undecided
from intervalns.model.messages import Progress
from intervalns.model.schedule import MAX_STEPS
from intervalns.results.decision import Decision
from intervalns.results.threshold import Threshold
from intervalns.search.bands import decide
from intervalns.search.optimality.misses import Fate, missed, with_steps
from intervalns.search.reals.precision import precisions

DEFAULT_MOST = 1000

Attempt = Callable[[int], Decision]


def least_steps(claim: BandClaim, capped: bool, max_digits: int, progress: Progress) -> Threshold:
    """If `capped`, only counts up to the claim's own are tried."""
    schedule = claim.schedule
    if isinstance(claim.arithmetic, StepError) and len(claim.arithmetic.budgets) > 1:
        raise InputError("the number of steps is not known yet: give `step_error` one value")
    if capped:
        most, why_no_more = schedule.steps, "more were not asked for"
    elif schedule.extend is None:
        most, why_no_more = len(schedule.rows), "the table has no more rows (see `extend`)"
    else:
        most, why_no_more = min(max(DEFAULT_MOST, 2 * len(schedule.rows)), MAX_STEPS), ""

    def attempt(steps: int) -> Decision:
        progress(f"trying {steps} steps")
        return decide(with_steps(claim, steps), max_digits)

    def none_in_reach() -> str:
        if not why_no_more:
            raise Undecided(f"every count up to {most} is refuted. Give `steps` to try more")
        return f"every count up to {most} is refuted, and {why_no_more}"

    levels = precisions(max_digits)
    while True:
        count, fate, misses = missed(with_steps(claim, most), not why_no_more, next(levels))
        if fate or count == most:
            for_good = fate == "overflows" or (fate and not why_no_more)
            reason = _for_good(claim, fate) if for_good else none_in_reach()
            return Threshold("steps", None, attempt(min(count, most)), reason, misses)
        if claim.forever:
            proof, refutation = _first_to_hold(attempt, most)
            return Threshold("steps", proof, refutation, none_in_reach() if proof is None else "")
        if proof := attempt(count + 1):
            return Threshold("steps", proof, attempt(count) if count else None, "", misses)


def _for_good(claim: BandClaim, fate: Fate | None) -> str:
    if fate == "diverges":
        return "no count will do: the outputs diverge"
    if fate == "overflows":
        return "no count will do: the outputs diverge. No certificate covers the later counts"
    if claim.forever:
        return "no count will do: some output leaves the band again and again"
    return "no count will do: some output is always outside the band"


def _first_to_hold(attempt: Attempt, most: int) -> tuple[Decision | None, Decision | None]:
    """The proof and the refutation before it, of a claim that stays true once it is."""
    proof, refutation, too_few, enough = None, None, 0, most + 1
    while enough - too_few > 1:
        steps = min(2 * too_few + 1, most) if proof is None else (too_few + enough) // 2
        if decision := attempt(steps):
            proof, enough = decision, steps
        else:
            refutation, too_few = decision, steps
    return proof, refutation

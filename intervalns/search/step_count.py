"""The least number of steps that reaches a band. More steps can be worse, so none is skipped.

One pass shows that every count misses the band: up to some count, or for ever.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple, assert_never

from intervalns.gate import issue
from intervalns.model.claims import BandClaim, Certificate, Floats, MissesClaim, Reals, StepError
from intervalns.model.errors import InputError, Undecided
from intervalns.model.exact import contains
from intervalns.model.messages import Progress
from intervalns.model.schedule import MAX_STEPS
from intervalns.results.decision import Decision
from intervalns.results.threshold import Threshold
from intervalns.search.bands import decide
from intervalns.search.reals.precision import precisions

DEFAULT_MOST = 1000

Attempt = Callable[[int], Decision]

Fate = Literal["recurs", "diverges", "overflows"]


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
            reason = _why_never(claim, fate) if for_good else none_in_reach()
            return Threshold("steps", None, attempt(min(count, most)), reason, misses)
        if claim.forever:
            proof, refutation = _first_to_hold(attempt, most)
            return Threshold("steps", proof, refutation, none_in_reach() if proof is None else "")
        if proof := attempt(count + 1):
            return Threshold("steps", proof, attempt(count) if count else None, "", misses)


def _why_never(claim: BandClaim, fate: Fate | None) -> str:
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
    from intervalns.search.floats.band import ValueSets

    schedule = claim.schedule
    if not all(floats.stage(schedule, k).program for k in range(len(schedule.rows))):
        raise Undecided(
            f"{floats.kernel.name} is in the Gram form, which has no result between its "
            "restarts. Name a `kernel` to use instead"
        )
    walk = ValueSets(replace(claim, forever=False))
    ranges = [walk.band(k) for k in range(len(walk.sets))]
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

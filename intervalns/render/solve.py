"""The answer of `solve`."""

from dataclasses import asdict

from intervalns.model.claims import MissesClaim
from intervalns.model.exact import text
from intervalns.render import words
from intervalns.results.decision import Witness
from intervalns.results.threshold import Threshold

_ANSWERS = {
    "sigma-min": "the least sigma-min is",
    "sigma-max": "the greatest sigma-max is",
    "steps": "the least number of steps is",
    "step-error": "the greatest step-error is",
}


def report(result: Threshold, paths: list[str]) -> str:
    claim, witness = result.decision.claim, _witness(result)
    facts = [("schedule", words.schedule_text(claim.schedule))]
    if result.holds is not None:
        facts.append(("proved", words.claim_text(claim)))
    if witness and result.fails is not None:
        facts.append(
            ("refuted", _missed(result) or f"with {result.question} = {text(result.fails)}")
        )
        facts.append(("witness", words.witness_text(witness, claim.band)))
    if result.holds is None:
        verdict, answer = "NO SOLUTION", result.reason
    elif result.reason:
        verdict, answer = "UNDECIDED", result.reason
    else:
        verdict, answer = "SOLVED", f"{_ANSWERS[result.question]} {text(result.holds)}"
        if result.fails is None and result.question != "steps":
            answer += ", which is as far as the inputs go"
    return words.answer(verdict, claim.arithmetic, answer, facts + words.written(paths))


def fields(result: Threshold, paths: list[str]) -> dict[str, object]:
    claim, witness = result.decision.claim, _witness(result)
    return {
        "question": result.question,
        "scope": words.scope(claim.arithmetic),
        "schedule": words.schedule_fields(claim.schedule),
        "holds": result.holds,
        "fails": result.fails,
        "witness": witness and asdict(witness),
        "reason": result.reason or None,
        "misses": _missed(result),
        "certificates": paths,
    }


def _missed(result: Threshold) -> str | None:
    """The counts of steps that one certificate refutes together."""
    claim = result.misses and result.misses.claim
    if not isinstance(claim, MissesClaim):
        return None
    if claim.endless:
        return "with any number of steps"
    return f"with any number of steps up to {claim.of.schedule.steps}"


def _witness(result: Threshold) -> Witness | None:
    return None if result.refutation is None else result.refutation.witness

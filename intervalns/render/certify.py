"""The answer of `certify`."""

from dataclasses import asdict

from intervalns.model.claims import Floats
from intervalns.model.exact import contains, deviation
from intervalns.render import words
from intervalns.results.decision import Decision


def report(decision: Decision, path: str | None = None) -> str:
    """The verdict, and the facts behind it."""
    claim, reached = decision.claim, decision.reached
    facts = [("schedule", words.schedule_text(claim.schedule))]
    if decision.witness:
        facts.append(("witness", words.witness_text(decision.witness, claim.band)))
    elif decision.verdict == "refuted":
        facts.append(
            ("witness", "none short enough to show. The certificate proves that one exists")
        )
    if reached:
        digits = words.telling_digits(reached, claim.band)
        label = "reached" if contains(claim.band, reached) else "true instead"
        facts.append((label, words.band_text(reached, claim.arithmetic, digits)))
        facts += words.swallowed(claim.arithmetic, reached)
    if decision.reason:
        facts.append(("limit", decision.reason))
    facts += words.written([path] if path else [])
    sentence = words.LEADS[decision.verdict] + words.claim_text(claim)
    answer = words.answer(decision.verdict, claim.arithmetic, sentence, facts)
    program = _reproduction(decision)
    return f"{answer}\n\nTo reproduce it:\n\n{program}" if program else answer


def fields(decision: Decision, path: str | None) -> dict[str, object]:
    """The same for `--json`."""
    claim, reached = decision.claim, decision.reached
    return {
        "verdict": decision.verdict,
        "scope": words.scope(claim.arithmetic),
        "claim": words.claim_text(claim),
        "schedule": words.schedule_fields(claim.schedule),
        "reached": reached,
        "delta": reached and deviation(reached),
        "witness": decision.witness and asdict(decision.witness),
        "reproduction": _reproduction(decision),
        "reason": decision.reason or None,
        "certificate": path,
    }


def _reproduction(decision: Decision) -> str | None:
    if decision.witness is None or not isinstance(decision.claim.arithmetic, Floats):
        return None
    from intervalns.render.reproduction import reproduction

    return reproduction(decision.claim, decision.witness)

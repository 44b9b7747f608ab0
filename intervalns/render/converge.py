"""The answer of `converge`."""

from intervalns.model.claims import REALS, ConvergenceClaim
from intervalns.model.exact import down, text
from intervalns.render import words
from intervalns.results.decision import Convergence

_ORDERS = {1: " (linear)", 2: " (quadratic)", 3: " (cubic)"}


def report(result: Convergence, path: str | None) -> str:
    facts = [("schedule", words.schedule_text(result.claim.schedule, endless=True))]
    if result.order:
        facts.append(("order", f"{result.order}{_ORDERS.get(result.order, '')}"))
    if result.reason:
        facts.append(("because", result.reason))
    if result.overshoot:
        point, value = result.overshoot
        shown = text(down(value, 12)) + ("" if down(value, 12) == value else "...")
        facts.append(("overshoot", f"the repeated row takes {text(point)} to {shown}, above 1"))
    facts += words.written([path] if path else [])
    sentence = words.LEADS[result.verdict] + _claim_text(result.claim)
    return words.answer(result.verdict, REALS, sentence, facts)


def fields(result: Convergence, path: str | None) -> dict[str, object]:
    return {
        "verdict": result.verdict,
        "claim": _claim_text(result.claim),
        "schedule": words.schedule_fields(result.claim.schedule),
        "order": result.order,
        "reason": result.reason or None,
        "witness": result.witness and {"sigma": result.witness},
        "overshoot": result.overshoot,
        "certificate": path,
    }


def _claim_text(claim: ConvergenceClaim) -> str:
    lo, hi = claim.sigma
    return f"every sigma in {'[' if lo else '('}{text(lo)}, {text(hi)}] tends to 1"

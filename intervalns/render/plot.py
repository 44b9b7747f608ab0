"""What `plot` says beside its picture."""

from collections.abc import Sequence

from intervalns.render import words
from intervalns.results.bound import Envelope


def report(envelopes: Sequence[Envelope], path: str) -> str:
    facts = []
    for drawn in envelopes:
        facts.append(("schedule", words.schedule_text(drawn.schedule)))
        if drawn.decision is not None:
            facts.append((drawn.decision.verdict, words.claim_text(drawn.decision.claim)))
    return "\n".join([f"Wrote {path}", "", *words.labelled(facts)])

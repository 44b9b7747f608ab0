"""The answers of `bound`: the tightest band, or an input that diverges."""

from dataclasses import asdict
from fractions import Fraction

from intervalns.model.exact import Interval, interval_text, outward, text
from intervalns.render import words
from intervalns.results.bound import Bound
from intervalns.results.decision import Decision

_STEPS_SHOWN = 30


def report(result: Bound, paths: list[str]) -> str:
    claim = result.claim
    facts = [
        ("schedule", words.schedule_text(claim.schedule)),
        ("least", _enclosure(result.min) + _place(result.min_at)),
        ("greatest", _enclosure(result.max) + _place(result.max_at)),
        ("delta", _enclosure(result.delta)),
        ("max |1 - out^2|", _enclosure(result.gram)),
        *words.swallowed(claim.arithmetic, claim.band),
        ("after step", _per_step(result.per_step, claim.schedule.steps)),
        *words.written(paths),
    ]
    return words.answer("proved", claim.arithmetic, words.claim_text(claim), facts)


def fields(result: Bound, paths: list[str]) -> dict[str, object]:
    claim, names = result.claim, ("min", "max", "delta", "min_at", "max_at", "gram", "per_step")
    return {
        "scope": words.scope(claim.arithmetic),
        "schedule": words.schedule_fields(claim.schedule),
        "sigma": claim.sigma,
        **{name: getattr(result, name) for name in names},
        "certificates": paths,
    }


def divergence_report(decision: Decision, paths: list[str]) -> str:
    claim, witness = decision.claim, decision.witness
    assert witness
    facts = [
        ("schedule", words.schedule_text(claim.schedule)),
        ("witness", words.witness_text(witness, claim.band)),
        *words.written(paths),
    ]
    cause = f"the outputs diverge on {interval_text(claim.sigma)}"
    return words.answer("no band", claim.arithmetic, cause, facts)


def divergence_fields(decision: Decision, paths: list[str]) -> dict[str, object]:
    assert decision.witness
    nothing = dict.fromkeys(("min", "max", "delta"))
    return {**nothing, "witness": asdict(decision.witness), "certificates": paths}


def _enclosure(value: Interval) -> str:
    return f"exactly {text(value[0])}" if value[0] == value[1] else f"in {interval_text(value)}"


def _place(sigma: Fraction | None) -> str:
    return "" if sigma is None else f"\nat sigma = {text(sigma)}"


def _per_step(bands: tuple[Interval, ...], steps: int) -> str:
    shown = bands[:_STEPS_SHOWN]
    lines = words.columns(
        [(str(k), interval_text(outward(band))) for k, band in enumerate(shown, 1)]
    )
    if len(shown) < steps:
        lines.append("and so on (see --json)" if len(shown) < len(bands) else "then these repeat")
    return "\n".join(lines)

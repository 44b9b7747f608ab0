"""The answer of `check`."""

from collections.abc import Sequence
from dataclasses import asdict

from intervalns.model.messages import count
from intervalns.model.schedule import Schedule
from intervalns.render import words
from intervalns.results.decision import Checked


def report(results: Sequence[Checked], schedule: Schedule | None) -> str:
    lines = []
    if schedule:
        compared = words.labelled([("schedule", words.schedule_text(schedule))])
        lines += ["Compared with:", *compared, ""]
    for result in results:
        name = result.path if result.path.isprintable() else ascii(result.path)
        code = f" [{result.code}]" if result.code not in (None, "stale", "unexpected") else ""
        lines.append(f"{name}: {result.message}{code}")
    if len(results) > 1:
        verdicts = [result.verdict for result in results if result.valid]
        proofs = count(verdicts.count("proved"), "valid proof")
        refutations = count(verdicts.count("refuted"), "valid refutation")
        lines += ["", f"{proofs}, {refutations}, {len(results) - len(verdicts)} invalid"]
    return "\n".join(lines)


def fields(results: Sequence[Checked], _: Schedule | None) -> list[dict[str, object]]:
    return [asdict(result) for result in results]

"""The answer of `audit`."""

import textwrap
from dataclasses import asdict

from intervalns.model.exact import down, interval_text, text
from intervalns.model.messages import count
from intervalns.render import words
from intervalns.render.compare import gap, profile_fields
from intervalns.results.audit import Audit
from intervalns.results.decision import Witness
from intervalns.results.profile import Profile


def report(result: Audit, paths: list[str]) -> str:
    findings = result.findings
    tally = [
        count(sum(finding.severity == severity for finding in findings), severity)
        for severity in ("error", "warning")
    ]
    lines = [f"{'PASSED' if result.passed else 'FAILED'}: {', '.join(tally)}", ""]
    lines += words.labelled(_facts(result.profile) + words.written(paths))
    for finding in findings:
        lines += ["", _wrap(f"{finding.severity} [{finding.code}]: {finding.message}", "")]
        if finding.remedy:
            lines.append(_wrap(f"remedy: {finding.remedy}", "  "))
    return "\n".join(lines)


def fields(result: Audit, paths: list[str]) -> dict[str, object]:
    listed = [asdict(finding) for finding in result.findings]
    return {**profile_fields(result.profile), "findings": listed, "certificates": paths}


def _wrap(line: str, indent: str) -> str:
    return textwrap.fill(
        line,
        96,
        initial_indent=indent,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _facts(profile: Profile) -> words.Facts:
    facts = [
        ("schedule", words.schedule_text(profile.schedule)),
        ("inputs", f"sigma in {interval_text(profile.sigma)}"),
    ]
    for label, band in (("band", profile.real), ("in bf16", profile.bf16)):
        if isinstance(band, Witness):
            facts.append((label, f"none: sigma = {text(band.sigma)} diverges"))
        else:
            arithmetic = band.claim.arithmetic
            shown = words.band_text(band.claim.band, arithmetic)
            facts.append((label, f"{shown}\n{words.scope(arithmetic)}"))
    if served := profile.served:
        facts.append(
            (
                "served",
                f"from sigma = {text(served.sigma)} up, within {text(served.delta)} of 1",
            )
        )
    else:
        facts.append(("served", "none"))
    room, limit = profile.headroom, profile.safe.holds
    reach = f": the output stays in [0, 2] up to sigma = {text(limit)}" if limit else ""
    facts.append(("headroom", ("none" if room is None else words.percent(room)) + reach))
    best = f"no table of these degrees has delta below {text(down(profile.optimum, 4))}"
    if (rest := gap(profile, 4)) is not None:
        best += f": a gap of at most {text(rest)}"
    cost = count(profile.schedule.products, "matrix product")
    return [*facts, ("cost", cost), ("best", best)]

"""The answer of `audit`. Its first three lines: is it safe, what is wrong, and what to do."""

import textwrap

from intervalns.model.claims import REALS
from intervalns.model.doubts import Doubt, Place
from intervalns.model.exact import down, interval_text, outward, text
from intervalns.model.messages import count, shape_text
from intervalns.render import dense, words
from intervalns.render.compare import PROFILE_KEYS, gap, profile_fields
from intervalns.results.audit import VERDICTS, Audit, Finding, Parameters, Rounding
from intervalns.results.bound import Bound
from intervalns.results.decision import Witness

_HOW = {
    "read": "read without running it",
    "traced": "traced by running it",
    "measured": "measured by running it, not proved",
}


def report(result: Audit, paths: list[str], verbose: bool = False) -> str:
    """The gravest finding opens the report. Notes and rare figures are for `verbose`."""
    grave = [finding for finding in result.findings if finding.severity != "note"]
    notes = [finding for finding in result.findings if finding.severity == "note"]
    lines = [_verdict(result), *_opening(result, grave)]
    if result.parameters:
        lines += ["", *_parameter_lines(result.parameters)]
    facts = _facts(result) if verbose or not result.parameters else []
    facts += (_rare_facts(result) if verbose else []) + words.written(paths)
    if facts:
        lines += ["", *words.labelled(facts)]
    shown = grave[:1] if result.verdict != "undecided" else []
    for finding in (*grave[len(shown) :], *notes):
        lines += ["", _wrap(f"{_label(finding)}: {finding.message}", "")]
        if finding.remedy and (verbose or finding.severity != "note"):
            lines.append(_wrap(f"remedy: {finding.remedy}", "  "))
        if finding.reproduction and verbose:
            lines += ["", textwrap.indent(finding.reproduction, "    ")]
    return "\n".join(lines)


def _verdict(result: Audit) -> str:
    severities = [finding.severity for finding in result.findings]
    tally = ", ".join(count(severities.count(each), each) for each in ("error", "warning"))
    subject = result.subject
    if subject and result.verdict == "undecided":
        return f"UNDECIDED: {subject.name} could not be followed in full"
    if subject and result.parameters:
        covered = f"the step of {subject.name} for each parameter, {_HOW[subject.how]}"
    elif subject and result.scope == "iteration":
        but = " but not its callers" if subject.has_callers else ""
        covered = f"the whole iteration in {subject.name}{but}, {_HOW[subject.how]}"
    elif subject and subject.how == "measured":
        covered = f"the table. That {subject.name} applies it was {_HOW[subject.how]}"
    else:
        covered = "the table only, not the code around it"
    return f"{result.verdict.upper()}: {tally}. Covers {covered}"


def _opening(result: Audit, grave: list[Finding]) -> list[str]:
    """One line each, however long, so that the first three lines are the whole answer."""
    if result.doubt and result.verdict == "undecided":
        return [f"because: {result.doubt.why}", f"remedy: {result.doubt.remedy}"]
    if not grave:
        return ["Nothing unsafe was found.", "There is nothing to change."]
    return [f"{_label(grave[0])}: {grave[0].message}", f"remedy: {grave[0].remedy}"]


def _label(finding: Finding) -> str:
    return f"{finding.severity} [{finding.code}]"


def _wrap(line: str, indent: str) -> str:
    return textwrap.fill(
        line,
        96,
        initial_indent=indent,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _parameter_lines(kinds: tuple[Parameters, ...]) -> list[str]:
    rows = [("verdict", "count", "such as", "shape", "taken as", "steps", "dtype", "band", "scale")]
    for kind in sorted(kinds, key=lambda kind: (VERDICTS.index(kind.verdict), not kind.how)):
        band = f"measured: least/greatest {kind.evenness:.2f}" if kind.evenness is not None else ""
        if isinstance(kind.band, Bound):
            band = interval_text(outward(kind.band.claim.band, 4))
        scale = "varies" if kind.how == "traced" else ""
        if kind.scale is not None:
            scale = f"{kind.scale / kind.rate:.3g} x lr" if kind.rate else f"{kind.scale:.3g}"
        taken = shape_text(kind.matrices) if kind.matrices else kind.how or "no iteration"
        about = str(len(kind.names)), kind.names[0], shape_text(kind.shape) or "a number", taken
        rows.append((kind.verdict, *about, str(kind.steps or ""), kind.dtype, band, scale))
    return [f"  {line}" for line in words.columns(rows)]


def _facts(result: Audit) -> words.Facts:
    profile, subject = result.profile, result.subject
    if profile is None:
        facts = [("code", f"{subject.name} ({subject.origin})")] if subject else []
        return facts + (
            [("its table", "\n".join(words.rows_text(result.table)))] if result.table else []
        )
    facts = [
        ("schedule", words.schedule_text(profile.schedule)),
        ("inputs", f"sigma in {interval_text(outward(profile.sigma))}, at the first step"),
        ("outputs", f"{_band(profile.real)}, {words.scope(REALS)}"),
    ]
    if result.roundings:
        facts.append(("rounded", _rounded(result.roundings)))
    if profile.flops is not None:
        facts.append(("FLOPs", f"{profile.flops:.4g} for one matrix of that shape"))
    if subject and subject.shapes:
        facts.append(("shapes", _shapes(subject.shapes)))
    if subject and subject.skipped:
        facts.append(("no steps", _shapes(subject.skipped)))
    if subject and subject.norms:
        least, greatest = subject.norms
        facts.append(
            ("norms", f"a gradient is normalised if its norm is from {least:g} to {greatest:g}")
        )
    return facts


def _shapes(shapes: tuple[tuple[int, ...], ...]) -> str:
    """Five to a line."""
    texts = [*map(shape_text, shapes)]
    return ",\n".join(", ".join(texts[start : start + 5]) for start in range(0, len(texts), 5))


def _band(band: Bound | Witness) -> str:
    if isinstance(band, Witness):
        return f"no band: sigma = {text(band.sigma)} diverges"
    return words.band_text(band.claim.band, REALS, 4)


def _rounded(roundings: tuple[Rounding, ...]) -> str:
    rows = [
        (_band(band), f"{floats.dtype}, {floats.kernel.name} {condition}".rstrip())
        for floats, band, condition in roundings
    ]
    caveat = "for diagonal matrices only, and with no compiler"
    if any(floats.dtype == "fp32" for floats, *_ in roundings):
        caveat += "; fp32 on a sample: the entries that are bf16 numbers"
    return "\n".join([*words.columns(rows), caveat])


def _rare_facts(result: Audit) -> words.Facts:
    if (profile := result.profile) is None:
        return []
    works = "no input ends within 0.5 of 1"
    if served := profile.served:
        works = (
            f"sigma = {text(served.sigma)}: from there up, all end within {text(served.delta)} of 1"
        )
    room, limit = profile.headroom, profile.safe.holds
    headroom = "none" if room is None else words.percent(room)
    if limit:
        headroom += f": the output stays in [0, 2] up to sigma = {text(limit)}"
    best = f"no table of these degrees has delta below {text(down(profile.optimum, 4))}"
    if (rest := gap(profile, 4)) is not None:
        best += f": a gap of at most {text(rest)}"
    cost = count(profile.schedule.products, "matrix product")
    facts = [("works from", works), ("headroom", headroom), ("cost", cost), ("best", best)]
    unbroken = profile.floats and profile.dense is None
    return facts + ([("dense", dense.NONE_FOUND)] if unbroken else [])


def fields(result: Audit, paths: list[str]) -> dict[str, object]:
    """The same for `--json`. A figure that is not known is null."""
    subject, profile = result.subject, result.profile
    return {
        "verdict": result.verdict,
        "scope": result.scope,
        "reason": result.reason or None,
        "doubt": result.doubt and _doubt_fields(result.doubt),
        **(dict.fromkeys(PROFILE_KEYS) if profile is None else profile_fields(profile)),
        "table": result.table or None,
        "code": subject and subject._asdict(),
        "rounded": [_rounding_fields(each) for each in result.roundings],
        "findings": [_finding_fields(finding) for finding in result.findings],
        "parameters": [each for kind in result.parameters for each in _parameter_fields(kind)],
        "certificates": paths,
    }


def _parameter_fields(kind: Parameters) -> list[dict[str, object]]:
    shared = {key: value for key, value in kind._asdict().items() if key != "names"}
    shared["band"] = kind.band.claim.band if isinstance(kind.band, Bound) else None
    return [{"name": name, **shared} for name in kind.names]


def _place_fields(place: Place | None) -> dict[str, object]:
    return {"file": place and place.file, "line": place and place.line}


def _finding_fields(finding: Finding) -> dict[str, object]:
    named = {key: value for key, value in vars(finding).items() if key != "place"}
    example = finding.example and finding.example._asdict()
    return {**named, **_place_fields(finding.place), "example": example}


def _doubt_fields(doubt: Doubt) -> dict[str, object]:
    code, place, cause, remedy = doubt
    return {"code": code, **_place_fields(place), "cause": cause, "remedy": remedy}


def _rounding_fields(rounding: Rounding) -> dict[str, object]:
    floats, band, condition = rounding
    return {
        "dtype": floats.dtype,
        "kernel": floats.kernel.name,
        "condition": condition or None,
        "scope": words.scope(floats),
        "sigma": band.claim.sigma if isinstance(band, Bound) else None,
        "band": band.claim.band if isinstance(band, Bound) else None,
    }

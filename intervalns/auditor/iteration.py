"""The audit of a whole iteration: the rows as its code applies them, and the code around them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import prod

from intervalns.auditor import emulation, surroundings
from intervalns.auditor.steps import Steps
from intervalns.auditor.table import Request
from intervalns.graph.iteration import Iteration, iteration_of
from intervalns.graph.sides import NotAnIteration
from intervalns.model.doubts import Doubt, Unreadable, unreadable
from intervalns.model.errors import IntervalnsError, Undecided
from intervalns.model.messages import shape_text
from intervalns.model.schedule import Row
from intervalns.readers.paths import Reading
from intervalns.results.audit import Audit, Finding, Subject

MAX_STEPS = 200

_FROM_END = re.compile(r"(?<![eE])-2(?![\d.])")
"""Code that counts its axes from the end seems to be written for batches too."""


def audit_iteration(reading: Reading, subject: Subject, request: Request) -> Audit:
    """A doubt about one path leaves the audit undecided, unless another path fails."""
    findings, doubts = [*surroundings.arguments(reading)], [reading.doubt]
    for trace, reason in reading.others:
        finding = surroundings.no_steps(trace)
        if finding := finding or surroundings.not_followed(trace, reason, request.sigma_max):
            findings.append(finding)
        doubts.append(_doubt(reason))
    calls = sorted(reading.iterations, key=lambda call: call.trace.input.dtype != "fp32")
    if any(len(call.rows) > MAX_STEPS for call in calls):
        cause = f"is past the audit's limit of {MAX_STEPS} steps"
        doubts, calls = [Doubt("limit", None, cause, "audit its table, as `coeffs`")], []
    groups: dict[tuple[Row, ...], list[Iteration]] = {}
    for call in reading.iterations if calls else ():
        if any(call.rows[-1]):
            groups.setdefault(call.rows, []).append(call)
        else:
            findings.append(surroundings.only_zeros(call.trace))
    audits, norms = [], None
    try:
        if calls:
            top, norms, around = _around_steps(reading, calls, request)
            findings += [*around, *surroundings.not_covered(reading.iterations)]
            sigma = request.sigma(max(filter(None, (top, request.sigma_max)), default=Fraction(1)))
        for group in sorted(groups.values(), key=lambda group: -max(map(_size, group))):
            audits.append(steps := Steps(reading.code, group, sigma, top is not None, request))
            # With no bound on the inputs, running would only show that again.
            findings += steps.findings() if top or request.sigma_max else steps.certified()
        for call in calls:
            if not any(finding.severity == "error" for finding in findings):
                findings += filter(None, [surroundings.past_guards(call.trace)])
    except Unreadable as error:
        doubts.append(error.doubt)
    except Undecided as error:
        doubts.append(Doubt("limit", None, f"has rows whose figures are not known: {error}"))
    if not any(finding.severity == "error" for finding in findings):
        doubts += [_too_large(call) for call in calls if not emulation.runnable(call)]
    dtypes = tuple(dict.fromkeys(each.dtype for each in reading.iterations))
    shapes = tuple(dict.fromkeys(each.trace.given for each in reading.iterations))
    skipped = tuple(dict.fromkeys(shape for shape, _ in reading.skipped))
    return Audit(
        audits[0].profile if audits else None,
        tuple(distinct(findings)),
        "iteration",
        tuple(rounding for each in audits for rounding in each.roundings),
        subject._replace(dtypes=dtypes, norms=norms, shapes=shapes, skipped=skipped),
        doubt=next(filter(None, doubts), None),
    )


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Of those with one code, severity and line, the first."""
    first: dict[object, Finding] = {}
    for each in findings:
        first.setdefault((each.code, each.severity, each.place or each.message), each)
    return list(first.values())


def _doubt(reason: NotAnIteration | Unreadable) -> Doubt:
    if isinstance(reason, Unreadable):
        return reason.doubt
    return Doubt("form", reason.place, f"{reason.reason}, though no matrix tried came out wrong")


def _too_large(call: Iteration) -> Doubt:
    cause = f"could not be tried on a smaller matrix than {shape_text(call.trace.given)}"
    return Doubt("limit", None, cause)


def _around_steps(
    reading: Reading, calls: Sequence[Iteration], request: Request
) -> tuple[Fraction | None, tuple[float, float] | None, list[Finding]]:
    """The greatest input of the steps, the norms that are served, and what is wrong outside them.

    Raises `Unreadable` if the normalisation can be shown neither sound nor unsound.
    """
    if not (small := [*filter(None, map(emulation.runnable, calls))]):
        raise Unreadable(_too_large(calls[0]))
    found = [surroundings.batches(call) for call in small if len(call.trace.input.shape) > 2]
    for call in filter(None, map(emulation.runnable, reading.batches)):
        unasked = surroundings.batches(call)
        if unasked and unasked.severity == "error" and not _FROM_END.search(reading.code.text):
            unasked = replace(unasked, severity="warning")
        found.append(unasked)
    found += [surroundings.no_steps(call.trace) for call in calls]
    wrong = [each for each in found if each and (each.code, each.severity) == ("batch", "error")]
    if wrong and (top := _greatest([call for call in calls if len(call.trace.input.shape) == 2])):
        return top, None, wrong
    top, norms = _greatest(calls), None
    found = [each for each in found if top or each not in wrong]
    # torch takes the norm of a lone entry without squaring it, so that shows no lost square.
    lone, tiny = ([*emulation.tiny(reading.code, small, shape)] for shape in ((1, 1), (2, 2)))
    if top is not None:
        norms = surroundings.norms(small[0])
        lost = surroundings.not_finite([*lone, *tiny, *small])
        lost = lost or surroundings.gets_through([*tiny, *small])
        lost = lost or next(filter(None, map(surroundings.at_real_size, calls)), None)
        alike = (call for call in small if call.trace.input.dtype == small[0].trace.input.dtype)
        found += [lost] if lost else (x for call in alike for x in surroundings.narrow_norms(call))
    elif request.sigma_max is None:
        open_ = [replace(x, greatest=None) for x in (*lone, *tiny, *small, *_middling(reading))]
        if (through := surroundings.gets_through(open_) or next(iter(wrong), None)) is None:
            cause = "has a step whose input has no known bound on its singular values"
            remedy = "if you know one, give it as `sigma_max`"
            raise unreadable("unbounded", calls[0].places[0], cause, remedy)
        found.append(through)
    return top, norms, [*filter(None, found)]


def _middling(reading: Reading) -> list[Iteration]:
    """A bound that grows with the size shows only on a larger matrix."""
    with suppress(IntervalnsError):
        return [iteration_of(reading.code.trace((128, 128), "fp32", set()))]
    return []


def _greatest(iterations: Sequence[Iteration]) -> Fraction | None:
    """The greatest singular value that reaches the first step. One that grows with size is none."""
    bounds = [each.greatest for each in iterations if each.greatest is not None]
    if len(bounds) < len(iterations) or not bounds:
        return None
    grows = max(bounds) > 2 * min(bounds) and max(iterations, key=_size).greatest != min(bounds)
    return None if grows else max(bounds)


def _size(iteration: Iteration) -> int:
    return prod(iteration.trace.given)

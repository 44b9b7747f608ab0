"""The audit of a whole iteration: the rows as its code applies them, and the code around them."""

from collections.abc import Sequence
from fractions import Fraction
from math import prod

from intervalns.auditor import surroundings
from intervalns.auditor.emulation import Emulation
from intervalns.auditor.steps import Steps
from intervalns.auditor.table import Request
from intervalns.graph.iteration import Iteration
from intervalns.model.doubts import unreadable
from intervalns.model.schedule import Row
from intervalns.readers import options
from intervalns.readers.iterations import Reading
from intervalns.results.audit import Audit, Subject

MAX_STEPS = 200


def audit_iteration(reading: Reading, subject: Subject, request: Request) -> Audit:
    """Raises `Unreadable` if the normalisation can be shown neither sound nor unsound."""
    emulation, first = Emulation(reading.code, reading.iterations), reading.iterations[0]
    if max(len(each.rows) for each in reading.iterations) > MAX_STEPS:
        cause = f"is past the audit's limit of {MAX_STEPS} steps"
        raise unreadable("limit", None, cause, "audit its table, as `coeffs`")
    findings = [*surroundings.arguments(reading), *surroundings.not_covered(reading.iterations)]
    top, norms = _greatest(reading.iterations), None
    if top is not None:
        norms = surroundings.norms(emulation, top)
        if lost := surroundings.not_finite(emulation):
            findings.append(lost)
        elif norms:
            findings += surroundings.narrow_norms(norms, first.normalised_at)
        findings += filter(None, [surroundings.batches(emulation)])
    elif request.sigma_max is None:
        if (through := surroundings.unbounded(emulation, first)) is None:
            cause = "has a step whose input has no known bound on its singular values"
            remedy = "if you know one, give it as `sigma_max`"
            raise unreadable("unbounded", first.places[0], cause, remedy)
        findings.append(through)
    known = [bound for bound in (top, request.sigma_max) if bound is not None]
    high = max(known, default=Fraction(1))
    shrunk = request.sigma_max is None and high < request.sigma_min  # all that it lets in is tiny
    sigma = options.input_range(request.sigma_min * high if shrunk else request.sigma_min, high)
    groups: dict[tuple[Row, ...], list[Iteration]] = {}
    for iteration in reading.iterations:
        groups.setdefault(iteration.rows, []).append(iteration)
    largest_first = sorted(groups.values(), key=lambda group: -max(map(_size, group)))
    audits = [Steps(emulation, group, sigma, top is not None, request) for group in largest_first]
    for each in audits:  # with no bound on the inputs, running would only show that again
        findings += each.findings() if known else each.certified()
    dtypes = tuple(dict.fromkeys(each.dtype for each in reading.iterations))
    return Audit(
        audits[0].profile,
        tuple({finding.message: finding for finding in findings}.values()),
        "iteration",
        tuple(rounding for each in audits for rounding in each.roundings),
        subject._replace(dtypes=dtypes, norms=norms),
    )


def _greatest(iterations: Sequence[Iteration]) -> Fraction | None:
    """The greatest singular value that reaches the first step. One that grows with size is none."""
    bounds = [each.greatest for each in iterations if each.greatest is not None]
    if len(bounds) < len(iterations):
        return None
    grows = len(set(bounds)) > 1 and max(iterations, key=_size).greatest != min(bounds)
    return None if grows else max(bounds)


def _size(iteration: Iteration) -> int:
    return prod(iteration.trace.input.shape)

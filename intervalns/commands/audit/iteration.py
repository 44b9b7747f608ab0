"""The audit of a whole iteration: the rows as its code applies them, and the code around them."""

from collections.abc import Sequence
from fractions import Fraction

from intervalns.commands.audit import surroundings
from intervalns.commands.audit.emulation import Emulation
from intervalns.commands.audit.request import Request
from intervalns.commands.audit.steps import Steps
from intervalns.model.graph import Unreadable
from intervalns.model.iteration import Iteration
from intervalns.model.schedule import Row
from intervalns.results.audit import Audit, Subject
from intervalns.sources import options
from intervalns.sources.iterations import Reading


def audit_iteration(reading: Reading, subject: Subject, request: Request) -> Audit:
    """Raises `Unreadable` if the normalisation can be shown neither sound nor unsound."""
    emulation, first = Emulation(reading.code, reading.iterations), reading.iterations[0]
    findings = [*surroundings.arguments(reading), *surroundings.not_covered(reading.iterations)]
    top, norms = _greatest(reading.iterations), None
    if top is not None:
        norms = surroundings.norms(emulation)
        if lost := surroundings.not_finite(emulation):
            findings.append(lost)
        elif norms:
            findings += surroundings.narrow_norms(norms, first.normalised_at)
        findings += filter(None, [surroundings.batches(emulation)])
    elif request.sigma_max is None:
        if (through := surroundings.unbounded(emulation, first)) is None:
            raise Unreadable(
                f"no bound is known for the singular values that reach the step at line "
                f"{first.lines[0]}. If you know one, give it as `sigma_max`"
            )
        findings.append(through)
    known = [bound for bound in (top, request.sigma_max) if bound is not None]
    sigma = options.input_range(request.sigma_min, max(known, default=1))
    groups: dict[tuple[Row, ...], list[Iteration]] = {}
    for iteration in reading.iterations:
        groups.setdefault(iteration.rows, []).append(iteration)
    audits = [Steps(emulation, group, sigma, top is not None, request) for group in groups.values()]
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
    bounds = {each.greatest for each in iterations}
    known = [bound for bound in bounds if bound is not None]
    if len(known) < len(bounds) or (len(known) > 1 and max(known) > 1):
        return None
    return max(known)

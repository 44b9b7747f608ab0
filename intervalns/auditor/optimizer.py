"""The audit of real optimizers: each kind of parameter, from its gradient to its change."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import prod

from intervalns.auditor.changes import audit_changes
from intervalns.auditor.iteration import audit_iteration, distinct
from intervalns.auditor.table import Request
from intervalns.graph.iteration import Iteration
from intervalns.graph.nodes import ancestors
from intervalns.graph.weights import share
from intervalns.model.doubts import Unreadable
from intervalns.model.messages import shape_text
from intervalns.readers.live.optimizers import Kind
from intervalns.readers.live.scripts import at_first_step
from intervalns.readers.paths import Reading
from intervalns.results.audit import VERDICTS, Audit, Finding, Parameters, Subject

_KERNEL_SIDE = 7
_IN_TABLE = "shapes", "rescaled"
"""Notes that the lines for the parameters say better."""
_NO_ITERATION = Finding(
    "no-iteration",
    "error",
    "no parameter gets a Newton-Schulz iteration",
    "check the setting that turns it on, and which parameters the optimizer is given",
)


def audit_script(path: str, args: Sequence[str], request: Request) -> Audit:
    try:
        return at_first_step(path, args, lambda kinds: audit_kinds(kinds, request))
    except Unreadable as error:
        return Audit(
            None, (), subject=Subject(path, "run as a script", "traced"), doubt=error.doubt
        )


def audit_kinds(kinds: Sequence[Kind], request: Request) -> Audit:
    """The figures are those of the worst."""
    iterating = [kind for kind in kinds if not kind.reading.skipped]
    name = " and ".join(dict.fromkeys(kind.name for kind in iterating or kinds))
    audits = _each(iterating, Subject(name, "as it is set up", "traced"), request)
    parameters = tuple(_described(kind, audits.get(kind)) for kind in kinds)
    judged = {kind: x for kind, x in audits.items() if x.scope == "iteration"}
    findings = [] if judged else [_NO_ITERATION]
    for kind, result in judged.items():
        findings += (_for(kind, each) for each in result.findings)
    unjudged = Audit(None, (), subject=Subject(name, "as it is set up", "traced"))
    worst = min(judged.values(), key=lambda x: VERDICTS.index(x.verdict), default=unjudged)
    assert worst.subject
    is_measured = any(each.subject and each.subject.how == "measured" for each in judged.values())
    subject = worst.subject._replace(how="measured" if is_measured else "traced")
    errors = [each for each in findings if each.severity != "note"]
    notes = {each.code: each for each in findings[::-1] if each.severity == "note"}
    findings = distinct([*errors, *(x for x in notes.values() if x.code not in _IN_TABLE)])
    return replace(
        worst, findings=(*findings,), scope="iteration", subject=subject, parameters=parameters
    )


def _each(kinds: list[Kind], subject: Subject, request: Request) -> dict[Kind, Audit]:
    """Kinds with the same steps are audited at once, and apart only if that finds a fault."""
    alike: dict[object, list[Kind]] = {}
    for kind in kinds:
        steps = tuple((x.rows, x.stages, x.greatest) for x in kind.reading.iterations)
        is_plain = steps and not (kind.reading.others or kind.reading.doubt)
        alike.setdefault(steps if is_plain else kind, []).append(kind)
    audits = {}
    for group in alike.values():
        calls = [call for kind in group for call in kind.reading.iterations]
        together = group[1:] and audit_iteration(Reading(group[0], calls), subject, request)
        for kind in group:
            result = together or _alone(kind, subject, request)
            audits[kind] = replace(result, findings=(*result.findings, *_shard(kind), *_axes(kind)))
    return audits


def _alone(kind: Kind, subject: Subject, request: Request) -> Audit:
    result = audit_iteration(kind.reading, subject, request)
    if result.doubt and result.verdict == "undecided":
        return audit_changes(kind, result.doubt, subject._replace(how="measured"), request)
    return result


def _for(kind: Kind, finding: Finding) -> Finding:
    if finding.severity != "error":
        return finding
    return replace(finding, message=f"for {kind.names[0]}: {finding.message}")


def _shard(kind: Kind) -> list[Finding]:
    message = f"each rank orthogonalises its own shard of {kind.names[0]}, as if it were the matrix"
    remedy = "gather the matrix first, with `.full_tensor()`"
    return [Finding("shard", "warning", message, remedy)] if kind.is_shard else []


def _axes(kind: Kind) -> Iterator[Finding]:
    """Matrices that are too small to be what was meant."""
    shape, remedy = kind.shape, "take it as one matrix, with `.flatten(1)`"
    for taken in {call.trace.input.shape for call in kind.reading.iterations}:
        is_matrix = shape[0] > 1 and prod(shape[1:]) > 1 and (len(shape), taken) != (3, shape)
        if is_matrix and min(taken[-2:]) == 1:
            message = f"it is taken as {shape_text(taken)}, so only vectors are normalised"
            yield Finding("axes", "error", message, remedy)
        elif len(shape) == 4 and taken[-2:] == shape[-2:] and max(shape[-2:]) <= _KERNEL_SIDE:
            kernel = shape_text(shape[-2:])
            message = f"each {kernel} kernel of {kind.names[0]} is orthogonalised by itself"
            yield Finding("axes", "warning", message, remedy)


def _described(kind: Kind, result: Audit | None) -> Parameters:
    described = Parameters(tuple(kind.names), kind.shape, kind.dtype, "passed")
    if result is None or result.scope == "table":
        return described
    described = described._replace(verdict=result.verdict)
    if result.parameters:
        [measured] = result.parameters
        return measured
    if not kind.reading.iterations or result.profile is None:
        return described._replace(how="not followed")
    call = kind.reading.iterations[0]
    bands = [each.band for each in result.roundings if each.floats.dtype == call.dtype]
    return described._replace(
        how="traced",
        matrices=call.trace.input.shape,
        steps=len(call.rows),
        dtype=call.dtype,
        band=next(iter(bands), result.profile.real),
        scale=_scale(call),
        rate=kind.rate,
    )


def _scale(call: Iteration) -> float | None:
    """The size of the update over that of the steps' result, unless it depends on the matrix."""
    before = set(ancestors(call.end))
    is_varying = any(node.axes for node in ancestors(call.trace.output) if node not in before)
    with suppress(Unreadable):
        return None if is_varying else abs(float(share(call.trace.output, call.end)))
    return None

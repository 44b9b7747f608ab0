"""Findings about the code around the rows: its form, its normalisation, and its arguments."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from math import prod, sqrt

import numpy as np

from intervalns.auditor import probes
from intervalns.auditor.emulation import (
    as_given,
    ends,
    failing,
    outputs,
    search,
    small,
    starts,
    where_taken,
)
from intervalns.auditor.probes import Failure
from intervalns.dense import samples
from intervalns.dense.evaluator import (
    Array,
    cast,
    evaluate,
    first_not_finite,
    is_taken,
    on_equal_entries,
    spectral_norms,
)
from intervalns.graph.iteration import Iteration
from intervalns.graph.nodes import PRODUCTS, Node, Shape, Trace, ancestors, signature
from intervalns.graph.sides import NotAnIteration
from intervalns.graph.updates import has_foreign
from intervalns.model.doubts import Place, Unreadable
from intervalns.model.messages import shape_text
from intervalns.operations.tensors import DTYPE_NAMES
from intervalns.readers.paths import DTYPES, Reading
from intervalns.results.audit import Example, Finding, Severity

_USUAL_NORMS = 1e-4, 1e6
_USUAL_ENTRIES = 10.0 ** np.array([0, 1, -1, 2, -2, -3])
_SMALL_NORM, _HUGE_NORM = 0.01, 100
_FAR_BELOW_ONE = 0.3
_FROBENIUS = "divide by the Frobenius norm plus a small eps, as in `X / (X.norm() + 1e-7)`"
_IN_FLOAT32 = "normalise in float32, and cast to float16 afterwards"


def _error(code: str, fault: str, failure: Failure, remedy: str, place: Place | None) -> Finding:
    message = f"{fault}. {_sentence(failure.text)}"
    return Finding(code, "error", message, remedy, None, place, failure.example)


def _sentence(start: str) -> str:
    return "A" + start[1:] if start.startswith("a ") else f"The input {start}"


def no_steps(trace: Trace) -> Finding | None:
    """Products that are thrown away, or a loop that takes none."""
    if trace.dropped:
        message = f"{trace.dropped} computes a product that never reaches the result"
        remedy = "give each step the result of the one before, and use the last one's"
        return Finding("no-step", "error", message, remedy, place=trace.dropped)
    if not any(node.op in PRODUCTS for node in ancestors(trace.output)):
        message = f"no step reaches the result for a matrix of {shape_text(trace.given)}"
        remedy = "check that the loop has steps to take on every call, and that its result is used"
        return Finding("no-step", "error", message, remedy, place=trace.output.place)
    return None


def only_zeros(trace: Trace) -> Finding:
    place = trace.output.place
    message = f"the result at {place} is zero for every matrix of {shape_text(trace.given)}"
    return Finding("no-effect", "error", message, "check each factor of it", place=place)


def not_followed(
    whole: Trace, reason: NotAnIteration | Unreadable, norm: Fraction | None
) -> Finding | None:
    """An ordinary input that goes wrong in a graph which was not found to be an iteration."""
    if (trace := small(whole)) is None:
        return None
    kinds, place = partial(samples.whole_numbers, norm=norm), trace.output.place
    if isinstance(reason, NotAnIteration):
        remedy = "build each step from matrix products (`@`) of X and its transpose, and from sums"
        finding = Finding("not-an-iteration", "error", str(reason), remedy)
        return _strays(trace, kinds, finding, reason.place)
    if trace.direction < 0 and not trace.output.of_input:
        message = f"the update at {place} does not depend on this step's gradient"
        remedy = "check that the gradient reaches the matrix that is orthogonalised"
        return Finding("no-effect", "error", message, remedy, place=place)
    if failure := failing(trace, kinds, partial(where_taken, trace), probes.not_finite):
        fault = f"the cause is not known, as {reason.doubt.why}"
        remedy = "compare that line with the usual loop"
        return _error("not-finite", fault, failure, remedy, reason.doubt.place)
    if has_foreign(trace.output):
        message = "one weight's update holds another weight's gradient"
        finding = Finding("scrambled", "error", message, "keep each weight's arrays apart")
        is_matrix = trace.output.shape == trace.input.shape == trace.given[-2:]
        return _strays(trace, kinds, finding, place) if is_matrix else None
    ops = {node.op for node in ancestors(trace.output)}
    if "other" in ops:
        uneven = trace._replace(others=1 / 100)
        if failure := failing(uneven, kinds, partial(where_taken, uneven), probes.not_finite):
            fault = f"{reason.doubt.why}, which may be 100 times smaller than the matrix"
            remedy = "divide the matrix by its own norm, on every call"
            return _error("normalisation", fault, failure, remedy, reason.doubt.place)
    is_rearranged = bool(ops & {"permute", "stack"}) and trace.output.shape == trace.given
    return wrong_way(trace, None) if trace.direction < 0 or is_rearranged else None


def _strays(
    trace: Trace, kinds: Callable[[Shape], samples.Samples], finding: Finding, place: Place
) -> Finding | None:
    """The finding, with an input whose result has other singular vectors, if there is one."""

    def strays(matrices: Array, results: Array) -> Array:
        """An iteration on singular values takes P X Q to P f(X) Q, for rotations P and Q."""
        if results.shape != matrices.shape:
            return np.ones(len(matrices))
        left, _, right = np.linalg.svd(matrices, full_matrices=False)
        along = probes.components(results, left, right)
        stray = spectral_norms(results - left * along[..., None, :] @ right)
        return np.where(np.isfinite(stray), stray - 0.1 * spectral_norms(results), matrices.any())

    if (failure := failing(trace, kinds, partial(where_taken, trace), strays)) is None:
        return None
    outcome = "other singular vectors than its own"
    if failure.result.shape != failure.matrix.shape:
        outcome = f"the shape {shape_text(failure.result.shape)}"
    message = f"{finding.message}. {_sentence(failure.example.description)} ends with {outcome}"
    return replace(finding, message=message, place=place, example=failure.example)


def gets_through(calls: Sequence[Iteration]) -> Finding | None:
    """An input that is still large after the normalisation, and then blows up."""

    def ends_of_large(call: Iteration, matrices: Array) -> Array:
        norms = spectral_norms(starts(call, matrices)).reshape(len(matrices), -1).max(axis=1)
        is_large = np.isfinite(norms) & (norms > 1.05 * (call.greatest or 1))
        results = np.zeros_like(matrices)
        if is_large.any():
            results[is_large] = ends(call, matrices[is_large])
        return results

    kinds = samples.unnormalised if calls[0].greatest is None else samples.extremes
    if (found := search(calls, kinds, ends_of_large, probes.unsafe)) is None:
        return None
    call, failure = found
    place = call.normalised_at
    fault = f"the scaling at {place} does not keep singular values below 1"
    remedy = f"{_FROBENIUS}. If the caller does that, say so with `sigma_max=1`"
    if place is None:
        place = call.places[0]
        fault = f"the matrix is not normalised before the step at {place}"
    elif call.greatest is not None:
        fault = f"the norm at {place} loses squares that are too small for its dtype"
        remedy = "take the norm in float32, and add an eps of about 1e-7 to it"
    return _error("normalisation", fault, failure, remedy, place)


def not_finite(calls: Sequence[Iteration]) -> Finding | None:
    """A zero, tiny or large input that is lost before the first step, or after the last."""
    found = search(calls, samples.extremes, starts, probes.not_finite)
    later = {
        (signature(call.trace.output), prod(call.trace.given) == 1): call
        for call in calls
        if call.end is not call.trace.output
    }
    for kinds in (samples.extremes, samples.normal):
        found = found or search(later.values(), kinds, outputs, probes.not_finite)
    if found is None:
        return None
    call, failure = found
    culprit = first_not_finite(call.trace, failure.matrix)
    assert culprit
    if culprit in set(ancestors(call.end)) - set(ancestors(call.start)):
        return None  # the steps themselves blow up, which the findings on the rows explain
    fault, remedy = _cause(culprit, call.trace, failure.matrix)
    return _error("not-finite", fault, failure, remedy, culprit.place)


def past_guards(trace: Trace) -> Finding | None:
    """A zero, tiny or large input that a guard sends another way, and that is lost there.

    Raises `Unreadable` if such an input takes a way that is not followed.
    """
    for other in trace.otherwise:
        run = partial(where_taken, other)
        if other.doubt:
            taken = partial(is_taken, other)
            if failure := failing(other, samples.extremes, taken, lambda _, x: x):
                cause = f"{other.doubt.cause} on {failure.example.description}"
                raise Unreadable(other.doubt._replace(cause=cause))
        elif failure := failing(other, samples.extremes, run, _is_huge):
            place = other.guards[-1].place
            fault = f"the guard at {place} does not help"
            return _error("not-finite", fault, failure, _FROBENIUS, place)
    return None


def _is_huge(_: Array, results: Array) -> Array:
    return spectral_norms(results) - _HUGE_NORM


def _cause(culprit: Node, trace: Trace, matrix: Array) -> tuple[str, str]:
    """Of the first result that is not finite, with its remedy."""
    divisor = culprit.operands[-1]
    divides = culprit.op == "divide" or (culprit.op == "power" and culprit.value < 0)
    if not (divides and (evaluate(trace, matrix, divisor) == 0).any()):
        fault = f"{culprit.place} overflows {DTYPE_NAMES[culprit.dtype]}"
        if culprit.op == "divide":
            return fault, "use a larger eps, such as 1e-7"
        return fault, _IN_FLOAT32 if culprit.dtype == "fp16" else "scale the matrix down first"
    for node in ancestors(divisor):
        if node.op == "cast" and node.operands[0].value and not evaluate(trace, matrix, node).any():
            fault = f"{culprit.place} divides by 0, as its eps is 0 in {DTYPE_NAMES[node.dtype]}"
            return fault, "take the norm and add an eps such as 1e-7 in float32"
    remedy = "add an eps such as 1e-7 to the divisor itself, in float32 or bfloat16"
    return f"{culprit.place} can divide by 0", remedy


def at_real_size(call: Iteration) -> Finding | None:
    """Whether the normalisation holds up over all the terms of a large matrix."""
    trace = call.trace
    with suppress(Unreadable):
        values = on_equal_entries(trace, _USUAL_ENTRIES, call.start)
        reached = abs(values[call.start]) * sqrt(prod(call.start.shape[-2:]))
        for index in np.flatnonzero(~np.isfinite(reached) | (reached == 0))[:1]:
            lost = (n for n, x in values.items() if n.of_input and not 0 < abs(x[index]) < np.inf)
            culprit, entry = next(lost), float(_USUAL_ENTRIES[index])
            words = f"a matrix of {shape_text(trace.given)} whose entries are all {entry:g}"
            message = (
                f"{culprit.place} leaves the range of {DTYPE_NAMES[culprit.dtype]}. "
                f"{_sentence(words)} ends with {'nan' if reached[index] else 'only zeros'}"
            )
            example = Example(words, trace.input.dtype, [[entry]])
            return Finding("norms", "error", message, _IN_FLOAT32, None, culprit.place, example)
    return None


def norms(call: Iteration) -> tuple[float, float] | None:
    """The least and the greatest power of ten at which a matrix of rank one gets its full size."""
    sizes, shape = 10.0 ** np.arange(-44, 39), call.trace.input.shape
    matrices = np.multiply.outer(sizes, np.ones(shape) / sqrt(prod(shape[-2:])))
    reached = spectral_norms(starts(call, matrices)).reshape(len(sizes), -1)[:, 0]
    good = sizes[
        (reached >= 0.75 * float(call.greatest or 1)) & (reached <= 1.5 * float(call.greatest or 1))
    ]
    return (float(good[0]), float(good[-1])) if len(good) else None


def _example(call: Iteration, matrix: Array, kind: str) -> Example:
    return as_given(probes.example(matrix, "fp32", kind), matrix, call.trace.given)


def _always_shrunk(call: Iteration) -> Finding:
    """For a normalisation that gives a matrix of rank one its full size at no norm."""
    matrix = cast(np.random.default_rng(0).normal(size=call.trace.input.shape), "fp32")
    message = "no gradient that was tried gets its full size from the normalisation"
    finding = Finding("norms", "warning", message, _FROBENIUS, place=call.normalised_at)
    if (reached := spectral_norms(ends(call, matrix.astype(float))).max()) >= _FAR_BELOW_ONE:
        return finding
    example = _example(call, matrix, "with normal entries")
    message += f". {_sentence(example.description)} ends with no singular value above {reached:.2g}"
    return replace(finding, severity="error", message=message, example=example)


def narrow_norms(call: Iteration) -> Iterator[Finding]:
    if (served := norms(call)) is None:
        yield _always_shrunk(call)
        return
    (least, greatest), place, shape = served, call.normalised_at, call.trace.input.shape
    if least > _USUAL_NORMS[0]:
        message = f"a gradient whose norm is below {least:g} is shrunk instead of normalised"
        matrix = cast(np.full(shape, _SMALL_NORM / sqrt(prod(shape))), "fp32")
        is_hopeless = spectral_norms(starts(call, matrix)).max() < (call.greatest or 1) / 20
        severity: Severity = "error" if is_hopeless else "warning"
        example = _example(call, matrix, "with all entries equal")
        remedy = "use an eps of 1e-7 or less, in float32 or bfloat16"
        yield Finding(
            "norms", severity, message, remedy, None, place, example if is_hopeless else None
        )
    if greatest < _USUAL_NORMS[1]:
        message = f"a gradient whose norm is {10 * greatest:g} overflows, and the result is 0"
        matrix = cast(np.full(shape, 10 * greatest / sqrt(prod(shape))), "fp32")
        example = _example(call, matrix, "with all entries equal")
        yield Finding("norms", "error", message, "normalise in float32", None, place, example)


def wrong_way(trace: Trace, place: Place | None) -> Finding | None:
    """A result that is zero, reversed or unrelated, by what is done outside the steps."""

    if prod(trace.output.shape) != prod(trace.input.shape):
        return None

    def cosines(matrices: Array) -> Array:
        """Of the result with the gradient."""
        pair = (x.reshape(len(matrices), 1, -1) for x in (evaluate(trace, matrices), matrices))
        with np.errstate(all="ignore"):
            along = probes.alignment(*pair)
        direction = trace.direction
        return np.asarray(np.nan_to_num(along * direction if direction else abs(along)))

    def normal(_: Shape) -> samples.Samples:
        return samples.normal(trace.input.shape)

    if (failure := failing(trace, normal, cosines, lambda _, x: probes.UNRELATED - x)) is None:
        return None
    start = _sentence(failure.example.description)
    place = place or trace.output.place
    if not evaluate(trace, failure.matrix).any():
        code, message = "no-effect", f"{start} ends with only zeros, at {place}"
        remedy = "check the factors that the matrix is multiplied by"
    elif failure.result.min() < -probes.UNRELATED:
        what = "moves the weights up the gradient" if trace.direction < 0 else "ends reversed"
        code, message = "sign-flip", f"the result at {place} has the wrong sign. {start} {what}"
        remedy = "change one sign between the gradient and that line"
    else:
        code, message = "scrambled", f"{start} ends, at {place}, as a matrix unrelated to it"
        remedy = "check that each transpose is undone by a transpose, and a reshape by a reshape"
    return Finding(code, "error", message, remedy, None, place, failure.example)


def batches(call: Iteration) -> Finding | None:
    """Whether each matrix of a batch is divided by its own norm."""
    shape, dtype, place = call.trace.input.shape, call.trace.input.dtype, call.normalised_at
    sizes = np.resize([1, 30, 1e-2, 1e-4], (*shape[:-2], 1, 1))
    batch = cast(np.random.default_rng(0).normal(size=shape) * sizes, dtype).astype(float)
    example = probes.example(batch, dtype, "(a batch of matrices of different sizes)")
    remedy = "take each matrix's own norm, as in `X.norm(dim=(-2, -1), keepdim=True)`"
    entering = spectral_norms(starts(call, batch))
    if place and entering.max() > 1.05 and spectral_norms(ends(call, batch)).max() > 2:
        fault = f"{place} divides a batch by the wrong norms"
        message = f"{fault}. {_sentence(example.description)} blows up"
        return Finding("batch", "error", message, remedy, None, place, example)
    if place and entering.min() < entering.max() / 20:
        message = f"{place} takes one norm for a whole batch, so its smaller matrices stay small"
        remedy = f"if you pass batches, {remedy}"
        return Finding("batch", "note", message, remedy, None, place, example)
    return None


def arguments(reading: Reading) -> Iterator[Finding]:
    """An argument that is changed in place, and a shape that is not taken."""
    overwriting = [each.trace for each in reading.iterations if each.trace.overwrites is not None]
    if overwriting:
        place = overwriting[0].overwrites
        dtypes = " or ".join(dict.fromkeys(trace.input.dtype for trace in overwriting))
        message = (
            f"{place} overwrites the caller's tensor, such as the momentum, if that is {dtypes}"
        )
        remedy = "write `X = X / norm` instead of changing X in place, or clone it first"
        yield Finding("overwrites-input", "warning", message, remedy, None, place)
    taken = {len(each.trace.given) for each in reading.iterations}
    for (shape, dtype), why in reading.refusals.items():
        is_refused = all((shape, other) in reading.refusals for other in DTYPES)
        if is_refused and dtype == "fp32" and len(shape) == 2 and 2 in taken:
            message = f"it raises an exception on a matrix of {shape_text(shape)}: {why}"
            remedy = "if you have such a matrix, allow for it: a tall one can be transposed"
            yield Finding("raises", "warning", message, remedy, place=why.place)
            return


def not_covered(iterations: Sequence[Iteration]) -> Iterator[Finding]:
    """What the code does that the bands say nothing of."""
    first = iterations[0]
    if other := next((each for each in iterations if each.rows != first.rows), None):
        shapes = [shape_text(each.trace.given) for each in (first, other)]
        message = "matrices of {} and {} get different rows. Those of the largest shape are shown"
        yield Finding("shapes", "note", message.format(*shapes), place=other.places[0])
    if doubt := next((each.other_rounding for each in iterations if each.other_rounding), None):
        message = (
            f"{doubt.why}. No certificate holds that, so its roundings were tried on seeded "
            "matrices, and not proved"
        )
        yield Finding("not-certified", "note", message, place=doubt.place)
    if place := next((each.rescaled_at for each in iterations if each.rescaled_at), None):
        message = (
            f"{place} does more with the steps' result. That was tried for its sign and for finite "
            "entries. The figures are for the matrix before it"
        )
        yield Finding("rescaled", "note", message, place=place)
    elif scaled := next((each for each in iterations if each.scale != 1), None):
        shape = shape_text(scaled.trace.given)
        message = (
            f"the result is multiplied by {float(scaled.scale):.4g} for a matrix of {shape}. "
            "The figures are for the matrix before that"
        )
        yield Finding("rescaled", "note", message, place=scaled.trace.output.place)

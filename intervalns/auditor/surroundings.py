"""Findings about the code around the rows: its form, its normalisation, and its arguments."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from intervalns.auditor import probes
from intervalns.auditor.emulation import Emulation
from intervalns.auditor.probes import Failure, each_shape, search
from intervalns.dense import samples
from intervalns.dense.evaluator import Array, cast, evaluate, first_not_finite, spectral_norms
from intervalns.graph.iteration import Iteration
from intervalns.graph.nodes import Code, Dtype, Shape, ancestors
from intervalns.graph.sides import NotAnIteration
from intervalns.model.doubts import Place, Refuses, Unreadable
from intervalns.model.messages import shape_text
from intervalns.readers.iterations import DTYPES, SHAPES, Reading
from intervalns.results.audit import Finding, Severity

_SMALL: tuple[Shape, ...] = (1, 1), (2, 2)
_BATCH = 4, 4, 4
_USUAL_NORMS = 1e-4, 1e6
_HOPELESS_NORM = 100
_FROBENIUS = "divide by the Frobenius norm plus a small eps, as in `X / (X.norm() + 1e-7)`"


def not_an_iteration(code: Code, fault: NotAnIteration) -> Finding | None:
    """Show it: an iteration on singular values takes P X Q to P f(X) Q, for rotations P and Q."""
    for shape in ((2, 2), (3, 3), *SHAPES):
        try:
            trace = code.trace(shape, "fp32" if shape != SHAPES[-1] else "bf16")
        except (Refuses, Unreadable):
            continue
        matrices = np.random.default_rng(0).integers(-4, 5, (16, *shape)).astype(float)
        left, values, right = np.linalg.svd(matrices, full_matrices=False)
        results = evaluate(trace, matrices)
        if results.shape != matrices.shape:
            wrong, outcome = 0, f"the shape {shape_text(results.shape[1:])}"
        else:
            with np.errstate(all="ignore"):
                along = probes.components(results, left, right)
                stray = spectral_norms(results - left * along[:, None] @ right)
            if shape[0] < 8:  # singular values that nearly tie leave their vectors in doubt
                gaps = -np.diff(values, append=0)
                stray[(gaps < values[:, :1] / 50).any(axis=1)] = 0
            if stray.max() < 0.1:
                continue
            wrong, outcome = int(stray.argmax()), "other singular vectors than its own"
        example = probes.example(matrices[wrong], trace.input.dtype, "with small whole entries")
        message = f"{fault}. {_sentence(example.description)} ends with {outcome}"
        remedy = "build each step from matrix products (`@`) of X and its transpose, and from sums"
        return Finding("not-an-iteration", "error", message, remedy, None, fault.place, example)
    return None


def _sentence(start: str) -> str:
    return "A" + start[1:] if start.startswith("a ") else f"The input {start}"


def unbounded(emulation: Emulation, iteration: Iteration) -> Finding | None:
    """An input that gets through a normalisation for which no bound is known."""

    def gets_through(matrices: Array, dtype: Dtype) -> Array | None:
        starts, ends = emulation.starts(matrices, dtype), emulation.ends(matrices, dtype)
        if starts is None or ends is None:
            return None
        large = spectral_norms(starts).reshape(-1, 1, 1) > 1.05
        return np.where(large, ends, 0)

    stacks = each_shape(samples.unnormalised, (*_SMALL, *SHAPES, (128, 128)))
    if (failure := search(gets_through, DTYPES[::-1], stacks, probes.unsafe)) is None:
        return None
    place = iteration.normalised_at
    fault = f"the scaling at {place} does not keep singular values below 1"
    if place is None:
        place = iteration.places[0]
        fault = f"the matrix is not normalised before the step at {place}"
    remedy = f"{_FROBENIUS}. If the caller does that, say so with `sigma_max=1`"
    return _error("normalisation", fault, failure, remedy, place)


def _error(code: str, fault: str, failure: Failure, remedy: str, place: Place) -> Finding:
    message = f"{fault}. {_sentence(failure.text)}"
    return Finding(code, "error", message, remedy, None, place, failure.example)


def not_finite(emulation: Emulation) -> Finding | None:
    """A zero, tiny or large input that is lost before the first step."""
    stacks = each_shape(samples.extremes, (*_SMALL, *SHAPES))
    if (failure := search(emulation.starts, DTYPES[::-1], stacks, probes.not_finite)) is None:
        stacks = each_shape(samples.extremes, (_SMALL[0], SHAPES[0]))
        if (failure := search(emulation.outputs, DTYPES[::-1], stacks, probes.not_finite)) is None:
            return None
    dtype = next(each for each in DTYPES if each == failure.example.dtype)
    iteration = emulation.iteration(failure.matrix.shape, dtype)
    culprit = iteration and first_not_finite(iteration.trace, failure.matrix)
    assert iteration and culprit
    before = culprit in ancestors(iteration.start)
    if before and abs(failure.matrix).max() >= 1 and culprit.dtype == "fp16":
        fault = f"{culprit.place} overflows float16"
        remedy = "normalise in float32, and cast to float16 afterwards"
    elif culprit.op in ("divide", "power"):
        fault = f"{culprit.place} can divide by 0"
        remedy = "add an eps such as 1e-7 to the divisor, in float32 or bfloat16"
    elif culprit in ancestors(iteration.end) and not before:
        return None  # the steps themselves blow up, which the findings on the rows explain
    else:
        fault, remedy = f"{culprit.place} overflows", "compute that line in float32"
    return _error("not-finite", fault, failure, remedy, culprit.place)


def norms(emulation: Emulation, greatest: Fraction) -> tuple[float, float] | None:
    """The least and the greatest power of ten at which a matrix of rank one gets its full size."""
    sizes = 10.0 ** np.arange(-44, 39)
    unit = np.ones(SHAPES[0]) / np.sqrt(np.prod(SHAPES[0]))
    for dtype in DTYPES[::-1]:
        if (starts := emulation.starts(sizes.reshape(-1, 1, 1) * unit, dtype)) is not None:
            reached = spectral_norms(starts).ravel()
            good = sizes[(reached >= 0.75 * float(greatest)) & (reached <= 1.5 * float(greatest))]
            return (float(good[0]), float(good[-1])) if len(good) else None
    return None


def narrow_norms(norms: tuple[float, float], place: Place | None) -> Iterator[Finding]:
    if norms[0] > _USUAL_NORMS[0]:
        message = f"a gradient whose norm is below {norms[0]:g} is shrunk instead of normalised"
        severity: Severity = "error" if norms[0] > _HOPELESS_NORM else "warning"
        example = probes.example(np.ones((1, 1)), "fp32", "") if severity == "error" else None
        remedy = "use an eps of 1e-7 or less, in float32 or bfloat16"
        yield Finding("norms", severity, message, remedy, None, place, example)
    if norms[1] < _USUAL_NORMS[1]:
        message = f"a gradient whose norm is above {norms[1]:g} overflows, and the result is 0"
        yield Finding("norms", "warning", message, "normalise in float32", None, place)


def reverses(emulation: Emulation) -> Finding | None:
    """A sign that is changed before the first step or after the last, and so is in no row."""

    def bounded_outputs(matrices: Array, dtype: Dtype) -> Array | None:
        """Steps that blow up can change the sign too, but that is a finding of its own."""
        ends, outputs = emulation.ends(matrices, dtype), emulation.outputs(matrices, dtype)
        if ends is None or outputs is None:
            return None
        return np.where(spectral_norms(ends).reshape(-1, 1, 1) <= 2, outputs, 0)

    def opposed(matrices: Array, results: Array) -> Array:
        return np.asarray(-(matrices * results).sum(axis=(-2, -1)))

    stacks = each_shape(samples.normal, (_SMALL[1], *SHAPES))
    if (failure := search(bounded_outputs, DTYPES[::-1], stacks, opposed)) is None:
        return None
    iteration = next(
        filter(None, (emulation.iteration(failure.matrix.shape, each) for each in DTYPES))
    )
    place = iteration.rescaled_at or iteration.normalised_at or iteration.places[0]
    message = (
        f"the sign changes near {place}. {_sentence(failure.example.description)} ends reversed"
    )
    return Finding(
        "sign-flip",
        "error",
        message,
        "scale only by positive numbers",
        None,
        place,
        failure.example,
    )


def batches(emulation: Emulation) -> Finding | None:
    """Whether each matrix of a batch ends as it would alone."""
    sizes = np.array([1, 30, 1e-2, 1e-4]).reshape(-1, 1, 1)
    for dtype in DTYPES[::-1]:
        batch = cast(np.random.default_rng(0).normal(size=_BATCH) * sizes, dtype).astype(float)
        iteration, alone = emulation.iteration(_BATCH, dtype), emulation.ends(batch, dtype)
        together = emulation.ends(batch[None], dtype)
        if iteration is None or alone is None or together is None:
            continue
        with np.errstate(invalid="ignore"):
            if spectral_norms(alone).max() > 2 or spectral_norms(together[0] - alone).max() < 0.5:
                return None
        example = probes.example(batch, dtype, "(a batch of four, of different sizes)")
        place = iteration.normalised_at
        remedy = "take each matrix's own norm, as in `X.norm(dim=(-2, -1), keepdim=True)`"
        if spectral_norms(together).max() > 2:
            fault = f"{place} divides a batch by the wrong norms"
            message = f"{fault}. {_sentence(example.description)} blows up"
            return Finding("batch", "error", message, remedy, None, place, example)
        message = f"{place} takes one norm for a whole batch, so its smaller matrices stay small"
        return Finding(
            "batch", "note", message, f"if you pass batches, {remedy}", None, place, example
        )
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
    for shape in SHAPES:
        if all((shape, dtype) in reading.refusals for dtype in DTYPES):
            why = reading.refusals[shape, "fp32"]
            message = f"it raises an exception on a matrix of {shape_text(shape)}: {why}"
            yield Finding(
                "raises", "warning", message, "transpose such a matrix first, and its result back"
            )
            return


def not_covered(iterations: Sequence[Iteration]) -> Iterator[Finding]:
    """What the code does that the bands say nothing of."""
    first = iterations[0]
    if other := next((each for each in iterations if each.rows != first.rows), None):
        shapes = [shape_text(each.trace.input.shape) for each in (first, other)]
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
            f"{place} scales the result by the data. The figures are for the matrix before that"
        )
        yield Finding("rescaled", "note", message, place=place)
    elif scaled := next((each for each in iterations if each.scale != 1), None):
        shape = shape_text(scaled.trace.input.shape)
        message = (
            f"the result is multiplied by {float(scaled.scale):.4g} for a matrix of {shape}. "
            "The figures are for the matrix before that"
        )
        yield Finding("rescaled", "note", message, place=scaled.trace.output.place)

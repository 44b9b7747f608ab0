"""A user's code, run through its graphs. A path for large matrices is run on a corner."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from intervalns.auditor import probes
from intervalns.auditor.probes import Failure, Judge
from intervalns.dense.evaluator import Array, evaluate, is_taken
from intervalns.dense.samples import Samples
from intervalns.graph.iteration import Iteration, iteration_of
from intervalns.graph.nodes import Code, Device, Node, Shape, Trace, ancestors, signature
from intervalns.graph.updates import in_corner
from intervalns.model.errors import IntervalnsError
from intervalns.model.messages import shape_text
from intervalns.results.audit import Example

Part = Callable[[Iteration, Array], Array]
"""Some stage of a call, for a stack of inputs."""

_SMALL = 64 * 64


def starts(call: Iteration, matrices: Array) -> Array:
    """What enters the first step."""
    return where_taken(call.trace, matrices, call.start)


def ends(call: Iteration, matrices: Array) -> Array:
    """What leaves the last step, before any scaling of the result."""
    results = evaluate(call.trace, matrices, call.end) * (-1 if call.negated else 1)
    return (results.mT if call.transposed else results).reshape(matrices.shape)


def outputs(call: Iteration, matrices: Array) -> Array:
    """What the code gives."""
    return where_taken(call.trace, matrices).reshape(matrices.shape)


def where_taken(trace: Trace, matrices: Array, node: Node | None = None) -> Array:
    """An input that a guard sends another way gets zeros."""
    results = evaluate(trace, matrices, node)
    if trace.guards:
        results[~is_taken(trace, matrices)] = 0
    return results


def small(trace: Trace) -> Trace | None:
    """The trace, or a corner of it that is quick to run."""
    if prod(trace.input.shape) <= _SMALL:
        return trace
    rows, columns = trace.input.shape[-2:]
    return in_corner(trace, 64 if rows > columns else 16, 64 if columns > rows else 16)


def runnable(call: Iteration) -> Iteration | None:
    return _iteration(small(call.trace))


def _iteration(corner: Trace | None) -> Iteration | None:
    """In a corner, sizes may coincide that told a matrix from its transpose."""
    with suppress(IntervalnsError):
        return iteration_of(corner) if corner else None
    return None


def tiny(code: Code, calls: Sequence[Iteration], shape: Shape) -> Iterator[Iteration]:
    """Calls on a tiny matrix that take the same paths, for examples that can be written out."""

    def path(call: Iteration) -> object:
        return call.trace.input.dtype, call.stages, signature(call.start)

    taken = set(map(path, calls))
    for dtype in dict.fromkeys(call.trace.input.dtype for call in calls):
        with suppress(IntervalnsError):
            if path(own := iteration_of(code.trace(shape, dtype, set()))) in taken:
                yield own
                continue
        first = next(call for call in calls if call.trace.input.dtype == dtype)
        if corner := _iteration(in_corner(first.trace, *shape)):
            yield corner


def on_devices(call: Iteration, only: Device | None) -> Iterator[Iteration]:
    """The call, and the same on each device that takes a shortcut in it."""
    devices = {device for node in ancestors(call.end) for device, _ in node.shortcuts}
    for device in (
        [call.trace.device or only] if call.trace.device or only else [None, *sorted(devices)]
    ):
        yield replace(call, trace=call.trace._replace(device=device))


def search(
    calls: Iterable[Iteration], kinds: Callable[[Shape], Samples], part: Part, judge: Judge
) -> tuple[Iteration, Failure] | None:
    """The first call, and the first of its inputs, whose result the judge fails."""
    for call in calls:
        if failure := failing(call.trace, kinds, partial(part, call), judge):
            return call, failure
    return None


def failing(
    trace: Trace, kinds: Callable[[Shape], Samples], run: Callable[[Array], Array], judge: Judge
) -> Failure | None:
    """A batch gets the same matrix throughout. The example is an argument of the code itself."""
    shape, given = trace.input.shape, trace.given
    axes = range(1, len(shape) - 1)
    stacks = (
        (kind, x if x.shape[1:] == shape else np.expand_dims(x, [*axes]) * np.ones(shape))
        for kind, x in kinds(shape[-2:])
    )
    failure = probes.search(lambda x, _: run(x), [trace.input.dtype], stacks, judge)
    return failure and failure._replace(example=as_given(failure.example, failure.matrix, given))


def as_given(example: Example, matrix: Array, given: Shape) -> Example:
    """The example for a gradient of that shape, of which the matrix may be a corner."""
    words, dtype, _ = example
    if matrix.shape == given:
        return example
    if matrix.size == prod(given):
        words += f", flattened from {shape_text(given)},"
        return Example(words, dtype, matrix.reshape(given).tolist())
    words += f", in the corner of a zero matrix of {shape_text(given)},"
    return example._replace(description=words)

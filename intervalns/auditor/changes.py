"""The audit of a step that cannot be traced: what it really does to a copy of a weight."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from intervalns.auditor import probes
from intervalns.auditor.measured import untraced_note
from intervalns.auditor.table import Request
from intervalns.dense.evaluator import Array, spectral_norms
from intervalns.graph.nodes import Shape
from intervalns.model.doubts import Doubt, Refuses, Unreadable
from intervalns.model.messages import shape_text
from intervalns.readers.live.optimizers import Kind
from intervalns.results.audit import Audit, Finding, Parameters, Subject

_BY_ITSELF = "audit the function that iterates by itself"
_SIZES = {"float16": (0, 1e-6, 1e3)}
_USUAL_SIZES = 0, 1e-30, 1e6
_LEAST = 0.05
"""The gradient's singular values run from this to 1."""
_LARGE = 100
"""It is also tried at so many times that size."""
_EVEN = 0.3
"""An iteration leaves the least of them at this share of the greatest, or more."""


def audit_changes(kind: Kind, untraced: Doubt, subject: Subject, request: Request) -> Audit:
    """Its scope is `table` if the step turns out to take no iteration."""
    shape, doubt = tuple(kind.measured_sizes[n] for n in kind.shape), None
    described = Parameters(tuple(kind.names), kind.shape, kind.dtype, "passed", "measured")
    try:
        at_rest = kind.change(np.zeros(shape))
        tried = (_evenness(kind, shape, view, at_rest.entries) for view in _views(shape))
        evenness, grams = max(tried, default=(0, 0))
        has_products = evenness >= _EVEN or grams or kind.has_products
        if not has_products and _keeps_signs(kind, shape, at_rest.entries):
            return Audit(None, ())
        findings = [*_faults(kind, shape, at_rest.entries)][:1]
    except (Unreadable, Refuses) as error:
        doubt = error.doubt if isinstance(error, Unreadable) else Doubt("raises", *error.args)
        cause = f"{doubt.cause}, when a copy is stepped with {kind.names[0]} alone"
        doubt = doubt._replace(cause=cause, remedy=f"if a real step works, {_BY_ITSELF}")
        return Audit(None, (), "iteration", subject=subject, doubt=doubt)
    if evenness < _EVEN or request.delta is not None:
        cause = f"{untraced.cause}, and measuring does not show the singular values to end near 1"
        doubt = untraced._replace(cause=cause, remedy=_BY_ITSELF)
    result = Audit(
        None, (*findings, untraced_note(untraced)), "iteration", (), subject, doubt=doubt
    )
    described = described._replace(verdict=result.verdict, steps=grams or None, evenness=evenness)
    return replace(result, parameters=(described,))


def _views(shape: Shape) -> list[Shape]:
    """The matrices that a weight may be taken as."""
    if len(shape) < 2:
        return []
    views = shape, (shape[0], prod(shape[1:])), (prod(shape[:-1]), shape[-1])
    return [*dict.fromkeys(views)]


def _evenness(kind: Kind, shape: Shape, view: Shape, at_rest: Array) -> tuple[float, int]:
    """The least singular value of the update over the greatest, and the Gram matrices seen."""
    random = np.random.default_rng(view)
    left, _, right = np.linalg.svd(random.normal(size=view), full_matrices=False)
    gradient = left * np.geomspace(1, _LEAST, min(view[-2:])) @ right
    change = kind.change(gradient.reshape(shape))
    large = kind.change(_LARGE * gradient.reshape(shape), in_pair=True)
    updates = [(at_rest - each.entries).reshape(view) for each in (change, large)]
    with np.errstate(all="ignore"):
        least = [probes.components(x, left, right).min() / spectral_norms(x).max() for x in updates]
    evenness = np.min(least)
    is_telling = min(view[-2:]) > 1 or change.grams
    return float(np.nan_to_num(evenness)) if is_telling else 0, change.grams


def _keeps_signs(kind: Kind, shape: Shape, at_rest: Array) -> bool:
    """Whether each entry goes down its own gradient, as under SGD or Adam and no iteration."""
    gradient = np.random.default_rng(0).normal(size=shape)
    descents = (at_rest - kind.change(gradient).entries) * gradient
    is_plain = np.isfinite(descents).all() and descents.min() >= 0 and descents.any()
    return len(shape) < 2 or bool(is_plain)


def _faults(kind: Kind, shape: Shape, at_rest: Array) -> Iterator[Finding]:
    normal = np.random.default_rng(0).normal(size=shape)
    words = f"when it is run, a {kind.dtype} gradient of {shape_text(shape)} with normal entries"
    for size in (1, *_SIZES.get(kind.dtype, _USUAL_SIZES)):
        change = kind.change(size * normal, in_pair=True).entries
        if not np.isfinite(change).all():
            message = f"{words} times {size:g} makes the weight nan or inf"
            remedy = f"the cause is not known: {_BY_ITSELF}"
            yield Finding("not-finite", "error", message, remedy)
        with np.errstate(all="ignore"):
            cosine = probes.alignment((at_rest - change).reshape(1, -1), normal.reshape(1, -1))
        if size == 1 and cosine < -probes.UNRELATED:
            message = f"{words} moves the weights up the gradient"
            remedy = "change one sign between the gradient and the weight"
            yield Finding("sign-flip", "error", message, remedy)

"""The audit of a function that the user asked to have run."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from intervalns.auditor import measured, probes
from intervalns.auditor.code import audit_code
from intervalns.auditor.table import Request
from intervalns.dense.evaluator import Array, cast, evaluate
from intervalns.graph.nodes import Dtype, Trace, ancestors
from intervalns.model.doubts import Doubt, Refuses, Skips, Unreadable, unreadable
from intervalns.model.errors import Undecided
from intervalns.model.messages import count
from intervalns.model.schedule import Schedule
from intervalns.readers.live.function import LiveCode
from intervalns.readers.live.loading import load
from intervalns.readers.paths import DTYPES, SHAPES
from intervalns.readers.schedules import ScheduleOptions, Source, load_schedule, step_count
from intervalns.results.audit import Audit, Example, Finding, Subject

_SPACING: dict[Dtype, float] = {"bf16": 2**-7, "fp16": 2**-10, "fp32": 2**-20, "fp64": 2**-20}
"""Of numbers near 1; for the wide dtypes, with room for the order of a long sum."""

_NEIGHBOURS = 8


def audit_live(
    function: Callable[..., Any] | str, schedule: Source, request: Request, naming: ScheduleOptions
) -> Audit:
    """`schedule`, or `coeffs` in `naming`, is the table that the function should apply."""
    steps = step_count(naming.get("steps"))
    code = LiveCode(load(function) if isinstance(function, str) else function, steps)
    named = None
    if schedule is not None or naming.get("coeffs") is not None:
        counted: ScheduleOptions = {**naming, "steps": code.steps}
        named = load_schedule(schedule, **counted)
    subject = Subject(code.name, code.origin, "traced")
    try:
        _confirm(code)
    except Unreadable as error:
        result = measured.audit_measured(code, error.doubt, named, request)
    else:
        result = audit_code(code, subject, request, {"safety": naming.get("safety")})
        if result.doubt and result.verdict == "undecided":
            result = measured.failed(code, result, result.doubt, request)
    if result.profile and result.scope == "iteration":
        result = _with(result, _other_rows(result.profile.schedule, named, steps))
    if code.on_device and request.device != "cpu" and not result.doubt:
        cause = "depends on the device, and only one was run"
        remedy = "audit the file without running it; or if it runs on a CPU only, give `device`"
        result = replace(result, doubt=Doubt("path", code.on_device[0], cause, remedy))
    with suppress(Undecided):  # a call that gives no answer has made the result say so
        if all(finding.code != "overwrites-input" for finding in result.findings):
            result = _with(result, _overwrites(code))
        if result.passed:
            result = _with(result, _complex(code))
    return result


def _with(result: Audit, findings: Iterator[Finding]) -> Audit:
    return replace(result, findings=(*result.findings, *findings))


def _confirm(code: LiveCode) -> None:
    """Raises `Unreadable` unless the traces give the function's real outputs."""
    for dtype, shape in product(DTYPES, SHAPES):
        try:
            trace = code.trace(shape, dtype, set())
        except (Refuses, Skips):
            continue
        normal = np.random.default_rng(shape).normal(size=shape)
        for size in (1 / np.linalg.norm(normal), 1e6, 1e-6, 0):
            matrix = cast(normal * size, dtype).astype(np.float64)
            try:
                confirmed = _agrees(trace, matrix, code.call(matrix, dtype))
            except Refuses:
                confirmed = False
            if not confirmed:
                example = probes.example(
                    matrix, dtype, "with normal entries" if size else "of zeros"
                )
                cause = (
                    f"gives another output than its trace does on {example.description}, so it may "
                    "keep state or call a custom kernel"
                )
                raise unreadable("unconfirmed", None, cause)


def _agrees(trace: Trace, matrix: Array, real: Array) -> bool:
    """Sums run in another order here. Inputs one rounding away show how much that can matter."""
    spacing = max(_SPACING[node.dtype] for node in ancestors(trace.output))
    nudges = np.random.default_rng(0).uniform(-spacing, spacing, (_NEIGHBOURS, *matrix.shape))
    inputs = np.stack([matrix, *matrix * (1 + nudges)]).reshape(-1, *trace.input.shape)
    own, *others = results = evaluate(trace, inputs)
    if real.shape != own.shape:
        return False
    finite = [np.isfinite(each).all() for each in results]
    if not all(finite):
        return any(finite) or not np.isfinite(real).all()
    with np.errstate(all="ignore"):
        noise = max(abs(other - own).max() for other in others) + spacing * abs(own).max()
        return bool(abs(real - own).max() <= 3 * noise)


def _other_rows(applied: Schedule, named: Schedule | None, steps: int | None) -> Iterator[Finding]:
    """Zeros at the end of a row do not count."""
    if steps not in (None, applied.steps):
        message = f"it takes {count(applied.steps, 'step')}, where you named {steps}"
        yield Finding("other-table", "error", message, "correct the function, or leave out `steps`")
    if named is None:
        return
    rows = [
        [np.trim_zeros(list(each.row(step)), "b") for step in range(each.steps)]
        for each in (applied, named)
    ]
    if rows[0] != rows[1]:
        message = "it applies the rows shown, which are not those of the table that you named"
        yield Finding("other-table", "error", message, "correct the function or the table")


def _overwrites(code: LiveCode) -> Iterator[Finding]:
    for dtype, shape in product(DTYPES, SHAPES):
        with suppress(Refuses):
            if code.run(np.random.default_rng(0).normal(size=shape), dtype).changed:
                message = (
                    f"it overwrites the caller's tensor, such as the momentum, if that is {dtype}"
                )
                remedy = "clone the argument before changing it in place"
                yield Finding("overwrites-input", "warning", message, remedy)
                return


def _complex(code: LiveCode) -> Iterator[Finding]:
    """An iteration on singular values takes i X to i f(X). Most code casts to reals, or raises."""
    matrix = np.array([[0.8, 0], [0, 0.6]], complex)
    try:
        plain, turned = code.call(matrix, "fp32"), code.call(1j * matrix, "fp32")
    except Refuses:
        return
    with np.errstate(all="ignore"):
        if not np.iscomplexobj(turned) or np.allclose(turned, 1j * plain, 0.05, 0.05):
            return
    example = Example("diag(0.8j, 0.6j)", "complex64", [["0.8j", "0"], ["0", "0.6j"]])
    message = (
        f"a complex matrix, such as {example.description}, ends wrong: a transpose or a square "
        "lacks its conjugate. Real matrices are not affected"
    )
    remedy = "if you have complex parameters, write `X.mH` or `X.T.conj()` for each transpose"
    yield Finding("complex", "note", message, remedy, example=example)

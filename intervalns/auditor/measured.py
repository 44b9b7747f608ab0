"""The audit of a function that cannot be traced: its real outputs, beside a table's polynomial.

The table's figures are certified. That the function applies the table is only measured.
"""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

from intervalns.auditor import probes
from intervalns.auditor.probes import Failure, each_shape, search
from intervalns.auditor.table import Request, audit_table
from intervalns.dense import samples
from intervalns.dense.evaluator import Array, cast
from intervalns.dense.fitting import Fit, fit, with_known_spectrum
from intervalns.graph.nodes import Dtype, Shape
from intervalns.model.doubts import Doubt, Refuses, Unreadable, unreadable
from intervalns.model.errors import IntervalnsError, Undecided
from intervalns.model.messages import shape_text
from intervalns.model.schedule import Schedule
from intervalns.readers.live.function import LiveCode
from intervalns.readers.paths import DTYPES, SHAPES
from intervalns.readers.rows import Found
from intervalns.readers.schedules import find, schedule_from
from intervalns.results.audit import Audit, Finding, Subject

_OF_EACH_KIND = 48
_LOOSEST = 0.25
"""Where rounding alone moves the outputs farther than this, agreement would show nothing."""

_FINER = 20
"""A function that is this many times nearer to the table than bf16 allows does not run in bf16."""

_NAME_A_TABLE = "name the table that it should apply, with `schedule` or `coeffs`"
_ABOUT_BF16 = "bf16", "dense-witness"


class _Input(NamedTuple):
    kind: str
    shape: Shape
    dtype: Dtype


def audit_measured(
    code: LiveCode, untraced: Doubt, named: Schedule | None, request: Request
) -> Audit:
    """`untraced` says why it was not traced. The table in its file stands in for a `named` one."""
    subject, table = Subject(code.name, code.origin, "measured"), named or _table_in_file(code)
    runs, result = (
        _RealCalls(code, request.sigma_max),
        Audit(None, (), "iteration", subject=subject),
    )
    cause, remedy = untraced.cause, untraced.remedy or _NAME_A_TABLE
    try:
        if lost := runs.not_finite():
            result = replace(result, findings=(lost,))
        elif table and (fits := runs.fits(table)):
            result = _compared(runs, fits, table, named is not None, request)
    except Unreadable as error:
        if error.doubt != untraced:
            cause, remedy = f"{cause}; and {error.doubt.why}", error.doubt.remedy or remedy
    if not result.findings:
        rows = table.rows if table else ()
        doubt = untraced._replace(cause=cause, remedy=remedy)
        return Audit(None, tuple(runs.raised), subject=subject, doubt=doubt, table=rows)
    return replace(
        result, findings=(*result.findings, *runs.raised, untraced_note(untraced)), subject=subject
    )


def failed(code: LiveCode, undecided: Audit, doubt: Doubt, request: Request) -> Audit:
    """An undecided audit fails after all if a real output is not finite."""
    with suppress(Undecided):
        if lost := _RealCalls(code, request.sigma_max).not_finite():
            subject = Subject(code.name, code.origin, "measured")
            return Audit(None, (lost, untraced_note(doubt)), "iteration", subject=subject)
    return undecided


def untraced_note(doubt: Doubt) -> Finding:
    return Finding("untraced", "note", f"it could not be followed: {doubt.why}", place=doubt.place)


def _compared(
    runs: "_RealCalls", fits: dict[_Input, Fit], table: Schedule, named: bool, request: Request
) -> Audit:
    """Raises `Unreadable` unless the outputs show a fault, or show that it applies the table."""
    tolerance = max(each.tolerance for each in fits.values())
    finer_than_bf16 = all(
        each.error < min(each.tolerance, _LOOSEST) / _FINER
        for key, each in fits.items()
        if key.kind == "diagonal"
    )
    if tolerance > _LOOSEST and not finer_than_bf16:
        raise unreadable(
            "unconfirmed", None, "has a table that blows up, or rounds too badly to compare"
        )
    for (kind, shape, dtype), each in fits.items():
        if each.error > each.tolerance:
            difference = (
                f"gives an output {each.error:.2g} from the table's on a {kind} {dtype} matrix of "
                f"{shape_text(shape)}, where rounding explains {each.tolerance:.2g}"
            )
            if not named:
                raise unreadable("unconfirmed", None, difference)
            remedy = "check the kernel, the coefficients and the number of steps"
            return Audit(
                None, (Finding("other-table", "error", f"it {difference}", remedy),), "iteration"
            )
    if failure := runs.unsafe(fits):
        return Audit(None, (failure,), "iteration")
    margin = Fraction(round(100 * np.median([each.divisor for each in fits.values()])), 100)
    if request.sigma_max is None and margin < 1:
        raise unreadable(
            "unbounded",
            None,
            "divides by less than the Frobenius norm",
            "if you know a bound, give `sigma_max`",
        )
    result = audit_table(table, request._replace(sigma_max=request.sigma_max or 1 / margin))
    message = (
        f"its outputs are within {max(each.error for each in fits.values()):.2g} of the table's. "
        f"bf16 rounding would explain {tolerance:.2g}"
    )
    findings = [*result.findings, Finding("measured", "note", message)]
    if finer_than_bf16:
        findings = [finding for finding in findings if finding.code not in _ABOUT_BF16]
    return replace(result, findings=tuple(findings))


def _table_in_file(code: LiveCode) -> Schedule | None:
    """The table that the function uses, or else the only one in its file."""
    for spec in (f"{code.file}:{code.name.rpartition(':')[2]}", code.file):
        with suppress(IntervalnsError):
            found = find(spec, steps=code.steps)
            if isinstance(found, Found) and found.table:
                return schedule_from(Found(found.table), steps=code.steps)
            return schedule_from(found, steps=code.steps)
    return None


class _RealCalls:
    """Real calls. With `sigma_max`, the caller may normalise, so inputs are given that norm."""

    def __init__(self, code: LiveCode, sigma_max: Fraction | None) -> None:
        self._code, self._norm = code, float(sigma_max) if sigma_max else None
        self.raised: list[Finding] = []

    def _outputs(self, matrices: Array, dtype: Dtype) -> Array | None:
        """None if it raises."""
        outputs = []
        for matrix in matrices:
            try:
                outputs.append(self._code.call(matrix, dtype))
            except Refuses as reason:
                self._note_refusal(matrix, dtype, reason)
                return None
        if outputs[0].squeeze().shape != matrices.shape[1:]:
            given, returned = shape_text(matrices.shape[1:]), shape_text(outputs[0].shape)
            raise unreadable("form", None, f"returns a matrix of {returned} for one of {given}")
        return np.reshape(outputs, matrices.shape)

    def _note_refusal(self, matrix: Array, dtype: Dtype, reason: Refuses) -> None:
        """Worth a warning if it takes other matrices of that dtype. Kernels may need some size."""
        if self.raised or matrix.shape not in SHAPES:
            return
        with suppress(Refuses):
            self._code.call(np.eye(SHAPES[-1][0]) / 16, dtype)
            example = probes.example(matrix, dtype, "" if matrix.any() else "that is all zero")
            message = f"on {example.description.strip()}, {reason}"
            remedy = "allow for such a gradient"
            self.raised = [Finding("raises", "warning", message, remedy, example=example)]

    def _ordinary(self, count: int) -> samples.Samples:
        for kinds in (samples.unnormalised, samples.ordinary):
            for kind, stack in each_shape(kinds, SHAPES):
                yield kind, (samples.with_norm(stack, self._norm) if self._norm else stack)[:count]

    def not_finite(self) -> Finding | None:
        extremes = each_shape(samples.extremes, [(2, 2), SHAPES[0]])
        stacks = [(kind, stack) for kind, stack in extremes if not (self._norm and stack.any())]
        stacks += self._ordinary(1)
        if failure := search(self._outputs, DTYPES[::-1], stacks, probes.not_finite):
            remedy = (
                "divide by the Frobenius norm plus a small eps, in float32 or bfloat16, and check "
                "the signs. If the caller normalises, say so with `sigma_max=1`"
            )
            return _error("not-finite", failure, remedy)
        return None

    def fits(self, table: Schedule) -> dict[_Input, Fit]:
        """How well the table explains the outputs, for each kind of input that is taken."""
        found = {}
        for shape, dtype in product(SHAPES, DTYPES):
            for kind, stack in with_known_spectrum(shape):
                matrices = cast(stack * (self._norm or 1), dtype).astype(np.float64)
                if (outputs := self._outputs(matrices, dtype)) is not None:
                    found[_Input(kind, shape, dtype)] = fit(table, matrices, outputs)
        return found

    def unsafe(self, fits: dict[_Input, Fit]) -> Finding | None:
        def run(matrices: Array, dtype: Dtype) -> Array | None:
            """Without any scaling of the result."""
            known = fits.get(_Input("dense", matrices.shape[1:], dtype))
            outputs = self._outputs(matrices, dtype) if known else None
            return outputs / known.scale if known and outputs is not None else None

        kind, pairs = next(samples.diagonal())
        padding = SHAPES[-1][0] - 2
        diagonals = np.pad(pairs, [(0, 0), (0, padding), (0, padding)]) * (self._norm or 1)
        stacks = [(kind, diagonals), *self._ordinary(_OF_EACH_KIND)]
        taken = [dtype for dtype in DTYPES if any(each.dtype == dtype for each in fits)]
        if failure := search(run, taken[:1], stacks, probes.unsafe):
            remedy = "divide by the Frobenius norm, and use a table with more margin"
            return _error("dense", failure, remedy)
        return None


def _error(code: str, failure: Failure, remedy: str) -> Finding:
    return Finding(
        code, "error", f"when it is run, {failure.text}", remedy, example=failure.example
    )

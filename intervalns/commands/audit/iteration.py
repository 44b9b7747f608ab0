"""The audit of a whole iteration: the rows as its code applies them, and the code around them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain

import numpy as np

from intervalns.commands.audit import frailty, probes, provenance, surroundings
from intervalns.commands.audit.behaviour import Behaviour
from intervalns.commands.audit.emulation import Emulation
from intervalns.commands.audit.probes import each_shape, search
from intervalns.commands.audit.request import Request
from intervalns.model.adapting import on_gpu
from intervalns.model.claims import Floats
from intervalns.model.exact import Interval
from intervalns.model.formats import FORMATS
from intervalns.model.graph import Dtype, Unreadable
from intervalns.model.iteration import Iteration
from intervalns.model.kernels import CodeKernel
from intervalns.model.program import same_on_diagonal
from intervalns.model.schedule import Row, Schedule
from intervalns.render.reproduction import TORCH_DTYPES
from intervalns.results.audit import Audit, Finding, Rounding, Subject
from intervalns.search.profiles import band_or_witness, profile
from intervalns.sources import options
from intervalns.sources.iterations import SHAPES, Reading, schedule_of_iteration
from intervalns.uncertified import dense, samples
from intervalns.uncertified.dense import Array

_ON_DIAGONALS = "diverges", "blow-up", "sign-flip", "bf16", "fp16", "fp32"
_ON_ROWS = *_ON_DIAGONALS, "delta", "extra-steps", "no-effect"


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
    audits = [_Rows(emulation, group, sigma, top is not None, request) for group in groups.values()]
    for each in audits:
        findings += each.findings(top is not None or request.sigma_max is not None)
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


class _Rows:
    """The calls that apply the same rows, in each arithmetic that they use."""

    def __init__(
        self,
        emulation: Emulation,
        calls: list[Iteration],
        sigma: Interval,
        normalised: bool,
        request: Request,
    ) -> None:
        self.emulation, self.calls, self.normalised = emulation, calls, normalised
        self.schedule = schedule_of_iteration(emulation.code, calls[0])
        self.sigma, self.request = sigma, request
        own, dtype = self.schedule.kernel, calls[0].dtype
        floats = (
            Floats(dtype, own) if own and dtype in FORMATS and not _uses_float64(calls[0]) else None
        )
        self.profile = profile(self.schedule, sigma, floats, request.shape)
        self.roundings = list(self._roundings())
        self.shapes = [(4, 8), *(s for s in SHAPES if any(c.trace.input.shape == s for c in calls))]

    def _roundings(self) -> Iterator[Rounding]:
        """Every representable input, as far up as the normalisation's own rounding can reach."""
        seen: list[Floats] = []
        for call in self.calls:
            schedule = schedule_of_iteration(self.emulation.code, call)
            for floats in _arithmetics(call, schedule, self.request.kernel):
                if not any(_alike(floats, other, schedule) for other in seen):
                    seen.append(floats)
                    sigma = self.sigma[0], max(self.sigma[1], self._rounded_top(call))
                    done = self.profile.bf16
                    if done and (sigma, floats) == (self.sigma, self.profile.floats):
                        yield Rounding(floats, done)
                    else:
                        yield Rounding(floats, band_or_witness(schedule, sigma, floats))

    def _rounded_top(self, call: Iteration) -> Fraction:
        entries = np.linspace(1, 2, 1025).reshape(-1, 1, 1) * np.diag([1024, 0])
        starts = self.emulation.starts(entries, call.trace.input.dtype) if self.normalised else None
        return (
            Fraction(0)
            if starts is None or call.dtype == "fp32" or not np.isfinite(starts).all()
            else Fraction(abs(starts).max())
        )

    def findings(self, bounded: bool) -> Iterator[Finding]:
        """Unless the inputs are `bounded`, running the code would only show that again."""
        dtypes = [call.dtype for call in self.calls]
        behaviour = Behaviour(
            self.profile, self.roundings, False, dtypes, self.request.delta, self._passes_dense
        )
        found = [self._located(finding) if bounded else finding for finding in behaviour.findings()]
        yield from found
        yield from provenance.findings(self.schedule)
        if not bounded or any(
            each.severity == "error" and each.code in _ON_DIAGONALS for each in found
        ):
            return
        stacks = each_shape(samples.ordinary, self.shapes)
        if failure := search(self._run, self._input_dtypes(), stacks, probes.unsafe):
            message = f"rounding errors grow from step to step: {failure.text}"
            remedy = behaviour.margin
            if not all(stage.program for stage in self.calls[0].stages):
                remedy = self._wider_dtype() or remedy
            yield Finding(
                "dense", "error", message, remedy, None, self.calls[0].lines[-1], failure.example
            )
        else:
            yield from frailty.findings(self.profile)

    def _wider_dtype(self) -> str | None:
        """The Gram form fails for want of digits, which a margin does not give."""
        for dtype in ("fp16", "fp32"):
            if self._passes_dense(self.schedule, self.sigma[1], dtype):
                return f"run the steps in {TORCH_DTYPES[dtype]}, after normalising in float32"
        return None

    def _input_dtypes(self) -> list[Dtype]:
        """One for each dtype that the steps run in."""
        return list({call.dtype: call.trace.input.dtype for call in self.calls}.values())

    def _run(self, matrices: Array, dtype: Dtype) -> Array | None:
        """Where the caller normalises, the inputs are first scaled as the caller would."""
        if not self.normalised:
            norms = np.linalg.norm(matrices, axis=(-2, -1), keepdims=True)
            matrices[:] = dense.cast(matrices / norms * float(self.sigma[1]), dtype)
        return self.emulation.ends(matrices, dtype)

    def _located(self, finding: Finding) -> Finding:
        """The finding with its line and, where one is found, an input that shows it."""
        if finding.code not in _ON_ROWS:
            return finding
        finding = replace(finding, line=self.calls[0].lines[0])
        if finding.severity != "error":
            return finding
        if finding.code in _ON_DIAGONALS:
            stacks = chain(samples.diagonal(), each_shape(samples.ordinary, self.shapes))
            failure = search(self._run, self._input_dtypes(), stacks, probes.unsafe)
            if failure:
                message = f"{finding.message}. For example, {failure.text}"
                return replace(finding, message=message, example=failure.example)
        share = min(float((finding.sigma or 0) / self.sigma[1]), 1)
        matrix = dense.cast(np.diag([np.sqrt(1 - share**2), share]), "fp32")
        return replace(finding, example=probes.example(matrix, "fp32", ""))

    def _passes_dense(self, schedule: Schedule, top: Fraction, dtype: Dtype | None = None) -> bool:
        """Whether other rows, a smaller input or another dtype would pass the same matrices."""
        call, kernel = self.calls[0], schedule.kernel
        assert kernel is not None

        def run(matrices: Array, dtype: Dtype) -> Array:
            norms = np.linalg.norm(matrices, axis=(-2, -1), keepdims=True)
            x = dense.cast(matrices / norms * float(top), dtype)
            for step in range(schedule.steps):
                x = dense.step(
                    x, Floats(dtype, kernel).stage(schedule, schedule.index(step)), kernel.flushes
                )
            return x.astype(np.float64)

        if isinstance(kernel, CodeKernel) and kernel.doubt:
            return False
        return (
            search(
                run, [dtype or call.dtype], each_shape(samples.ordinary, self.shapes), probes.unsafe
            )
            is None
        )


def _arithmetics(call: Iteration, schedule: Schedule, other: str | None) -> Iterator[Floats]:
    """The code's own on a CPU and on a GPU, and any other that the user named."""
    kernel, dtype = schedule.kernel, call.dtype
    assert kernel is not None
    if not (_uses_float64(call) or call.reuses_gram):
        if dtype == "fp32":  # too many numbers to list: those of bf16 are run, still in float32
            stages = call.stages[: len(schedule.rows)]
            kernel, dtype = CodeKernel(schedule.name, "bf16", stages, kernel.flushes), "bf16"
        yield from (Floats(dtype, each) for each in (kernel, on_gpu(kernel)) if each)
    if other is not None:
        yield options.floats("bf16", other, schedule)


def _uses_float64(call: Iteration) -> bool:
    programs = {stage.program for stage in call.stages}
    return "fp64" in {call.dtype, *(each.dtype for program in programs for each in program)}


def _alike(one: Floats, other: Floats, schedule: Schedule) -> bool:
    rows = range(len(schedule.rows))
    if one.dtype != other.dtype or any(
        isinstance(each.kernel, CodeKernel) and len(each.kernel.stages) != len(rows)
        for each in (one, other)
    ):
        return False
    return all(same_on_diagonal(one.stage(schedule, i), other.stage(schedule, i)) for i in rows)

"""Findings about the steps as the code runs them: certified on diagonals, tried on dense inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain

import numpy as np

from intervalns.auditor import probes, provenance, surroundings
from intervalns.auditor.behaviour import Behaviour
from intervalns.auditor.emulation import Emulation
from intervalns.auditor.probes import Failure
from intervalns.auditor.table import Request, frailty_findings
from intervalns.dense import evaluator, samples
from intervalns.dense.evaluator import Array
from intervalns.graph.iteration import Iteration
from intervalns.graph.nodes import Dtype
from intervalns.model.adapting import on_gpu
from intervalns.model.claims import Floats
from intervalns.model.exact import Interval
from intervalns.model.formats import FORMATS
from intervalns.model.kernels import CodeKernel
from intervalns.model.messages import shape_text
from intervalns.model.program import Stage, same_on_diagonal
from intervalns.model.schedule import Schedule
from intervalns.readers import options
from intervalns.readers.iterations import SHAPES, schedule_of_iteration
from intervalns.render.reproduction import TORCH_DTYPES
from intervalns.results.audit import Finding, Rounding
from intervalns.results.profile import Profile
from intervalns.search.profiles import band_or_witness, profile

_UNSAFE = "diverges", "blow-up", "sign-flip", "bf16", "fp16", "fp32"
_INACCURATE = "delta", "extra-steps", "no-effect"


class Steps:
    """The calls that apply the same rows. Unless the code has `normalised`, its caller has."""

    def __init__(
        self,
        emulation: Emulation,
        calls: list[Iteration],
        sigma: Interval,
        normalised: bool,
        request: Request,
    ) -> None:
        self._emulation, self._first, self._normalised = emulation, calls[0], normalised
        schedule = schedule_of_iteration(emulation.code, self._first)
        floats = own_floats(self._first, schedule) if self._first.dtype in FORMATS else None
        self.profile = profile(schedule, sigma, floats, request.shape)
        self.roundings = list(roundings(emulation, calls, self.profile, request.kernel))
        # One dtype of input for each dtype that the steps run in.
        self._inputs = {call.dtype: call.trace.input.dtype for call in calls}
        self._is_uncertified = any(call.other_rounding for call in calls)
        shapes = {call.trace.input.shape for call in calls}
        self._shapes = [(4, 8), *(shape for shape in SHAPES if shape in shapes)]
        self._behaviour = Behaviour(
            self.profile, self.roundings, False, list(self._inputs), request.delta, self._survives
        )

    def certified(self) -> list[Finding]:
        """What can be said without running anything."""
        return [*self._behaviour.findings(), *provenance.findings(self.profile.schedule)]

    def findings(self) -> Iterator[Finding]:
        """The same with lines and examples, and what dense matrices show besides."""
        found = self.certified()
        yield from map(self._located, found)
        if any(each.severity == "error" and each.code in _UNSAFE for each in found):
            return
        if self._normalised and (reversal := surroundings.reverses(self._emulation)):
            yield reversal
            return
        diagonals = samples.diagonal() if self._is_uncertified else ()
        if (failure := self._failure(chain(diagonals, self._ordinary()))) is None:
            yield from frailty_findings(self.profile)
            return
        message = f"at {self._first.places[-1]}, rounding errors grow step by step: {failure.text}"
        remedy, place = self._wider_dtype() or self._behaviour.margin, self._first.places[-1]
        yield Finding("dense", "error", message, remedy, None, place, failure.example)

    def _ordinary(self) -> samples.Samples:
        return probes.each_shape(samples.ordinary, self._shapes)

    def _failure(self, stacks: samples.Samples) -> Failure | None:
        if not self._normalised:
            stacks = ((kind, _with_norm(stack, self.profile.sigma[1])) for kind, stack in stacks)
        return probes.search(self._emulation.ends, self._inputs.values(), stacks, probes.unsafe)

    def _located(self, finding: Finding) -> Finding:
        """The finding with its line and, for an error, an input that shows it."""
        if finding.code not in (*_UNSAFE, *_INACCURATE):
            return finding
        at = self._first.places[0]
        finding = replace(finding, place=at, message=f"at {at}, {finding.message}")
        if finding.severity != "error":
            return finding
        small = self._emulation.iteration((2, 2), self._first.trace.input.dtype)
        if small and small.rows != self._first.rows:
            shape = shape_text(self._first.trace.input.shape)
            return replace(finding, message=f"for a matrix of {shape}, {finding.message}")
        stacks = chain(samples.diagonal(), self._ordinary())
        if finding.code in _UNSAFE and (failure := self._failure(stacks)):
            message = f"{finding.message}. For example, {failure.text}"
            return replace(finding, message=message, example=failure.example)
        share = min(float((finding.sigma or 0) / self.profile.sigma[1]), 1)
        matrix = evaluator.cast(np.diag([np.sqrt(1 - share**2), share]), "fp32")
        return replace(finding, example=probes.example(matrix, "fp32", "that is diagonal"))

    def _wider_dtype(self) -> str | None:
        """The Gram form fails for want of digits, which a margin does not give."""
        if not all(stage.program for stage in self._first.stages):
            for dtype in ("fp16", "fp32"):
                if self._survives(self.profile.schedule, self.profile.sigma[1], dtype):
                    return f"normalise in float32, and run the steps in {TORCH_DTYPES[dtype]}"
        return None

    def _survives(self, schedule: Schedule, norm: Fraction, dtype: Dtype | None = None) -> bool:
        """Whether other rows, a smaller input or another dtype would pass the same matrices."""
        kernel = schedule.kernel
        if kernel is None or (isinstance(kernel, CodeKernel) and kernel.doubt):
            return False

        def run(x: Array, dtype: Dtype) -> Array:
            for step in range(schedule.steps):
                stage = Floats(dtype, kernel).stage(schedule, schedule.index(step))
                x = evaluator.step(x, stage, kernel.flushes)
            return x.astype(np.float64)

        stacks = ((kind, _with_norm(stack, norm)) for kind, stack in self._ordinary())
        return probes.search(run, [dtype or self._first.dtype], stacks, probes.unsafe) is None


def _with_norm(matrices: Array, norm: Fraction) -> Array:
    return np.asarray(
        matrices * float(norm) / np.linalg.norm(matrices, axis=(-2, -1), keepdims=True)
    )


def own_floats(call: Iteration, schedule: Schedule) -> Floats | None:
    """The arithmetic of a call's steps. None if no certificate can hold it."""
    operations = {each for stage in set(call.stages) for each in stage.program}
    # In float32 a BLAS does all of addmm, in an order that depends on the size.
    in_blas = any((each.name, each.dtype) == ("addmm", "fp32") for each in operations)
    if (
        in_blas
        or "fp64" in {call.dtype, *(each.dtype for each in operations)}
        or call.other_rounding
        or schedule.kernel is None
    ):
        return None
    return Floats(call.dtype, schedule.kernel)


def roundings(
    emulation: Emulation, calls: Sequence[Iteration], profile: Profile, other: str | None
) -> Iterator[Rounding]:
    """The band in each arithmetic of the calls, on a CPU and a GPU, and in an `other` kernel."""
    seen: list[list[Stage]] = []
    for call in calls:
        schedule = schedule_of_iteration(emulation.code, call)
        for floats in _arithmetics(call, schedule, other):
            stages = [floats.stage(schedule, schedule.index(k)) for k in range(schedule.steps)]
            if any(all(map(same_on_diagonal, stages, earlier)) for earlier in seen):
                continue
            seen.append(stages)
            sigma = profile.sigma[0], max(profile.sigma[1], _greatest_rounded(emulation, call))
            if profile.bf16 and (sigma, floats) == (profile.sigma, profile.floats):
                yield Rounding(floats, profile.bf16)
            else:
                yield Rounding(floats, band_or_witness(schedule, sigma, floats))


def _arithmetics(call: Iteration, schedule: Schedule, other: str | None) -> Iterator[Floats]:
    if own := own_floats(call, schedule):
        yield own
        if kernel := on_gpu(own.kernel):
            yield Floats(own.dtype, kernel)
    if other is not None:
        yield options.floats("bf16", other, schedule)


def _greatest_rounded(emulation: Emulation, call: Iteration) -> Fraction:
    """How high the normalisation's own rounding takes a lone entry, whatever its digits."""
    if call.greatest is None or call.dtype not in FORMATS:
        return Fraction(0)
    lone = np.arange(1024, 2048).reshape(-1, 1, 1) * np.diag([1.0, 0.0])
    starts = emulation.starts(lone, call.trace.input.dtype)
    return Fraction(0 if starts is None else abs(starts[np.isfinite(starts)]).max(initial=0))

"""Findings about the steps as the code runs them: certified on diagonals, tried on dense inputs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from math import prod

import numpy as np

from intervalns.auditor import emulation, probes, provenance, surroundings
from intervalns.auditor.behaviour import Behaviour
from intervalns.auditor.probes import Failure
from intervalns.auditor.table import Request, frailty_findings
from intervalns.dense import evaluator, samples
from intervalns.dense.evaluator import Array
from intervalns.graph.iteration import Iteration
from intervalns.graph.nodes import Code, Dtype, Shape, ancestors
from intervalns.model.adapting import on_gpu
from intervalns.model.claims import Floats
from intervalns.model.exact import Interval
from intervalns.model.formats import FORMATS
from intervalns.model.kernels import CodeKernel
from intervalns.model.messages import shape_text
from intervalns.model.program import Stage, rewritten, same_on_diagonal
from intervalns.model.schedule import Schedule
from intervalns.operations.tensors import DTYPE_NAMES
from intervalns.readers import options
from intervalns.readers.iterations import schedule_of_iteration
from intervalns.readers.paths import SHAPES
from intervalns.results.audit import Finding, Rounding
from intervalns.results.profile import Profile
from intervalns.search.profiles import band_or_witness, profile

_UNSAFE = "diverges", "blow-up", "sign-flip", "bf16", "fp16", "fp32"
_INACCURATE = "delta", "extra-steps", "no-effect", "too-few-steps"


class Steps:
    """The calls that apply the same rows. Unless the code has `normalised`, its caller has."""

    def __init__(
        self,
        code: Code,
        calls: list[Iteration],
        sigma: Interval,
        normalised: bool,
        request: Request,
    ) -> None:
        self._code, self._first, self._normalised = code, calls[0], normalised
        self._device = request.device
        schedule = schedule_of_iteration(code, self._first)
        floats = own_floats(self._first, schedule) if self._first.dtype in FORMATS else None
        self.profile = profile(schedule, sigma, floats, request.shape)
        self._small = [*filter(None, map(emulation.runnable, calls))]
        self._tiny = [*emulation.tiny(code, self._small, (2, 2))]
        self.roundings = list(roundings(code, calls, self._tiny, self.profile, request.kernel))
        dtypes = [call.dtype for call in calls]
        self._behaviour = Behaviour(
            self.profile, self.roundings, False, dtypes, request.delta, self._survives
        )

    def certified(self) -> list[Finding]:
        """What can be said without running anything."""
        return [*self._behaviour.findings(), *provenance.findings(self.profile.schedule)]

    def findings(self) -> Iterator[Finding]:
        """The same with lines and examples, and what dense matrices show besides."""
        ways = (surroundings.wrong_way(call.trace, call.rescaled_at) for call in self._small)
        wrong = next(filter(None, ways), None) if self._normalised else None
        if wrong and wrong.code == "sign-flip" and prod(row[0] for row in self._first.rows) < 0:
            yield wrong
            return
        yield from map(self._located, found := self.certified())
        if any(each.severity == "error" for each in found if each.code != "delta"):
            return
        calls = [x for call in self._dense() for x in emulation.on_devices(call, self._device)]
        tiny = [x for call in self._tiny for x in emulation.on_devices(call, self._device)]
        uncertified = [x for x in tiny if x.other_rounding or _shortcut(x)]
        unsafe = self._failure(uncertified, samples.diagonal) or self._failure(
            calls, samples.ordinary
        )
        if unsafe is None:
            yield from [wrong] if wrong else frailty_findings(self.profile)
            return
        call, failure = unsafe
        message = f"at {call.places[-1]}, rounding errors grow step by step: {failure.text}"
        if format := _shortcut(call):
            device = str(call.trace.device).upper()
            message = (
                f"on a {device}, whose float32 products take their factors in {format}, {message}"
            )
            remedy = "ask for the highest precision in these products"
        else:
            remedy = self._wider_dtype(call) or self._behaviour.margin
        yield Finding("dense", "error", message, remedy, None, call.places[-1], failure.example)

    def _dense(self) -> list[Iteration]:
        """One call for each way of rounding and each shape of matrix that is worth trying."""
        calls = [*emulation.tiny(self._code, self._small, (4, 8)), *self._small]
        chosen: dict[object, Iteration] = {}
        for call in calls:
            is_usual = call.trace.given in ((4, 8), *SHAPES)
            if is_usual or (call.stages, SHAPES[0]) not in chosen:
                chosen.setdefault((call.stages, call.trace.given if is_usual else SHAPES[0]), call)
        return list(chosen.values())

    def _failure(
        self, calls: Sequence[Iteration], kinds: Callable[[Shape], samples.Samples]
    ) -> tuple[Iteration, Failure] | None:
        def scaled(shape: Shape) -> samples.Samples:
            return ((kind, samples.with_norm(x, self.profile.sigma[1])) for kind, x in kinds(shape))

        inputs = kinds if self._normalised else scaled
        return emulation.search(calls, inputs, emulation.ends, probes.unsafe)

    def _located(self, finding: Finding) -> Finding:
        """The finding with its line and, for an error, an input that shows it."""
        if finding.code not in (*_UNSAFE, *_INACCURATE):
            return finding
        at = self._first.places[0]
        finding = replace(finding, place=at, message=f"at {at}, {finding.message}")
        if finding.severity != "error":
            return finding
        if finding.code in _UNSAFE:
            unsafe = self._failure(self._tiny, samples.diagonal)
            if unsafe := unsafe or self._failure(self._dense(), samples.ordinary):
                message = f"{finding.message}. For example, {unsafe[1].text}"
                return replace(finding, message=message, example=unsafe[1].example)
        if all(call.trace.given != (2, 2) for call in self._tiny):
            shape = shape_text(self._first.trace.given)
            return replace(finding, message=f"for a matrix of {shape}, {finding.message}")
        share = min(float((finding.sigma or 0) / self.profile.sigma[1]), 1)
        matrix = evaluator.cast(np.diag([np.sqrt(1 - share**2), share]), "fp32")
        return replace(finding, example=probes.example(matrix, "fp32", "that is diagonal"))

    def _wider_dtype(self, call: Iteration) -> str | None:
        """The Gram form fails for want of digits, which a margin does not give."""
        if all(stage.program for stage in call.stages):
            return None
        for dtype in ("fp16", "fp32"):
            wider = dict.fromkeys(("bf16", "fp16", "fp32"), dtype)
            stages = [Stage(rewritten(program, wider), row) for program, row in call.stages]
            if _survive(stages, self.profile.sigma[1], dtype, call.trace.flushes):
                name = DTYPE_NAMES[dtype]
                return f"normalise in float32, and run the steps and their products in {name}"
        return None

    def _survives(self, schedule: Schedule, norm: Fraction) -> bool:
        """Whether other rows, or a smaller input, would pass the same matrices."""
        kernel, dtype = schedule.kernel, self._first.dtype
        if kernel is None or (isinstance(kernel, CodeKernel) and kernel.doubt):
            return False
        stages = [Floats(dtype, kernel).stage(schedule, k) for k in range(schedule.steps)]
        return _survive(stages, norm, dtype, kernel.flushes)


def _survive(stages: Sequence[Stage], norm: Fraction, dtype: Dtype, flushes: bool) -> bool:
    def run(x: Array, _: Dtype) -> Array:
        for stage in stages:
            x = evaluator.step(x, stage, flushes)
        return x.astype(np.float64)

    ordinary = probes.each_shape(samples.ordinary, [(4, 8), *SHAPES])
    stacks = ((kind, samples.with_norm(x, norm)) for kind, x in ordinary)
    return probes.search(run, [dtype], stacks, probes.unsafe) is None


def _shortcut(call: Iteration) -> str | None:
    """The format in which its device takes the factors of a float32 product, if not in full."""
    shortcuts = dict(pair for node in ancestors(call.end) for pair in node.shortcuts)
    return call.trace.device and shortcuts.get(call.trace.device)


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
    code: Code,
    calls: Sequence[Iteration],
    tiny: Sequence[Iteration],
    profile: Profile,
    other: str | None,
) -> Iterator[Rounding]:
    """The band in each arithmetic of the calls, on a CPU and a GPU, and in an `other` kernel."""
    seen: list[list[Stage]] = []
    for call in {(call.dtype, call.stages): call for call in calls}.values():
        schedule = schedule_of_iteration(code, call)
        for floats in _arithmetics(call, schedule, other):
            stages = [floats.stage(schedule, k) for k in range(schedule.steps)]
            if any(all(map(same_on_diagonal, stages, earlier)) for earlier in seen):
                continue
            seen.append(stages)
            sigma = profile.sigma[0], max(profile.sigma[1], _greatest_rounded(tiny, call))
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


def _greatest_rounded(tiny: Sequence[Iteration], call: Iteration) -> Fraction:
    """How high the normalisation's own rounding takes a lone entry, whatever its digits."""
    if call.greatest is None or call.dtype not in FORMATS:
        return Fraction(0)
    lone = np.arange(1024, 2048).reshape(-1, 1, 1) * np.diag([1.0, 0.0])
    alike = (x for x in tiny if x.dtype == call.dtype and x.trace.input.shape == (2, 2))
    starts = np.array([emulation.starts(each, lone) for each in alike])
    return Fraction(abs(starts[np.isfinite(starts)]).max(initial=0))

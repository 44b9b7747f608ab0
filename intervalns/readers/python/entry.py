"""One call in a file, as `Code`: with its framework, and the parameter that takes the gradient."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from intervalns import operations
from intervalns.graph.iteration import iteration_of
from intervalns.graph.nodes import Answer, Dtype, Shape, Trace
from intervalns.graph.updates import is_zero
from intervalns.model.doubts import Doubt, Refuses, Skips, Unreadable, unreadable
from intervalns.model.errors import IntervalnsError
from intervalns.model.messages import count
from intervalns.operations.tensors import DEVICES
from intervalns.readers import paths
from intervalns.readers.python import transformations
from intervalns.readers.python.observer import Plan
from intervalns.readers.python.outline import Part
from intervalns.readers.python.stand_ins import (
    key_of,
    role_of,
    takes_gradient,
    written_out_gradients,
)
from intervalns.readers.python.state import MAX_CHOICES
from intervalns.readers.python.tracer import Tracer
from intervalns.readers.python.values import Default, Unknown
from intervalns.readers.python.walk import Start

_PROBES: list[tuple[Shape, Dtype]] = [
    ((8, 64), "fp32"),
    ((8, 64), "bf16"),
    ((48, 12), "fp32"),
    ((16, 16), "fp32"),
    ((3, 8, 16), "fp32"),
    ((4, 4, 4), "fp32"),
]

_TRACED = "torch", "jax", "numpy"

Failure = Unreadable | Refuses | Skips


class _Probe(NamedTuple):
    """The first input on which a plan could be followed, and what that showed."""

    tracer: Tracer
    trace: Trace
    applied: set[str]


class StaticCode:
    """A `Code`. It starts in the function `part`, and is named after the function `core`."""

    def __init__(self, plan: Plan, start: Start, core: Part, is_settled: bool = False) -> None:
        """Unless the plan `is_settled`, its framework and its parameter are still to be found."""
        self.plan, self.start, self.core, self.part = plan, start, core, plan.part
        self.name, self.where, self.condition = core.name, f"line {core.line}", ""
        """How a report speaks of it. The file's reader sets these."""
        self.device = DEVICES.get(plan.walk.state.way.device)
        self.text = plan.walk.outline.source.text
        self.unfollowed: Doubt | None = None
        self._traces: dict[tuple[Shape, Dtype], tuple[Trace | Failure, set[Answer]]] = {}
        self._probe: _Probe | Failure
        try:
            self._probe = self._first_probe(plan) if is_settled else self._in_its_framework()
            self.plan = self._probe.tracer.plan
            self._require_same_steps(self._probe)
        except (Unreadable, Refuses, Skips) as failure:
            self._probe = failure

    @property
    def probe(self) -> Trace | None:
        """The first call that could be followed."""
        return self._probe.trace if isinstance(self._probe, _Probe) else None

    @property
    def updates(self) -> bool:
        """Whether it is seen to move the weight."""
        return isinstance(self._probe, _Probe) and self._probe.tracer.updates

    @property
    def doubt(self) -> Doubt | None:
        return self._probe.doubt if isinstance(self._probe, Unreadable) else None

    @property
    def raises(self) -> bool:
        """Whether it raises on every matrix, and not only on one side of an open branch."""
        is_chosen = self.plan.choices or self.plan.walk.state.way.choices
        return isinstance(self._probe, Refuses) and not is_chosen

    @property
    def steps(self) -> int | None:
        """How many it takes, if it is seen to be an iteration."""
        try:
            return len(iteration_of(self.probe).rows) if self.probe else None
        except IntervalnsError:
            return None

    def give_up(self, doubt: Doubt) -> None:
        self._probe = Unreadable(doubt)

    def trace(self, shape: Shape, dtype: Dtype, answers: set[Answer]) -> Trace:
        if self.doubt:
            raise Unreadable(self._with_remedy(self.doubt))
        if (shape, dtype) not in self._traces:
            own: set[Answer] = set()
            try:
                self._traces[shape, dtype] = Tracer(self.plan, shape, dtype, own).trace(), own
            except (Unreadable, Refuses, Skips) as failure:
                self._traces[shape, dtype] = failure, own
        result, own = self._traces[shape, dtype]
        answers |= own
        if isinstance(result, Trace):
            return result
        raise (
            Unreadable(self._with_remedy(result.doubt))
            if isinstance(result, Unreadable)
            else result
        )

    def _with_remedy(self, doubt: Doubt) -> Doubt:
        if doubt.code == "count" and not self.plan.steps and self.plan.counters:
            cause = f"{doubt.cause}, so the number of steps is not known"
            return doubt._replace(cause=cause, remedy="give it with `steps`")
        can_run = self.plan.package in _TRACED and not self.plan.walk.state.way.backend
        remedy = "let the code run, with `run`" if can_run else "write that line in a plainer way"
        return doubt._replace(remedy=doubt.remedy or remedy)

    def sides(self) -> list["StaticCode"]:
        """Itself, or else the same with each side of the open branches that lie within the call."""
        doubt, choices = paths.read(self).doubt, self.plan.choices
        if not (doubt and doubt.code == "branch" and doubt.place) or len(choices) == MAX_CHOICES:
            return [self]
        plans = (self.plan._replace(choices=(*choices, (doubt.place, x))) for x in (True, False))
        sides = [StaticCode(plan, self.start, self.core) for plan in plans]
        if any(paths.read(side).doubt == doubt for side in sides):
            return [self]
        return [each for side in sides for each in side.sides()]

    def variants(self) -> Iterator["StaticCode"]:
        """Itself, the same for an optimizer's other groups, and later calls if they may differ."""
        groups = self._probe.tracer.seen.groups if isinstance(self._probe, _Probe) else 1
        for group in range(groups):
            code = self._varied(self.plan._replace(group=group)) if group else self
            tracer = code._probe.tracer if isinstance(code._probe, _Probe) else None
            has_later = tracer and (tracer.seen.has_turns or (tracer.counts and self.plan.frame))
            if not (has_later and code._is_idle):
                yield code
            if tracer and tracer.seen.has_turns:
                last = self._varied(code.plan._replace(when="last turn"))
                if code._is_idle or not last._is_idle:
                    yield last
            starts_idle = tracer and tracer.seen.has_turns and code._is_idle
            if tracer and tracer.lasts and self.plan.frame and not starts_idle:
                yield (second := self._varied(code.plan._replace(when="second")))
                if not isinstance(second._probe, _Probe) or second._probe.tracer.counts:
                    yield self._varied(code.plan._replace(when="late"))

    @property
    def _is_idle(self) -> bool:
        """Whether its result is zero, as at either end of a schedule of rates."""
        return bool(self.probe and is_zero(self.probe.output))

    def _varied(self, plan: Plan) -> "StaticCode":
        return StaticCode(plan, self.start, self.core, is_settled=True)

    def _in_its_framework(self) -> _Probe:
        """The matrix belongs to the framework whose functions and methods take it."""
        imported = self.plan.walk.outline.packages(self.plan.walk.state.way.backend)
        is_snippet = imported in ([], ["numpy"])
        packages = [*imported, *operations.FRAMEWORKS] if is_snippet else imported
        plan, probes = self.plan._replace(given=self._given()), []
        failures: dict[str, Failure] = {}
        for package in dict.fromkeys(packages):
            try:
                probe = self._first_probe(plan._replace(package=package))
            except (Unreadable, Refuses, Skips) as failure:
                failures[package] = failure
                continue
            if is_snippet or package in probe.applied:
                return probe
            if package != "numpy":  # beside another, it is often there only for plain numbers
                probes.append(probe)
        if len(probes) > 1:
            names = " or ".join(operations.framework(p.tracer.plan.package).name for p in probes)
            raise unreadable("framework", None, f"may be for {names}")
        if probes:
            return probes[0]
        self.plan = plan._replace(package=max(failures, key=lambda x: _progress(failures[x])))
        raise failures[self.plan.package]

    def _first_probe(self, plan: Plan) -> _Probe:
        failures: list[Failure] = []
        for shape, dtype in _PROBES:
            try:
                tracer = Tracer(plan, shape, dtype, set())
                return _Probe(tracer, tracer.trace(), plan.walk.state.applied)
            except (Refuses, Skips) as failure:
                failures.append(failure)
        raise failures[0]

    def _given(self) -> str | None:
        """The parameter that takes the gradient, unless the code takes that from a weight."""
        if (frame := self.plan.frame) is None or self._makes_transformation():
            return None
        if written_out_gradients(self.part) and self.part is not self.core:
            return None
        outline, counting = (
            self.plan.walk.outline,
            {"self", "cls", *map(key_of, self.plan.counters)},
        )
        if any(
            isinstance(n, ast.Attribute) and n.attr == "grad"
            for n in outline.with_helpers(self.part.nodes)
        ):
            return None
        names = [name for name in frame.arguments if name not in counting]
        unknown = [name for name in names if type(frame.arguments[name]) is Unknown]
        calls = (node for node in self.part.nodes if isinstance(node, ast.Call))
        if any(map(takes_gradient, calls)) and "gradient" not in map(role_of, unknown):
            return None
        likely = [name for role in ("gradient", None) for name in unknown if role_of(name) == role]
        return next((name for name in (*likely, *unknown, *names) if name != "closure"), None)

    def _makes_transformation(self) -> bool:
        outline = self.plan.walk.outline
        parts = self.part, *outline.helpers(self.part.nodes, iterating=True)
        makes = any(part.mentions & transformations.MAKERS for part in parts)
        return makes and "optax" in outline.imported

    def _require_same_steps(self, probe: _Probe) -> None:
        """A setting that has a stand-in must not matter to the steps."""
        if (names := probe.tracer.stand_ins.settings) and self.steps:
            other = self._first_probe(self.plan._replace(other_settings=True)).trace
            first, second = iteration_of(probe.trace), iteration_of(other)
            if (first.rows, first.greatest) != (second.rows, second.greatest):
                cause = f"takes {' or '.join(sorted(names))} from outside the file"
                raise unreadable("run-time", None, cause)

    @property
    def origin(self) -> str:
        notes = [self.where]
        if self.part is not self.core and self.plan.is_whole:
            notes.append(f"followed from {self.part.name or 'the top of the file'}")
        elif self.start.called_at:
            notes.append(f"as {self.start.called_at} calls it")
        if not isinstance(self._probe, _Probe):
            return "; ".join(notes)
        if isinstance(steps := self._probe.tracer.seen.count, Default):
            where = "" if steps.place.line == self.core.line else f", on {steps.place}"
            notes.append(f"{count(steps, 'step')} by default{where}")
        if self._probe.tracer.seen.asks_for_ranks:
            notes.append("as the only rank")
        if defaults := self._probe.tracer.seen.defaults:
            notes.append(f"with the defaults of {', '.join(sorted(defaults))}")
        return "; ".join(notes)


def _progress(failure: Failure) -> tuple[bool, int]:
    """How well a framework fits code that it fails on: the later it fails, the better."""
    if isinstance(failure, Unreadable):
        return (
            failure.doubt.code != "framework",
            failure.doubt.place.line if failure.doubt.place else 0,
        )
    return True, failure.place.line if isinstance(failure, Refuses) and failure.place else 0

"""One iteration of a file, with the arguments that the file's calls give it."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import isqrt
from typing import NamedTuple

from intervalns import operations
from intervalns.graph.nodes import Dtype, Shape, Trace, signature
from intervalns.model.doubts import Doubt, Place, Refuses, Unreadable, unreadable
from intervalns.model.messages import count
from intervalns.readers.python.outline import Part
from intervalns.readers.python.regions import Region, counters, region_of
from intervalns.readers.python.signs import last_name
from intervalns.readers.python.tracer import Plan, Tracer
from intervalns.readers.python.values import Default, Unknown, Value, is_passed
from intervalns.readers.python.walk import Start, Walk

_PROBES: list[tuple[Shape, Dtype]] = [
    ((8, 64), "fp32"),
    ((8, 64), "bf16"),
    ((3, 8, 16), "fp32"),
    ((48, 12), "fp32"),
    ((16, 16), "fp32"),
]
_SIZES = 8


class _Probe(NamedTuple):
    """The first input on which a plan could be followed, and what that showed."""

    plan: Plan
    trace: Trace
    steps: Value
    compared: set[int]
    narrowed: set[Place]
    applied: set[str]


class StaticCode:
    """A `Code`. `anchors` are the part's loops, or its calls of the function that loops."""

    def __init__(
        self, walk: Walk, part: Part, anchors: list[ast.AST], starts: list[Start], steps: int | None
    ) -> None:
        self._walk, self.part, self.anchors, self.steps = walk, part, anchors, steps
        self.name, self.where, self.table, self.condition = part.name, f"line {part.line}", "", ""
        """How a report speaks of it and of its table. The file's reader sets these."""
        self._counters = self._find_counters()
        self._probe: _Probe | Doubt
        try:
            if not starts:
                raise unreadable(
                    "calls", self.at(part.line), "starts a function that cannot be reached"
                )
            self._probe = self._agreed([start for start in starts if start.called_at] or starts)
        except Unreadable as error:
            self._probe = error.doubt

    def at(self, line: int) -> Place:
        return Place(self._walk.state.source.file, line)

    @property
    def line(self) -> int:
        return getattr(self.anchors[0], "lineno", 1) if self.anchors else self.part.line

    @property
    def probe(self) -> Trace | None:
        """The first call that could be followed."""
        return None if isinstance(self._probe, Doubt) else self._probe.trace

    @property
    def doubt(self) -> Doubt | None:
        return self._probe if isinstance(self._probe, Doubt) else None

    def give_up(self, doubt: Doubt) -> None:
        self._probe = doubt

    def trace(self, shape: Shape, dtype: Dtype) -> Trace:
        try:
            if isinstance(self._probe, Doubt):
                raise Unreadable(self._probe)
            return Tracer(self._probe.plan, shape, dtype).trace()
        except Unreadable as error:
            raise Unreadable(self._with_remedy(error.doubt)) from None

    def _with_remedy(self, doubt: Doubt) -> Doubt:
        if doubt.code == "count" and not self.steps and self._counters:
            cause = f"{doubt.cause}, so the number of steps is not known"
            return doubt._replace(cause=cause, remedy="give it with `steps`")
        table = f", or name the table alone: {self.table}" if self.table else ""
        return doubt._replace(remedy=doubt.remedy or f"let the code run, with `run`{table}")

    @cached_property
    def shapes(self) -> Sequence[Shape]:
        """Two of a real size, and any near a size that the code compares with and treats apart."""
        if isinstance(probe := self._probe, Doubt):
            return []

        def computed(shape: Shape) -> object:
            try:
                return signature(self.trace(shape, probe.trace.input.dtype).output)
            except (Refuses, Unreadable) as error:
                return type(error)

        shapes: list[Shape] = [(768, 3072), (4096, 1024)]
        compared = probe.compared - {*probe.trace.input.shape}
        sizes = sorted(size for size in compared if 16 < size < 2**40)[:_SIZES]
        usual = {computed(shape) for shape in ((8, 64), (48, 12), *shapes) if sizes}
        for n in (n for size in sizes for n in (size, size + 1, isqrt(size) + 1)):
            for shape in ((n, 2 * n), (2 * n, n)):
                if (found := computed(shape)) not in usual:
                    usual.add(found)
                    shapes.append(shape)
        return shapes

    def _agreed(self, starts: list[Start]) -> _Probe:
        """That of the first call, provided that all compute the same."""
        probes: list[_Probe] = []
        refusal = None
        for start in sorted(starts, key=lambda start: start.dormant):
            try:
                probes.append(self._in_its_framework(self._with_defaults(start)))
            except Refuses as error:
                refusal = error
            except Unreadable:
                if not (probes and start.dormant):
                    raise
        if not probes:
            cause = f"starts code that takes none of the inputs that were tried: {refusal}"
            raise unreadable("raises", self.at(self.part.line), cause)
        first, *others = probes
        for other in others:
            if signature(other.trace.output) != signature(first.trace.output):
                here, there = (p.plan.start.called_at or p.plan.start.place for p in (other, first))
                cause, remedy = "calls it with different arguments at different times", ""
                if here != there:
                    cause = f"calls it with other arguments than {there} does"
                    remedy = "choose one as FILE:NAME, with the name of the function that calls it"
                raise unreadable(
                    "count" if other.steps != first.steps else "calls", here, cause, remedy
                )
        return first

    def _in_its_framework(self, start: Start) -> _Probe:
        """The matrix belongs to the framework whose functions and methods take it."""
        imported = self._walk.outline.packages(self._walk.state.backend)
        is_snippet = imported in ([], ["numpy"])
        probes, failures = [], []
        for package in (
            dict.fromkeys([*imported, *operations.FRAMEWORKS]) if is_snippet else imported
        ):
            try:
                probe = self._first_probe(start, package)
            except (Unreadable, Refuses) as error:
                failures.append(error)
                continue
            if is_snippet or package in probe.applied:
                return probe
            if package != "numpy":  # beside another, it is often there only for plain numbers
                probes.append(probe)
        if len(probes) > 1:
            names = " or ".join(operations.framework(each.plan.package).name for each in probes)
            raise unreadable("framework", start.place, f"starts code that may be for {names}")
        if probes:
            return probes[0]
        raise max(failures, key=_progress)

    def _first_probe(self, start: Start, package: str) -> _Probe:
        state, failures = self._walk.state, list[Unreadable | Refuses]()
        for given in self._inputs(start):
            plan = Plan(state, start, given, package, self._counters, self.steps)
            for shape, dtype in _PROBES:
                try:
                    trace = (tracer := Tracer(plan, shape, dtype)).trace()
                except Refuses as error:
                    failures.append(error)
                except Unreadable as error:
                    failures.append(error)
                    break
                else:
                    narrowed = state.memory.narrowed
                    return _Probe(
                        plan, trace, tracer.count, state.compared, narrowed, state.applied
                    )
        if not failures:
            raise unreadable("form", self.at(self.line), "starts a loop whose input cannot be told")
        raise failures[-1]

    def _with_defaults(self, start: Start) -> Start:
        """What a caller only hands on from outside has its default, unless it is the count."""
        counting = {last_name(node) for node in self._counters}
        defaults = {
            name: value
            for name, value in (start.function.defaults if start.function else {}).items()
            if is_passed(start.arguments[name]) and name not in counting
        }
        return replace(start, arguments=start.arguments | defaults, assumed=sorted(defaults))

    def _inputs(self, start: Start) -> list[str | Region]:
        """A function of one matrix is followed whole. A longer one may be cut to a region."""
        region = region_of(self._walk.outline, self.part, self.anchors) if self.anchors else None
        regions: list[str | Region] = [region] if region else []
        if not start.function:
            return regions
        names = [p.arg for p in start.function.parameters if p.arg not in ("self", "cls")]
        counting = {last_name(node) for node in self._counters}
        open_ = [n for n in names if type(start.arguments[n]) is Unknown and n not in counting]
        source = last_name(region.source) if region and isinstance(region.source, ast.Name) else ""
        returns = any(isinstance(node, ast.Return) and node.value for node in self.part.nodes)
        given = source if source in names else next(iter(open_ or names), None)
        if not given or not returns or given == "closure":
            return regions
        return [given, *(regions if set(open_) - {given} else [])]

    def _find_counters(self) -> set[ast.AST]:
        outline = self._walk.outline
        found = counters(self.part, self.anchors)
        if self.part in outline.loops or len(self.anchors) != 1:
            return found
        for inner in outline.reaches(self.part)[:1]:
            found = found or counters(inner, outline.loops[inner])
        return found

    @property
    def origin(self) -> str:
        notes = [self.where, *filter(None, [self.condition])]
        if isinstance(self._probe, Doubt):
            return "; ".join(notes)
        plan, steps = self._probe.plan, self._probe.steps
        if isinstance(plan.given, Region):
            first, last, source = plan.given.start, plan.given.end, ast.unparse(plan.given.source)
            notes.append(f"lines {first.lineno} to {last.end_lineno} only, from {source[:40]}")
        if plan.start.called_at:
            notes.append(f"as {plan.start.called_at} calls it")
        if isinstance(steps, Default):
            where = "" if steps.place.line == self.part.line else f", on {steps.place}"
            notes.append(f"{count(steps, 'step')} by default{where}")
        if plan.start.assumed:
            notes.append(f"with the defaults of {', '.join(plan.start.assumed)}")
        for place in sorted(self._probe.narrowed):
            notes.append(f"{place} chooses a dtype at run time, and the narrowest is read")
        return "; ".join(notes)


def _progress(failure: Unreadable | Refuses) -> tuple[bool, int]:
    """How well a framework fits code that it fails on: the later it fails, the better."""
    if isinstance(failure, Refuses):
        return True, failure.place.line if failure.place else 0
    return failure.doubt.code != "framework", failure.doubt.place.line if failure.doubt.place else 0

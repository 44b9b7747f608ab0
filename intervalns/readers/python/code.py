"""One iteration of a file, with the arguments that the file's calls give it."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import isqrt

from intervalns.graph.nodes import Dtype, Refuses, Shape, Trace, Unreadable
from intervalns.model.errors import InputError
from intervalns.model.messages import count
from intervalns.readers.python.library import USUAL_IMPORTS
from intervalns.readers.python.objects import Default, parameters
from intervalns.readers.python.outline import Outline, Part
from intervalns.readers.python.program import Call
from intervalns.readers.python.regions import Region, counters, region_of
from intervalns.readers.python.signs import last_name
from intervalns.readers.python.tensors import FRAMEWORKS, Framework
from intervalns.readers.python.tracer import Plan, Tracer, signature
from intervalns.readers.python.unknowns import NotFollowed
from intervalns.readers.tables.values import Cause, Unknown, is_passed

_PROBES: list[tuple[Shape, Dtype]] = [
    ((8, 64), "fp32"),
    ((8, 64), "bf16"),
    ((3, 8, 16), "fp32"),
    ((48, 12), "fp32"),
    ((16, 16), "fp32"),
]
_SIZES = 8
_TORCH_ONLY = {"bfloat16", "half", "clamp", "addmm", "contiguous", "div_", "mul_", "mm", "t"}


class StaticCode:
    """A `graph.Code`. `anchors` are the part's loops, or its calls of the function that loops."""

    def __init__(
        self,
        outline: Outline,
        part: Part,
        anchors: list[ast.AST],
        calls: list[Call],
        steps: int | None,
    ) -> None:
        self.outline, self.part, self.anchors, self.steps = outline, part, anchors, steps
        self.name, self.place, self.table = part.name, f"line {part.line}", ""
        """What to call it, where it is, and the name of its table. The file's reader sets these."""
        self.failure: Unknown | None = None
        self.probe: Trace | None = None
        """The first call that could be followed."""
        self._notes: list[str] = []
        self._compared: set[int] = set()
        self._counters = self._find_counters()
        try:
            if part.outer and not calls:
                raise NotFollowed(Unknown(part.line, "starts a function that cannot be reached"))
            self._plan = self._agreed([call for call in calls if call.line] or [*calls] or [None])
        except NotFollowed as error:
            self.failure, self.probe = error.unknown, None

    @property
    def origin(self) -> str:
        return "; ".join([self.place, *self._notes])

    def trace(self, shape: Shape, dtype: Dtype) -> Trace:
        try:
            if self.failure:
                raise NotFollowed(self.failure)
            return _traced(Tracer(self._plan, shape, dtype))
        except NotFollowed as error:
            raise Unreadable(self.explain(error.unknown)) from None

    def explain(self, unknown: Unknown) -> str:
        cause = f"line {unknown.line} {unknown.reason}"
        if unknown.cause == "count" and not self.steps and self._counters:
            return f"{cause}, so the number of steps is not known. Give it with `steps`"
        if unknown.reason.startswith("calls it with other"):
            return f"{cause}. Choose one as FILE:NAME, with the name of the function that calls it"
        table = f", or name the table alone: {self.table}" if self.table else ""
        return f"{cause}. Let the code run, with `run`{table}"

    @cached_property
    def shapes(self) -> Sequence[Shape]:
        """Two of a real size, and any near a size that the code compares with and treats apart."""
        if self.probe is None:
            return []
        shapes: list[Shape] = [(768, 3072), (4096, 1024)]
        sizes = sorted(size for size in self._compared if 16 < size < 2**40)[:_SIZES]
        usual = {self._signature(shape) for shape in ((8, 64), (48, 12), *shapes) if sizes}
        for n in (n for size in sizes for n in (size, size + 1, isqrt(size) + 1)):
            for shape in ((n, 2 * n), (2 * n, n)):
                if (found := self._signature(shape)) not in usual:
                    usual.add(found)
                    shapes.append(shape)
        return shapes

    def _signature(self, shape: Shape) -> object:
        assert self.probe
        try:
            return signature(self.trace(shape, self.probe.input.dtype))
        except (Refuses, Unreadable) as error:
            return type(error)

    def _agreed(self, calls: list[Call | None]) -> Plan:
        """The plan of the first call, provided that all compute the same."""
        results: list[tuple[Plan, Tracer, Trace]] = []
        refusal = None
        for call in sorted(calls, key=lambda call: bool(call and call.dormant)):
            try:
                results.append(self._first_trace(call))
            except Refuses as error:
                refusal = error
            except NotFollowed:
                if not (results and call and call.dormant):
                    raise
        if not results:
            reason = f"starts code that takes none of the inputs that were tried: {refusal}"
            raise NotFollowed(Unknown(self.part.line, reason))
        plan, tracer, self.probe = results[0]
        for other, theirs, trace in results[1:]:
            if signature(trace) != signature(self.probe):
                assert other.call and plan.call
                lines = [each.line or self.part.line for each in (other.call, plan.call)]
                if lines[0] == lines[1]:
                    reason = "calls it with different arguments at different times"
                else:
                    reason = f"calls it with other arguments than line {lines[1]} does"
                cause: Cause = "count" if theirs.count != tracer.count else ""
                raise NotFollowed(Unknown(lines[0], reason, cause=cause))
        self._compared = tracer.compared - {*tracer.shape}
        self._describe(plan, tracer)
        return plan

    def _first_trace(self, call: Call | None) -> tuple[Plan, Tracer, Trace]:
        failures: list[NotFollowed | Refuses] = []
        call = call and self._with_defaults(call)
        for given in self._inputs(call):
            plan = Plan(
                self.outline.source, call, given, self.framework, self._counters, self.steps
            )
            for shape, dtype in _PROBES:
                try:
                    return plan, (tracer := Tracer(plan, shape, dtype)), _traced(tracer)
                except Refuses as error:
                    refusal = error
                except NotFollowed as error:
                    failures.append(error)
                    break
            else:
                failures.append(refusal)
        if not failures:
            raise NotFollowed(Unknown(self.line, "starts a loop whose input cannot be told"))
        raise failures[-1]

    @property
    def line(self) -> int:
        return getattr(self.anchors[0], "lineno", 1) if self.anchors else self.part.line

    def _with_defaults(self, call: Call) -> Call:
        """What a caller only hands on from outside has its default, unless it is the count."""
        counting = {last_name(node) for node in self._counters}
        defaults = {
            name: value
            for name, value in call.function.defaults.items()
            if is_passed(call.arguments[name]) and name not in counting
        }
        return replace(call, arguments=call.arguments | defaults, assumed=sorted(defaults))

    def _inputs(self, call: Call | None) -> list[str | Region]:
        """A function of one matrix is followed whole. A longer one may be cut to a region."""
        region = region_of(self.outline, self.part, self.anchors) if self.anchors else None
        regions: list[str | Region] = [region] if region else []
        if not call:
            return regions
        names = [p.arg for p in parameters(call.function.node) if p.arg not in ("self", "cls")]
        counting = {last_name(node) for node in self._counters}
        open_ = [n for n in names if type(call.arguments[n]) is Unknown and n not in counting]
        source = last_name(region.source) if region and isinstance(region.source, ast.Name) else ""
        returns = any(isinstance(node, ast.Return) and node.value for node in self.part.nodes)
        given = source if source in names else next(iter(open_ or names), None)
        if not given or not returns or given == "closure":
            return regions
        return [given, *(regions if set(open_) - {given} else [])]

    def _find_counters(self) -> set[ast.AST]:
        found = counters(self.outline, self.part, self.anchors)
        if self.part in self.outline.loops or len(self.anchors) != 1:
            return found
        for inner in self.outline.reaches(self.part)[:1]:
            found = found or counters(self.outline, inner, self.outline.loops[inner])
        return found

    @cached_property
    def framework(self) -> Framework:
        """The one that the function's own lines use, or else the one that the file imports."""
        roots = {name: full.partition(".")[0] for name, full in USUAL_IMPORTS.items()}
        imported = []
        for node in (node for part in self.outline.parts.values() for node in part.nodes):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                imported.append((getattr(node, "module", None) or alias.name).partition(".")[0])
                roots[alias.asname or alias.name] = imported[-1]
        nodes = list(self.outline.with_helpers(self.part.nodes))
        used = [roots.get(node.id, node.id) for node in nodes if isinstance(node, ast.Name)]
        methods = {last_name(node.func) for node in nodes if isinstance(node, ast.Call)}
        candidates = [FRAMEWORKS[root] for root in used if root in FRAMEWORKS]
        if set(candidates) <= {"numpy"} and methods & {*_TORCH_ONLY, "size"}:
            return "torch"
        candidates = candidates or [FRAMEWORKS[root] for root in imported if root in FRAMEWORKS]
        return min(candidates, key=list(FRAMEWORKS.values()).index, default="torch")

    def _describe(self, plan: Plan, tracer: Tracer) -> None:
        notes = self._notes
        if isinstance(plan.given, Region):
            start, end, source = plan.given.start, plan.given.end, ast.unparse(plan.given.source)
            notes.append(f"lines {start.lineno} to {end.end_lineno} only, from {source[:40]}")
        if plan.call and plan.call.line:
            notes.append(f"as line {plan.call.line} calls it")
        if isinstance(tracer.count, Default):
            place = "" if tracer.count.line == self.part.line else f", on line {tracer.count.line}"
            notes.append(f"{count(tracer.count, 'step')} by default{place}")
        if plan.call and plan.call.assumed:
            notes.append(f"with the defaults of {', '.join(plan.call.assumed)}")
        for line in sorted(tracer.memory.narrowed):
            notes.append(f"line {line} chooses a dtype at run time, and the narrowest is read")


def _traced(tracer: Tracer) -> Trace:
    try:
        return tracer.trace()
    except (InputError, Unreadable, RecursionError):
        line = tracer.plan.call.function.node.lineno if tracer.plan.call else 1
        raise NotFollowed(Unknown(line, "starts code that is past the limit of work")) from None

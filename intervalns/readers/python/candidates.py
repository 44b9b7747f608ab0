"""The iterations of a file: the one that a name means, and every entry that leads to one."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from intervalns.graph.nodes import PRODUCTS, ancestors, signature
from intervalns.model.doubts import Doubt, Place
from intervalns.model.errors import InputError
from intervalns.model.messages import count
from intervalns.readers import paths
from intervalns.readers.python import interpreter, transformations
from intervalns.readers.python.counters import counters
from intervalns.readers.python.entry import StaticCode
from intervalns.readers.python.observer import Plan
from intervalns.readers.python.outline import Outline, Part
from intervalns.readers.python.signs import called, is_product, only_hands_on
from intervalns.readers.python.stand_ins import is_demo
from intervalns.readers.python.state import Way
from intervalns.readers.python.values import Instance
from intervalns.readers.python.walk import Start, Walk
from intervalns.readers.tables.budget import Budget
from intervalns.readers.tables.survey import Survey

MAX_ITERATIONS = 20

_INVERSE_ROOT = Doubt(
    "form",
    None,
    "is an inverse-root iteration, as in Shampoo, whose steps are not odd polynomials of the "
    "singular values",
    "none: the audit covers only iterations that orthogonalise",
)


class Candidates:
    def __init__(
        self, outline: Outline, budget: Budget, way: Way, name: str | None, steps: int | None
    ) -> None:
        self.outline, self._budget, self.name, self.steps = outline, budget, name, steps
        self._codes: dict[tuple[int, Part, bool], StaticCode] = {}
        self.named = [part for part in outline.parts.values() if name and _answers(part, name)]
        self.cores = [part for part in (*outline.loops, *outline.unrolled) if not part.replaced]
        if self.named and not any(outline.reaches(part) for part in self.named):
            unrolled = [part for part in self.named if outline.has(part.nodes, is_product)]
            self.cores = unrolled or self.cores
        self.walk = Walk(outline, interpreter.start(outline.source, budget, way), set(self.cores))

    def survey(self, near: str = "") -> Survey:
        """The file's tables, or those within a function and around it."""
        self.walk.state.restart(self.walk.end, self.walk, self._budget)
        return self.walk.survey(near)

    def iteration(self) -> StaticCode | None:
        """The one iteration that is meant, or None if a table is. Its calls must agree."""
        codes = [_agreed(calls) for calls in self._functions()]
        if len(distinct := paths.distinct(codes)) > 1:
            lines = [f"  {_listed(code)}" for code in distinct]
            heading = "found several iterations. Choose one as FILE:NAME or FILE:LINE"
            raise InputError("\n".join([heading, *lines]))
        return next(iter(distinct), None)

    def entries(self) -> list[StaticCode]:
        """Each way from a gradient to an update. Where a caller is in doubt, the function alone."""
        found: list[StaticCode] = []
        seen = set[StaticCode]()
        for call in (call for calls in self._functions() for call in calls):
            for entry in (each for each in self._entries(call) if each not in seen):
                seen.add(entry)
                variants = [each for side in entry.sides() for each in side.variants()]
                live = (each for each in variants if each.probe or each.doubt or each.raises)
                doubts = [paths.read(each).doubt for each in live]
                doubt = next(filter(None, doubts), None)
                if doubt and found and entry.start.dormant and not entry.probe:
                    continue
                if doubt and (entry.part is not call.part or doubt.code == "calls"):
                    variants = _with_function_alone(variants, call, doubt)
                for each in variants:
                    each.unfollowed = each.unfollowed or self._around(entry)
                found += variants
        active = [x for x in found if x.probe or ((x.doubt or x.raises) and not x.start.dormant)]
        return active or found[:1]

    def _functions(self) -> list[list[StaticCode]]:
        """For each function that iterates, its calls."""
        if len(cores := [core for core in self.cores if self._starts(core)]) > MAX_ITERATIONS:
            raise InputError(
                f"it is past the limit of {MAX_ITERATIONS} iterations. Name a function"
            )
        every = [[self._function(start, core) for start in self._starts(core)] for core in cores]
        real = [calls for calls in every if any(map(self._is_real, calls))]
        polar = [calls for calls in real if not self._is_inverse_root(calls[0])]
        for code in real[0] if real and not polar else ():
            code.give_up(_INVERSE_ROOT)
        evident = [c for c in polar if c[0].probe or self.outline.is_evident(c[0].core)]
        return evident or polar or real[:1]

    def _starts(self, core: Part) -> list[Start]:
        """Its calls; or if the name is a caller's or a subclass's, those that come from there.

        A method that the file's own methods call is no entry by itself.
        """
        starts = self.walk.starts[core.node]
        if self.name and core not in self.named:
            inside = [each for each in self.outline.parts.values() if each.outer in self.named]
            named = {each.node for each in (*self.named, *inside)}
            starts = [
                start
                for start in starts
                if named & {core.node, *start.callers}
                or any(each.of.name == self.name for each in start.instances)
            ]
        inner = {frame.function for start in starts for frame in start.frames[1:]}
        hooks = {function for function in inner if function.owner}
        starts = [s for s in starts if not (s.frames[1:] and s.frames[0].function in hooks)]
        return sorted([s for s in starts if s.called_at] or starts, key=lambda start: start.dormant)

    def _code(self, start: Start, core: Part, is_whole: bool) -> StaticCode:
        """Calls that have a caller in common share its code."""
        frame = start.frames[-1] if start.frames else None
        if (key := (id(frame), core, is_whole)) not in self._codes:
            counting = counters(core, self.outline.loops.get(core, []))
            plan = Plan(self.walk, frame, counting, self.steps, is_whole)
            self._codes[key] = StaticCode(plan, start, core)
        return self._codes[key]

    def _around(self, entry: StaticCode) -> Doubt | None:
        """What is wrong or in doubt about the code that calls an entry."""
        if not entry.start.frames:
            return None
        own, starts = entry.start.frames[-1].function, chain(*self.walk.starts.values())
        frames = [frame for start in starts for frame in start.frames]
        is_called = any(x.function is own and x.is_called for x in frames)
        if entry.updates:
            return next(self.walk.training.doubts(entry.start.frames, entry.part, is_called), None)
        reached = {frame.function.node for frame in frames}
        unreached = (x for x in self.outline.parts.values() if x.outer and x.node not in reached)
        for node in (node for part in unreached if not is_demo(part) for node in part.nodes):
            if isinstance(node, ast.Call) and called(node) == entry.part.short and not is_called:
                return Doubt("calls", self.walk.state.at(node), "has a call that is not followed")
        return None

    def _callers(self, start: Start) -> Iterator[tuple[Start, Part]]:
        """The calls that lead to this one, the nearest first, and then any at the file's top."""
        for depth in reversed(range(len(start.frames))):
            frames = start.frames[:depth]
            if frames and (part := self.outline.parts.get(frames[-1].function.node)):
                yield start._replace(frames=frames), part
            elif not frames and Start(start.frames[:1]).called_at:
                yield start._replace(frames=()), self.outline.parts[self.outline.source.module]

    def _function(self, start: Start, core: Part) -> StaticCode:
        """The function itself, with any wrapper around it and any caller that normalises for it."""
        own = code = self._code(start, core, False)
        wrappers = sum(bool(frame.function.wrapper) for frame in start.frames[-1:])
        for caller, part in self._callers(start):
            if wrappers and part.outer and part.outer.outer:
                own = code = self._code(caller, core, False)
            elif _needs_norm(code) and any("norm" in name.lower() for name in part.mentions):
                code = self._code(caller, core, False)
                code.core = part
        return own if _needs_norm(code) else code

    def _entries(self, call: StaticCode) -> list[StaticCode]:
        """The outermost caller that is on the way to the update; and an importer's own call."""
        code = self._code(call.start, call.core, True)
        for caller, part in self._callers(call.start):
            is_method_step = code.part.short == "step" and code.part.outer
            if is_method_step or is_demo(part) or (code.updates and not code.plan.given):
                break
            above = self._code(caller, call.core, True)
            if not above.doubt or code.probe or part.mentions & transformations.MAKERS:
                code = above
        for frame in code.start.frames[-2:-1] if code.probe and not code.updates else ():
            if isinstance(node := frame.function.node, ast.Lambda) and not only_hands_on(node):
                cause = "calls it from a lambda, whose own callers are not followed"
                code.give_up(Doubt("calls", frame.function.place, cause))
        return [code, *self._with_defaults(code)]

    def _with_defaults(self, code: StaticCode) -> list[StaticCode]:
        """What the file passes under `__main__`, an importer does not."""
        frames = code.start.frames
        if not (frames and self.outline.is_under_main(frames[0].at.line)):
            return []
        frame = frames[-1]
        arguments = frame.arguments | frame.function.defaults
        for name, old in list(arguments.items())[:1]:
            if isinstance(old, Instance) and old.made_with:
                arguments[name] = replace(old, made_with=(old.made_with[0][:1], {}))
        alone = frame._replace(arguments=arguments, at=frame.function.place, contexts=())
        return [self._code(Start((alone,), dormant=True), code.core, True)]

    def _is_real(self, code: StaticCode) -> bool:
        """Code without a loop is an iteration only if it is named, or is seen to take steps."""
        has_steps = (code.steps or 0) > 1 or bool(code.probe and code.probe.dropped)
        return code.core not in self.outline.unrolled or code.core in self.named or has_steps

    def _is_inverse_root(self, code: StaticCode) -> bool:
        square = not code.probe or len(set(code.probe.input.shape)) == 1
        return square and self.outline.is_inverse_root(code.core)


def _with_function_alone(
    entries: list[StaticCode], call: StaticCode, doubt: Doubt
) -> list[StaticCode]:
    """If the function itself can be followed, it takes the place of the entries in doubt."""
    alone = call.sides()
    if not all(each.probe for each in alone):
        return entries
    for each in alone:
        each.unfollowed = doubt
    return [*(each for each in entries if not paths.read(each).doubt), *alone]


def _agreed(calls: list[StaticCode]) -> StaticCode:
    """The first call, provided that all compute the same."""
    followed = [code for code in calls if code.probe]
    for code in calls:
        if code.doubt and not (followed and code.start.dormant):
            return code
    first, *others = followed or calls[:1]
    for other in others:
        assert first.probe and other.probe
        if signature(other.probe.output) != signature(first.probe.output):
            file = first.plan.walk.outline.source.file
            here, there = (x.start.called_at or Place(file, x.part.line) for x in (other, first))
            cause = f"calls it with other arguments than {there} does"
            if here == there:
                cause = "calls it with different arguments at different times"
            remedy = "choose one as FILE:NAME, with the name of the function or class that calls it"
            first.give_up(
                Doubt("count" if other.steps != first.steps else "calls", here, cause, remedy)
            )
            break
    return first


def _answers(part: Part, name: str) -> bool:
    """To its name, the end of it, the name of its class, or its line."""
    owner = part.name.rpartition(".")[0] if part.outer and not part.outer.outer else ""
    return (
        part.outer is not None
        and not part.replaced
        and (f".{part.name}".endswith(f".{name}") or name in (owner, str(part.line)))
    )


def _needs_norm(code: StaticCode) -> bool:
    """Whether it takes products of a matrix without taking a norm, a sum or a maximum."""
    nodes = ancestors(code.probe.output) if code.probe else []
    return any(n.op in PRODUCTS for n in nodes) and not any(n.axes for n in nodes)


def _listed(code: StaticCode) -> str:
    about = ""
    if code.doubt and code.doubt.code != "branch":  # that is taken both ways once it is chosen
        about = f": cannot be followed, as {code.doubt.why}"
    elif code.steps:
        about = f": {count(code.steps, 'step')}"
    return f"{code.core.name or '(no function)'} (line {code.core.line}){about}"

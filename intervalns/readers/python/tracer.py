"""Following one call, from a gradient of a given shape and dtype to what becomes of it."""

from math import prod
from typing import Any

from intervalns import operations
from intervalns.graph import weights
from intervalns.graph.nodes import PRODUCTS, Answer, Dtype, Node, Shape, Trace
from intervalns.graph.updates import simplified
from intervalns.model.doubts import Doubt, Refuses, Skips, Unreadable, unreadable
from intervalns.model.errors import InputError
from intervalns.operations.cells import UNSET, Journal
from intervalns.operations.tensors import DEVICES, Site, Tensor, written
from intervalns.readers.paths import MANY_CALLS
from intervalns.readers.python import calls, interpreter, names
from intervalns.readers.python.memory import Stop
from intervalns.readers.python.observer import Observer, Plan
from intervalns.readers.python.outcomes import outcome
from intervalns.readers.python.stand_ins import StandIns, key_of, role_of
from intervalns.readers.python.state import (
    Call,
    Frame,
    Unusual,
)
from intervalns.readers.python.values import (
    Dict,
    Instance,
    Keywords,
    List,
    Scope,
    Value,
    Variable,
    unknown,
)
from intervalns.readers.tables.budget import MAX_WORK, Budget

MAX_TRACED_WORK = 100_000
"""For one call: about a thousand steps."""

MAX_GUARDED_PATHS = 16

_TRIED = 64 * 64
"""A larger matrix is not run, so its guards' other answers are not traced."""


class Tracer:
    def __init__(self, plan: Plan, shape: Shape, dtype: Dtype, answers: set[Answer]) -> None:
        self.plan, self.shape, self._at = plan, shape, plan.place
        self._walk, self._state = plan.walk, plan.walk.state
        self._framework = operations.framework(plan.package)
        if dtype not in self._framework.dtypes:
            raise Refuses(None, f"cannot be given {dtype}, which {self._framework.name} lacks")
        site = Site(self._framework, self._at, Journal())
        count = 2 if plan.when == "second" else 1
        self.stand_ins = StandIns(site, shape, dtype, count, plan.other_settings)
        self.seen = Observer(plan, self.stand_ins, answers)
        self._optax: tuple[Instance, Value] | None = None
        """The transformation that the call makes, and its state."""
        self.lasts = self.counts = self.updates = False
        """Whether the call changes anything that outlasts it, more than arrays, and the weight."""

    def trace(self) -> Trace:
        """Raises `Unreadable`, `Refuses` or `Skips`."""
        trace = self._one_path(frozenset())
        if not trace.guards or prod(self.shape) > _TRIED:
            return trace
        applied, paths = self._state.applied, {Unusual(): trace}
        pending = [Unusual()]
        for unusual in pending:
            for guard in paths[unusual].guards:
                if (more := unusual | {(guard.place, guard.test)}) not in paths:
                    other = Tracer(self.plan, self.shape, self.stand_ins.input.dtype, set())
                    paths[more] = other._unusual_path(more)
                    pending.append(more)
            if len(paths) > MAX_GUARDED_PATHS:
                cause = f"is past the limit of {MAX_GUARDED_PATHS} paths through its guards"
                raise unreadable("limit", self._at, cause)
        self._state.applied = applied
        return trace._replace(otherwise=tuple(paths.values())[1:])

    def _unusual_path(self, unusual: Unusual) -> Trace:
        """A doubt about it matters only if some input takes it."""
        try:
            return self._one_path(unusual)
        except (Unreadable, Refuses) as error:
            doubt = getattr(error, "doubt", None) or Doubt("raises", *error.args)
            given, guards = self.stand_ins.input, tuple(self._state.guards)
            return Trace(given, given, self.shape, guards=guards, doubt=doubt)

    def _one_path(self, unusual: Unusual) -> Trace:
        state, frame = self._state, self.plan.frame
        beginning = frame.returns.start if frame else self._walk.beginning
        state.restart(beginning, self.seen, Budget(MAX_TRACED_WORK if frame else MAX_WORK))
        state.choices = dict((*state.way.choices, *self.plan.choices))
        state.watched, state.memory.tracing = self._walk.watched | self.plan.counters, True
        try:
            arguments = self._prepared(frame) if frame else {}
            self._earlier_calls(arguments)
            before, did_iterate = state.memory.now, self.seen.may_iterate
            state.guards, state.unusual = [], unusual
            result = self._call(arguments)
        except Stop as stop:
            raise Refuses(stop.raised, "raises an exception") from None
        except (InputError, RecursionError):
            cause = "starts code that is past the limit of work"
            raise unreadable("limit", self._at, cause) from None
        changed, made = state.memory.changed(before), written(state.memory.since(before))
        self.lasts = bool(changed or self._optax)
        self.counts = bool(self._optax) or any(
            _counts(x, cell.value) for cell, x in changed.items()
        )
        if not (self.seen.may_iterate or self.stand_ins.iterates(*made) or unusual):
            if did_iterate and self.plan.when != "first":
                raise unreadable("form", self._at, "takes its steps on some calls only")
            raise Skips
        cells = (cell for cell in changed if isinstance(cell, Variable | List | Dict))
        kept = [cell.value for cell in cells if cell.value is not UNSET]
        try:
            trace, self.updates = outcome(self.seen, result, kept, bool(self._optax))
        except Unreadable as error:
            lost = self.seen.lost if error.doubt.code == "result" else None
            raise Unreadable(lost or error.doubt) from None
        if self.seen.lost and not self.stand_ins.iterates(trace.output):
            raise Unreadable(self.seen.lost)
        trace = simplified(trace._replace(guards=tuple(state.guards)), made)
        if trace.output.of_input:
            weights.require_only_added(trace.output, self.stand_ins.zeros)
            if self.updates:
                weights.require_kept(trace.output, self.stand_ins.zeros[0])
        elif not unusual and not any(node.of_input for node in made):
            if not any(node.op in PRODUCTS for node in made):
                raise Skips
            raise unreadable("form", trace.output.place, "gives a result that uses no gradient")
        return trace._replace(flushes=self._framework.flushes, device=DEVICES.get(state.way.device))

    def _prepared(self, frame: Frame) -> Keywords:
        """The call's arguments. An optimizer is made anew, so that its state is known."""
        self._state.contexts, arguments = frame.contexts, dict(frame.arguments)
        for name, value in arguments.items():
            is_wide = isinstance(value, Tensor) and value.dtype in ("fp32", "fp64")
            if is_wide and role_of(name) in ("weight", "state"):  # it has the caller's own shape
                arguments[name] = unknown(self._at, passed=True)
        name, old = next(iter(arguments.items()), ("", None))
        if isinstance(old, Instance) and old.made_with and self.plan.is_whole:
            new = calls.instantiate(self._state, old.of, Call(old.of, *old.made_with, self._at))
            for key in self._walk.outline.set_elsewhere(self.plan.part) & old.values().keys():
                self._state.memory.write(new.cell(key), old.values()[key], self._at)
            arguments[name] = new
        return arguments

    def _earlier_calls(self, arguments: Keywords) -> None:
        """For a late call, a count that the second call raises is raised many times more."""
        memory = self._state.memory
        for turn in range({"second": 1, "late": 2}.get(self.plan.when, 0)):
            before, kept = memory.now, self._optax
            self._call(arguments)
            if kept and self._optax:
                self._optax = kept[0], self._advanced(kept[1], self._optax[1])
            for cell, old in memory.changed(before).items() if turn else ():
                memory.write(cell, self._advanced(old, cell.value), cell.place)
            for weight, zero in zip(self.stand_ins.weights, self.stand_ins.zeros, strict=False):
                memory.write(weight.storage, zero, self._at)

    def _advanced(self, old: Any, new: Any) -> Any:
        if type(old) is type(new) is dict:
            return {key: self._advanced(old.get(key), value) for key, value in new.items()}
        if type(old) is type(new) is tuple and len(old) == len(new):
            return tuple(map(self._advanced, old, new))
        if type(old) is type(new) is Instance and old is not new:
            fields = self._advanced(old.values(), new.values())
            return self._state.memory.new_record(fields, self._at, new.of)
        if type(old) is type(new) is Dict and old is not new:
            return self._state.memory.new_dict(self._advanced(old.value, new.value), self._at)
        if isinstance(old, int) and isinstance(new, int) and abs(new - old) == 1:
            return new + (new - old) * MANY_CALLS
        return new

    def _call(self, arguments: Keywords) -> Value:
        """If the code only makes an optax transformation, that is applied."""
        state, weight = self._state, self.stand_ins.weights[0]
        self.stand_ins.next_call()
        self.seen.may_iterate, self.seen.lost, state.transformation = False, None, None

        def half(record: Instance, name: str, *args: Value) -> Value:
            function = names.attribute(state, record, name, self._at)
            return state.apply(Call(function, [*args], {}, self._at))

        if not self._optax:
            before, result = state.memory.now, self._enter(arguments)
            made = written(state.memory.since(before)) if state.transformation else []
            if not state.transformation or self.stand_ins.iterates(*made):
                return result
            self.seen.may_iterate, self.seen.lost = False, None
            self._optax = state.transformation, half(state.transformation, "init", weight)
        record, kept = self._optax
        pair = half(record, "update", self.stand_ins.gradients[0], kept, weight)
        self._optax = record, names.item(state, pair, 1, self._at)
        return names.item(state, pair, 0, self._at)

    def _enter(self, arguments: Keywords) -> Value:
        state, frame, name = self._state, self.plan.frame, self.plan.given
        gradient = self.stand_ins.gradients[0]
        if not frame:
            state.module = state.scope = Scope("")
            interpreter.run_module(state)
            return None
        if name:
            kinds = (
                self._walk.roles.kinds.get(n) for n in self.plan.part.nodes if key_of(n) == name
            )
            kind = next((each for each in kinds if each in ("list", "dict")), None)
            given = self.stand_ins.collection("gradient", name, kind) if kind else gradient
            if isinstance(rest := arguments[name], tuple):  # a wrapper's `*args`
                own = [each for each in rest[:1] if isinstance(each, Instance)]
                given = *own, gradient, *rest[len(own) + 1 :]
            arguments = arguments | {name: given}
        return calls.enter(state, frame.function, dict(arguments), self._at)


def _counts(old: object, new: object) -> bool:
    """Whether more has changed than the entries of arrays."""
    if type(old) is dict and type(new) is dict:
        return old.keys() != new.keys() or any(_counts(old[key], new[key]) for key in old)
    return not (isinstance(old, Tensor | Node) and isinstance(new, Tensor | Node)) and old != new

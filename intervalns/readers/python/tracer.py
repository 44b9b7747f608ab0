"""Following one call, from a gradient of a given shape and dtype to what becomes of it."""

import ast
import builtins
from collections.abc import Callable
from contextlib import suppress
from math import prod
from typing import Any, Literal, NamedTuple

from intervalns import operations
from intervalns.graph import nodes
from intervalns.graph.nodes import PRODUCTS, Answer, Dtype, Node, Shape, Trace, ancestors
from intervalns.graph.sides import INPUT, types
from intervalns.graph.updates import simplified
from intervalns.model.doubts import Doubt, Place, Refuses, Skips, Unreadable, unreadable
from intervalns.model.errors import InputError
from intervalns.operations.cells import UNSET, Journal, Unset
from intervalns.operations.tensors import Site, Tensor, written
from intervalns.readers.python import arrays, calls, interpreter, names, operators, transformations
from intervalns.readers.python.memory import Stop, entries_of, inside
from intervalns.readers.python.outline import Part
from intervalns.readers.python.stand_ins import StandIns, is_demo, key_of, role_of
from intervalns.readers.python.state import (
    FAILURES,
    Call,
    Choices,
    Frame,
    Unusual,
    Watcher,
    depends_on_matrix,
)
from intervalns.readers.python.switches import DEVICES
from intervalns.readers.python.values import (
    CALLABLES,
    Dict,
    Instance,
    Keywords,
    List,
    Method,
    Scope,
    Unknown,
    Value,
    Variable,
    is_passed,
    name_of,
    unknown,
)
from intervalns.readers.python.walk import Walk
from intervalns.readers.tables.budget import MAX_WORK, Budget

MAX_TRACED_WORK = 100_000
"""For one call: about a thousand steps."""

MAX_GUARDED_PATHS = 16

_TRIED = 64 * 64
"""A larger matrix is not run, so its guards' other answers are not traced."""
_MANY_CALLS = 2**20
_NEVER_ITERATE = {*dir(builtins), "math", "optax"}


class Plan(NamedTuple):
    """What to follow: a call, or else the module. The gradient is `given`, or is met on the way."""

    walk: Walk
    frame: Frame | None
    counters: set[ast.AST]
    steps: int | None
    is_whole: bool
    """Whether all that comes after the steps must be followed too."""
    given: str | None = None
    package: str = "torch"
    group: int = 0
    """Which of an optimizer's parameter groups has the weight."""
    when: Literal["first", "second", "late"] = "first"
    other_settings: bool = False
    choices: Choices = ()
    """The sides taken at open branches within the call."""

    @property
    def part(self) -> Part:
        """The function that it starts in, or the module."""
        outline = self.walk.outline
        return outline.parts[self.frame.function.node if self.frame else outline.source.module]


class Tracer(Watcher):
    def __init__(self, plan: Plan, shape: Shape, dtype: Dtype, answers: set[Answer]) -> None:
        self.plan, self.shape, self._answers = plan, shape, answers
        self._walk, self._state = plan.walk, plan.walk.state
        self._at = plan.frame.function.place if plan.frame else Place(self._state.source.file, 1)
        self._part = plan.part
        self._framework = operations.framework(plan.package)
        if dtype not in self._framework.dtypes:
            raise Refuses(None, f"cannot be given {dtype}, which {self._framework.name} lacks")
        site = Site(self._framework, self._at, Journal())
        weights = 2 if plan.when == "second" else 1
        self.stand_ins = StandIns(site, shape, dtype, weights, plan.other_settings)
        self._values: dict[ast.AST, Value] = {}
        self._replaced: dict[tuple[Scope, str], Value] = {}
        self._arguments: dict[Tensor, object] = {}
        self._overwrites: Place | None = None
        self._scope: Scope | None = None
        self._matrix: tuple[Scope, str] | None = None
        """The variable that the function's own loop works on."""
        self._may_iterate = self._in_steps = False
        self._lost: Doubt | None = None
        """The first operation that was not followed, of those that may matter to the steps."""
        self._optax: tuple[Instance, Value] | None = None
        """The transformation that the call makes, and its state."""
        self.count: Value = None
        """The value of the expression that counts the steps."""
        self.groups, self.defaults = 1, set[str]()
        """How many groups there are, and the parameters whose default stood in for a caller's."""
        self.lasts = self.updates = False
        """Whether the call changes anything that outlasts it, and whether it moves the weight."""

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
        state.restart(beginning, self, Budget(MAX_TRACED_WORK if frame else MAX_WORK))
        state.choices = dict((*state.way.choices, *self.plan.choices))
        state.watched, state.memory.tracing = self._walk.watched | self.plan.counters, True
        try:
            arguments = self._prepared(frame) if frame else {}
            self._earlier_calls(arguments)
            before, did_iterate = state.memory.now, self._may_iterate
            state.guards, state.unusual = [], unusual
            result = self._call(arguments)
        except Stop as stop:
            raise Refuses(stop.raised, "raises an exception") from None
        except (InputError, RecursionError):
            cause = "starts code that is past the limit of work"
            raise unreadable("limit", self._at, cause) from None
        changed, made = state.memory.changed(before), written(state.memory.since(before))
        self.lasts = bool(changed or self._optax)
        if not (self._may_iterate or self._iterates(*made) or unusual):
            if did_iterate and self.plan.when != "first":
                raise unreadable("form", self._at, "takes its steps on some calls only")
            raise Skips
        kept = [cell.value for cell in changed if isinstance(cell, Variable | List | Dict)]
        try:
            trace = self._outcome(result, [value for value in kept if value is not UNSET])
        except Unreadable as error:
            lost = self._lost if error.doubt.code == "result" else None
            raise Unreadable(lost or error.doubt) from None
        if self._lost and not self._iterates(trace.output):
            raise Unreadable(self._lost)
        trace = simplified(trace._replace(guards=tuple(state.guards)), made)
        if trace.output.of_input:
            self._require_no_zeros(trace.output)
        elif not unusual and not any(node.of_input for node in made):
            raise unreadable("form", trace.output.place, "gives a result that uses no gradient")
        return trace._replace(flushes=self._framework.flushes, device=DEVICES.get(state.way.device))

    def _prepared(self, frame: Frame) -> Keywords:
        """The call's arguments. An optimizer is made anew, so that its state is known."""
        self._state.contexts, arguments = frame.contexts, dict(frame.arguments)
        name, old = next(iter(arguments.items()), ("", None))
        if isinstance(old, Instance) and old.made_with and self.plan.is_whole:
            new = calls.instantiate(self._state, old.of, Call(old.of, *old.made_with, self._at))
            for key in self._walk.outline.set_elsewhere(self._part) & old.values().keys():
                self._state.memory.write(new.cell(key), old.values()[key], self._at)
            arguments[name] = new
        return arguments

    def _earlier_calls(self, arguments: Keywords) -> None:
        """For a late call, a count that the second call raises is raised many times more."""
        memory = self._state.memory
        for turn in range(("first", "second", "late").index(self.plan.when)):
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
            return new + (new - old) * _MANY_CALLS
        return new

    def _call(self, arguments: Keywords) -> Value:
        """If the code only makes an optax transformation, that is applied."""
        state, weight = self._state, self.stand_ins.weights[0]
        self.stand_ins.next_call()
        self._may_iterate, self._lost, state.transformation = False, None, None

        def half(record: Instance, name: str, *args: Value) -> Value:
            function = names.attribute(state, record, name, self._at)
            return state.apply(Call(function, [*args], {}, self._at))

        if not self._optax:
            before, result = state.memory.now, self._enter(arguments)
            if not state.transformation or self._iterates(*written(state.memory.since(before))):
                return result
            self._may_iterate, self._lost = False, None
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
            kinds = (self._walk.roles.kinds.get(n) for n in self._part.nodes if key_of(n) == name)
            kind = next((each for each in kinds if each in ("list", "dict")), None)
            given = self.stand_ins.collection("gradient", name, kind) if kind else gradient
            if isinstance(rest := arguments[name], tuple):  # a wrapper's `*args`
                own = [each for each in rest[:1] if isinstance(each, Instance)]
                given = *own, gradient, *rest[len(own) + 1 :]
            arguments = arguments | {name: given}
        return calls.enter(state, frame.function, dict(arguments), self._at)

    def _outcome(self, result: Value, kept: list[Value]) -> Trace:
        """The change in the weight, or what is returned, or else what is left in place."""
        stand_ins, within = self.stand_ins, self._state.memory.within
        trace = Trace(stand_ins.input, stand_ins.input, self.shape, self._overwrites)
        weight, zero = stand_ins.weights[0], stand_ins.zeros[0]
        is_updated, is_enough = weight.storage.value is not zero, not self.plan.is_whole
        self.updates = is_updated
        if is_updated and (entries_of(weight) or not (is_enough and self._matrix)):
            return trace._replace(output=weight.read(), direction=-1)
        parts = [*within((result, *stand_ins.new_weights(), *self._named_weights()))]
        for part in parts:
            if isinstance(part, Unknown) and (part.of_matrix or depends_on_matrix(part)):
                raise Unreadable(part.doubt)
        arrays = [x.read() for x in parts if isinstance(x, Tensor) and x not in stand_ins.weights]
        if returned := [x for x in arrays if prod(x.shape) == prod(self.shape)]:
            output = max(returned, key=lambda node: (self._iterates(node), zero in ancestors(node)))
            self.updates = zero in ancestors(output)
            return trace._replace(
                output=output, direction=-1 if self.updates else self._direction()
            )
        if self._iterates(left := stand_ins.gradients[0].read()):
            return trace._replace(output=left, overwrites=None)
        is_update = self.plan.is_whole and self.plan.frame and self.plan.frame.arguments
        stored = (entries_of(x) for x in within(tuple(kept)) if isinstance(x, Tensor))
        has_weights = not self.plan.given or (result is None and bool(stand_ins.new_weights()))
        if is_update and has_weights and not any(x and self._iterates(x) for x in stored):
            return trace._replace(output=zero, direction=-1)
        if isinstance(last := self._matrix and self._matrix[0].get(self._matrix[1]), Unknown):
            raise Unreadable(last.doubt)
        if not isinstance(last, Tensor) or (is_update and not is_demo(self._part)):
            raise unreadable("result", self._at, "starts code whose result cannot be told")
        output = simplified(trace._replace(output=last.read()), []).output
        is_turned = types(ancestors(output))[output] == INPUT.transposed  # later lines turn it back
        return trace._replace(output=nodes.transpose(output, output.place) if is_turned else output)

    def _named_weights(self) -> list[Value]:
        """A training loop may leave the new weights in a variable."""
        trains = not self._walk.roles.training.isdisjoint(self._part.nodes)
        variables = (self._scope or self._state.module).values() if trains else {}
        return [value for name, value in variables.items() if role_of(name) == "weight"]

    def _direction(self) -> int:
        """With a learning rate, optax adds what is returned. Another caller may subtract it."""
        outline = self._walk.outline
        inner = [part for part in outline.parts.values() if part.outer is self._part]
        parts = self._part, *inner, *outline.helpers(self._part.nodes)
        mentions = {name for part in parts for name in part.mentions}
        has_rate = any(role_of(name) == "rate" for name in mentions)
        if self._optax and "chain" in mentions:
            is_piece = self._part.short.startswith("scale_by")
            return -1 if has_rate or mentions & transformations.SCALINGS or not is_piece else 1
        if "optax" in outline.imported and self._part not in outline.loops:
            return -1 if has_rate else 0
        return 0 if has_rate else 1

    def _require_no_zeros(self, output: Node) -> None:
        """A stand-in's zeros may only be added to: its real entries would give other results."""
        every = ancestors(output)
        of_weight = nodes.descendants(self.stand_ins.zeros[:1], every)
        for node in every:
            is_factor = node.op in ("multiply", "divide", *PRODUCTS) and node.of_input
            scales = is_factor and not set(self.stand_ins.zeros).isdisjoint(node.operands)
            if scales or (node.axes and node in of_weight):
                raise unreadable("data", node.place, "depends on the weights, or on a state")

    def instead(self, node: ast.AST, usual: Callable[[], Value]) -> Value:
        if node in self.plan.counters:
            self.count = self.plan.steps or usual()
            return self.count
        if node in self._walk.anchors:
            return self._steps(node, usual)
        self._values[node] = value = self._from_outside(node, usual())
        if isinstance(node, ast.expr) and (condition := self._walk.conditions.get(node)):
            with suppress(*FAILURES):
                numbers = condition.numbers(lambda part: name_of(x := self._values.get(part)) or x)
                chosen = self._state.choices.get(condition.test.place)
                holds = chosen if isinstance(value, Unknown) else operators.truth(value)
                if holds is not None:
                    self._answers.add(Answer(condition.test, numbers, holds))
        return value

    def _from_outside(self, node: ast.AST, value: Value) -> Value:
        """The value, or its stand-in."""
        roles, stand_ins, name = self._walk.roles, self.stand_ins, key_of(node)
        role, kind = roles.of.get(node), roles.kinds.get(node)
        items = inside(value) if isinstance(value, List | Dict) else value
        if role == "groups" and isinstance(items, tuple):
            self.groups = len(items)
            return items[self.plan.group :][:1]
        if node in roles.training and isinstance(items, range):
            return items[:1]
        match node if isinstance(value, Unknown) else None:
            case ast.Attribute(owner, "grad") if isinstance(
                weight := self._values.get(owner), Tensor
            ):
                pairs = zip(stand_ins.weights, stand_ins.gradients, strict=True)
                return next((g for w, g in pairs if w.storage is weight.storage), value)
            case ast.Subscript(ast.Attribute(attr="state"), key) if key in self._values:
                return stand_ins.state_of(self._values[key])
        if role == "rate" and value == 0 and not isinstance(node, ast.Name):  # a warm-up's first
            return stand_ins.value(role, name)
        if not _is_open(items):
            return value
        if role == "state" and kind == "fields" and items is value:
            return stand_ins.state_of(name)
        if role and kind == "tree":
            return stand_ins.value(role, name)
        if role and kind:
            return stand_ins.collection(role, name, kind) if kind in ("list", "dict") else value
        if node in roles.training:
            return (unknown(self._at, passed=True),)
        # Once a variable has been given another unknown value, that may have any sign.
        first = self._replaced.setdefault((self._state.scope, name), value)
        is_first = first is value or not isinstance(node, ast.Name)
        return stand_ins.value(role, name) if role and is_first and items is value else value

    def _steps(self, loop: ast.AST, usual: Callable[[], Value]) -> Value:
        scope, outer = self._state.scope, self._in_steps
        if loop in self._part.nodes and not self._matrix:
            for name in sorted(scope.values(), key=lambda name: scope.cell(name).place.line):
                node = entries_of(x) if isinstance(x := scope.get(name), Tensor) else None
                if node and node.of_input and node.op not in PRODUCTS and len(node.shape) > 1:
                    self._matrix = scope, name
        self._may_iterate = self._in_steps = True
        try:
            return usual()
        finally:
            self._in_steps = outer

    def entering(self, frame: Frame) -> Value | Unset:
        """What a caller only hands on from outside gets its default, unless it is the count."""
        if self.plan.frame and not self._state.frames:
            self._scope = frame.scope
        function, counting = frame.function, set(map(key_of, self.plan.counters))
        for name in function.defaults.keys() - counting:
            if is_passed(frame.arguments[name]) and function.node in self._walk.leading:
                frame.arguments[name] = function.defaults[name]
                self.defaults.add(name)
        if function.node in self._walk.starts:
            self._may_iterate |= (
                self._walk.outline.parts[function.node] not in self._walk.outline.loops
            )
            matrices = (x for x in frame.arguments.values() if isinstance(x, Tensor))
            self._arguments = {x: x.storage.value for x in [*matrices][:1]}
        return UNSET

    def produced(self, value: Value, at: Place) -> None:
        frames = self._state.frames
        if isinstance(value, Tensor) and frames and frames[-1].function.node in self._walk.starts:
            for array, before in self._arguments.items():
                if array.storage.value is not before:
                    self._overwrites = array.storage.place

    def assigning(self, target: ast.expr, value: Value) -> None:
        """The gradient may be replaced by its own result, for a base class to apply."""
        match target, value:
            case ast.Attribute(owner, "grad"), Tensor() | Unknown(of_matrix=True):
                if self._state.value(owner) is self.stand_ins.weights[0]:
                    content = value.doubt if isinstance(value, Unknown) else value.read()
                    gradient, at = self.stand_ins.gradients[0], self._state.at(target)
                    self._state.memory.write(gradient.storage, content, at)

    def calling(self, call: Call) -> None:
        """`backward` and `zero_grad` set the gradient. Another file's function may iterate too."""
        gradient, name = self.stand_ins.gradients[0], name_of(call.callee)
        if isinstance(call.callee, Method) and call.callee.name == "backward":
            self._state.memory.write(gradient.storage, self.stand_ins.input, call.at)
        elif isinstance(call.callee, Method) and call.callee.name == "zero_grad":
            cleared = Doubt("data", call.at, "clears the gradients before they are used")
            self._state.memory.write(gradient.storage, cleared, call.at)
        is_known = arrays.package_of(self._state, name) or name.partition(".")[0] in _NEVER_ITERATE
        if isinstance(call.callee, Unknown) and not is_known:
            self._may_iterate |= any(map(depends_on_matrix, call.args))

    def given_up(self, operands: list[Value], result: Unknown) -> None:
        """A function that is handed on may be called out of sight."""
        self._may_iterate |= (hands_on := any(isinstance(each, CALLABLES) for each in operands))
        if self._in_steps or hands_on or result.of_matrix:
            self._lost = self._lost or result.doubt

    def _iterates(self, *outputs: Node) -> bool:
        """Whether they come of a product of the input."""
        of_input = nodes.descendants([self.stand_ins.input], ancestors(*outputs))
        return any(node.op in PRODUCTS for node in of_input)


def _is_open(value: Value) -> bool:
    """Whether it comes from outside, or holds only such values."""
    if isinstance(value, tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return bool(items) and all(map(_is_open, items))
    return isinstance(value, Unknown) and not value.of_matrix and not name_of(value)

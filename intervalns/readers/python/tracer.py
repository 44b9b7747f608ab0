"""Following one call, from a gradient of a given shape and dtype to what becomes of it."""

import ast
import builtins
from collections.abc import Callable
from contextlib import suppress
from math import prod
from typing import Literal, NamedTuple

from intervalns import operations
from intervalns.graph import nodes
from intervalns.graph.nodes import PRODUCTS, Answer, Dtype, Node, Shape, Trace, ancestors
from intervalns.graph.sides import INPUT, types
from intervalns.graph.updates import simplified
from intervalns.model.doubts import Place, Refuses, Skips, Unreadable, unreadable
from intervalns.model.errors import InputError
from intervalns.operations.cells import UNSET, Journal, Unset
from intervalns.operations.tensors import Site, Tensor, written
from intervalns.readers.python import arrays, calls, interpreter, operators
from intervalns.readers.python.memory import Stop, entries_of, inside
from intervalns.readers.python.stand_ins import StandIns, key_of, role_of
from intervalns.readers.python.state import FAILURES, Call, Frame, Watcher, depends_on_matrix
from intervalns.readers.python.switches import DEVICES
from intervalns.readers.python.values import (
    CALLABLES,
    Instance,
    Keywords,
    List,
    Scope,
    Unknown,
    Value,
    is_passed,
    name_of,
    unknown,
)
from intervalns.readers.python.walk import Walk
from intervalns.readers.tables.budget import MAX_WORK, Budget

MAX_TRACED_WORK = 100_000
"""For one call: about a thousand steps."""

_MANY_CALLS = 2**20
_PYTHONS_OWN = {*dir(builtins), "math"}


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


class Tracer(Watcher):
    def __init__(self, plan: Plan, shape: Shape, dtype: Dtype, answers: set[Answer]) -> None:
        self.plan, self.shape, self._answers = plan, shape, answers
        self._walk, self._state = plan.walk, plan.walk.state
        self._at = plan.frame.function.place if plan.frame else Place(self._state.source.file, 1)
        module = self._state.source.module
        self._part = self._walk.outline.parts[plan.frame.function.node if plan.frame else module]
        self._framework = operations.framework(plan.package)
        if dtype not in self._framework.dtypes:
            raise Refuses(None, f"cannot be given {dtype}, which {self._framework.name} lacks")
        site = Site(self._framework, self._at, Journal())
        self.stand_ins = StandIns(site, shape, dtype, plan.other_settings)
        self._optimizer_state: Value = None
        self._values: dict[ast.AST, Value] = {}
        self._replaced: dict[tuple[Scope, str], Value] = {}
        self._arguments: dict[Tensor, object] = {}
        self._overwrites: Place | None = None
        self._matrix: tuple[Scope, str] | None = None
        """The variable that the function's own loop works on."""
        self._may_iterate = False
        self.count: Value = None
        """The value of the expression that counts the steps."""
        self.groups, self.defaults, self.lasts = 1, set[str](), False
        """How many groups there are, the parameters whose default stood in for a caller's value,
        and whether the call changes anything that outlasts it."""

    def trace(self) -> Trace:
        """Raises `Unreadable`, `Refuses` or `Skips`."""
        state, frame = self._state, self.plan.frame
        beginning = frame.returns.start if frame else self._walk.beginning
        state.restart(beginning, self, Budget(MAX_TRACED_WORK if frame else MAX_WORK))
        state.watched, state.memory.tracing = self._walk.watched | self.plan.counters, True
        try:
            arguments = self._prepared(frame) if frame else {}
            self._earlier_calls(arguments)
            before, given = state.memory.now, self.stand_ins.next_call()
            result = self._call(arguments)
        except Stop as stop:
            raise Refuses(stop.raised, "raises an exception") from None
        except (InputError, RecursionError):
            cause = "starts code that is past the limit of work"
            raise unreadable("limit", self._at, cause) from None
        self.lasts = bool(state.memory.changed(before))
        made = written(state.memory.since(before))
        if not (self._may_iterate or any(n.op in PRODUCTS and n.of_input for n in made)):
            raise Skips
        trace = simplified(self._outcome(given, result), made)
        self._require_no_zeros(trace.output)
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
            before = memory.now
            self.stand_ins.next_call()
            self._call(arguments)
            for cell, old in memory.changed(before).items() if turn else ():
                memory.write(cell, _advanced(old, cell.value), cell.place)
            memory.write(self.stand_ins.weight.storage, self.stand_ins.zeros[0], self._at)

    def _call(self, arguments: Keywords) -> Value:
        state, frame, name = self._state, self.plan.frame, self.plan.given
        self._may_iterate, gradient = False, self.stand_ins.gradient
        if not frame:
            state.module = state.scope = Scope("")
            interpreter.run_module(state)
            return None
        if name:
            looped = map(key_of, self._walk.roles.looped.intersection(self._part.nodes))
            given: Value = (gradient,) if name in looped else gradient
            if isinstance(rest := arguments[name], tuple):  # a wrapper's `*args`
                own = [each for each in rest[:1] if isinstance(each, Instance)]
                given = *own, gradient, *rest[len(own) + 1 :]
            arguments = arguments | {name: given}
        return calls.enter(state, frame.function, dict(arguments), self._at)

    def _outcome(self, given: Node, result: Value) -> Trace:
        """The change in the weight, or what is returned, or else what is left in place."""
        trace = Trace(given, given, self.shape, self._overwrites)
        weight, zero = self.stand_ins.weight, self.stand_ins.zeros[0]
        is_updated, is_plain = weight.storage.value is not zero, not self.plan.is_whole
        if is_updated and (entries_of(weight) or not (is_plain and self._matrix)):
            return trace._replace(output=weight.read(), direction=-1)
        parts = [*self._state.memory.within(result)] if not isinstance(result, Unknown) else []
        returned = [x for x in parts if isinstance(x, Tensor) and prod(x.shape) == prod(self.shape)]
        if returned:
            output = max((x.read() for x in returned), key=lambda node: len(ancestors(node)))
            direction = -1 if zero in ancestors(output) else self._direction()
            return trace._replace(output=output, direction=direction)
        for part in (result, *parts):
            if isinstance(part, Unknown) and (part.of_matrix or part is result) and not is_updated:
                raise Unreadable(part.doubt)
        left = self.stand_ins.gradient.read()
        if any(node.op in PRODUCTS for node in ancestors(left)):
            return trace._replace(output=left, overwrites=None)
        if self.plan.is_whole and self._part.short == "step" and self._part.outer:
            return trace._replace(output=zero, direction=-1)
        if isinstance(last := self._matrix and self._matrix[0].get(self._matrix[1]), Unknown):
            raise Unreadable(last.doubt)
        if not isinstance(last, Tensor):
            raise unreadable("result", self._at, "starts code that gives no matrix")
        output = simplified(trace._replace(output=last.read()), []).output
        is_turned = types(ancestors(output))[output] == INPUT.transposed  # later lines turn it back
        return trace._replace(output=nodes.transpose(output, output.place) if is_turned else output)

    def _direction(self) -> int:
        """With a learning rate, optax adds what is returned. Another caller may subtract it."""
        if not any(role_of(name) == "rate" for name in self._part.mentions):
            return 1
        return -1 if "optax" in self._walk.outline.imported else 0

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
            self._may_iterate = True
            self._note_matrix(node)
        self._values[node] = value = self._from_outside(node, usual())
        if isinstance(node, ast.expr) and (condition := self._walk.conditions.get(node)):
            with suppress(*FAILURES):
                numbers = condition.numbers(lambda part: name_of(x := self._values.get(part)) or x)
                self._answers.add(Answer(condition.test, numbers, operators.truth(value)))
        return value

    def _from_outside(self, node: ast.AST, value: Value) -> Value:
        """The value, or its stand-in."""
        roles, memory, name = self._walk.roles, self._state.memory, key_of(node)
        items = inside(value) if isinstance(value, List) else value
        is_open = isinstance(items, Unknown) and not items.of_matrix and not name_of(items)
        if (role := roles.of.get(node)) == "groups" and isinstance(items, tuple):
            self.groups = len(items)
            return items[self.plan.group :][:1]
        if role and node in roles.looped:
            if is_open or (isinstance(items, tuple) and all(type(x) is Unknown for x in items)):
                item = self.stand_ins.value(role, name)
                return ((unknown(self._at), item) if name.startswith("named") else item,)
        elif node in roles.training and (is_open or isinstance(items, range)):
            return items[:1] if isinstance(items, range) else (unknown(self._at, passed=True),)
        elif (
            isinstance(node, ast.Subscript) and ast.unparse(node.value) == "self.state" and is_open
        ):
            self._optimizer_state = self._optimizer_state or memory.new_dict({}, self._at)
            return self._optimizer_state
        elif role and is_open and node not in roles.containers:
            # Once a variable has been given another unknown value, that may have any sign.
            first = self._replaced.setdefault((self._state.scope, name), value)
            if first is value or not isinstance(node, ast.Name):
                return self.stand_ins.value(role, name)
        return value

    def _note_matrix(self, loop: ast.AST) -> None:
        scope = self._state.scope
        if loop in self._part.nodes and not self._matrix:
            for name in sorted(scope.values(), key=lambda name: scope.cell(name).place.line):
                node = entries_of(x) if isinstance(x := scope.get(name), Tensor) else None
                if node and node.of_input and node.op not in PRODUCTS and len(node.shape) > 1:
                    self._matrix = scope, name

    def entering(self, frame: Frame) -> Value | Unset:
        """What a caller only hands on from outside gets its default, unless it is the count."""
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
        if isinstance(target, ast.Attribute) and target.attr == "grad" and depends_on_matrix(value):
            assert isinstance(value, Tensor | Unknown)
            content = value.doubt if isinstance(value, Unknown) else value.read()
            self._state.memory.write(
                self.stand_ins.gradient.storage, content, self._state.at(target)
            )

    def calling(self, call: Call) -> None:
        """Another file's function may be an iteration too."""
        name = name_of(call.callee)
        is_known = arrays.package_of(self._state, name) or name.partition(".")[0] in _PYTHONS_OWN
        if isinstance(call.callee, Unknown) and not is_known:
            self._may_iterate |= any(map(depends_on_matrix, call.args))

    def given_up(self, operands: list[Value]) -> None:
        """A function that is handed on may be called out of sight."""
        self._may_iterate |= any(isinstance(each, CALLABLES) for each in operands)


def _advanced(old: object, new: object) -> object:
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _advanced(old.get(key), value) for key, value in new.items()}
    if isinstance(old, int) and isinstance(new, int) and abs(new - old) == 1:
        return new + (new - old) * _MANY_CALLS
    return new

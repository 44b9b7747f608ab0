"""Within one traced call: values from outside get stand-ins, and the steps are noted."""

import ast
import builtins
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

from intervalns.graph.nodes import PRODUCTS, Answer
from intervalns.graph.weights import has_weight
from intervalns.model.doubts import Doubt, Place
from intervalns.operations.cells import UNSET, Unset
from intervalns.operations.tensors import Tensor
from intervalns.readers.python import arrays, operators
from intervalns.readers.python.memory import entries_of, inside
from intervalns.readers.python.outline import Part
from intervalns.readers.python.stand_ins import StandIns, key_of, role_of
from intervalns.readers.python.state import (
    FAILURES,
    Call,
    Choices,
    Frame,
    Watcher,
    depends_on_matrix,
)
from intervalns.readers.python.values import (
    CALLABLES,
    Dict,
    List,
    Method,
    Scope,
    Unknown,
    Value,
    is_passed,
    name_of,
    unknown,
)
from intervalns.readers.python.walk import Walk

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
    when: Literal["first", "second", "late", "last turn"] = "first"
    other_settings: bool = False
    choices: Choices = ()
    """The sides taken at open branches within the call."""

    @property
    def part(self) -> Part:
        """The function that it starts in, or the module."""
        outline = self.walk.outline
        return outline.parts[self.frame.function.node if self.frame else outline.source.module]

    @property
    def place(self) -> Place:
        return self.frame.function.place if self.frame else Place(self.walk.state.source.file, 1)


class Observer(Watcher):
    def __init__(self, plan: Plan, stand_ins: StandIns, answers: set[Answer]) -> None:
        self.plan, self.stand_ins, self._answers = plan, stand_ins, answers
        self._walk, self._state, self._part = plan.walk, plan.walk.state, plan.part
        self._values: dict[ast.AST, Value] = {}
        self._replaced: dict[tuple[Scope, str], Value] = {}
        self._arguments: dict[Tensor, object] = {}
        self.overwrites: Place | None = None
        self.scope: Scope | None = None
        """That of the outermost call."""
        self.matrix: tuple[Scope, str] | None = None
        """The variable that the function's own loop works on."""
        self.may_iterate = self._in_steps = False
        self.lost: Doubt | None = None
        """The first operation that was not followed, of those that may matter to the steps."""
        self.asks_for_ranks = self.has_turns = self._is_applied = False
        self.count: Value = None
        """The value of the expression that counts the steps."""
        self.groups, self.defaults = 1, set[str]()
        """How many groups there are, and the parameters whose default stood in for a caller's."""

    def instead(self, node: ast.AST, usual: Callable[[], Value]) -> Value:
        if node in self.plan.counters:
            self.count = self.plan.steps or usual()
            return self.count
        if node in self._walk.anchors:
            return self._steps(node, usual)
        if role := self._walk.roles.replaced.get(node):
            return self.stand_ins.value(role, "")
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
            self.has_turns = True
            return items[-1:] if self.plan.when == "last turn" else items[:1]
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
        if node in roles.training and isinstance(node, ast.expr):
            cause = "loops over values that are not known, and the update depends on them"
            return (unknown(self._state.at(node), cause, passed=True),)
        # Once a variable has been given another unknown value, that may have any sign.
        first = self._replaced.setdefault((self._state.scope, name), value)
        is_first = first is value or not isinstance(node, ast.Name)
        return stand_ins.value(role, name) if role and is_first and items is value else value

    def _steps(self, loop: ast.AST, usual: Callable[[], Value]) -> Value:
        scope, outer = self._state.scope, self._in_steps
        if loop in self._part.nodes and not self.matrix:
            for name in sorted(scope.values(), key=lambda name: scope.cell(name).place.line):
                node = entries_of(x) if isinstance(x := scope.get(name), Tensor) else None
                if node and node.of_input and node.op not in PRODUCTS and len(node.shape) > 1:
                    self.matrix = scope, name
        self.may_iterate = self._in_steps = True
        try:
            return usual()
        finally:
            self._in_steps = outer

    def entering(self, frame: Frame) -> Value | Unset:
        """What a caller only hands on from outside gets its default, unless it is the count."""
        if self.plan.frame and not self._state.frames:
            self.scope = frame.scope
        function, counting = frame.function, set(map(key_of, self.plan.counters))
        for name in function.defaults.keys() - counting:
            if is_passed(frame.arguments[name]) and function.node in self._walk.leading:
                frame.arguments[name] = function.defaults[name]
                self.defaults.add(name)
        if function.node in self._walk.starts:
            self.may_iterate |= (
                self._walk.outline.parts[function.node] not in self._walk.outline.loops
            )
            matrices = (x for x in frame.arguments.values() if isinstance(x, Tensor))
            weights = {each.storage for each in self.stand_ins.weights}
            others = [x for x in matrices if x.storage not in weights]
            self._arguments = {x: x.storage.value for x in others[:1]}
        return UNSET

    def produced(self, value: Value, at: Place) -> None:
        frames = self._state.frames
        if isinstance(value, Tensor) and frames and frames[-1].function.node in self._walk.starts:
            for array, before in self._arguments.items():
                if array.storage.value is not before:
                    self.overwrites = array.storage.place

    def assigning(self, target: ast.expr, value: Value) -> None:
        """A new weight may be stored. So may a result in `grad`, for a base class to apply."""
        match target, value:
            case ast.Attribute(attr=name), Tensor() if role_of(name) == "weight":
                weight, at = self.stand_ins.weights[0], self._state.at(target)
                new = entries_of(value)
                if new and new.of_input and has_weight(new, self.stand_ins.zeros[0]):
                    self._state.memory.write(weight.storage, new, at)
            case ast.Attribute(owner, "grad"), Tensor() | Unknown(of_matrix=True):
                if self._state.value(owner) is self.stand_ins.weights[0]:
                    content = value.doubt if isinstance(value, Unknown) else value.read()
                    gradient, at = self.stand_ins.gradients[0], self._state.at(target)
                    self._state.memory.write(gradient.storage, content, at)

    def calling(self, call: Call) -> None:
        """`backward` and `zero_grad` set the gradient. Another file's function may iterate too."""
        gradient, name = self.stand_ins.gradients[0], name_of(call.callee)
        method = call.callee.name if isinstance(call.callee, Method) else ""
        if method == "backward":
            self._is_applied = False
            self._state.memory.write(gradient.storage, self.stand_ins.input, call.at)
        elif method == "step":  # another optimizer takes what is left in `grad`
            left = entries_of(gradient)
            self._is_applied |= bool(left and self.stand_ins.iterates(left))
        elif method == "zero_grad" and not self._is_applied:
            cause = "clears the gradients before they are used"
            cleared = Doubt("data", call.at, cause, "clear them after the step")
            self._state.memory.write(gradient.storage, cleared, call.at)
        self.asks_for_ranks |= name == "torch.distributed.get_world_size"
        is_known = arrays.package_of(self._state, name) or name.partition(".")[0] in _NEVER_ITERATE
        if isinstance(call.callee, Unknown) and not is_known:
            self.may_iterate |= any(map(depends_on_matrix, call.args))

    def given_up(self, operands: list[Value], result: Unknown) -> None:
        """A function that is handed on may be called out of sight."""
        self.may_iterate |= (hands_on := any(isinstance(each, CALLABLES) for each in operands))
        if self._in_steps or hands_on or result.of_matrix:
            self.lost = self.lost or result.doubt


def _is_open(value: Value) -> bool:
    """Whether it comes from outside, or holds only such values."""
    if isinstance(value, tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return bool(items) and all(map(_is_open, items))
    return isinstance(value, Unknown) and not value.of_matrix and not name_of(value)

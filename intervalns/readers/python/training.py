"""The loop around an optimizer's step: whether it hands on a gradient, at a positive rate."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from intervalns.model.doubts import Doubt, Place
from intervalns.operations.cells import UNSET
from intervalns.readers.python import names
from intervalns.readers.python.memory import Stop
from intervalns.readers.python.outline import Outline, Part
from intervalns.readers.python.signs import called, last_name
from intervalns.readers.python.stand_ins import key_of, role_of
from intervalns.readers.python.state import Call, Frame, Jumps, State
from intervalns.readers.python.values import (
    Function,
    Imported,
    Instance,
    Method,
    Unknown,
    Value,
    Variable,
)

_MOMENTS = 0, Fraction(1, 4), Fraction(1, 2), Fraction(3, 4), Fraction(9, 10), 1
"""The turns of a long loop on which its rate is tried."""
_TAKES_OVER = {"step", "prepare", "initialize", "optimizer_step", "fit", "Trainer"}
"""Calls that are given an optimizer, and step it."""


class Training:
    """Is told what the walk through a file meets. A doubt with the code `training` is a fault."""

    def __init__(self, outline: Outline, state: State) -> None:
        self._outline, self._state = outline, state
        self._gradients = Variable()
        """The last of `backward`, and a `zero_grad` after it: in a tuple, whose that was."""
        self._at_entry: dict[Jumps, tuple[object, Place]] = {}
        self._handed_over: set[Instance] = set()
        self._stepped: list[Value] = []
        """What has been stepped since the last `backward`."""
        self._factors: list[Function] = []
        """The functions that a `LambdaLR` multiplies the rate by."""
        self.negative: Place | None = None
        """Where a rate is made negative."""
        self._backward: Place | None = None
        loops = (n for part in outline.parts.values() for n in part.nodes if isinstance(n, ast.For))
        self.schedules: set[ast.AST] = {loop for loop in loops if self._has_rate(loop)}

    def _has_rate(self, loop: ast.For) -> bool:
        return self._sets_rate(loop) or any(map(_steps_scheduler, loop.body))

    def _sets_rate(self, node: ast.AST) -> bool:
        return any(map(_is_rate, self._outline.with_helpers(self._outline.source.own(node))))

    def calling(self, call: Call) -> None:
        is_foreign = isinstance(call.callee, Method | Imported)
        name = getattr(call.callee, "name", "").rpartition(".")[2] if is_foreign else ""
        if name in _TAKES_OVER:
            given = self._state.memory.within((*call.args, *call.keywords.values()))
            self._handed_over.update(each for each in given if isinstance(each, Instance))
        owner, memory = getattr(call.callee, "owner", None), self._state.memory
        if name == "LambdaLR":
            given = memory.within((*call.args, *call.keywords.values()))
            self._factors += [each for each in given if isinstance(each, Function)]
        elif name == "backward":
            self._backward, self._stepped = call.at, []
            memory.write(self._gradients, "taken", call.at)
        elif name == "step":
            self._stepped.append(owner)
        elif name == "zero_grad" and self._gradients.value == "taken":
            is_done = any(owner is each for each in self._stepped)  # as another optimizer may be
            memory.write(self._gradients, "taken" if is_done else (owner,), call.at)

    def entering(self, frame: Frame) -> None:
        self._at_entry[frame.returns] = self._gradients.value, self._gradients.place

    def assigning(self, target: ast.expr, value: Value) -> None:
        if _is_rate(target):
            self._note_rate(value, self._state.at(target))

    def _note_rate(self, rate: Value, at: Place) -> None:
        if isinstance(rate, int | Fraction) and rate < 0:
            self.negative = at

    def try_schedule(self, loop: ast.AST) -> None:
        """Take the lines that set the rate on a few turns, and then undo them."""
        assert isinstance(loop, ast.For)
        state, counter, source = self._state, loop.target, loop.iter
        if isinstance(source, ast.Call) and called(source) == "zip" and source.args:
            counter, source = getattr(counter, "elts", [counter])[0], source.args[0]
        if called(source) != "range" or not isinstance(turns := state.value(source), range):
            return
        last = max((k for k, line in enumerate(loop.body) if self._sets_rate(line)), default=-1)
        before, turns = state.memory.now, turns[: 2**60]
        for moment in _MOMENTS if turns else ():
            turn = turns[int(moment * (len(turns) - 1))]
            names.bind(state, last_name(counter), turn, state.at(loop))
            with suppress(Stop):
                state.run(loop.body[: last + 1])
                for factor in self._factors if any(map(_steps_scheduler, loop.body)) else ():
                    at = factor.place
                    self._note_rate(state.apply(Call(factor, [turn], {}, at)), at)
            state.memory.go_to(before)

    def doubts(self, frames: tuple[Frame, ...], own: Part, is_called: bool) -> Iterator[Doubt]:
        """About the last of these calls, which moves the weights. It `is_called` if any is."""
        optimizer = next(iter(frames[-1].arguments.values()), None)
        gradients, cleared_at = self._at_entry.get(frames[-1].returns, (None, None))
        if frames[-1].is_called and isinstance(gradients, tuple) and cleared_at:
            yield from self._cleared(gradients[0], optimizer, cleared_at)
        if self.negative:
            cause = "makes the learning rate negative"
            yield Doubt("training", self.negative, cause, "keep the rate at 0 or above")
        is_made = isinstance(optimizer, Instance) and optimizer.made_with not in (None, ([], {}))
        if is_made and self._backward and not is_called and optimizer not in self._handed_over:
            cause = f"takes gradients, and no line was found that calls {own.name}"
            yield Doubt("calls", self._backward, cause)
        outline = self._outline
        callers = [outline.parts.get(frame.function.node) for frame in frames[:-1]]
        for part in filter(None, [outline.parts[outline.source.module], *callers]):
            lines = [node for node in part.nodes if not isinstance(node, ast.Attribute)]
            plain = [x for x in outline.helpers(lines) if not outline.reaches(x)]
            for node in (node for each in (part, *plain) for node in each.nodes):
                if isinstance(node, ast.stmt | ast.Call) and _changes_gradient(node):
                    yield Doubt("calls", self._state.at(node), "changes a gradient before the step")

    def _cleared(self, owner: Value, optimizer: Value, at: Place) -> Iterator[Doubt]:
        line = self._outline.source.text.splitlines()[at.line - 1]
        if owner is optimizer or (isinstance(owner, Unknown) and "opt" not in line.lower()):
            cause = "clears the gradients between `backward` and the step"
            yield Doubt("training", at, cause, "clear them after the step")
        elif not (isinstance(owner, Instance) and owner.get("param_groups") is not UNSET):
            yield Doubt("calls", at, "may clear the gradients before the step")


def _steps_scheduler(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(owner, "step"))):
            return "sched" in last_name(owner).lower()
    return False


def _is_rate(node: ast.AST) -> bool:
    """Such as the target of `group["lr"] = ...`."""
    is_stored = isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store)
    return is_stored and role_of(key_of(node)) == "rate"


def _changes_gradient(node: ast.AST) -> bool:
    match node:
        case ast.Assign(value=ast.Constant(None)):
            return False
        case ast.Assign([target]) | ast.AugAssign(target):
            return _is_gradient(target)
        case ast.Call(ast.Attribute(owner, method)) if method.endswith("_") and method != "zero_":
            return _is_gradient(owner)
    return False


def _is_gradient(node: ast.expr) -> bool:
    return any(isinstance(each, ast.Attribute) and each.attr == "grad" for each in ast.walk(node))

"""What the interpreter's parts share, and the two interfaces through which they call out."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from intervalns.graph.nodes import Guard, GuardTest
from intervalns.model.doubts import Doubt, Place, Refuses, Unreadable
from intervalns.operations.cells import UNSET, Unset, Version
from intervalns.operations.tensors import Tensor
from intervalns.readers.python import operators
from intervalns.readers.python.memory import Memory, Outcome, Stop, entries_of
from intervalns.readers.python.source import Source
from intervalns.readers.python.values import (
    Function,
    Inexact,
    Instance,
    Keywords,
    Partial,
    Scope,
    Switch,
    Unknown,
    Value,
    failed,
    held,
    unknown,
)
from intervalns.readers.tables.budget import Budget

REST = "*"
"""The keyword under which a call carries an unknown `*` or `**`, which may set any parameter."""
FAILURES = Inexact, Unreadable, Refuses
"""What an operation raises if it has no known result."""


class Call(NamedTuple):
    """One whose result is not `used` is there for its effects."""

    callee: Value
    args: list[Value]
    keywords: Keywords
    at: Place
    used: bool = True


class Language(NamedTuple):
    """Expressions, statements and calls contain each other. A part reaches the others by these."""

    evaluate: Callable[["State", ast.expr], Value]
    run: Callable[["State", list[ast.stmt]], None]
    apply: Callable[["State", Call], Value]


class Watcher:
    """Is told what the interpreter does. This one takes no notice."""

    def made(self, thing: Function | Partial | Scope, at: Place) -> None:
        """A function, a `functools.partial`, a class, an instance or a call's scope is new."""

    def produced(self, value: Value, at: Place) -> None:
        """A value is returned, looped over, or left unused."""

    def assigning(self, target: ast.expr, value: Value) -> None:
        """A value is about to be assigned."""

    def calling(self, call: Call) -> None:
        """A call is about to be made."""

    def transformation(self, update: Value, at: Place) -> None:
        """One of optax's is new."""

    def given_up(self, operands: list[Value], result: Unknown) -> None:
        """An operation on these is not followed."""

    def entering(self, frame: "Frame") -> Value | Unset:
        """The result of a call of the file's own function, if it is not to be followed."""
        return UNSET

    def instead(self, node: ast.AST, usual: Callable[[], Value]) -> Value:
        """What to do at one of the `watched` expressions or statements."""
        return usual()


@dataclass(eq=False)
class Jumps:
    """The paths that have jumped to the end of a call, a loop or a turn that began at `start`."""

    start: Version
    outcomes: list[Outcome] = field(default_factory=list)
    why: Unknown | None = None


class Frame(NamedTuple):
    """A call that is under way. It began at the line `at`, within those `contexts`."""

    function: Function
    scope: Scope
    returns: Jumps
    arguments: Keywords
    at: Place
    contexts: tuple[Switch, ...]

    @property
    def is_called(self) -> bool:
        """Whether a line of the file makes the call. One from outside is placed at the `def`."""
        return self.at is not self.function.place


Choices = tuple[tuple[Place, bool], ...]
"""The side that is taken at each of some branches which the file does not decide."""
MAX_CHOICES = 4
Unusual = frozenset[tuple[Place, GuardTest]]
"""The guards that are taken to give another answer than an ordinary gradient does."""


class Way(NamedTuple):
    """One way in which a file can run: Keras's backend, torch's device, and the open branches."""

    backend: str = ""
    device: str = ""
    choices: Choices = ()


class Turn(NamedTuple):
    """One pass of a loop over an item, with where `break` and `continue` go."""

    loop: ast.For | ast.AsyncFor | ast.While
    item: Value
    breaks: Jumps
    continues: Jumps


class State:
    """One file's program, as it is being followed."""

    def __init__(self, source: Source, memory: Memory, language: Language, way: Way) -> None:
        self.source, self.memory, self.way = source, memory, way
        self.choices = dict(way.choices)
        self.value = partial(language.evaluate, self)
        self.run = partial(language.run, self)
        self.apply = partial(language.apply, self)
        self.watcher, self.watched = Watcher(), set[ast.AST]()
        self.module = self.scope = Scope("")
        self.declared: dict[str, Scope] = {}
        """The scopes of the names that the current function calls `global` or `nonlocal`."""
        self.frames: list[Frame] = []
        self.turns: list[Turn] = []
        self.why: Unknown | None = None
        """Why the current path may not be taken, if that is so."""
        self.fields = Scope("")
        """By name, what the file gives to the fields of its configurations."""
        self.stores = Scope("")
        """By name, what is stored under a key or an attribute of some unknown object."""
        self.switches = Scope("")
        """By name, the global settings that the file has changed."""
        self.contexts: tuple[Switch, ...] = ()
        """Those that are changed for the present block or call."""
        self.guards: list[Guard] = []
        self.unusual: Unusual = frozenset()
        self.transformation: Instance | None = None
        """The last of optax's that was made."""
        self.applied: set[str] = set()
        """The packages whose own functions have been given the traced matrix."""

    def restart(self, version: Version, watcher: Watcher, budget: Budget) -> None:
        """Go to an earlier or later moment of the program, with nothing noted yet."""
        self.memory.go_to(version)
        self.memory.budget, self.memory.tracing = budget, False
        self.watcher, self.applied, self.contexts = watcher, set(), ()
        self.choices, self.guards, self.unusual = dict(self.way.choices), [], frozenset()

    def answer(self, guard: Guard) -> bool:
        """Note a guard, with its usual answer or the other."""
        answer = guard.answer != ((guard.place, guard.test) in self.unusual)
        self.guards.append(guard._replace(answer=answer))
        return answer

    def at(self, node: ast.expr | ast.stmt | ast.pattern | ast.arg) -> Place:
        return Place(self.source.file, node.lineno)

    def not_followed(
        self, error: Exception, at: Place, operands: list[Value], holds: Iterable[Value] = ()
    ) -> Unknown:
        """The result of a failed operation. Only on a real input does a refusal mean anything."""
        if isinstance(error, Refuses) and self.memory.tracing:
            raise error
        result = failed(at, error if isinstance(error, Inexact) else Inexact(), operands, holds)
        of_matrix = result.of_matrix or any(map(depends_on_matrix, operands))
        if isinstance(error, Unreadable) and error.doubt != result.doubt:
            result = Unknown(error.doubt, result.holds)
        self.watcher.given_up(operands, result := replace(result, of_matrix=of_matrix))
        return result

    def truth(self, value: Value, at: Place) -> bool | Unknown:
        try:
            return operators.truth(value)
        except FAILURES as error:
            return self.not_followed(error, at, [value])

    def branch(
        self, test: Value, at: Place, yes: Callable[[], Value], no: Callable[[], Value]
    ) -> Value:
        """The side that the test picks. If that is not known, both are taken."""
        truth = self.truth(test, at)
        if not isinstance(truth, Unknown):
            return yes() if truth else no()
        if (choice := self.choices.get(at)) is not None and not truth.of_matrix:
            return yes() if choice else no()
        if truth.of_matrix:
            doubt = Doubt("data", at, "has a branch that depends on the numbers in the matrix")
            is_lost_earlier = truth.doubt.place != at and truth.doubt.code == "operation"
            return self.fork(truth if is_lost_earlier else Unknown(doubt, of_matrix=True), yes, no)
        cause = "has a branch that the file alone does not decide"
        return self.fork(unknown(at, cause, "branch", truth.passed), yes, no)

    def fork(self, why: Unknown, *paths: Callable[[], Value]) -> Value:
        outer, self.why = self.why, why
        try:
            return self.memory.fork(why, *paths)
        finally:
            self.why = outer

    def maybe(self, why: Unknown, path: Callable[[], Value]) -> None:
        """Take a path for what it may change."""
        self.fork(why, lambda: None, path)

    def jump(self, target: Jumps, value: Value = None) -> None:
        """End this path here. It goes on where the target arrives."""
        target.outcomes.append(self.memory.outcome(target.start, value))
        target.why = target.why or self.why
        raise Stop

    def arrive(self, target: Jumps, at: Place) -> Value:
        return self.memory.merge(target.start, target.outcomes, target.why or unknown(at))


def depends_on_matrix(value: Value) -> bool:
    contents = (entries_of(each) for each in held([value]) if isinstance(each, Tensor))
    return any(node and node.of_input for node in contents)

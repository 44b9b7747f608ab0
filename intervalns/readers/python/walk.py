"""One walk through a whole file: its module, and then each function that nothing has called.

It finds the calls of the functions that iterate, and the values that may be tables.
"""

import ast
from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

from intervalns.model.doubts import Place
from intervalns.operations.cells import UNSET, Unset
from intervalns.readers.conditions import conditions
from intervalns.readers.python import calls, interpreter
from intervalns.readers.python.memory import Stop, same
from intervalns.readers.python.outline import Outline, Part
from intervalns.readers.python.signs import last_name
from intervalns.readers.python.stand_ins import Roles
from intervalns.readers.python.state import Call, Frame, State
from intervalns.readers.python.tables import TableFinder
from intervalns.readers.python.training import Training
from intervalns.readers.python.values import (
    Class,
    Definition,
    Function,
    Instance,
    Keywords,
    List,
    Method,
    Partial,
    Scope,
    Unknown,
    Value,
    Variable,
    derived,
    name_of,
    unknown,
)

MAX_CALLS = 40
"""Of one function that iterates, with different arguments."""
_FRUITLESS_CALLS = 3
_INSTANCES = 8

Root = tuple[Function, Instance | None]


class Start(NamedTuple):
    """A call as it starts: its frame, after those of its callers. The module has no frame."""

    frames: tuple[Frame, ...]
    dormant: bool = False
    """Whether it may never run: it starts in a base class, or a function only mentioned."""

    @property
    def called_at(self) -> Place | None:
        """The caller's line, if the file has the caller."""
        return self.frames[-1].at if self.frames and self.frames[-1].is_called else None

    @property
    def callers(self) -> list[ast.AST]:
        return [frame.function.node for frame in self.frames[:-1]]

    @property
    def instances(self) -> list[Instance]:
        """Those whose methods these calls are."""
        firsts = (next(iter(frame.arguments.values()), None) for frame in self.frames)
        return [each for each in firsts if isinstance(each, Instance)]


class Walk(TableFinder):
    """`starts` has the calls of each watched function, and `end` is the state after the walk."""

    def __init__(self, outline: Outline, state: State, watched: set[Part]) -> None:
        super().__init__(state)
        self.outline, self.state, state.watcher = outline, state, self
        self.starts: dict[ast.AST, list[Start]] = {part.node: [] for part in watched}
        self.leading = outline.leading_to(watched)
        self._functions: dict[ast.AST, Function] = {}
        self._instances: dict[Class, list[tuple[Instance, Variable]]] = {}
        self._entered: set[tuple[Definition, Instance | None]] = set()
        self._partials: dict[Partial, Place] = {}
        """Those that the file makes, as long as it has not called them."""
        self._calls: Counter[Definition] = Counter()
        self._fruitful: set[Definition] = set()
        self._classes: list[Class] = []
        self._dormant, self.beginning = False, state.memory.now
        self.starts[outline.source.module] = [Start(())]
        self.roles = Roles(outline)
        self.conditions = conditions(ast.walk(outline.source.module), outline.source.file)
        self.anchors = {loop for loops in outline.loops.values() for loop in loops}
        self.training = Training(outline, state)
        state.watched = self.training.schedules
        self._walk()
        self.end = state.memory.now

    @cached_property
    def watched(self) -> set[ast.AST]:
        """The nodes that a tracer looks at."""
        parts = (part for each in self.conditions.values() for part in each.parts)
        roles = *self.roles.of, *self.roles.training, *self.roles.replaced
        return {*self.anchors, *roles, *self.conditions, *parts}

    def _walk(self) -> None:
        interpreter.run_module(self.state)
        before = {node: len(starts) for node, starts in self.starts.items()}
        telling = []
        while root := self._next_root() or self._root_of_unused_class():
            known = sum(map(len, self.starts.values()))
            self._call_from_outside(*root)
            if known < sum(map(len, self.starts.values())):
                telling.append(root)
        # Any function may run before any other, so take these again after all the changes.
        first = {node: starts[before[node] :] for node, starts in self.starts.items()}
        for node, starts in self.starts.items():
            del starts[before[node] :]
        for root in telling:
            self._call_from_outside(*root)
        for node, starts in self.starts.items():
            places = {start.called_at for start in starts}
            starts += [start for start in first[node] if start.called_at not in places]
        self._dormant = False
        for unused, at in list(self._partials.items()):
            self._maybe_call(Call(unused, [], {}, at))

    def _maybe_call(self, call: Call) -> None:
        self.state.maybe(unknown(call.at), partial(self.state.apply, call))

    def _next_root(self) -> Root | None:
        """A function that is still to be entered, and if possible one that no other such calls."""
        waiting: list[Root] = []
        for node, function in self._functions.items():
            instances: list[Instance | None] = [None]
            if function.owner and node in self.leading:
                name, own = getattr(node, "name", ""), function.wrapper or function
                heirs = [x for x in self._living(function.owner) if x.of.member(name) is own]
                instances = [*heirs] or instances
            waiting += [(function, each) for each in instances if (node, each) not in self._entered]
        self.state.memory.budget.spend(len(self._functions) // 8)
        if not waiting:
            return None
        root, seen = waiting[0], set()
        while root[0].node in self.leading or root[0].owner:
            seen.add(root[0].node)
            names = {getattr(root[0].node, "name", ""), root[0].owner and root[0].owner.name}
            others = (other for other in waiting if other[0].node not in seen)
            if not (caller := next((o for o in others if self._mentions(o[0]) & names), None)):
                break
            root = caller
        return root

    def _root_of_unused_class(self) -> Root | None:
        """A class that the file never calls may still have other settings than its base."""
        while self._classes:
            of = self._classes.pop()
            inherited = (value for each in of.lineage() for value in each.values().values())
            leads = any(getattr(each, "node", None) in self.leading for each in inherited)
            if leads and all(each.of is not of for each in self._living(of)):
                self.state.maybe(unknown(at := Place("", 0)), partial(self._construct, of, at))
        return self._next_root()

    def _mentions(self, function: Function) -> set[str]:
        part = self.outline.parts.get(function.node)
        return part.mentions if part else set(map(last_name, self.state.source.own(function.node)))

    def _call_from_outside(self, function: Function, instance: Instance | None) -> None:
        self._entered.add((function.node, instance))
        name = "" if function.owner else getattr(function.node, "name", "")
        self._dormant = any(name in part.mentions for part in self.outline.parts.values())
        if instance:
            self._dormant = any(instance.of in each.lineage()[1:] for each in self._instances)
        why = unknown(function.place, "starts a function that may change it")
        self.state.maybe(why, partial(self._call_with_defaults, function, instance))

    def _call_with_defaults(self, function: Function, instance: Instance | None) -> None:
        at, owner = function.place, function.owner
        args: list[Value] = []
        if owner and "classmethod" in function.decorators:
            args = [owner]
        elif owner and "staticmethod" not in function.decorators:
            if function is owner.get("__init__"):
                self._construct(owner, at)
                return
            args = [instance or next(iter(self._living(owner)), None) or self._construct(owner, at)]
        self.state.apply(Call(function.wrapper or function, args, {}, at))

    def _construct(self, of: Class, at: Place) -> Instance:
        """With the defaults; or if it refuses those, with something for each that is None."""
        before, initialiser = self.state.memory.now, of.member("__init__")
        try:
            return calls.instantiate(self.state, of, Call(of, [], {}, at))
        except Stop:
            self.state.memory.go_to(before)
            defaults = initialiser.defaults if isinstance(initialiser, Function) else {}
            given: Keywords = {k: unknown(at, passed=True) for k in defaults if defaults[k] is None}
            return calls.instantiate(self.state, of, Call(of, [], given, at))

    def _living(self, of: Class) -> list[Instance]:
        """Its instances, less those that were made on a path that then raised."""
        return [each for each, alive in self._instances.get(of, []) if alive.value is not UNSET]

    def made(self, thing: Function | Partial | Scope, at: Place) -> None:
        super().made(thing, at)
        if isinstance(thing, Function):
            if not ((part := self.outline.parts.get(thing.node)) and part.replaced):
                self._functions[thing.node] = thing
        elif isinstance(thing, Partial):
            self._partials[thing] = at
        elif isinstance(thing, Class):
            self._classes.append(thing)
        elif isinstance(thing, Instance):
            self.state.memory.write(alive := Variable(), None, at)
            for each in thing.of.lineage():
                if len(self._instances.setdefault(each, [])) < _INSTANCES:
                    self._instances[each].append((thing, alive))

    def produced(self, value: Value, at: Place) -> None:
        super().produced(value, at)
        if self.state.frames and value is not None and not isinstance(value, Unknown):
            self._fruitful.add(self.state.frames[-1].function.node)

    def assigning(self, target: ast.expr, value: Value) -> None:
        super().assigning(target, value)
        self.training.assigning(target, value)

    def instead(self, node: ast.AST, usual: Callable[[], Value]) -> Value:
        self.training.try_schedule(node)
        return usual()

    def transformation(self, update: Value, at: Place) -> None:
        """Whoever is given it will call it."""
        outside = [unknown(at, "is given the gradient from outside", passed=True)] * 3
        self._maybe_call(Call(update, [*outside], {}, at))

    def calling(self, call: Call) -> None:
        super().calling(call)
        self.training.calling(call)
        match call.callee, call.args:
            case Partial() as callee, _:
                self._partials.pop(callee, None)
            case Unknown() | Method(), [Function() as function, _, *_] if not name_of(
                call.callee
            ).startswith(
                ("functools.partial", "optax.Gradient")
            ):  # such as `checkpoint(f, x, 3)`, which calls its first argument with the others
                self._maybe_call(call._replace(callee=function, args=call.args[1:]))
            case Method(Unknown() as owner, name), _ if call.args[1:] or call.keywords:
                for part in self.outline.named.get(name, ()):  # it may be the file's own method
                    method = self._functions.get(part.node) if part.node in self.starts else None
                    if method and method.owner:
                        instance = next(iter(self._living(method.owner)), owner)
                        first = () if "staticmethod" in method.decorators else (instance,)
                        self._maybe_call(call._replace(callee=Partial(method, first)))

    def entering(self, frame: Frame) -> Value | Unset:
        node, arguments, at = frame.function.node, frame.arguments, frame.at
        first = next(iter(arguments.values()), None)
        self.training.entering(frame)
        self._entered |= {(node, None), (node, first if isinstance(first, Instance) else None)}
        if node in self.starts:
            self._record(Start((*self.state.frames, frame), self._dormant))
        if sum(each.function.node is node for each in self.state.frames) > 1:
            return unknown(at, "calls a function within itself")
        self._calls[node] += 1
        matters = node in self.leading or node in self._fruitful or isinstance(node, ast.Lambda)
        if matters or self._calls[node] <= _FRUITLESS_CALLS or self.state.source.has_effects(node):
            return UNSET
        is_given_more = any(isinstance(x, Function | List | tuple) for x in arguments.values())
        is_wrapper = frame.function.scope.parent is not None
        return UNSET if is_given_more or is_wrapper else derived(at, arguments.values())

    def _record(self, start: Start) -> None:
        frame = start.frames[-1]
        starts, path = self.starts[frame.function.node], [each.at for each in start.frames]
        repeats = [each for each in starts if [frame.at for frame in each.frames] == path]
        for earlier in repeats[1:]:  # the first turn of a loop may see another state than the rest
            pairs = zip(
                earlier.frames[-1].arguments.values(), frame.arguments.values(), strict=False
            )
            is_alike = all(same(a, b) or type(a) is type(b) is Unknown for a, b in pairs)
            if is_alike and earlier.instances == start.instances:
                return
        if len(starts) == MAX_CALLS:
            too_many = unknown(
                frame.at, f"is past the limit of {MAX_CALLS} different calls", "limit"
            )
            start = Start((frame._replace(arguments=dict.fromkeys(frame.arguments, too_many)),))
        if len(starts) <= MAX_CALLS:
            starts.append(start)

"""One walk through a whole file: its module, and then each function that nothing has called.

It finds the calls of the functions that iterate, and the values that may be tables.
"""

import ast
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from intervalns.readers.python.memory import Memory, State, Stop, same
from intervalns.readers.python.objects import (
    UNSET,
    Cell,
    Class,
    Definition,
    Function,
    Instance,
    List,
    Method,
    Partial,
    Scope,
)
from intervalns.readers.python.offering import Offering
from intervalns.readers.python.outline import Outline, Part
from intervalns.readers.python.signs import last_name
from intervalns.readers.python.unknowns import derived, name_of
from intervalns.readers.tables.values import Unknown, Value

MAX_CALLS = 40
"""Of one function that iterates, with different arguments."""

_FRUITLESS_CALLS = 3
_INSTANCES = 8


@dataclass(eq=False)
class Call:
    """A call as it starts. `line` is None if only an outside caller makes it."""

    function: Function
    arguments: dict[str, Value]
    state: State
    line: int | None
    callers: list[ast.AST]
    fields: Scope
    stores: Scope
    dormant: bool
    """Whether it starts from a function that the file mentions but, as set up, never calls."""
    assumed: Sequence[str] = ()
    """The parameters that have their defaults because the caller only hands them on."""


class Program(Offering):
    def __init__(self, outline: Outline, memory: Memory, watched: set[Part]) -> None:
        super().__init__(outline.source, memory)
        self.outline, self.module = outline, self.scope
        self.calls: dict[ast.AST, list[Call]] = {part.node: [] for part in watched}
        names = {name for name, parts in outline.named.items() if watched.intersection(parts)}
        self._leading = self._callers_of(watched, names)
        self._functions: dict[Definition, Function] = {}
        self._instances: dict[Class, list[tuple[Instance, Cell]]] = {}
        self._entered: set[tuple[Definition, Instance | None]] = set()
        self._partials: dict[Partial, int] = {}
        """Those that the file makes, with the line, as long as it has not called them."""
        self._fruitless: Counter[Definition] = Counter()
        self._outside = self._dormant = False

    def _callers_of(self, watched: set[Part], names: set[str]) -> set[ast.AST]:
        """The functions that may lead to a watched one."""
        leading = set(watched)
        while more := {p for p in self.outline.parts.values() if p.mentions & names} - leading:
            leading |= more
            names = {n for n, parts in self.outline.named.items() if leading.intersection(parts)}
        return {part.node for part in leading}

    def walk(self) -> State:
        """Returns the state at the end."""
        self.run_module()
        self.offers.scope(self.module)
        before = {node: len(calls) for node, calls in self.calls.items()}
        telling = []
        while root := self._next_root():
            known = sum(map(len, self.calls.values()))
            self._call_from_outside(*root)
            if known < sum(map(len, self.calls.values())):
                telling.append(root)
        # Any function may run before any other, so take these again after all the changes.
        first = {node: calls[before[node] :] for node, calls in self.calls.items()}
        for node, calls in self.calls.items():
            del calls[before[node] :]
        for root in telling:
            self._call_from_outside(*root)
        for node, calls in self.calls.items():
            lines = {call.line for call in calls}
            calls += [call for call in first[node] if call.line not in lines]
        self._dormant = False
        for unused, line in list(self._partials.items()):
            self.maybe(Unknown(line), partial(self.apply, unused, [], {}, line))
        return self.memory.since(0)

    def _next_root(self) -> tuple[Function, Instance | None] | None:
        """A function that is still to be entered, and if possible one that no other such calls."""
        waiting: list[tuple[Function, Instance | None]] = []
        for node, function in self._functions.items():
            instances: list[Instance | None] = [None]
            if function.owner and node in self._leading:
                instances = [*self._living(function.owner)] or instances
            waiting += [(function, each) for each in instances if (node, each) not in self._entered]
        self.memory.budget.spend(len(self._functions) // 8)
        if not waiting:
            return None
        root, seen = waiting[0], set()
        while root[0].node in self._leading or root[0].owner:
            seen.add(root[0].node)
            names = {getattr(root[0].node, "name", ""), root[0].owner and root[0].owner.name}
            others = (other for other in waiting if other[0].node not in seen)
            if not (caller := next((o for o in others if self._mentions(o[0]) & names), None)):
                break
            root = caller
        return root

    def _mentions(self, function: Function) -> set[str]:
        part = self.outline.parts.get(function.node)
        return part.mentions if part else set(map(last_name, self.source.own(function.node)))

    def _call_from_outside(self, function: Function, instance: Instance | None) -> None:
        self._entered.add((function.node, instance))
        name = "" if function.owner else getattr(function.node, "name", "")
        self._dormant = any(name in part.mentions for part in self.outline.parts.values())
        doubt = Unknown(function.node.lineno, "starts a function that may change it")
        self.maybe(doubt, partial(self._call_with_defaults, function, instance))
        self._outside = False

    def _call_with_defaults(self, function: Function, instance: Instance | None) -> None:
        line, owner = function.node.lineno, function.owner
        args: list[Value] = []
        if owner and "classmethod" in function.decorators:
            args = [owner]
        elif owner and "staticmethod" not in function.decorators:
            if function is owner.get("__init__"):
                self._construct(owner, line)
                return
            args = [
                instance or next(iter(self._living(owner)), None) or self._construct(owner, line)
            ]
        self._outside = True
        self.apply(function, args, {}, line)

    def _construct(self, of: Class, line: int) -> Instance:
        """With the defaults; or if it refuses those, with something for each that is None."""
        mark, initialiser = len(self.memory.log), of.member("__init__")
        try:
            self._outside = True
            return self.instantiate(of, [], {}, line)
        except Stop:
            self.memory.rewind(mark)
            defaults = initialiser.defaults if isinstance(initialiser, Function) else {}
            given = {key: Unknown(line, passed=True) for key in defaults if defaults[key] is None}
            return self.instantiate(of, [], given, line)

    def _living(self, of: Class) -> list[Instance]:
        """Its instances, less those that were made on a path that then raised."""
        return [each for each, alive in self._instances.get(of, []) if alive.value is not UNSET]

    def define(self, node: Definition) -> Function:
        function = super().define(node)
        part = self.outline.parts.get(node)
        if not (part and part.replaced):
            self._functions[node] = function
        return function

    def apply(
        self,
        callee: Value,
        args: list[Value],
        keywords: dict[str, Value],
        line: int,
        used: bool = True,
    ) -> Value:
        if isinstance(callee, Partial):
            self._partials.pop(callee, None)
        result = super().apply(callee, args, keywords, line, used)
        if name_of(callee) == "functools.partial" and isinstance(result, Partial):
            self._partials[result] = line
        elif isinstance(callee, Unknown | Method) and args[1:] and isinstance(args[0], Function):
            # Such as `checkpoint(f, x, 3)`, which calls its first argument with the others.
            self.maybe(Unknown(line), partial(self.apply, args[0], args[1:], keywords, line))
        return result

    def created(self, instance: Instance) -> None:
        self.memory.write(alive := Cell(), None, 0)
        for each in instance.of.lineage():
            if len(self._instances.setdefault(each, [])) < _INSTANCES:
                self._instances[each].append((instance, alive))
        super().created(instance)

    def enter(self, function: Function, arguments: dict[str, Value], line: int) -> Value:
        node, first = function.node, next(iter(arguments.values()), None)
        outside, self._outside = self._outside, False
        self._entered |= {(node, None), (node, first if isinstance(first, Instance) else None)}
        if node in self.calls:
            self._record(function, arguments, None if outside else line)
        given_table = any(isinstance(value, List | tuple) for value in arguments.values())
        if (
            node not in self._leading
            and self._fruitless[node] >= _FRUITLESS_CALLS
            and not given_table
        ):
            return derived(line, arguments.values())
        if sum(frame.function.node is node for frame in self.frames) > 1:
            return Unknown(line, "calls a function within itself")
        result = super().enter(function, arguments, line)
        if (result is None or isinstance(result, Unknown)) and not self.source.has_effects(node):
            self._fruitless[node] += 1
        return result

    def _record(self, function: Function, arguments: dict[str, Value], line: int | None) -> None:
        calls, callers = self.calls[function.node], [frame.function.node for frame in self.frames]
        repeats = [call for call in calls if (call.line, call.callers) == (line, callers)]
        for call in repeats[1:]:  # the first turn of a loop may see another state than the rest
            pairs = zip(call.arguments.values(), arguments.values(), strict=False)
            if all(same(a, b) or type(a) is type(b) is Unknown for a, b in pairs):
                return
        if len(calls) == MAX_CALLS:
            many = Unknown(line or 1, f"is past the limit of {MAX_CALLS} different calls")
            arguments = dict.fromkeys(arguments, many)
        if len(calls) <= MAX_CALLS:
            state, shared = self.memory.since(0), (self.fields, self.stores)
            calls.append(Call(function, arguments, state, line, [*callers], *shared, self._dormant))

    def calling(
        self, node: ast.Call, callee: Value, args: list[Value], keywords: dict[str, Value]
    ) -> None:
        super().calling(node, callee, args, keywords)
        if (
            isinstance(callee, Method)
            and isinstance(callee.owner, Unknown)
            and (args[1:] or keywords)
        ):
            for part in self.outline.named.get(callee.name, ()):  # it may be the file's own method
                method = self._functions.get(part.node) if part.node in self.calls else None  # type: ignore[arg-type]
                if method and method.owner:
                    instance = next(iter(self._living(method.owner)), callee.owner)
                    given = args if "staticmethod" in method.decorators else [instance, *args]
                    path = partial(self.apply, method, given, keywords, node.lineno)
                    self.maybe(callee.owner, path)

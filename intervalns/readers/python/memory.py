"""The state of a program, which can be rewound, and what is left of it after a doubtful branch."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from intervalns.graph.nodes import Node
from intervalns.readers.python.objects import (
    UNSET,
    Cell,
    Class,
    Dict,
    Function,
    Instance,
    List,
    Scope,
)
from intervalns.readers.python.tensors import (
    WIDTH,
    Constants,
    Diagonal,
    Framework,
    Tensor,
    dtype_of,
)
from intervalns.readers.python.unknowns import (
    Imported,
    Inexact,
    MadeFrom,
    NotFollowed,
    held,
    inherited,
    some,
)
from intervalns.readers.tables.values import Budget, Unknown, Value, is_passed

State = dict[Cell, tuple[Value, int]]
"""The values of some cells, each with its line."""

Outcome = tuple[State, Value]

_SEQUENCES_HELD = 4
"""Past this, an unknown value holds one sequence with the items of them all."""


class Stop(Exception):
    """A path through the code ends: it jumps elsewhere, or it raises on the line `raised`."""

    def __init__(self, raised: int | None = None) -> None:
        self.raised = raised


class Memory:
    """Every write goes through here and is logged. `tracing` is set once there is an input."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.log: list[tuple[Cell, Value, int]] = []
        self.tracing = False
        self.narrowed: set[int] = set()
        """The lines that choose a dtype at run time, where the narrowest was taken."""

    def write(self, cell: Cell, value: Value, line: int) -> None:
        self.log.append((cell, cell.value, cell.line))
        cell.value, cell.line = value, line

    def new_list(self, items: Iterable[Value], line: int) -> List:
        self.write(made := List(), tuple(items), line)
        return made

    def new_dict(
        self, entries: dict[Value, Value], line: int, lines: Mapping[Value, int] = {}
    ) -> Dict:
        self.budget.spend(len(entries) // 4)
        self.write(made := Dict(lines, group=False), entries, line)
        return made

    def new_tensor(self, node: Node, framework: Framework) -> Tensor:
        self.write(memory := Cell(), node, node.line)
        return Tensor(memory, node.shape, node.dtype, framework)

    def new_record(self, values: dict[str, Value], line: int, of: Class | None = None) -> Instance:
        record = Instance(of.name if of else "", of=of or Class(""))
        for name, value in values.items():
            self.write(record.cell(name), value, line)
        return record

    def since(self, mark: int) -> State:
        """The cells written since the log had that length."""
        self.budget.spend((len(self.log) - mark) // 16)
        return {cell: (cell.value, cell.line) for cell, _, _ in self.log[mark:]}

    def rewind(self, mark: int) -> None:
        for cell, value, line in reversed(self.log[mark:]):
            cell.value, cell.line = value, line
        del self.log[mark:]

    def restore(self, state: State) -> None:
        self.log.clear()
        for cell, (value, line) in state.items():
            cell.value, cell.line = value, line

    def fork(self, doubt: Unknown, *paths: Callable[[], Value]) -> Value:
        """Take each path from the present state, and keep what those that go on agree about."""
        mark, outcomes, stops = len(self.log), [], []
        for path in paths:
            try:
                result = path()
                outcomes.append((self.since(mark), result))
            except Stop as stop:
                if stop.raised and self.tracing and doubt.cause == "data":
                    raise NotFollowed(doubt) from None
                stops.append(stop)
            self.rewind(mark)
        if not outcomes:
            raise min(stops, key=lambda stop: stop.raised or 0)
        return self.merge(mark, outcomes, doubt)

    def merge(self, mark: int, outcomes: Sequence[Outcome], doubt: Unknown) -> Value:
        """Go on from any one of these outcomes, which all started at the mark."""
        self.rewind(mark)
        choices: dict[Cell, list[Value]] = {}
        lines = {cell: line for state, _ in outcomes for cell, (_, line) in state.items()}
        for cell, line in lines.items():
            values = [state[cell][0] if cell in state else cell.value for state, _ in outcomes]
            values = [value for value in values if value is not UNSET] or [UNSET]
            self.write(cell, values[0], line)
            if len(values) > 1:
                choices[cell] = values
        for cell, values in choices.items():
            cell.value = self.either(values, doubt)
        return self.either([result for _, result in outcomes], doubt)

    def either(self, values: Sequence[Value], doubt: Unknown) -> Value:
        """One of several values."""
        first = values[0]
        self.budget.spend()
        if all(same(first, value) for value in values[1:]):
            return first
        if all(type(value) is dict for value in values):
            keys = {key: None for value in values for key in value}
            return {key: self.either([v.get(key, doubt) for v in values], doubt) for key in keys}
        if doubt.cause == "branch" and (narrowest := _narrowest(values)):
            self.narrowed.add(doubt.line)
            return narrowest
        holds = held(values)
        self.budget.spend(len(holds) // 8)
        if len(sequences := [each for each in holds if isinstance(each, tuple)]) > _SEQUENCES_HELD:
            others = (each for each in holds if not isinstance(each, tuple))
            holds = (*others, some(item for each in sequences for item in each))
        if doubt.cause == "branch" and all(map(_is_dtype, values)):
            return replace(doubt, holds=holds, passed=False, cause="dtype")
        unknown = [v for v in values if isinstance(v, Unknown) and not isinstance(v, Imported)]
        if len(unknown) == len(values) or (self.tracing and not all(map(is_passed, unknown))):
            blamed = min(unknown, key=lambda each: (not each.cause, each.passed))
            return Unknown(blamed.line, blamed.reason, holds, blamed.passed, inherited(blamed))
        # A switch that a caller's value sets is the caller's choice too.
        switch = all(v is None or isinstance(v, bool) or is_passed(v) for v in values)
        return replace(doubt, holds=holds, passed=doubt.passed and switch)

    def contents(self, value: Value, key: Value = None) -> tuple[Value, ...]:
        """What an item of a value may be; of a dict, the item under that key, if one is given."""
        items: list[Value] = []
        for whole in held([value]):
            for part in held([whole.value]) if isinstance(whole, List | Dict) else [whole]:
                if isinstance(part, dict):
                    items += [part.get(key)] if isinstance(key, str) else part.values()
                elif isinstance(part, tuple | Tensor | Constants) and not isinstance(key, str):
                    items += part if isinstance(part, tuple) else [part]
        self.budget.spend(len(items) // 8)
        return tuple(item for item in held(items) if not isinstance(item, MadeFrom))

    def spoil(
        self, target: Value, line: int, added: Sequence[Value] = (), reason: str = ""
    ) -> None:
        """Give up on a value that a line may change in place, perhaps by putting others into it."""
        changed = Unknown(line, reason or "may change it in place")
        if isinstance(target, Unknown) and target.cause == "count":
            changed = replace(target, holds=())
        for part in held([target]):
            if isinstance(part, Diagonal):
                part = part.matrix
            if isinstance(part, Dict):
                self.write(part, replace(changed, holds=held([part.value, some(added)])), line)
            elif isinstance(part, List):
                items = [
                    *self.contents(part),
                    *added,
                    *(x for a in added for x in self.contents(a)),
                ]
                self.write(part, replace(changed, holds=(some(items),)), line)
            elif isinstance(part, Tensor | Constants):
                self.write(part.memory, changed, line)

    def forget(self, scope: Scope, line: int, reason: str) -> None:
        """Give up on a scope's variables, except its functions, classes and imports."""
        self.budget.spend(len(scope.cells))
        for cell in scope.cells.values():
            if cell.value is not UNSET and not isinstance(cell.value, Function | Class | Imported):
                self.write(cell, Unknown(line, reason, held([cell.value])), cell.line)

    def within(self, value: Value) -> Iterator[Value]:
        """The value, and all that it may be or contain."""
        stack, seen = [value], set()
        while stack:
            if id(value := stack.pop()) in seen:
                continue
            seen.add(id(value))
            yield value
            parts: Sequence[Value] = ()
            if isinstance(value, List | Dict):
                parts = [value.value]
            elif isinstance(value, Unknown):
                parts = value.holds
            elif isinstance(value, tuple | dict):
                parts = list(value.values()) if isinstance(value, dict) else value
            self.budget.spend(1 + len(parts) // 4)
            stack += [part for part in parts if not isinstance(part, int | Fraction | str)]


def same(one: Value, other: Value, depth: int = 0) -> bool:
    """Whether nothing can tell two values apart."""
    if one is other:
        return True
    if isinstance(one, int | Fraction | str | range):
        return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)
    if isinstance(one, Constants) and isinstance(other, Constants):
        return one.dtype == other.dtype and same(one.entries, other.entries, depth)
    if isinstance(one, Node) and isinstance(other, Node) and one.op in ("number", "cast"):
        alike = (one.op, one.dtype, one.value) == (other.op, other.dtype, other.value)
        return alike and not one.shape and same(one.operands, other.operands)
    if isinstance(one, Imported):
        return isinstance(other, Imported) and one.name == other.name
    if type(one) is tuple and type(other) is tuple and len(one) == len(other) and depth < 3:
        return all(same(a, b, depth + 1) for a, b in zip(one, other, strict=True))
    return False


def _is_dtype(value: Value) -> bool:
    return isinstance(value, Unknown) and (value.cause == "dtype" or bool(dtype_of(value)))


def _narrowest(values: Sequence[Value]) -> Tensor | None:
    """The array of the narrowest dtype, if all are casts of one array."""
    if not all(isinstance(value, Tensor) for value in values):
        return None
    try:
        nodes = [value.read() for value in values]
    except Inexact:
        return None
    narrowest: Tensor = min(values, key=lambda value: WIDTH[value.dtype])
    rivals = {value.dtype for value in values if WIDTH[value.dtype] == WIDTH[narrowest.dtype]}
    sources = {node.operands[0] if node.op == "cast" else node for node in nodes}
    sources -= {node for node in nodes if node.op == "cast"}
    return narrowest if len(sources) == 1 == len(rivals) else None

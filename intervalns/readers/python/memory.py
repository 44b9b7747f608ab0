"""The values of a program that can change, and what is left of them after a doubtful branch."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from intervalns.graph.nodes import Node, signature
from intervalns.model.doubts import Doubt, Place, Unreadable
from intervalns.operations.cells import UNSET, Cell, Journal, Version
from intervalns.operations.tensors import Storage, Tensor
from intervalns.readers.python.values import (
    Class,
    Dict,
    Entries,
    Function,
    Imported,
    Instance,
    Key,
    Keywords,
    List,
    MadeFrom,
    Scope,
    Stream,
    Unknown,
    Value,
    held,
    is_passed,
    most_telling,
    some,
    unknown,
)
from intervalns.readers.tables.budget import Budget

_SEQUENCES_HELD = 4
"""Past this, an unknown value holds one sequence with the items of them all."""


class Stop(Exception):
    """A path through the code ends: it jumps elsewhere, or it raises on the line `raised`."""

    def __init__(self, raised: Place | None = None) -> None:
        self.raised = raised


class Outcome(NamedTuple):
    """Where a path ends: the last write to each cell that it changed, and its result."""

    values: dict[Cell[Value], tuple[Value, Place]]
    arrays: dict[Storage, tuple[Node | Doubt, Place]]
    result: Value


class Memory(Journal):
    """`tracing` is set once there is an input."""

    def __init__(self, budget: Budget) -> None:
        super().__init__()
        self.budget, self.tracing = budget, False

    def new_list(self, items: Iterable[Value], at: Place) -> List:
        self.write(made := List(), tuple(items), at)
        return made

    def new_stream(self, items: Iterable[Value], at: Place) -> Stream:
        self.write(made := Stream(), tuple(items), at)
        return made

    def new_dict(
        self, entries: Entries | Keywords, at: Place, lines: Mapping[Key, int] = {}
    ) -> Dict:
        self.budget.spend(len(entries) // 4)
        self.write(made := Dict(lines, group=False), dict(entries.items()), at)
        return made

    def new_record(self, values: Keywords, at: Place, of: Class | None = None) -> Instance:
        record = Instance(of.name if of else "", of=of or Class(""))
        for name, value in values.items():
            self.write(record.cell(name), value, at)
        return record

    def changed(self, start: Version) -> dict[Cell[Any], object]:
        """The cells that were there at the start and have been written since, as they were."""
        first = {write.cell: write.before[0] for write in self.since(start)}
        return {cell: old for cell, old in first.items() if old is not UNSET}

    def outcome(self, start: Version, result: Value) -> Outcome:
        outcome, writes = Outcome({}, {}, result), self.since(start)
        self.budget.spend(len(writes) // 16)
        for cell in dict.fromkeys(write.cell for write in reversed(writes)):
            if isinstance(cell, Storage) and cell.value is not UNSET:
                outcome.arrays[cell] = cell.value, cell.place
            elif cell.value is not UNSET:
                outcome.values[cell] = cell.value, cell.place
        return outcome

    def fork(self, why: Unknown, *paths: Callable[[], Value]) -> Value:
        """Take each path from the present state, and keep what those that go on agree about."""
        start, outcomes, stops = self.now, [], []
        for path in paths:
            try:
                outcomes.append(self.outcome(start, path()))
            except Stop as stop:
                if stop.raised and self.tracing and why.of_matrix:
                    raise Unreadable(why.doubt) from None
                stops.append(stop)
            self.go_to(start)
        if not outcomes:
            raise min(stops, key=lambda stop: stop.raised is not None)
        return self.merge(start, outcomes, why)

    def merge(self, start: Version, outcomes: Sequence[Outcome], why: Unknown) -> Value:
        """Go on from any one of these outcomes, which all began at `start`."""
        self.go_to(start)
        for storage, (_, at) in {s: w for each in outcomes for s, w in each.arrays.items()}.items():
            contents = {each.arrays.get(storage, (storage.value,))[0] for each in outcomes}
            content, *others = (each for each in contents if each is not UNSET)
            self.write(storage, why.doubt if others else content, at)
        for cell, (_, at) in {c: w for each in outcomes for c, w in each.values.items()}.items():
            values = [each.values.get(cell, (cell.value,))[0] for each in outcomes]
            self.write(cell, self.either([each for each in values if each is not UNSET], why), at)
        return self.either([each.result for each in outcomes], why)

    def either(self, values: Sequence[Value], why: Unknown) -> Value:
        """One of several values."""
        if all(same(values[0], value) for value in values[1:]):
            return values[0]
        self.budget.spend()
        if len(dicts := [value for value in values if isinstance(value, dict)]) == len(values):
            keys = {key: None for entries in dicts for key in entries}
            return {key: self.either([each.get(key, why) for each in dicts], why) for key in keys}
        holds = held(values)
        self.budget.spend(len(holds) // 8)
        if len(sequences := [each for each in holds if isinstance(each, tuple)]) > _SEQUENCES_HELD:
            others = (each for each in holds if not isinstance(each, tuple))
            holds = (*others, some(item for each in sequences for item in each))
        unknowns = [value for value in values if type(value) is Unknown]
        if len(unknowns) == len(values) or (self.tracing and not all(map(is_passed, unknowns))):
            return replace(most_telling(unknowns), holds=holds)
        # A switch that a caller's value sets is the caller's choice too.
        switch = all(v is None or isinstance(v, bool) or is_passed(v) for v in values)
        return Unknown(why.doubt, holds, why.passed and switch, why.of_matrix)

    def contents(self, value: Value, key: Value = None) -> tuple[Value, ...]:
        """What an item of a value may be; of a dict, the item under that key, if one is given."""
        items: list[Value] = []
        for whole in held([value]):
            for part in held([inside(whole)]) if isinstance(whole, List | Dict) else [whole]:
                if isinstance(part, dict):
                    items += [part.get(key)] if isinstance(key, str) else part.values()
                elif isinstance(part, tuple | Tensor) and not isinstance(key, str):
                    items += part if isinstance(part, tuple) else [part]
        self.budget.spend(len(items) // 8)
        return tuple(item for item in held(items) if not isinstance(item, MadeFrom))

    def spoil(
        self, target: Value, at: Place, added: Sequence[Value] = (), doubt: Doubt | None = None
    ) -> None:
        """Give up on a value that a line may change in place, perhaps by putting others into it."""
        if isinstance(target, Unknown) and target.doubt.code == "count":
            doubt = target.doubt
        doubt = doubt or Doubt("run-time", at, "may change it in place")
        for part in held([target]):
            if isinstance(part, Dict):
                self.write(part, Unknown(doubt, held([inside(part), some(added)])), at)
            elif isinstance(part, List):
                inner = (item for each in added for item in self.contents(each))
                items = some([*self.contents(part), *added, *inner])
                self.write(part, Unknown(doubt, (items,)), at)
            elif isinstance(part, Tensor):
                self.write(part.storage, doubt, at)

    def forget(self, scope: Scope, at: Place, cause: str = "may replace it") -> None:
        """Give up on a scope's variables, except its functions, classes and imports."""
        self.budget.spend(len(scope.cells))
        for name, value in scope.values().items():
            if not isinstance(value, Function | Class | Imported):
                cell = scope.cell(name)
                self.write(cell, replace(unknown(at, cause), holds=held([value])), cell.place)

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
                parts = [inside(value)]
            elif isinstance(value, Unknown):
                parts = value.holds
            elif isinstance(value, Instance) and not value.of.name:  # a plain record
                parts = list(value.values().values())
            elif isinstance(value, tuple | dict):
                parts = list(value.values()) if isinstance(value, dict) else value
            self.budget.spend(1 + len(parts) // 4)
            stack += [part for part in parts if not isinstance(part, int | Fraction | str)]


def inside(container: List | Dict) -> Value:
    """Its items or entries. One that was made on a path that was left has none."""
    return () if container.value is UNSET else container.value


def same(one: object, other: object, depth: int = 0) -> bool:
    """Whether nothing can tell two values apart."""
    if one is other:
        return True
    if isinstance(one, int | Fraction | str | range):
        return isinstance(one, bool) == isinstance(other, bool) and one == other
    if isinstance(one, Tensor) and isinstance(other, Tensor):
        left, right = entries_of(one), entries_of(other)
        are_fixed = left and right and not left.of_input and left.shape == right.shape
        return bool(left and right and are_fixed and signature(left) == signature(right))
    if isinstance(one, Imported):
        return isinstance(other, Imported) and one.name == other.name
    if type(one) is tuple and type(other) is tuple and len(one) == len(other) and depth < 3:
        return all(same(a, b, depth + 1) for a, b in zip(one, other, strict=True))
    return False


def entries_of(array: Tensor) -> Node | None:
    try:
        return array.read() if isinstance(array.storage.value, Node) else None
    except Unreadable:
        return None

"""Variables, attributes, settings and branches: what the interpreter's layers stand on."""

from collections.abc import Callable, Iterable, Sequence

from intervalns.graph.nodes import Refuses
from intervalns.readers.python import arrays, operators
from intervalns.readers.python.library import USUAL_IMPORTS
from intervalns.readers.python.memory import Memory
from intervalns.readers.python.objects import (
    UNSET,
    Class,
    Dict,
    Function,
    Instance,
    List,
    Method,
    Partial,
    Scope,
    Super,
    as_default,
)
from intervalns.readers.python.tensors import Constants, Tensor
from intervalns.readers.python.unknowns import (
    Imported,
    Inexact,
    Namespace,
    derived,
    failed,
    imported,
)
from intervalns.readers.tables.values import Unknown, Value, is_passed

_BRANCHES = "has a branch that the file alone does not decide"
_ON_DATA = "has a branch that depends on the numbers in the matrix"


class Names:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.scope = Scope("")
        self.declared: dict[str, Scope] = {}
        """The scopes of the names that the current function calls `global` or `nonlocal`."""
        self.doubt, self.doubtful = Unknown(1), False
        """Why the current path may not be taken, and whether that is so."""
        self.fields = Scope("fields")
        """By name, what the file gives to the fields of its configurations."""
        self.stores = Scope("")
        """By name, what is stored under a key or an attribute of some unknown object."""

    def apply(
        self, callee: Value, args: list[Value], keywords: dict[str, Value], line: int
    ) -> Value:
        raise NotImplementedError

    def not_followed(
        self, error: Exception, line: int, sources: Iterable[Value], holds: Iterable[Value]
    ) -> Unknown:
        """The result of a failed operation. Only on a real input does a refusal mean anything."""
        if isinstance(error, Refuses) and self.memory.tracing:
            raise error
        return failed(line, error if isinstance(error, Inexact) else Inexact(), sources, holds)

    def truth(self, value: Value, line: int) -> bool | Unknown:
        try:
            return operators.truth(value)
        except Inexact as error:
            return failed(line, error, [value], [])

    def branch(
        self, test: Value, line: int, yes: Callable[[], Value], no: Callable[[], Value]
    ) -> Value:
        truth = self.truth(test, line)
        if not isinstance(truth, Unknown):
            return yes() if truth else no()
        if truth.cause == "data":
            return self.fork(Unknown(line, _ON_DATA, cause="data"), yes, no)
        return self.fork(Unknown(line, _BRANCHES, (), truth.passed, "branch"), yes, no)

    def fork(self, doubt: Unknown, *paths: Callable[[], Value]) -> Value:
        outer, self.doubt, self.doubtful = (self.doubt, self.doubtful), doubt, True
        try:
            return self.memory.fork(doubt, *paths)
        finally:
            self.doubt, self.doubtful = outer

    def maybe(self, doubt: Unknown, path: Callable[[], Value]) -> None:
        """Take a path for what it may change."""
        self.fork(doubt, lambda: None, path)

    def variable(self, name: str, line: int) -> Value:
        if cell := self.scope.find(name):
            return cell.value
        if name == "__name__":
            return "__main__"
        reason = f"uses {name[:60]}, which the file does not define"
        return Imported(line, reason, name=USUAL_IMPORTS.get(name, name))

    def bind(self, name: str, value: Value, line: int) -> None:
        self.memory.write(self.declared.get(name, self.scope).cell(name), value, line)

    def attribute(self, owner: Value, name: str, line: int) -> Value:
        if isinstance(owner, Unknown) and isinstance(stored := self.stores.get(name), List | Dict):
            return derived(line, [], [stored])
        if isinstance(owner, Imported):
            return imported(f"{owner.name}.{name}"[:200], line)
        if isinstance(owner, Unknown):
            if owner.passed and (field := self.fields.get(name)) is not UNSET:
                return as_default(field, self.fields.cell(name).line)
            values = [each.get(name) for each in owner.holds if isinstance(each, Scope)]
            views = [each for each in owner.holds if isinstance(each, Tensor | Constants)]
            return derived(line, [owner], [v for v in values if v is not UNSET] + views)
        if isinstance(owner, Tensor | Constants):
            try:
                return arrays.attribute(owner, name, self.memory, line)
            except (Inexact, Refuses) as error:
                return self.not_followed(error, line, [], [owner])
        if isinstance(owner, Super):
            start = owner.instance.of.lineage().index(owner.within) + 1
            member = owner.instance.of.member(name, start)
            return Method(owner, name) if member is UNSET else self._bound(member, owner.instance)
        if not isinstance(owner, Scope):
            return Method(owner, name)
        value = owner.member(name) if isinstance(owner, Class) else owner.get(name)
        if isinstance(owner, Instance) and value is UNSET:
            value = self._bound(owner.of.member(name), owner)
        elif isinstance(value, Function) and "classmethod" in value.decorators:
            value = Partial(value, (owner,))
        return self._or_stored(value, name, line)

    def _bound(self, member: Value, instance: Instance) -> Value:
        if not isinstance(member, Function) or "staticmethod" in member.decorators:
            return member
        if any(decorator.endswith("property") for decorator in member.decorators):
            return self.apply(member, [instance], {}, member.node.lineno)
        return Partial(member, (instance.of if "classmethod" in member.decorators else instance,))

    def _or_stored(self, value: Value, name: str, line: int) -> Value:
        """A value, unless some line may have replaced it through an object that is not known."""
        values = [each for each in (value, self.stores.get(name)) if each is not UNSET]
        if not values:
            return Unknown(line, f"uses {name}, which the file does not set", passed=True)
        if len(values) == 1:
            return values[0]
        return self.memory.either(values, Unknown(self.stores.cell(name).line, "may replace it"))

    def setting(self, group: Dict, key: str, line: int) -> Value:
        """An entry of an optimizer's parameter group."""
        return self._or_stored(operators.entries(group).get(key, UNSET), key, line)

    def set_attribute(self, owner: Value, name: str, value: Value, line: int) -> None:
        if isinstance(owner, Scope):
            cell = owner.cell(name)
            if isinstance(owner, Instance) and cell.value is UNSET:
                cell.value = owner.of.member(name)  # what it is if a branch skips this line
            self.memory.write(cell, value, line)
        elif isinstance(owner, Tensor):
            self.memory.spoil(owner, line)
        else:
            self.store_anywhere(name, value, line)

    def change(
        self, target: Value, line: int, added: Sequence[Value] = (), reason: str = ""
    ) -> None:
        """A line may change a value in place, in a way that is not followed."""
        if isinstance(target, Namespace):
            self.memory.forget(target.holds[0], line, "may replace it")
        self.memory.spoil(target, line, added, reason)

    def store_anywhere(self, name: str, value: Value, line: int) -> None:
        self.gather(self.stores, name, value, line)

    def gather(self, scope: Scope, name: str, value: Value, line: int) -> None:
        """Add one more value that a name may have, unless it is only handed on."""
        if is_passed(value):
            return
        cell = scope.cell(name)
        if cell.value is not UNSET:
            doubt = Unknown(line, f"gives {name} another value than line {cell.line} does")
            value, line = self.memory.either([cell.value, value], doubt), cell.line
        self.memory.write(cell, value, line)

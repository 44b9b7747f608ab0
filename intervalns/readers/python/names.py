"""Variables, attributes and items: reading them, and writing them."""

from collections.abc import Sequence
from functools import partial

from intervalns.model.doubts import Doubt, Place, Unreadable
from intervalns.operations.cells import UNSET, Unset
from intervalns.operations.tensors import Tensor
from intervalns.readers.python import arrays, containers, operators, switches
from intervalns.readers.python.state import FAILURES, Call, State
from intervalns.readers.python.values import (
    Class,
    Dict,
    Function,
    Imported,
    Instance,
    List,
    Method,
    Namespace,
    Partial,
    Scope,
    Slice,
    Super,
    Unknown,
    Value,
    as_default,
    derived,
    imported,
    is_passed,
    name_of,
    some,
    unknown,
)

USUAL_IMPORTS = {
    "np": "numpy",
    "jnp": "jax.numpy",
    "mx": "mlx.core",
    "F": "torch.nn.functional",
    "array": "numpy.array",
    "tensor": "torch.tensor",
    "partial": "functools.partial",
}
"""What these names mean in a snippet that leaves out its imports."""


def variable(state: State, name: str, at: Place) -> Value:
    if (value := state.scope.find(name)) is not UNSET:
        return value
    if name == "__name__":
        return "__main__"
    doubt = Doubt("run-time", at, f"uses {name[:60]}, which the file does not define")
    return Imported(doubt, name=USUAL_IMPORTS.get(name, name))


def bind(state: State, name: str, value: Value, at: Place) -> None:
    state.memory.write(state.declared.get(name, state.scope).cell(name), value, at)


def attribute(state: State, owner: Value, name: str, at: Place) -> Value:
    match owner:
        case Unknown() if isinstance(stored := state.stores.get(name), List | Dict):
            return derived(at, [], [stored])
        case Imported(name="device") if name == "type":
            return state.way.device
        case Imported():
            return imported(f"{owner.name}.{name}"[:200], at)
        case Unknown():
            if owner.passed and (field := state.fields.get(name)) is not UNSET:
                return as_default(field, state.fields.cell(name).place)
            values = [each.get(name) for each in owner.holds if isinstance(each, Scope)]
            views = [each for each in owner.holds if isinstance(each, Tensor)]
            return derived(at, [owner], [*(v for v in values if v is not UNSET), *views])
        case Tensor():
            try:
                return arrays.attribute(state, owner, name, at)
            except FAILURES as error:
                return state.not_followed(error, at, [owner], [owner])
        case Super(instance, within):
            member = instance.of.member(name, instance.of.lineage().index(within) + 1)
            return Method(owner, name) if member is UNSET else _bound(state, member, instance)
        case Instance() if owner.get(name) is UNSET and (own := owner.of.member(name)) is not UNSET:
            return _or_stored(state, _bound(state, own, owner), name, at)
        case Scope():
            value = owner.member(name) if isinstance(owner, Class) else owner.get(name)
            if isinstance(value, Function) and "classmethod" in value.decorators:
                value = Partial(value, (owner,))
            return _or_stored(state, value, name, at)
    return Method(owner, name)


def _bound(state: State, member: Value, instance: Instance) -> Value:
    if not isinstance(member, Function) or "staticmethod" in member.decorators:
        return member
    if any(decorator.endswith("property") for decorator in member.decorators):
        return state.apply(Call(member, [instance], {}, member.place))
    return Partial(member, (instance.of if "classmethod" in member.decorators else instance,))


def _or_stored(state: State, value: Value | Unset, name: str, at: Place) -> Value:
    """A value, unless some line may have replaced it through an object that is not known."""
    values = [each for each in (value, state.stores.get(name)) if each is not UNSET]
    if not values:
        return unknown(at, f"uses {name}, which the file does not set", passed=True)
    if len(values) == 1:
        return values[0]
    return state.memory.either(values, unknown(state.stores.cell(name).place, "may replace it"))


def setting(state: State, group: Dict, key: str, at: Place) -> Value:
    """An entry of an optimizer's parameter group."""
    return _or_stored(state, operators.entries(group).get(key, UNSET), key, at)


def set_attribute(state: State, owner: Value, name: str, value: Value, at: Place) -> None:
    if isinstance(owner, Scope):
        cell = owner.cell(name)
        if isinstance(owner, Instance) and cell.value is UNSET:
            cell.value = owner.of.member(name)  # what it is if a branch skips this line
        state.memory.write(cell, value, at)
    elif isinstance(owner, Tensor):
        if name == "data":
            set_item(state, owner, ..., value, at)
        elif name not in ("grad", "requires_grad"):
            state.memory.spoil(owner, at)
    elif arrays.package_of(state, name_of(owner)):
        switches.assign(state, f"{name_of(owner)}.{name}", value, at)
    else:
        gather(state, state.stores, name, value, at)


def item(state: State, owner: Value, key: Value, at: Place) -> Value:
    if isinstance(owner, Function):  # Triton's `kernel[grid]`
        return unknown(at, "launches a custom kernel", "operation")
    try:
        if isinstance(owner, Tensor):
            return arrays.apply(state, "[]", [owner, key], at)
        if isinstance(owner, Dict) and owner.group and isinstance(key, str):
            return setting(state, owner, key, at)
        if isinstance(owner, Dict) and owner.factory:
            default = state.apply(Call(owner.factory, [], {}, at))
            if not containers.is_key(operators.as_key(key)):
                state.memory.spoil(owner, at, [default])
            return containers.dict_method(owner, "setdefault", [key, default], state.memory, at)
        return containers.item(owner, key, state.memory, at)
    except FAILURES as error:
        items = state.memory.contents(owner, key)
        if not isinstance(key, Slice):
            return state.not_followed(error, at, [owner, key], items)
        views = [each for each in items if isinstance(each, Tensor)]
        operands = [owner, key.start, key.stop, key.step]
        return state.not_followed(error, at, operands, [some(items), *views])


def set_item(state: State, owner: Value, key: Value, value: Value, at: Place) -> None:
    try:
        if isinstance(owner, Tensor):
            arrays.apply(state, "[]=", [owner, key, value], at)
        else:
            containers.set_item(owner, key, value, state.memory, at)
    except FAILURES as error:
        if isinstance(owner, Namespace) or not (
            isinstance(owner, Unknown) and isinstance(key, str)
        ):
            change(
                state, owner, at, [value], error.doubt if isinstance(error, Unreadable) else None
            )
            return
        gather(state, state.stores, key, value, at)
        for each in owner.holds:
            if isinstance(each, Dict):
                path = partial(set_item, state, each, key, value, at)
                state.maybe(unknown(at, "may replace it"), path)


def change(
    state: State, target: Value, at: Place, added: Sequence[Value] = (), doubt: Doubt | None = None
) -> None:
    """A line may change a value in place, in a way that is not followed."""
    if isinstance(target, Namespace) and isinstance(scope := target.holds[0], Scope):
        state.memory.forget(scope, at)
    state.memory.spoil(target, at, added, doubt)


def gather(state: State, scope: Scope, name: str, value: Value, at: Place) -> None:
    """Add one more value that a name may have, unless it is only handed on."""
    if is_passed(value):
        return
    cell = scope.cell(name)
    if cell.value is not UNSET:
        why = unknown(at, f"gives {name} another value than {cell.place} does")
        value, at = state.memory.either([cell.value, value], why), cell.place
    state.memory.write(cell, value, at)

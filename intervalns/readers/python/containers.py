"""Items and slices of sequences and dicts, and the methods of lists, dicts and strings."""

from typing import TypeGuard

from intervalns.model.doubts import Place
from intervalns.readers.python.memory import Memory, inside
from intervalns.readers.python.operators import as_key, entries, limited, listed
from intervalns.readers.python.values import (
    Dict,
    Inexact,
    Key,
    List,
    Slice,
    Value,
    WeightName,
    uncounted,
)


def is_key(value: Value) -> TypeGuard[Key]:
    if type(value) is tuple:
        return all(map(is_key, value))
    return value is None or isinstance(value, int | str)


def _position(index: Value, length: int) -> int:
    index = index.index if isinstance(index, WeightName) else index
    if not isinstance(index, int):
        raise Inexact(index)
    if not -length <= index < length:
        raise Inexact(cause=f"takes an item past the end of a sequence of {length}")
    return index


def known_slice(index: Slice) -> slice:
    ends = index.start, index.stop, index.step
    if all(end is None or isinstance(end, int) for end in ends) and index.step != 0:
        return slice(*ends)
    raise uncounted(index.stop) if index.start in (None, 0) and index.step is None else Inexact


def item(owner: Value, index: Value, memory: Memory, at: Place) -> Value:
    if isinstance(owner, Dict):
        if not is_key(index := as_key(index)) or index not in entries(owner):
            raise Inexact
        return entries(owner)[index]
    content = inside(owner) if isinstance(owner, List) else owner
    items = content if isinstance(content, tuple | str) else listed(owner, memory)
    if not isinstance(index, Slice):
        return items[_position(index, len(items))]
    part = items[known_slice(index)]
    memory.budget.spend(len(part) // 8)
    return memory.new_list(part, at) if isinstance(owner, List) else part


def set_item(owner: Value, index: Value, value: Value, memory: Memory, at: Place) -> None:
    if isinstance(owner, Dict) and is_key(index := as_key(index)):
        memory.budget.spend(len(entries(owner)) // 8)
        memory.write(owner, entries(owner) | {index: value}, at)
        owner.lines[index] = at.line
    elif isinstance(owner, List) and isinstance(index, int | WeightName):
        items = list(listed(owner, memory))
        items[_position(index, len(items))] = value
        memory.write(owner, tuple(items), at)
    else:
        raise Inexact


def list_method(owner: List, name: str, args: list[Value], memory: Memory, at: Place) -> Value:
    items, result = list(listed(owner, memory)), None
    match name, args:
        case "copy", []:
            return memory.new_list(items, at)
        case "append", [new]:
            items.append(new)
        case "extend", [more]:
            items += listed(more, memory)
        case "insert", [int(index), new] if abs(index) <= len(items):
            items.insert(index, new)
        case "reverse", []:
            items.reverse()
        case "pop", [] | [_]:
            result = items.pop(_position(args[0] if args else -1, len(items)))
        case _:
            raise Inexact
    limited(len(items), memory.budget)
    memory.write(owner, tuple(items), at)
    return result


def dict_method(owner: Dict, name: str, args: list[Value], memory: Memory, at: Place) -> Value:
    known = entries(owner)
    memory.budget.spend(len(known) // 8)
    match name, args:
        case "copy", []:
            return memory.new_dict(known, at, owner.lines)
        case "keys" | "values" | "items", []:
            return tuple(getattr(known, name)())
        case "update", [other]:
            memory.write(owner, known | entries(other), at)
            return None
        case "get" | "setdefault" | "pop", [given, *default] if is_key(key := as_key(given)):
            result = known.get(key, default[0] if default else None)
            if name == "setdefault":
                memory.write(owner, known | {key: result}, at)
            elif name == "pop":
                memory.write(owner, {k: v for k, v in known.items() if k != key}, at)
            return result
    raise Inexact


def text_method(owner: str, name: str, args: list[Value]) -> Value:
    match name, args:
        case "lower" | "upper" | "strip", []:
            return str(getattr(owner, name)())
        case "startswith" | "endswith", [str(part)]:
            return bool(getattr(owner, name)(part))
    raise Inexact

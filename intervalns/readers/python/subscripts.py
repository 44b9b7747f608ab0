"""Items and slices of sequences and dicts, and the methods of lists, dicts and strings."""

from intervalns.readers.python.memory import Memory
from intervalns.readers.python.objects import Dict, List
from intervalns.readers.python.operators import entries, limited, listed
from intervalns.readers.python.tensors import Constants
from intervalns.readers.python.unknowns import Inexact, uncounted
from intervalns.readers.tables.values import Unknown, Value


def is_key(value: Value) -> bool:
    return value is None or isinstance(value, int | str)


def _checked(index: Value, length: int) -> int | slice:
    if isinstance(index, slice):
        ends = index.start, index.stop, index.step
        if all(end is None or isinstance(end, int) for end in ends) and index.step != 0:
            return index
        if index.start in (None, 0) and index.step is None:
            raise uncounted(index.stop)
        raise Inexact
    if not isinstance(index, int):
        raise Inexact(index if isinstance(index, Unknown) else None)
    if not -length <= index < length:
        raise Inexact(f"takes an item past the end of a sequence of {length}")
    return index


def item(owner: Value, index: Value, memory: Memory, line: int) -> Value:
    if isinstance(owner, Dict):
        if not is_key(index) or index not in entries(owner):
            raise Inexact
        return entries(owner)[index]
    if isinstance(owner, Constants):
        return owner.part(_entries_at(owner.read(), index if type(index) is tuple else (index,)))
    items = owner.value if isinstance(owner, List) else owner
    if not isinstance(items, tuple | str):
        items = listed(owner, memory.budget)
    part = items[_checked(index, len(items))]
    if isinstance(index, slice):
        memory.budget.spend(len(part) // 8)
        return memory.new_list(part, line) if isinstance(owner, List) else part
    return part


def _entries_at(nested: Value, indices: tuple[Value, ...]) -> Value:
    if not indices:
        return nested
    if not isinstance(nested, tuple):
        raise Inexact
    part = nested[_checked(indices[0], len(nested))]
    if isinstance(indices[0], slice):
        return tuple(_entries_at(each, indices[1:]) for each in part)
    return _entries_at(part, indices[1:])


def set_item(owner: Value, index: Value, value: Value, memory: Memory, line: int) -> None:
    if isinstance(owner, Dict) and is_key(index):
        memory.budget.spend(len(entries(owner)) // 8)
        memory.write(owner, entries(owner) | {index: value}, line)
        owner.lines[index] = line
    elif isinstance(owner, List) and isinstance(index, int):
        items = list(listed(owner, memory.budget))
        items[_checked(index, len(items))] = value
        memory.write(owner, tuple(items), line)
    else:
        raise Inexact


def list_method(owner: List, name: str, args: list[Value], memory: Memory, line: int) -> Value:
    items, result = list(listed(owner, memory.budget)), None
    match name, args:
        case "copy", []:
            return memory.new_list(items, line)
        case "append", [new]:
            items.append(new)
        case "extend", [more]:
            items += listed(more, memory.budget)
        case "insert", [int(index), new] if abs(index) <= len(items):
            items.insert(index, new)
        case "reverse", []:
            items.reverse()
        case "pop", [] | [int()]:
            index = args[0] if args else -1
            _checked(index, len(items))
            result = items.pop(index)
        case _:
            raise Inexact
    limited(len(items), memory.budget)
    memory.write(owner, tuple(items), line)
    return result


def dict_method(owner: Dict, name: str, args: list[Value], memory: Memory, line: int) -> Value:
    known = entries(owner)
    memory.budget.spend(len(known) // 8)
    match name, args:
        case "copy", []:
            return memory.new_dict(known, line, owner.lines)
        case "keys" | "values" | "items", []:
            return tuple(getattr(known, name)())
        case "update", [other]:
            memory.write(owner, known | entries(other), line)
            return None
        case "get" | "setdefault" | "pop", [key] | [key, _] if is_key(key):
            result = known.get(key, args[1] if args[1:] else None)
            if name == "setdefault":
                memory.write(owner, known | {key: result}, line)
            elif name == "pop":
                memory.write(owner, {k: v for k, v in known.items() if k != key}, line)
            return result
    raise Inexact


def text_method(owner: str, name: str, args: list[Value]) -> Value:
    match name, args:
        case "lower" | "upper" | "strip", []:
            return getattr(owner, name)()
        case "startswith" | "endswith", [str(part)]:
            return getattr(owner, name)(part)
    raise Inexact

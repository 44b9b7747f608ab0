"""A torch optimizer's attributes: what they say of each parameter, and a copy for only a few."""

import ast
import copy
import importlib
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import cache
from typing import Any

from intervalns.model.doubts import Place, unreadable
from intervalns.readers.paths import MANY_CALLS

torch: Any = importlib.import_module("torch")

_SEQUENCES = list, tuple, set, frozenset
_TABLE = 100
"""The most entries of a tensor that is taken for a setting."""
_DEPTH = 9
"""Settings that are nested deeper are alike only if they are one object."""
_NUMBERED = 8
"""So many groups may be told apart by their position alone."""
_NOT_COPIED = re.compile(r"step|_opt_called|_optimizer_\w+_hooks")
"""A scheduler wraps `step`, and hooks are the user's own."""


def parameters(optimizer: Any) -> list[Any]:
    return [each for group in optimizer.param_groups for each in group["params"]]


def attributes(parameter: Any) -> dict[str, Any]:
    """Those that the user has given it, such as `lr_mul`."""
    return {name: value for name, value in vars(parameter).items() if not name.startswith("_")}


def _is_own(value: object) -> bool:
    """Whether it is an object that may hold settings or state, unlike a model or a device mesh."""
    is_plain = hasattr(value, "__dict__") and not callable(value) and not inspect.ismodule(value)
    is_shared = type(value).__module__.startswith(("torch", "logging", "threading"))
    is_own = is_plain and not is_shared and not isinstance(value, Enum | int | float | str)
    return is_own or isinstance(value, torch.optim.Optimizer)


def holders(root: object) -> Iterator[Any]:
    """Each dict, sequence and object that the optimizer holds, once."""
    pending, seen = [root], set()
    while pending:
        if id(value := pending.pop()) in seen or isinstance(value, torch.Tensor):
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, _SEQUENCES):
            pending += value
        elif _is_own(value):
            pending.append(vars(value))
        else:
            continue
        yield value


def treatments(optimizer: Any) -> dict[int, list[object]]:
    """By a parameter's id, all that may set it apart: its group, its state, the lists it is in."""
    found: dict[int, list[object]] = {
        id(p): [_setting(attributes(p))] for p in parameters(optimizer)
    }
    aligned = parallel_lists(optimizer)
    has_names = any("param_names" in _source(each) for each in _own_classes(optimizer))
    unread = {id(group.get("param_names")) for group in optimizer.param_groups if not has_names}
    for items, owners in (pair for key, pair in aligned.items() if key not in unread):
        for each, item in zip(owners, items, strict=True):
            found[id(each)].append(_setting(item))
    for number, group in enumerate(optimizer.param_groups):
        own = _setting({k: v for k, v in group.items() if k != "params" and id(v) not in aligned})
        for each in group["params"]:
            found[id(each)] += own, min(number, _NUMBERED)
    groups = {id(group["params"]) for group in optimizer.param_groups}
    for place, holder in enumerate(holders(optimizer)):
        is_listing = isinstance(holder, (dict, *_SEQUENCES)) and id(holder) not in groups
        for key in holder if is_listing else ():
            if (own_list := found.get(key if type(key) is int else id(key))) is not None:
                own_list += place, _setting(holder[key]) if isinstance(holder, dict) else None
    return found


def parallel_lists(optimizer: Any) -> dict[int, tuple[Any, list[Any]]]:
    """By its id, each list with an item for each parameter of a group or of all, and those."""
    found: dict[int, tuple[Any, list[Any]]] = {}
    every = parameters(optimizer)
    in_groups = {id(x): group["params"] for group in optimizer.param_groups for x in group.values()}
    anywhere = every, *(group["params"] for group in optimizer.param_groups)
    for items in holders(optimizer):
        is_listing = type(items) in (list, tuple) and items is not optimizer.param_groups
        for owners in [in_groups[id(items)]] if id(items) in in_groups else anywhere:
            if is_listing and len(items) == len(owners) and all(map(_belongs_to, items, owners)):
                found.setdefault(id(items), (items, owners))
    return found


def _belongs_to(item: object, parameter: Any) -> bool:
    """Whether it can be a parameter's name, switch, shape or buffer."""
    if isinstance(item, torch.Tensor):
        return item.shape == parameter.shape and not isinstance(item, torch.nn.Parameter)
    return isinstance(item, str | bool | None | torch.Size)


def require_no_positions(optimizer: Any, home: Place) -> None:
    """A copy has its few parameters in other positions. Raises `Unreadable` if that may matter."""
    lengths = {len(parameters(optimizer)), *(len(x["params"]) for x in optimizer.param_groups)}
    settings = set(map(id, optimizer.defaults.values()))
    for each in holders(optimizer):
        fits = type(each) is list and len(each) in lengths and id(each) not in settings
        if fits and all(type(item) in (int, float) for item in each) and len(set(each)) > 1:
            raise unreadable("form", home, "keeps a list that may have each parameter's number")
    for source in map(_source, _own_classes(optimizer)):
        if any(map(_tests_position, ast.walk(ast.parse(source)))):
            raise unreadable("form", home, "is in a class that tests a parameter's position")


def may_be_periodic(optimizer: Any) -> bool:
    """Whether its code, or that of an optimizer within it, takes a remainder."""
    owners = (each for each in holders(optimizer) if isinstance(each, torch.optim.Optimizer))
    return any(" % " in _source(each) for owner in owners for each in _own_classes(owner))


def _own_classes(optimizer: Any) -> list[type]:
    return [each for each in type(optimizer).__mro__ if not is_torchs(each) and each is not object]


def is_torchs(kind: type) -> bool:
    return kind.__module__.startswith("torch.")


@cache
def _source(kind: type) -> str:
    """That of its methods, as far as it can be had."""
    sources = []
    for method in filter(inspect.isfunction, vars(kind).values()):
        with suppress(OSError, SyntaxError):
            sources.append(ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(method)))))
    return "\n".join(sources)


def _tests_position(node: ast.AST) -> bool:
    """Whether it is a loop over parameters that compares their index, other than with a rank."""
    match node:
        case ast.For(ast.Tuple([ast.Name(index), _]), ast.Call(ast.Name("enumerate"), [items])):
            tests = (ast.unparse(each) for each in ast.walk(node) if isinstance(each, ast.Compare))
            found = any(re.search(rf"\b{index}\b", x) and "rank" not in x for x in tests)
            return found and bool(re.search(r"param(?!_groups)", ast.unparse(items)))
    return False


def _setting(value: object, depth: int = _DEPTH) -> object:
    """What tells values apart. A buffer's entries do not."""
    if isinstance(value, torch.Tensor):
        is_number = value.numel() == 1 and type(value) is torch.Tensor and not value.is_meta
        return tuple(value.shape), value.dtype, is_number and value.item()
    if depth and (isinstance(value, dict) or _is_own(value)):
        fields = value if isinstance(value, dict) else vars(value)
        return type(value), _setting([*fields.items()], depth - 1)
    if depth and isinstance(value, _SEQUENCES):
        return tuple(_setting(each, depth - 1) for each in value)
    is_plain = isinstance(value, int | float | str | Enum | None)
    return value if is_plain else id(value)


def counts(optimizer: Any) -> dict[tuple[int, Any], float]:
    """Whatever may count its steps, by the id of the dict that holds it, and its key."""
    found = {}
    for holder in (each for each in holders(optimizer) if isinstance(each, dict)):
        for key, value in holder.items():
            if type(value) is int or (type(value) is torch.Tensor and value.numel() == 1):
                found[id(holder), key] = float(value)
    return found


def advance(optimizer: Any, before: dict[tuple[int, Any], float]) -> bool:
    """Raise each count that has risen by one many times more. False if there is none."""
    risen = [place for place, count in counts(optimizer).items() if count - 1 == before.get(place)]
    owners = {id(each): each for each in holders(optimizer)}
    for owner, key in risen:
        owners[owner][key] += MANY_CALLS
    return bool(risen)


class Copier:
    """Copies an optimizer with `new` parameters for a few, by their ids, and without the others.

    `blank` makes zeros in the place of a tensor, whose entries are not read.
    """

    def __init__(self, optimizer: Any, new: dict[int, Any], blank: Callable[[Any], Any]) -> None:
        self._new, self._blank, self._copies = new, blank, dict(new)
        self._dropped = {id(each) for each in parameters(optimizer)} - new.keys()
        self._parallel = parallel_lists(optimizer)
        own = (state for key, state in optimizer.state.items() if id(key) in new)
        self._states = {id(x) for state in own if isinstance(state, dict) for x in state.values()}
        self._states |= {id(x) for items, _ in self._parallel.values() for x in items}

    def _is_kept(self, value: object) -> bool:
        if isinstance(value, tuple) and any(id(each) in self._dropped for each in value):
            return any(id(each) in self._new for each in value)  # such as a weight and its buffer
        return (value if type(value) is int else id(value)) not in self._dropped

    def copied(self, value: Any) -> Any:
        if type(value) is int and value in self._new:
            return id(self._new[value])
        if id(value) not in self._copies:
            self._copies[id(value)] = self._made(value)
        return self._copies[id(value)]

    def _made(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):  # a count, a rate or a table keeps its numbers
            is_table = value.numel() <= _TABLE and id(value) not in self._states
            is_setting = (value.numel() == 1 or is_table) and not value.is_meta
            return value.detach().clone() if is_setting else self._blank(value)
        if inspect.ismethod(value):
            return value.__func__.__get__(self.copied(value.__self__))
        if isinstance(value, dict):
            return self._mapping(value)
        if isinstance(value, _SEQUENCES):
            _, owners = self._parallel.get(id(value), (value, value))
            pairs = zip(value, owners, strict=True)
            items = [self.copied(each) for each, owner in pairs if self._is_kept(owner)]
            return getattr(value, "_make", type(value))(items)
        if not _is_own(value):
            return value
        made = self._copies[id(value)] = object.__new__(type(value))
        for name, each in vars(value).items():
            if not _NOT_COPIED.fullmatch(name) or not (callable(each) or isinstance(each, dict)):
                vars(made)[name] = self.copied(each)
            elif isinstance(each, dict):
                vars(made)[name] = type(each)()
        return made

    def _mapping(self, value: dict[Any, Any]) -> dict[Any, Any]:
        made = self._copies[id(value)] = copy.copy(value)
        made.clear()
        for key, each in value.items():
            if self._is_kept(key):
                made[self.copied(key)] = self.copied(each)
        return made

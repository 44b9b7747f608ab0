"""Exact operators on numbers, strings and sequences. `Inexact` is raised for all the rest."""

import ast
import operator
from collections.abc import Callable
from fractions import Fraction
from itertools import chain, cycle, islice
from math import prod

from intervalns.graph.constants import constant
from intervalns.model.doubts import Place
from intervalns.model.exact import MAX_DIGITS, exact
from intervalns.model.schedule import MAX_ROWS
from intervalns.operations import layout
from intervalns.operations.cells import UNSET
from intervalns.operations.spellings import Name, dtype_named
from intervalns.operations.tensors import Scalar, Site, Tensor
from intervalns.readers.python.memory import Memory, inside, same
from intervalns.readers.python.values import (
    CALLABLES,
    Dict,
    Endless,
    Entries,
    Imported,
    Inexact,
    Instance,
    List,
    Stream,
    Unknown,
    Value,
    WeightName,
    name_of,
)
from intervalns.readers.tables.budget import Budget, bits

_MAX_BITS = MAX_DIGITS * 3
_FIELD: dict[type, Callable[[Scalar, Scalar], Scalar]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: Fraction,
}
# These jump, so on floats the exact answer can be far from the one that Python computes.
_ON_INTEGERS: dict[type, Callable[[int, int], int]] = {
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
_ON_SETS: dict[type, Callable[[frozenset[int], frozenset[int]], frozenset[int]]] = {
    ast.Sub: operator.sub,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
_ORDER: dict[type, Callable[[Scalar, Scalar], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def limited(length: int, budget: Budget) -> None:
    """Allow a sequence of that length to be built."""
    if length > MAX_ROWS:
        raise Inexact(cause=f"builds a sequence past the limit of {MAX_ROWS} items", code="limit")
    budget.spend(max(length, 0) // 8)


def entries(value: Value) -> Entries:
    content = inside(value) if isinstance(value, Dict) else value
    if not isinstance(content, dict):
        raise Inexact(content)
    return content


def listed(value: Value, memory: Memory, most: int | None = None) -> tuple[Value, ...]:
    """The items that iterating over a value gives, or the first few of them."""
    if isinstance(value, Endless) and most is not None:
        if value.started.value is not UNSET:
            raise Inexact(cause="goes on with an iterator from where an earlier use left it")
        memory.write(value.started, True, value.started.place)
        limited(most, memory.budget)
        return tuple(islice(chain(value.first, cycle(value.repeated)), most))
    if isinstance(value, Stream) and isinstance(items := inside(value), tuple):
        memory.write(value, items[len(items[:most]) :], value.place)
        value = items
    elif isinstance(value, List):
        value = inside(value)
    elif isinstance(value, Dict):
        value = tuple(entries(value))
    elif isinstance(value, frozenset):
        value = tuple(sorted(value))
    elif isinstance(value, Tensor) and value.shape:
        if value.read().of_input and value.shape[0] > layout.MAX_PARTS:
            raise Inexact
        memory.budget.spend(value.shape[0] if value.read().of_input else prod(value.shape))
        site = Site(value.framework, value.storage.place, memory)
        value = tuple(layout.index(site, value, row) for row in range(value.shape[0]))
    if not isinstance(value, tuple | range):
        raise Inexact(value)
    items = value[:most]
    limited(len(items[: MAX_ROWS + 1]), memory.budget)
    return tuple(items)


def as_key(value: Value) -> Value:
    """A dict knows an array by its identity, and a dtype by its name."""
    if type(value) is tuple:
        return tuple(map(as_key, value))
    if isinstance(value, WeightName):
        return value.index
    if dtype_of(value) or name_of(value) == "device":
        return name_of(value)
    return id(value) if isinstance(value, Tensor) else value


def plain(value: Value) -> Value:
    """The number in an array of one known number; any other value as it is."""
    if isinstance(value, Tensor) and prod(value.shape) == 1:
        return constant(value.read(), kept=True)
    return value


def dtype_of(value: Value) -> str | None:
    return dtype_named(Name(name_of(value)))


def truth(value: Value) -> bool:
    value = plain(inside(value) if isinstance(value, List | Dict) else value)
    if value is None or isinstance(value, Scalar | str | tuple | range | dict | frozenset):
        return bool(value)
    if isinstance(value, CALLABLES) or dtype_of(value):
        return True
    raise Inexact(value)


def binary(op: ast.AST, left: Value, right: Value, memory: Memory, at: Place) -> Value:
    if isinstance(left, Scalar) and isinstance(right, Scalar):
        return arithmetic(type(op), left, right, memory.budget)
    if isinstance(left, frozenset) and isinstance(right, frozenset) and type(op) in _ON_SETS:
        return _ON_SETS[type(op)](left, right)
    if isinstance(op, ast.Mult) and isinstance(left, int):
        left, right = right, left
    if not isinstance(left, List | tuple):
        raise Inexact
    items = listed(left, memory)
    if isinstance(op, ast.Add) and type(right) is type(left):
        items += listed(right, memory)
        limited(len(items), memory.budget)
    elif isinstance(op, ast.Mult) and isinstance(right, int):
        limited(max(len(items), 1) * right, memory.budget)
        items *= max(right, 0)
    else:
        raise Inexact
    return memory.new_list(items, at) if isinstance(left, List) else items


def arithmetic(op: type, left: Scalar, right: Scalar, budget: Budget) -> Scalar:
    power = op is ast.Pow and right.denominator == 1
    size = bits(left) * abs(right.numerator) if power else bits(left) + bits(right)
    if size > _MAX_BITS and power and 0 < left < 1 < right:  # a decay after many steps
        return exact(float(left) ** float(right))
    if size > _MAX_BITS:
        cause = f"computes a number that may be past the limit of {MAX_DIGITS} digits"
        raise Inexact(cause=cause, code="limit")
    budget.spend(1 + size // 64)
    try:
        if power:
            result = Fraction(left) ** right.numerator
            is_whole = isinstance(left, int) and isinstance(right, int) and right >= 0
            return result.numerator if is_whole else result
        if op is ast.Pow and left >= 0:  # a root has no exact value, so take Python's
            return exact(float(left) ** float(right))
        if op is ast.LShift and isinstance(left, int) and right in range(64):
            return left << int(right)
        if op in _FIELD:
            return _FIELD[op](left, right)
        if op in _ON_INTEGERS and isinstance(left, int) and isinstance(right, int):
            return _ON_INTEGERS[op](left, right)
    except ZeroDivisionError:
        raise Inexact(cause="divides by zero") from None
    except OverflowError:
        pass
    raise Inexact(cause="has an operation with no exact result")


def compare(op: ast.cmpop, left: Value, right: Value, memory: Memory) -> bool:
    match op:
        case ast.Is() | ast.IsNot():
            return _identical(left, right) == isinstance(op, ast.Is)
        case ast.Eq() | ast.NotEq():
            return _equal(left, right, memory) == isinstance(op, ast.Eq)
        case ast.In() | ast.NotIn():
            if isinstance(right, str) and isinstance(left, str):
                return (left in right) == isinstance(op, ast.In)
            left = as_key(left) if isinstance(right, Dict) else left
            found = any(_equal(left, item, memory) for item in listed(right, memory))
            if not found and isinstance(right, Dict) and right.group:
                raise Inexact
            return found == isinstance(op, ast.In)
    left, right = plain(left), plain(right)
    if not isinstance(left, Scalar) or not isinstance(right, Scalar):
        raise Inexact
    _require_no_tie(left, right)
    return _ORDER[type(op)](left, right)


def _require_no_tie(left: Scalar, right: Scalar) -> None:
    """Floats that were rounded on the way may compare otherwise than their exact values."""
    rounded = left.denominator.bit_count() > 1 or right.denominator.bit_count() > 1
    if (
        rounded
        and left is not right
        and abs(Fraction(left - right)) * 10**12 <= abs(Fraction(left))
    ):
        raise Inexact(cause="compares floats that only rounding tells apart")


def _identical(left: Value, right: Value) -> bool:
    if dtype_of(left) and dtype_of(right):
        return dtype_of(left) == dtype_of(right)
    for side in (left, right):
        if isinstance(side, Unknown) and not dtype_of(side):
            raise Inexact(side)
    return left is right if isinstance(left, Tensor) else same(left, right)


def _equal(left: Value, right: Value, memory: Memory) -> bool:
    memory.budget.spend()
    left, right = plain(left), plain(right)
    if isinstance(left, Scalar) and isinstance(right, Scalar):
        _require_no_tie(left, right)
        return left == right
    if isinstance(left, List | tuple) and type(right) is type(left):
        one, other = listed(left, memory), listed(right, memory)
        pairs = zip(one, other, strict=False)
        return len(one) == len(other) and all(_equal(a, b, memory) for a, b in pairs)
    if isinstance(left, str) and isinstance(right, str):
        return left == right
    if isinstance(left, Imported) and same(left, right):
        return True
    is_dtype_and_text = any(map(dtype_of, (left, right))) and str in (type(left), type(right))
    if is_dtype_and_text or any(isinstance(x, Dict | Instance | Tensor) for x in (left, right)):
        raise Inexact
    return _identical(left, right)

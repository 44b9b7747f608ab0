"""Exact operators on numbers, strings and sequences. `Inexact` is raised for all the rest."""

import ast
import operator
from collections.abc import Callable
from fractions import Fraction
from itertools import chain, cycle, islice

from intervalns.model.exact import MAX_DIGITS, exact
from intervalns.model.schedule import MAX_ROWS
from intervalns.readers.python.memory import Memory, same
from intervalns.readers.python.objects import Dict, Endless, Function, Instance, List, Partial
from intervalns.readers.python.tensors import Constants, Tensor, constant, dtype_of
from intervalns.readers.python.unknowns import Imported, Inexact
from intervalns.readers.tables.values import Budget, Unknown, Value, bits

Number = int | Fraction

_MAX_BITS = MAX_DIGITS * 3
_FIELD: dict[type, Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: Fraction,
}
# These jump, so on floats the exact answer can be far from the one that Python computes.
_ON_INTEGERS: dict[type, Callable[[Value, Value], Value]] = {
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
_ON_SETS: dict[type, Callable[[Value, Value], Value]] = {
    ast.Sub: operator.sub,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
_ORDER: dict[type, Callable[[Value, Value], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def limited(length: int, budget: Budget) -> None:
    """Allow a sequence of that length to be built."""
    if length > MAX_ROWS:
        raise Inexact(f"builds a sequence past the limit of {MAX_ROWS} items")
    budget.spend(max(length, 0) // 8)


def entries(value: Value) -> dict[Value, Value]:
    if not isinstance(value, Dict):
        raise Inexact(value if isinstance(value, Unknown) else None)
    if not isinstance(value.value, dict):
        raise Inexact(value.value)
    return value.value


def listed(value: Value, budget: Budget, most: int | None = None) -> tuple[Value, ...]:
    """The items that iterating over a value gives, or the first few of them."""
    if isinstance(value, Endless) and most is not None:
        limited(most, budget)
        return tuple(islice(chain(value.first, cycle(value.repeated)), most))
    if isinstance(value, List):
        value = value.value
    elif isinstance(value, Dict):
        value = tuple(entries(value))
    elif isinstance(value, frozenset):
        value = tuple(sorted(value))
    elif isinstance(value, Constants):
        value = tuple(map(value.part, value.read()))
    if not isinstance(value, tuple | range):
        raise Inexact(value if isinstance(value, Unknown) else None)
    value = value[:most]
    limited(len(value[: MAX_ROWS + 1]), budget)
    return tuple(value)


def plain(value: Value) -> Value:
    """The number in an array of one known number; any other value as it is."""
    return constant(value.read()) if isinstance(value, Tensor) else value


def truth(value: Value) -> bool:
    value = plain(value.value if isinstance(value, List | Dict) else value)
    if value is None or isinstance(value, Number | str | tuple | range | dict | frozenset):
        return bool(value)
    if isinstance(value, Function | Partial | Instance) or dtype_of(value):
        return True
    raise Inexact(value)


def binary(op: ast.AST, left: Value, right: Value, memory: Memory, line: int) -> Value:
    if isinstance(left, Number) and isinstance(right, Number):
        return arithmetic(type(op), left, right, memory.budget)
    if isinstance(left, frozenset) and isinstance(right, frozenset):
        return _ON_SETS[type(op)](left, right) if type(op) in _ON_SETS else Unknown(line)
    if isinstance(op, ast.Mult) and isinstance(left, int):
        left, right = right, left
    if not isinstance(left, List | tuple):
        raise Inexact
    items = listed(left, memory.budget)
    if isinstance(op, ast.Add) and type(right) is type(left):
        items += listed(right, memory.budget)
        limited(len(items), memory.budget)
    elif isinstance(op, ast.Mult) and isinstance(right, int):
        limited(max(len(items), 1) * right, memory.budget)
        items *= max(right, 0)
    else:
        raise Inexact
    return memory.new_list(items, line) if isinstance(left, List) else items


def arithmetic(op: type, left: Number, right: Number, budget: Budget) -> Value:
    power = op is ast.Pow and right.denominator == 1
    size = bits(left) * abs(right.numerator) if power else bits(left) + bits(right)
    if size > _MAX_BITS:
        raise Inexact(f"computes a number that may be past the limit of {MAX_DIGITS} digits")
    budget.spend(1 + size // 64)
    whole = isinstance(left, int) and isinstance(right, int)
    try:
        if power:
            return (left if whole and right >= 0 else Fraction(left)) ** right.numerator
        if op is ast.Pow and left >= 0:  # a root has no exact value, so take Python's
            return exact(float(left) ** float(right))
        if op in _FIELD:
            return _FIELD[op](left, right)
        if op in _ON_INTEGERS and whole:
            return _ON_INTEGERS[op](left, right)
    except ZeroDivisionError:
        raise Inexact("divides by zero") from None
    except OverflowError:
        pass
    raise Inexact("has an operation with no exact result")


def compare(op: ast.cmpop, left: Value, right: Value, budget: Budget) -> bool:
    match op:
        case ast.Is() | ast.IsNot():
            return _identical(left, right) == isinstance(op, ast.Is)
        case ast.Eq() | ast.NotEq():
            return _equal(left, right, budget) == isinstance(op, ast.Eq)
        case ast.In() | ast.NotIn():
            if isinstance(right, str) and isinstance(left, str):
                return (left in right) == isinstance(op, ast.In)
            found = any(_equal(left, item, budget) for item in listed(right, budget))
            if not found and isinstance(right, Dict) and right.group:
                raise Inexact
            return found == isinstance(op, ast.In)
    left, right = plain(left), plain(right)
    if not isinstance(left, Number) or not isinstance(right, Number):
        raise Inexact
    _require_no_tie(left, right)
    return _ORDER[type(op)](left, right)


def _require_no_tie(left: Number, right: Number) -> None:
    """Floats that were rounded on the way may compare otherwise than their exact values."""
    rounded = left.denominator.bit_count() > 1 or right.denominator.bit_count() > 1
    if (
        rounded
        and left is not right
        and abs(Fraction(left - right)) * 10**12 <= abs(Fraction(left))
    ):
        raise Inexact("compares floats that only rounding tells apart")


def _identical(left: Value, right: Value) -> bool:
    if dtype_of(left) and dtype_of(right):
        return dtype_of(left) == dtype_of(right)
    for side in (left, right):
        if isinstance(side, Unknown) and not dtype_of(side):
            raise Inexact(side)
    return same(left, right)


def _equal(left: Value, right: Value, budget: Budget) -> bool:
    budget.spend()
    left, right = plain(left), plain(right)
    if isinstance(left, Number) and isinstance(right, Number):
        _require_no_tie(left, right)
        return left == right
    if isinstance(left, List | tuple) and type(right) is type(left):
        one, other = listed(left, budget), listed(right, budget)
        pairs = zip(one, other, strict=False)
        return len(one) == len(other) and all(_equal(a, b, budget) for a, b in pairs)
    if isinstance(left, str) and isinstance(right, str):
        return left == right
    if isinstance(left, Imported) and same(left, right):
        return True
    if any(isinstance(side, Dict | Instance | Constants) for side in (left, right)):
        raise Inexact
    return _identical(left, right)

"""Exact arithmetic on numbers, sequences and arrays. `Inexact` is raised for all the rest."""

import ast
import operator
import struct
from collections.abc import Callable
from decimal import Context
from fractions import Fraction

from intervalns.model.exact import MAX_DIGITS
from intervalns.model.schedule import MAX_ROWS
from intervalns.sources.tables.python.unknowns import Inexact
from intervalns.sources.tables.values import Budget, Items, Value, bits, is_number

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
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_SIGNIFICANT_BITS = {"bfloat16": 8, "float16": 11, "half": 11}
DTYPES = {"float64", "double", "float32", "float", *_SIGNIFICANT_BITS}


def is_array(value: Value) -> bool:
    return isinstance(value, Items) and bool(value.dtype)


def limited(length: int, budget: Budget) -> None:
    """Allow a sequence of that length to be built."""
    if length > MAX_ROWS:
        raise Inexact(f"builds a sequence past the limit of {MAX_ROWS} items")
    budget.spend(max(length, 0) // 8)


def listed(value: Value, budget: Budget) -> list[Value]:
    """The items that iterating over a value gives."""
    if not isinstance(value, Items | tuple | range):
        raise Inexact
    limited(len(value[: MAX_ROWS + 1]), budget)
    return list(value)


def binary(op: ast.AST, left: Value, right: Value, birth: object, budget: Budget) -> Value:
    if is_number(left) and is_number(right):
        return _arithmetic(type(op), left, right, budget)
    if is_array(left) or is_array(right):
        dtypes = {side.dtype for side in (left, right) if is_array(side)}
        if len(dtypes) > 1:
            raise Inexact("mixes arrays of different dtypes")
        return array(_broadcast(type(op), left, right, budget), dtypes.pop(), birth, budget)
    if isinstance(op, ast.Mult) and type(left) is int:
        left, right = right, left
    if type(left) in (Items, tuple):
        if isinstance(op, ast.Add) and type(right) is type(left):
            limited(len(left) + len(right), budget)
            return like(left, [*left, *right], birth)
        if isinstance(op, ast.Mult) and type(right) is int:
            limited(max(len(left), 1) * right, budget)
            return like(left, [*left] * max(right, 0), birth)
    raise Inexact


def like(model: Value, items: list[Value], birth: object) -> Value:
    """A sequence of the model's type. Part of an array is a view of it."""
    if not isinstance(model, Items):
        return tuple(items)
    return Items(items, model.birth if model.dtype else birth, model.dtype)


def _arithmetic(op: type, left: int | Fraction, right: int | Fraction, budget: Budget) -> Value:
    power = op is ast.Pow and right.denominator == 1
    size = bits(left) * abs(right.numerator) if power else bits(left) + bits(right)
    if size > _MAX_BITS:
        raise Inexact(f"computes a number that may be past the limit of {MAX_DIGITS} digits")
    budget.spend(1 + size // 64)
    try:
        if power:
            whole = type(left) is int and type(right) is int and right >= 0
            return (left if whole else Fraction(left)) ** right.numerator
        if op in _FIELD:
            return _FIELD[op](left, right)
        if op in _ON_INTEGERS and type(left) is int and type(right) is int:
            return _ON_INTEGERS[op](left, right)
    except ZeroDivisionError:
        raise Inexact("divides by zero") from None
    raise Inexact("has an operation with no exact result")


def _rank(value: Value) -> int:
    return 1 + _rank(value[0]) if isinstance(value, list | tuple) and value else 0


def _broadcast(op: type, left: Value, right: Value, budget: Budget) -> Value:
    if is_number(left) and is_number(right):
        return _arithmetic(op, left, right, budget)
    rank = max(_rank(left), _rank(right))
    if not rank:
        raise Inexact
    sides = [side if _rank(side) == rank else [side] for side in (left, right)]
    length = max(map(len, sides))
    if any(len(side) not in (1, length) for side in sides):
        raise Inexact("combines arrays of different shapes")
    pairs = zip(*([*side] * (length // len(side)) for side in sides), strict=True)
    return [_broadcast(op, one, other, budget) for one, other in pairs]


def array(value: Value, dtype: str, birth: object, budget: Budget) -> Value:
    """Numbers as an array, provided that the dtype keeps their digits."""
    budget.spend(3 if dtype == "float64" else 9)
    if isinstance(value, list | tuple | range):
        items = value if isinstance(value, list) else listed(value, budget)
        return Items([array(item, dtype, birth, budget) for item in items], birth, dtype)
    if not is_number(value):
        raise Inexact
    if not _keeps(dtype, Fraction(value)):
        raise Inexact(f"rounds it to {dtype}, which changes its digits")
    return value


def _keeps(dtype: str, number: Fraction) -> bool:
    if dtype in ("float64", "double") or not number:
        return True
    if not 2**-14 <= abs(number) < 2**15:
        return False
    if dtype in _SIGNIFICANT_BITS:
        odd_part = abs(number.numerator) // (number.numerator & -number.numerator)
        return number.denominator.bit_count() == 1 and odd_part < 2 ** _SIGNIFICANT_BITS[dtype]
    (stored,) = struct.unpack("f", struct.pack("f", float(number)))
    return number in (Fraction(stored), Fraction(Context(7).create_decimal(stored)))

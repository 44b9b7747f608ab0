"""Nodes that do not depend on the input: their entries, and their exact values."""

import struct
from dataclasses import replace
from decimal import Context
from fractions import Fraction
from math import prod

from intervalns.graph import nodes
from intervalns.graph.nodes import Dtype, Node, Shape
from intervalns.model.doubts import unreadable
from intervalns.model.exact import exact

Index = tuple[int, ...]

_MAX_EXPONENT = 64
_MAX_BITS = 12_000


def entry(node: Node, index: Index) -> Node:
    """One entry, as a node with no axes. The index is broadcast, so it may have more axes."""
    if not node.shape:
        return node
    own = zip(index[len(index) - len(node.shape) :], node.shape, strict=True)
    index = tuple(0 if size == 1 else position for position, size in own)
    match node.op, node.operands:
        case "table", entries:
            return entries[_offset(index, node.shape)]
        case "identity", _:
            unit = nodes.number(index[0] == index[1], node.place)
            return nodes.cast(unit, node.dtype, node.place)
        case "transpose", [x]:
            return entry(x, (*index[:-2], index[-1], index[-2]))
        case "reshape", [x] if prod(x.shape) == prod(node.shape):
            return entry(x, _index(_offset(index, node.shape), x.shape))
        case "reshape", [x]:
            return entry(x, index)
        case "cast" | "abs" | "power" | "add" | "subtract" | "multiply" | "divide" | "maximum", _:
            return replace(node, shape=(), operands=tuple(entry(x, index) for x in node.operands))
    raise unreadable("operation", node.place, "computes a table in a way that is not followed")


def _offset(index: Index, shape: Shape) -> int:
    return sum(position * prod(shape[axis + 1 :]) for axis, position in enumerate(index))


def _index(offset: int, shape: Shape) -> Index:
    return tuple(offset // prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape))


def constant(node: Node, kept: bool = False) -> Fraction:
    """The value of a node with one entry, as typed: roundings are ignored.

    With `kept`, each dtype on the way must keep the digits.
    """
    if node.of_input:
        raise unreadable("data", node.place, "depends on the numbers in the matrix")
    match node.op, [constant(each, kept) for each in node.operands]:
        case "number", _:
            return node.value
        case "abs", [x]:
            value = abs(x)
        case "power", [x]:
            value = exact_power(x, node.value, node)
        case "add", [x, y]:
            value = x + y
        case "subtract", [x, y]:
            value = x - y
        case "multiply", [x, y]:
            value = x * y
        case "divide", [x, y]:
            value = x * exact_power(y, Fraction(-1), node)
        case "maximum" | "cast" | "reshape" | "transpose" | "table", values if (
            prod(node.shape) == 1 or len(values) == 1
        ):
            value = max(values)
        case _:
            raise unreadable("operation", node.place, "has an operation with no exact result")
    if max(value.numerator.bit_length(), value.denominator.bit_length()) > _MAX_BITS:
        raise unreadable("limit", node.place, "computes a number that has too many digits")
    if kept and not _keeps(node.dtype, value):
        cause = f"rounds it to {node.dtype}, which changes its digits"
        raise unreadable("rounding", node.place, cause)
    return value


def exact_power(x: Fraction, exponent: Fraction, node: Node) -> Fraction:
    """Exact for a whole exponent, and else as Python's floats have it."""
    whole = exponent.denominator == 1
    if (x == 0 and exponent < 0) or (x < 0 and not whole) or abs(exponent) > _MAX_EXPONENT:
        raise unreadable("form", node.place, "divides by 0, or takes a power that is out of range")
    return x ** int(exponent) if whole else exact(float(x) ** float(exponent))


def _keeps(dtype: Dtype, number: Fraction) -> bool:
    """16 bits must hold the number exactly. float32 must give it back to seven digits."""
    if dtype == "fp64" or not number:
        return True
    if not 2**-14 <= abs(number) < 2**15:
        return False
    if dtype != "fp32":
        odd_part = abs(number.numerator) // (number.numerator & -number.numerator)
        return number.denominator.bit_count() == 1 and odd_part < (256 if dtype == "bf16" else 2048)
    (stored,) = struct.unpack("f", struct.pack("f", float(number)))
    return number in (Fraction(stored), Fraction(Context(7).create_decimal(stored)))

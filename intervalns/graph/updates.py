"""From all that one call computes to a graph of the one matrix that it orthogonalises.

A momentum is a sum of gradients, and so is just another matrix: it is replaced by the input, with
its sign and its casts. So is a conv filter once it is flattened.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import prod
from typing import NamedTuple

from intervalns.graph import nodes
from intervalns.graph.constants import constant
from intervalns.graph.nodes import PRODUCTS, Dtype, Node, Trace, ancestors, descendants
from intervalns.graph.sides import INPUT, types
from intervalns.model.doubts import Place, Unreadable


class _Multiple(NamedTuple):
    """k times the input, entry for entry, after some casts. A sum also has what was kept."""

    k: Fraction
    casts: dict[Dtype, Place]
    is_sum: bool = False


def simplified(trace: Trace, made: Sequence[Node]) -> Trace:
    """`made` has every array of the call, whether or not the output depends on it."""
    every, given = ancestors(trace.output, *made), trace.input
    multiples = _multiples(given, every)
    flat = _flattened(trace, multiples)
    whole, new = nodes.reshape(flat, given.shape, given.place), dict[Node, Node]()
    for node in every:
        multiple = multiples.get(node)
        is_reshaped = node.op == "reshape" and flat is not given
        if node.op == "input":
            kept = Node("earlier", (whole,), node.shape, node.dtype, node.place)
            new[node] = whole if node is given else kept
        elif multiple and multiple.k and (multiple.is_sum or is_reshaped):
            new[node] = _written_out(multiple, flat, node)
        else:
            operands = tuple(new[each] for each in node.operands)
            new[node] = node if operands == node.operands else replace(node, operands=operands)
    output = new[trace.output]
    return trace._replace(
        input=flat, output=output, dropped=_dropped(output, [*map(new.get, made)])
    )


def _multiples(given: Node, every: list[Node]) -> dict[Node, _Multiple]:
    found, current = {given: _Multiple(Fraction(1), {})}, descendants([given], every)
    for node in every:
        if node is given or prod(node.shape) != prod(given.shape) or not node.shape:
            continue
        with suppress(Unreadable):
            if node not in current and (node.of_input or is_zero(node)):
                found[node] = _Multiple(Fraction(0), {})
            elif node in current and (multiple := _multiple(node, found)):
                found[node] = multiple._replace(casts={node.dtype: node.place, **multiple.casts})
    return found


def is_zero(node: Node) -> bool:
    """Whether it is made of zeros alone, and multiples of them."""
    if node.op == "multiply":
        return any(map(is_zero, node.operands))
    if node.op in ("cast", "reshape", "add", "subtract"):
        return all(map(is_zero, node.operands))
    return node.op == "number" and not node.value


def _multiple(node: Node, found: dict[Node, _Multiple]) -> _Multiple | None:
    """Raises `Unreadable` if a factor is no constant."""
    match node.op, [found.get(each) for each in node.operands]:
        case "cast" | "reshape", [x]:
            return x
        case "add" | "subtract", [_Multiple() as x, _Multiple() as y]:
            return _Multiple(x.k + y.k if node.op == "add" else x.k - y.k, y.casts | x.casts, True)
        case "multiply", [None, _Multiple() as x]:
            return x._replace(k=x.k * constant(node.operands[0]))
        case "multiply" | "divide", [_Multiple() as x, None] if c := constant(node.operands[1]):
            return x._replace(k=x.k * c if node.op == "multiply" else x.k / c)
    return None


def _flattened(trace: Trace, multiples: dict[Node, _Multiple]) -> Node:
    """The input, as the matrices that the products take. A matrix may only be cut into blocks."""
    given, products = trace.input, [n for n in ancestors(trace.output) if n.op in PRODUCTS]
    reshaped = [n for n in ancestors(*products) if n in multiples and multiples[n].k]
    shape = reshaped[-1].shape if reshaped else given.shape
    is_meant = len(given.shape) != 2 or (len(shape) > 2 and shape[-1] == given.shape[-1])
    if len(shape) < 2 or shape[-2:] == given.shape[-2:] or not is_meant:
        return given
    return nodes.argument(shape, given.dtype, given.place)


def _written_out(multiple: _Multiple, x: Node, like: Node) -> Node:
    at = like.place
    for dtype, place in multiple.casts.items():
        x = nodes.cast(x, dtype, place) if dtype in ("bf16", "fp16") else x
    x = nodes.cast(x, like.dtype, at)
    if (k := multiple.k / abs(multiple.k) if multiple.is_sum else multiple.k) != 1:
        x = nodes.entrywise("multiply", x, nodes.number(k, at), x.dtype, at)
    return nodes.reshape(x, like.shape, at)


def _dropped(output: Node, made: Sequence[Node | None]) -> Place | None:
    """A product that nothing uses, if it is the next iterate or only repeats another.

    The Gram form leaves its last Gram matrix unused, and a check of the error ends in a sum.
    """
    every = ancestors(*filter(None, made))
    used = set(ancestors(output, *(node for node in every if node.axes)))
    products = [node for node in every if node.op in PRODUCTS and node.of_input]
    if used.issuperset(products):
        return None
    known, numbers, number_of = types(every), dict[object, int](), dict[Node, int]()
    for node in every:
        key = node.op, node.dtype, node.value, node.axes, *map(number_of.get, node.operands)
        number_of[node] = numbers.setdefault(key, len(numbers))
    repeats = Counter((node.place, number_of[node]) for node in products)
    unused = [node for node in products if node not in used]
    iterates = [node for node in unused if known[node] in (INPUT, INPUT.transposed)]
    repeated = [node for node in unused if repeats[node.place, number_of[node]] > 2]
    return next((node.place for node in (*iterates, *repeated)), None)


def in_corner(trace: Trace, rows: int, columns: int) -> Trace | None:
    """The same graph for an input that is zero outside a corner of at most that size.

    Zeros change no sum, so a path that only large matrices take can be run on small ones.
    """
    *batch, m, n = trace.input.shape
    sizes = {**{size: min(size, 2) for size in batch}, n: min(n, columns), m: min(m, rows), 1: 1}
    sizes.setdefault(m * n, sizes[m] * sizes[n])
    new: dict[Node, Node] = {}
    for node in ancestors(trace.output):
        if not sizes.keys() >= set(node.shape):
            return None
        shape, operands = tuple(sizes[n] for n in node.shape), tuple(new[x] for x in node.operands)
        new[node] = replace(node, shape=shape, operands=operands)
    return trace._replace(input=new[trace.input], output=new[trace.output])

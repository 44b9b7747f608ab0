"""From all that one call computes to a graph of the one matrix that it orthogonalises.

A momentum is a sum of gradients, and so is just another matrix: it is replaced by the input, with
its sign and its casts. So is a conv filter once it is flattened. Any other sum of gradients is
`other`.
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
from intervalns.graph.nodes import PRODUCTS, Dtype, Node, Shape, Trace, ancestors, descendants
from intervalns.graph.sides import INPUT, types
from intervalns.model.doubts import Place, Unreadable


class _Multiple(NamedTuple):
    """A sum of multiples of the input and of what was kept, entry for entry, after some casts.

    `unit` is how much of the input its last sum had. That sum is what stands for the input.
    """

    terms: dict[Node, Fraction]
    casts: dict[Dtype, Place]
    unit: Fraction | None = None

    def times(self, k: Fraction) -> "_Multiple":
        return self._replace(terms={node: k * c for node, c in self.terms.items()})


def simplified(trace: Trace, made: Sequence[Node]) -> Trace:
    """`made` has every array of the call, whether or not the output depends on it."""
    given = trace.input
    current = descendants([given], ancestors(trace.output, *made))
    made = [node for node in made if node in current]
    every = ancestors(given, trace.output, *trace.tested, *made)
    multiples = _multiples(given, every, current)
    products = [node for node in ancestors(trace.output) if node.op in PRODUCTS and node in current]
    [*_, last] = given, *(node for node in ancestors(*products) if node in multiples)
    flat, main = _flattened(given, last.shape), multiples[last]
    other, new = Node("other", (flat,), flat.shape, flat.dtype, flat.place), dict[Node, Node]()
    for node in every:
        if node in multiples and (main.unit or flat is not given):
            k, casts = multiples[node].terms[given], multiples[node].casts
            is_alike = main.times(k / main.terms[given]).terms == multiples[node].terms
            new[node] = _written_out(flat if is_alike else other, k / (main.unit or 1), casts, node)
        elif node.op == "input" and node is not given:
            new[node] = nodes.reshape(replace(other, value=node.value), node.shape, node.place)
        else:
            operands = tuple(new[each] for each in node.operands)
            new[node] = node if operands == node.operands else replace(node, operands=operands)
    dropped = _dropped(new[trace.output], [new[node] for node in made])
    if dropped and has_foreign(new[trace.output]):
        dropped = None  # its own products may have gone to the other weight
    return trace.rewritten(new)._replace(input=flat, dropped=dropped)


def has_foreign(output: Node) -> bool:
    """Whether it depends on another weight's gradient."""
    return any(node.op == "other" and node.value for node in ancestors(output))


def _multiples(given: Node, every: list[Node], current: set[Node]) -> dict[Node, _Multiple]:
    """Those that hold some of the input. Another weight's gradient must be in none."""
    foreign = descendants([node for node in every if node.op == "input" and node.value], every)
    found: dict[Node, _Multiple] = {}
    zeros = _zeros(every)
    for node in every:
        is_like_input = prod(node.shape) == prod(given.shape) and node not in foreign
        if node is given or (is_like_input and node not in current and node.of_input):
            found[node] = _Multiple({node: Fraction(1)}, {})
        elif node not in current and (is_like_input or not node.shape) and node in zeros:
            found[node] = _Multiple({}, {})
        elif is_like_input and node in current:
            with suppress(Unreadable):
                if multiple := _multiple(node, found, given):
                    casts = {node.dtype: node.place} | multiple.casts
                    found[node] = multiple._replace(casts=casts)
    return {node: multiple for node, multiple in found.items() if multiple.terms.get(given)}


def _zeros(every: list[Node]) -> set[Node]:
    """Those that are 0 whatever the input."""
    zeros = {node for node in every if node.op == "number" and not node.value}
    for node in every:
        are_zero = [each in zeros for each in node.operands]
        is_linear = node.op in ("cast", "reshape", "transpose", "add", "subtract")
        if (node.op == "multiply" and any(are_zero)) or (is_linear and all(are_zero)):
            zeros.add(node)
    return zeros


def is_zero(node: Node) -> bool:
    return node in _zeros(ancestors(node))


def _multiple(node: Node, found: dict[Node, _Multiple], given: Node) -> _Multiple | None:
    """Raises `Unreadable` if a factor is no constant."""
    match node.op, [found.get(each) for each in node.operands]:
        case "cast" | "reshape", [x]:
            return x
        case "add" | "subtract", [_Multiple() as x, _Multiple() as y]:
            terms = dict(x.terms)
            for source, c in y.times(Fraction(1 if node.op == "add" else -1)).terms.items():
                terms[source] = terms.get(source, 0) + c
            return _Multiple(terms, y.casts | x.casts, abs(terms.get(given, Fraction(0))))
        case "multiply", [None, _Multiple() as x]:
            return x.times(constant(node.operands[0]))
        case "multiply" | "divide", [_Multiple() as x, None] if c := constant(node.operands[1]):
            return x.times(c if node.op == "multiply" else 1 / c)
    return None


def _flattened(given: Node, shape: Shape) -> Node:
    """The input, in the shape that the products take. A matrix may only be cut into blocks."""
    is_blocks = len(given.shape) == 2 and len(shape) > 2 and shape[-1] == given.shape[-1]
    is_meant = is_blocks or (len(given.shape) != 2 and len(shape) <= len(given.shape))
    if len(shape) < 2 or shape[-2:] == given.shape[-2:] or not is_meant:
        return given
    return nodes.argument(shape, given.dtype, given.place)


def _written_out(x: Node, k: Fraction, casts: dict[Dtype, Place], like: Node) -> Node:
    for dtype, place in casts.items():
        x = nodes.cast(x, dtype, place) if dtype in ("bf16", "fp16") else x
    x = nodes.cast(x, like.dtype, at := like.place)
    if k != 1:
        x = nodes.entrywise("multiply", x, nodes.number(k, at), x.dtype, at)
    return nodes.reshape(x, like.shape, at)


def _dropped(output: Node, made: Sequence[Node]) -> Place | None:
    """A product that nothing uses, if it is the next iterate or only repeats another.

    The Gram form leaves its last Gram matrix unused, and a check of the error ends in a sum.
    """
    every = ancestors(*made)
    own = descendants([x for x in every if x.op == "input"], [x for x in every if x.op != "other"])
    used = set(ancestors(output, *(node for node in every if node.axes)))
    products = [node for node in every if node.op in PRODUCTS and node in own]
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
    for joined in ((m, n), (*batch, m)):
        sizes.setdefault(prod(joined), prod(sizes[size] for size in joined))
    new: dict[Node, Node] = {}
    flattened = trace.given if trace.given != trace.input.shape else None
    for node in ancestors(trace.input, trace.output, *trace.tested):
        whole = trace.input.shape if node.shape == flattened else node.shape
        has_axes = node.axes or node.op in ("transpose", *PRODUCTS)
        uses_filter = has_axes and any(each.shape == flattened for each in node.operands)
        if uses_filter or not sizes.keys() >= set(whole):
            return None
        shape, operands = tuple(sizes[n] for n in whole), tuple(new[x] for x in node.operands)
        was_whole = node.op == "reshape" and prod(node.shape) == prod(node.operands[0].shape)
        if was_whole and prod(shape) != prod(operands[0].shape):
            return None
        new[node] = replace(node, shape=shape, operands=operands)
    return trace.rewritten(new)._replace(input=new[trace.input], otherwise=())

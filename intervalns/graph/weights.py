"""A weight in a graph. Like a state, it is taken to be zeros, which is sound only in a sum."""

from collections.abc import Sequence
from fractions import Fraction

from intervalns.graph.constants import constant
from intervalns.graph.nodes import PRODUCTS, Node, ancestors, descendants
from intervalns.model.doubts import unreadable

_LEAST_KEPT = Fraction(1, 20)


def has_weight(node: Node, weight: Node) -> bool:
    """A sum takes the weight's one zero, from before it is spread out."""
    return weight.operands[0] in ancestors(node)


def require_only_added(output: Node, zeros: Sequence[Node]) -> None:
    """The weight comes first. Real entries would give other results in a product or a norm."""
    every = ancestors(output)
    of_weight = descendants(zeros[0].operands, every)
    factors = {node for zero in zeros for node in (zero, *zero.operands)}
    for node in every:
        is_product = node.op in ("multiply", "divide", *PRODUCTS) and node.of_input
        scales = is_product and not factors.isdisjoint(node.operands)
        if scales or (node.axes and node in of_weight):
            raise unreadable("data", node.place, "depends on the weights, or on a state")


def require_kept(output: Node, weight: Node) -> None:
    """A new weight is the old one, a little decayed, plus an update."""
    if share(output, weight.operands[0]) < _LEAST_KEPT:
        raise unreadable("result", output.place, "keeps little or none of the weight")


def share(output: Node, term: Node) -> Fraction:
    """What a term of a sum is multiplied by. Raises `Unreadable` unless that is a constant."""
    shares = {term: Fraction(1)}
    for node in ancestors(output):
        own = [shares.get(each, Fraction(0)) for each in node.operands]
        if node is term or not any(own):
            continue
        if node.op in ("multiply", "divide"):
            factor = constant(node.operands[1 if own[0] else 0])
            shares[node] = sum(own) * (factor if node.op == "multiply" else 1 / factor)
        else:
            shares[node] = own[0] - own[1] if node.op == "subtract" else sum(own, Fraction(0))
    return shares.get(output, Fraction(0))

"""Between the graph of one matrix and that of a batch."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from intervalns.graph import nodes
from intervalns.graph.nodes import Node, ancestors, signature
from intervalns.model.doubts import Place, Refuses, unreadable


def for_each(result: Node, one: Node, batch: Node) -> Node | None:
    """What `vmap` makes of a graph of `one` matrix. None if the result does not depend on that."""
    batched, size = {one: batch}, batch.shape[0]

    def aligned(operand: Node, rank: int) -> Node:
        if operand not in batched:
            return operand
        padding = (1,) * (rank - len(operand.shape))
        return nodes.reshape(batched[operand], (size, *padding, *operand.shape), operand.place)

    for node in ancestors(result):
        if any(operand in batched for operand in node.operands):
            operands = tuple(aligned(operand, len(node.shape)) for operand in node.operands)
            batched[node] = replace(node, operands=operands, shape=(size, *node.shape))
    return batched.get(result)


def stacked(items: Sequence[Node], at: Place) -> Node:
    """Along a new first axis. The same work on each part of a batch is work on that batch."""
    first, shape = items[0], (len(items), *items[0].shape)
    if any(each.shape != first.shape for each in items):
        raise Refuses(at, "stacks arrays of different shapes")
    wholes = [_for_whole(item, index, len(items)) for index, item in enumerate(items)]
    if wholes[0] and len({each and (each[0], signature(each[1])) for each in wholes}) == 1:
        return wholes[0][1]
    if len(items) == 1:
        return nodes.reshape(first, shape, at)
    return Node("stack", tuple(items), shape, first.dtype, at)


def _for_whole(item: Node, index: int, count: int) -> tuple[Node, Node] | None:
    """The batch of whose part it is a function, and that function of each part."""
    parts = [node for node in ancestors(item) if node.op == "part"]
    if len(parts) != 1 or parts[0].value != index or parts[0].operands[0].shape[0] != count:
        return None
    result = for_each(item, parts[0], batch := parts[0].operands[0])
    return (batch, result) if result else None


def unstacked(batch: Node, index: int, at: Place) -> Node:
    """One item of a batch. If that was stacked, it is a graph of its own: no step may mix them."""
    own: dict[Node, Node] = {}
    for node in ancestors(batch):
        batches = [each for each in node.operands if each in own]
        if node.op == "stack" and node.shape[0] == batch.shape[0]:
            own[node] = node.operands[index]
        elif batches:
            if not all(_keeps_first_axis(node, each) for each in batches):
                raise unreadable("form", node.place, "mixes the matrices of a stack")
            operands = tuple(own.get(each, each) for each in node.operands)
            if operands[1:] and any(len(each.shape) == len(node.shape) for each in operands):
                raise unreadable("form", node.place, "combines a stack with another batch")
            own[node] = replace(node, operands=operands, shape=node.shape[1:])
    part = Node("part", (batch,), batch.shape[1:], batch.dtype, at, Fraction(index))
    return own.get(batch, part)


def _keeps_first_axis(node: Node, operand: Node) -> bool:
    rank = len(operand.shape)
    if node.op == "permute" or node.shape[:1] != operand.shape[:1] or -rank in node.axes:
        return False
    if node.op in ("transpose", "matmul", "addmm") and rank < 3:
        return False
    return bool(node.axes) or node.op == "reshape" or rank == len(node.shape)

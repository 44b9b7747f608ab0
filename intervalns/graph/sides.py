"""Whether a graph acts on singular values. This is a type check.

For an input U S V^T, every matrix must be U f(S) V^T, U f(S) U^T or the like. Its type is its two
sides, which must agree in each product and sum. An entrywise product has no such type, although it
is right on every diagonal matrix. A scaling by any statistic keeps the type, even one by rows:
`iteration.py` allows those only before the first step and after the last.
"""

from enum import Enum
from math import prod
from typing import NamedTuple, assert_never

from intervalns.graph.nodes import Node
from intervalns.model.doubts import Place
from intervalns.model.errors import InputError


class Sides(NamedTuple):
    """A matrix with these singular vectors on its left and on its right: "U" or "V"."""

    left: str
    right: str

    @property
    def transposed(self) -> "Sides":
        return Sides(self.right, self.left)


class Other(Enum):
    NUMBER = "a number that does not depend on the input"
    IDENTITY = "such a number times the identity matrix"
    STATISTIC = "a norm of the input or the like, or anything computed from those and numbers"


class Untyped(NamedTuple):
    """A matrix that no longer has the input's singular vectors, and the operation to blame.

    Unless that `is_fault`, it may be sound in a way that no type here describes.
    """

    node: Node
    reason: str
    is_fault: bool = True


Type = Sides | Other | Untyped

INPUT = Sides("U", "V")


class NotAnIteration(InputError):
    """The code does not act on singular values, so no table describes it."""

    def __init__(self, place: Place, reason: str) -> None:
        super().__init__(place, reason)
        self.place, self.reason = place, reason

    def __str__(self) -> str:
        return f"{self.place} {self.reason}, so this is not an iteration on singular values"


def types(nodes: list[Node]) -> dict[Node, Type]:
    """The type of each node. A node must come after its operands."""
    known: dict[Node, Type] = {}
    for node in nodes:
        operands = [known[operand] for operand in node.operands]
        doubts = (each for each in operands if isinstance(each, Untyped) and not each.is_fault)
        doubt = min(doubts, key=_vagueness, default=None)
        is_fixed = doubt and not doubt.node.of_input  # such as a weight, which starts as zeros
        faults = (each for each in operands if isinstance(each, Untyped) and each.is_fault)
        known[node] = (next(faults, doubt) if is_fixed else doubt) or _type(node, operands)
    return known


def _vagueness(doubt: Untyped) -> tuple[bool, bool]:
    return doubt.node.op != "other", not doubt.node.of_input


def _type(node: Node, operands: list[Type]) -> Type:
    match node.op:
        case "input":
            return INPUT
        case "other":
            return _doubt(node, "uses an earlier call's gradient, or another weight's")
        case "number":
            return Other.NUMBER
        case "table":
            return _doubt(node, "uses a fixed array beside the matrix")
        case "permute":
            return _scalar(operands) or _blame(node, operands, "mixes up the axes of a batch")
        case "stack" | "part":
            return _doubt(node, "joins arrays, or takes a part of one")
        case "identity":
            return Other.IDENTITY
        case "sum" | "max" | "norm" | "spectral-norm" | "trace" | "diagonal" | "singular-values":
            return Other.STATISTIC
        case "cast":
            return operands[0]
        case "transpose":
            return operands[0].transposed if isinstance(operands[0], Sides) else operands[0]
        case "reshape":
            return _reshaped(node, operands[0])
        case "abs" | "power" | "maximum":
            return _scalar(operands) or _blame(node, operands, "changes a matrix entry by entry")
        case "multiply" | "divide":
            return _scalar(operands) or _scaled(node, *operands)
        case "add" | "subtract":
            return _scalar(operands) or _sum(node, *operands)
        case "matmul":
            return _product(node, *operands)
        case "addmm":
            beta, y, alpha, p, q = operands
            if (beta, alpha) != (Other.NUMBER, Other.NUMBER):
                return _doubt(node, "has coefficients that depend on the input")
            return _sum(node, y, _product(node, p, q))
        case _:
            assert_never(node.op)


def _scalar(operands: list[Type]) -> Other | None:
    if not all(each in (Other.NUMBER, Other.STATISTIC) for each in operands):
        return None
    return Other.STATISTIC if Other.STATISTIC in operands else Other.NUMBER


def _doubt(node: Node, reason: str) -> Untyped:
    return Untyped(node, reason, is_fault=False)


def _blame(node: Node, operands: list[Type], reason: str) -> Untyped:
    """The first operation to go wrong."""
    return next((each for each in operands if isinstance(each, Untyped)), Untyped(node, reason))


def _reshaped(node: Node, operand: Type) -> Type:
    before = node.operands[0].shape
    if operand is Other.NUMBER and prod(node.shape[-2:]) > 1:
        return _doubt(node, "fills a matrix with one number")
    if _scalar([operand]) or node.shape[-2:] == before[-2:]:
        return operand
    return _doubt(node, "rearranges the entries of a matrix")


def _scaled(node: Node, x: Type, y: Type) -> Type:
    if _scalar([y]):
        return x if y is Other.NUMBER or x is not Other.IDENTITY else _adaptive(node)
    if _scalar([x]) and node.op == "multiply":
        return y if x is Other.NUMBER or y is not Other.IDENTITY else _adaptive(node)
    verb = "multiplies two matrices" if node.op == "multiply" else "divides by a matrix"
    return _blame(node, [x, y], f"{verb} entry by entry")


def _adaptive(node: Node) -> Type:
    return _doubt(node, "has a coefficient that depends on the input")


def _sum(node: Node, x: Type, y: Type) -> Type:
    term = node.operands[1] if node.op == "addmm" else min(node.operands, key=_matrix_size)
    if _scalar([x]) or _scalar([y]) or term.shape[-2:] != node.shape[-2:]:
        return _blame(node, [x, y], "adds a number to every entry of a matrix")
    matrix = y if x is Other.IDENTITY else x
    square = isinstance(matrix, Sides) and matrix.left == matrix.right
    if x == y or (Other.IDENTITY in (x, y) and square):
        return matrix
    return _blame(node, [x, y], "adds matrices with different singular vectors")


def _matrix_size(node: Node) -> int:
    return prod(node.shape[-2:])


def _product(node: Node, p: Type, q: Type) -> Type:
    if _scalar([p]) or _scalar([q]):
        return _doubt(node, "multiplies by a vector")
    if Other.IDENTITY in (p, q):
        return q if p is Other.IDENTITY else p
    if isinstance(p, Sides) and isinstance(q, Sides) and p.right == q.left:
        return Sides(p.left, q.right)
    return _blame(node, [p, q], "has a product with a transpose missing or misplaced")

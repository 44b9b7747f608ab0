"""Tests of the matrix that every ordinary gradient answers alike: is it about zero, or not finite?

Such a test gives a plain answer, and the trace notes what it took for granted. The other answer is
traced apart. Any other test of the matrix's numbers is not followed.
"""

from fractions import Fraction

from intervalns.graph import nodes
from intervalns.graph.constants import constant
from intervalns.graph.nodes import PRODUCTS, Guard, GuardTest, Node, ancestors
from intervalns.model.doubts import Unreadable, unreadable
from intervalns.operations import layout
from intervalns.operations.arithmetic import common_dtype, result, rounded, unrounded
from intervalns.operations.tensors import Site, Tensor, Term

OF_ENTRIES = "isfinite", "isnan", "isinf"

_TINY = Fraction(1, 10**4)
_LARGEST = {"fp16": 65504, "bf16": 2**127, "fp32": 2**127, "fp64": 2**1023}


def _answer(at: Site, test: GuardTest, operands: tuple[Node, ...], usual: bool) -> bool:
    if at.answers is None or not any(each.of_input for each in operands):
        raise _not_followed(at)
    return at.answers(Guard(at.place, test, operands, usual))


def _not_followed(at: Site) -> Unreadable:
    return unreadable("data", at.place, "depends on the numbers in the matrix")


def greater(at: Site, x: Term, y: Term) -> bool:
    """One of them is the matrix's size, and the other is 0 or tiny."""
    dtype = common_dtype(at, x, y)
    is_first = unrounded(at, x).of_input
    size, limit = (unrounded(at, each) for each in ((x, y) if is_first else (y, x)))
    is_before_steps = not any(node.op in PRODUCTS for node in ancestors(size))
    if not (_is_size(size) and is_before_steps and 0 <= constant(limit) <= _TINY):
        raise _not_followed(at)
    return _answer(at, "greater", (rounded(at, x, dtype), rounded(at, y, dtype)), is_first)


def _is_size(node: Node) -> bool:
    """Whether it is a norm of a whole matrix, or a positive power of one."""
    if node.op in ("cast", "reshape") or (node.op == "power" and node.value > 0):
        return _is_size(node.operands[0])
    if not {-2, -1} <= set(node.axes):
        return False
    return node.op in ("norm", "spectral-norm") or _is_unsigned(node.operands[0])


def _is_unsigned(node: Node) -> bool:
    if node.op == "cast":
        return _is_unsigned(node.operands[0])
    is_square = node.op == "multiply" and node.operands[0] is node.operands[1]
    return is_square or node.op == "abs" or (node.op == "power" and node.value == 2)


def of_entries(at: Site, test: GuardTest, x: Tensor) -> bool:
    return _answer(at, test, (x.read(),), test == "isfinite")


def some(at: Site, x: Term) -> bool:
    """`any`, of a matrix or of a test's answer."""
    if not isinstance(x, Tensor):
        return bool(x)
    largest = nodes.reduce("max", nodes.absolute(x.read(), at.place), None, False, at.place)
    return greater(at, at.made(largest), 0)


def every(at: Site, condition: bool) -> bool:
    return condition


def where(at: Site, condition: bool, x: Term, y: Term) -> Tensor:
    shape = nodes.broadcast(unrounded(at, x).shape, unrounded(at, y).shape, at.place)
    chosen = rounded(at, x if condition else y, common_dtype(at, x, y))
    return result(at, nodes.reshape(chosen, shape, at.place), x, y)


def nan_to_num(
    at: Site, x: Tensor, nan: Term = 0, posinf: Term | None = None, neginf: Term | None = None
) -> Tensor:
    """An infinite entry is taken to be positive."""
    if of_entries(at, "isnan", x):
        return layout.filled(at, x, nan)
    if of_entries(at, "isinf", x):
        return layout.filled(at, x, _LARGEST[x.dtype] if posinf is None else posinf)
    return at.made(x.read(), swapped=x.swapped)

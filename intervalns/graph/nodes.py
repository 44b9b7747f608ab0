"""What a user's function computes, as a graph of array operations.

The static reader and the tracers both build this, for one shape and dtype of input at a time. They
translate spellings and judge nothing: `model/iteration.py` decides what the graph means.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import zip_longest
from math import prod
from typing import Literal, NamedTuple, Protocol

from intervalns.model.errors import IntervalnsError, Undecided

Shape = tuple[int, ...]
Dtype = Literal["bf16", "fp16", "fp32", "fp64"]

Entrywise = Literal["add", "subtract", "multiply", "divide", "maximum"]
Reduction = Literal["sum", "max", "norm", "spectral-norm", "trace"]
"""`norm` is the root of the sum of squares. The last two take the last two axes."""

Op = Literal[
    "input", "number", "identity", "cast", "transpose", "reshape", "abs", "power", "matmul",
    "addmm", Entrywise, Reduction,
]  # fmt: skip

MAX_NODES = 50_000


class Unreadable(Undecided):
    """The code does something that cannot be followed. The message says what, and where."""


class Refuses(IntervalnsError):
    """The code itself raises an exception on an input of this shape or dtype."""


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """One result. It is computed in float32, or for fp64 in that, and rounded once to `dtype`.

    Operands are used as they are, so a framework that first rounds one needs a `cast`. `line` is
    in the user's file. `value` is a number's value or a power's exponent. `axes` are those that a
    reduction removes, counted from the end.
    """

    op: Op
    operands: tuple["Node", ...]
    shape: Shape
    dtype: Dtype
    line: int
    value: Fraction = Fraction(0)
    axes: tuple[int, ...] = ()


class Trace(NamedTuple):
    """One call. `overwrites` is a line that changes the argument in place, if any does.

    `flushes` says that the framework takes numbers below 2^-126 in size to be 0, as XLA does.
    """

    input: Node
    output: Node
    overwrites: int | None = None
    flushes: bool = False


class Code(Protocol):
    """A user's function of one matrix, with its other arguments settled."""

    @property
    def name(self) -> str:
        """Such as `train.py:newton_schulz`."""

    @property
    def origin(self) -> str:
        """Where it is, and where its arguments came from: `train.py, line 6; line 40 passes 3`."""

    @property
    def shapes(self) -> Sequence[Shape]:
        """Shapes of input that the code may treat apart from the usual small ones."""

    def trace(self, shape: Shape, dtype: Dtype) -> Trace:
        """The call on such an input. Raises `Unreadable` or `Refuses`."""


def argument(shape: Shape, dtype: Dtype, line: int) -> Node:
    return Node("input", (), shape, dtype, line)


def number(value: Fraction | int, line: int) -> Node:
    """A Python number. An operation in a narrower dtype receives it as a float32."""
    return Node("number", (), (), "fp64", line, Fraction(value))


def identity(size: int, dtype: Dtype, line: int) -> Node:
    return Node("identity", (), (size, size), dtype, line)


def cast(x: Node, dtype: Dtype, line: int) -> Node:
    return x if x.dtype == dtype else Node("cast", (x,), x.shape, dtype, line)


def transpose(x: Node, line: int) -> Node:
    """The last two axes swapped."""
    if len(x.shape) < 2:
        raise Refuses(f"line {line} transposes an array of shape {x.shape}")
    return Node("transpose", (x,), (*x.shape[:-2], x.shape[-1], x.shape[-2]), x.dtype, line)


def reshape(x: Node, shape: Shape, line: int) -> Node:
    """The same entries in the same order, or else the array broadcast to that shape."""
    if prod(shape) != prod(x.shape) and _broadcast(x.shape, shape, line) != shape:
        raise Refuses(f"line {line} reshapes {x.shape} to {shape}")
    return x if shape == x.shape else Node("reshape", (x,), shape, x.dtype, line)


def absolute(x: Node, line: int) -> Node:
    return Node("abs", (x,), x.shape, x.dtype, line)


def power(x: Node, exponent: Fraction | int, line: int) -> Node:
    """Entry by entry: 1/2 is `sqrt`, -1/2 `rsqrt`, and -1 `reciprocal`."""
    return Node("power", (x,), x.shape, x.dtype, line, Fraction(exponent))


def entrywise(op: Entrywise, x: Node, y: Node, dtype: Dtype, line: int) -> Node:
    """With numpy's broadcasting. `-x` is a product with -1, and `clamp(min=...)` a maximum."""
    return Node(op, (x, y), _broadcast(x.shape, y.shape, line), dtype, line)


def matmul(p: Node, q: Node, dtype: Dtype, line: int) -> Node:
    if len(p.shape) < 2 or len(q.shape) < 2:
        raise Unreadable(f"line {line} multiplies by a vector, as a power iteration does")
    if p.shape[-1] != q.shape[-2]:
        raise Refuses(f"line {line} multiplies matrices of shapes {p.shape} and {q.shape}")
    batch = _broadcast(p.shape[:-2], q.shape[:-2], line)
    return Node("matmul", (p, q), (*batch, p.shape[-2], q.shape[-1]), dtype, line)


def addmm(beta: Node, y: Node, alpha: Node, p: Node, q: Node, dtype: Dtype, line: int) -> Node:
    """beta y + alpha p q in one operation, as `addmm` and `baddbmm` compute it."""
    shape = _broadcast(y.shape, matmul(p, q, dtype, line).shape, line)
    return Node("addmm", (beta, y, alpha, p, q), shape, dtype, line)


def reduce(op: Reduction, x: Node, axes: Sequence[int] | None, keep: bool, line: int) -> Node:
    """Over these axes, or all of them. A mean is a sum, divided."""
    rank = len(x.shape)
    if axes is not None and not all(-rank <= axis < rank for axis in axes):
        raise Refuses(f"line {line} names an axis that an array of shape {x.shape} lacks")
    removed = tuple(
        sorted({axis % rank - rank for axis in (range(rank) if axes is None else axes)})
    )
    sizes = zip(range(-rank, 0), x.shape, strict=True)
    shape = tuple(1 if axis in removed else n for axis, n in sizes if keep or axis not in removed)
    return Node(op, (x,), shape, x.dtype, line, axes=removed)


def _broadcast(one: Shape, other: Shape, line: int) -> Shape:
    pairs = list(zip_longest(one[::-1], other[::-1], fillvalue=1))[::-1]
    if any(m != n and 1 not in (m, n) for m, n in pairs):
        raise Refuses(f"line {line} combines arrays of shapes {one} and {other}")
    return tuple(map(max, pairs))


def ancestors(output: Node) -> list[Node]:
    """The output and all that it is computed from, each after its operands."""
    done: dict[Node, None] = {}
    pending: list[tuple[Node, Iterator[Node]]] = [(output, iter(output.operands))]
    while pending:
        operands = pending[-1][1]
        if (operand := next((each for each in operands if each not in done), None)) is None:
            done[pending.pop()[0]] = None
        else:
            pending.append((operand, iter(operand.operands)))
        if len(done) + len(pending) > MAX_NODES:
            raise Unreadable(f"it is past the limit of {MAX_NODES} operations")
    return list(done)

"""What a user's function computes, as a graph of array operations.

The table of operations builds this, for one shape and dtype of input at a time, and judges nothing:
`iteration.py` decides what the graph means.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import zip_longest
from math import prod
from typing import Literal, NamedTuple, Protocol

from intervalns.model.doubts import Doubt, Place, Refuses, unreadable

Shape = tuple[int, ...]
Dtype = Literal["bf16", "fp16", "fp32", "fp64"]
Entrywise = Literal["add", "subtract", "multiply", "divide", "maximum"]
Reduction = Literal["sum", "max", "norm", "spectral-norm", "trace"]
"""`norm` is the root of the sum of squares. The last two take the last two axes."""
Op = Literal[
    "input", "other", "number", "table", "identity", "cast", "transpose", "permute", "reshape",
    "abs", "power", "matmul", "addmm", "diagonal", "singular-values", "stack", "part",
    Entrywise, Reduction,
]  # fmt: skip
"""`other` is an earlier gradient, or another weight's. When a graph is run, the one is the input
too, and the other is the input with its entries moved."""
PRODUCTS = "matmul", "addmm"
Device = Literal["cpu", "gpu", "tpu"]
Shortcuts = tuple[tuple[Device, Literal["tf32", "bf16"]], ...]
"""The devices that round the factors of a float32 product, each with the format that it uses."""
Rounding = Literal["nearest", "toward-zero", "by-position"]
"""`by-position` is to the nearest, where the framework rounds some entries once more than this."""

GuardTest = Literal["greater", "isfinite", "isnan", "isinf"]

MAX_NODES = 50_000


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """One result. It is computed in float32, or for fp64 in that, and rounded once to `dtype`.

    Operands are used as they are, so a framework that first rounds one needs a `cast`. `value` is a
    number's value or a power's exponent, and for an input 1 if it is another weight's gradient.
    `axes` are those that a reduction removes, or the order of a `permute`, counted from the end.
    A `table` has an operand for each entry, row by row. A `part` is the item `value` of a batch.
    """

    op: Op
    operands: tuple["Node", ...]
    shape: Shape
    dtype: Dtype
    place: Place
    value: Fraction = Fraction(0)
    axes: tuple[int, ...] = ()
    rounding: Rounding = "nearest"
    shortcuts: Shortcuts = ()
    of_input: bool = field(init=False)
    """Whether it depends on the input."""

    def __post_init__(self) -> None:
        self.of_input = self.op == "input" or any(each.of_input for each in self.operands)


class Test(NamedTuple):
    """A comparison or a condition in the code. A `guard` has a side that only raises."""

    place: Place
    text: str
    guard: bool


class Answer(NamedTuple):
    """What a test gave. `numbers` are the values of its parts, in the order of the text."""

    test: Test
    numbers: tuple[object, ...]
    holds: bool


class Guard(NamedTuple):
    """A test of the matrix's numbers, by numpy's name for it, and the answer that is taken."""

    place: Place
    test: GuardTest
    operands: tuple[Node, ...]
    answer: bool


class Trace(NamedTuple):
    """One call, on an argument of the shape `given`, which `input` may flatten or cut down."""

    input: Node
    output: Node
    given: Shape
    overwrites: Place | None = None
    """A line that changes the iteration's argument in place."""
    flushes: bool = False
    """Whether the framework takes numbers below 2^-126 in size to be 0, as XLA does."""
    direction: int = 1
    """1 if the output should point along the input, -1 for a change of weights, and else 0."""
    dropped: Place | None = None
    """A line with a product that never reaches the output."""
    device: Device | None = None
    """Whose shortcuts are taken when the graph is run."""
    others: float = 1
    """When the graph is run, each `other` is the input times this."""
    guards: tuple[Guard, ...] = ()
    """It describes the call only on inputs that give these answers."""
    otherwise: tuple["Trace", ...] = ()
    """The call with other answers, as for a zero matrix."""
    doubt: Doubt | None = None
    """For one of those, why its output is not known."""

    @property
    def tested(self) -> list[Node]:
        return [node for guard in self.guards for node in guard.operands]

    def rewritten(self, new: Mapping[Node, Node]) -> "Trace":
        guards = (g._replace(operands=tuple(new[x] for x in g.operands)) for g in self.guards)
        return self._replace(output=new[self.output], guards=tuple(guards))


class Code(Hashable, Protocol):
    """A user's function of one matrix, with its other arguments settled."""

    @property
    def name(self) -> str:
        """Such as `train.py:newton_schulz`."""

    @property
    def origin(self) -> str:
        """Where it is, and where its arguments came from: `train.py, line 6; line 40 passes 3`."""

    @property
    def text(self) -> str:
        """That of its file."""

    @property
    def condition(self) -> str:
        """If the file can run in several ways, which this is: `on Keras's JAX backend`."""

    @property
    def device(self) -> Device | None:
        """The device of that way, if the code treats it apart."""

    @property
    def unfollowed(self) -> Doubt | None:
        """If it has callers that could not be followed, why."""

    def trace(self, shape: Shape, dtype: Dtype, answers: set[Answer]) -> Trace:
        """The call on such an input. Raises `Unreadable`, `Refuses` or `Skips`.

        Either way, the tests that it meets are added to `answers`.
        """


def argument(shape: Shape, dtype: Dtype, at: Place) -> Node:
    return Node("input", (), shape, dtype, at)


def number(value: Fraction | int, at: Place) -> Node:
    """A Python number. An operation in a narrower dtype receives it as a float32."""
    return Node("number", (), (), "fp64", at, Fraction(value))


def table(entries: Sequence[Node], shape: Shape, dtype: Dtype, at: Place) -> Node:
    """An array of numbers. With no axes, it is its one entry."""
    entries = tuple(cast(entry, dtype, at) for entry in entries)
    return Node("table", entries, shape, dtype, at) if shape else entries[0]


def identity(size: int, dtype: Dtype, at: Place) -> Node:
    return Node("identity", (), (size, size), dtype, at)


def cast(x: Node, dtype: Dtype, at: Place) -> Node:
    return x if x.dtype == dtype else Node("cast", (x,), x.shape, dtype, at)


def widened(x: Node, at: Place) -> Node:
    """In float32 at least."""
    return x if x.dtype == "fp64" else cast(x, "fp32", at)


def transpose(x: Node, at: Place) -> Node:
    """The last two axes swapped."""
    if len(x.shape) < 2:
        raise Refuses(at, f"transposes an array of shape {x.shape}")
    if x.op == "transpose":
        return x.operands[0]
    return Node("transpose", (x,), (*x.shape[:-2], x.shape[-1], x.shape[-2]), x.dtype, at)


def permute(x: Node, order: Sequence[int], at: Place) -> Node:
    """The axes in that order. Where it can be, that is a transpose and a reshape."""
    rank, shape = len(order), tuple(x.shape[axis] for axis in order)
    swapped = [*range(rank - 2), rank - 1, rank - 2]
    if list(order) == swapped:
        return transpose(x, at)
    moved = [axis for axis in order if x.shape[axis] != 1]
    if moved == sorted(moved):
        return reshape(x, shape, at)
    if moved == [axis for axis in swapped if x.shape[axis] != 1]:
        return reshape(transpose(x, at), shape, at)
    return Node("permute", (x,), shape, x.dtype, at, axes=tuple(axis - rank for axis in order))


def reshape(x: Node, shape: Shape, at: Place) -> Node:
    """The same entries in the same order, or else the array broadcast to that shape."""
    if prod(shape) != prod(x.shape) and broadcast(x.shape, shape, at) != shape:
        raise Refuses(at, f"reshapes {x.shape} to {shape}")
    x = _unflattened(x) if prod(shape) == prod(x.shape) else x
    return x if shape == x.shape else Node("reshape", (x,), shape, x.dtype, at)


def _unflattened(x: Node) -> Node:
    """What it was reshaped from."""
    return x.operands[0] if x.op == "reshape" and prod(x.shape) == prod(x.operands[0].shape) else x


def spectrum(op: Literal["diagonal", "singular-values"], x: Node, at: Place) -> Node:
    """Of each matrix. Singular values come largest first."""
    return Node(op, (x,), (*x.shape[:-2], min(x.shape[-2:])), x.dtype, at)


def absolute(x: Node, at: Place) -> Node:
    return Node("abs", (x,), x.shape, x.dtype, at)


def power(x: Node, exponent: Fraction | int, at: Place) -> Node:
    """Entry by entry: 1/2 is `sqrt`, -1/2 `rsqrt`, and -1 `reciprocal`."""
    return x if exponent == 1 else Node("power", (x,), x.shape, x.dtype, at, Fraction(exponent))


def entrywise(
    op: Entrywise, x: Node, y: Node, dtype: Dtype, at: Place, rounding: Rounding = "nearest"
) -> Node:
    """With numpy's broadcasting. `-x` is a product with -1, and `clamp(min=...)` a maximum."""
    shape = broadcast(x.shape, y.shape, at)
    if len(shape) == 1 and prod(y.shape) == 1 and (matrix := _unflattened(x)) is not x:
        return reshape(entrywise(op, matrix, reshape(y, (), at), dtype, at, rounding), shape, at)
    if x is y and len(shape) == 1 and (matrix := _unflattened(x)) is not x:
        return reshape(entrywise(op, matrix, matrix, dtype, at, rounding), shape, at)
    if x.shape == y.shape:  # a norm or a number that was spread over the matrix is taken as it was
        x, y = (x, _unspread(y)) if _unspread(x) is x else (_unspread(x), y)
    return Node(op, (x, y), shape, dtype, at, rounding=rounding)


def _unspread(x: Node) -> Node:
    grown = x.op == "reshape" and prod(x.shape) > prod(x.operands[0].shape)
    return x.operands[0] if grown else x


def matmul(p: Node, q: Node, dtype: Dtype, at: Place, rounding: Rounding = "nearest") -> Node:
    if len(p.shape) < 2 or len(q.shape) < 2:
        raise unreadable("form", at, "multiplies by a vector")
    if p.shape[-1] != q.shape[-2]:
        raise Refuses(at, f"multiplies matrices of shapes {p.shape} and {q.shape}")
    shape = *broadcast(p.shape[:-2], q.shape[:-2], at), p.shape[-2], q.shape[-1]
    return Node("matmul", (p, q), shape, dtype, at, rounding=rounding)


def addmm(beta: Node, y: Node, alpha: Node, p: Node, q: Node, dtype: Dtype, at: Place) -> Node:
    """beta y + alpha p q in one operation, as `addmm` and `baddbmm` compute it."""
    shape = matmul(p, q, dtype, at).shape
    return Node("addmm", (beta, y, alpha, p, q), broadcast(y.shape, shape, at), dtype, at)


def reduce(op: Reduction, x: Node, axes: Sequence[int] | None, keep: bool, at: Place) -> Node:
    """Over these axes, or all of them. It knows a trace or a spectral norm in any spelling."""
    rank = len(x.shape)
    if axes is not None and not all(-rank <= axis < rank for axis in axes):
        raise Refuses(at, f"names an axis that an array of shape {x.shape} lacks")
    removed = tuple(
        sorted({axis % rank - rank for axis in (range(rank) if axes is None else axes)})
    )
    sizes = zip(range(-rank, 0), x.shape, strict=True)
    shape = tuple(1 if axis in removed else n for axis, n in sizes if keep or axis not in removed)
    matrix = _unflattened(x)
    is_flattened = matrix is not x and len(matrix.shape) > 1 and removed == (-1,)
    if is_flattened and prod(matrix.shape[-2:]) == x.shape[-1]:
        return reshape(reduce(op, matrix, (-2, -1), False, at), shape, at)
    if removed == (-1,) and (op, x.op) in (("sum", "diagonal"), ("max", "singular-values")):
        whole: Reduction = "trace" if op == "sum" else "spectral-norm"
        return reshape(reduce(whole, x.operands[0], (-2, -1), False, at), shape, at)
    return Node(op, (x,), shape, x.dtype, at, axes=removed)


def broadcast(one: Shape, other: Shape, at: Place) -> Shape:
    if one == other or not other:
        return one
    pairs = list(zip_longest(one[::-1], other[::-1], fillvalue=1))[::-1]
    if any(m != n and 1 not in (m, n) for m, n in pairs):
        raise Refuses(at, f"combines arrays of shapes {one} and {other}")
    return tuple(map(max, pairs))


def ancestors(*outputs: Node) -> list[Node]:
    """The outputs and all that they are computed from, each after its operands."""
    done: dict[Node, None] = {}
    pending = [(each, iter(each.operands)) for each in reversed(outputs)]
    while pending:
        for operand in pending[-1][1]:
            if operand not in done:
                pending.append((operand, iter(operand.operands)))
                break
        else:
            done[pending.pop()[0]] = None
        if len(done) > MAX_NODES:
            raise unreadable("limit", None, f"is past the limit of {MAX_NODES} operations")
    return list(done)


def descendants(sources: Iterable[Node], nodes: Sequence[Node]) -> set[Node]:
    """The sources, and those of the nodes that are computed from them."""
    found = set(sources)
    for node in nodes:
        if not found.isdisjoint(node.operands):
            found.add(node)
    return found


def signature(output: Node) -> tuple[object, ...]:
    """What a graph computes, apart from its sizes and its places."""
    nodes = ancestors(output)
    index = {node: position for position, node in enumerate(nodes)}
    return tuple(
        (n.op, n.dtype, n.value, n.axes, n.rounding, n.shortcuts, *map(index.get, n.operands))
        for n in nodes
    )

"""Arrays of a program that is being read: their views, their dtypes, and tables of constants."""

import operator
import struct
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context
from fractions import Fraction
from typing import Literal

from intervalns.graph.nodes import Dtype, Node, Shape
from intervalns.readers.python.objects import Cell
from intervalns.readers.python.unknowns import Inexact, name_of
from intervalns.readers.tables.values import Unknown, Value

Framework = Literal["torch", "jax", "mlx", "keras", "numpy"]

FRAMEWORKS: dict[str, Framework] = {
    "torch": "torch",
    "jax": "jax",
    "mlx": "mlx",
    "keras": "keras",
    "tensorflow": "keras",
    "numpy": "numpy",
}
DTYPES: dict[str, Dtype] = {
    "bfloat16": "bf16",
    "float16": "fp16",
    "half": "fp16",
    "float32": "fp32",
    "float": "fp32",
    "float64": "fp64",
    "double": "fp64",
}
WIDTH: dict[Dtype, int] = {"bf16": 16, "fp16": 16, "fp32": 32, "fp64": 64}

_EXACT = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
}


@dataclass(eq=False)
class View:
    """How an array's entries come from those of the array whose memory it shares, and go back."""

    base: "Tensor"
    forward: Callable[[Node], Node]
    backward: Callable[[Node], Node] | None
    transposes: bool = False
    latest: tuple[Node, Node] | None = None


@dataclass(eq=False)
class Tensor:
    """An array. Its memory, which its views share, holds a node of the graph or is unknown."""

    memory: Cell
    shape: Shape
    dtype: Dtype
    framework: Framework
    view: View | None = None
    is_float: bool = False
    """Whether it is a Python float, as `norm.item()` gives."""

    def read(self) -> Node:
        if self.view is None:
            if not isinstance(self.memory.value, Node):
                raise Inexact(self.memory.value)
            return self.memory.value
        base = self.view.base.read()
        if self.view.latest is None or self.view.latest[0] is not base:
            self.view.latest = base, self.view.forward(base)
        return self.view.latest[1]

    def stored(self, node: Node) -> Node:
        """What the memory holds once this array is overwritten with the node."""
        if self.view is None:
            return node
        if self.view.backward is None:
            raise Inexact("writes to a part of an array")
        return self.view.base.stored(self.view.backward(node))

    @property
    def transposed(self) -> bool:
        return self.view is not None and self.view.transposes != self.view.base.transposed


@dataclass(eq=False)
class Diagonal:
    """The view of a matrix's diagonal."""

    matrix: Tensor


@dataclass(eq=False)
class Constants:
    """An array of known numbers, as nested tuples of nodes. A write makes its memory unknown."""

    memory: Cell
    entries: tuple[Value, ...]
    dtype: Dtype
    framework: Framework

    def read(self) -> tuple[Value, ...]:
        if isinstance(self.memory.value, Unknown):
            raise Inexact(self.memory.value)
        return self.entries

    @property
    def shape(self) -> Shape:
        sizes = []
        part: Value = self.entries
        while isinstance(part, tuple):
            sizes.append(len(part))
            part = part[0] if part else None
        return tuple(sizes)

    def part(self, entries: Value) -> "Constants | Tensor":
        """The view of some of its entries, or of one."""
        if isinstance(entries, tuple):
            return Constants(self.memory, entries, self.dtype, self.framework)
        whole = Tensor(self.memory, self.shape, self.dtype, self.framework)
        view = View(whole, lambda _: entries, None)
        return Tensor(self.memory, (), self.dtype, self.framework, view)


def dtype_of(value: Value) -> Dtype | None:
    """The floating dtype that a value names, such as `torch.bfloat16` or `"float32"`."""
    name = value if isinstance(value, str) else name_of(value)
    return "fp64" if name == "float" else DTYPES.get(name.rpartition(".")[2])


def promoted(one: Dtype, other: Dtype) -> Dtype:
    if one != other and WIDTH[one] == WIDTH[other]:
        return "fp32"
    return max(one, other, key=WIDTH.__getitem__)


def constant(node: Node) -> Fraction:
    """The number that a node holds, as typed, provided that its dtype keeps those digits."""
    if node.op == "number":
        return node.value
    if node.shape or node.op not in (*_EXACT, "cast", "power") or node.value.denominator != 1:
        raise Inexact(Unknown(node.line, "depends on the numbers in the matrix", cause="data"))
    operands = [constant(operand) for operand in node.operands]
    try:
        if node.op == "power" and abs(node.value) < 256:
            number = operands[0] ** node.value.numerator
        else:
            number = operands[0] if node.op == "cast" else _EXACT[node.op](*operands)
    except (ZeroDivisionError, KeyError):
        raise Inexact("has an operation with no exact result") from None
    if not _keeps(node.dtype, number):
        raise Inexact(Unknown(node.line, f"rounds it to {node.dtype}, which changes its digits"))
    return number


def _keeps(dtype: Dtype, number: Fraction) -> bool:
    if dtype == "fp64" or not number:
        return max(number.numerator.bit_length(), number.denominator.bit_length()) < 12_000
    if not 2**-14 <= abs(number) < 2**15:
        return False
    if dtype != "fp32":
        odd_part = abs(number.numerator) // (number.numerator & -number.numerator)
        return number.denominator.bit_count() == 1 and odd_part < (256 if dtype == "bf16" else 2048)
    (stored,) = struct.unpack("f", struct.pack("f", float(number)))
    return number in (Fraction(stored), Fraction(Context(7).create_decimal(stored)))

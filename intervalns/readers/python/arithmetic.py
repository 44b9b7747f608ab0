"""Arithmetic on arrays, with each framework's rules for dtypes, Python numbers and aliases."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from intervalns.graph import nodes as graph
from intervalns.graph.nodes import Dtype, Entrywise, Node, Refuses
from intervalns.readers.python.memory import Memory
from intervalns.readers.python.objects import Cell, List
from intervalns.readers.python.operators import Number, listed, plain
from intervalns.readers.python.tensors import (
    WIDTH,
    Constants,
    Diagonal,
    Framework,
    Tensor,
    View,
    dtype_of,
    promoted,
)
from intervalns.readers.python.unknowns import Inexact
from intervalns.readers.tables.values import Unknown, Value


def blame(value: Value) -> Inexact:
    return Inexact(value if isinstance(value, Unknown) else None)


def _is_float(value: Value) -> bool:
    return isinstance(value, Number) or (isinstance(value, Tensor) and value.is_float)


class Arithmetic:
    """The operations of one framework, on one line."""

    def __init__(self, memory: Memory, framework: Framework, line: int) -> None:
        self.memory, self.framework, self.line = memory, framework, line
        self.torch = framework == "torch"
        self.shares = framework in ("torch", "numpy")  # whether views share their memory

    def made(self, node: Node) -> Tensor:
        return self.memory.new_tensor(node, self.framework)

    def node(self, x: Value, dtype: Dtype | None = None) -> Node:
        """An array's node; or a number's, as an operation in that dtype receives it."""
        if isinstance(x, Tensor):
            rounded = x.is_float and not self.torch
            return graph.cast(x.read(), dtype, self.line) if dtype and rounded else x.read()
        if not isinstance(x, Number) or dtype is None:
            raise blame(x)
        number = graph.number(x, self.line)
        return number if self.torch else graph.cast(number, dtype, self.line)

    def dtype(self, value: Value) -> Dtype:
        """The dtype that a value names. Of several that a branch chooses from, the narrowest."""
        options = value.holds if isinstance(value, Unknown) and value.cause == "dtype" else [value]
        dtypes = {dtype for option in options if (dtype := dtype_of(option))}
        narrowest = [d for d in dtypes if WIDTH[d] == min(map(WIDTH.__getitem__, dtypes))]
        if len(narrowest) != 1:
            raise blame(value) if type(value) is Unknown else Inexact(_NO_DTYPE)
        if len(dtypes) > 1:
            self.memory.narrowed.add(value.line)
        if narrowest == ["fp64"] and self.framework == "jax" and self.memory.tracing:
            raise Inexact("asks JAX for float64, which it gives only if it is set up to")
        return narrowest[0]

    def common(self, *operands: Value) -> Dtype:
        arrays = [x for x in operands if isinstance(x, Tensor | Constants)]
        arrays = [x for x in arrays if not _is_float(x)] or arrays
        if self.torch:  # an array of one number counts for as little as a Python number
            arrays = [x for x in arrays if x.shape] or arrays
        if not arrays:
            raise Inexact
        dtype = arrays[0].dtype
        for array in arrays[1:]:
            dtype = promoted(dtype, array.dtype)
        return dtype

    def entrywise(self, op: Entrywise, x: Value, y: Value) -> Tensor | Constants:
        dtype = self.common(x, y)
        if isinstance(x, Constants) or isinstance(y, Constants):
            return self.pairwise(x, y, lambda a, b: graph.entrywise(op, a, b, dtype, self.line))
        one, other = self.node(x, dtype), self.node(y, dtype)
        if self.torch and op == "divide" and _is_float(x) and not _is_float(y):
            op, one, other = "multiply", graph.power(other, -1, self.line), one
        elif self.torch and op == "multiply" and _is_float(x):
            pass
        elif self.torch:  # it rounds a lone number first, unless that scales from the right
            one = self._rounded(one, dtype)
            other = other if op in ("multiply", "divide") else self._rounded(other, dtype)
        result = self.made(graph.entrywise(op, one, other, dtype, self.line))
        return replace(result, is_float=_is_float(x) and _is_float(y))

    def as_float(self, x: Value) -> Tensor:
        """The Python float in an array of one number."""
        node = graph.cast(graph.reshape(self.node(x), (), self.line), "fp64", self.line)
        return replace(self.made(node), is_float=True)

    def _rounded(self, node: Node, dtype: Dtype) -> Node:
        return node if node.shape else graph.cast(node, dtype, self.line)

    def scaled_sum(self, op: Entrywise, x: Value, y: Value, alpha: Value) -> Tensor | Constants:
        """x + alpha y or x - alpha y, rounded once."""
        if plain(alpha) == 1:
            return self.entrywise(op, x, y)
        dtype = self.common(x, y)
        factors = self._rounded(self.node(alpha, dtype), dtype), self.node(y, dtype)
        term = graph.entrywise("multiply", *factors, promoted(dtype, "fp32"), self.line)
        return self.made(graph.entrywise(op, self.node(x, dtype), term, dtype, self.line))

    def raised(self, x: Value, exponent: Value) -> Tensor | Constants:
        if isinstance(x, Constants):
            return self.pairwise(x, exponent, self._power_of_constants)
        if not isinstance(exponent := plain(exponent), Number):
            raise blame(exponent)
        result = self.made(graph.power(self.node(x), exponent, self.line))
        return replace(result, is_float=x.is_float)

    def _power_of_constants(self, base: Node, exponent: Node) -> Node:
        return graph.power(base, plain(self.made(exponent)), self.line)

    def product_dtype(self, *factors: Value) -> Dtype:
        dtypes = {self.node(factor).dtype for factor in factors}
        if self.torch and len(dtypes) > 1:
            raise Refuses(f"line {self.line} multiplies {' by '.join(sorted(dtypes))} matrices")
        return self.common(*factors)

    def product(self, p: Value, q: Value) -> Tensor:
        dtype = self.product_dtype(p, q)
        if min(len(p.shape), len(q.shape)) < 2:
            raise Inexact("multiplies by a vector, as a power iteration does")
        return self.made(graph.matmul(p.read(), q.read(), dtype, self.line))

    def converted(self, x: Value, dtype: Dtype, copy: bool) -> Tensor | Constants:
        if isinstance(x, Tensor | Constants) and x.dtype == dtype and self.shares and not copy:
            return x
        if isinstance(x, Tensor):
            return self.made(graph.cast(x.read(), dtype, self.line))
        entries = self._nested(x, dtype)
        return self.made(entries) if isinstance(entries, Node) else self._table(entries, dtype)

    def _nested(self, x: Value, dtype: Dtype) -> Value:
        self.memory.budget.spend(5)
        if isinstance(x, List | tuple | range | Constants):
            return tuple(self._nested(item, dtype) for item in listed(x, self.memory.budget))
        node = graph.number(x, self.line) if isinstance(x, Number) else self.node(x)
        if node.shape:
            raise Inexact
        return graph.cast(node, dtype, self.line)

    def _table(self, entries: tuple[Value, ...], dtype: Dtype) -> Constants:
        self.memory.write(memory := Cell(), graph.number(0, self.line), self.line)
        return Constants(memory, entries, dtype, self.framework)

    def pairwise(self, x: Value, y: Value, combine: Callable[[Node, Node], Node]) -> Constants:
        """An operation on a table of constants, with broadcasting."""
        dtype = self.common(x, y)

        def rank(nested: Value) -> int:
            return 1 + rank(nested[0]) if isinstance(nested, tuple) and nested else 0

        def broadcast(*sides: Value) -> Value:
            self.memory.budget.spend(5)
            if all(isinstance(side, Node) for side in sides):
                return combine(*sides)
            highest = max(map(rank, sides))
            lists = [side if rank(side) == highest else (side,) for side in sides]
            length = max(map(len, lists)) if highest else 0
            if not length or any(len(side) not in (1, length) for side in lists):
                raise Inexact("combines arrays of different shapes")
            return tuple(map(broadcast, *(side * (length // len(side)) for side in lists)))

        return self._table(broadcast(self._nested(x, dtype), self._nested(y, dtype)), dtype)

    def viewed(
        self, x: Tensor, forward: Callable[[Node], Node], backward: Callable[[Node], Node] | None
    ) -> Tensor:
        if not self.shares:
            return self.made(forward(x.read()))
        shape = forward(graph.argument(x.shape, x.dtype, self.line)).shape
        return Tensor(x.memory, shape, x.dtype, x.framework, View(x, forward, backward))

    def flipped(self, x: Value) -> Tensor:
        """The last two axes swapped."""
        if not isinstance(x, Tensor):
            raise blame(x)

        def flip(node: Node) -> Node:
            return node.operands[0] if node.op == "transpose" else graph.transpose(node, self.line)

        result = self.viewed(x, flip, flip)
        return replace(result, view=result.view and replace(result.view, transposes=True))

    def overwrite(self, target: Value, source: Value) -> Tensor:
        if not isinstance(target, Tensor):
            raise blame(target)
        node = graph.cast(self.node(source, target.dtype), target.dtype, self.line)
        node = graph.reshape(node, target.shape, self.line)
        self.memory.write(target.memory, target.stored(node), self.line)
        return target

    def shift(self, diagonal: Diagonal, op: Entrywise, amount: Value) -> Diagonal:
        """Add to a diagonal in place, or subtract from it."""
        matrix = diagonal.matrix
        if op not in ("add", "subtract") or (isinstance(amount, Tensor) and amount.shape):
            raise Inexact("changes a diagonal in place")
        eye = graph.identity(matrix.shape[-1], matrix.dtype, self.line)
        wide = promoted(matrix.dtype, "fp32")
        factor = self._rounded(self.node(amount, matrix.dtype), matrix.dtype)
        term = graph.entrywise("multiply", factor, eye, wide, self.line)
        total = graph.entrywise(op, matrix.read(), term, matrix.dtype, self.line)
        self.overwrite(matrix, self.made(total))
        return diagonal


HALF = Fraction(1, 2)
_NO_DTYPE = "converts it to a dtype that is not a known floating one"

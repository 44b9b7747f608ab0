"""The array functions of torch, JAX, numpy, MLX and Keras, as operations of the graph.

Each public method stands for the function or method of that name, and takes the arguments that
are followed. A call with any other argument is not followed.
"""

from math import prod

from intervalns.model import graph
from intervalns.model.graph import Dtype, Reduction, Refuses, Shape
from intervalns.sources.python.arithmetic import HALF, Arithmetic, blame
from intervalns.sources.python.objects import List
from intervalns.sources.python.operators import listed, plain, truth
from intervalns.sources.python.tensors import Constants, Diagonal, Tensor, dtype_of, promoted
from intervalns.sources.python.unknowns import Inexact, name_of
from intervalns.sources.tables.values import Unknown, Value


class Shapes(Arithmetic):
    """Making, converting and rearranging arrays."""

    def _array(self, x: Value) -> Tensor:
        if not isinstance(x, Tensor):
            raise blame(x)
        return x

    def _integers(self, *given: Value) -> Shape:
        if len(given) == 1 and isinstance(given[0], List | tuple | range):
            given = listed(given[0], self.memory.budget)
        for value in given:
            if not isinstance(value, int) or abs(value) > 2**40:
                raise blame(value)
        return tuple(map(int, given))

    def _axis(self, axis: Value, rank: int) -> int:
        if not -rank <= self._integers(axis, 0)[0] < rank:
            raise Refuses(f"line {self.line} names an axis that an array of rank {rank} lacks")
        return int(axis % rank)

    def _dtype_or(self, dtype: Value, like: Value = None) -> Dtype:
        if dtype is not None:
            return self.dtype(dtype)
        if isinstance(like, Tensor | Constants):
            return like.dtype
        return "fp64" if self.framework == "numpy" else "fp32"

    def asarray(self, x: Value, dtype: Value = None) -> Value:
        return self.converted(x, self._dtype_or(dtype, x), copy=False)

    def clone(self, x: Value, dtype: Value = None) -> Value:
        return self.converted(x, self._dtype_or(dtype, x), copy=True)

    def to(self, x: Value, *targets: Value, dtype: Value = None, copy: Value = False) -> Value:
        for target in targets:
            placed = name_of(target) == "device" or (type(target) is str and not dtype_of(target))
            if isinstance(target, Tensor):
                return self.converted(x, target.dtype, truth(copy))
            dtype = dtype if placed else target
        return self.converted(x, self._dtype_or(dtype, x), truth(copy))

    def astype(self, x: Value, dtype: Value, copy: Value = True) -> Value:
        return self.converted(x, self.dtype(dtype), truth(copy))

    def detach(self, x: Value) -> Value:
        return x

    def contiguous(self, x: Value) -> Value:
        return self.clone(x) if isinstance(x, Tensor) and x.transposed else x

    def eye(self, n: Value, m: Value = None, dtype: Value = None) -> Value:
        if m is not None and m != n:
            raise Inexact
        return self.made(graph.identity(self._integers(n, 0)[0], self._dtype_or(dtype), self.line))

    def zeros(self, *shape: Value, dtype: Value = None) -> Tensor:
        zero = graph.cast(graph.number(0, self.line), self._dtype_or(dtype), self.line)
        return self.made(graph.reshape(zero, self._integers(*shape), self.line))

    def empty(self, *shape: Value, dtype: Value = None) -> Tensor:
        made = self.zeros(*shape, dtype=dtype)
        made.memory.value = Unknown(self.line, "makes an array that is read before it is filled")
        return made

    def zeros_like(self, x: Value, dtype: Value = None) -> Value:
        return self.zeros(self._array(x).shape, dtype=dtype or _NAMES[x.dtype])

    def empty_like(self, x: Value, dtype: Value = None) -> Value:
        return self.empty(self._array(x).shape, dtype=dtype or _NAMES[x.dtype])

    def new_empty(self, x: Value, *shape: Value, dtype: Value = None) -> Value:
        return self.empty(*shape, dtype=dtype or _NAMES[self._array(x).dtype])

    def size(self, x: Value, dim: Value = None) -> Value:
        if not isinstance(x, Tensor | Constants):
            raise blame(x)
        return x.shape if dim is None else x.shape[self._axis(dim, len(x.shape))]

    def dim(self, x: Value) -> int:
        return len(self.size(x))

    def numel(self, x: Value) -> Value:
        return prod(self.size(x))

    def is_complex(self, x: Value) -> bool:
        return not self.is_floating_point(x)

    def is_floating_point(self, x: Value) -> bool:
        return isinstance(self._array(x), Tensor)

    def item(self, x: Value) -> Value:
        return plain(self._array(x))

    def tolist(self, x: Value) -> Value:
        if not isinstance(x, Constants):
            return self.item(x)
        return self.memory.new_list(map(self.tolist, listed(x, self.memory.budget)), self.line)

    def matrix_transpose(self, x: Value) -> Value:
        return self.flipped(x)

    def permute(self, x: Value, *order: Value, dim: Value = None) -> Value:
        rank = len(self._array(x).shape)
        order = order if dim is None else (dim,)
        axes = [self._axis(axis, rank) for axis in self._integers(*order)]
        axes = axes or list(reversed(range(rank)))
        if axes == list(range(rank)):
            return x
        if axes == [*range(rank - 2), rank - 1, rank - 2]:
            return self.flipped(x)
        if not order:  # every use of this on a batch fails, unless its sizes happen to agree
            raise Refuses(f"line {self.line} reverses all the axes of a batch")
        raise Inexact("moves an axis of a batch")

    def swapaxes(self, x: Value, dim0: Value, dim1: Value) -> Value:
        axes = list(range(len(self._array(x).shape)))
        i, j = self._axis(dim0, len(axes)), self._axis(dim1, len(axes))
        axes[i], axes[j] = axes[j], axes[i]
        return self.permute(x, tuple(axes))

    def transpose(self, x: Value, *axes: Value, **named: Value) -> Value:
        return (self.swapaxes if self.torch else self.permute)(x, *axes, **named)

    def reshape(self, x: Value, *sizes: Value, shape: Value = None) -> Value:
        old, new = self._array(x).shape, self._integers(*(sizes or [shape]))
        rest = prod(old) // max(1, -prod(new))
        new = tuple(rest if size == -1 else size for size in new)
        if prod(new) != prod(old):
            raise Refuses(f"line {self.line} reshapes {old} to {new}")
        if new == old:
            return x
        return self.viewed(
            x,
            lambda node: graph.reshape(node, new, self.line),
            lambda node: graph.reshape(node, old, self.line),
        )

    def view_as(self, x: Value, other: Value) -> Value:
        return self.reshape(x, self._array(other).shape)

    def flatten(self, x: Value, start_dim: Value = 0, end_dim: Value = -1) -> Value:
        shape = self._array(x).shape
        start, end = self._axis(start_dim, len(shape)), self._axis(end_dim, len(shape))
        return self.reshape(x, *shape[:start], -1, *shape[end + 1 :])

    def unsqueeze(self, x: Value, dim: Value) -> Value:
        shape, axes = list(self._array(x).shape), self._integers(dim)
        for axis in sorted(self._axis(axis, len(x.shape) + len(axes)) for axis in axes):
            shape.insert(axis, 1)
        return self.reshape(x, tuple(shape))

    def squeeze(self, x: Value, dim: Value = None) -> Value:
        shape = self._array(x).shape
        axes = range(len(shape)) if dim is None else [self._axis(dim, len(shape))]
        return self.reshape(x, tuple(n for i, n in enumerate(shape) if n > 1 or i not in axes))

    def expand(self, x: Value, *sizes: Value) -> Value:
        new, old = self._integers(*sizes), self._array(x).shape
        padded = (1,) * (len(new) - len(old)) + old
        new = tuple(m if n == -1 else n for m, n in zip(padded, new, strict=False))
        return self.viewed(x, lambda node: graph.reshape(node, new, self.line), None)

    def expand_as(self, x: Value, other: Value) -> Value:
        return self.expand(x, self._array(other).shape)

    def diagonal(self, x: Value, offset: Value = 0, dim1: Value = 0, dim2: Value = 1) -> Value:
        rank = len(self._array(x).shape)
        last = {self._axis(dim1, rank), self._axis(dim2, rank)} == {rank - 2, rank - 1}
        if offset != 0 or not last or x.shape[-1] != x.shape[-2]:
            raise Inexact
        return Diagonal(x)


_NAMES = {"bf16": "bfloat16", "fp16": "float16", "fp32": "float32", "fp64": "float64"}


class Spellings(Shapes):
    """Sums, products and norms."""

    def add(self, x: Value, other: Value, *, alpha: Value = 1) -> Value:
        return self.scaled_sum("add", x, other, alpha)

    def sub(self, x: Value, other: Value, *, alpha: Value = 1) -> Value:
        return self.scaled_sum("subtract", x, other, alpha)

    def mul(self, x: Value, other: Value) -> Value:
        return self.entrywise("multiply", x, other)

    def div(self, x: Value, other: Value) -> Value:
        return self.entrywise("divide", x, other)

    def maximum(self, x: Value, other: Value) -> Value:
        return self.entrywise("maximum", x, other)

    def clamp(self, x: Value, min: Value, max: Value = None) -> Value:
        if max is not None:
            raise Inexact("clamps from above")
        return self.maximum(x, min)

    def neg(self, x: Value) -> Value:
        return self.mul(x, -1)

    def abs(self, x: Value) -> Value:
        return self.made(graph.absolute(self.node(x), self.line))

    def pow(self, x: Value, exponent: Value) -> Value:
        return self.raised(x, exponent)

    def square(self, x: Value) -> Value:
        return self.raised(x, 2)

    def sqrt(self, x: Value) -> Value:
        return self.raised(x if isinstance(x, Tensor) else self.asarray(x), HALF)

    def rsqrt(self, x: Value) -> Value:
        return self.raised(x, -HALF)

    def reciprocal(self, x: Value) -> Value:
        return self.raised(x, -1)

    def matmul(
        self, p: Value, q: Value, *, transpose_a: Value = False, transpose_b: Value = False
    ) -> Value:
        p = self.flipped(p) if truth(transpose_a) else p
        return self.product(p, self.flipped(q) if truth(transpose_b) else q)

    def _require_rank(self, rank: int, *factors: Value) -> None:
        if any(len(self._array(factor).shape) != rank for factor in factors):
            raise Refuses(f"line {self.line} takes only arrays of rank {rank}")

    def mm(self, p: Value, q: Value) -> Value:
        self._require_rank(2, p, q)
        return self.product(p, q)

    def bmm(self, p: Value, q: Value) -> Value:
        self._require_rank(3, p, q)
        return self.product(p, q)

    def matrix_power(self, x: Value, n: Value) -> Value:
        if n not in (2, 3):
            raise Inexact
        square = self.product(x, x)
        return square if n == 2 else self.product(square, x)

    def einsum(self, equation: Value, p: Value, q: Value) -> Value:
        """One product of matrices or of batches, either of them transposed."""
        inputs, _, result = str(equation).replace(" ", "").replace("...", ".").partition("->")
        left, _, right = inputs.partition(",")
        inner = set(left) - set(result)
        if len(inner) != 1 or not left[:-2] == right[:-2] == result[:-2] or len(result) < 2:
            raise Inexact
        row, column, summed = result[-2], result[-1], inner.pop()
        if row not in left:
            p, q, left, right = q, p, right, left
        if [set(left[-2:]), set(right[-2:])] != [{row, summed}, {summed, column}] or row == column:
            raise Inexact
        if "." not in left:
            self._require_rank(len(left), p, q)
        return self.matmul(p, q, transpose_a=left[-1] == row, transpose_b=right[-1] == summed)

    def _fused(self, y: Value, p: Value, q: Value, beta: Value, alpha: Value) -> Value:
        if beta == 0 and alpha == 1:  # y is then not even read
            return self.product(p, q)
        dtype = self.product_dtype(y, p, q)
        numbers = [
            self.node(n) if isinstance(n, Tensor) else self._number(n) for n in (beta, alpha)
        ]
        fused = graph.addmm(numbers[0], y.read(), numbers[1], p.read(), q.read(), dtype, self.line)
        return self.made(fused)

    def _number(self, value: Value) -> graph.Node:
        return self.node(value, "fp64")

    def addmm(self, y: Value, mat1: Value, mat2: Value, alpha: Value = 1, beta: Value = 1) -> Value:
        if self.torch:
            self._require_rank(2, mat1, mat2)
        return self._fused(y, mat1, mat2, beta, alpha)

    def baddbmm(self, y: Value, p: Value, q: Value, *, beta: Value = 1, alpha: Value = 1) -> Value:
        self._require_rank(3, p, q)
        return self._fused(y, p, q, beta, alpha)

    def _reduced(self, op: Reduction, x: Value, dim: Value, keepdim: Value) -> Tensor:
        axes = None if dim is None else self._integers(dim)
        return self.made(graph.reduce(op, self.node(x), axes, truth(keepdim), self.line))

    def sum(
        self, x: Value, dim: Value = None, keepdim: Value = False, dtype: Value = None
    ) -> Value:
        if isinstance(x, Diagonal) and dim == -1 and dtype is None:
            total = self._reduced("trace", x.matrix, (-2, -1), False)
            return self.unsqueeze(total, -1) if truth(keepdim) else total
        return self._reduced("sum", self.asarray(self._array(x), dtype), dim, keepdim)

    def mean(self, x: Value, dim: Value = None, keepdim: Value = False) -> Value:
        wide = self.converted(self._array(x), promoted(x.dtype, "fp32"), copy=False)
        total = self.sum(wide, dim, keepdim)
        return self.converted(self.div(total, prod(x.shape) // prod(total.shape)), x.dtype, False)

    def amax(self, x: Value, dim: Value = None, keepdim: Value = False) -> Value:
        return self._reduced("max", x, dim, keepdim)

    def max(self, x: Value, dim: Value = None, keepdim: Value = False) -> Value:
        if isinstance(dim, Tensor):
            return self.maximum(x, dim)
        if self.torch and dim is not None:  # it also gives the indices
            raise Inexact
        return self.amax(x, dim, keepdim)

    def trace(self, x: Value) -> Value:
        self._require_rank(2, x)
        return self._reduced("trace", x, (-2, -1), False)

    def vector_norm(
        self, x: Value, p: Value = 2, dim: Value = None, keepdim: Value = False, dtype: Value = None
    ) -> Value:
        """Also torch's `norm`, which takes a matrix as one long vector."""
        x = self.asarray(self._array(x), dtype)
        if name_of(p).endswith(".inf"):
            return self.amax(self.abs(x), dim, keepdim)
        if p == 1:
            return self.sum(self.abs(x), dim, keepdim)
        if p not in (2, "fro", "euclidean", None):
            raise blame(p)
        if self.torch:
            return self._reduced("norm", x, dim, keepdim)
        wide = self.converted(x, promoted(x.dtype, "fp32"), copy=False)
        return self.sqrt(
            self.converted(self.sum(self.mul(wide, wide), dim, keepdim), x.dtype, False)
        )

    def matrix_norm(
        self, x: Value, p: Value = "fro", dim: Value = (-2, -1), keepdim: Value = False
    ) -> Value:
        rank = len(self._array(x).shape)
        axes = [self._axis(axis, rank) for axis in self._integers(dim)]
        if p in ("fro", None):
            return self.vector_norm(x, 2, dim, keepdim)
        if axes != [rank - 2, rank - 1]:
            raise Inexact
        if p == 2:
            return self._reduced("spectral-norm", x, dim, keepdim)
        if p != 1 and not name_of(p).endswith(".inf"):
            raise blame(p)
        return self.amax(self.sum(self.abs(x), -2 if p == 1 else -1, True), dim, keepdim)

    def norm(
        self,
        x: Value,
        p: Value = None,
        dim: Value = None,
        keepdim: Value = False,
        dtype: Value = None,
    ) -> Value:
        """numpy's `linalg.norm`."""
        x = self.asarray(self._array(x), dtype)
        axes = range(len(x.shape)) if dim is None else self._integers(dim)
        if p is None or len(axes) == 1:
            return self.vector_norm(x, p, dim, keepdim)
        if len(axes) != 2:
            raise Refuses(f"line {self.line} takes a matrix's norm of a batch")
        return self.matrix_norm(x, p, axes, keepdim)

    def normalize(self, x: Value, p: Value = 2, dim: Value = 1, eps: Value = None) -> Value:
        if not self.torch:
            raise Inexact
        least = HALF**12 / 5**12 if eps is None else eps
        return self.div(x, self.maximum(self.vector_norm(x, p, dim, True), least))

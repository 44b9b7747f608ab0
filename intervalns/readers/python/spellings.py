"""The array functions of torch, JAX, numpy, MLX and Keras, as operations of the graph.

Each public method stands for the function or method of that name, and takes the arguments that
are followed. A call with any other argument is not followed.
"""

from math import prod

from intervalns.graph import nodes as graph
from intervalns.graph.nodes import Reduction, Refuses
from intervalns.readers.python.arithmetic import HALF, blame
from intervalns.readers.python.layout import Layout
from intervalns.readers.python.operators import truth
from intervalns.readers.python.tensors import Tensor, promoted
from intervalns.readers.python.unknowns import Inexact, name_of
from intervalns.readers.tables.values import Value


class Spellings(Layout):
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
        if p != 2 or axes != [rank - 2, rank - 1]:
            raise blame(p)
        return self._reduced("spectral-norm", x, dim, keepdim)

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

"""The array functions that make, convert and rearrange arrays. See `spellings`."""

from math import prod

from intervalns.graph import nodes as graph
from intervalns.graph.nodes import Dtype, Refuses, Shape
from intervalns.readers.python.arithmetic import Arithmetic, blame
from intervalns.readers.python.objects import List
from intervalns.readers.python.operators import listed, plain, truth
from intervalns.readers.python.tensors import Constants, Diagonal, Tensor, dtype_of
from intervalns.readers.python.unknowns import Inexact, name_of
from intervalns.readers.tables.values import Unknown, Value


class Layout(Arithmetic):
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

    def empty_like(self, x: Value, dtype: Value = None) -> Value:
        return self.new_empty(x, self._array(x).shape, dtype=dtype)

    def new_empty(self, x: Value, *shape: Value, dtype: Value = None) -> Value:
        return self.empty(*shape, dtype=dtype or _NAMES[self._array(x).dtype])

    def zeros_like(self, x: Value, dtype: Value = None) -> Value:
        return self.new_zeros(x, self._array(x).shape, dtype=dtype)

    def new_zeros(self, x: Value, *shape: Value, dtype: Value = None) -> Value:
        return self.zeros(*shape, dtype=dtype or _NAMES[self._array(x).dtype])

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
        of_input = any(node.op == "input" for node in graph.ancestors(self.node(x)))
        return self.as_float(x) if of_input else plain(x)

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

    def flatten(self, x: Value, start_dim: Value = 0) -> Value:
        shape = self._array(x).shape
        return self.reshape(x, *shape[: self._axis(start_dim, len(shape))], -1)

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

    def diagonal(self, x: Value, offset: Value = 0, dim1: Value = 0, dim2: Value = 1) -> Value:
        rank = len(self._array(x).shape)
        last = {self._axis(dim1, rank), self._axis(dim2, rank)} == {rank - 2, rank - 1}
        if offset != 0 or not last or x.shape[-1] != x.shape[-2]:
            raise Inexact
        return Diagonal(x)


_NAMES = {"bf16": "bfloat16", "fp16": "float16", "fp32": "float32", "fp64": "float64"}

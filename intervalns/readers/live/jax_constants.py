"""The parts of a jaxpr that do not depend on the argument, which are worked out in numpy."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from intervalns.readers.live.recording import Array, without_repeats

COPIES = {"copy", "copy_p", "stop_gradient", "sharding_constraint", "device_put", "name", "stage"}
_MOVES = {*COPIES, "slice", "dynamic_slice", "gather", "squeeze", "reshape"}
_IN_NUMPY: dict[str, Callable[..., Any]] = {"add": np.add, "eq": np.equal, "lt": np.less}
"""JAX would compile each of these anew for every size."""
_ENTRYWISE = {*_IN_NUMPY, "mul", "sub", "div", "neg", "integer_pow", "square", "sqrt", "select_n"}


class Constant(NamedTuple):
    """An array. `written` is it before a narrowing cast, and so has the digits that were typed."""

    array: Array
    written: Array

    @staticmethod
    def of(array: Any) -> "Constant":
        return Constant(np.asarray(array), np.asarray(array))

    def row(self, index: int) -> "Constant":
        return Constant(self.array[index, ...], self.written[index, ...])

    @property
    def is_zero(self) -> bool:
        return not without_repeats(self.array).any()

    @property
    def is_uniform(self) -> bool:
        return bool((without_repeats(self.array) == self.array.flat[0]).all())

    @property
    def is_identity(self) -> bool:
        """Whether it is the mask of a square matrix's diagonal."""
        mask = self.array
        is_mask = mask.dtype == bool and mask.ndim == 2 and len(mask) == len(mask.T)
        return bool(is_mask and mask.diagonal().all() and np.count_nonzero(mask) == len(mask))


def fold(equation: Any, operands: list[Constant]) -> Sequence[Constant]:
    """A primitive on constants."""
    name, params = equation.primitive.name, equation.params
    arrays = [each.array for each in operands]
    if name == "convert_element_type" or name in _ENTRYWISE:
        compact = [Constant(*map(without_repeats, each)) for each in operands]
        return [_spread(_entrywise(equation, compact), equation.outvars[0].aval.shape)]
    if name == "broadcast_in_dim":
        sizes = dict(zip(params["broadcast_dimensions"], arrays[0].shape, strict=True))
        shape = [sizes.get(axis, 1) for axis in range(len(params["shape"]))]
        return [_spread(Constant(*(x.reshape(shape) for x in operands[0])), params["shape"])]
    if name == "iota":
        counts = np.indices(params["shape"], params["dtype"], sparse=True)[params["dimension"]]
        return [Constant.of(np.broadcast_to(counts, params["shape"]))]
    if name in _MOVES and len(equation.outvars) == 1:
        written = np.asarray(equation.primitive.bind(operands[0].written, *arrays[1:], **params))
        return [Constant(written.astype(arrays[0].dtype), written)]
    result = equation.primitive.bind(*arrays, **params)
    return [*map(Constant.of, result if equation.primitive.multiple_results else [result])]


def _entrywise(equation: Any, operands: list[Constant]) -> Constant:
    name, arrays = equation.primitive.name, np.broadcast_arrays(*(each.array for each in operands))
    if name == "convert_element_type":
        result = arrays[0].astype(equation.params["new_dtype"])
        keeps_digits = arrays[0].dtype.kind == "f" and result.dtype.kind not in "biu"
        return Constant(result, arrays[0] if keeps_digits else result)
    function = _IN_NUMPY.get(name) or partial(equation.primitive.bind, **equation.params)
    return Constant.of(function(*arrays))


def _spread(constant: Constant, shape: tuple[int, ...]) -> Constant:
    """It takes no more memory."""
    return Constant(*(np.broadcast_to(each, shape) for each in constant))

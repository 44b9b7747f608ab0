"""The parts of a jaxpr that do not depend on the argument, which are worked out in numpy."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from intervalns.readers.live.recording import Array

COPIES = {"copy", "copy_p", "stop_gradient", "sharding_constraint", "device_put", "name", "stage"}
_MOVES = {*COPIES, "slice", "dynamic_slice", "gather", "squeeze", "reshape", "broadcast_in_dim"}
_IN_NUMPY: dict[str, Callable[..., Any]] = {"add": np.add, "eq": np.equal, "lt": np.less}
"""JAX would compile each of these anew for every size."""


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
        return not self.array.any()

    @property
    def is_uniform(self) -> bool:
        return bool((_without_repeats(self.array) == self.array.flat[0]).all())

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
    if name == "convert_element_type":
        result = arrays[0].astype(params["new_dtype"])
        keeps_digits = arrays[0].dtype.kind == "f" and result.dtype.kind not in "biu"
        return [Constant(result, arrays[0] if keeps_digits else result)]
    if name in _IN_NUMPY:
        result = _IN_NUMPY[name](*map(_without_repeats, arrays))
        return [Constant.of(np.broadcast_to(result, equation.outvars[0].aval.shape))]
    if name == "iota":
        counts = np.indices(params["shape"], params["dtype"], sparse=True)[params["dimension"]]
        return [Constant.of(np.broadcast_to(counts, params["shape"]))]
    if name in _MOVES and len(equation.outvars) == 1:
        written = np.asarray(equation.primitive.bind(operands[0].written, *arrays[1:], **params))
        return [Constant(written.astype(arrays[0].dtype), written)]
    result = equation.primitive.bind(*arrays, **params)
    return [*map(Constant.of, result if equation.primitive.multiple_results else [result])]


def _without_repeats(array: Array) -> Array:
    """What a broadcast array was made from."""
    return array[(*(slice(None if stride else 1) for stride in array.strides), ...)]

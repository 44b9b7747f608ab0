"""An operation on large tensors, for the shape and dtype of its result alone.

torch's meta device would do this, but its first use takes a second of imports.
"""

import importlib
from collections.abc import Mapping
from typing import Any

torch: Any = importlib.import_module("torch")

_LARGE = 512
"""The least size of an axis that is not computed with."""

_STAND_INS = range(37, _LARGE)


def result_of(func: Any, given: Mapping[str, Any], written: list[str]) -> Any:
    """The real result for small tensors. For large ones it has no values, and takes no memory."""
    if func is torch.ops.aten.eye.default and given["n"] >= _LARGE:
        return func(**{**given, "n": 1}).new_empty(given["n"], given["n"])
    tensors = [item for item in given.values() if isinstance(item, torch.Tensor)]
    sizes = sorted({n for tensor in tensors for n in tensor.shape if n >= _LARGE})
    if not sizes or given.keys() & {"size", "repeats"}:
        return func(**given)
    small = dict(zip(sizes, _STAND_INS, strict=False))
    large = {stand_in: size for size, stand_in in small.items()}

    def shrunk(item: Any) -> Any:
        if not isinstance(item, torch.Tensor):
            return item
        return torch.ones_like(item[tuple(slice(small.get(n, n)) for n in item.shape)])

    def grown(tensor: Any) -> Any:
        shape = [large.get(n, n) for n in tensor.shape]
        order = sorted(range(tensor.ndim), key=tensor.stride, reverse=True)
        return torch.empty_permuted(shape, order, dtype=tensor.dtype, device=tensor.device)

    result = func(**{key: shrunk(item) for key, item in given.items()})
    if written:
        target = given[written[0]]
        return target.resize_(grown(result).shape) if written == ["out"] else target
    return tuple(map(grown, result)) if isinstance(result, tuple) else grown(result)

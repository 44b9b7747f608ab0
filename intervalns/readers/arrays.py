"""A caller's array or tensor: read on demand, and taken to float64 with no entry changed."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intervalns.model.errors import InputError

Array = NDArray[np.float64]

MAX_ENTRIES = 2**28
MAX_TENSORS = 100_000


class Unsuitable(InputError):
    """This tensor has no answer. In a file of many, the others still get theirs."""


def require_size(shape: tuple[int, ...]) -> None:
    """Refuse a tensor that is too large, before any of it is read."""
    if prod(shape) > MAX_ENTRIES:
        raise Unsuitable(f"it is past the limit of {MAX_ENTRIES} entries")


def require_real(dtype: np.dtype[Any]) -> None:
    """Refuse a dtype whose values are not all real numbers within float64."""
    if dtype.kind == "b" or not np.can_cast(dtype, np.float64):
        was_bf16 = dtype == np.dtype("V2")
        hint = " (.npy cannot hold bfloat16: save it as float32)" if was_bf16 else ""
        raise Unsuitable(f"its dtype {dtype.name} is not real numbers of up to 64 bits{hint}")


def as_numpy(value: Any) -> NDArray[Any]:
    """A numpy, jax or torch array, or nested lists, in a dtype that numpy knows."""
    try:
        if hasattr(value, "detach"):
            value = value.detach().cpu().to_dense()
            if value.is_floating_point() and value.element_size() < 4:
                value = value.float()
            value = value.numpy()
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise Unsuitable(f"it cannot be read as an array: {error}") from error


def _require_matrices(array: NDArray[Any]) -> None:
    require_real(array.dtype)
    if array.ndim < 2:
        raise Unsuitable(f"it is {array.ndim}-D, not a matrix")
    if not array.size:
        raise Unsuitable("it has no entries")


def split(name: str, tensor: NDArray[Any], stack: bool) -> list[tuple[str, NDArray[Any]]]:
    """The tensor whole or, with `stack`, the matrix at each index of its leading axes."""
    _require_matrices(tensor)
    if not stack or tensor.ndim == 2:
        return [(name, tensor)]
    if prod(tensor.shape[:-2]) > MAX_TENSORS:
        raise Unsuitable(f"it stacks more than the limit of {MAX_TENSORS} matrices")
    return [(f"{name}{list(index)}", tensor[index]) for index in np.ndindex(tensor.shape[:-2])]


def as_matrix(value: Any) -> Array:
    """The same matrix in float64. The result may share the caller's memory."""
    array = as_numpy(value)
    _require_matrices(array)
    if array.ndim > 2:
        raise Unsuitable(f"it is {array.ndim}-D: reshape it to a matrix")
    if array.dtype.kind in "iu" and max(-int(array.min()), int(array.max())) > 2**53:
        raise Unsuitable("it has integers past 2^53, which float64 would round")
    with np.errstate(invalid="ignore"):  # widening a signalling NaN
        return array.astype(np.float64, copy=False)


def flattened(tensor: NDArray[Any]) -> Array:
    """The matrix with a row for each index of the first axis, as Muon treats a conv filter."""
    return as_matrix(tensor.reshape(len(tensor), -1))


def scaled(matrix: Array) -> tuple[Array, int]:
    """(A, e) with matrix = A 2^e up to underflow, and the largest entry of A in [1/2, 1)."""
    if not np.isfinite(matrix).all():
        raise Unsuitable("it has NaN or infinite entries")
    largest = max(-matrix.min(), matrix.max())
    if not largest:
        raise Unsuitable("it is all zero, so it has no direction to normalise")
    exponent = int(np.frexp(largest)[1])
    with np.errstate(under="ignore"):
        return np.ldexp(matrix, -exponent), exponent


@dataclass(frozen=True)
class NamedTensor:
    """`load` returns the entries, or raises `Unsuitable`. `shape` is empty if it is unknown.

    `file` is the file's name if several were given.
    """

    name: str
    shape: tuple[int, ...]
    load: Callable[[], NDArray[Any]]
    file: str = ""

    @property
    def full_name(self) -> str:
        """`FILE:NAME` among several files, and else `NAME`."""
        return ":".join(filter(None, (self.file, self.name)))


def unreadable(name: str, reason: str) -> NamedTensor:
    """Something that is reported as skipped, while the tensors beside it get their answers."""

    def load() -> NDArray[Any]:
        raise Unsuitable(reason)

    return NamedTensor(name, (), load)


def require_count(count: int) -> None:
    """Refuse too many tensors, before any is read."""
    if count > MAX_TENSORS:
        raise InputError(f"there are more than the limit of {MAX_TENSORS} tensors")

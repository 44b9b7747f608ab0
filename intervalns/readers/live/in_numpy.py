"""Calling and tracing numpy code. It is given a stand-in, whose operations go to the table."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, partialmethod
from typing import Any, NoReturn

import numpy as np

from intervalns.graph.nodes import Dtype, Shape, Trace
from intervalns.model.doubts import Place, Refuses, Unreadable, unreadable
from intervalns.operations.for_numpy import NUMPY
from intervalns.operations.spellings import Name, Operand, Result
from intervalns.operations.tensors import DTYPE_NAMES, Tensor
from intervalns.readers.live import guards, recording
from intervalns.readers.live.places import Places, is_library
from intervalns.readers.live.recording import Array, Recording

_CONVERTERS = "array", "asarray", "ascontiguousarray"
_MAKERS = "empty", "zeros", "eye", "identity"
"""numpy has no protocol for these and the converters, so they are replaced while a trace lasts."""
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "pow": "**", "matmul": "@"}


def from_numpy(matrix: Array, dtype: Dtype, device: str = "cpu") -> Array:
    if dtype == "bf16":
        raise Refuses(None, "cannot be given bfloat16, which numpy lacks")
    return matrix.astype(np.complex64 if matrix.dtype.kind == "c" else DTYPE_NAMES[dtype])


def blank(shape: Shape, dtype: Dtype, device: str) -> Array:
    return np.broadcast_to(from_numpy(np.zeros(()), dtype), shape)


def to_numpy(array: Any) -> Array | None:
    if isinstance(array, tuple | list) or not hasattr(array, "__array__"):
        return None
    return np.asarray(array).astype(np.complex128 if np.iscomplexobj(array) else np.float64)


def runner(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return function


def trace(function: Callable[[Any], Any], argument: Array, places: Places) -> Trace:
    record = Recording("numpy", argument.shape, argument.dtype, places)
    with _replacing_makers(record):
        result = function(_StandIn(record.argument, record))
    if not isinstance(result, np.ndarray):
        raise recording.not_one_array(result)
    return record.trace(getattr(result, "array", None))


@contextmanager
def _replacing_makers(record: Recording) -> Iterator[None]:
    def replacement(name: str, real: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        first = next(iter(args), ())
        makes_a_vector = name in ("empty", "zeros") and np.size(first) < 2
        is_traced = type(first) is _StandIn if name in _CONVERTERS else not makes_a_vector
        if is_library(sys._getframe(1).f_code.co_filename) or not is_traced:
            return real(*args, **kwargs)
        return _call(record, f"numpy.{name}", *args, **kwargs)

    with ExitStack() as stack:
        for name in (*_CONVERTERS, *_MAKERS):
            made = partial(replacement, name, getattr(np, name))
            stack.enter_context(guards.replaced(np, name, made))
        yield


def _call(record: Recording, name: str, /, *args: Any, **kwargs: Any) -> Any:
    at = record.places.here()
    if isinstance(out := kwargs.get("out"), tuple):
        kwargs["out"] = out = out[0]
    try:
        if out is not None and type(out) is not _StandIn:
            raise unreadable("operation", at, "writes into an array that was made out of sight")
        keywords = {key: _operand(record, value, at) for key, value in kwargs.items()}
        result = record.call(at, name, [_operand(record, each, at) for each in args], keywords)
        return _wrapped(record, result, at)
    except Unreadable as error:
        record.escape(error)


def _operand(record: Recording, value: Any, at: Place) -> Operand:
    if type(value) is _StandIn:
        return value.array
    if isinstance(value, list | tuple):
        return tuple(_operand(record, each, at) for each in value)
    if isinstance(value, np.ndarray | np.floating):
        return record.fixed(np.asarray(value), value.dtype, at)
    return recording.plain(value, at)


def _wrapped(record: Recording, result: Result, at: Place) -> Any:
    if isinstance(result, Name):
        return np.dtype(result.text.removeprefix("numpy."))
    if isinstance(result, Tensor) and result.framework is NUMPY:
        return _StandIn(result, record)
    if isinstance(result, tuple):
        return tuple(_wrapped(record, each, at) for each in result)
    if isinstance(result, int):
        return result
    raise recording.leaves_the_framework(at)


class _StandIn:
    """Passes for an array. Being none, it cannot give up its values unnoticed."""

    def __init__(self, array: Tensor, record: Recording) -> None:
        self.array, self._record = array, record

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ndarray

    def _apply(self, name: str, *args: Any, **kwargs: Any) -> Any:
        return _call(self._record, name, self, *args, **kwargs)

    def _reflected(self, name: str, other: Any) -> Any:
        return _call(self._record, name, other, self)

    def __array_ufunc__(self, ufunc: Any, method: str, /, *args: Any, **kwargs: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return _call(self._record, f"numpy.{name}", *args, **kwargs)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _call(self._record, f"{func.__module__}.{func.__name__}", *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        is_method = callable(getattr(np.ndarray, name))
        return partial(self._apply, f".{name}") if is_method else self._apply(name)

    def __format__(self, spec: str) -> str:
        return "an array"

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        self._record.escape(recording.leaves_the_framework(self._record.places.here()))

    __bool__ = __float__ = __int__ = __complex__ = __index__ = __array__
    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = __array__
    __getitem__, __setitem__ = partialmethod(_apply, "[]"), partialmethod(_apply, "[]=")
    __neg__, __abs__ = partialmethod(_apply, "-X"), partialmethod(_apply, "abs()")
    __len__ = partialmethod(_apply, "len()")


for _method, _symbol in _OPERATORS.items():
    setattr(_StandIn, f"__{_method}__", partialmethod(_StandIn._apply, _symbol))
    setattr(_StandIn, f"__i{_method}__", partialmethod(_StandIn._apply, f"{_symbol}="))
    setattr(_StandIn, f"__r{_method}__", partialmethod(_StandIn._reflected, _symbol))

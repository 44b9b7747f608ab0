"""Calling and tracing numpy code. The real operations run, on arrays inside a wrapper."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from intervalns.graph import nodes as graph
from intervalns.graph.nodes import Dtype, Refuses, Shape, Trace, Unreadable
from intervalns.readers.live import guards, values
from intervalns.readers.live.lines import Lines, current_stack, is_library
from intervalns.readers.live.memory import Memory, View, unwritten
from intervalns.readers.live.numpy_operations import Call, translate
from intervalns.readers.live.values import DTYPE_NAMES, Array, Value

LARGE_SIZE = 144

_MAKERS = (
    "array",
    "asarray",
    "asanyarray",
    "ascontiguousarray",
    "empty",
    "zeros",
    "eye",
    "identity",
)
"""numpy has no protocol for these, so they are replaced while a trace lasts."""

_VIEWS = {
    "T", "mT", "transpose", "matrix_transpose", "swapaxes", "moveaxis", "reshape", "ravel", "view",
    "squeeze", "expand_dims", "broadcast_to", "atleast_2d", "an index", "diagonal", "diag", "real",
    "conj", "conjugate", "astype", "array", "asarray", "asanyarray", "ascontiguousarray",
}  # fmt: skip
"""What can give back its argument's memory without having changed it."""

_DESCRIPTIONS = {"shape", "ndim", "dtype", "size", "flags", "strides", "itemsize", "nbytes"}
_SHAPE_QUESTIONS = {"shape", "ndim", "size", "iscomplexobj", "isrealobj", "result_type"}


def from_numpy(matrix: Array, dtype: Dtype, device: str = "cpu") -> Array:
    if dtype == "bf16":
        raise Refuses("numpy has no bfloat16")
    return matrix.astype(np.complex64 if matrix.dtype.kind == "c" else DTYPE_NAMES[dtype])


def blank(shape: Shape, dtype: Dtype, device: str) -> Array:
    return from_numpy(np.eye(shape[0], shape[1]), dtype)


def to_numpy(array: Any) -> Array | None:
    if isinstance(array, tuple | list) or not hasattr(array, "__array__"):
        return None
    return np.asarray(array).astype(np.complex128 if np.iscomplexobj(array) else np.float64)


def runner(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return function


def trace(function: Callable[[Any], Any], argument: Array, lines: Lines) -> Trace:
    start = graph.argument(argument.shape, values.dtype_of(argument.dtype, 0), lines.first)
    tracer = _Tracer(Memory(_view(argument), argument, start), lines)
    with tracer.replacing_makers():
        result = function(_Traced(argument, tracer))
    if not isinstance(result, np.ndarray):
        raise values.not_one_array(result)
    return tracer.memory.trace(_view(_unwrapped(result)), lines.first)


def _view(array: Array) -> View:
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    return View(id(owner), array.ctypes.data, array.dtype, array.shape, array.strides)


def _unwrapped(item: Any) -> Any:
    if type(item) in (list, tuple):
        return type(item)(map(_unwrapped, item))
    return item.real_array if type(item) is _Traced else item


class _Tracer:
    def __init__(self, memory: Memory, lines: Lines) -> None:
        self.memory, self.lines = memory, lines
        self._busy = False

    def escape(self) -> NoReturn:
        self.memory.escape(values.leaves_the_framework(self.lines.of(current_stack())))

    @contextmanager
    def replacing_makers(self) -> Iterator[None]:
        def replacement(name: str, real: Any, *args: Any, **kwargs: Any) -> Any:
            if self._busy or is_library(current_stack()[2].file):
                return real(*args, **kwargs)
            if "array" in name and not (args and type(args[0]) is _Traced):
                return real(*args, **kwargs)
            return self.run(name, real, *args, **kwargs)

        with ExitStack() as stack:
            for name in _MAKERS:
                made = partial(replacement, name, getattr(np, name))
                stack.enter_context(guards.replaced(np, name, made))
            yield

    def run(self, name: str, real: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Do the real operation, and record what its result holds."""
        with guards.replaced(self, "_busy", True):
            stack = current_stack()
            line = self.lines.of(stack)
            if name in ("matmul", "dot"):
                self.lines.note_product(stack)
            given, options = _unwrapped(args), {key: _unwrapped(v) for key, v in kwargs.items()}
            operands = [self._read(each, line) for each in given]
            (target,) = out if isinstance(out := kwargs.get("out"), tuple) else (out,)
            result = real(*given, **options)
            if name in _SHAPE_QUESTIONS:
                return result
            if not isinstance(result, np.ndarray | np.generic):
                self.escape()
            result = np.asarray(result)
            if target is not None and type(target) is not _Traced:
                self.memory.escape(values.not_traced("`out` with an array from elsewhere", line))
            if not (name in _VIEWS and self.memory.holds(_view(result))):
                call = Call(given, options, operands, result, line)
                compute = (
                    partial(unwritten, line) if "empty" in name else partial(translate, name, call)
                )
                self.memory.write(_view(result), result, compute, line)
            self.memory.note_view(_view(result), line)
            return _Traced(result, self)

    def _read(self, item: Any, line: int) -> Value:
        if isinstance(item, np.ndarray) and self.memory.holds(_view(item)):
            return self.memory.read(_view(item), line)
        try:
            if isinstance(item, np.ndarray | np.generic):
                dtype = values.dtype_of(item.dtype, line) if item.dtype.kind in "fc" else "fp64"
                wide = np.asarray(item, np.float64 if dtype == "fp64" else np.float32)
                return values.constant(wide, dtype, line)
            if isinstance(item, int | float):
                return values.number(item, line)
        except Unreadable as error:
            return error
        return values.not_traced(f"a {type(item).__name__} as an array", line)


class _Traced(NDArrayOperatorsMixin):
    """Passes for an array. Being none, it cannot give up its values unnoticed."""

    def __init__(self, array: Array, tracer: _Tracer) -> None:
        self.real_array, self._tracer = array, tracer

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ndarray

    def __array_ufunc__(self, ufunc: Any, method: str, /, *args: Any, **kwargs: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return self._tracer.run(name, getattr(ufunc, method), *args, **kwargs)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return self._tracer.run(func.__name__, func, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in _DESCRIPTIONS:
            return getattr(self.real_array, name)
        if name.startswith("__"):
            raise AttributeError(name)
        member = getattr(np.ndarray, name)
        if inspect.isdatadescriptor(member):
            return self._tracer.run(name, lambda array: getattr(array, name), self)
        return partial(self._tracer.run, name, member, self)

    def __getitem__(self, index: Any) -> Any:
        # With an Ellipsis, even a single entry is a view.
        index = (index, ...) if type(index) is int else index
        return self._tracer.run("an index", np.ndarray.__getitem__, self, index)

    def __setitem__(self, index: Any, source: Any) -> None:
        def assign(source: Array, out: Array) -> Array:
            out[...] = source
            return out

        target = self[index]
        if _view(target.real_array).block != _view(self.real_array).block:
            self._tracer.escape()
        self._tracer.run("copy", assign, source, out=target)

    def __len__(self) -> int:
        return len(self.real_array)

    def __format__(self, spec: str) -> str:
        return format(self.real_array, spec)

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        self._tracer.escape()

    __bool__ = __float__ = __int__ = __complex__ = __index__ = __array__

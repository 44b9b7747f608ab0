"""Calling and tracing torch code. The real operations run, and a dispatch mode watches them."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

from intervalns.graph import nodes as graph
from intervalns.graph.nodes import Dtype, Shape, Trace, Unreadable
from intervalns.readers.live import values
from intervalns.readers.live.lines import Lines, current_stack
from intervalns.readers.live.memory import Memory, View, unwritten
from intervalns.readers.live.torch_large import result_of
from intervalns.readers.live.torch_operations import PRODUCTS, Call, translate
from intervalns.readers.live.values import DTYPE_NAMES, Array, Value

torch: Any = importlib.import_module("torch")
_dispatch: Any = importlib.import_module("torch.utils._python_dispatch")

LARGE_SIZE = 2304

_TAKES_VALUES_OUT = {"numpy", "tolist", "data_ptr", "__array__", "__dlpack__"}


def from_numpy(matrix: Array, dtype: Dtype, device: str = "cpu") -> Any:
    kind = torch.complex64 if matrix.dtype.kind == "c" else getattr(torch, DTYPE_NAMES[dtype])
    return torch.tensor(matrix.copy(), device=device).to(kind)


def blank(shape: Shape, dtype: Dtype, device: str) -> Any:
    return torch.empty(shape, dtype=getattr(torch, DTYPE_NAMES[dtype]), device=device)


def to_numpy(array: Any) -> Array | None:
    if not isinstance(array, torch.Tensor):
        return None
    result: Array = array.to(torch.complex128 if array.is_complex() else torch.float64).numpy(
        force=True
    )
    return result


def runner(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def run(argument: Any) -> Any:
        with _eager():
            return function(argument)

    return run


def trace(function: Callable[[Any], Any], argument: Any, lines: Lines) -> Trace:
    start = graph.argument(tuple(argument.shape), values.dtype_of(argument.dtype, 0), lines.first)
    _mark_orientation(argument)
    memory = Memory(_view(argument), argument, start)
    with _eager(), _Exits(memory, lines), _Operations(memory, lines):
        result = function(argument)
    if not isinstance(result, torch.Tensor):
        raise values.not_one_array(result)
    return memory.trace(_view(result), lines.first)


@contextmanager
def _eager() -> Iterator[None]:
    """As in an optimizer's step, with `torch.compile` doing nothing."""
    stance: AbstractContextManager[Any] = nullcontext()
    if "torch._dynamo" in sys.modules:  # else nothing is compiled, and importing it takes seconds
        stance = torch.compiler.set_stance("force_eager")
    with stance, torch.no_grad():
        yield


def _view(tensor: Any) -> View:
    block = tensor.untyped_storage().data_ptr()
    return View(block, tensor.storage_offset(), tensor.dtype, tuple(tensor.shape), tensor.stride())


def _mark_orientation(tensor: Any) -> None:
    """A 1 x 1 matrix would have its transpose's strides. They are free, so make them differ."""
    if tensor.shape == (1, 1) and tensor.stride(0) == tensor.stride(1):
        tensor.as_strided_((1, 1), (2, 1))


def _tensors(item: Any) -> list[Any]:
    if isinstance(item, list | tuple):
        return [tensor for each in item for tensor in _tensors(each)]
    return [item] if isinstance(item, torch.Tensor) else []


class _Exits(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """The ways out of a tensor that are no operation."""

    def __init__(self, memory: Memory, lines: Lines) -> None:
        super().__init__()
        self.memory, self.lines = memory, lines

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in _TAKES_VALUES_OUT and self.memory.holds(_view(args[0])):
            self.memory.escape(values.leaves_the_framework(self.lines.of(current_stack())))
        return func(*args, **(kwargs or {}))


class _Operations(_dispatch.TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, memory: Memory, lines: Lines) -> None:
        super().__init__()
        self.memory, self.lines = memory, lines

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Skipping it imports it."""
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        with self:  # in inference mode, an operation such as matmul arrives whole
            if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                return result
        stack = current_stack()
        line, name = self.lines.of(stack), func.overloadpacket.__name__.removesuffix("_")
        if func.is_view or torch.Tag.inplace_view in func.tags or name == "_unsafe_view":
            result = func(*args, **kwargs)
            for each in _tensors(result):
                self.memory.note_view(_view(each), line)
            return result
        if name in PRODUCTS:
            self.lines.note_product(stack)
        schema = func._schema.arguments
        given = {**dict(zip((each.name for each in schema), args, strict=False)), **kwargs}
        written = [each.name for each in schema if each.alias_info and each.alias_info.is_write]
        traced = any(self.memory.holds(_view(each)) for each in _tensors([*given.values()]))
        if (meaning := _meaning(func, name, traced, line)) is None:
            return func(*args, **kwargs)
        tensors = {key: item for key, item in given.items() if isinstance(item, torch.Tensor)}
        operands = {key: self._read(item, line) for key, item in tensors.items()}
        result = result_of(func, given, written)
        outputs = _tensors([given.get(key) for key in written]) or _tensors(result)
        if not outputs and result is not None:
            self.memory.escape(values.leaves_the_framework(line))
        for place, output in enumerate(outputs):
            _mark_orientation(output)
            call = Call(given, operands, output, place, "self" in written, line)
            self.memory.write(_view(output), output, partial(meaning, call), line)
        return result

    def _read(self, tensor: Any, line: int) -> Value:
        if self.memory.holds(view := _view(tensor)):
            return self.memory.read(view, line)
        try:
            dtype = values.dtype_of(tensor.dtype, line) if tensor.is_floating_point() else "fp64"
            wide = tensor if dtype == "fp64" else tensor.float()
            return values.constant(wide.numpy(force=True), dtype, line)
        except Unreadable as error:
            return error


def _meaning(func: Any, name: str, traced: bool, line: int) -> Callable[[Call], Value] | None:
    """How to work out what an operation's output holds. None if that is constants."""
    if "empty" in name:
        return lambda _: unwritten(line)
    if torch.Tag.nondeterministic_seeded in func.tags:
        return lambda _: values.not_traced("random numbers", line)
    if name == "eye":
        return lambda call: values.identity(call.output.shape, call.dtype, line)
    if not traced or name.endswith("_like") or name.startswith("new_"):
        return None
    return partial(translate, name if func.namespace == "aten" else func.name())

"""Calling and tracing torch code. A dispatch mode sees each operation that torch really performs.

A large matrix is a fake tensor, which has a shape and no values, and so is all that comes of it.
"""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from math import prod
from typing import Any

from intervalns.graph.nodes import Dtype, Node, Shape, Trace
from intervalns.model.doubts import Doubt, Place, Unreadable, unreadable
from intervalns.operations.for_torch import TORCH
from intervalns.operations.spellings import PLACEMENT, Operand, dtype_named
from intervalns.operations.tensors import DTYPE_NAMES, Storage, Tensor, View
from intervalns.readers.live import recording
from intervalns.readers.live.places import Places
from intervalns.readers.live.recording import Array, Recording

torch: Any = importlib.import_module("torch")
_dispatch: Any = importlib.import_module("torch.utils._python_dispatch")

_TAKES_VALUES_OUT = {"numpy", "tolist", "data_ptr", "__array__", "__dlpack__"}
_MAKERS = {"eye", "empty"}
"""Followed even with no traced operand: the one keeps its multiples' digits, the other has none."""
_SPELLINGS = {"_unsafe_view": ".view", "linalg_vector_norm": "torch.linalg.vector_norm"}
"""The operations that the table has under another name."""


def from_numpy(matrix: Array, dtype: Dtype, device: str = "cpu") -> Any:
    kind = torch.complex64 if matrix.dtype.kind == "c" else getattr(torch, DTYPE_NAMES[dtype])
    return torch.tensor(matrix.copy(), device=device).to(kind)


def blank(shape: Shape, dtype: Dtype, device: str) -> Any:
    with _fake_mode():
        return torch.empty(shape, dtype=getattr(torch, DTYPE_NAMES[dtype]), device=device)


@cache
def _fake_mode() -> Any:
    fakes = importlib.import_module("torch._subclasses.fake_tensor")
    return fakes.FakeTensorMode(allow_non_fake_inputs=True)


def to_numpy(array: Any) -> Array | None:
    if not isinstance(array, torch.Tensor):
        return None
    wide = array.to(torch.complex128 if array.is_complex() else torch.float64)
    result: Array = wide.numpy(force=True)
    return result


def runner(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return _eager()(function)


def trace(function: Callable[[Any], Any], argument: Any, places: Places) -> Trace:
    operations = _Operations(argument, places)
    with _eager(), _Exits(operations), operations:
        result = function(argument)
    if not isinstance(result, torch.Tensor):
        raise recording.not_one_array(result)
    return operations.recording.trace(operations.traced(result, places.home))


@contextmanager
def _eager() -> Iterator[None]:
    """As in an optimizer's step, with `torch.compile` doing nothing."""
    stance: AbstractContextManager[Any] = nullcontext()
    if "torch._dynamo" in sys.modules:  # else nothing is compiled, and importing it takes seconds
        stance = torch.compiler.set_stance("force_eager")
    with stance, torch.no_grad():
        yield


def _tensors(item: Any) -> list[Any]:
    if isinstance(item, list | tuple):
        return [tensor for each in item for tensor in _tensors(each)]
    return [item] if isinstance(item, torch.Tensor) else []


def _address(real: Any) -> int:
    """The same for tensors that share their memory."""
    return int(real.untyped_storage()._cdata)


class _Exits(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """The ways out of a tensor that are no operation."""

    def __init__(self, operations: "_Operations") -> None:
        super().__init__()
        self.operations = operations

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        record = self.operations.recording
        if getattr(func, "__name__", "") in _TAKES_VALUES_OUT and self.operations.holds(args[0]):
            record.escape(recording.leaves_the_framework(record.places.here()))
        return func(*args, **(kwargs or {}))


class _Operations(_dispatch.TorchDispatchMode):  # type: ignore[misc]
    """Keeps, beside each real tensor that matters, the array of the table that stands for it."""

    def __init__(self, argument: Any, places: Places) -> None:
        super().__init__()
        self.recording = Recording("torch", tuple(argument.shape), argument.dtype, places)
        self._mode = getattr(argument, "fake_mode", None) or nullcontext()
        self._arrays: dict[int, Tensor] = {}
        self._storages: dict[int, Storage] = {}
        self._alive: list[Any] = []  # so that no id or address is used twice
        self._keep(argument, self.recording.argument)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Skipping it imports it."""
        return False

    def holds(self, real: Any) -> bool:
        return _address(real) in self._storages

    def traced(self, real: Any, at: Place) -> Tensor | None:
        """None if the tensor holds constants."""
        if id(real) in self._arrays or not self.holds(real):
            return self._arrays.get(id(real))
        raise unreadable("operation", at, "uses a view of an array that was made out of sight")

    def _keep(self, real: Any, array: Tensor) -> None:
        array.swapped = False  # torch has already made whatever copies the layout needs
        self._arrays[id(real)], self._storages[_address(real)] = array, array.storage
        self._alive.append(real)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.namespace == "prim":  # a fake tensor is asked for its device
            return func(*args, **kwargs)
        with self:  # in inference mode, an operation such as matmul arrives whole
            if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                return result
        name, schema = func.overloadpacket.__name__, func._schema.arguments
        given = {**dict(zip((each.name for each in schema), args, strict=False)), **kwargs}
        held = [self._storages[_address(t)] for t in _tensors([*given.values()]) if self.holds(t)]
        is_large = prod(given.get("size") or [given.get("n", 1)] * 2) > recording.LARGE
        if not (held or name in _MAKERS or torch.Tag.nondeterministic_seeded in func.tags):
            with self._mode if is_large else nullcontext():
                return func(*args, **kwargs)
        at = self.recording.places.here()
        if name == "_local_scalar_dense":
            self.recording.escape(recording.leaves_the_framework(at))
        try:
            array: Tensor | Doubt = self._follow(func, at, args, kwargs)
        except Unreadable as error:
            array = error.doubt
        contents = (storage.value for storage in held)
        has_no_values = any(not isinstance(each, Node) or each.of_input for each in contents)
        with self._mode if has_no_values or is_large else nullcontext():
            result = func(*args, **kwargs)
        written = [each.name for each in schema if each.alias_info and each.alias_info.is_write]
        targets = _tensors([given.get(key) for key in written])
        outputs = targets or _tensors(result)
        if not outputs and result is not None:
            self.recording.escape(recording.leaves_the_framework(at))
        for position, real in enumerate(outputs):
            is_meant = position == (1 if name == "_linalg_svd" else 0)
            if isinstance(array, Tensor) and is_meant and array.shape == tuple(real.shape):
                self._keep(real, array)
            else:
                other = Doubt("operation", at, f"uses a result of {name} that is not followed")
                self._give_up(real, array if isinstance(array, Doubt) else other, bool(targets), at)
        return targets[0] if len(targets) == 1 and result is not None else result

    def _follow(self, func: Any, at: Place, args: Any, kwargs: dict[str, Any]) -> Tensor:
        name = func.overloadpacket.__name__
        if torch.Tag.inplace_view in func.tags:
            name = name.removesuffix("_")
        if name == "_linalg_svd":
            name, args, kwargs = "linalg.svdvals", args[:1], {}
        names = _SPELLINGS.get(name), f"torch.{name}", f".{name}", f"torch.ops.aten.{name}"
        spelling = next((each for each in names if each and each in TORCH.spellings), name)
        if func.namespace != "aten":
            spelling = func.name()
        self.recording.precision = torch.get_float32_matmul_precision()
        keywords = {k: self._operand(v, at) for k, v in kwargs.items() if k not in PLACEMENT}
        result = self.recording.call(at, spelling, [self._operand(x, at) for x in args], keywords)
        if not isinstance(result, Tensor):
            raise unreadable("operation", at, f"cuts an array up with {name}")
        return result

    def _operand(self, value: Any, at: Place) -> Operand:
        if isinstance(value, list | tuple):
            return tuple(self._operand(each, at) for each in value)
        if not isinstance(value, torch.Tensor):
            return recording.plain(value, at)
        if array := self.traced(value, at):
            return array
        wide = value.float() if value.is_floating_point() and value.element_size() < 4 else value
        return self.recording.fixed(wide.numpy(force=True), value.dtype, at)

    def _give_up(self, real: Any, doubt: Doubt, is_written: bool, at: Place) -> None:
        """What the tensor holds is not known. A write through it spoils all of its memory."""
        site, dtype = self.recording.site(at), dtype_named(str(real.dtype)) or "fp64"
        array = site.holding(doubt, tuple(real.shape), dtype, False, False)
        if storage := self._storages.get(_address(real)):
            array.view, array.storage = View(replace(array), lambda node: node, None), storage
            if is_written:
                site.journal.write(storage, doubt, at)
        self._keep(real, array)

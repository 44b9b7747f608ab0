"""Calling and tracing torch code. A dispatch mode sees each operation that torch really performs.

A large matrix is a fake tensor, which has a shape and no values, and so is all that comes of it.
"""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache, partial
from math import prod
from typing import Any

from intervalns.graph.nodes import Dtype, Node, Shape, Trace
from intervalns.model.doubts import Doubt, Place, Unreadable, unreadable
from intervalns.operations import layout
from intervalns.operations.for_torch import TORCH
from intervalns.operations.spellings import PLACEMENT, Operand, Result, dtype_named
from intervalns.operations.tensors import DTYPE_NAMES, Storage, Tensor, View
from intervalns.readers.live import ranks, recording
from intervalns.readers.live.places import Places
from intervalns.readers.live.recording import Array, Recording

torch: Any = importlib.import_module("torch")
_dispatch: Any = importlib.import_module("torch.utils._python_dispatch")

_TAKES_VALUES_OUT = {"numpy", "tolist", "data_ptr", "__array__", "__dlpack__"}
_MAKERS = {"eye", "empty"}
"""Followed even with no traced operand, to keep a multiple's digits, or as it has none."""
_PRODUCTS = {"mm", "bmm", "addmm", "baddbmm"}
_SPELLINGS = {"_unsafe_view": ".view", "linalg_vector_norm": "torch.linalg.vector_norm"}
"""The operations that the table has under another name."""


def from_numpy(matrix: Array, dtype: Dtype, device: str = "cpu") -> Any:
    kind = torch.complex64 if matrix.dtype.kind == "c" else getattr(torch, DTYPE_NAMES[dtype])
    return torch.tensor(matrix.copy(), device=device).to(kind)


def blank(shape: Shape, dtype: Dtype, device: str) -> Any:
    with fake_mode():
        return torch.empty(shape, dtype=getattr(torch, DTYPE_NAMES[dtype]), device=device)


@cache
def fake_mode() -> Any:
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
    operations = Operations(argument, places)
    result = follow(operations, partial(function, argument))
    if not isinstance(result, torch.Tensor):
        raise recording.not_one_array(result)
    return operations.recording.trace(operations.traced(result, places.home))


def follow(operations: "Operations", call: Callable[[], Any]) -> Any:
    with _eager(), _Exits(operations), operations:
        return call()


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
    return int(ranks.local(real).untyped_storage()._cdata)


def _refuse_collective(func: Any, places: Places) -> None:
    if "c10d" in func.namespace:
        raise unreadable("operation", places.here(), "waits for other ranks")


class GramCounter(_dispatch.TorchDispatchMode):  # type: ignore[misc]
    """Counts the products of a matrix with its own transpose."""

    grams = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        _refuse_collective(func, Places(""))
        if any(map(ranks.is_distributed, _tensors(args))):
            return NotImplemented
        if func.overloadpacket.__name__ in _PRODUCTS:
            p, q = args[-2:]
            self.grams += _address(p) == _address(q) and p.stride()[-2:] == q.stride()[:-3:-1]
        return func(*args, **(kwargs or {}))


def _method(foreach: str) -> Any:
    """What such a function applies to each tensor."""
    name = foreach.removeprefix("_foreach_")
    return torch.linalg.vector_norm if name == "norm" else getattr(torch.Tensor, name, None)


class _Exits(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """The ways out of a tensor that are no operation; and `foreach`, which is taken one by one."""

    def __init__(self, operations: "Operations") -> None:
        super().__init__()
        self.operations = operations

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        record = self.operations.recording
        name = getattr(func, "__name__", "")
        if name in _TAKES_VALUES_OUT and self.operations.holds(args[0]):
            record.escape(recording.leaves_the_framework(record.places.here()))
        if func == torch.Tensor.data.__set__ and self.operations.holds(args[0]):
            return args[0].copy_(args[1])
        if name.startswith("_foreach_") and (method := _method(name)):
            columns = (x if isinstance(x, list | tuple) else [x] * len(args[0]) for x in args)
            return [method(*row, **(kwargs or {})) for row in zip(*columns, strict=True)]
        return func(*args, **(kwargs or {}))


class Operations(_dispatch.TorchDispatchMode):  # type: ignore[misc]
    """Keeps, beside each real tensor that matters, the array of the table that stands for it."""

    def __init__(self, argument: Any, places: Places) -> None:
        super().__init__()
        self.recording = Recording("torch", tuple(argument.shape), argument.dtype, places)
        self._mode = getattr(argument, "fake_mode", None) or nullcontext()
        self._arrays: dict[int, Tensor] = {}
        self._storages: dict[int, Storage] = {}
        self._alive: list[Any] = []  # so that no id or address is used twice
        self._keep(argument, self.recording.argument)
        self.products, self.on_local = 0, True
        """How many products of traced tensors there were, and whether none was of DTensors."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Skipping it imports it."""
        return False

    def holds(self, real: Any) -> bool:
        return _address(real) in self._storages

    def hold(self, real: Any, content: Node) -> None:
        """Take a tensor to have these entries."""
        site = self.recording.site(self.recording.places.home)
        if array := self._arrays.get(id(real)):
            site.overwrite(array, content)
        else:
            self._keep(real, site.made(content))

    def hold_zeros(self, real: Any) -> Node:
        site = self.recording.site(self.recording.places.home)
        dtype = dtype_named(str(real.dtype)) or "fp64"
        self.hold(real, zeros := layout.fresh(site, True, None, tuple(real.shape), dtype).read())
        return zeros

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
        if func.namespace in ("prim", "profiler"):  # a fake tensor is asked for its device
            return func(*args, **kwargs)
        _refuse_collective(func, self.recording.places)
        is_product = func.overloadpacket.__name__.removesuffix("_") in _PRODUCTS
        if any(map(ranks.is_distributed, _tensors(args))):  # it comes back as local operations
            self.on_local &= not is_product
            return NotImplemented
        with self:  # in inference mode, an operation such as matmul arrives whole
            if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                return result
        name, schema = func.overloadpacket.__name__, func._schema.arguments
        given = {**dict(zip((each.name for each in schema), args, strict=False)), **kwargs}
        held = [self._storages[_address(t)] for t in _tensors([*given.values()]) if self.holds(t)]
        is_large = prod(given.get("size") or [given.get("n", 1)] * 2) > recording.LARGE
        is_made = name in _MAKERS or (is_large and name in ("zeros", "ones"))
        if not (held or is_made or torch.Tag.nondeterministic_seeded in func.tags):
            with self._mode if is_large else nullcontext():
                return func(*args, **kwargs)
        at = self.recording.places.here()
        self.products += is_product
        if name == "_local_scalar_dense":
            self.recording.escape(recording.leaves_the_framework(at))
        try:
            followed: Result | Doubt = self._follow(func, at, args, kwargs)
        except Unreadable as error:
            followed = error.doubt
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
            array = followed[position] if type(followed) is tuple else followed
            is_meant = array is not followed or position == (1 if name == "_linalg_svd" else 0)
            if isinstance(array, Tensor) and is_meant and array.shape == tuple(real.shape):
                self._keep(real, array)
            else:
                other = Doubt("operation", at, f"uses a result of {name} that is not followed")
                self._give_up(real, array if isinstance(array, Doubt) else other, bool(targets), at)
        return targets[0] if len(targets) == 1 and result is not None else result

    def _follow(self, func: Any, at: Place, args: Any, kwargs: dict[str, Any]) -> Result:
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
        return self.recording.call(at, spelling, [self._operand(x, at) for x in args], keywords)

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

"""A distributed optimizer is stepped as if this were the only rank, so that none has to wait."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from intervalns.graph.nodes import Trace
from intervalns.readers.live import guards

torch: Any = importlib.import_module("torch")


def is_distributed(tensor: object) -> bool:
    module = sys.modules.get("torch.distributed.tensor")
    return bool(module and isinstance(tensor, module.DTensor))


def local(tensor: Any) -> Any:
    return tensor._local_tensor if is_distributed(tensor) else tensor


def like(original: Any, whole: Any) -> Any:
    """If the original is a DTensor, one with its placements on a mesh of this rank alone."""
    if not is_distributed(original):
        return whole
    old, tensors = original.device_mesh, sys.modules["torch.distributed.tensor"]
    with torch._subclasses.fake_tensor.unset_fake_temporarily():
        only = torch.full((1,) * old.ndim, old.get_rank())
        mesh = type(old)(
            old.device_type, only, mesh_dim_names=old.mesh_dim_names, _init_backend=False
        )
    return tensors.DTensor.from_local(whole, mesh, original.placements, run_check=False)


def make_only_rank(attributes: dict[Any, Any]) -> None:
    """Put right the rank and the number of ranks, where an optimizer has noted them."""
    if torch.distributed.is_initialized() and "world_size" in attributes:
        attributes.update({key: n for key, n in _ONLY.items() if key in attributes})


_ONLY = {"world_size": 1, "rank": 0}


def _done() -> Any:
    """What an asynchronous collective returns."""
    future = torch.futures.Future()
    future.set_result(None)
    future.get_future = lambda: future
    return future


def _copied(target: Any, source: Any, *_: object, **__: object) -> Any:
    [target], [source] = (x if isinstance(x, list) else [x] for x in (target, source))
    if target is not source:
        target.copy_(source.reshape(target.shape))
    return _done()


_ALONE: dict[str, Callable[..., Any]] = {
    "get_world_size": lambda *_, **__: 1,
    "get_rank": lambda *_, **__: 0,
    **dict.fromkeys(("all_reduce", "broadcast", "barrier", "reduce"), lambda *_, **__: _done()),
    **dict.fromkeys(("all_gather", "all_gather_into_tensor", "all_to_all"), _copied),
    **dict.fromkeys(("reduce_scatter", "reduce_scatter_tensor", "all_to_all_single"), _copied),
}


@contextmanager
def alone() -> Iterator[set[str]]:
    """It gives the names of the calls that would have gathered from other ranks."""
    seen = set[str]()

    def noted(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **keywords: Any) -> Any:
            seen.add(name)
            return function(*args, **keywords)

        return call

    with ExitStack() as stack:
        for name, function in _ALONE.items():
            own = noted(name, function) if name.startswith(("all_gather", "all_to")) else function
            stack.enter_context(guards.replaced(torch.distributed, name, own))
        if tensors := sys.modules.get("torch.distributed.tensor"):
            gather = noted("redistribute", tensors.DTensor.redistribute)
            stack.enter_context(guards.replaced(tensors.DTensor, "redistribute", gather))
            placing = sys.modules["torch.distributed.tensor.placement_types"]
            stack.enter_context(guards.replaced(placing, "mesh_scatter", _copied))
            stack.enter_context(guards.replaced(placing, "mesh_broadcast", _ALONE["broadcast"]))
        yield seen


def takes_shard(weight: Any, trace: Trace, on_local: bool, gathers: set[str]) -> bool:
    """Whether the products were of plain tensors that nothing gathered, and that cut a matrix."""
    if not (is_distributed(weight) and on_local) or gathers:
        return False
    batch_axes = len(trace.input.shape) - 2 if trace.input.shape == trace.given else 0
    sizes = zip(weight.placements, weight.device_mesh.shape, strict=True)
    return any(size > 1 and getattr(each, "dim", -1) >= batch_axes for each, size in sizes)

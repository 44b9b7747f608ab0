"""Which frameworks a callable may be written for, judged without importing any."""

import importlib
import inspect
import sys
from collections.abc import Callable, Iterable
from typing import Any, Protocol, cast

from intervalns.graph.nodes import Dtype, Shape, Trace
from intervalns.readers.live.places import Places
from intervalns.readers.live.recording import Array

_NAMES = ("torch", "jax", "numpy")


class Adapter(Protocol):
    """What in_torch.py, in_jax.py and in_numpy.py each have."""

    def blank(self, shape: Shape, dtype: Dtype, device: str) -> Any:
        """A matrix to trace with, whose values do not matter."""

    def from_numpy(self, matrix: Array, dtype: Dtype, device: str) -> Any:
        """A new array of the framework. A complex matrix becomes complex64."""

    def to_numpy(self, array: Any) -> Array | None:
        """A copy in float64 or complex128. None if it is no array."""

    def runner(self, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """The function as it is called for its real outputs."""

    def trace(self, function: Callable[[Any], Any], argument: Any, places: Places) -> Trace: ...


def adapter(name: str) -> Adapter:
    return cast(Adapter, importlib.import_module(f"{__package__}.in_{name}"))


def candidates(function: Any) -> tuple[list[str], list[str]]:
    """The frameworks that the function names; and the other imported ones, its file's first.

    numpy is often used beside another for plain numbers, so only `np.linalg` names it.
    """
    names = getattr(getattr(function, "__code__", None), "co_names", ())
    space = getattr(function, "__globals__", {})
    enclosed = inspect.getclosurevars(function).nonlocals if inspect.isfunction(function) else {}
    used = {*names, *_packages([*(space.get(name) for name in names), *enclosed.values()])}
    named = [name for name in _NAMES if name in used and (name != "numpy" or "linalg" in names)]
    others = [name for name in _NAMES if name in sys.modules and name not in named]
    in_file = _packages(space.values())
    return named, sorted(others, key=lambda name: name not in in_file)


def _packages(things: Iterable[object]) -> set[str]:
    homes = (
        each.__name__ if inspect.ismodule(each) else inspect.getattr_static(each, "__module__", "")
        for each in things
    )
    return {home.partition(".")[0] for home in homes if isinstance(home, str)}

"""Which frameworks a callable may be written for, judged without importing any."""

import importlib
import inspect
import sys
from collections.abc import Callable, Iterable
from typing import Any, Protocol, cast

from intervalns.model.graph import Dtype, Trace
from intervalns.sources.live.lines import Lines
from intervalns.sources.live.values import Array

_NAMES = ("torch", "jax", "numpy")


class Framework(Protocol):
    """What in_torch.py, in_jax.py and in_numpy.py each have."""

    def from_numpy(self, matrix: Array, dtype: Dtype, device: str) -> Any:
        """A new array of the framework. A complex matrix becomes complex64."""

    def to_numpy(self, array: Any) -> Array | None:
        """A copy in float64 or complex128. None if it is no array."""

    def call(self, function: Callable[[Any], Any], argument: Any) -> Any: ...

    def trace(self, function: Callable[[Any], Any], argument: Any, lines: Lines) -> Trace: ...


def framework(name: str) -> Framework:
    return cast(Framework, importlib.import_module(f"{__package__}.in_{name}"))


def candidates(function: Any) -> list[str]:
    """The imported frameworks, the likeliest first.

    numpy is often used beside another for plain numbers, so it ranks after those in the file.
    """
    names = getattr(getattr(function, "__code__", None), "co_names", ())
    space = getattr(function, "__globals__", {})
    enclosed = inspect.getclosurevars(function).nonlocals if inspect.isfunction(function) else {}
    own = {*names, *_packages([*(space.get(name) for name in names), *enclosed.values()])}
    in_file = _packages(space.values())
    ranked = [
        *(name for name in ("torch", "jax") if name in own),
        *(["numpy"] if "numpy" in own and "linalg" in names else []),
        *(name for name in _NAMES if name in in_file),
        *_NAMES,
    ]
    return [name for name in dict.fromkeys(ranked) if name in sys.modules or name in own]


def _packages(things: Iterable[object]) -> set[str]:
    homes = (
        each.__name__ if inspect.ismodule(each) else inspect.getattr_static(each, "__module__", "")
        for each in things
    )
    return {home.partition(".")[0] for home in homes if isinstance(home, str)}

"""A callable as `graph.Code`, which can also be called on a numpy matrix."""

import linecache
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from math import prod
from typing import Any, NamedTuple

import numpy as np

from intervalns.graph.nodes import PRODUCTS, Answer, Dtype, Shape, Trace, ancestors
from intervalns.model.doubts import Place, Refuses, Skips, Unreadable, unreadable
from intervalns.model.messages import shape_text
from intervalns.readers.live import binding, frameworks, guards
from intervalns.readers.live.answers import recorded
from intervalns.readers.live.places import Places
from intervalns.readers.live.recording import LARGE, Array

_FIRST_TRIES: list[tuple[Shape, Dtype]] = [((4, 4), "fp32"), ((4, 4), "bf16"), ((2, 4, 4), "fp32")]


class Run(NamedTuple):
    """A real call: its result, and whether it changed its argument."""

    output: Array
    changed: bool


class LiveCode:
    """`framework` is torch, jax or numpy.

    `steps` is the count that it is called with, or is said to have. Only a run can confirm that.
    """

    condition, device, unfollowed = "", None, None

    def __init__(self, function: Callable[..., Any], steps: int | None = None) -> None:
        inner = binding.innermost(function)
        code = getattr(inner, "__code__", None)
        self._places = Places(code.co_filename, code.co_firstlineno) if code else Places("")
        own_name = getattr(inner, "__qualname__", repr(inner)).rpartition("<locals>.")[2]
        self.name = f"{os.path.basename(self.file)}:{own_name}" if code else own_name
        self._bound = binding.bind(function, self.name, steps)
        self.steps = self._bound.value if isinstance(self._bound.value, int) else steps
        self._traces: dict[tuple[Shape, Dtype], tuple[Trace | Refuses, set[Answer]]] = {}
        self.on_device: list[Place] = []
        """The lines met so far that depend on the device."""
        named, others = frameworks.candidates(inner)
        if not (self._choose(named) or self._choose(others)):
            self._use([*named, *others][0], "cpu")

    @property
    def file(self) -> str:
        """The file with the iteration, even behind a lambda or a thin wrapper."""
        return [*self._places.products, self._places.home][0].file

    @property
    def text(self) -> str:
        return "".join(linecache.getlines(self.file))

    @property
    def origin(self) -> str:
        home, (_, counter, count) = self._places.home, self._bound
        file = home.file.rpartition(f"site-packages{os.sep}")[2]
        place = f"{file}, {home}" if file else self.name
        return f"{place}; run in {self.framework}" + (f" with {counter}={count}" if counter else "")

    def trace(self, shape: Shape, dtype: Dtype, answers: set[Answer]) -> Trace:
        """The call on such an input. Raises `Unreadable`, `Refuses` or `Skips`."""
        if (shape, dtype) not in self._traces:
            trace, own = self._trace_large if prod(shape) > LARGE else self._trace, set[Answer]()
            try:
                with recorded(own, self.on_device, os.path.dirname(os.path.abspath(self.file))):
                    self._traces[shape, dtype] = trace(shape, dtype), own
            except Refuses as refusal:
                self._traces[shape, dtype] = refusal, own
        result, own = self._traces[shape, dtype]
        answers |= own
        if isinstance(result, Refuses):
            raise result
        has_steps = result.dropped or any(node.op in PRODUCTS for node in ancestors(result.output))
        if not has_steps and own and self._places.products:
            raise Skips
        return result

    def call(self, matrix: Array, dtype: Dtype) -> Array:
        """The function's real output, in float64. Raises `Refuses` if the function raises."""
        return self.run(matrix, dtype).output

    def run(self, matrix: Array, dtype: Dtype) -> Run:
        """The same call, which also takes a complex matrix, as complex64."""
        adapter = self._adapter
        with guards.users_code(self._places):
            argument = adapter.from_numpy(matrix, dtype, self._device)
            before = adapter.to_numpy(argument)
            result = self._runner(argument)
            output, after = adapter.to_numpy(result), adapter.to_numpy(argument)
        if output is None:
            raise Refuses(None, f"returns {type(result).__name__}, not one array")
        assert before is not None
        return Run(output, after is None or not np.array_equal(before, after, equal_nan=True))

    def _trace(self, shape: Shape, dtype: Dtype) -> Trace:
        adapter, matrix = self._adapter, _sample(shape)
        try:
            with guards.users_code(self._places):
                argument = adapter.from_numpy(matrix, dtype, self._device)
                return adapter.trace(self._bound.function, argument, self._places)
        except Refuses as error:
            self.run(matrix, dtype)  # raises, unless the tracing is what it could not take
            raise unreadable(
                "operation", error.place, f"{error.cause}, when it is traced"
            ) from error

    def _trace_large(self, shape: Shape, dtype: Dtype) -> Trace:
        """It counts as refused only if a small matrix of the same proportions is."""
        adapter = self._adapter
        try:
            with guards.users_code(self._places):
                argument = adapter.blank(shape, dtype, self._device)
                return adapter.trace(self._bound.function, argument, self._places)
        except (Refuses, Unreadable) as error:
            self._trace(tuple(min(8 * n // min(shape), 64) for n in shape), dtype)
            fault = error.doubt if isinstance(error, Unreadable) else error
            cause = f"{fault.cause}, for a matrix of {shape_text(shape)}"
            raise unreadable("operation", fault.place, cause) from error

    def _use(self, name: str, device: str) -> None:
        self.framework, self._device, self._adapter = name, device, frameworks.adapter(name)
        self._runner = self._adapter.runner(self._bound.function)

    def _choose(self, names: list[str]) -> bool:
        """Take the first framework in which it is traced, or else the first in which it runs."""
        runs = []
        for choice in _frameworks_and_devices(names):
            self._use(*choice)
            for shape, dtype in _FIRST_TRIES:
                with suppress(Refuses, Unreadable):
                    self._trace(shape, dtype)
                    return True
                with suppress(Refuses, Unreadable):
                    self.run(_sample(shape), dtype)
                    runs.append(choice)
                    break
        if runs:
            self._use(*runs[0])
        return bool(runs)


def _frameworks_and_devices(names: list[str]) -> Iterator[tuple[str, str]]:
    """A custom kernel may run only on a GPU, so that is tried last."""
    yield from ((name, "cpu") for name in names)
    if "torch" in names and sys.modules["torch"].cuda.is_available():
        yield "torch", "cuda"


def _sample(shape: Shape) -> Array:
    return np.random.default_rng(0).standard_normal(shape, np.float32)

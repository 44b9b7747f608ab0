"""A callable as `graph.Code`, which can also be called on a numpy matrix."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from intervalns.graph.nodes import Dtype, Refuses, Shape, Trace, Unreadable
from intervalns.model.errors import InputError
from intervalns.model.messages import shape_text
from intervalns.readers.live import binding, frameworks, guards
from intervalns.readers.live.lines import Lines
from intervalns.readers.live.values import Array

_FIRST_TRIES: list[tuple[Shape, Dtype]] = [((4, 4), "fp32"), ((4, 4), "bf16"), ((2, 4, 4), "fp32")]


class Run(NamedTuple):
    """A real call: its result, and whether it changed its argument."""

    output: Array
    changed: bool


class LiveCode:
    """`framework` is torch, jax or numpy. `file` is the file that the lines are in.

    `steps` is the count that it is called with, or is said to have. Only a run can confirm that.
    """

    def __init__(self, function: Callable[..., Any], steps: int | None = None) -> None:
        inner = binding.innermost(function)
        code = getattr(inner, "__code__", None)
        self._lines = Lines(code.co_filename, code.co_firstlineno) if code else Lines("")
        own_name = getattr(inner, "__qualname__", repr(inner)).rpartition("<locals>.")[2]
        self.name = f"{os.path.basename(self.file)}:{own_name}" if code else own_name
        self._bound = binding.bind(function, self.name, steps)
        self._steps_unused = steps is not None and self._bound.counter is None
        self.steps = self._bound.value if isinstance(self._bound.value, int) else steps
        self._traces: dict[tuple[Shape, Dtype], Trace] = {}
        named, others = frameworks.candidates(inner)
        if not (self._choose(named) or self._choose(others)):
            self._use([*named, *others][0], "cpu")
        self._follow_the_products()

    @property
    def file(self) -> str:
        return self._lines.file

    @property
    def origin(self) -> str:
        place = f"{_shortest(self.file)}, line {self._lines.first}" if self.file else self.name
        _, counter, count = self._bound
        return f"{place}; run in {self.framework}" + (f" with {counter}={count}" if counter else "")

    @property
    def shapes(self) -> Sequence[Shape]:
        """Code can treat large matrices apart, so they are traced too, though never computed."""
        size = self._framework.LARGE_SIZE
        return (size, 2 * size), (2 * size, size)

    def trace(self, shape: Shape, dtype: Dtype) -> Trace:
        """The call on such an input. Raises `Unreadable` or `Refuses`."""
        if (shape, dtype) not in self._traces:
            trace = self._trace_large if shape in self.shapes else self._trace
            self._traces[shape, dtype] = trace(shape, dtype)
        if self._steps_unused:
            raise InputError(f"no one parameter of {self.name} counts its steps: leave out `steps`")
        return self._traces[shape, dtype]

    def call(self, matrix: Array, dtype: Dtype) -> Array:
        """The function's real output, in float64. Raises `Refuses` if the function raises."""
        return self.run(matrix, dtype).output

    def run(self, matrix: Array, dtype: Dtype) -> Run:
        """The same call, which also takes a complex matrix, as complex64."""
        framework = self._framework
        with self._users_code():
            argument = framework.from_numpy(matrix, dtype, self.device)
            before = framework.to_numpy(argument)
            result = self._runner(argument)
            output, after = framework.to_numpy(result), framework.to_numpy(argument)
        if output is None:
            raise Refuses(f"it returns {type(result).__name__}, not one array")
        assert before is not None
        return Run(output, after is None or not np.array_equal(before, after, equal_nan=True))

    def _trace(self, shape: Shape, dtype: Dtype) -> Trace:
        framework, matrix = self._framework, _sample(shape)
        try:
            with self._users_code():
                argument = framework.from_numpy(matrix, dtype, self.device)
                return framework.trace(self._bound.function, argument, self._lines)
        except Refuses as error:
            self.run(matrix, dtype)  # raises, unless the tracing is what it could not take
            raise Unreadable(f"while it is traced, {error}") from error

    def _trace_large(self, shape: Shape, dtype: Dtype) -> Trace:
        """It counts as refused only if a small matrix of the same proportions is."""
        framework = self._framework
        try:
            with self._users_code():
                argument = framework.blank(shape, dtype, self.device)
                return framework.trace(self._bound.function, argument, self._lines)
        except (Refuses, Unreadable) as error:
            self._trace(tuple(8 * n // min(shape) for n in shape), dtype)
            raise Unreadable(f"on a matrix of {shape_text(shape)}, {error}") from error

    @contextmanager
    def _users_code(self) -> Iterator[None]:
        with guards.calling():
            try:
                yield
            except (Unreadable, Refuses):
                raise
            except (Exception, SystemExit) as error:
                raise Refuses(self._lines.raised(error)) from error

    def _use(self, name: str, device: str) -> None:
        self.framework, self.device, self._framework = name, device, frameworks.framework(name)
        self._runner = self._framework.runner(self._bound.function)

    def _choose(self, names: list[str]) -> bool:
        """Take the first framework in which it is traced, or else the first in which it runs."""
        runs = []
        for place in _places(names):
            self._use(*place)
            for shape, dtype in _FIRST_TRIES:
                with suppress(Refuses, Unreadable):
                    self._trace(shape, dtype)
                    return True
                with suppress(Refuses, Unreadable):
                    self.run(_sample(shape), dtype)
                    runs.append(place)
                    break
        if runs:
            self._use(*runs[0])
        return bool(runs)

    def _follow_the_products(self) -> None:
        """Behind a lambda or a thin wrapper, lines are those of the file with the iteration."""
        products = self._lines.products
        if products and all(frame.file != self.file for frame in products):
            self._lines = Lines(products[0].file, products[0].start)


def _places(names: list[str]) -> Iterator[tuple[str, str]]:
    """Frameworks and devices. A custom kernel may run only on a GPU, so that is tried last."""
    yield from ((name, "cpu") for name in names)
    if "torch" in names and sys.modules["torch"].cuda.is_available():
        yield "torch", "cuda"


def _sample(shape: Shape) -> Array:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def _shortest(path: str) -> str:
    inside = path.removeprefix(os.getcwd() + os.sep)
    return inside.rpartition(f"site-packages{os.sep}")[2]

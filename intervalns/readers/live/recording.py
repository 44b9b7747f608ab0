"""What the tracers share: one call's state, and the way from real values to operands."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from math import isfinite
from types import EllipsisType
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from intervalns import operations
from intervalns.graph import nodes
from intervalns.graph.nodes import MAX_NODES, PRODUCTS, Dtype, Node, Shape, Trace
from intervalns.graph.updates import simplified
from intervalns.model.doubts import Doubt, Place, Unreadable, unreadable
from intervalns.operations.cells import Journal
from intervalns.operations.spellings import Name, Operand, Result, dtype_named
from intervalns.operations.tensors import Site, Tensor, written
from intervalns.readers.live.places import Places

Array = NDArray[Any]

LARGE = 128 * 128
"""An array with more entries is traced without being computed."""


class Recording:
    """One traced call. `argument` is its input."""

    def __init__(self, package: str, shape: Shape, dtype: object, places: Places) -> None:
        self.places, self._escape = places, list[Unreadable]()
        self._site = Site(operations.framework(package), places.home, Journal())
        self._input = nodes.argument(shape, dtype_of(dtype, places.home), places.home)
        self.argument, self._start = self._site.made(self._input), self._site.journal.now
        self.precision = ""
        """That of the framework's float32 products, if the code has changed it."""

    def site(self, place: Place) -> Site:
        return self._site._replace(
            place=place, shortcuts=self._site.framework.precisions.get(self.precision)
        )

    def call(
        self, place: Place, name: str, args: Sequence[Operand], keywords: Mapping[str, Operand]
    ) -> Result:
        """Apply a spelling of the table."""
        if self._site.journal.now.depth > MAX_NODES:
            self.escape(unreadable("limit", None, f"is past the limit of {MAX_NODES} operations"))
        result = operations.call(self.site(place), name, args, keywords)
        content = result.storage.value if isinstance(result, Tensor) else None
        if isinstance(content, Node) and content.op in PRODUCTS:
            self.places.products.append(place)
        return result

    def escape(self, reason: Unreadable) -> NoReturn:
        """From here on the trace cannot be trusted, even if the code catches the exception."""
        self._escape.append(reason)
        raise reason

    def require_no_escape(self) -> None:
        if self._escape:
            raise self._escape[0]

    def next_call(self) -> Node:
        """The input of another call, after which the last one's is an earlier gradient."""
        self._input, self._start = replace(self._input), self._site.journal.now
        return self._input

    def trace(self, output: Tensor | None) -> Trace:
        """Of a function."""
        self.require_no_escape()
        if output is None or not output.read().of_input:
            raise unreadable("form", None, "gives no array that comes from its argument")
        storage = self.argument.storage
        overwrites = None if storage.value is self._input else storage.place
        return self.simplified(output.read())._replace(overwrites=overwrites)

    def simplified(self, output: Node) -> Trace:
        trace = Trace(self._input, output, self._input.shape, flushes=self._site.framework.flushes)
        return simplified(trace, written(self._site.journal.since(self._start)))

    def fixed(self, array: Array, dtype: object, place: Place) -> Tensor:
        """An array that does not depend on the argument. `array` has its numbers as written."""
        at, own = self.site(place), dtype_named(str(dtype))
        try:
            content: Node | Doubt = _fixed(array, own or "fp64", place)
        except Unreadable as error:
            content = error.doubt
        return at.holding(content, array.shape, own or "fp64", own is None, False)


def _fixed(array: Array, dtype: Dtype, at: Place) -> Node:
    """One number throughout, or a multiple of the identity."""
    if array.size and isinstance(first := plain(array.flat[0], at), int | Fraction):
        scale = nodes.cast(nodes.number(first, at), dtype, at)
        if (without_repeats(array) == array.flat[0]).all():
            return nodes.reshape(scale, array.shape, at)
        side = array.shape[-1]
        is_square = array.shape[-2:] == (side, side)
        if is_square and (array == array.flat[0] * np.eye(side, dtype=bool)).all():
            unit = nodes.identity(side, dtype, at)
            scaled = unit if first == 1 else nodes.entrywise("multiply", scale, unit, dtype, at)
            return nodes.reshape(scaled, array.shape, at)
    raise unreadable("form", at, f"uses a fixed array of shape {array.shape} beside the matrix")


def without_repeats(array: Array) -> Array:
    """What a broadcast array was made from."""
    return array[(*(slice(None if stride else 1) for stride in array.strides), ...)]


def plain(value: object, at: Place) -> Operand:
    """A value that is no array. A float is the shortest decimal that gives it."""
    match value:
        case None | str() | int() | slice() | EllipsisType():
            return value
        case np.integer() | np.bool():
            return int(value)
        case float() | np.floating() if isfinite(value):
            return Fraction(str(value if isinstance(value, np.float32) else float(value)))
        case float() if value > 0:
            return Name("math.inf")
        case tuple() | list():
            return tuple(plain(item, at) for item in value)
        case type():
            return Name(value.__name__)
    if dtype_named(str(value)) or type(value).__name__ == "Precision":
        return Name(str(value))
    return Doubt("operation", at, f"uses a {type(value).__name__} that is not followed")


def dtype_of(dtype: object, at: Place) -> Dtype:
    """Our name for a dtype of any framework."""
    if (ours := dtype_named(str(dtype))) is None:
        raise unreadable("operation", at, f"computes in {dtype}")
    return ours


def leaves_the_framework(at: Place) -> Unreadable:
    cause = "takes values out of the matrix, as a branch on them or a custom kernel does"
    return unreadable("data", at, cause)


def not_one_array(result: object) -> Unreadable:
    remedy = "audit a lambda that returns the matrix alone"
    return unreadable("form", None, f"returns {type(result).__name__}", remedy)

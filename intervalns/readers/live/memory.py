"""What each block of memory holds while torch or numpy code runs.

The real operations make the real views. So a view, however it was made, is known by its strides,
and a write through one view is seen through all the others.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple, NoReturn

from intervalns.graph import nodes as graph
from intervalns.graph.nodes import MAX_NODES, Node, Shape, Trace, Unreadable
from intervalns.readers.live import values
from intervalns.readers.live.values import Diagonal, SingularValues, Value


class View(NamedTuple):
    """Where an array's entries lie. `block` is the same for arrays that share memory."""

    block: int
    offset: int
    dtype: object
    shape: Shape
    strides: tuple[int, ...]

    def transposed(self) -> "View":
        (*batch, m, n), (*outer, down, across) = self.shape, self.strides
        return self._replace(shape=(*batch, n, m), strides=(*outer, across, down))

    def diagonal(self) -> "View":
        strides = (*self.strides[:-2], sum(self.strides[-2:]))
        return self._replace(shape=self.shape[:-1], strides=strides)

    def order(self) -> tuple[object, ...]:
        """Equal for two views with the same entries in the same order."""
        runs: list[tuple[int, int]] = []
        for size, stride in zip(self.shape, self.strides, strict=True):
            if runs and runs[-1][1] == size * stride:
                runs[-1] = (runs[-1][0] * size, stride)
            elif size != 1:
                runs.append((size, stride))
        return self.offset, self.dtype, runs


class Memory:
    """The blocks that depend on the argument. Any other holds constants, to be read by value."""

    def __init__(self, view: View, array: object, argument: Node) -> None:
        self._argument, self._argument_block = argument, view.block
        self._held: dict[int, tuple[View, Value]] = {view.block: (view, argument)}
        self._seen: dict[int, dict[View, Value]] = {}
        self._alive = [array]  # so that no address is used twice
        self._overwrites: int | None = None
        self._escape: Unreadable | None = None

    def holds(self, view: View) -> bool:
        return view.block in self._held

    def note_view(self, view: View, line: int) -> None:
        """Reading a view as it is made gives its transpose the right line."""
        if self.holds(view):
            self.read(view, line)

    def read(self, view: View, line: int) -> Value:
        """What the view holds. Until the next write to its block, that is always one node."""
        seen = self._seen.setdefault(view.block, {})
        if view not in seen:
            seen[view] = self._read(view, line)
        return seen[view]

    def _read(self, view: View, line: int) -> Value:
        whole, value = self._held[view.block]
        if view == whole or isinstance(value, Unreadable):
            return value
        if isinstance(value, Node):
            if (seen := _seen_through(view, whole, value, line)) is not None:
                return seen
            if _is_square(whole) and view.order() == whole.diagonal().order():
                return Diagonal(value)
        first = whole._replace(shape=whole.shape[:-1], strides=whole.strides[:-1])
        if isinstance(value, SingularValues) and view.order() == first.order():
            return graph.reshape(values.reduce("max", value, [-1], False, line), view.shape, line)
        return Unreadable(f"line {line} uses part of an array, or its axes in an unusual order")

    def write(self, view: View, array: object, compute: Callable[[], Value], line: int) -> None:
        """The rest of the block is forgotten, unless a `Diagonal` says what all of it holds."""
        try:
            value = compute()
        except Unreadable as error:
            value = error
        if view.block == self._argument_block:
            self._overwrites = self._overwrites or line
        if isinstance(value, Diagonal) and self.holds(view):
            view, value = self._held[view.block][0], value.matrix
        self._held[view.block] = (view, value)
        self._seen.pop(view.block, None)
        self._alive.append(array)
        if len(self._alive) > MAX_NODES:
            self.escape(Unreadable(f"it is past the limit of {MAX_NODES} operations"))

    def escape(self, reason: Unreadable) -> NoReturn:
        """From here on the trace cannot be trusted, even if the code catches the exception."""
        self._escape = self._escape or reason
        raise reason

    def trace(self, output: View, line: int) -> Trace:
        if self._escape:
            raise self._escape
        if not self.holds(output):
            raise Unreadable("its result does not come from the argument by traced operations")
        return Trace(
            self._argument, values.node_of(self.read(output, line), line), self._overwrites
        )


def unwritten(line: int) -> Unreadable:
    return Unreadable(
        f"line {line} makes an empty array that no traced operation fills, as a custom kernel does"
    )


def _is_square(view: View) -> bool:
    return len(view.shape) > 1 and view.shape[-1] == view.shape[-2]


def _seen_through(view: View, whole: View, node: Node, line: int) -> Node | None:
    """The node transposed, reshaped, transposed and broadcast, with only the steps needed."""
    sizes = [n if stride else 1 for n, stride in zip(view.shape, view.strides, strict=True)]
    single = view._replace(shape=tuple(sizes))
    sources = [whole, whole.transposed()] if len(whole.shape) > 1 else [whole]
    targets = [single, single.transposed()] if len(sizes) > 1 else [single]
    ways = [(s, t) for t, s in product(targets, sources) if s.order() == t.order()]
    if not ways:
        return None
    source, target = min(ways, key=lambda way: (way[0].shape != way[1].shape, way[0] != way[1]))
    if source is not whole:
        node = graph.transpose(node, line)
    node = graph.reshape(node, target.shape, line)
    if target is not single:
        node = graph.transpose(node, line)
    return graph.reshape(node, view.shape, line)

"""Arrays as code sees them: each belongs to a framework, and may share its memory with others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import prod
from typing import TYPE_CHECKING, Literal, NamedTuple

from intervalns.graph import nodes
from intervalns.graph.nodes import Device, Dtype, Guard, Node, Shape, Shortcuts
from intervalns.model.doubts import Doubt, Place, Refuses, Unreadable, unreadable
from intervalns.operations.cells import Cell, Journal, Version

if TYPE_CHECKING:
    from intervalns.operations.spellings import Spelling

DTYPE_NAMES: dict[Dtype, str] = {
    "bf16": "bfloat16",
    "fp16": "float16",
    "fp32": "float32",
    "fp64": "float64",
}
DEVICES: dict[str, Device] = {"cuda": "gpu", "cpu": "cpu", "mps": "gpu", "xla": "tpu"}
"""By torch's names."""
WIDTH: dict[Dtype, int] = {"bf16": 16, "fp16": 16, "fp32": 32, "fp64": 64}


@dataclass(frozen=True, eq=False)
class Framework:
    """What sets one framework's arrays apart. The defaults are those that most of them share."""

    name: str
    spellings: Mapping[str, "Spelling"] = field(repr=False)
    dtypes: tuple[Dtype, ...] = ("bf16", "fp16", "fp32", "fp64")
    default_dtype: Dtype = "fp32"
    promotes: Literal["all", "with-axes", "never"] = "all"
    """Which operands of different dtypes widen a result. With `never`, mixing them is an error."""
    weak_scalars: bool = False
    """Whether an array made from a Python number still counts as one, and so widens nothing."""
    numpy_operands: Literal["arrays", "numbers", "not-followed"] = "arrays"
    """What numpy's values are beside its own arrays: more of those, or Python numbers."""
    views_share: bool = False
    """Whether a transpose or a reshape shares its memory with the original."""
    squares: Literal["in-one-norm", "rounded-unless-bf16", "rounded", "rounded-along-axes"] = (
        "rounded"
    )
    """How a norm takes squares. Unless it is one operation, it also rounds their sum."""
    sums_in_float16: Literal["never", "across-memory", "always"] = "never"
    """When a sum of float16 terms is rounded on the way, in an order that is not followed."""
    divides_by_reciprocal: bool = False
    """Whether a divisor that is broadcast is inverted first."""
    truncates: bool = False
    """Whether a matrix product in bf16 rounds toward zero."""
    flushes: bool = False
    """Whether numbers below 2^-126 in size count as 0."""
    precisions: Mapping[str, Shortcuts] = field(default_factory=dict)
    """The shortcuts of a float32 product, by the name of its precision. One may be `default`."""


class Storage(Cell[Node | Doubt]):
    """The memory of an array and its views. It holds their entries, or why those are not known."""

    first: Node | None = None
    """What it was made with."""


@dataclass(eq=False)
class View:
    """How an array's entries come from those of the array whose memory it shares, and go back."""

    base: "Tensor"
    forward: Callable[[Node], Node]
    backward: Callable[[Node], Node] | None
    latest: tuple[Node, Node] | None = None


@dataclass(eq=False)
class Tensor:
    """An array. A `weak` one promotes as a Python number does.

    It is `swapped` if its last two axes lie in memory the other way round, as a transpose's do.
    """

    storage: Storage
    shape: Shape
    dtype: Dtype
    framework: Framework
    weak: bool = False
    swapped: bool = False
    view: View | None = None

    def read(self) -> Node:
        """Its entries now. Until the next write to its memory, that is always the same node."""
        if self.view is None:
            if isinstance(content := self.storage.value, Doubt):
                raise Unreadable(content)
            assert isinstance(content, Node)
            return content
        base = self.view.base.read()
        if self.view.latest is None or self.view.latest[0] is not base:
            self.view.latest = base, self.view.forward(base)
        return self.view.latest[1]

    def stored(self, node: Node, at: Place) -> Node:
        """What the memory holds once this array is overwritten with the node."""
        if self.view is None:
            return node
        if self.view.backward is None:
            raise unreadable("operation", at, "writes to a part of an array")
        return self.view.base.stored(self.view.backward(node), at)


def written(writes: Sequence[Version]) -> list[Node]:
    """The entries that these writes, latest first, gave to arrays."""
    return [node for write in reversed(writes) if isinstance(node := write.after[0], Node)]


Scalar = int | Fraction
Term = Tensor | Scalar


class Site(NamedTuple):
    """Where an operation runs. The next three are None unless the code has switched them.

    `answers` settles a guard, given its usual answer. Only the reader of source can.
    """

    framework: Framework
    place: Place
    journal: Journal
    default_dtype: Dtype | None = None
    shortcuts: Shortcuts | None = None
    autocast: tuple[Device, Dtype] | None = None
    answers: Callable[[Guard], bool] | None = None

    @property
    def usual_dtype(self) -> Dtype:
        return self.default_dtype or self.framework.default_dtype

    def product(self, node: Node) -> Tensor:
        """A new array, which is a matrix product."""
        if node.operands[-1].dtype == "fp32":
            usual = self.framework.precisions.get("default", ())
            node.shortcuts = usual if self.shortcuts is None else self.shortcuts
        return self.made(node)

    def made(self, node: Node, weak: bool = False, swapped: bool = False) -> Tensor:
        """A new array."""
        return self.holding(node, node.shape, node.dtype, weak, swapped)

    def holding(
        self, content: Node | Doubt, shape: Shape, dtype: Dtype, weak: bool, swapped: bool
    ) -> Tensor:
        self.journal.write(storage := Storage(), content, self.place)
        storage.first = content if isinstance(content, Node) else None
        return Tensor(storage, shape, dtype, self.framework, weak, swapped)

    def viewed(
        self,
        x: Tensor,
        forward: Callable[[Node], Node],
        backward: Callable[[Node], Node] | None,
        swapped: bool = False,
    ) -> Tensor:
        """The array rearranged, in the same memory if the framework has views."""
        if not self.framework.views_share:
            return self.made(forward(x.read()), x.weak)
        known = isinstance(x.storage.value, Node)
        shape = forward(x.read() if known else nodes.argument(x.shape, x.dtype, self.place)).shape
        view = View(x, forward, backward)
        return Tensor(x.storage, shape, x.dtype, x.framework, x.weak, swapped, view)

    def overwrite(self, target: Tensor, node: Node) -> Tensor:
        if prod(nodes.broadcast(node.shape, target.shape, self.place)) != prod(target.shape):
            raise self.refusal(f"writes an array of shape {node.shape} into one of {target.shape}")
        node = nodes.reshape(nodes.cast(node, target.dtype, self.place), target.shape, self.place)
        self.journal.write(target.storage, target.stored(node, self.place), self.place)
        return target

    def doubt(self, cause: str) -> Unreadable:
        return unreadable("operation", self.place, cause)

    def refusal(self, cause: str) -> Refuses:
        return Refuses(self.place, cause)

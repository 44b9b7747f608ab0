"""A tensor whose name and shape are known, and whose entries are read on demand."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from intervalns.model.errors import InputError
from intervalns.readers.arrays import MAX_TENSORS, Unsuitable


@dataclass(frozen=True)
class NamedTensor:
    """`load` returns the entries, or raises `Unsuitable`. `shape` is empty if it is unknown.

    `file` is the file's name if several were given. `state` is the tensor's key in the state of
    a torch optimizer, such as "momentum_buffer".
    """

    name: str
    shape: tuple[int, ...]
    load: Callable[[], NDArray[Any]]
    file: str = ""
    state: str = ""

    @property
    def full_name(self) -> str:
        """`FILE:NAME` among several files, and else `NAME`."""
        return ":".join(filter(None, (self.file, self.name)))


def unreadable(name: str, reason: str) -> NamedTensor:
    """Something that is reported as skipped, while the tensors beside it get their answers."""

    def load() -> NDArray[Any]:
        raise Unsuitable(reason)

    return NamedTensor(name, (), load)


def require_count(count: int) -> None:
    """Refuse too many tensors, before any is read."""
    if count > MAX_TENSORS:
        raise InputError(f"there are more than the limit of {MAX_TENSORS} tensors")

"""State that can change, and be put back: so that both sides of a branch can be tried in turn."""

from enum import Enum
from typing import Any, Generic, NamedTuple, TypeVar

from intervalns.model.doubts import Place

Content = TypeVar("Content")


class Unset(Enum):
    UNSET = "what a cell holds before its first write"


UNSET = Unset.UNSET


class Cell(Generic[Content]):
    """Holds one value, with the line that put it there."""

    __slots__ = ("place", "value")

    def __init__(self) -> None:
        self.value: Content | Unset = UNSET
        self.place = Place("", 0)


class Version(NamedTuple):
    """The state after one write. Versions form a tree, so any two are a few writes apart."""

    parent: "Version | None"
    depth: int
    cell: Cell[Any]
    before: tuple[object, Place]
    after: tuple[object, Place]


class Journal:
    """Every write goes through here. `now` is the present version."""

    def __init__(self) -> None:
        nothing = UNSET, Place("", 0)
        self.now = Version(None, 0, Cell(), nothing, nothing)

    def write(self, cell: Cell[Content], value: Content, at: Place) -> None:
        self.now = Version(
            self.now, self.now.depth + 1, cell, (cell.value, cell.place), (value, at)
        )
        cell.value, cell.place = value, at

    def since(self, earlier: Version) -> list[Version]:
        """The writes that lead from an earlier version to the present one, latest first."""
        writes, version = [], self.now
        while version is not earlier and version.parent:
            writes.append(version)
            version = version.parent
        return writes

    def go_to(self, target: Version) -> None:
        """Give every cell the value that it has in that version."""
        here, there, ahead = self.now, target, []
        while here is not there:
            if here.depth >= there.depth:
                here.cell.value, here.cell.place = here.before
                here = here.parent or here
            else:
                ahead.append(there)
                there = there.parent or there
        for version in reversed(ahead):
            version.cell.value, version.cell.place = version.after
        self.now = target

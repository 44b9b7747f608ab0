"""The answer of a command that gives one result for each thing that it was asked about."""

from typing import TypeVar

Result = TypeVar("Result")


class Results(list[Result]):
    """A list that is true only if every result in it is."""

    def __bool__(self) -> bool:
        return len(self) > 0 and all(self)

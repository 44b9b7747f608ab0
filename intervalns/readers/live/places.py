"""Which of the user's lines an operation or an exception comes from."""

import os
import re
import sys
import traceback
from collections.abc import Iterable
from functools import cache
from types import FrameType

from intervalns.model.doubts import Place, Refuses

Stack = Iterable[tuple[str, int]]
"""Files and lines, the innermost first."""

_OURS = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_FRAMEWORK = re.compile(r"-packages[/\\](jax|numpy|torch(?![/\\]optim))[/\\]|^<frozen ")
_LONGEST_MESSAGE = 200


class Places:
    """`home` is where the function starts. `products` has the places of its matrix products."""

    def __init__(self, file: str, line: int = 0, named: bool = False) -> None:
        """If they are `named`, even those in the home file give its name."""
        self.home = Place(shortest(file), line, named)
        self.products: list[Place] = []

    def of(self, stack: Stack) -> Place | None:
        """The innermost line that is the user's."""
        for file, line in stack:
            if not is_library(file):
                elsewhere = self.home.elsewhere or shortest(file) != self.home.file
                return Place(shortest(file), line, elsewhere)
        return None

    def here(self) -> Place:
        return self.of(_lines(traceback.walk_stack(sys._getframe()))) or self.home

    def of_error(self, error: BaseException) -> Place | None:
        return self.of(reversed([*_lines(traceback.walk_tb(error.__traceback__))]))

    def refusal(self, error: BaseException) -> Refuses:
        """Such as `line 7 raises ValueError: must be 2D`."""
        if isinstance(error, SystemExit):
            return Refuses(self.of_error(error), "exits")
        said = str(error).strip().partition("\n")[0][:_LONGEST_MESSAGE].removesuffix(".")
        cause = f"raises {type(error).__name__}" + (f": {said}" if said else "")
        return Refuses(self.of_error(error), cause)


@cache
def is_library(file: str) -> bool:
    """Whether a file is a framework's, or ours."""
    return file.startswith(_OURS) or bool(_FRAMEWORK.search(file))


def shortest(path: str) -> str:
    """A file's path, from the current folder if it lies there."""
    return path.removeprefix(os.getcwd() + os.sep)


def _lines(walk: Iterable[tuple[FrameType, int]]) -> Stack:
    return ((frame.f_code.co_filename, line) for frame, line in walk)

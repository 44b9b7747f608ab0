"""Which of the user's lines an operation or an exception comes from."""

import inspect
import re
import traceback
from collections.abc import Iterable
from types import FrameType
from typing import NamedTuple

_LIBRARY = re.compile(r"[/\\](intervalns[/\\]readers|jax|numpy|torch(?![/\\]optim))[/\\]")
_LONGEST_MESSAGE = 200


class Frame(NamedTuple):
    """A line, in a function that begins at the line `start`. A stack has the innermost first."""

    file: str
    line: int
    start: int


class Lines:
    """Lines of one file. `products` has the user's innermost frame at each matrix product."""

    def __init__(self, file: str, first: int = 0) -> None:
        self.file, self.first = file, first
        self.products: list[Frame] = []

    def of(self, stack: Iterable[Frame], otherwise: int | None = None) -> int:
        """The innermost line of the stack that is in the file."""
        inside = (frame.line for frame in stack if frame.file == self.file)
        return next(inside, self.first if otherwise is None else otherwise)

    def note_product(self, stack: Iterable[Frame]) -> None:
        self.products += [frame for frame in stack if not is_library(frame.file)][:1]

    def of_error(self, error: BaseException) -> int:
        """The line that raised it, or 0."""
        return self.of(_frames(traceback.walk_tb(error.__traceback__))[::-1], 0)

    def raised(self, error: BaseException) -> str:
        """Such as `line 7 raises ValueError: must be 2D`."""
        line = self.of_error(error)
        subject = f"line {line}" if line else "it"
        if isinstance(error, SystemExit):
            return f"{subject} exits"
        message = str(error).strip().partition("\n")[0][:_LONGEST_MESSAGE].removesuffix(".")
        return f"{subject} raises {type(error).__name__}: {message}".removesuffix(": ")


def is_library(file: str) -> bool:
    """Whether a file is a framework's, or a tracer's."""
    return bool(_LIBRARY.search(file))


def current_stack() -> list[Frame]:
    return _frames(traceback.walk_stack(inspect.currentframe()))


def _frames(walk: Iterable[tuple[FrameType, int]]) -> list[Frame]:
    return [Frame(each.f_code.co_filename, line, each.f_code.co_firstlineno) for each, line in walk]

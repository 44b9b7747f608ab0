"""The pieces that messages are made of, and the way to tell of progress."""

from collections.abc import Callable


def count(number: int, noun: str) -> str:
    """`1 step`, `5 steps`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def quote(user_text: str) -> str:
    """A user's text, shortened and escaped so that it can stand in a message."""
    return repr(user_text if len(user_text) <= 60 else user_text[:57] + "...")


def shape_text(shape: tuple[int, ...]) -> str:
    """`8 x 64`."""
    return " x ".join(map(str, shape))


Progress = Callable[[str], None]
"""Called with a few words on the work in hand, such as "tensor 3 of 40"."""


def silent(_: str) -> None:
    """The default: report nothing."""

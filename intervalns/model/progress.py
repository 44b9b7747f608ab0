"""How a long computation tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str], None]
"""Called with a few words on the work in hand, such as "tensor 3 of 40"."""


def silent(_: str) -> None:
    """The default: report nothing."""

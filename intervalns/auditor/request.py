"""What an audit is asked for."""

from fractions import Fraction
from typing import NamedTuple


class Request(NamedTuple):
    """Each but the first is None unless the user gave it."""

    sigma_min: Fraction
    sigma_max: Fraction | None
    delta: Fraction | None
    kernel: str | None
    shape: tuple[int, int] | None

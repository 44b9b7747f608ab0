"""A dense matrix on which a schedule fails in floating point."""

from dataclasses import dataclass
from typing import Literal

from intervalns.model.claims import Floats
from intervalns.model.schedule import Schedule

Family = Literal["kronecker", "paley", "identity-plus-ones", "circulant"]

LIMIT = 2
"""A run has failed if it ends with a singular value above this."""

LARGEST_SIZE = 1024
"""The most rows of any matrix that is tried."""


@dataclass(frozen=True)
class DenseWitness:
    """The matrix of a `family` with these `entries`, and its `greatest` singular value at the end.

    The matrix is divided by `norm_factor` times its Frobenius norm, and takes so many `steps` of
    the schedule. `greatest` is infinite after an overflow. No certificate covers a witness.
    """

    schedule: Schedule
    floats: Floats
    steps: int
    norm_factor: float
    family: Family
    shape: tuple[int, int]
    entries: tuple[float, ...]
    greatest: float

    @property
    def size(self) -> int:
        """The longer side. The smaller it is, the frailer the schedule."""
        return max(self.shape)

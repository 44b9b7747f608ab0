"""The singular values of the user's matrices, which `design` fits its input range to."""

from dataclasses import dataclass
from fractions import Fraction

from intervalns.results.matrices import Skipped


@dataclass(frozen=True)
class Spectra:
    """The singular values of each matrix over its Frobenius norm. They are measured, not proved.

    Those that zero rows or columns force to 0 are left out. `files` are the files that were read.
    """

    matrices: tuple[tuple[float, ...], ...]
    skipped: tuple[Skipped, ...]
    files: tuple[str, ...]

    @property
    def greatest(self) -> float:
        """The greatest singular value of any matrix."""
        return max(map(max, self.matrices))

    def share_below(self, sigma: Fraction) -> float:
        """The share of the singular values that lie below sigma. Each matrix counts equally."""
        limit = float(sigma)
        shares = [sum(value < limit for value in each) / len(each) for each in self.matrices]
        return sum(shares) / len(shares)

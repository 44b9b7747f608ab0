"""The enclosed singular values of one matrix."""

from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from intervalns.model.exact import Interval, outward

DIGITS = 12


@dataclass(frozen=True)
class Spectrum:
    """The singular values of G / ||G||_F in rising order: `spectrum[i]` encloses the i-th.

    The first `zeros` are exactly 0. Each of the others is `guess * factor +- slack`.
    `norm` encloses ||G||_F.
    """

    zeros: int
    guesses: tuple[float, ...]
    factor: Interval
    slack: Fraction
    norm: Interval

    def __len__(self) -> int:
        return self.zeros + len(self.guesses)

    def __getitem__(self, index: int) -> Interval:
        place = range(len(self))[index] - self.zeros
        if place < 0:
            return Fraction(0), Fraction(0)
        guess = Fraction(self.guesses[place])
        lo, hi = guess * self.factor[0] - self.slack, guess * self.factor[1] + self.slack
        return outward((max(lo, Fraction(0)), min(hi, Fraction(1))), DIGITS)

    def below(self, threshold: Fraction) -> tuple[int, int]:
        """How many singular values are below the threshold: at least, and at most."""
        if self[0][0] >= threshold:
            return 0, 0
        surely = bisect_left(self, threshold, key=lambda value: value[1])
        return surely, bisect_left(self, threshold, key=lambda value: value[0])

    @cached_property
    def rank(self) -> tuple[int, int]:
        """The rank: at least, and at most."""
        if self[self.zeros][0] > 0:
            return len(self.guesses), len(self.guesses)
        first_positive = bisect_left(self, True, key=lambda value: value[0] > 0)
        return len(self) - first_positive, len(self.guesses)

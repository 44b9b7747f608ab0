"""The limits on the work of reading one file, whatever its kind."""

from fractions import Fraction

from intervalns.model.errors import InputError
from intervalns.model.exact import exact

MAX_DEPTH = 100
MAX_WORK = 600_000
NO_EXACT_VALUE = "has a number that is not finite, or has too many digits"


class Budget:
    """The work left for one file. A unit is about one value made or looked at."""

    def __init__(self, left: int = MAX_WORK) -> None:
        self.left = left

    def spend(self, units: int = 1) -> None:
        self.left -= units
        if self.left < 0:
            raise InputError(
                f"reading it is past the limit of {MAX_WORK} operations. "
                "Put the iteration or the table in a file of its own"
            )


def literal(digits: str, budget: Budget) -> Fraction | None:
    """A number from its digits. One that has no exact value matters only if a table uses it."""
    budget.spend(2 + len(digits) // 20)
    try:
        number = exact(digits.replace("_", ""))
    except InputError:
        budget.spend(100)
        return None
    budget.spend(bits(number) // 100)
    return number


def bits(number: int | Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())

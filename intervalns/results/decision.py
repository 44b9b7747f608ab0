"""Verdicts: the answers of `certify`, `converge` and `check`."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

from intervalns.model.claims import BandClaim, Certificate, ConvergenceClaim, Verdict
from intervalns.model.exact import Interval


@dataclass(frozen=True)
class Witness:
    """An input, and an enclosure of its `value` after `steps` steps.

    `escapes` means that the value can only grow in size from there on. `errors` are the step
    errors, within the budget, that lead there. In floating point the value may be "inf", "-inf"
    or "nan".
    """

    sigma: Fraction
    steps: int
    value: Interval | str
    escapes: bool = False
    errors: tuple[Fraction, ...] = ()


@dataclass(frozen=True)
class Decision:
    """The verdict on a band claim.

    `reached` is a band that the checker has confirmed for the claim's inputs, whatever the
    verdict; it is None if the outputs diverge. `reason` explains an undecided verdict.
    """

    claim: BandClaim
    verdict: Verdict
    certificate: Certificate | None = None
    reached: Interval | None = None
    witness: Witness | None = None
    reason: str = ""

    def __bool__(self) -> bool:
        return self.verdict == "proved"


@dataclass(frozen=True)
class Convergence:
    """The verdict on a claim of convergence.

    `order` is 1 for linear convergence, 2 for quadratic, and so on. `reason` explains any other
    verdict, and `witness` is an input that fails, where one is named. `overshoot` is a point in
    (0, 1] and its value above 1 under the repeated row: a fact about the row, not a refutation.
    """

    claim: ConvergenceClaim
    verdict: Verdict
    certificate: Certificate | None = None
    order: int | None = None
    reason: str = ""
    witness: Fraction | None = None
    overshoot: tuple[Fraction, Fraction] | None = None

    def __bool__(self) -> bool:
        return self.verdict == "proved"


@dataclass(frozen=True)
class Checked:
    """One file's outcome. `message` is the statement verified, or why the file is not valid.

    `code` is None if it is valid; else "stale", "unexpected", or the checker's code.
    """

    path: str
    valid: bool
    verdict: Verdict | None
    message: str
    code: str | None = None

    def __bool__(self) -> bool:
        return self.valid


Result = TypeVar("Result")


class Results(list[Result]):
    """A list that is true only if every result in it is."""

    def __bool__(self) -> bool:
        return len(self) > 0 and all(self)

"""The answer of `certify`."""

from dataclasses import dataclass
from fractions import Fraction

from intervalns.model.claims import BandClaim, Certificate, Verdict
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

"""The answer of `converge`."""

from dataclasses import dataclass
from fractions import Fraction

from intervalns.model.claims import Certificate, ConvergenceClaim, Verdict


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

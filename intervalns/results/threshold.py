"""The answer of `solve`."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from intervalns.model.claims import BandClaim, Certificate, StepError
from intervalns.results.decision import Decision

Question = Literal["sigma-min", "sigma-max", "steps", "step-error"]

SERVED_WITHIN = (Fraction(32, 100), Fraction(1, 2))
"""An input is served if it ends within Muon's own delta of 1 or, where none does, within 1/2."""


@dataclass(frozen=True)
class Threshold:
    """The claim is proved at `holds` and refuted at `fails`, the next value beyond it.

    `holds` is None if there is no solution, and then `reason` says why. `fails` is None if the
    claim holds as far as the question goes. If the search stopped at its limit, the threshold is
    somewhere beyond `holds`, and `reason` says so. When solving for steps, `misses` certifies that
    every smaller count fails too or, if there is no solution, that every count does.
    """

    question: Question
    proof: Decision | None
    refutation: Decision | None
    reason: str = ""
    misses: Certificate | None = None

    @property
    def holds(self) -> Fraction | None:
        return None if self.proof is None else asked_value(self.question, self.proof.claim)

    @property
    def fails(self) -> Fraction | None:
        if self.refutation is None:
            return None
        return asked_value(self.question, self.refutation.claim)

    def certificates(self) -> dict[str, Certificate | None]:
        """The certificates, under the names that they are saved with."""
        sides = {"holds": self.proof, "fails": self.refutation}
        named = {name: None if side is None else side.certificate for name, side in sides.items()}
        return {**named, "misses": self.misses}

    @property
    def decision(self) -> Decision:
        """The proof or, if there is none, the refutation."""
        either = self.refutation if self.proof is None else self.proof
        assert either is not None
        return either

    def __bool__(self) -> bool:
        return self.proof is not None and not self.reason


@dataclass(frozen=True)
class Served:
    """Every input from `sigma` up ends within `delta` of 1, and one just below does not."""

    sigma: Fraction
    delta: Fraction


def asked_value(question: Question, claim: BandClaim) -> Fraction:
    """The figure of the claim that the question is about."""
    if question == "steps":
        return Fraction(claim.schedule.steps)
    if question == "step-error" and isinstance(claim.arithmetic, StepError):
        return claim.arithmetic.budget(0)
    return claim.sigma[question == "sigma-max"]

"""A floor under delta."""

from dataclasses import dataclass
from fractions import Fraction

from intervalns.model.claims import Certificate, FloorClaim


@dataclass(frozen=True)
class Floor:
    """No schedule of the claim's shape has a delta below `delta`, in exact real arithmetic."""

    claim: FloorClaim
    certificate: Certificate

    @property
    def delta(self) -> Fraction:
        return self.claim.delta

"""A floor under delta, in words."""

from typing import assert_never

from intervalns.model.claims import RowFloorClaim, TableFloorClaim
from intervalns.model.exact import down, interval_text, text
from intervalns.model.messages import count
from intervalns.results.bound import Floor


def sentence(floor: Floor) -> str:
    """What the certificate proves, with any restriction. The figure is rounded down."""
    below = f"delta below {text(down(floor.delta))} on {interval_text(floor.claim.sigma)}"
    match floor.claim:
        case TableFloorClaim(degrees):
            return f"no table of {count(len(degrees), 'step')} of these degrees has {below}"
        case RowFloorClaim(degree, steps, _, cap):
            return (
                f"no single row of degree {degree} has {below} after {count(steps, 'step')}, "
                f"among rows that keep every value within {text(cap)} in size"
            )
        case _:
            assert_never(floor.claim)

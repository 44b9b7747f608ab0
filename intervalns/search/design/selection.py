"""Choosing among a search's candidates by running each in bf16, and certifying the one chosen."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import islice
from math import inf, isfinite
from typing import NamedTuple

from intervalns.model.progress import Progress
from intervalns.model.schedule import Schedule
from intervalns.results.bound import Bound, Diverges
from intervalns.results.design import BF16_RESOLUTION
from intervalns.search.bounds import enclose
from intervalns.search.design.noise import UNIT
from intervalns.search.design.request import Candidate, Request
from intervalns.search.floats.diagonal import orbits


class Choice(NamedTuple):
    """A schedule, and the factor by which its delta seems to exceed the target."""

    schedule: Schedule
    shortfall: float


class Certified(NamedTuple):
    """The bands of one schedule: over the reals, and unless it is ideal, in bf16."""

    real: Bound
    bf16: Bound | None

    def meets(self, target: Fraction | None) -> bool:
        return _shortfall(self.real.delta[1], self.bf16.delta[1] if self.bf16 else 0, target) <= 1


def choose(
    candidates: Iterable[Candidate], steps: int, request: Request, hurry: bool, progress: Progress
) -> Choice | None:
    """The best candidate. In a `hurry`, the first that meets the target or shows that none will."""
    ranked = []
    for number, (rows, real) in enumerate(candidates, 1):
        schedule = Schedule(rows, steps, name="design")
        shortfall = float(_shortfall(real, 0, request.delta))
        # Variants differ little over the reals, unless the digits are few.
        if request.floats is None or (hurry and shortfall > (1.5 if request.places else 1.02)):
            return Choice(schedule, shortfall)
        progress(f"running candidate {number} in bf16")
        outputs = next(islice(orbits(schedule, request.sigma, request.floats), steps, None))
        rounded = max(1 - min(outputs), max(outputs) - 1) if isfinite(sum(outputs)) else inf
        shortfall = float(_shortfall(real, rounded, request.delta))
        ranked.append(((shortfall > 1, max(real, rounded), real), Choice(schedule, shortfall)))
        if shortfall <= 1 and (hurry or rounded <= real + UNIT / 4):
            break
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def certified(schedule: Schedule, request: Request) -> Certified | None:
    """The schedule's bands, as the checker confirms them. None unless they lie within (0, 2]."""
    try:
        found = Certified(
            enclose(schedule, request.sigma),
            enclose(schedule, request.sigma, request.floats) if request.floats else None,
        )
    except Diverges:
        return None
    return found if all(band.min[0] > 0 and band.max[1] <= 2 for band in found if band) else None


def _shortfall(
    real: Fraction | float, rounded: Fraction | float, target: Fraction | None
) -> Fraction | float:
    return max(real / target, rounded / max(target, BF16_RESOLUTION)) if target else 0

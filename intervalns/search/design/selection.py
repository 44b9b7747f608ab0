"""Choosing among a search's candidates by running each in floats, and certifying the one chosen."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import islice
from math import inf, isfinite
from operator import truediv
from typing import NamedTuple

from intervalns.dense.frailty import frailty
from intervalns.dense.patterns import Sample, drawn
from intervalns.model.claims import Floats
from intervalns.model.messages import Progress
from intervalns.model.schedule import Schedule
from intervalns.results.bound import Bound, Diverges
from intervalns.results.design import BF16_RESOLUTION
from intervalns.results.profile import LIMIT
from intervalns.search.bounds import enclose
from intervalns.search.design.request import Candidate, DesignRequest
from intervalns.search.floats.diagonal import orbits

_LARGE = Sample("kronecker", (1024, 1024), 40_000)
_GRAM_SIZE = 64
"""The Gram form is not chosen if a dense matrix up to this size is found to break it."""


class Choice(NamedTuple):
    """A schedule, its delta over the reals, and the factor by which it misses the target."""

    schedule: Schedule
    delta: float
    shortfall: float


class Certified(NamedTuple):
    """The bands of one schedule: over the reals, and unless it is ideal, in floating point."""

    real: Bound
    rounded: tuple[Bound, ...]

    def meets(self, target: Fraction | None) -> bool:
        deltas = [band.delta[1] for band in self.rounded]
        return _shortfall(self.real.delta[1], deltas, target) <= 1


def choose(
    candidates: Iterable[Candidate],
    steps: int,
    request: DesignRequest,
    hurry: bool,
    progress: Progress,
) -> Choice | None:
    """The candidate with the best blend of narrow bands and few dense failures.

    In a `hurry`, it is the first that meets the target or shows that none will.
    """
    ranked = []
    for number, (rows, real) in enumerate(candidates, 1):
        schedule = Schedule(rows, steps, name="design")
        shortfall = float(_shortfall(real, [], request.delta))
        # Variants differ little over the reals, unless the digits are few.
        if hurry and shortfall > (1.5 if request.places else 1.05):
            return Choice(schedule, real, shortfall)
        progress(f"running candidate {number}")
        arithmetics = request.arithmetics(schedule)
        if request.span and _is_frail(schedule, request, arithmetics[0]):
            continue
        rounded = [_rounded_delta(schedule, request, floats) for floats in arithmetics]
        shortfall = float(_shortfall(real, rounded, request.delta))
        frail = _failing_share(schedule, request, arithmetics[0]) if arithmetics else 0
        rank = shortfall > 1, real + max(rounded, default=0) / 2 + 2 * frail
        ranked.append((rank, Choice(schedule, real, shortfall)))
        if (hurry and shortfall <= 1) or not arithmetics:
            break
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _failing_share(schedule: Schedule, request: DesignRequest, floats: Floats) -> float:
    """The share of some large matrices that pass 2. They were no part of the guard of a table."""
    x = drawn(_LARGE, floats.dtype, float(1 / request.norm))[1]
    stages = [floats.stage(schedule, schedule.index(step)) for step in range(schedule.steps)]
    ends = _LARGE.pattern.after(stages, x, floats.kernel.flushes)
    return float((_LARGE.pattern.greatest(ends) > LIMIT).mean())


def _is_frail(schedule: Schedule, request: DesignRequest, floats: Floats) -> bool:
    witness = frailty(schedule, floats, request.norm)
    return witness is not None and witness.size <= _GRAM_SIZE


def _rounded_delta(schedule: Schedule, request: DesignRequest, floats: Floats) -> float:
    outputs = next(islice(orbits(schedule, request.sigma, floats), schedule.steps, None))
    return max(1 - min(outputs), max(outputs) - 1) if isfinite(sum(outputs)) else inf


def certified(schedule: Schedule, request: DesignRequest) -> Certified | None:
    """The schedule's bands, as the checker confirms them. None unless they lie within (0, 2]."""
    try:
        real = enclose(schedule, request.sigma)
        rounded = [enclose(schedule, request.sigma, each) for each in request.arithmetics(schedule)]
    except Diverges:
        return None
    safe = all(band.min[0] > 0 and band.max[1] <= 2 for band in (real, *rounded))
    return Certified(real, tuple(rounded)) if safe else None


def _shortfall(
    real: Fraction | float, rounded: Sequence[Fraction | float], target: Fraction | None
) -> Fraction | float:
    """Rounding is held to at least one spacing of bf16 in the first kernel, and two in others."""
    if target is None:
        return 0
    allowed = [max(target, BF16_RESOLUTION * min(k, 2)) for k in range(1, len(rounded) + 1)]
    return max([real / target, *map(truediv, rounded, allowed)])

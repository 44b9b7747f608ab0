"""Which degrees to try for a target delta, in order of their cost in matrix products."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count

from intervalns.model.exact import Interval
from intervalns.model.schedule import Degrees, step_products
from intervalns.search.optimality.tables import best_step, delta_at

_KEPT = 3


def by_cost(
    choices: Sequence[int], sigma: Interval, delta: Fraction, most_steps: int
) -> Iterator[list[Degrees]]:
    """For each cost at which delta is not ruled out, the most promising lists of degrees.

    A better ratio is better whatever follows, so the best list of each cost extends the best of a
    lower one, and no list cheaper than the first can reach delta. The runners-up are other mixes
    of degrees, which may do better once they are guarded.
    """
    best: dict[int, list[tuple[Fraction, Degrees]]] = {0: [(sigma[0] / sigma[1], ())]}
    for cost in count(1):
        if cost > max(best) + step_products(max(choices)):
            return
        mixes: dict[Degrees, tuple[Fraction, Degrees]] = {}
        for degree in choices:
            for ratio, degrees in best.get(cost - step_products(degree), ()):
                if len(degrees) < most_steps:
                    longer = _advanced(degree, ratio, delta), (*degrees, degree)
                    mix = tuple(sorted(longer[1]))
                    mixes[mix] = max(longer, mixes.get(mix, longer))
        if mixes:
            best[cost] = sorted(mixes.values(), reverse=True)[:_KEPT]
            if possible := [degrees for ratio, degrees in best[cost] if delta_at(ratio) <= delta]:
                yield possible


def _advanced(degree: int, ratio: Fraction, delta: Fraction) -> Fraction:
    """Far past the target, 1 is bound enough, and keeps the numbers short."""
    return Fraction(1) if 1 - ratio < delta / 1000 else best_step((degree + 1) // 2, ratio).ratio

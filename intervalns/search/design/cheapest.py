"""Which degrees to try for a target delta, in order of their cost."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

from intervalns.model.exact import Interval
from intervalns.model.schedule import Degrees
from intervalns.search.optimality.tables import best_step, delta_at

Price = Callable[[Degrees], int]
"""What steps of these degrees cost. Each further step costs something."""

_KEPT = 3


def by_cost(
    choices: Sequence[int], sigma: Interval, delta: Fraction, most_steps: int, price: Price
) -> Iterator[dict[Degrees, Fraction]]:
    """For each cost at which delta is not ruled out, promising lists of degrees, and their floors.

    A better ratio is better whatever follows. So if a step's cost depends on its degree alone, the
    best list of each cost extends the best of a lower one, and no list cheaper than the first can
    reach delta. The runners-up are other mixes of degrees, which may do better once guarded.
    """
    waiting: dict[int, dict[Degrees, tuple[Fraction, Degrees]]] = {}
    best: list[tuple[Fraction, Degrees]] = [(sigma[0] / sigma[1], ())]
    leaders = [Fraction(0)] * _KEPT  # the best ratios at lower costs
    while True:
        for ratio, degrees in best:
            for degree in choices if len(degrees) < most_steps else ():
                longer = _advanced(degree, ratio, delta), (*degrees, degree)
                mixes, mix = waiting.setdefault(price(longer[1]), {}), tuple(sorted(longer[1]))
                mixes[mix] = max(longer, mixes.get(mix, longer))
        if not waiting:
            return
        ranked = sorted(waiting.pop(min(waiting)).values(), reverse=True)
        best = [each for each in ranked[:_KEPT] if each[0] >= leaders[0]]
        leaders = sorted([*leaders, *(ratio for ratio, _ in best)])[-_KEPT:]
        floors = {degrees: delta_at(ratio) for ratio, degrees in best}
        if possible := {degrees: floor for degrees, floor in floors.items() if floor <= delta}:
            yield possible


def _advanced(degree: int, ratio: Fraction, delta: Fraction) -> Fraction:
    """Far past the target, 1 is bound enough, and keeps the numbers short."""
    return Fraction(1) if 1 - ratio < delta / 1000 else best_step((degree + 1) // 2, ratio).ratio

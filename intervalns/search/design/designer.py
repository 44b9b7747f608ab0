"""From a request to a certified design: of given degrees, or the cheapest that meets a target."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from math import inf, log
from typing import NamedTuple

from intervalns.model.exact import Interval, text, up
from intervalns.model.flops import Shape, step_flops
from intervalns.model.messages import Progress, count
from intervalns.model.schedule import Degrees, step_products
from intervalns.results.bound import Floor
from intervalns.results.design import Unattainable
from intervalns.search.design import constant, gram
from intervalns.search.design.request import MOST_STEPS, DesignRequest, gram_guard
from intervalns.search.design.selection import Certified, Choice, certified, choose
from intervalns.search.design.table import tables
from intervalns.search.optimality import rows as best_rows
from intervalns.search.optimality import tables as best_tables
from intervalns.search.optimality.tables import best_step, delta_at

_PATIENCE = 6
"""A search for a target gives up after so many attempts in a row that bring it no nearer."""
_SURE_LOSS = 0.8
"""Degrees are passed over if they would miss the target, even were their margin to cost only this
share of what it cost the last that were tried."""

Price = Callable[[Degrees], int]
"""What steps of these degrees cost. Each further step costs something."""

_KEPT = 3


class Designed(NamedTuple):
    """A design. No list of degrees that costs less than `least_cost` can meet the target."""

    degrees: Degrees
    bands: Certified
    restarts: tuple[int, ...] | None = None
    least_cost: int | None = None


def _gain(delta: Fraction | float) -> float:
    """A measure of delta to which each step adds about as much, near 1 and near 0 alike."""
    return log(-log(min(float(delta), 1 - 1e-15))) if float(delta) else inf


@dataclass(frozen=True)
class Designer:
    request: DesignRequest
    constant: bool
    progress: Progress

    def floor(self, degrees: Degrees, sigma: Interval) -> Floor | None:
        """The floor for one row, if that is the design and it is known; else that for a table."""
        self.progress("proving the floor")
        table = best_tables.floor(degrees, sigma, best_tables.THOROUGH)
        row = best_rows.floor(degrees[0], len(degrees), sigma) if self.constant else None
        return table if row is None or (table and table.delta > row.delta) else row

    def exactly(self, degrees: Degrees) -> Designed:
        """The best design of these degrees, which must meet the target if there is one."""
        bands = self._certified(self._attempt(degrees, hurry=False))
        if bands is None or not bands.meets(self.request.delta):
            raise self._failure(bands)
        return Designed(degrees, bands)

    def cheapest(self, choices: Degrees, shape: Shape | None, may_be_gram: bool) -> Designed:
        """The design that meets the target in the fewest products or, at a `shape`, FLOPs."""
        if shape is None:
            return self._first(choices, lambda degrees: sum(map(step_products, degrees)))

        def usual(degrees: Degrees) -> int:
            return sum(step_flops(degree, shape) for degree in degrees)

        best, least, guard = None, inf, self.request.guard
        short = tuple(degree for degree in choices if degree <= gram.MOST_DEGREE)
        if may_be_gram and guard and short and not self.constant and gram.saving(shape) > 0:
            for span in gram.SPANS:
                price = partial(gram.flops, span=span, shape=shape)
                request = replace(self.request, guard=gram_guard(guard.margin), span=span)
                with suppress(Unattainable):
                    found = replace(self, request=request)._first(short, price, least)
                    if price(found.degrees) < usual(found.degrees):
                        best, least = found, price(found.degrees)
        try:
            return self._first(choices, usual, least)
        except Unattainable:
            if best is None:
                raise
            return best

    def _first(self, choices: Degrees, price: Price, below: float = inf) -> Designed:
        """The first design to meet the target, in order of a price that must be `below` a limit."""
        target = self.request.delta
        assert target is not None
        nearest, stalled, least_cost, loss = None, 0, 0, 0.0
        for mixes in by_cost(choices, self.request.sigma, target, MOST_STEPS, price):
            cost = price(next(iter(mixes)))
            least_cost = least_cost or cost
            if cost >= below or stalled >= _PATIENCE:
                break
            for degrees, floor in mixes.items():
                if _gain(floor) - _SURE_LOSS * loss < _gain(target):
                    continue
                choice = self._attempt(degrees, hurry=True)
                bands = self._certified(choice) if choice and choice.shortfall <= 1 else None
                if choice and bands and bands.meets(target):
                    return Designed(
                        degrees, bands, self.request.restarts(choice.schedule), least_cost
                    )
                stalled += 1
                if choice and floor and choice.delta > target:
                    loss = _gain(floor) - _gain(choice.delta)
                if choice and (nearest is None or choice.shortfall < 0.99 * nearest.shortfall):
                    nearest, stalled = choice, 0
        raise self._failure(self._certified(nearest) if below == inf else None)

    def _attempt(self, degrees: Degrees, hurry: bool) -> Choice | None:
        if self.constant:
            candidates = constant.rows(self.request, degrees[0], len(degrees), self.progress)
        else:
            candidates = tables(self.request, degrees, self.progress)
        return choose(candidates, len(degrees), self.request, hurry, self.progress)

    def _certified(self, choice: Choice | None) -> Certified | None:
        self.progress("certifying")
        return certified(choice.schedule, self.request) if choice else None

    def _failure(self, nearest: Certified | None) -> Unattainable:
        guard = self.request.guard
        remedies = [] if self.request.places is None else ["more `digits`"]
        if nearest is None:
            message = "nothing found keeps every output between 0 and 2"
            if self.constant:
                remedies.append("a table")
            remedies += ["more `steps`", "a lower `degree`", "a narrower range"]
        else:
            steps = count(nearest.real.claim.schedule.steps, "step")
            message = f"the best found, in {steps}, has delta {text(up(nearest.real.delta[1]))}"
            remedies.append("a greater `delta`")
            if nearest.rounded:
                worst = max(band.delta[1] for band in nearest.rounded)
                message += f" over the reals and {text(worst)} with rounding"
                remedies.append("a smaller `margin`")
        if guard and len(guard.tried) > 1:
            remedies.append("one `kernel`")
        if guard:
            remedies.append("`ideal`")
        return Unattainable(f"{message}. Try one of: {', '.join(remedies)}")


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

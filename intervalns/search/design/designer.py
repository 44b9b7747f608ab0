"""From a request to a certified design: of given degrees, or the cheapest that meets a target."""

from dataclasses import dataclass

from intervalns.model.exact import down, interval_text, text, up
from intervalns.model.messages import count
from intervalns.model.progress import Progress
from intervalns.model.schedule import Degrees, step_products
from intervalns.results.design import Unattainable
from intervalns.search.design.cheapest import by_cost
from intervalns.search.design.request import MOST_STEPS, Request
from intervalns.search.design.selection import Certified, Choice, certified, choose
from intervalns.search.design.table import tables
from intervalns.search.design.uncertified_floor import least_delta

FLOOR_WORK = 10**6


_PATIENCE = 3
"""A search for a target gives up after so many costs in a row that bring it no nearer."""


@dataclass(frozen=True)
class Designer:
    request: Request
    constant: bool
    progress: Progress

    def exactly(self, degrees: Degrees) -> Certified:
        """The best design of these degrees, which must meet the target if there is one."""
        target, sigma = self.request.delta, self.request.sigma
        if target is not None and target < (least := least_delta(degrees, sigma, FLOOR_WORK)):
            raise Unattainable(
                f"no table of {count(len(degrees), 'step')} of these degrees has a delta below "
                f"{text(down(least))} on {interval_text(sigma)}. "
                "Leave out `steps` to find how many this delta takes"
            )
        found = self._certified(self._attempt(degrees, hurry=False))
        if found is None or not found.meets(target):
            raise self._failure(found)
        return found

    def cheapest(self, choices: Degrees) -> tuple[Degrees, Certified, int]:
        """The first design to meet the target, and the fewest products not ruled out."""
        target = self.request.delta
        assert target is not None
        nearest, stalled, least_products = None, 0, 0
        for mixes in by_cost(choices, self.request.sigma, target, MOST_STEPS):
            least_products = least_products or sum(map(step_products, mixes[0]))
            stalled += 1
            for degrees in mixes:
                choice = self._attempt(degrees, hurry=True)
                found = self._certified(choice) if choice and choice.shortfall <= 1 else None
                if found and found.meets(target):
                    return degrees, found, least_products
                if choice and (nearest is None or choice.shortfall < 0.99 * nearest.shortfall):
                    nearest, stalled = choice, 0
            if stalled >= _PATIENCE:
                break
        raise self._failure(self._certified(nearest))

    def _attempt(self, degrees: Degrees, hurry: bool) -> Choice | None:
        if self.constant:
            from intervalns.search.design.constant import rows

            candidates = rows(self.request, degrees[0], len(degrees), self.progress)
        else:
            candidates = tables(self.request, degrees, self.progress)
        return choose(candidates, len(degrees), self.request, hurry, self.progress)

    def _certified(self, choice: Choice | None) -> Certified | None:
        self.progress("certifying")
        return certified(choice.schedule, self.request) if choice else None

    def _failure(self, nearest: Certified | None) -> Unattainable:
        remedies = ["more `digits`"] * (self.request.places is not None)
        if nearest is None:
            remedies += ["a table"] * self.constant + ["a lower `degree`", "a narrower range"]
            message = "nothing found keeps every output between 0 and 2"
        else:
            steps = count(nearest.real.claim.schedule.steps, "step")
            message = f"the best found, in {steps}, has delta {text(up(nearest.real.delta[1]))}"
            if nearest.bf16:
                message += f" over the reals and {text(nearest.bf16.delta[1])} in bf16"
            remedies += ["a greater `delta`", *["a smaller `margin`"] * bool(nearest.bf16)]
        remedies += ["`ideal`"] * (self.request.noise is not None)
        return Unattainable(f"{message}. Try one of: {', '.join(remedies)}")

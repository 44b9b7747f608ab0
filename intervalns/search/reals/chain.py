"""The chain: each step's image, rounded outward, is the next step's input."""

from collections.abc import Iterator
from typing import NamedTuple

from flint import fmpq, fmpq_poly

from intervalns.model.claims import BandClaim, StepError
from intervalns.model.schedule import MAX_STEPS, in_loop
from intervalns.readers.options import MOST_DIGITS
from intervalns.search.reals.cells import link
from intervalns.search.reals.curve import Curve, polynomial
from intervalns.search.reals.precision import (
    Span,
    magnitude,
    power_of_ten,
    rational,
    rounded,
    span,
    within,
)

PATIENCE = 100
"""From this step on, a chain that is still shrinking may be closed into a loop."""

_ZERO = fmpq(0)

Curves = dict[int, Curve]
"""The curves of a schedule's rows at one precision, which chains of that schedule may share."""


class OuterStep(NamedTuple):
    """A curve, and an interval that holds its values on the step's inputs."""

    curve: Curve
    image: Span


class Chain:
    """Intervals that hold every orbit of a claim's inputs, at one working precision.

    `intervals[k]` holds the outputs of k steps. If `loop` is j, the last interval lies in the
    j-th, and the orbits go round from there. If `diverged`, the last interval is huge.
    """

    def __init__(self, claim: BandClaim, digits: int, curves: Curves | None = None) -> None:
        self.claim, self.digits = claim, digits
        self.band = span(claim.band)
        self.intervals = [span(claim.sigma)]
        self.steps: list[OuterStep] = []
        self.loop: int | None = None
        self.diverged = False
        self.budgets = claim.arithmetic if isinstance(claim.arithmetic, StepError) else None
        one_budget = not self.budgets or len(self.budgets.budgets) == 1
        self.repeats = claim.schedule.extend is not None and one_budget
        self._curves = {} if curves is None else curves
        sizes = [magnitude(end) for end in (*self.intervals[0], *self.band)]
        self.leading_zeros = -min(0, *sizes)
        self.places = min(2 * digits + self.leading_zeros, MOST_DIGITS + 1000)
        # Outputs are followed until 10^300 for a quintic: one more step must stay writable.
        terms = max(map(len, claim.schedule.rows))
        self.huge = power_of_ten(max(0, *sizes) + 1500 // (terms + 2))
        self._limits = -self.huge, self.huge

    def curve(self, step: int) -> Curve:
        schedule = self.claim.schedule
        index = schedule.index(step)
        if index not in self._curves:
            self._curves[index] = Curve(polynomial(schedule.rows[index], schedule.odd), self.digits)
        return self._curves[index]

    def advance(self) -> Span:
        """Add one step, and return its outputs."""
        source, curve = self.intervals[-1], self.curve(len(self.steps))
        low, high = curve.image(source)
        image = self._round(low, False), self._round(high, True)
        outputs = self.widen(image, len(self.steps))
        self.steps.append(OuterStep(curve, image))
        self.intervals.append(outputs)
        self.diverged = outputs[0] < self._limits[0] or self._limits[1] < outputs[1]
        return outputs

    def widen(self, image: Span, step: int) -> Span:
        """A step's outputs: its image or, under a budget, the singular values within it."""
        if not self.budgets:
            return image
        budget = rational(self.budgets.budget(step))
        least, greatest = sizes(image)
        return max(least - budget, _ZERO), greatest + budget

    def _round(self, value: fmpq, upward: bool) -> fmpq:
        """Round outward, but keep ties: a short fraction stays, and a band's end is not passed."""
        if value.height_bits() <= 3 * self.digits:
            return value
        result = rounded(value, self.digits, upward, self.places)
        end = self.band[upward]
        return end if (value <= end < result if upward else result < end <= value) else result

    def walk(self, settle: bool = False, most: int = MAX_STEPS) -> "Chain":
        """Advance through the steps that the claim names, or until a loop or divergence.

        A loop is closed when the chain repeats itself. One that only shrinks is closed, unless
        `settle`, where it shows the claim and going on would only tighten the band. A claim for
        ever is followed for at most `most` steps and, unless `settle`, not for long once it is
        seen to fail: only in case a loop soon shows the band that is true instead.
        """
        claim, schedule = self.claim, self.claim.schedule
        first, period = schedule.repeats_from, len(schedule.rows) - schedule.repeats_from
        mark, most = first, most if claim.forever else schedule.steps
        while len(self.steps) < most and self.loop is None and not self.diverged:
            outputs = self.advance()
            m = len(self.steps)
            j = m - period
            if (
                claim.forever
                and not settle
                and m >= schedule.steps
                and not within(outputs, self.band)
            ):
                most = min(most, m + first + period + PATIENCE)
            if not self.repeats or j < first or (m == most and not claim.forever):
                continue
            if outputs == self.intervals[j]:
                self.loop = j
            elif mark < m and (m - mark) % period == 0 and outputs == self.intervals[mark]:
                self.loop = mark
            elif m >= 2 * mark + period:  # Brent's search for a longer cycle
                mark = m
            ripe = m >= PATIENCE or (claim.forever and j >= schedule.steps)
            if self.loop is None and ripe and not settle and within(outputs, self.intervals[j]):
                self.loop = j
                if not within(self.reached(), self.band):
                    self.loop = None
        return self

    def complete(self) -> bool:
        """Whether the chain holds the outputs of every step that the claim names."""
        if self.loop is not None:
            return True
        return not self.claim.forever and len(self.steps) == self.claim.schedule.steps

    def fits(self) -> bool:
        """Whether the chain shows its claim. The checker has not been asked."""
        return self.complete() and within(self.reached(), self.band)

    def position(self, step: int) -> int:
        """The index of the interval that holds the outputs of so many steps, loop included."""
        return in_loop(step, self.loop, len(self.steps))

    def claimed(self) -> Iterator[int]:
        """The step counts that the claim names and the chain covers, one for each interval."""
        steps, m = self.claim.schedule.steps, len(self.steps)
        if not self.claim.forever:
            return iter([steps])
        return iter(range(steps, m + 1 if self.loop is None else max(m, steps + m - self.loop)))

    def reached(self) -> Span:
        """The hull of the outputs that the claim names."""
        outputs = [self.intervals[self.position(step)] for step in self.claimed()]
        return min([lo for lo, _ in outputs]), max([hi for _, hi in outputs])

    def escapes(self, steps: int, values: Span) -> bool:
        """Whether every row after so many steps keeps these values at least as large."""
        schedule, radius = self.claim.schedule, sizes(values)[0].floor()
        for index in range(min(steps, schedule.repeats_from), len(schedule.rows)):
            *lower, leading = self.curve(index).poly.coeffs() or [fmpq(0)]
            least = fmpq_poly([*(-abs(c) for c in lower), abs(leading)])(radius)
            if not lower or least < radius:
                return False
        return True

    def links(self, count: int | None = None) -> list[dict[str, object]]:
        return [
            link(step.curve, source, step.image)
            for step, source in zip(self.steps[:count], self.intervals, strict=False)
        ]

    def proof(self) -> dict[str, object]:
        return {"links": self.links(), "loop": self.loop}


def sizes(values: Span) -> Span:
    """The least and the greatest |x| on an interval."""
    return max(values[0], -values[1], _ZERO), max(-values[0], values[1])

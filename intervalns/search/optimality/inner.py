"""Inner chains, which show that outputs leave a band without naming an input that does.

A pair (lo, hi) says that some output is at most lo, and some is at least hi. It is rounded inward,
so its digits never grow, where those of a witness grow with every step.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from flint import fmpq

from intervalns.gate import issue
from intervalns.model.claims import BandClaim, Certificate
from intervalns.model.schedule import MAX_STEPS, in_loop
from intervalns.readers.options import FIRST_DIGITS
from intervalns.search.reals.cells import link
from intervalns.search.reals.chain import Chain, sizes
from intervalns.search.reals.precision import Span, power_of_ten, rounded, within, written

_LONGEST_TRIAL = 64
_PAST_THE_CLAIM = 1000


class InnerStep(NamedTuple):
    """The pair of a row's exact outputs, and the pair after any step error."""

    image: Span
    outputs: Span


class InnerChain:
    """`steps[k].outputs` is the pair after k steps. If `loop` is j, the last covers the j-th.

    If `escaped`, an output is so large that it never comes back.
    """

    def __init__(self, claim: BandClaim, digits: int) -> None:
        self._outer = outer = Chain(claim, digits)
        self.steps = [InnerStep(outer.intervals[0], outer.intervals[0])]
        self.loop: int | None = None
        self.escaped = False
        schedule = claim.schedule
        self._first = schedule.repeats_from
        self._period = len(schedule.rows) - self._first

    @property
    def length(self) -> int:
        return len(self.steps) - 1

    def misses(self, count: int) -> bool:
        """Whether some output is shown to be outside the band after so many steps."""
        position = in_loop(count, self.loop, self.length) if count > self.length else count
        return not within(self.steps[position].outputs, self._outer.band)

    def recurring(self) -> Iterator[bool]:
        """Whether each step of the loop misses the band."""
        assert self.loop is not None
        return map(self.misses, range(self.loop + 1, self.length + 1))

    def walk(self, most: int, stops: Callable[[], bool], will_do: Callable[[], bool]) -> None:
        """Advance `most` steps; or until it `stops`, is huge, or closes a loop that `will_do`."""
        next_trial = self._first + 2
        while self.length < most:
            self._advance()
            if stops():
                return
            if self._is_huge():
                size = sizes(self.steps[-1].outputs)[1]
                huge = size > self._outer.huge
                self.escaped = huge and self._outer.escapes(self.length, (size, size))
                return
            if self._outer.repeats and self.length == next_trial:
                next_trial += self.length - self._first
                if any(self._closes(pair, will_do) for pair in self._weaker_pairs()):
                    return

    def _is_huge(self) -> bool:
        return max(map(abs, self.steps[-1].outputs)) > self._outer.huge

    def _advance(self) -> None:
        curve, (lo, hi) = self._outer.curve(self.length), self.steps[-1].outputs
        if lo <= hi:
            values = [curve.poly(x) for x in curve.knots((lo, hi))]
            low, high = min(values), max(values)
        else:
            high, low = curve.image((hi, lo))
            if curve.near((hi, lo)):  # a bound that a turn touches would need squares
                room = max(abs(low), abs(high)) * power_of_ten(-self._outer.digits)
                low, high = low + room, high - room
        self._append(low, high)

    def _append(self, low: fmpq, high: fmpq) -> None:
        image = self._round(low, True), self._round(high, False)
        self.steps.append(InnerStep(image, self._outer.widen(image, self.length)))

    def _round(self, value: fmpq, upward: bool) -> fmpq:
        """A short fraction stays, so that an orbit can rest on a fixed point."""
        digits = self._outer.digits
        if value.height_bits() <= 3 * digits:
            return value
        return rounded(value, digits, upward, self._outer.places)

    def _weaker_pairs(self) -> Iterator[Span]:
        """Outputs that shrink to a limit never cover an earlier pair, but do cover a weaker one."""
        (lo, hi), band = self.steps[-1].image, self._outer.band
        yield lo, hi
        size, excess = max(abs(lo), abs(hi)), max(band[0] - lo, hi - band[1])
        for room in (excess / 2, size / 1000, size * power_of_ten(4 - self._outer.digits)):
            if room > 0:
                yield from ((lo + room, hi - room), (lo, hi - room), (lo + room, hi))

    def _closes(self, pair: Span, will_do: Callable[[], bool]) -> bool:
        """Go on from this pair instead of the last, until it is covered. Undo that if it is not."""
        start, last = self.length, self.steps.pop()
        self._append(*pair)
        for _ in range(min(start - self._first, max(_LONGEST_TRIAL // self._period, 1))):
            for _ in range(self._period):
                if not self._is_huge():
                    self._advance()
            whole = self.length > start and (self.length - start) % self._period == 0
            if whole and within(self.steps[start].outputs, self.steps[-1].outputs):
                self.loop = start
                if will_do():
                    return True
                break
        self.steps[start:], self.loop = [last], None
        return False

    def proof(self, count: int | None = None) -> dict[str, object]:
        """The hints for the checker: of the whole chain, or of its first `count` steps."""
        links = [self._link(step) for step in range(self.length if count is None else count)]
        return {"inner": links, "loop": self.loop}

    def _link(self, step: int) -> dict[str, object]:
        curve, (lo, hi) = self._outer.curve(step), self.steps[step].outputs
        low, high = self.steps[step + 1].image
        points: object
        if lo <= hi:
            knots = sorted(curve.knots((lo, hi)), key=curve.poly)
            points = [written(knots[0]), written(knots[-1])]
        else:
            points = link(curve, (hi, lo), (high, low))["cuts"]
        return {"points": points, "pair": [written(low), written(high)]}


def refutation(claim: BandClaim, digits: int = FIRST_DIGITS) -> Certificate | None:
    """Refute a claim over the reals, with or without step errors. None if these digits do not.

    Where the outputs settle, its size does not depend on the number of steps.
    """
    chain, steps = InnerChain(claim, digits), claim.schedule.steps

    def shown_by_the_last() -> bool:
        return chain.length >= steps and chain.misses(chain.length)

    def shown_by_the_loop() -> bool:
        return any(chain.recurring()) if claim.forever else chain.misses(steps)

    most = min(steps + _PAST_THE_CLAIM, MAX_STEPS) if claim.forever else steps
    chain.walk(most, shown_by_the_last, shown_by_the_loop)
    if chain.loop is not None or chain.escaped or shown_by_the_last():
        return issue(claim, "refuted", chain.proof())
    return None

"""A table, step by step: fit a row, round it, and hand its true outputs to the next step."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import ceil, log10
from random import Random
from typing import NamedTuple

from intervalns.model.exact import Interval, deviation, outward
from intervalns.model.progress import Progress
from intervalns.model.schedule import Row
from intervalns.search.design.decimals import rounded_row
from intervalns.search.design.guard import Guard, best_guard, narrowness, served
from intervalns.search.design.remez import best_row, leading_zeros
from intervalns.search.design.request import Candidate, Request
from intervalns.search.reals.curve import Curve, polynomial
from intervalns.search.reals.precision import interval, span
from intervalns.sources.options import FIRST_DIGITS

_GUARDED_PLACES, _IDEAL_PLACES = 5, 12
_WORK = 5000
"""About a second. To fit and round a row of n terms costs n^2; to run it in bf16, n a decade."""
_CEILING = Fraction("1.98")
"""Outputs stay below this, so that bf16 cannot take them past 2."""
_FLAT = Fraction("0.95")
"""On inputs this close together a row is so flat that it damps rounding, and needs no guard."""


class _Stage(NamedTuple):
    """A row, its `outputs` over the reals, and what the next step has `to_serve`."""

    row: Row
    outputs: Interval
    to_serve: Interval


def tables(request: Request, degrees: Sequence[int], progress: Progress) -> Iterator[Candidate]:
    """The table, and then variants of it that bf16 rounds differently, until the work is spent.

    A row can be scaled, and the next made to undo it, with no change over the reals. The variants
    draw those scales at random. None comes if the digits are too few to keep the outputs positive.
    """
    random = Random(repr((list(degrees), request.sigma)))
    guards: list[Guard] = []
    work = 0
    while work < _WORK:
        stage, rows = _Stage((), request.sigma, request.sigma), []
        for index, degree in enumerate(degrees):
            terms, to_come = (degree + 1) // 2, len(degrees) - index - 1
            if index == len(guards):
                progress(f"fitting step {index + 1} of {len(degrees)}")
                guard = Guard(terms, 0, 0)
                if request.noise:
                    guard = best_guard(terms, stage.to_serve, request.noise, to_come)
                guards.append(guard)
            step = _Step(request, stage, terms, guards[index], to_come, random)
            stages = step.roundings(_WORK // (len(degrees) * terms**2))
            work += len(stages) * terms**2 + request.decades * terms
            stage = max(stages, key=step.merit)
            if stage.to_serve[0] <= 0:
                break
            rows.append(stage.row)
        else:
            yield Candidate(tuple(rows), float(deviation(stage.outputs)))


class _Step:
    """The choice of one row, given the stage before it."""

    def __init__(
        self,
        request: Request,
        before: _Stage,
        terms: int,
        guard: Guard,
        to_come: int,
        random: Random,
    ) -> None:
        self.request, self.before, self.terms = request, before, terms
        self.guard, self.to_come, self.random = guard, to_come, random
        lo, hi = before.outputs
        self.digits = FIRST_DIGITS if request.noise else 24 + leading_zeros(lo / hi)
        self.digits += max(guard.terms - 3, 0)  # a long row cancels a digit a term
        if lo < hi:
            self.digits += min(40, terms * leading_zeros(1 - lo / hi))

    def roundings(self, most: int) -> list[_Stage]:
        """The best row, rounded. If the digits are too few for that, some rows near it too."""
        window = self.before.outputs
        if narrowness(window) < _FLAT:
            window = self.guard.window(self.before.to_serve)
        window = outward(window, self.digits)
        fitted = self._fit(window)
        needed = self._places_needed(fitted, window)
        places = needed if self.request.places is None else self.request.places
        stages = [self._round(fitted, window, places, vary=self.request.noise is not None)]
        for _ in range(min(most, 3 ** max(needed - places, 0) - 1)):
            nearby = self._nearby(window, places)
            stages.append(self._round(self._fit(nearby), nearby, places, vary=True))
        return stages

    def merit(self, stage: _Stage) -> tuple[bool, Fraction]:
        """More is better."""
        outputs = stage.to_serve
        return outputs[0] > 0, narrowness(outputs) if self.to_come else -deviation(outputs)

    def _fit(self, window: Interval) -> _Stage:
        return self._follow(best_row(self.guard.terms, window, self.digits))

    def _follow(self, row: Row) -> _Stage:
        image = Curve(polynomial(row, True), self.digits).image(span(self.before.outputs))
        outputs = outward(interval(image), 2 * self.digits)
        row += (Fraction(0),) * (self.terms - len(row))
        if self.request.noise is None:
            return _Stage(row, outputs, outputs)
        floats = [float(c) for c in row[: self.guard.terms + 1]]  # more zeros round nothing
        low, high = served(floats, self.before.to_serve, self.request.noise, self.to_come)
        return _Stage(row, outputs, (min(low, outputs[0]), max(high, outputs[1])))

    def _round(self, fitted: _Stage, window: Interval, places: int, vary: bool) -> _Stage:
        """Scale the outputs to lie around 1, and round."""
        scale = 2 / (max(fitted.outputs[0], Fraction(0)) + fitted.outputs[1])
        if self.request.noise:
            scale = min(scale, _CEILING / fitted.to_serve[1])
        if vary and self.to_come:
            play = min(4 * (fitted.outputs[1] - fitted.outputs[0]), Fraction(1, 32))
            scale *= 1 - play * Fraction(self.random.random())
        row = tuple(scale * c for c in fitted.row[: self.guard.terms])
        return self._follow(rounded_row(row, window, places))

    def _nearby(self, window: Interval, places: int) -> Interval:
        """A window that differs by about as much as rounding moves the row."""
        lo, hi = window
        down, inward, up = (Fraction(self.random.random() ** 3) / 10**places for _ in range(3))
        return outward((lo * (1 - down) + inward * (hi - lo), hi * (1 + up)), self.digits)

    def _places_needed(self, fitted: _Stage, window: Interval) -> int:
        """With so many places, rounding costs nothing that shows."""
        low, high = fitted.outputs
        if self.request.noise:
            places, finest = _GUARDED_PLACES, 3
        else:
            places, finest = max(_IDEAL_PLACES, 8 + leading_zeros(window[0] / window[1])), 30
        if self.request.delta:
            finest = max(finest, leading_zeros(self.request.delta))
        if not self.to_come:
            places += min(finest, leading_zeros(high - low)) if low < high else finest
        growth = log10(max(float(window[1]) / 2.1, 1))  # rounding is harmless up to about 2
        return places + ceil((2 * self.guard.terms - 1) * growth)

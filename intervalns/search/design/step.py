"""The choice of one row of a table: fit it on a window, round it, and try it in each kernel.

The textbook row fails in two ways. It rises steeply at the top of its inputs, where rounding sets
off a blow-up: so its window has a `stretch` beyond them. And it dips almost to 0, where rounding
flips the sign: so the window starts a `cushion` above the least input.
"""

from fractions import Fraction
from math import ceil, log10
from random import Random
from typing import NamedTuple

from intervalns.model.exact import Interval, deviation, outward
from intervalns.model.schedule import Row
from intervalns.readers.options import FIRST_DIGITS
from intervalns.search.design.decimals import rounded_row
from intervalns.search.design.remez import best_row, leading_zeros
from intervalns.search.design.request import DesignRequest
from intervalns.search.reals.curve import Curve, polynomial
from intervalns.search.reals.precision import interval, span

_GUARDED_PLACES, _IDEAL_PLACES = 5, 12
_MOST_TERMS, _MOST_FLAT_TERMS = 6, 4
"""A longer row cancels more digits than bf16 has."""
_FLAT = Fraction("0.95")
"""On inputs this close together a row is so flat that it damps rounding, and needs no guard."""
_CEILING = Fraction("1.92")
"""The outputs over the reals stay below this, so that bf16 does not take a diagonal past 2."""


class _Window(NamedTuple):
    """The terms to use; a cushion, as a share of the inputs' width; a stretch, of their top."""

    terms: int
    cushion: float
    stretch: float


class Fitted(NamedTuple):
    """A row, its `outputs` over the reals, and what the next step has `to_serve`."""

    row: Row
    outputs: Interval
    to_serve: Interval


def is_flat(inputs: Interval) -> bool:
    return inputs[0] >= _FLAT * inputs[1]


class RowChoice:
    """The choice of one row, given the one before it."""

    def __init__(
        self,
        request: DesignRequest,
        before: Fitted,
        terms: int,
        to_come: int,
        random: Random,
        ceiling: Fraction = _CEILING,
    ) -> None:
        self.request, self.before, self.terms = request, before, terms
        self.to_come, self.random, self.ceiling = to_come, random, ceiling
        self.guard = None if is_flat(before.outputs) else request.guard
        self.inputs = before.to_serve if self.guard else before.outputs
        lo, hi = before.outputs
        self.most_terms = terms
        if request.guard:
            self.most_terms = min(terms, _MOST_TERMS if self.guard else _MOST_FLAT_TERMS)
        self.digits = FIRST_DIGITS if request.guard else 24 + leading_zeros(lo / hi)
        self.digits += max(self.most_terms - 3, 0)  # a long row cancels a digit a term
        if lo < hi:
            self.digits += min(40, self.most_terms * leading_zeros(1 - lo / hi))
        textbook = _Window(self.most_terms, 0, 0)
        self.needed = self._places_needed(self._fit(textbook)[1])
        self.places = self.needed if request.places is None else request.places

    def best(self, work: int) -> Fitted:
        """The best of some rounded rows. A guarded one may leave its highest terms at 0."""
        if self.guard:
            choices = range(min(self.terms, 3), self.most_terms + 1)
            found = [
                self._search(
                    [_Window(terms, cushion, 0.003) for cushion in (1e-4, 0.003, 0.012, 0.05)],
                    work // (len(choices) * max(terms, 3) ** 2),
                )
                for terms in choices
            ]
            return max(found, key=self._merit)
        lacking = max(self.needed - self.places, 0)
        sizes = [0, *(1 / 10**k for k in range(self.places, self.places + min(lacking, 2)))]
        starts = [_Window(self.most_terms, size / 3, size / 3) for size in reversed(sizes)]
        return self._search(starts, min(work // self.most_terms**2, 3**lacking - 1))

    def _search(self, starts: list[_Window], tries: int) -> Fitted:
        """Try windows near the best one so far, in ever smaller moves."""
        tried = [(self._rounded(window), window) for window in starts]
        fitted, window = max(tried, key=lambda pair: self._merit(pair[0]))
        for left in range(tries, 0, -1):
            reach = 0.1 + 1.5 * left / tries
            a, b, c, d = (1 + reach * self.random.random() for _ in range(4))
            cushion, stretch = min(window.cushion * a / b, 0.9), min(window.stretch * c / d, 0.2)
            nearby = _Window(window.terms, cushion, stretch)
            if self._merit(other := self._rounded(nearby, vary=True)) > self._merit(fitted):
                fitted, window = other, nearby
        return fitted

    def _merit(self, fitted: Fitted) -> tuple[bool, Fraction]:
        """More is better. The ratio of its inputs' ends is all that a later step cares for."""
        low, high = fitted.to_serve
        if low <= 0:
            return False, low
        return True, low / high if self.to_come else -deviation(fitted.to_serve)

    def _fit(self, window: _Window) -> tuple[Interval, Fitted]:
        """The window's ends, and the best row on it, scaled for outputs around 1."""
        lo, hi = self.inputs
        ends = lo + Fraction(window.cushion) * (hi - lo), hi * Fraction(1 + window.stretch)
        ends = outward(ends, self.digits)
        row = best_row(window.terms, ends, self.digits)
        low, high = self._image(row)
        scale = 2 / (max(low, Fraction(0)) + high)
        if self.request.guard:
            scale = min(scale, self.ceiling / high)
        outputs = scale * low, scale * high
        return ends, Fitted(tuple(scale * c for c in row), outputs, outputs)

    def _rounded(self, window: _Window, vary: bool = False) -> Fitted:
        """The next row can undo any scale, so one may be drawn in search of kinder roundings."""
        ends, (row, (low, high), _) = self._fit(window)
        if self.to_come and (vary or self.request.guard):
            scale = 1 - min(4 * (high - low), Fraction(1, 16)) * Fraction(self.random.random())
            row = tuple(scale * c for c in row)
        dtype = self.guard.coefficient_dtype if self.guard and self.to_come else None
        row = rounded_row(row, ends, self.places, dtype)
        low, high = outputs = self._image(row)
        row += (Fraction(0),) * (self.terms - len(row))
        if self.guard:  # past the first, more zeros round nothing
            rounded = self.guard.outputs(row[: window.terms + 1], self.inputs, self.to_come)
            low, high = min(low, rounded[0]), max(high, rounded[1])
        return Fitted(row, outputs, (low, high))

    def _image(self, row: Row) -> Interval:
        image = Curve(polynomial(row, True), self.digits).image(span(self.before.outputs))
        return outward(interval(image), 2 * self.digits)

    def _places_needed(self, fitted: Fitted) -> int:
        """With so many places, rounding costs nothing that shows."""
        (low, high), (lo, hi) = fitted.outputs, self.inputs
        if self.request.guard:
            places, finest = _GUARDED_PLACES, 3
        else:
            places, finest = max(_IDEAL_PLACES, 8 + leading_zeros(lo / hi)), 30
        if self.request.delta:
            finest = max(finest, leading_zeros(self.request.delta))
        if not self.to_come:
            places += min(finest, leading_zeros(high - low)) if low < high else finest
        growth = log10(max(float(hi) / 2.3, 1))  # rounding is harmless up to about 2
        return places + ceil((2 * self.most_terms - 1) * growth)

"""A table, step by step. Each row serves what the rows before it gave, as they were rounded.

A sample of dense matrices is carried through the rows chosen so far. Rounding takes some of their
singular values above the outputs over the reals, and the next row is fitted up to there.

The textbook row fails in two ways. It rises steeply at the top of its inputs, where rounding sets
off a blow-up: so its window has a `stretch` beyond them. And it dips almost to 0, where rounding
flips the sign: so the window starts a `cushion` above the least input.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from math import ceil, log10
from random import Random
from typing import NamedTuple

from intervalns.model.exact import Interval, deviation, outward
from intervalns.model.formats import FORMATS
from intervalns.model.messages import Progress
from intervalns.model.schedule import Row
from intervalns.readers.options import FIRST_DIGITS
from intervalns.results.profile import LIMIT
from intervalns.search.design.guard import SampleRun
from intervalns.search.design.remez import best_row, leading_zeros
from intervalns.search.design.request import Candidate, DesignRequest
from intervalns.search.reals.curve import Curve, polynomial
from intervalns.search.reals.precision import interval, span

_GUARDED_PLACES, _IDEAL_PLACES = 5, 12
_MOST_TERMS, _MOST_FLAT_TERMS = 6, 4
"""A longer row cancels more digits than bf16 has."""
_FLAT = Fraction("0.95")
"""On inputs this close together a row is so flat that it damps rounding, and needs no guard."""
_CEILING = Fraction("1.92")
"""The outputs over the reals stay below this, so that bf16 does not take a diagonal past 2."""

_WORK, _MOST_WORK_A_STEP = 3600, 720
"""The work for one table. To fit, round and try a row of n terms costs n^2."""
_STEPS_IN_ALL = 30
"""Tables are made until they have had so many steps: half as many, for several kernels."""
_SERVED = 0.35, 1.1, 1.2, 1.35
"""How much of the sample's overshoot the last step serves, the one before, and so on. The last
seldom takes a small excess past 2. Earlier ones serve more than was seen, for rarer matrices."""
_UNDER_LIMIT = Fraction("1.95")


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
    """The choice of one row, given the one before: fit it, round it, and try it in each kernel."""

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


def tables(
    request: DesignRequest, degrees: Sequence[int], progress: Progress
) -> Iterator[Candidate]:
    """A few tables, which bf16 rounds differently. None comes if the outputs do not stay positive.

    Python keeps the stream of `Random.random` the same from one version to the next.
    """
    random = Random(f"{list(degrees)} {request.sigma[0]} {request.sigma[1]}")
    several = request.guard is not None and len(request.guard.tried) > 1
    for _ in range(max(1, _STEPS_IN_ALL // max(len(degrees), 5) // (2 if several else 1))):
        if table := _table(request, degrees, random, progress):
            yield table


def _table(
    request: DesignRequest, degrees: Sequence[int], random: Random, progress: Progress
) -> Candidate | None:
    guard, fitted, rows = request.guard, Fitted((), request.sigma, request.sigma), []
    margin, matrices = (guard.margin, guard.matrices(request.norm)) if guard else (0, SampleRun())
    work = min(_WORK // len(degrees), _MOST_WORK_A_STEP)
    for index, degree in enumerate(degrees):
        progress(f"fitting step {index + 1} of {len(degrees)}")
        to_come = len(degrees) - index - 1
        step = partial(RowChoice, request, terms=(degree + 1) // 2, to_come=to_come, random=random)
        if is_flat(fitted.outputs):
            matrices = SampleRun()
        before = _serving(fitted, matrices, margin * _SERVED[min(to_come, len(_SERVED) - 1)])
        chosen = step(before).best(work)
        if to_come:
            matrices = matrices.after(chosen.row, before.to_serve[1])
        elif margin >= 1 and _greatest(matrices, chosen) > LIMIT:  # a wide band leaves little room
            before = _serving(fitted, matrices, margin * _SERVED[-1])
            chosen = step(before).best(work)
            if (seen := _greatest(matrices, chosen)) > _UNDER_LIMIT:
                chosen = step(before, ceiling=chosen.outputs[1] * _UNDER_LIMIT / seen).best(work)
        if chosen.to_serve[0] <= 0:
            return None
        fitted = chosen
        rows.append(fitted.row)
    return Candidate(tuple(rows), float(deviation(fitted.outputs)))


def _serving(fitted: Fitted, matrices: SampleRun, share: float) -> Fitted:
    """The row, with that share of the sample's overshoot among what the next must serve."""
    (low, high), peak = fitted.to_serve, fitted.outputs[1]
    top = peak + Fraction(share) * (matrices.greatest - peak)
    return fitted._replace(to_serve=(low, max(high, top)))


def _greatest(matrices: SampleRun, last: Fitted) -> Fraction:
    return matrices.after(last.row, matrices.greatest).greatest


def rounded_row(row: Row, window: Interval, places: int, dtype: str | None = None) -> Row:
    """Round from the highest power down, and let the lower ones make up for each change.

    A change to the coefficient of x^(2k+1) is made along x times the monic Chebyshev polynomial
    of degree k in x^2, which is small on the window. Near a point, that keeps p(1) = 1 exact.
    With a `dtype`, each coefficient is the decimal nearest to a number of that format.
    """
    lo, hi = window[0] ** 2, window[1] ** 2
    middle, quarter = Fraction(float((lo + hi) / 2)), Fraction(float((hi - lo) / 4))
    zero = Fraction(0)
    monic = [[Fraction(1)], [-middle, Fraction(1)]]
    for k in range(2, len(row)):
        last, before, weight = monic[-1], monic[-2], quarter**2 * (2 if k == 2 else 1)
        columns = zip([zero, *last], [*last, zero], [*before, zero, zero], strict=True)
        monic.append([shifted - middle * same - weight * older for shifted, same, older in columns])
    result = list(row)
    for k in reversed(range(len(row))):
        wanted = result[k]
        if dtype:
            wanted = Fraction(FORMATS[dtype].nearest([float(wanted)])[0])
        change = round(wanted, places) - result[k]
        for j, share in enumerate(monic[k]):
            result[j] += change * share
    return tuple(result)

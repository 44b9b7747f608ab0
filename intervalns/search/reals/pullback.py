"""From a wanted output back to an input. This only guesses: the orbit is then followed forward."""

from itertools import pairwise

from flint import arb, arb_poly, ctx, fmpq

from intervalns.search.reals.chain import Chain, sizes
from intervalns.search.reals.curve import Curve
from intervalns.search.reals.precision import Precision, Span, bits_for, rational, rounded


def pull_back(chain: Chain, steps: int, output: fmpq) -> tuple[fmpq, list[fmpq]]:
    """An input, and step errors, that come about as near the output as any can."""
    errors = []
    inverses: dict[int, _Inverse] = {}
    target: fmpq | arb = output
    with Precision(bits_for(chain.digits)):
        tiny = arb(10) ** -(chain.leading_zeros + 4)
        for count in range(steps - 1, -1, -1):
            index = chain.position(count)
            curve, image = chain.steps[index]
            if chain.budgets:
                budget = rational(chain.budgets.budget(count))
                target, error = _spend(image, _exact(target), budget, chain.digits)
                errors.append(error)
            if index not in inverses:
                inverses[index] = _Inverse(curve, chain.intervals[index])
            target = inverses[index].of(arb(target).mid(), tiny)
    lo, hi = chain.intervals[0]
    return min(max(_exact(target), lo), hi), errors[::-1]


def _exact(point: fmpq | arb) -> fmpq:
    return point.fmpq() if isinstance(point, arb) else point


def _spend(image: Span, target: fmpq, budget: fmpq, digits: int) -> tuple[fmpq, fmpq]:
    """A value in the image, and an error within budget, whose sum has about the target's size."""
    least, greatest = sizes(image)
    size = min(max(target, least), greatest)
    error = rounded(target - size, digits, upward=target > size)
    error = min(max(error, -budget), budget)
    return (size, error) if size <= image[1] else (-size, -error)


class _Inverse:
    """A curve on an interval, cut into monotone pieces."""

    def __init__(self, curve: Curve, source: Span) -> None:
        self._poly = arb_poly(curve.poly)
        self._knots = curve.knots(source)
        self._points = [(arb(x).mid(), arb(curve.poly(x)).mid()) for x in self._knots]

    def of(self, target: arb, tiny: arb) -> fmpq | arb:
        """Where the curve takes the target value or, failing that, the knot that comes nearest.

        Of several places, take the first that is not tiny: those cost the checker more bits.
        """
        pieces = [
            (lo + (hi - lo) * (target - before) / (after - before), lo, hi, before < after)
            for (lo, before), (hi, after) in pairwise(self._points)
            if before < target < after or after < target < before
        ]
        if not pieces:
            misses = [abs(value - target).mid() for _, value in self._points]
            return self._knots[misses.index(min(misses))]
        start, lo, hi, rising = next((p for p in pieces if abs(p[0]) > tiny), pieces[0])
        return _root(self._poly - target, lo, hi, start, rising)


def _root(poly: arb_poly, lo: arb, hi: arb, start: arb, rising: bool) -> arb:
    """Newton's method on a monotone piece, bisecting whenever it would leave the bracket."""
    slope = poly.derivative()
    x = start.mid()
    for _ in range(2 * ctx.prec):
        miss = poly(x)
        if not (lo < x < hi and (miss > 0 or miss < 0)):
            break
        lo, hi = (lo, x) if (miss > 0) == rising else (x, hi)
        guess = (x - miss / slope(x)).mid()
        if guess == x:
            break
        x = guess if lo < guess < hi else ((lo + hi) / 2).mid()
    return x

"""The bisection driver: cut an interval until the enclosure of every cell fits the target."""

from itertools import pairwise

from flint import fmpq, fmpq_poly, fmpz_poly

from intervalns.model.errors import Undecided
from intervalns.search.reals.curve import Curve
from intervalns.search.reals.precision import Span, written

MAX_CELLS = 20_000

_ONE_PLUS_X = fmpz_poly([1, 1])


def link(curve: Curve, source: Span, image: Span) -> dict[str, object]:
    """The hints from which the checker confirms that the curve maps `source` into `image`."""
    knots = curve.knots(source)
    tie: dict[str, object] = {}
    if not curve.by_formula:
        gaps = [curve.poly - image[0], image[1] - curve.poly]
        if any(t.left < t.right and t.low == t.high and t.low in image for t in curve.near(source)):
            roots = [_square_part(gap) for gap in gaps]
            gaps = [gap // fmpq_poly(root**2) for gap, root in zip(gaps, roots, strict=True)]
            tie["squares"] = [[written(fmpq(c)) for c in root.coeffs()] for root in roots]
        knots = _bisect(gaps, knots)
    return {
        "cuts": [written(cut) for cut in knots[1:-1]],
        "image": [written(image[0]), written(image[1])],
        **tie,
    }


def _square_part(gap: fmpq_poly) -> fmpz_poly:
    """The largest s whose square divides the gap. It vanishes wherever the bound is touched."""
    root = fmpz_poly([1])
    for factor, multiplicity in gap.numer().factor_squarefree()[1]:
        root *= factor ** (multiplicity // 2)
    return root


def _bisect(gaps: list[fmpq_poly], knots: list[fmpq]) -> list[fmpq]:
    """These knots and more, such that no gap has a negative Bernstein coefficient on a cell."""
    pending = list(pairwise(knots))[::-1]
    done = knots[:1]
    while pending:
        lo, hi = pending.pop()
        if all(_nonnegative(gap, lo, hi) for gap in gaps):
            done.append(hi)
        elif len(done) + len(pending) < MAX_CELLS:
            middle = (lo + hi) / 2
            pending += [(middle, hi), (lo, middle)]
        else:
            raise Undecided(f"one step needs more than {MAX_CELLS} cells, which is a fixed limit")
    return done


def _nonnegative(gap: fmpq_poly, lo: fmpq, hi: fmpq) -> bool:
    """Whether the Bernstein coefficients on a cell are all at least 0. Exact, since ties count."""
    on_cell = gap(fmpq_poly([lo, hi - lo])).numer().coeffs()
    return all(c >= 0 for c in fmpz_poly(on_cell[::-1])(_ONE_PLUS_X).coeffs())

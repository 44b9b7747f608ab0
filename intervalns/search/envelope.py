"""The certified envelope: a checked band for each cell of a subdivided range of inputs."""

from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import groupby, pairwise
from math import log10

from intervalns.model.claims import BandClaim
from intervalns.model.exact import Interval, down, outward
from intervalns.model.messages import Progress
from intervalns.model.schedule import Schedule
from intervalns.readers.options import FIRST_DIGITS
from intervalns.results.bound import Strip
from intervalns.search.reals import band as prover
from intervalns.search.reals.chain import Chain, Curves
from intervalns.search.reals.precision import interval

_CELLS = 160
_DIGITS = 9
_PIECES = 8
_FEWEST = 8
_LINKS = 13_000
_FLAT = Fraction(1, 100)


def envelope(schedule: Schedule, sigma: Interval, progress: Progress) -> list[Strip]:
    """Cells that cover a positive range: even on a log axis, and bisected where they are tall.

    A cell costs a link a step, so a long schedule gets fewer. Neighbours with one band are joined.
    """
    curves: Curves = {}

    @cache
    def walk(cell: Interval) -> Chain:
        progress(f"{schedule.name}: sigma = {float(cell[0]):.3g}")
        return Chain(BandClaim(schedule, cell, cell), FIRST_DIGITS, curves).walk()

    def band(cell: Interval) -> Interval | None:
        chain = walk(cell)
        return None if chain.diverged else outward(interval(chain.reached()), _DIGITS)

    def pieces(cell: Interval, most: int) -> list[Interval]:
        (a, b), reached = cell, band(cell)
        if most < 2 or (reached and reached[1] - reached[0] <= _FLAT):
            return [cell]
        return pieces((a, (a + b) / 2), most // 2) + pieces(((a + b) / 2, b), most // 2)

    links = max(len(walk(cell).steps) for cell in (sigma, (sigma[0], sigma[0])))
    affordable = max(_LINKS // links, _FEWEST)
    marks = min(affordable, _CELLS)
    lo, hi = (log10(end.numerator) - log10(end.denominator) for end in sigma)
    inner = {down(Fraction(10 ** (lo + (hi - lo) * k / marks)), 6) for k in range(marks)}
    knots = [sigma[0], *sorted(x for x in inner if sigma[0] < x < sigma[1]), sigma[1]]
    most = min(affordable // marks, _PIECES)
    cells = []
    for _, group in groupby((p for cell in pairwise(knots) for p in pieces(cell, most)), key=band):
        alike = list(group)
        cell = alike[0][0], alike[-1][1]
        chain, reached = walk(cell), band(cell)
        checked = reached and prover.prove(chain, replace(chain.claim, band=reached))
        cells.append(Strip(cell, reached if checked else None))
    return cells

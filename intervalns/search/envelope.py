"""The certified envelope: a checked band for each cell of a subdivided range of inputs."""

from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from math import log10

from intervalns.model.claims import BandClaim
from intervalns.model.exact import Interval, down
from intervalns.model.progress import Progress
from intervalns.model.schedule import Schedule
from intervalns.results.envelope import Cell
from intervalns.search.reals import band as prover
from intervalns.search.reals.chain import Chain, Curves
from intervalns.search.reals.precision import interval
from intervalns.sources.options import FIRST_DIGITS

_CELLS = 160
_HALVINGS = 3
_FLAT = Fraction(1, 100)


def envelope(schedule: Schedule, sigma: Interval, progress: Progress) -> list[Cell]:
    """Cells that cover a positive range: even on a log axis, and bisected where they are tall."""
    lo, hi = (log10(end.numerator) - log10(end.denominator) for end in sigma)
    marks = {down(Fraction(10 ** (lo + (hi - lo) * k / _CELLS)), 6) for k in range(_CELLS)}
    knots = [sigma[0], *sorted(x for x in marks if sigma[0] < x < sigma[1]), sigma[1]]
    pending = [(cell, _HALVINGS) for cell in pairwise(knots)][::-1]
    curves: Curves = {}
    cells: list[Cell] = []
    while pending:
        (a, b), halvings = pending.pop()
        progress(f"{schedule.name}: sigma = {float(a):.3g}")
        chain = Chain(BandClaim(schedule, (a, b), (a, b)), FIRST_DIGITS, curves).walk()
        band = None if chain.diverged else interval(chain.reached())
        if halvings and (band is None or band[1] - band[0] > _FLAT):
            pending += [(((a + b) / 2, b), halvings - 1), ((a, (a + b) / 2), halvings - 1)]
        else:
            checked = band and prover.prove(chain, replace(chain.claim, band=band))
            cells.append(Cell((a, b), band if checked else None))
    return cells

"""The rules for band claims over the reals, with or without a budget of error at each step."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from math import ceil, floor

from .claims import RealBand, Row, StepErrorBand, Table, Target
from .links import afford, afford_links, hull, image
from .proofs import Chain, Link, Witness
from .rejections import require
from .syntax import Interval, Polynomial

Budgets = Sequence[Fraction]
"""The error allowed in each step: one for all steps, or one for each. Empty in exact arithmetic."""


def inside(inner: Interval, outer: Interval) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def apart(one: Interval, other: Interval) -> bool:
    return one[1] < other[0] or other[1] < one[0]


def sizes(values: Interval) -> Interval:
    """The least and the greatest |x| on an interval."""
    return max(values[0], -values[1], Fraction(0)), max(-values[0], values[1])


def _budget(budgets: Budgets, step: int) -> Fraction:
    require(len(budgets) == 1 or step < len(budgets), "budgets")
    return budgets[step % len(budgets)]


def budgets_of(claim: RealBand, loop: int | None = None) -> Budgets:
    """The claim's budgets. A proof with a loop needs the same one at every step."""
    budgets = claim.budgets if isinstance(claim, StepErrorBand) else ()
    require(loop is None or len(budgets) <= 1, "steps-do-not-repeat")
    return budgets


def follow(
    table: Table[Polynomial],
    start: Interval,
    links: list[Link],
    budgets: Budgets = (),
    rule: Callable[[Polynomial, Interval, Link], Interval] = image,
) -> list[Interval]:
    """Rule: an orbit from `start` is in the k-th interval after k steps, by induction.

    Under a budget e, the exact step leaves singular values |p(x)|, and by Weyl's inequality
    the computed step moves each by at most e.
    """
    afford_links(table.rows, links, *start, *budgets)
    intervals = [start]
    for step, link in enumerate(links):
        reached = rule(table.row(step), intervals[-1], link)
        if budgets:
            (least, greatest), error = sizes(reached), _budget(budgets, step)
            reached = max(least - error, Fraction(0)), greatest + error
        intervals.append(reached)
    return intervals


def repeats(table: Table[Row], m: int, j: int) -> None:
    """Rule: the steps from m on equal those from j on."""
    cycles = table.extend == "cycle" and (m - j) % len(table.rows) == 0
    stays = table.extend == "repeat-last" and j >= len(table.rows) - 1
    require(cycles or stays, "steps-do-not-repeat")


def close(table: Table[Row], intervals: list[Interval], j: int) -> None:
    """Rule: if the last interval lies in the j-th, orbits go round from there for ever."""
    repeats(table, len(intervals) - 1, j)
    require(inside(intervals[-1], intervals[j]), "loop-not-closed")


def named(target: Target, intervals: list[Interval], j: int | None) -> Interval:
    """The hull of the intervals that hold the outputs at the target's steps, with a loop j."""
    m, steps = len(intervals) - 1, target.steps
    if j is None:
        require(m == steps and not target.forever, "step-missed")
        return intervals[m]
    if target.forever:
        lows, highs = zip(*intervals[min(j, steps) :], strict=True)
        return min(lows), max(highs)
    return intervals[steps if steps <= m else j + (steps - j) % (m - j)]


def proved(claim: RealBand, proof: Chain) -> None:
    """Rule: the chain from sigma is within the band at every step that the claim names."""
    intervals = follow(claim.table, claim.sigma, proof.links, budgets_of(claim, proof.loop))
    if proof.loop is not None:
        close(claim.table, intervals, proof.loop)
    require(inside(named(claim.target, intervals, proof.loop), claim.target.band), "leaves-band")


def orbit(
    table: Table[Polynomial], witness: Witness, budgets: Budgets = ()
) -> Iterator[tuple[int, int]]:
    """Rule: after each step, the witness is between these multiples of 2^-bits.

    Each step is one hull, rounded outward. Under a budget, a step may take the 1 x 1 matrix x
    to the singular value |p(x) + error|; errors not listed are 0.
    """
    bits, errors, unit = witness.bits, witness.errors, 1 << witness.bits
    allowed = (budgets and abs(error) <= _budget(budgets, k) for k, error in enumerate(errors))
    require(all(allowed), "over-budget")
    afford(table.rows, witness.steps, 2 * bits)
    lo, hi = floor(witness.sigma * unit), ceil(witness.sigma * unit)
    for step in range(witness.steps):
        require(max(-lo, hi) >> bits < unit, "orbit-too-large")
        p = table.row(step)
        low, high, scale = hull(p, lo, hi, unit)
        shift = bits * (len(p.terms) - 1)  # scale is a multiple of 2^shift
        lo = (low << bits >> shift) // (scale >> shift)
        hi = -((-high << bits >> shift) // (scale >> shift))
        if step < len(errors):
            lo, hi = lo + floor(errors[step] * unit), hi + ceil(errors[step] * unit)
        if budgets:
            lo, hi = max(lo, -hi, 0), max(-lo, hi)
        yield lo, hi


def arrives(table: Table[Polynomial], witness: Witness, budgets: Budgets = ()) -> None:
    """Rule: after its steps, the witness has a value in the interval that it states."""
    [(lo, hi)] = deque(orbit(table, witness, budgets), maxlen=1)
    unit = 1 << witness.bits
    require(inside((Fraction(lo, unit), Fraction(hi, unit)), witness.value), "value-is-off")


def escapes(table: Table[Polynomial], steps: int, size: Fraction, band: Interval) -> None:
    """Rule: a value of size at least r, with r beyond the band, never comes back.

    If |c_n| r^n - (the sum of the lower |c_i| r^i) >= r with n >= 1, then dividing by r^n
    shows the same for every larger r. So |x| >= r gives |p(x)| >= r, for each row still to come.
    """
    r = floor(size)
    require(r > sizes(band)[1], "not-escaped")
    first = 0 if table.extend == "cycle" else min(steps, len(table.rows) - 1)
    to_come = table.rows[first:]
    afford(to_come, len(to_come), r.bit_length())
    for p in to_come:
        n = max((i for i, c in enumerate(p.terms) if c), default=0)
        least = abs(p.terms[n])
        for c in reversed(p.terms[:n]):
            least = least * r - abs(c)
        require(n >= 1 and least >= r * p.denominator, "may-return")


def refuted(claim: RealBand, witness: Witness) -> None:
    """Rule: one input is outside the band at a step that the claim names, or escapes before."""
    band, steps, forever = claim.target
    require(claim.sigma[0] <= witness.sigma <= claim.sigma[1], "not-an-input")
    arrives(claim.table, witness, budgets_of(claim))
    require(witness.steps <= steps or forever, "step-not-claimed")
    require(apart(witness.value, band), "meets-band")
    if witness.steps < steps:
        escapes(claim.table, witness.steps, sizes(witness.value)[0], band)

"""Proofs and refutations alike become a chain of links, so that Lean needs only one rule."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from intervalns import checker
from intervalns.checker import Band, Link, Polynomial
from intervalns.model.errors import InputError
from intervalns.model.exact import Interval
from intervalns.model.schedule import in_loop

MAX_STEP_WORK = 160_000
MAX_WORK = 2_000_000


class Step(NamedTuple):
    """A link, the row that it is about, and the work that it asks of Lean."""

    row: Polynomial
    link: Link
    work: int


class Chain(NamedTuple):
    """Links from `start`. If `loop` is j, the last image lies in the interval after j steps.

    `length` is the number of steps for which the certificate follows its inputs.
    """

    start: Interval
    steps: list[Step]
    loop: int | None
    length: int

    def interval(self, step: int) -> Interval:
        """The interval that holds the outputs of so many steps."""
        if step > len(self.steps):
            step = in_loop(step, self.loop, len(self.steps))
        return self.steps[step - 1].link.image if step else self.start


def read_chain(claim: Band, proof: checker.Chain | checker.Witness) -> Chain:
    """The chain of a valid band certificate. Raises `InputError` if Lean could not afford it."""
    if isinstance(proof, checker.Witness):
        return _witness(claim, proof)
    steps = list(_weighed(claim, claim.sigma, iter(proof.links)))
    return Chain(claim.sigma, steps, proof.loop, claim.target.steps)


def _witness(claim: Band, witness: checker.Witness) -> Chain:
    """One input's orbit, closed into a loop if it meets the same row in the same interval."""
    steps: list[Step] = []
    seen: dict[tuple[int, Interval], int] = {}
    sigma, length, unit = witness.sigma, witness.steps, 1 << witness.bits
    images = checker.orbit(claim.table, witness)
    links = (Link([], (Fraction(lo, unit), Fraction(hi, unit)), []) for lo, hi in images)
    for step in _weighed(claim, (sigma, sigma), links):
        steps.append(step)
        count, rows = len(steps), len(claim.table.rows)
        phase = count % rows if claim.table.extend == "cycle" else min(count, rows - 1)
        back = seen.setdefault((phase, step.link.image), count)
        if back < count < length:
            return Chain((sigma, sigma), steps, back, length)
    return Chain((sigma, sigma), steps, None, length)


def _weighed(claim: Band, source: Interval, links: Iterator[Link]) -> Iterator[Step]:
    """The links with their work, up to the first that passes a limit."""
    total = 0
    for index, link in enumerate(links):
        row = claim.table.row(index)
        work = (
            _work(row, source, link) + len(claim.table.rows) // 10
        )  # Lean looks the row up in a list
        total += work
        if work > MAX_STEP_WORK:
            raise InputError(
                f"step {index + 1} is past export's limit of {MAX_STEP_WORK} units of work: its "
                "degree, cells and digits would need more than about 5 GB in Lean"
            )
        if total > MAX_WORK:
            raise InputError(
                f"the first {index + 1} steps are past export's limit of {MAX_WORK} units of work, "
                "about ten minutes of Lean. Certify fewer steps"
            )
        yield Step(row, link, work)
        source = link.image


def _work(row: Polynomial, source: Interval, link: Link) -> int:
    """An estimate of the kernel's time and memory. A quintic on one cell is 64 units."""
    parts = [part for x in (*source, *link.cuts, *link.image) for part in x.as_integer_ratio()]
    parts += [c for p in (row, *link.squares) for c in (*p.terms, p.denominator)]
    size, bits = len(row.terms), max(map(int.bit_length, parts))
    cell = (size + 2) ** 2 * (100_000 + size * bits) // 100_000 + bits // 100
    return cell * (len(link.cuts) + 1) * (2 if link.squares else 1)

"""Chains of links as data for the checker, with the theorem that the kernel accepts them."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from math import floor
from typing import NamedTuple

from intervalns import checker
from intervalns.checker import Link, Polynomial
from intervalns.model.errors import InputError
from intervalns.model.exact import Interval
from intervalns.render.lean import syntax
from intervalns.render.lean.reals import RealTable
from intervalns.render.lean.theorem import RUN
from intervalns.render.lean.walks import batches

BATCH_WORK = 3000
MAX_STEP_WORK = 160_000
MAX_WORK = 2_000_000

_STEADY = "fun _ _ _ => rfl"
_NO_LOOP = "fun h => absurd h (Nat.lt_irrefl 0)"


class WeighedLink(NamedTuple):
    """A link, the row that it is about, and the work that it asks of Lean."""

    row: Polynomial
    link: Link
    work: int

    def data(self) -> str:
        cuts, image, roots = self.link
        squares, cofactors = [], checker.cofactors(self.row, self.link) if roots else []
        for root, rest in zip(roots, cofactors, strict=True):
            lists = (syntax.listed(map(syntax.integer, p.terms)) for p in (root, rest))
            squares.append(f"⟨{', '.join(lists)}, {syntax.integer(rest.denominator)}⟩")
        tie = f"some ({', '.join(squares)})" if squares else "none"
        ends = ", ".join(map(syntax.hint, image))
        return f"⟨{syntax.listed(map(syntax.hint, cuts))}, ⟨{ends}⟩, {tie}⟩"


class LeanChain(NamedTuple):
    """Links from `start`. If `loop` is j, they lead back to the interval after j steps."""

    table: RealTable
    start: Interval
    steps: list[WeighedLink]
    loop: int | None

    def data(
        self, name: str = "chain", rows: str = "rows", widen: str = "", inner: bool = False
    ) -> list[str]:
        """The chain, and the theorem `{name}Valid`. `widen` replaces the budgets' room."""
        order, length = self.table.order, len(self.steps)
        if self.table.budgets:
            widen = widen or f"fun k => Interval.within (budgets.getD ({self.table.which} k) 0)"
        fields = [rows, order.plan(length, self.loop), syntax.interval(self.start), f"{name}Links"]
        fields.append(widen or "fun _ I => I")
        test, valid = ("innerTest", "Inner") if inner else ("test", "Valid")
        steady = _NO_LOOP if self.loop is None else _STEADY
        return [
            *syntax.paged(f"{name}Links", "Link", [step.data() for step in self.steps]),
            syntax.wrapped(f"noncomputable def {name} : Chain := ⟨{', '.join(fields)}⟩"),
            batches(f"{name}Holds", f"{name}.{test}", (s.work for s in self.steps), BATCH_WORK),
            f"theorem {name}Valid : {name}.{valid} :=\n"
            f"  ⟨{name}Holds, {order.repeats(length, self.loop)},\n    {steady}, {RUN}⟩",
        ]

    def escape(self, size: Fraction, step: int, band: str) -> str:
        """The definition of `escape`, for a value of at least this size after a step."""
        order = self.table.order
        first = 0 if order.extend == "cycle" else min(step, order.rows - 1)
        return (
            f"def escape : chain.Escape {step} {band} :=\n  ⟨{syntax.integer(floor(size))}, "
            f"{first}, fun k _ => show {first} ≤ {order.index('k')} by omega, {RUN}⟩"
        )


def linked(table: RealTable, start: Interval, links: Iterable[Link], loop: int | None) -> LeanChain:
    """The chain of these links. Raises `InputError` if Lean could not afford it."""
    return LeanChain(table, start, list(weighed(table.table, start, links)), loop)


def traced(table: RealTable, witness: checker.Witness) -> tuple[LeanChain, Fraction]:
    """A witness's orbit as a chain, and its least size at the end.

    In exact arithmetic it is closed into a loop if it meets the same row in the same interval.
    """
    steps: list[WeighedLink] = []
    seen: dict[tuple[int, Interval], int] = {}
    start, rows, loop = (witness.sigma, witness.sigma), table.order.rows, None
    for step in weighed(table.table, start, _orbit(table, witness)):
        steps.append(step)
        count = len(steps)
        phase = count % rows if table.order.extend == "cycle" else min(count, rows - 1)
        back = seen.setdefault((phase, step.link.image), count)
        if back < count < witness.steps and not table.budgets:
            loop = back
            break
    return LeanChain(table, start, steps, loop), min(map(abs, witness.value))


def _orbit(table: RealTable, witness: checker.Witness) -> Iterator[Link]:
    """Links that hold each step's exact value: before its error is added and its sign dropped."""
    unit, before = 1 << witness.bits, witness.sigma
    for step, ends in enumerate(checker.orbit(table.table, witness, table.budgets)):
        lo, hi = Fraction(ends[0], unit), Fraction(ends[1], unit)
        image = lo, hi
        if table.budgets:
            error = witness.errors[step] if step < len(witness.errors) else 0
            negative = value_at(table.table.row(step), before) + error < 0
            least, most = (-hi, hi) if lo == 0 else (-hi, -lo) if negative else (lo, hi)
            image, before = (least - error, most - error), lo
        yield Link([], image, [])


def value_at(p: Polynomial, x: Fraction) -> Fraction:
    return sum((c * x**i for i, c in enumerate(p.terms) if c), Fraction(0)) / p.denominator


def weighed(
    table: checker.Table[Polynomial], source: Interval, links: Iterable[Link]
) -> Iterator[WeighedLink]:
    """The links with their work, up to the first that passes a limit."""
    total, lookup = 0, len(table.rows) // 10
    for index, link in enumerate(links):
        row = table.row(index)
        work = _work(row, source, link) + lookup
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
        yield WeighedLink(row, link, work)
        source = link.image


def _work(row: Polynomial, source: Interval, link: Link) -> int:
    """An estimate of the kernel's time and memory. A quintic on one cell is 64 units."""
    parts = [part for x in (*source, *link.cuts, *link.image) for part in x.as_integer_ratio()]
    parts += [c for p in (row, *link.squares) for c in (*p.terms, p.denominator)]
    size, bits = len(row.terms), max(map(int.bit_length, parts))
    cell = (size + 2) ** 2 * (100_000 + size * bits) // 100_000 + bits // 100
    return cell * (len(link.cuts) + 1) * (2 if link.squares else 1)

"""The parts of a statement about polynomial steps, exact or with a budget of error."""

# ruff: noqa: RUF001 (the strings are Lean, with its own symbols)

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from intervalns import checker
from intervalns.model.errors import InputError
from intervalns.model.exact import Interval, text
from intervalns.model.schedule import Row
from intervalns.render.lean import syntax
from intervalns.render.lean.theorem import Result, Theorem, in_own_decimals, proposition
from intervalns.render.lean.walks import Order

MAX_COEFFICIENTS = 5000


@dataclass(frozen=True)
class RealTable:
    """A table of polynomials. With `budgets`, a statement is about sequences, and else orbits."""

    table: checker.Table[checker.Polynomial]
    odd: bool
    budgets: Sequence[Fraction] = ()

    def __post_init__(self) -> None:
        if sum(map(len, self.rows)) > MAX_COEFFICIENTS:
            raise InputError(f"the table is past export's limit of {MAX_COEFFICIENTS} coefficients")

    @property
    def rows(self) -> list[Row]:
        return [tuple(checker.coefficients(p, self.odd)) for p in self.table.rows]

    @property
    def order(self) -> Order:
        return Order(len(self.table.rows), self.table.extend)

    @property
    def which(self) -> str:
        """The function from a step to the place of its budget in `budgets`."""
        return "id" if len(self.budgets) > 1 else "(fun _ => 0)"

    @property
    def scope(self) -> str:
        """The end of a title."""
        return ", whatever the errors within the budgets" if self.budgets else ""

    def theorem(
        self, title: str, bodies: list[str], hints: list[str], needs: list[str], *results: Result
    ) -> Theorem:
        """`bodies` state the claim and any counterexample. The first result proves the last."""
        stated = map(proposition, ("Claim", "Counterexample"), bodies)
        statement, hints = [*self._definitions(), *stated], [*self._data(), *hints]
        corollary = self._respelled(results[0], bodies[-1])
        return Theorem(title, statement, hints, results, corollary, ["Spelling", *needs])

    def _definitions(self) -> list[str]:
        lines = []
        for name, row in zip(self.order.names, self.rows, strict=True):
            variable = "t" if self.odd or len(row) > 1 else "_"
            formula = syntax.formula(row, self.odd)
            lines.append(syntax.wrapped(f"def {name} ({variable} : K) : K := {formula}"))
        if self.budgets:
            run = f"def Run (x : Nat → K) (n : Nat) : Prop := {self._run('n', self.order.step)}"
            note = "/-- Each of the first `n` steps of `x` keeps to its budget. -/"
            last = f"{note}\n{syntax.wrapped(run)}"
        else:
            last = self.order.iterate("K", "K", "σ")
        return ["\n".join(lines), *self.order.tabulated("K"), last]

    def _run(self, steps: str, step: str) -> str:
        listed = f"({syntax.listed(map(text, self.budgets))}.getD k 0)"
        budget = listed if len(self.budgets) > 1 else syntax.argument(self.budgets[0])
        return f"∀ k < {steps}, Within {budget} ({step} (x k)) (x (k + 1))"

    def _data(self) -> list[str]:
        """The same for the checker, and the proof that it is the same."""
        listed = syntax.stacked(syntax.row_data(row, self.odd) for row in self.rows)
        rows = f"noncomputable def rows : List Row := {listed}"
        if self.budgets:
            budgets = syntax.listed(map(syntax.num, self.budgets))
            return [rows, syntax.wrapped(f"def budgets : List Num := {budgets}")]
        return [
            rows,
            "theorem starts (σ : K) : iterate σ 0 = σ := rfl",
            "theorem follows (σ : K) (k : Nat) :\n"
            f"    iterate σ (k + 1) = {self.order.step} (iterate σ k) := rfl",
            f"theorem orbit (σ : K) : Exact rows {self.order.function} (iterate σ) :=\n"
            f"  exact {self.order.table} rfl (follows σ)",
            "-- If the statement is edited to another step, fail at once instead of unfolding.\n"
            "attribute [local irreducible] iterate",
        ]

    def reaches(self, sigma: Interval, target: checker.Target) -> str:
        """That every input meets the target."""
        least, greatest, lo, hi = map(text, (*sigma, *target.band))
        when = f" ∀ n : Nat, {target.steps} ≤ n →" if target.forever else ""
        step = "n" if target.forever else str(target.steps)
        if self.budgets:
            inputs = f"∀ x : Nat → K, {least} ≤ x 0 → x 0 ≤ {greatest} →{when} Run x {step} →"
        else:
            inputs = f"∀ σ : K, {least} ≤ σ → σ ≤ {greatest} →{when}"
        return f"{inputs}\n    {lo} ≤ {self._value(step)} ∧ {self._value(step)} ≤ {hi}"

    def leaves(self, sigma: Interval, band: Interval, step: str, at: Fraction | None = None) -> str:
        """That some input, or the one `at`, is outside the band after a step."""
        least, greatest, lo, hi = map(text, (*sigma, *band))
        outside = f"({self._value(step)} < {lo} ∨ {hi} < {self._value(step)})"
        if self.budgets:
            return (
                f"∃ x : Nat → K, Run x {step} ∧ {least} ≤ x 0 ∧ x 0 ≤ {greatest} ∧\n    {outside}"
            )
        chosen = "∃ σ : K," if at is None else f"let σ : K := {text(at)};"
        return f"{chosen}\n  {least} ≤ σ ∧ σ ≤ {greatest} ∧ {outside}"

    def _value(self, step: str) -> str:
        return f"x {step}" if self.budgets else f"iterate σ {step}"

    def _respelled(self, result: Result, body: str) -> Result:
        """`result`, which states `body`, about any functions `f` that agree with the steps."""
        order, formulas = self.order, [syntax.formula(row, self.odd) for row in self.rows]
        if order.rows == 1:
            step, given = "f", f"(f : K → K) (same : ∀ t, f t = {formulas[0]})"
            tactics = "  have same : ∀ t, f t = step t := same\n"
        else:
            # `( :)` makes Lean read each equation alone. Together they take cubic time.
            each = " ∧\n      ".join(f"(f {i} t = {p} :)" for i, p in enumerate(formulas))
            step, given = f"f {order.index('k')}", f"(f : Nat → K → K) (same : ∀ t,\n      {each})"
            tactics = (
                f"  have same : ∀ j < {order.rows}, ∀ t, f j t = table.getD j id t := "
                "agree table same\n"
            )
        rewrite = "  simp +contextual (disch := omega) only"
        if self.budgets:
            body = re.sub(r"Run x (\w+)", lambda run: f"({self._run(run[1], step)})", body)
            return in_own_decimals(result, f"\n    {given}", body, f"{tactics}{rewrite} [same]\n")
        ends = order.rows > 1 and order.extend is None
        steps = f"k < {order.rows}" if ends else "k"
        hypotheses = (
            f"\n    {given}\n    (path : K → Nat → K) (first : ∀ σ, path σ 0 = σ)\n"
            f"    (next : ∀ σ, ∀ {steps}, path σ (k + 1) = {step} (path σ k))"
        )
        equal = (
            "(same_orbit _ ((starts σ).trans (first σ).symm) (follows σ) n fun k _ => by\n"
            f"    {rewrite} [next, same]).symm\n"
        )
        if ends:  # the two may differ after the last row
            fact = f"have equal (σ : K) (n : Nat) (_ : n ≤ {order.rows}) : path σ n = iterate σ n"
            tactics += f"  {fact} :=\n    {equal}{rewrite} [equal]\n"
        else:
            tactics += (
                f"  obtain rfl : path = iterate := funext fun σ => funext fun n =>\n    {equal}"
            )
        return in_own_decimals(result, hypotheses, body.replace("iterate σ", "path σ"), tactics)

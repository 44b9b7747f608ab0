"""What all kinds with steps share: which row a step applies, loops, and batches for the kernel."""

from collections.abc import Iterable
from dataclasses import dataclass

from intervalns.checker import Target
from intervalns.model.exact import Interval, interval_text
from intervalns.model.messages import count
from intervalns.model.schedule import Extend
from intervalns.render.lean import syntax
from intervalns.render.lean.theorem import RUN

_ORDERS = {None: ", one a row", "repeat-last": ", repeating the last row", "cycle": ", cycling"}


@dataclass(frozen=True)
class Order:
    """How many rows a table has, and which follows the last."""

    rows: int
    extend: Extend | None

    @property
    def names(self) -> list[str]:
        return ["step"] if self.rows == 1 else [f"step{i + 1}" for i in range(self.rows)]

    @property
    def table(self) -> str:
        return "[step]" if self.rows == 1 else "table"

    def index(self, step: str) -> str:
        """Which row a step applies, as a Lean term."""
        if self.rows == 1:
            return "0"
        if self.extend == "cycle":
            return f"({step} % {self.rows})"
        return f"(min {step} {self.rows - 1})" if self.extend else step

    @property
    def function(self) -> str:
        """`index` as a function."""
        return "(fun _ => 0)" if self.rows == 1 else f"(fun k => {self.index('k')})"

    @property
    def step(self) -> str:
        """The function that step `k` applies."""
        return "step" if self.rows == 1 else f"table.getD {self.index('k')} id"

    def tabulated(self, value: str) -> list[str]:
        """The definition of `table`, if there are several rows."""
        table = f"def table : List ({value} → {value}) := {syntax.listed(self.names)}"
        return [] if self.rows == 1 else [syntax.wrapped(table)]

    def iterate(self, start: str, value: str, first: str) -> str:
        note = "" if self.rows == 1 else _ORDERS[self.extend]
        return (
            f"/-- Where `σ` is after `k` steps{note}. -/\n"
            f"def iterate (σ : {start}) : Nat → {value}\n"
            f"  | 0 => {first}\n  | k + 1 => {self.step} (iterate σ k)"
        )

    def plan(self, length: int, loop: int | None) -> str:
        return f"⟨{self.function}, {length}, {0 if loop is None else length - loop}⟩"

    def repeats(self, length: int, loop: int | None) -> str:
        """The proof of that plan's `Repeats`."""
        if loop is None or self.rows == 1:
            return "(fun _ _ => rfl)"
        same = f"{self.index(f'(k + {length - loop})')} = {self.index('k')}"
        return f"(fun k (_ : {loop} ≤ k) => show {same} by omega)"


def batches(name: str, test: str, works: Iterable[int], most: int) -> str:
    """Theorems that ever more tests pass, the last of them called `name`.

    The kernel keeps every intermediate value until a theorem ends, so each does about `most` work.
    """
    works, lines, before, total = list(works), [], "Passes.zero", 0
    for done, work in enumerate(works, 1):
        total += work
        if total >= most or done == len(works):
            this = name if done == len(works) else f"{name}Upto{done}"
            lines.append(f"theorem {this} : Passes {test} {done} := {before}.more _ {RUN}")
            before, total = this, 0
    return "\n".join(lines)


def reaching(inputs: str, sigma: Interval, target: Target) -> str:
    """A band claim in words, from just after its first word, `every`."""
    band, steps, forever = target
    when = f"from step {steps} on" if forever else f"after {count(steps, 'step')}"
    return f"{inputs} in {interval_text(sigma)} is in {interval_text(band)} {when}"

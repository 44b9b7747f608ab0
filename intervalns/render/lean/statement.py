"""The top of the file: the definitions and the claim, which are all that a reader must trust.

Every number is parsed and written anew, so no text of the certificate reaches the file.
"""

# ruff: noqa: RUF001 (the strings are Lean, with its own symbols)

from dataclasses import dataclass
from fractions import Fraction

from intervalns import checker
from intervalns.model.claims import BandClaim
from intervalns.model.errors import InputError
from intervalns.model.exact import text
from intervalns.render.lean import syntax
from intervalns.render.words import claim_text
from intervalns.sources.certificates import schedule_of

MAX_COEFFICIENTS = 5000

_OPENING = """\
/-!
# {title}

Written by `intervalns export`. Lean 4.33 checks this file alone, with no library.
The definitions down to `{last}` are the whole statement. The file ends by proving

{theorems}

for every ordered field `K`, in exact arithmetic.
-/

set_option maxRecDepth 100000
set_option maxHeartbeats 0

namespace NewtonSchulz

variable {{K : Type u}} [Lean.Grind.Field K] [LE K] [LT K]
  [Std.LawfulOrderLT K] [Std.IsLinearOrder K] [Lean.Grind.OrderedRing K]

/-- Decimals are exact: `0.25` is `25 / 10^2`. -/
local instance decimals : OfScientific K where
  ofScientific m negative e := if negative then OfNat.ofNat m / 10^e else OfNat.ofNat m * 10^e
"""

_ITERATE = """\
/-- Where `σ` is after `k` steps{note}. -/
def iterate (σ : K) : Nat → K
  | 0 => σ
  | k + 1 => {step} (iterate σ k)
"""

HOLDS = "theorem claim_holds : Claim K"
COUNTEREXAMPLE = "theorem counterexample : Counterexample K"
FAILS = "theorem claim_fails : ¬ Claim K"


@dataclass(frozen=True)
class Statement:
    """A claim and, if it is false, an input with the step at which that is outside the band."""

    claim: BandClaim
    counterexample: tuple[Fraction, int] | None

    def index(self, step: str) -> str:
        """Which row a step applies, as a Lean term."""
        schedule = self.claim.schedule
        if len(schedule.rows) == 1:
            return "0"
        if schedule.extend == "cycle":
            return f"({step} % {len(schedule.rows)})"
        return f"(min {step} {len(schedule.rows) - 1})" if schedule.extend else step

    def source(self) -> str:
        sentence = claim_text(self.claim)
        if self.counterexample:
            heading, last = f"It is false that {sentence}", "Counterexample"
            theorems = f"    {COUNTEREXAMPLE}\n    {FAILS}"
            claims = [self._claim(), self._counterexample(*self.counterexample)]
        else:
            heading, last, theorems = f"E{sentence[1:]}", "Claim", f"    {HOLDS}"
            claims = [self._claim()]
        opening = _OPENING.format(title=heading, last=last, theorems=theorems)
        return "\n".join([opening, *self._steps(), *claims])

    def _steps(self) -> list[str]:
        schedule = self.claim.schedule
        single = len(schedule.rows) == 1
        names = ["step"] if single else [f"step{i + 1}" for i in range(len(schedule.rows))]
        definitions = ""
        for name, row in zip(names, schedule.rows, strict=True):
            variable = "t" if schedule.odd or len(row) > 1 else "_"
            formula = syntax.formula(row, schedule.odd)
            definitions += syntax.wrapped(f"def {name} ({variable} : K) : K := {formula}") + "\n"
        if single:
            return [definitions, _ITERATE.format(note="", step="step")]
        table = syntax.wrapped(f"def table : List (K → K) := {syntax.listed(names)}") + "\n"
        notes = {None: "one a row", "repeat-last": "repeating the last row", "cycle": "cycling"}
        step = f"table.getD {self.index('k')} id"
        return [definitions, table, _ITERATE.format(note=f", {notes[schedule.extend]}", step=step)]

    def _claim(self) -> str:
        claim, steps = self.claim, self.claim.schedule.steps
        least, greatest, lo, hi = map(text, (*claim.sigma, *claim.band))
        when = f" ∀ k : Nat, {steps} ≤ k →" if claim.forever else ""
        value = f"iterate σ {'k' if claim.forever else steps}"
        return (
            "variable (K) in\ndef Claim : Prop :=\n"
            f"  ∀ σ : K, {least} ≤ σ → σ ≤ {greatest} →{when}\n"
            f"    {lo} ≤ {value} ∧ {value} ≤ {hi}\n"
        )

    def _counterexample(self, sigma: Fraction, steps: int) -> str:
        least, greatest, lo, hi = map(text, (*self.claim.sigma, *self.claim.band))
        value = f"iterate σ {steps}"
        return (
            "variable (K) in\ndef Counterexample : Prop :=\n"
            f"  let σ : K := {text(sigma)};\n"
            f"  {least} ≤ σ ∧ σ ≤ {greatest} ∧ ({value} < {lo} ∨ {hi} < {value})\n"
        )


def title(source: str) -> str:
    """The theorem of an exported file, in words."""
    return source.split("\n", 2)[1].removeprefix("# ")


def read_statement(stated: checker.Band, proof: checker.Chain | checker.Witness) -> Statement:
    """What a valid band certificate establishes."""
    schedule = schedule_of(stated)
    if sum(map(len, schedule.rows)) > MAX_COEFFICIENTS:
        raise InputError(f"the table is past export's limit of {MAX_COEFFICIENTS} coefficients")
    claim = BandClaim(schedule, stated.sigma, stated.target.band, stated.target.forever)
    if isinstance(proof, checker.Chain):
        return Statement(claim, None)
    return Statement(claim, (proof.sigma, max(proof.steps, schedule.steps)))

"""The claim that many counts of steps miss a band, in any arithmetic.

Its proofs use a theorem `exits`, of the checker's type `Exits`.
"""

# ruff: noqa: RUF001 (the strings are Lean, with its own symbols)

from intervalns import checker
from intervalns.model.exact import interval_text
from intervalns.render.lean.theorem import RUN


def title(claim: checker.Misses, inputs: str) -> str:
    band, steps, forever = claim.of.target
    counts = "1 or more" if claim.endless else f"1 to {steps}"
    where = f"in {interval_text(claim.of.sigma)} is outside {interval_text(band)}"
    return f"After {counts} steps, some {inputs} {where}{' then or later' if forever else ''}"


def body(claim: checker.Misses, leaves: str) -> str:
    """The statement, where `leaves` says that an input is outside the band after `n` steps."""
    _, steps, forever = claim.of.target
    count = "m" if forever else "n"
    bounded = "" if claim.endless else f" {count} ≤ {steps} →"
    later = " ∃ n : Nat, m ≤ n ∧" if forever else ""
    return f"∀ {count} : Nat, 1 ≤ {count} →{bounded}{later}\n  {leaves}"


def given(claim: checker.Misses) -> str:
    """The start of a proof of `body`."""
    first = "_" if claim.of.target.forever else "first"
    return f"fun n {first}{'' if claim.endless else ' _'} =>"


def reason(claim: checker.Misses, exits: str, length: int, loop: int | None) -> str:
    """Why step `n`, or with `forever` a later one, is outside, if the walk goes as far as `n`."""
    _, steps, forever = claim.of.target
    if forever and loop is None:
        return f"{exits}.beyond {steps} {RUN} n (.inl ‹_›)"
    if forever:
        return f"{exits}.beyond {length + 1} {RUN} n (.inr {RUN})"
    known = f".inl (show n ≤ {length} by omega)" if loop is None else f".inr {RUN}"
    return f"{exits}.every {RUN} n first ({known})"

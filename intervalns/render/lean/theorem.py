"""What each kind of certificate becomes, before it is laid out in files."""

from collections.abc import Sequence
from typing import NamedTuple

from intervalns.model.errors import InputError

RUN = "(by decide +kernel)"
"""The proof of whatever the kernel can compute."""

ARCHIMEDEAN = " (archimedean : IsArchimedean K)"


class Result(NamedTuple):
    """A public theorem. `signature` is all that stands between its name and its proof."""

    name: str
    signature: str
    proof: str


class Theorem(NamedTuple):
    """Every number is parsed and written anew, so no text of the certificate gets in here.

    `results` end with the one whose axioms are printed. `needs` names modules of
    NewtonSchulz/Checker. A theorem is `over_field` if it is about every ordered field `K`.
    """

    title: str
    statement: Sequence[str]
    hints: Sequence[str]
    results: Sequence[Result]
    corollary: Result | None
    needs: Sequence[str]
    over_field: bool = True


def proposition(name: str, body: str) -> str:
    """The definition of a statement about the field `K`."""
    return f"variable (K) in\ndef {name} : Prop :=\n  {body}"


def in_own_decimals(result: Result, hypotheses: str, body: str, tactics: str) -> Result:
    """`result` again, written with the decimals of the user's field and under more hypotheses."""
    classes = " [own : OfScientific K] [Lean.Grind.LawfulOfScientific K]"
    original = f"{result.name} (K := K)"
    if ARCHIMEDEAN in result.signature:
        hypotheses, original = f"\n   {ARCHIMEDEAN}{hypotheses}", f"{original} archimedean"
    indented = body.replace("\n", "\n  ")
    return Result(
        f"{result.name}_for",
        f"{classes}{hypotheses} :\n    {indented}",
        f"by\n  obtain rfl := decimals_eq (K := K)\n{tactics}  exact {original}",
    )


def afford(work: int, limit: int, advice: str) -> None:
    """Refuse a certificate that would keep Lean busy for more than about ten minutes."""
    if work > limit:
        raise InputError(
            f"the certificate needs {work} units of work, past export's limit of {limit}: "
            f"about ten minutes of Lean. {advice}"
        )

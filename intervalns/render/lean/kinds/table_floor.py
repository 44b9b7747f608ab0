"""The claim that no table of some degrees has a smaller delta."""

from collections.abc import Sequence
from fractions import Fraction
from math import lcm, prod

from intervalns import checker
from intervalns.model.exact import Interval, interval_text, text
from intervalns.model.messages import count
from intervalns.render.lean import syntax
from intervalns.render.lean.theorem import (
    ARCHIMEDEAN,
    RUN,
    Result,
    Theorem,
    afford,
    in_own_decimals,
    proposition,
)

MAX_WORK = 100_000_000


def weights(points: Sequence[Fraction]) -> list[Fraction]:
    """The w_i for which the sum of w_i p(x_i) is the divided difference of p(x) / x in x^2."""
    return [1 / (x * prod(x * x - y * y for y in points if y != x)) for x in points]


def at_least(rows: str, sigma: Interval, delta: Fraction) -> str:
    """That these rows come no nearer to 1 than delta."""
    value = f"applyRows {rows} σ"
    return (
        f"∀ δ : K, (∀ σ : K, {text(sigma[0])} ≤ σ → σ ≤ {text(sigma[1])} →\n"
        f"      1 - δ ≤ {value} ∧ {value} ≤ 1 + δ) →\n    {text(delta)} ≤ δ"
    )


def floor_theorem(title: str, body: str, hints: list[str], proof: str, needs: str) -> Theorem:
    holds = Result("claim_holds", f"{ARCHIMEDEAN} : Claim K", proof)
    corollary = in_own_decimals(holds, "", body, "")
    return Theorem(title, [proposition("Claim", body)], hints, [holds], corollary, [needs])


def _whole(numbers: Sequence[Fraction]) -> list[int]:
    """The same ratios, in whole numbers."""
    scale = lcm(*(x.denominator for x in numbers))
    return [int(x * scale) for x in numbers]


def _balance(terms: int, points: list[Fraction]) -> str:
    if not points:  # 0 is an input, and stays 0
        return f"⟨{terms}, 1, [(1, 0)], []⟩"
    whole = _whole(points)
    sizes = _whole([abs(w) for w in weights(list(map(Fraction, whole)))])
    pairs = [f"({w:#x}, {x:#x})" for w, x in zip(sizes, whole, strict=True)]
    return (
        f"⟨{terms}, {whole[-1]:#x}, {syntax.listed(pairs[::2])},\n    {syntax.listed(pairs[1::2])}⟩"
    )


def proved(claim: checker.TableFloor, proof: checker.Alternation) -> Theorem:
    (lo, hi), terms = claim.sigma, [(degree + 1) // 2 for degree in claim.degrees]
    work = sum(len(step) ** 3 * _whole(step)[-1].bit_length() + 20_000 for step in proof.points)
    afford(work, MAX_WORK, "Ask for fewer steps or lower degrees")
    if proof.points:
        near, far = sorted(claim.sigma, key=abs)
        least, most = _whole([abs(near), abs(far)])
        scale = far / most
    else:
        least, most, scale = 0, 1, Fraction(0)
    points = proof.points or [[] for _ in terms]
    balances = syntax.stacked(map(_balance, terms, points))
    shape = syntax.wrapped(f"∀ rows : List (List K), rows.map List.length = {terms} →")
    degrees = f"degree {claim.degrees[0]}" if len(set(terms)) == 1 else "the stated degrees"
    return floor_theorem(
        f"No table of {count(len(terms), 'odd row')} of {degrees} has delta below "
        f"{text(claim.delta)} on {interval_text((lo, hi))}",
        f"{shape}\n    {at_least('rows', claim.sigma, claim.delta)}",
        [f"noncomputable def balances : List Balance := {balances}"],
        f"\n  table_floor archimedean {syntax.interval(claim.sigma)} {syntax.num(claim.delta)}\n"
        f"    {syntax.hint(scale)} {least:#x} {most:#x} balances {RUN}",
        "TableFloor",
    )

"""Floors: no table of some degrees, or no repeated row within a cap, has a smaller delta."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, floor, lcm, prod
from typing import NamedTuple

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

MAX_TABLE_WORK = 100_000_000

BATCH_WORK = 1500
MAX_ROW_WORK = 3_000_000


def _weights(points: Sequence[Fraction]) -> list[Fraction]:
    """The w_i for which the sum of w_i p(x_i) is the divided difference of p(x) / x in x^2."""
    return [1 / (x * prod(x * x - y * y for y in points if y != x)) for x in points]


def _at_least(rows: str, sigma: Interval, delta: Fraction) -> str:
    """That these rows come no nearer to 1 than delta."""
    value = f"applyRows {rows} σ"
    return (
        f"∀ δ : K, (∀ σ : K, {text(sigma[0])} ≤ σ → σ ≤ {text(sigma[1])} →\n"
        f"      1 - δ ≤ {value} ∧ {value} ≤ 1 + δ) →\n    {text(delta)} ≤ δ"
    )


def _floor_theorem(title: str, body: str, hints: list[str], proof: str, needs: str) -> Theorem:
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
    sizes = _whole([abs(w) for w in _weights(list(map(Fraction, whole)))])
    pairs = [f"({w:#x}, {x:#x})" for w, x in zip(sizes, whole, strict=True)]
    return (
        f"⟨{terms}, {whole[-1]:#x}, {syntax.listed(pairs[::2])},\n    {syntax.listed(pairs[1::2])}⟩"
    )


def for_tables(claim: checker.TableFloor, proof: checker.Alternation) -> Theorem:
    (lo, hi), terms = claim.sigma, [(degree + 1) // 2 for degree in claim.degrees]
    work = sum(len(step) ** 3 * _whole(step)[-1].bit_length() + 20_000 for step in proof.points)
    afford(work, MAX_TABLE_WORK, "Ask for fewer steps or lower degrees")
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
    return _floor_theorem(
        f"No table of {count(len(terms), 'odd row')} of {degrees} has delta below "
        f"{text(claim.delta)} on {interval_text((lo, hi))}",
        f"{shape}\n    {_at_least('rows', claim.sigma, claim.delta)}",
        [f"noncomputable def balances : List Balance := {balances}"],
        f"\n  table_floor archimedean {syntax.interval(claim.sigma)} {syntax.num(claim.delta)}\n"
        f"    {syntax.hint(scale)} {least:#x} {most:#x} balances {RUN}",
        "TableFloor",
    )


class _Part(NamedTuple):
    """A subtree. Its `text` is the tree if it fits in a batch, and else a theorem's name."""

    text: str
    work: int

    def proof(self, box: str) -> str:
        """That the box, which is this subtree's, holds no better row."""
        if self.work > BATCH_WORK and not self.text.startswith("(.leaf"):
            return self.text
        return f"(Search.clears (box := {box}) {self.text} {RUN})"


def _cleared(proof: checker.Bisection, point_work: int) -> list[str]:
    """Theorems that ever larger boxes hold no better row. The last, `cleared`, is of `root`."""
    boxes, used, theorems = {0: "root"}, [], []
    splits: list[tuple[int, int, list[_Part]]] = []  # place, axis, and the halves read so far
    for place, item in enumerate(proof.tree):
        if splits:
            parent, axis, halves = splits[-1]
            boxes[place] = f"{'upper' if halves else 'lower'}Half box{parent} {axis}"
        if isinstance(item, int):
            splits.append((place, item, []))
            continue
        points = [floor(x * (1 << proof.bits)) for x in item if x >= 0]
        part = _Part(f"(.leaf {syntax.listed(map(hex, points))})", point_work * (len(points) + 2))
        while splits and splits[-1][2]:  # `part` is an upper half, and so completes a split
            parent, axis, [lower] = splits.pop()
            work, name = lower.work + part.work, f"cleared{parent}"
            if work > BATCH_WORK:
                both = (
                    f"{lower.proof(f'lowerHalf box{parent} {axis}')} "
                    f"{part.proof(f'upperHalf box{parent} {axis}')}"
                )
                used.append(parent)
                theorems.append(
                    f"theorem {name} : search.Clears K box{parent} := .split {axis} {both}"
                )
            else:
                name = f"(.split {axis} {lower.text} {part.text})"
            part = _Part(name, work)
        if splits:
            splits[-1][2].append(part)
    theorems.append(f"theorem cleared : search.Clears K root := {part.proof('root')}")
    definitions = (f"noncomputable def box{place} := {boxes[place]}" for place in sorted(used))
    return ["\n".join(definitions), *map(syntax.wrapped, theorems)]


def for_rows(claim: checker.RowFloor, proof: checker.Bisection) -> Theorem:
    (lo, hi), nodes, unit = claim.sigma, proof.nodes, 1 << proof.bits
    point_work = claim.steps * len(nodes) * (1 + proof.bits // 2000)
    work = point_work * sum(len(item) + 2 for item in proof.tree if isinstance(item, list))
    afford(work, MAX_ROW_WORK, "Ask for fewer steps")
    each = [_weights(nodes[: k + 1]) for k in range(len(nodes))]
    radii = [ceil(claim.cap * sum(map(abs, row)) * unit) for row in each]
    root = [f"⟨{-radius if k else 0:#x}, {-radius:#x}⟩" for k, radius in enumerate(radii)]
    shifts = [f"⟨{-ceil(x * x * unit):#x}, {floor(x * x * unit):#x}⟩" for x in nodes]
    bounds = [ceil(lo * unit), floor(hi * unit), ceil(claim.cap * unit)]
    bounds += [floor((1 - claim.delta) * unit), ceil((1 + claim.delta) * unit)]
    search = [str(proof.bits), str(claim.steps), syntax.listed(shifts), *map(hex, bounds)]
    listed = syntax.stacked(syntax.listed(map(syntax.hint, row)) for row in each)
    hints = [
        syntax.wrapped(f"noncomputable def search : Search := ⟨{', '.join(search)}⟩"),
        f"noncomputable def root : List Pair := {syntax.stacked(root)}",
        f"noncomputable def weights : List (List Num) := {listed}",
        *_cleared(proof, point_work),
    ]
    value, cap = "applyRows (.replicate k row) σ", syntax.argument(claim.cap)
    body = (
        f"∀ row : List K, row.length = {len(nodes)} →\n"
        f"    (∀ σ : K, {text(lo)} ≤ σ → σ ≤ {text(hi)} → ∀ k : Nat, 1 ≤ k → k ≤ {claim.steps} →\n"
        f"      -{cap} ≤ {value} ∧ {value} ≤ {cap}) →\n"
        f"    {_at_least(f'(.replicate {claim.steps} row)', claim.sigma, claim.delta)}"
    )
    return _floor_theorem(
        f"No odd row of degree {claim.degree} that keeps every value within {text(claim.cap)} has "
        f"delta below {text(claim.delta)} on {interval_text(claim.sigma)} after "
        + count(claim.steps, "step"),
        body,
        hints,
        f"\n  row_floor archimedean cleared {syntax.interval(claim.sigma)} {syntax.num(claim.cap)} "
        f"{syntax.num(claim.delta)}\n    {syntax.listed(map(syntax.hint, nodes))} weights {RUN}",
        "RowFloor",
    )

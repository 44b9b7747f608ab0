"""The claim that every positive input tends to 1, proved or refuted."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import accumulate, count
from math import ceil, floor, gcd

from intervalns import checker
from intervalns.checker import Link, Polynomial
from intervalns.model.exact import Interval, interval_text, text
from intervalns.render.lean import syntax
from intervalns.render.lean.chain import BATCH_WORK, WeighedLink, linked, traced, value_at, weighed
from intervalns.render.lean.reals import RealTable
from intervalns.render.lean.theorem import ARCHIMEDEAN, RUN, Result, Theorem
from intervalns.render.lean.walks import batches

_ONE = Fraction(1)
_START = "((starts (K := K) _).symm ▸ Num.point _)"


def _sentence(claim: checker.Convergence) -> str:
    return f"positive sigma in {interval_text(claim.sigma)} tends to 1"


def _body(claim: checker.Convergence) -> str:
    least, greatest = map(text, claim.sigma)
    return f"∀ σ : K, 0 < σ → {least} ≤ σ → σ ≤ {greatest} → TendsToOne (iterate σ)"


def _chord(p: Polynomial, fixed: int) -> Polynomial:
    """(p(x) - fixed) / (x - fixed), where p fixes 0 or 1."""
    terms = list(accumulate(reversed(p.terms[1:]), lambda above, c: c + fixed * above))
    return Polynomial(terms[::-1] or [0], p.denominator)


def _bounded(rows: list[Polynomial], source: Interval, links: Iterable[Link]) -> list[WeighedLink]:
    return list(weighed(checker.Table(rows, "repeat-last"), source, links))


def _slope(step: WeighedLink) -> str:
    row = tuple(checker.coefficients(step.row, False))
    return f"⟨{syntax.row_data(row, False)},\n    {step.data()}⟩"


def _slope_data(name: str, p: Polynomial, fixed: int, source: Interval, link: Link) -> str:
    return f"def {name} : Slope :=\n  {_slope(*_bounded([_chord(p, fixed)], source, [link]))}"


def _ends(table: RealTable, step: int) -> str:
    """The proof of `Chain.Ends`."""
    same = f"{table.order.index(f'({step} + k)')} = {table.order.index(str(step))}"
    return "(fun _ => rfl)" if table.order.rows == 1 else f"(fun k => show {same} by omega)"


def proved(claim: checker.Convergence, proof: checker.Approach) -> Theorem:
    table, last, rise = RealTable(claim.table, claim.odd), claim.table.rows[-1], proof.rise
    least, greatest = proof.links[-1].image
    radius, rate = max(1 - least, greatest - 1), max(map(abs, proof.contraction.image))
    hints = [_slope_data("slope", last, 1, (1 - radius, 1 + radius), proof.contraction)]
    contracts = f"(contracts archimedean _ slope {syntax.hint(radius)} {syntax.hint(rate)} {RUN})"
    start = "(orbit σ) ((starts σ).symm ▸ ⟨lo, hi⟩)"
    if rise is None:
        hints += linked(table, claim.sigma, proof.links, None).data()
        ends = _ends(table, len(proof.links))
        reason = (
            f"fun σ _ lo hi =>\n  chainValid.tends rfl {ends}\n    {contracts}\n    {RUN} {start}"
        )
    else:
        entry = len(rise.links) - 1
        top = rise.links[entry - 1].image[1] if entry else claim.sigma[1]
        repeated = RealTable(checker.Table([last], "repeat-last"), claim.odd)
        ratios = _bounded([_chord(p, 0) for p in claim.table.rows], claim.sigma, rise.ratios)
        hints += [
            *linked(table, claim.sigma, rise.links, entry).data(),
            *syntax.paged("ratios", "Slope", list(map(_slope, ratios))),
            batches("signs", "(chain.keepsSign ratios)", (r.work for r in ratios), BATCH_WORK),
            _slope_data("growth", last, 0, (Fraction(0), rise.floor), rise.growth),
            *linked(repeated, (rise.floor, top), proof.links, None).data(
                "approach", "[chain.row chain.plan.entry]"
            ),
        ]
        reason = (
            "fun σ pos lo hi =>\n"
            "  have settles : Settles K (chain.row chain.plan.entry) approach.start := fun _ =>\n"
            f"    approachValid.tends rfl (fun _ => rfl)\n      {contracts} {RUN}\n"
            f"  chainValid.tends_from_zero archimedean rfl {_ends(table, entry)}\n"
            f"    signs growth settles {RUN} {start} ((starts σ).symm ▸ pos)"
        )
    holds = Result("claim_holds", f"{ARCHIMEDEAN} : Claim K", reason)
    return table.theorem(f"Every {_sentence(claim)}", [_body(claim)], hints, ["Convergence"], holds)


def refuted(claim: checker.Convergence, proof: checker.Obstacle) -> Theorem:
    table, needs = RealTable(claim.table, claim.odd), ["Obstacles"]
    repeated = range(table.order.rows) if claim.table.extend == "cycle" else [table.order.rows - 1]
    moving = [i for i in repeated if value_at(claim.table.rows[i], _ONE) != 1]
    if isinstance(proof.evidence, checker.Trap):
        sigma, (links, loop) = proof.evidence
        hints = linked(table, (sigma, sigma), links, loop).data()
        reason = f"chainValid.trapped rfl o {_START} {RUN}"
    elif isinstance(proof.evidence, checker.Witness):
        sigma, steps, (chain, size) = *proof.evidence[:2], traced(table, proof.evidence)
        hints = [*chain.data(), chain.escape(size, steps, "⟨0.5, 1.5⟩")]
        needs.append("Escape")
        reason = (
            f"strays_of_escape <| escape.orbit (chainValid.after {_START} {steps}\n"
            f"      (Exact.allowed (c := chain) o rfl _) {RUN}) (fun k _ => .inl (o k)) {RUN}"
        )
    elif moving:
        sigma, hints, reason = claim.sigma[1], [], _not_fixed(table, moving[0])
    else:
        sigma, hints, reason = _repelling(claim, table)
        needs.append("Repelling")
    least, greatest = map(text, claim.sigma)
    body = (
        f"let σ : K := {text(sigma)};\n"
        f"  0 < σ ∧ {least} ≤ σ ∧ σ ≤ {greatest} ∧ ¬ TendsToOne (iterate σ)"
    )
    example = Result(
        "counterexample",
        " : Counterexample K",
        "\n  have o := orbit (K := K) input.value\n"
        f"  have range := (Num.point (K := K) input).inside (J := {syntax.interval(claim.sigma)})\n"
        f"    {RUN}\n  ⟨Num.lt (a := 0) (b := input) {RUN}, range.1, range.2,\n    {reason}⟩",
    )
    fails = Result(
        "claim_fails",
        " : ¬ Claim K",
        "fun claim =>\n  have ⟨pos, lo, hi, never⟩ := counterexample (K := K)\n"
        "  never (claim _ pos lo hi)",
    )
    title = f"It is false that every {_sentence(claim)}"
    hints = [f"def input : Num := {syntax.num(sigma)}", *hints]
    return table.theorem(title, [_body(claim), body], hints, needs, example, fails)


def _at_one(p: Polynomial) -> WeighedLink:
    value = value_at(p, _ONE)
    return _bounded([p], (_ONE, _ONE), [Link([], (value, value), [])])[0]


def _not_fixed(table: RealTable, row: int) -> str:
    step = f"({table.order.rows} * N + {row})"
    often = f"fun N => ⟨{step}, by omega, show {table.order.index(step)} = {row} by omega⟩"
    return f"not_fixed o {row} ({often})\n      {_at_one(table.table.rows[row]).data()} {RUN}"


def _repelling(claim: checker.Convergence, table: RealTable) -> tuple[Fraction, list[str], str]:
    """An input that never lands on 1, the hints and the proof. Repelling.lean says why."""
    (lo, hi), last = claim.sigma, table.order.rows - 1
    avoided = {10 * p.denominator * next(filter(None, reversed(p.terms))) for p in claim.table.rows}
    sigma = next(
        Fraction(top, q)
        for q in count(max(2, ceil(2 / (hi - lo))))
        for top in (floor(hi * q), floor(hi * q) - 1)
        if all(gcd(q, n) == 1 for n in (top, *avoided))
    )
    slope = f"def slope : Slope :=\n  {_slope(_at_one(_chord(claim.table.rows[-1], 1)))}"
    ends = f"(fun k _ => show {table.order.index('k')} = {last} by omega)"
    q = syntax.integer(sigma.denominator)
    return sigma, [slope], f"repelled o input (starts _) {last} {ends}\n      {q} slope {RUN}"

"""Band claims over the reals, exact or with step errors.

A chain proves one, and a witness refutes one. An inner chain shows that one is false, or that many
counts miss the band.
"""

from intervalns import checker
from intervalns.render.lean import misses as missing
from intervalns.render.lean import syntax
from intervalns.render.lean.chain import linked, traced
from intervalns.render.lean.reals import RealTable
from intervalns.render.lean.theorem import ARCHIMEDEAN, RUN, Result, Theorem
from intervalns.render.lean.walks import reaching

RealBand = checker.Band | checker.StepErrorBand

_EXITS = "(chainValid.exits archimedean room band)"
_ESCAPES = f"chainValid.escapes archimedean room escape {RUN}"


def _steps_of(claim: RealBand) -> RealTable:
    if isinstance(claim, checker.Band):
        return RealTable(claim.table, claim.odd)
    return RealTable(claim.table, True, claim.budgets)


def _band_data(claim: RealBand) -> str:
    return f"def band : Interval := {syntax.interval(claim.target.band)}"


def proved(claim: RealBand, proof: checker.Chain) -> Theorem:
    table, (_, steps, forever) = _steps_of(claim), claim.target
    body = table.reaches(claim.sigma, claim.target)
    later = " n late" if forever else ""
    if table.budgets:
        given, start = f"x lo hi{later} run", "⟨lo, hi⟩"
        allows = f"(chain.allows_budgets budgets {table.which} rfl (x := x) run)"
    else:
        given, start = f"σ lo hi{later}", "((starts σ).symm ▸ ⟨lo, hi⟩)"
        allows = "(Exact.allowed (c := chain) (orbit σ) rfl _)"
    if forever:
        reason = f"chainValid.onward {start} band {steps} {RUN} n late\n    {allows}"
    else:
        reason = (
            f"(chainValid.after {start} {steps}\n    {allows} {RUN}).inside\n    (J := band) {RUN}"
        )
    holds = Result("claim_holds", " : Claim K", f"fun {given} =>\n  {reason}")
    chain = linked(table, claim.sigma, proof.links, proof.loop)
    title = f"Every {reaching('sigma', claim.sigma, claim.target)}{table.scope}"
    needs = ["Errors" if table.budgets else "Chains"]
    return table.theorem(title, [body], [_band_data(claim), *chain.data()], needs, holds)


def refuted(claim: RealBand, witness: checker.Witness) -> Theorem:
    table, (band, steps, _) = _steps_of(claim), claim.target
    (chain, size), last = traced(table, witness), max(witness.steps, steps)
    hints, needs = [_band_data(claim)], ["Errors" if table.budgets else "Chains"]
    proof = (
        "\n  have point := Num.point (K := K) chain.start.lo\n"
        f"  have input := point.inside (J := {syntax.interval(claim.sigma)}) {RUN}\n"
    )
    if table.budgets:
        errors = syntax.listed(map(syntax.hint, witness.errors))
        hints.append(syntax.wrapped(f"def errors : List Num := {errors}"))
        hints += chain.data(widen="fun k => Interval.moved (errors.getD k 0)")
        start, allows = (
            "(x := chain.erring (K := K) errors) point",
            "(chain.allows_errors errors rfl _)",
        )
        signs = f"(chain.erring_late errors _ {RUN})"
        found = f"_, chain.erring_within errors budgets {table.which} {RUN} _,\n    "
    else:
        hints += chain.data()
        start, allows = "((starts (K := K) _).symm ▸ point)", "(Exact.allowed (c := chain) o rfl _)"
        signs, found = "(fun k _ => .inl (o k))", ""
        proof += "  have o := orbit (K := K) chain.start.lo.value\n"
    proof += f"  have reached := chainValid.after {start} {witness.steps}\n    {allows} {RUN}\n"
    if witness.steps < steps:
        hints.append(chain.escape(size, witness.steps, "band"))
        needs.append("Escape")
        outside = f"escape.orbit reached {signs} {RUN}\n      {steps} {RUN}"
    else:
        outside = f"reached.apart (J := band) {RUN}"
    proof += f"  ⟨{found}input.1, input.2, {outside}⟩"
    example = Result("counterexample", " : Counterexample K", proof)
    body = table.leaves(claim.sigma, band, str(last), witness.sigma)
    return _refutation(claim, example, body, last, hints, needs)


def _refutation(
    claim: RealBand,
    example: Result,
    body: str,
    step: int | None,
    hints: list[str],
    needs: list[str],
) -> Theorem:
    """The claim fails because of an `example` that states `body`, at a step or at some late one."""
    table, forever = _steps_of(claim), claim.target.forever
    assumes = ARCHIMEDEAN in example.signature
    source = "counterexample (K := K)" + (" archimedean" if assumes else "")
    parts = ["n", "late"] if step is None else []
    parts += ["_", "run"] if table.budgets else ["_"] if assumes else []
    when = " n late" if step is None else f" {step} {RUN}" if forever else ""
    fails = Result(
        "claim_fails",
        f"{ARCHIMEDEAN if assumes else ''} : ¬ Claim K",
        f"fun claim =>\n  have ⟨{', '.join([*parts, 'lo', 'hi', 'outside'])}⟩ := {source}\n"
        "  Interval.Misses.not_has (I := band) outside "
        f"(claim _ lo hi{when}{' run' if table.budgets else ''})",
    )
    title = f"It is false that every {reaching('sigma', claim.sigma, claim.target)}{table.scope}"
    bodies = [table.reaches(claim.sigma, claim.target), body]
    return table.theorem(title, bodies, hints, needs, example, fails)


def _hints(
    claim: RealBand, proof: checker.InnerChain, escapes: bool
) -> tuple[list[str], list[str]]:
    """The data, and the checker's modules that it needs."""
    table = _steps_of(claim)
    chain = linked(table, claim.sigma, proof.links, proof.loop)
    hints = [_band_data(claim), *chain.data(inner=True)]
    if escapes:
        (lo, hi), length = proof.links[-1].image, len(proof.links)
        room = table.budgets[min(length, len(table.budgets)) - 1] if table.budgets else 0
        hints.append(chain.escape(max(-lo, hi) + room, length, "band"))
    return hints, ["InnerErrors" if table.budgets else "InnerChains"]


def _opening(claim: RealBand) -> str:
    """`room`, and `found`, which puts the checker's finding into the statement's words."""
    table = _steps_of(claim)
    finding = "(K := K) (c := chain) (band := band) (n := n)"
    if table.budgets:
        room = f"Room.budget archimedean (budget_nonneg budgets {RUN} ({table.which} k))"
        room = f"(k : Nat) :=\n    {room}"
        found = f"budgeted {finding}\n    (budgets := budgets) (which := {table.which}) h"
    else:
        room = "(_ : Nat) := Room.none (K := K)"
        found = f"input {finding}\n    h iterate starts orbit"
    return f"\n  have room {room}\n  have found {{n}} h := Chain.Leaves.{found}"


def _later(reason: str) -> str:
    return f"({reason}).imp fun _ h => ⟨h.1, found h.2⟩"


def refuted_by_chain(claim: RealBand, proof: checker.InnerChain) -> Theorem:
    table, (band, steps, forever) = _steps_of(claim), claim.target
    escapes = proof.loop is None and len(proof.links) < steps
    if forever and not escapes:
        step, reason = None, _later(f"{_EXITS}.beyond {steps} {RUN} _ (.inl (Nat.le_refl _))")
        body = f"∃ n : Nat, {steps} ≤ n ∧ {table.leaves(claim.sigma, band, 'n')}"
    else:
        step, body = steps, table.leaves(claim.sigma, band, str(steps))
        reason = f"found ({_ESCAPES if escapes else f'{_EXITS}.after'} {steps} {RUN})"
    signature = f"{ARCHIMEDEAN} : Counterexample K"
    example = Result("counterexample", signature, f"{_opening(claim)}\n  {reason}")
    return _refutation(claim, example, body, step, *_hints(claim, proof, escapes))


def misses(claim: checker.Misses, proof: checker.InnerChain) -> Theorem:
    of, length = claim.of, len(proof.links)
    assert not isinstance(of, checker.FloatBand)
    table, (band, steps, forever) = _steps_of(of), of.target
    escapes = proof.loop is None and (claim.endless or length < steps)
    reason = missing.reason(claim, _EXITS, length, proof.loop)
    if forever and escapes:
        reason = f"⟨n + {length}, by omega, found ({_ESCAPES} _ (Nat.le_add_left ..))⟩"
    elif forever:
        reason = _later(reason)
    elif escapes:
        late = f"{_ESCAPES} n (show {length} ≤ n by omega)"
        reason = f"found <| if _ : n ≤ {length} then {reason}\n    else {late}"
    else:
        reason = f"found ({reason})"
    text = f"{missing.given(claim)}{_opening(of)}\n  {reason}"
    holds = Result("claim_holds", f"{ARCHIMEDEAN} : Claim K", text)
    body = missing.body(claim, table.leaves(of.sigma, band, "n"))
    scope = ", for some errors within the budgets" if table.budgets else ""
    hints, needs = _hints(of, proof, escapes)
    return table.theorem(missing.title(claim, "sigma") + scope, [body], hints, needs, holds)

"""What an inner chain shows: that a real band claim is false, or that many counts miss the band."""

from intervalns import checker
from intervalns.render.lean import misses as missing
from intervalns.render.lean.chain import linked
from intervalns.render.lean.kinds.bands import RealBand, band_data, refutation, steps_of
from intervalns.render.lean.theorem import ARCHIMEDEAN, RUN, Result, Theorem, proposition

_EXITS = "(chainValid.exits archimedean room band)"
_ESCAPES = f"chainValid.escapes archimedean room escape {RUN}"


def _hints(
    claim: RealBand, proof: checker.InnerChain, escapes: bool
) -> tuple[list[str], list[str]]:
    """The data, and the checker's modules that it needs."""
    table = steps_of(claim)
    chain = linked(table, claim.sigma, proof.links, proof.loop)
    hints = [*table.data(), band_data(claim), *chain.data(inner=True)]
    if escapes:
        (lo, hi), length = proof.links[-1].image, len(proof.links)
        room = table.budgets[min(length, len(table.budgets)) - 1] if table.budgets else 0
        hints.append(chain.escape(max(-lo, hi) + room, length, "band"))
    return hints, ["InnerErrors" if table.budgets else "InnerChains"]


def _opening(claim: RealBand) -> str:
    """`room`, and `found`, which puts the checker's finding into the statement's words."""
    table = steps_of(claim)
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


def refuted(claim: RealBand, proof: checker.InnerChain) -> Theorem:
    table, (band, steps, forever) = steps_of(claim), claim.target
    escapes = proof.loop is None and len(proof.links) < steps
    if forever and not escapes:
        step, reason = None, _later(f"{_EXITS}.beyond {steps} {RUN} _ (.inl (Nat.le_refl _))")
        body = f"∃ n : Nat, {steps} ≤ n ∧ {table.leaves(claim.sigma, band, 'n')}"
    else:
        step, body = steps, table.leaves(claim.sigma, band, str(steps))
        reason = f"found ({_ESCAPES if escapes else f'{_EXITS}.after'} {steps} {RUN})"
    signature = f"{ARCHIMEDEAN} : Counterexample K"
    example = Result("counterexample", signature, f"{_opening(claim)}\n  {reason}")
    return refutation(claim, example, body, step, *_hints(claim, proof, escapes))


def misses(claim: checker.Misses, proof: checker.InnerChain) -> Theorem:
    of, length = claim.of, len(proof.links)
    assert not isinstance(of, checker.FloatBand)
    table, (band, steps, forever) = steps_of(of), of.target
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
    hints, needs = _hints(of, proof, escapes)
    return Theorem(
        missing.title(claim, "sigma")
        + (", for some errors within the budgets" if table.budgets else ""),
        [*table.definitions(), proposition("Claim", body)],
        hints,
        [holds],
        table.respelled(holds, body),
        ["Spelling", *needs],
    )

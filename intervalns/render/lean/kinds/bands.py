"""Band claims over the reals, exact or with step errors: proved, or refuted by a witness."""

from intervalns import checker
from intervalns.render.lean import syntax
from intervalns.render.lean.chain import linked, traced
from intervalns.render.lean.reals import RealTable
from intervalns.render.lean.theorem import ARCHIMEDEAN, RUN, Result, Theorem, proposition
from intervalns.render.lean.walks import reaching

RealBand = checker.Band | checker.StepErrorBand


def steps_of(claim: RealBand) -> RealTable:
    if isinstance(claim, checker.Band):
        return RealTable(claim.table, claim.odd)
    return RealTable(claim.table, True, claim.budgets)


def band_data(claim: RealBand) -> str:
    return f"def band : Interval := {syntax.interval(claim.target.band)}"


def proved(claim: RealBand, proof: checker.Chain) -> Theorem:
    table, (_, steps, forever) = steps_of(claim), claim.target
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
    return Theorem(
        f"Every {reaching('sigma', claim.sigma, claim.target)}{table.scope}",
        [*table.definitions(), proposition("Claim", body)],
        [*table.data(), band_data(claim), *chain.data()],
        [holds],
        table.respelled(holds, body),
        ["Spelling", "Errors" if table.budgets else "Chains"],
    )


def refuted(claim: RealBand, witness: checker.Witness) -> Theorem:
    table, (band, steps, _) = steps_of(claim), claim.target
    (chain, size), last = traced(table, witness), max(witness.steps, steps)
    hints, needs = [*table.data(), band_data(claim)], ["Errors" if table.budgets else "Chains"]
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
    return refutation(claim, example, body, last, hints, needs)


def refutation(
    claim: RealBand,
    example: Result,
    body: str,
    step: int | None,
    hints: list[str],
    needs: list[str],
) -> Theorem:
    """The claim fails because of an `example` that states `body`, at a step or at some late one."""
    table, forever = steps_of(claim), claim.target.forever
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
    statement = proposition("Claim", table.reaches(claim.sigma, claim.target))
    return Theorem(
        f"It is false that every {reaching('sigma', claim.sigma, claim.target)}{table.scope}",
        [*table.definitions(), statement, proposition("Counterexample", body)],
        hints,
        [example, fails],
        table.respelled(example, body),
        ["Spelling", *needs],
    )

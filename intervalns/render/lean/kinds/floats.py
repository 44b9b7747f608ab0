"""Claims about diagonal matrices in floating point. Values count multiples of 2^-149 here."""

# ruff: noqa: RUF001 (the strings are Lean, with its own symbols)

from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import ceil, floor
from operator import mul

from intervalns import checker
from intervalns.model.exact import text
from intervalns.render.lean import misses as missing
from intervalns.render.lean import programs, syntax
from intervalns.render.lean.theorem import RUN, Result, Theorem, afford
from intervalns.render.lean.walks import batches, reaching

UNIT = 1 << 149
BATCH_WORK = 400
MAX_WORK = 1_500_000
STEP_WORK = 100
"""What a step costs Lean besides its values."""

_EXPONENTS = {"bf16": 254, "fp16": 30}
_SCOPE = ", on diagonal matrices in floating point"


def _theorem(
    claim: checker.FloatBand, title: str, stated: dict[str, str], hints: list[str], *results: Result
) -> Theorem:
    propositions = [f"def {name} : Prop :=\n  {body}" for name, body in stated.items()]
    statement, hints = [*programs.definitions(claim), *propositions], programs.data(claim) + hints
    return Theorem(title + _SCOPE, statement, hints, results, None, ["FloatWitnesses"], False)


def _sentence(claim: checker.FloatBand) -> str:
    return reaching(f"{claim.dtype} sigma", claim.sigma, claim.target)


def _reaches(claim: checker.FloatBand) -> str:
    least, greatest, lo, hi = map(text, claim.sigma + claim.target.band)
    _, steps, forever = claim.target
    when = f" ∀ n : Nat, {steps} ≤ n →" if forever else ""
    return (
        f"∀ σ : Rat, {claim.dtype}.Has σ → {least} ≤ σ → σ ≤ {greatest} →{when}\n"
        f"    ∃ y, iterate σ {'n' if forever else steps} = some y ∧ {lo} ≤ y ∧ y ≤ {hi}"
    )


def _leaves(claim: checker.FloatBand, step: str) -> str:
    least, greatest, lo, hi = map(text, claim.sigma + claim.target.band)
    return (
        f"{claim.dtype}.Has σ ∧ {least} ≤ σ ∧ σ ≤ {greatest} ∧\n"
        f"    ∀ y, iterate σ {step} = some y → y < {lo} ∨ {hi} < y"
    )


def _works(claim: checker.FloatBand, counts: Sequence[int]) -> list[int]:
    """The work of one value in each step, if Lean can afford so many."""
    works = [programs.work(claim.table.row(k)) for k in range(len(counts))]
    total = sum(work * count + STEP_WORK for work, count in zip(works, counts, strict=True))
    afford(total, MAX_WORK, "Certify fewer steps, or from a greater `sigma_min`")
    return works


def _sets(claim: checker.FloatBand, proof: checker.Enumeration) -> list[list[int]]:
    """The values that enter each step, and those that leave the last."""
    values = checker.float_inputs(claim.dtype, claim.sigma)
    sets = [sorted(map(int, values))]
    for step in range(len(proof.counts)):
        values = checker.float_run(claim.table.row(step), claim.flush, values)
        sets.append(sorted(map(int, values)))
    return sets


def _words(values: Sequence[int]) -> list[str]:
    """The packing that Enumeration.lean's `Values.get` undoes."""
    words = [0] * ceil(len(values) / 32)
    for i, value in enumerate(values):
        shift = max(value.bit_length() - 24, 0)
        code = shift << 25 | abs(value) >> shift << 1 | (value < 0)
        words[i // 32] |= code << 36 * (i % 32)
    return list(map(hex, words))


def proved(claim: checker.FloatBand, proof: checker.Enumeration) -> Theorem:
    works, length, order = _works(claim, proof.counts), len(proof.counts), programs.order_of(claim)
    sets, hints, before = _sets(claim, proof), [], "Fast.Enumeration.Maps.zero"
    for k, values in enumerate(sets):
        hints.append(f"noncomputable def set{k} := Fast.pack {syntax.stacked(_words(values))}")
    counted = [f"⟨{len(values)}, set{k}⟩" for k, values in enumerate(sets)]
    hints += syntax.paged("sets", "Fast.Values", counted)
    plan = order.plan(length, proof.loop)
    hints.append(f"noncomputable def chain : Fast.Enumeration := ⟨steps, {plan}, sets⟩")
    for k, (work, count) in enumerate(zip(works, proof.counts, strict=True)):
        hints.append(
            batches(f"passes{k}", f"(chain.test {k})", [work] * count, BATCH_WORK)
            + f"\ntheorem maps{k} : chain.Maps {k + 1} := {before}.succ passes{k} _ {RUN}"
        )
        before = f"maps{k}"
    least, most = ceil(claim.sigma[0] * UNIT), floor(claim.sigma[1] * UNIT)
    exponents_a_batch = 1 + 40 * BATCH_WORK // len(sets[0])
    hints += [
        f"noncomputable def covers := (chain.set 0).covers {claim.dtype} {least:#x} {most:#x}",
        batches("covered", "covers", [1] * _EXPONENTS[claim.dtype], exponents_a_batch),
    ]
    lo, hi = map(syntax.argument, claim.target.band)
    _, steps, forever = claim.target
    reason = (
        f"fun σ has lo hi{' n late' if forever else ''} =>\n"
        f"  have start := Fast.Values.inputs covered {RUN} has lo hi\n"
        f"  have walk := {before}.walk {order.repeats(length, proof.loop)}\n"
        "    (orbit σ) ((starts σ).symm ▸ start)\n"
    )
    if forever:
        reason += (
            f"  have ⟨_, reached, inside⟩ := walk.onward {steps}\n"
            f"    (test := fun i => (chain.set i).inside {lo} {hi}) {RUN} n late (.inr {RUN})\n"
            "  reached.inside inside"
        )
    else:
        reason += f"  (walk.after {steps} {RUN}).inside {RUN}"
    holds = Result("claim_holds", " : Claim", reason)
    theorem = _theorem(claim, f"Every {_sentence(claim)}", {"Claim": _reaches(claim)}, hints, holds)
    return theorem._replace(needs=["Enumeration"])


def _after(claim: checker.FloatBand, step: int, value: int | float) -> int | float:
    [result] = checker.float_run(claim.table.row(step), claim.flush, {value})
    return result


def refuted(claim: checker.FloatBand, witness: checker.FloatWitness) -> Theorem:
    start, sigma = int(witness.sigma * UNIT), syntax.argument(witness.sigma)
    value: int | float = start
    lines = [
        f"theorem after0 : iterate {sigma} 0 = (some {start:#x}).map Fast.val :=\n"
        f"  (starts _).trans {RUN}"
    ]
    before, total = 0, 0
    for step, work in enumerate(_works(claim, [1] * witness.steps), 1):
        value, total = _after(claim, step - 1, value), total + work
        if total >= BATCH_WORK or step == witness.steps:
            known = programs.known(value)
            lines.append(
                f"theorem after{step} : iterate {sigma} {step} = Option.map Fast.val {known} :=\n"
                f"  (orbit _).advance after{before} _ _ {RUN}"
            )
            before, total = step, 0
    example = Result(
        "counterexample",
        " : Counterexample",
        f"\n  ⟨Fast.isInput_sound _ {start:#x} {RUN}, {RUN},\n"
        f"    {RUN}, Fast.outside after{before} {RUN}⟩",
    )
    when = f" {witness.steps} {RUN}" if claim.target.forever else ""
    fails = Result(
        "claim_fails",
        " : ¬ Claim",
        "fun claim =>\n  have ⟨has, lo, hi, outside⟩ := counterexample\n"
        f"  have ⟨y, value, above, below⟩ := claim _ has lo hi{when}\n"
        "  (outside y value).elim (Rat.not_lt.mpr above) (Rat.not_lt.mpr below)",
    )
    stated = {
        "Claim": _reaches(claim),
        "Counterexample": f"let σ : Rat := {sigma};\n  {_leaves(claim, str(witness.steps))}",
    }
    title = f"It is false that every {_sentence(claim)}"
    return _theorem(claim, title, stated, lines, example, fails)


def _trail(claim: checker.FloatBand, proof: checker.Enumeration) -> list[set[int]]:
    """For each step, a value outside the band if there is one, and those that lead to the rest."""
    sets, (lo, hi), length = _sets(claim, proof), claim.target.band, len(proof.counts)
    sources = [{_after(claim, k, x): x for x in values} for k, values in enumerate(sets[:-1])]
    kept: list[set[int]] = [set() for _ in sets]
    wanted = []
    for k, values in enumerate(sets):
        wanted += [(k, x) for x in (values[0], values[-1]) if not lo <= Fraction(x, UNIT) <= hi][:1]
    while wanted:
        k, value = wanted.pop()
        if value not in kept[k]:
            kept[k].add(value)
            if k:
                wanted.append((k - 1, sources[k - 1][value]))
            if proof.loop is not None and k in (proof.loop, length):
                wanted.append((proof.loop + length - k, value))
    return kept


def _listed(values: Iterable[int]) -> str:
    return syntax.listed(map(hex, sorted(values)))


def misses(claim: checker.Misses, proof: checker.Enumeration) -> Theorem:
    of, length = claim.of, len(proof.counts)
    assert isinstance(of, checker.FloatBand)
    kept, order = _trail(of, proof), programs.order_of(of)
    works = _works(of, [len(values) * (1 + len(values) // 100) for values in kept[:-1]])
    ends = " ".join(map(syntax.argument, of.sigma + of.target.band))
    hints = [
        *syntax.paged("sets", "(List Int)", list(map(_listed, kept))),
        f"noncomputable def trail : Fast.Trail := ⟨steps, {order.plan(length, proof.loop)}, sets⟩",
        batches("passes", "trail.test", map(mul, works, map(len, kept)), BATCH_WORK),
    ]
    holds = Result(
        "claim_holds",
        " : Claim",
        f"{missing.given(claim)}\n"
        f"  have exits := trail.exits {of.dtype} iterate starts orbit passes\n"
        f"    {order.repeats(length, proof.loop)} {ends} {RUN}\n"
        f"  {missing.reason(claim, 'exits', length, proof.loop)}",
    )
    stated = {"Claim": missing.body(claim, f"∃ σ : Rat, {_leaves(of, 'n')}")}
    return _theorem(of, missing.title(claim, f"{of.dtype} sigma"), stated, hints, holds)

"""The rest of the file: the checker, the chain as data, the kernel's runs, and the theorems."""

from collections.abc import Iterator
from importlib.resources import files
from math import floor, isqrt

from intervalns.checker import cofactors
from intervalns.render.lean import syntax
from intervalns.render.lean.chain import Chain, Step
from intervalns.render.lean.statement import COUNTEREXAMPLE, FAILS, HOLDS, Statement

BATCH_WORK = 3000
"""The kernel keeps every intermediate value until a theorem ends, so each does about this much."""

_RUN = "(by decide +kernel)"


def proof(statement: Statement, chain: Chain) -> str:
    """Everything after the statement."""
    parts = [
        _fixed("prelude.lean"),
        *([_fixed("escape.lean")] if _escapes(statement, chain) else []),
        "/-! ## The certificate -/",
        "-- Run the kernel on one batch at a time.\nset_option Elab.async false",
        "namespace Checker",
        *_data(statement, chain),
        "\n".join(_batches(chain)),
        _orbit(statement),
        *_loop(statement, chain),
        "end Checker\n\n/-! ## The theorem -/\n\nopen Checker",
        "-- If the statement is edited to another step, fail at once instead of unfolding.\n"
        "attribute [local irreducible] iterate",
        *(_refuted if statement.counterexample else _proved)(statement, chain),
    ]
    return "\n\n".join(parts) + "\n"


def _fixed(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8").rstrip()


def _escapes(statement: Statement, chain: Chain) -> bool:
    """Whether the certificate stops following its witness before the step that the claim names."""
    return chain.length < statement.claim.schedule.steps


def _data(statement: Statement, chain: Chain) -> Iterator[str]:
    schedule = statement.claim.schedule
    rows = (syntax.row_data(row, schedule.odd) for row in schedule.rows)
    yield f"noncomputable def rows : List Row := {syntax.stacked(rows)}"
    page, pages = max(32, isqrt(len(chain.steps))), []
    for first in range(0, len(chain.steps), page):
        pages.append(f"links{first}")
        links = syntax.stacked(map(_link, chain.steps[first : first + page]))
        yield f"noncomputable def {pages[-1]} : List Link := {links}"
    index = "_ => 0" if len(schedule.rows) == 1 else f"k => {statement.index('k')}"
    fields = f"rows, fun {index}, {syntax.interval(chain.start)}, {page}, {syntax.listed(pages)}"
    yield syntax.wrapped(f"noncomputable def chain : Chain := ⟨{fields}⟩")
    yield f"def band : Interval := {syntax.interval(statement.claim.band)}"


def _link(step: Step) -> str:
    cuts, image, roots = step.link
    squares = []
    for root, rest in zip(roots, cofactors(step.row, step.link) if roots else (), strict=True):
        lists = (syntax.listed(map(syntax.integer, p.terms)) for p in (root, rest))
        squares.append(f"⟨{', '.join(lists)}, {syntax.integer(rest.denominator)}⟩")
    tie = f"some ({', '.join(squares)})" if squares else "none"
    return (
        f"⟨{syntax.listed(map(syntax.hint, cuts))}, ⟨{', '.join(map(syntax.hint, image))}⟩, {tie}⟩"
    )


def _batches(chain: Chain) -> Iterator[str]:
    """Theorems that ever more links hold, the last of them named `holds`."""
    before, work = "Chain.empty", 0
    for count, step in enumerate(chain.steps, 1):
        work += step.work
        if work >= BATCH_WORK or count == len(chain.steps):
            name = "holds" if count == len(chain.steps) else f"holds{count}"
            yield f"theorem {name} : chain.Holds {count} := {before}.more _ {_RUN}"
            before, work = name, 0


def _orbit(statement: Statement) -> str:
    table = "[step]" if len(statement.claim.schedule.rows) == 1 else "table"
    return (
        "theorem orbit {σ : K} (h : chain.start.Has σ) : chain.Orbit (iterate σ) :=\n"
        f"  Chain.orbit {table} rfl (fun _ => rfl) h"
    )


def _loop(statement: Statement, chain: Chain) -> Iterator[str]:
    if chain.loop is not None:
        period = len(chain.steps) - chain.loop
        repeats = f"{statement.index(f'(k + {period})')} = {statement.index('k')}"
        yield (
            f"theorem loop : chain.Loop {chain.loop} {period} :=\n"
            f"  ⟨holds, fun {_by_omega(repeats)}, by decide +kernel⟩"
        )


def _by_omega(fact: str) -> str:
    return f"k _ => show {fact} by omega"


def _located(chain: Chain) -> str:
    """Why the orbit `o` is in one of the chain's intervals after its length."""
    rule = "reaches holds" if chain.length <= len(chain.steps) else "returns loop"
    return f"(o.{rule} {chain.length} {_RUN})"


def _proved(statement: Statement, chain: Chain) -> Iterator[str]:
    if statement.claim.forever:
        reason = f"o.stays loop band {chain.length} {_RUN}"
    else:
        reason = f"{_located(chain)}.inside (J := band) {_RUN}"
    yield f"{HOLDS} := fun _ lo hi =>\n  have o := orbit ⟨lo, hi⟩\n  {reason}"
    yield "#print axioms claim_holds"


def _refuted(statement: Statement, chain: Chain) -> Iterator[str]:
    claim, schedule = statement.claim, statement.claim.schedule
    if _escapes(statement, chain):
        radius = syntax.integer(floor(min(map(abs, chain.interval(chain.length)))))
        first = min(chain.length, schedule.repeats_from)
        later = _by_omega(f"{first} ≤ {statement.index('k')}")
        reason = (
            f"o.escapes {_located(chain)} band {schedule.steps}\n"
            f"    {radius} {first} (fun {later}) {_RUN}"
        )
    else:
        reason = f"{_located(chain)}.apart (J := band) {_RUN}"
    yield (
        f"{COUNTEREXAMPLE} :=\n"
        "  have start := Num.point (K := K) chain.start.lo\n"
        f"  have input := start.inside (J := {syntax.interval(claim.sigma)}) {_RUN}\n"
        "  have o := orbit start\n"
        f"  ⟨input.1, input.2, {reason}⟩"
    )
    when = f" {max(chain.length, schedule.steps)} {_RUN}" if claim.forever else ""
    yield (
        f"{FAILS} := fun claim =>\n"
        "  have ⟨lo, hi, outside⟩ := counterexample (K := K)\n"
        f"  Interval.Misses.not_has (I := band) outside (claim _ lo hi{when})"
    )
    yield "#print axioms claim_fails"

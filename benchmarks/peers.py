"""intervalns beside other provers, each tuned as well as we know how."""

import json
import random
import sys
import timeit
from collections.abc import Callable
from decimal import Decimal, localcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from measure import INTERVALNS, Run, cell, header, row, run

Rows = list[list[str]]
MUON = ["3.4445", "-4.775", "2.0315"]


class Claim(NamedTuple):
    steps: int
    sigma_min: str
    delta: str

    @property
    def bits(self) -> int:
        return 53 if len(self.delta) < 10 else 140

    @property
    def band(self) -> tuple[Decimal, Decimal]:
        with localcontext(prec=50):
            return 1 - Decimal(self.delta), 1 + Decimal(self.delta)


CLAIMS = {
    "5 steps from 0.01, δ = 0.32": Claim(5, "0.01", "0.32"),
    "δ within 1e-30 of the least": Claim(5, "0.01", "0.318168537822815287759396172856"),
    "10 steps from 0.001": Claim(10, "0.001", "0.32"),
}

# The expert's method: the values at the ends and at the zeros of the derivative, step by step.
EXPERT = """verbosity = 0!; prec = {bits}!; diam = 1b-{half}!;
procedure step(p, zeros, r) {{ var z, v, a, b;
  v = evaluate(p, [inf(r); inf(r)]); a = inf(v); b = sup(v);
  for z in [sup(r); sup(r)] .: zeros do if sup(z) >= inf(r) && inf(z) <= sup(r) then {{
    v = evaluate(p, z); a = min(a, inf(v)); b = max(b, sup(v)); }};
  return [a; b]; }};
"""


def _expanded(coefficients: list[str]) -> str:
    """The form on which Sollya finds zeros fastest."""
    return "{} * x + {} * x^3 + {} * x^5".format(*coefficients)


def _squared(x: str = "x", square: str = "{0}^2") -> str:
    """Muon's polynomial with the square completed: far tighter in interval arithmetic."""
    shifted = f"({square.format(x)} - 4775/4063)"
    return f"{x} * (2.0315 * {square.format(shifted)} + (3.4445 - 4.775 * 4.775 / 8.126))"


def _written(name: str, text: str) -> str:
    Path(name).write_text(text)
    return name


def _true(result: Run, claims: int = 1) -> Run:
    if result.output and result.output.split() != ["true"] * claims:
        raise SystemExit(f"a true claim was not proved: {result.output[:200]}")
    return result


def _sollya(script: str, claims: int = 1) -> Run:
    return _true(run(["sollya", _written("claim.sollya", script + "quit;\n")], spend=4), claims)


def ours(claim: Claim) -> Run:
    options = f"--steps {claim.steps} --sigma-min {claim.sigma_min} --delta {claim.delta}"
    return run([INTERVALNS, "certify", *options.split()])


def sollya_as_stated(claim: Claim) -> Run:
    # Without abs() between the steps, Sollya expands the composition and does not finish.
    return _sollya(
        f"verbosity = 0!; autosimplify = off!; taylorrecursions = 0!; prec = {claim.bits}!;\n"
        f"hopitalrecursions = 0!; diam = 1b-{claim.bits - 13}!; p = {_squared()}; f = p;\n"
        + "f = p(abs(f));\n" * (claim.steps - 1)
        + f"checkinfnorm(f - 1, [{claim.sigma_min}; 1], {claim.delta});\n"
    )


def sollya_by_an_expert(claim: Claim) -> Run:
    bits = max(80, 2 * claim.bits - 40)
    return _sollya(
        EXPERT.format(bits=bits, half=bits // 2)
        + f"p = {_expanded(MUON)}; zeros = findzeros(diff(p), [0; 2]);\n"
        + f"r = [{claim.sigma_min}; 1];\n"
        + f"for k from 1 to {claim.steps} do r = step(p, zeros, r);\n"
        + "inf(r) >= {} && sup(r) <= {};\n".format(*claim.band)
    )


def gappa(claim: Claim) -> Run:
    last = f"x{claim.steps}"
    script = "".join(
        f"x{k + 1} = {_squared(f'x{k}', '({0} * {0})')};\n" for k in range(claim.steps)
    )
    script += (
        f"{{ x0 in [{claim.sigma_min}, 1] -> {last} in [{claim.band[0]}, {claim.band[1]}] }}\n"
    )
    script += f"{last} $ x0;\n"
    precision = f"-Eprecision={claim.bits + 7}"
    return run(["gappa", precision, _written("claim.gappa", script)])


def coq_interval(claim: Claim) -> Run:
    precision = "" if claim.bits == 53 else f", i_prec {claim.bits}"
    script = (
        "Require Import Reals. From Interval Require Import Tactic. Open Scope R_scope.\n"
        f"Definition p x := {_squared()}.\n"
        f"Goal forall x, {claim.sigma_min} <= x <= 1 ->\n"
        f"  Rabs ({'p (' * claim.steps}x{')' * claim.steps} - 1) <= {claim.delta}.\n"
        f"intros x H. unfold p. interval with (i_bisect x, i_autodiff x, i_depth 90{precision}).\n"
        "Qed.\n"
    )
    return run(["coqc", _written("Claim.v", script)])


def _arb(method: str, claim: Claim) -> Run:
    script = Path(__file__).with_name("arb_bisection.py")
    return _true(run([sys.executable, *map(str, (script, method, *claim, claim.bits))]))


def one_claim() -> None:
    peers = {
        "Sollya, as stated": sollya_as_stated,
        "Gappa, as stated": gappa,
        "CoqInterval, as stated": coq_interval,
        "Arb, plain bisection of σ": lambda claim: _arb("plain", claim),
        "Arb, mean-value bisection of σ": lambda claim: _arb("mean-value", claim),
        "Sollya, split into steps by an expert": sollya_by_an_expert,
    }
    # A shared machine's speed drifts, so the short runs are repeated between the long ones.
    floors, rounds, results = [], [], {}
    for name, peer in peers.items():
        floors.append(run([sys.executable, "-c", "import click, flint"]))
        rounds.append([ours(claim) for claim in CLAIMS.values()])
        results[name] = [peer(claim) for claim in CLAIMS.values()]
    base = [min(runs) for runs in zip(*rounds, strict=True)]
    header("One claim, whole process", *CLAIMS)
    row("intervalns, checked and written", *map(cell, base))
    row('`python -c "import click, flint"`', *(cell(min(floors), mine) for mine in base))
    for name, runs in results.items():
        row(name, *map(cell, runs, base))


def tables(count: int, length: int = 5) -> list[Rows]:
    """Different tables, each Muon's triple with every number moved by up to 0.1%."""
    rng = random.Random(count)
    return [
        [[f"{float(c) * rng.uniform(0.999, 1.001):.6f}" for c in MUON] for _ in range(length)]
        for _ in range(count)
    ]


def _in_library(claims: list[Rows], options: str) -> Run:
    """The time is of the calls alone, and the memory of the whole process."""
    script = (
        "import json, timeit; from intervalns import certify\n"
        "claims = json.load(open('tables.json'))\n"
        f"def job(): assert all(certify(t, {options}).verdict == 'proved' for t in claims)\n"
        "print(min(timeit.repeat(job, 'gc.enable()', number=1, repeat=7)))"
    )
    _written("tables.json", json.dumps(claims))
    result = run([sys.executable, "-c", script], spend=0)
    return result._replace(seconds=float(result.output))


def many_claims() -> None:
    start = _sollya(EXPERT.format(bits=80, half=40), 0).seconds
    header("Without start-up", "intervalns, checked", "The expert's Sollya script")
    claims = tables(200)
    script = EXPERT.format(bits=80, half=40)
    for table in claims:
        script += "r = [0.01; 1];\n"
        for coefficients in table:
            script += f"p = {_expanded(coefficients)}; r = step(p, findzeros(diff(p), r), r);\n"
        script += "inf(r) >= 0.65 && sup(r) <= 1.35;\n"
    races = {
        "200 different five-row tables": lambda: (
            _in_library(claims, "sigma_min='0.01', delta='0.35'"),
            _sollya(script, len(claims)),
        ),
        "10,000 steps of one row": lambda: (
            _in_library([[MUON]], "sigma_min='0.001', delta='0.32', steps=10_000"),
            sollya_by_an_expert(Claim(10_000, "0.001", "0.32")),
        ),
    }
    for name, race in races.items():
        mine, theirs = map(min, zip(*(race() for _ in range(5)), strict=True))
        row(name, cell(mine), cell(theirs._replace(seconds=theirs.seconds - start), mine))
    _where_the_time_goes(claims)


def _where_the_time_goes(claims: list[Rows]) -> None:
    """The parts of one checked claim, each timed on its own, as shares of the whole."""
    from intervalns import certify, checker, load_schedule
    from intervalns.gate import claim_fields
    from intervalns.search.reals.chain import Chain

    def timed(work: Callable[[Any], object], items: list[Any]) -> float:
        return min(
            timeit.repeat(lambda: list(map(work, items)), "gc.enable()", number=1, repeat=15)
        )

    decide = partial(certify, sigma_min="0.01", delta="0.35")
    decisions = list(map(decide, claims))
    texts = [decision.certificate.text for decision in decisions]
    chains = [Chain(decision.claim, 16).walk() for decision in decisions]
    parsing = timed(checker.parse, texts)
    parts = {
        "Reading the table exactly": timed(load_schedule, claims),
        "The search, in Arb and FLINT": timed(lambda each: Chain(each.claim, 16).walk(), decisions),
        "Writing its numbers": timed(lambda each: (claim_fields(each.claim), each.proof()), chains),
        "The checker: reading them back": parsing,
        "The checker: the rules": timed(checker.verify, texts) - parsing,
    }
    whole = timed(decide, claims)
    parts["Options, JSON and the result"] = whole - sum(parts.values())
    header("Part of a five-row claim", "Microseconds", "Share")
    for name, seconds in parts.items():
        row(name, f"{seconds / len(claims) * 1e6:.0f}", f"{seconds / whole:.0%}")

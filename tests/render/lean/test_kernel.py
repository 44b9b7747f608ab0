"""Lean accepts what `export` writes for every kind of certificate, and rejects it if falsified."""

import json
import random
import re
from fractions import Fraction

import pytest
from documents import band_claim, budgets, link, proof, refutation, witness
from support import DATA

from intervalns import certify, checker, converge, solve
from intervalns.search.optimality import inner, rows, tables

pytestmark = pytest.mark.slow

POLYNOMIALS = {
    entry["name"]: ",".join(entry["coefficients"])
    for entry in json.loads((DATA / "polynomials.json").read_text())
}

MUON = {"sigma_min": "0.002", "delta": "0.32"}
FOREVER = {"sigma_min": "1e-3", "band": ("0.68", "1.14"), "forever": True}
ESCAPE = {"sigma_min": "0.01", "sigma_max": "1.3", "delta": "0.5", "steps": 1000}
TABLE = {"coeffs": "3.4445,-4.775,2.0315;3/2,-1/2;35/16,-35/16,21/16,-5/16", "sigma_min": "0.1"}
CYCLE = {**TABLE, "extend": "cycle", "steps": 9998}

PROVED = {
    "table": {**TABLE, "delta": "0.5"},
    "safety": {"schedule": "quintic", "safety": "1.01", "sigma_min": "1/3", "delta": "0.1"},
    "loop": {**MUON, "steps": 10_000},
    "forever": {**FOREVER, "steps": 7},
    "forever_before_the_loop": {**MUON, "forever": True},
    "cycle": {**CYCLE, "delta": "0.5"},
    "cycle_forever": {**CYCLE, "delta": "0.5", "forever": True},
    "repeat_last": {**CYCLE, "extend": "repeat-last", "delta": "1e-9"},
    "two_pages": {"coeffs": "1.01", "steps": 40, "sigma_min": "0.5", "band": (0, 2)},
    "point": {"poly": "1/3,-1", "sigma_min": "-1/7", "sigma_max": "-1/7", "band": ["10/21"] * 2},
    "constant": {"poly": "0", "sigma_min": "-1e400", "band": (0, 0)},
    "trailing_zero": {"coeffs": "1.5,-0.5,0", "sigma_min": "1e-400", "band": (0, 1)},
    "rational_tie": {"poly": "0,1,-1", "sigma_min": 0, "band": (0, "1/4")},
    "squares": {"poly": POLYNOMIALS["chebyshev_t20"], "sigma_min": -1, "band": (-1, 1)},
    "fraction_squares": {"poly": "1.1,0,-1,0,1/4", "sigma_min": -2, "band": ("0.1", "1.1")},
    "degree_120": {
        "poly": POLYNOMIALS["pvs_degree_120"],
        "sigma_min": 0,
        "sigma_max": 3,
        "band": (0, "1e58"),
    },
}
REFUTED = {
    "chaotic": {"sigma_min": "0.002", "delta": "0.3", "steps": 40},
    "fixed_witness": {"schedule": "cubic", "sigma_min": 0, "delta": "0.5", "steps": 1000},
    "cycling_witness": {**CYCLE, "coeffs": "2;1/2", "steps": 101, "sigma_min": 1, "band": (0, 1)},
    "not_forever": {**FOREVER, "steps": 6},
    "not_forever_later": {
        "coeffs": "2",
        "steps": 1,
        "sigma_min": 1,
        "band": (0, 99),
        "forever": True,
    },
    "escape_forever": {**ESCAPE, "forever": True},
    "escape_cycle": {**CYCLE, "sigma_max": 3, "delta": "0.5"},
    "escape_last": {**CYCLE, "extend": "repeat-last", "sigma_max": 3, "delta": "0.5"},
    "escape_table": {**ESCAPE, "coeffs": ";".join(["1,-2,3,0"] * 9), "steps": 9, "sigma_max": 9},
    "escape_down": {"poly": "0,0,-1", "steps": 99, "sigma_min": -2, "band": (-1, 1)},
    "negative": {"poly": POLYNOMIALS["pvs_shallow_dip"], "sigma_min": -1, "band": (0, 2)},
}


CONVERGENCE = {
    "from_zero": {"schedule": "quintic"},
    "from_above_zero": {"schedule": "cubic", "sigma_min": "0.01"},
    "table": {"coeffs": "2,-1.2;1.5,-0.5", "extend": "repeat-last"},
    "not_fixed": {},
    "not_fixed_in_a_cycle": {"coeffs": "1.5,-0.5;2,-1.2", "extend": "cycle"},
    "repelling": {"coeffs": "2.5,-1.5"},
    "escapes": {"schedule": "cubic", "sigma_max": 3},
    "trapped": {"schedule": "cubic", "sigma_max": 2},
}
STEP_ERRORS = {
    "one_budget": {**MUON, "delta": "0.4", "step_error": "1e-4"},
    "forever": {**FOREVER, "steps": 8, "band": ("0.6", "1.2"), "step_error": "1e-4"},
    "a_budget_a_step": {**TABLE, "delta": "0.6", "step_error": ["1e-3", "0", "1/300"]},
    "refuted": {**MUON, "step_error": "0.003"},
    "refuted_table": {**TABLE, "delta": "0.1", "step_error": ["1e-3", "0", "1/300"]},
    "escape": {**ESCAPE, "step_error": "1e-3"},
}
NARROW = {"sigma_min": "0.97", "delta": "0.4", "dtype": "bf16"}
FLOATS = {
    "fused": NARROW,
    "gpu": {**NARROW, "kernel": "fused-gpu"},
    "optax": {**NARROW, "kernel": "optax"},
    "fp16": {**NARROW, "sigma_min": "0.995", "dtype": "fp16", "kernel": "unfused"},
    "forever": {**NARROW, "schedule": "cubic", "forever": True},
    "table": {**NARROW, **TABLE, "sigma_min": "0.97"},
    "subnormal": {**NARROW, "sigma_min": 0, "sigma_max": "3e-7", "dtype": "fp16", "delta": 1},
    "refuted": {**NARROW, "delta": "0.1"},
    "overflow": {**NARROW, "sigma_max": 2, "steps": 30},
    "refuted_later": {**NARROW, "coeffs": "1.25", "steps": 1, "forever": True},
}
MISSES = {
    "loop": {"sigma_min": "0.1", "delta": "0.3"},
    "forever": {"sigma_min": "0.1", "delta": "0.3", "forever": True},
    "escape": {"sigma_min": "0.1", "sigma_max": 2, "delta": "0.3"},
    "step_error": {"sigma_min": "0.1", "delta": "0.3", "step_error": "1e-3"},
    "floats": {"sigma_min": "0.9", "delta": "0.1", "dtype": "bf16"},
}


def decided(claim, verdict=None):
    decision = certify(**claim)
    assert decision.verdict == (verdict or decision.verdict)
    return decision.certificate.text


def each(make, cases):
    return {name: make(case) for name, case in cases.items()}


def table_floor(degrees, lo, hi=1):
    return tables.floor(degrees, (Fraction(lo), Fraction(hi))).certificate.text


def row_floor(degree, steps):
    return rows.floor(degree, steps, (Fraction(1, 2), Fraction(1))).certificate.text


def inner_chain(claim):
    return inner.refutation(certify(**claim).claim).text


def misses(options):
    return solve("steps", **options).misses.text


def every_operation():
    """A program with every operation. The checker says what it makes of 3/4."""
    program = [
        ["cast", "fp16", "c0"],
        ["divide", "fp32", "x", "c1"],
        ["subtract", "fp16", "t1", "t0"],
        ["multiply", "bf16", "c2", "c2"],
        ["add", "fp32", "t2", "t3"],
        ["addmm-gpu", "fp32", "c1", "t4", "c0", "t2", "x"],
        ["addmm", "fp32", "c3", "t5", "1", "t5", "t4"],
    ]
    arithmetic = {"kind": "diagonal-float", "dtype": "bf16", "flush": True, "programs": [program]}
    claim = band_claim("0.3 -7 1e-20 0", "3/4 3/4", "9 9", arithmetic=arithmetic)
    del claim["powers"]
    hints = {"sigma": "3/4", "steps": 1, "value": "0"}
    document = {"format": 2, "verdict": "refuted", "claim": claim, "proof": hints}
    stage = checker.parse(json.dumps(document)).claim.table.rows[0]
    [value] = checker.float_run(stage, True, {3 << 147})
    hints["value"] = str(Fraction(value, 1 << 149))
    return json.dumps(document)


def signs():
    """Steps with errors whose exact values are negative, or straddle 0."""
    errs = refutation("-1", "1 1", "0 1", witness("1", "1.5 1.5", errors="-0.5"), **budgets("0.5"))
    holds = proof("1 -4", "0 1", "0 3.5", link("-3 1", "1/2"), **budgets("0.5"))
    return {"negative": json.dumps(errs), "straddling": json.dumps(holds)}


def random_claims(seed, count):
    """Claims on random polynomials, half of them with exactly the band that was reached."""
    rng = random.Random(seed)

    def number():
        return Fraction(rng.randint(-12, 12), rng.choice([1, 3, 7, 10, 16]))

    def row():
        return ",".join(str(number() / 4) for _ in range(rng.randint(1, 4)))

    for _ in range(count):
        table = {"coeffs": f"{row()};{row()}", "extend": rng.choice(["cycle", "repeat-last"])}
        lo, hi = sorted([number() / 4, number() / 4])
        claim = rng.choice([table, {"poly": row()}]) | {"sigma_min": lo, "sigma_max": hi}
        claim |= {"steps": rng.choice([1, 3, 12]), "band": sorted([number(), number()])}
        reached = certify(**claim).reached
        yield claim | {"band": reached} if reached and rng.random() < 0.5 else claim


KINDS = {
    "proved": lambda: each(lambda claim: decided(claim, "proved"), PROVED),
    "refuted": lambda: each(lambda claim: decided(claim, "refuted"), REFUTED),
    "random": lambda: {f"case{i}": decided(c) for i, c in enumerate(random_claims(0, 12))},
    "convergence": lambda: each(lambda case: converge(**case).certificate.text, CONVERGENCE),
    "step errors": lambda: each(decided, STEP_ERRORS) | signs(),
    "floats": lambda: each(decided, FLOATS) | {"operations": every_operation()},
    "misses": lambda: each(misses, MISSES),
    "inner chains": lambda: {
        "loop": inner_chain({**REFUTED["chaotic"], "steps": 5000}),
        "forever": inner_chain(REFUTED["not_forever"]),
        "escape": inner_chain(ESCAPE),
        "step_error": inner_chain(STEP_ERRORS["refuted_table"]),
    },
    "floors": lambda: {
        "mixed": table_floor((1, 3, 7, 5), "0.01"),
        "from_zero": table_floor((5, 5), 0),
        "negative": table_floor((3,), -2, -1),
        "cubic": row_floor(3, 2),
        "quintic": row_floor(5, 1),
    },
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_certificate_is_accepted(project, kind):
    texts = KINDS[kind]()
    modules = [project.module(f"T{name}", text) for name, text in texts.items()]
    proved = {name: json.loads(text)["verdict"] == "proved" for name, text in texts.items()}
    names = [f"T{name}.claim_{'holds' if holds else 'fails'}" for name, holds in proved.items()]
    assert project.judged(project.together(modules)) == (dict.fromkeys(names, True), "")


def test_the_cases_cover_every_reason_for_not_converging():
    proofs = [json.loads(text)["proof"] for text in KINDS["convergence"]().values()]
    reasons = {"not-fixed", "repelling", "trapped", "escapes", None}
    assert {each.get("reason") for each in proofs} == reasons


def test_every_way_of_falsifying_fails(project):
    """Each edit makes the theorem false. It is made in the statement alone, then everywhere."""
    cubic = converge("cubic").certificate.text
    edits = {
        "band": (decided(MUON), r"0\.68\b", "0.69"),
        "band_and_hint": (decided(MUON), r"0\.68\d*", "0.69"),
        "coefficient": (decided(MUON), r"3\.4445", "3.3"),
        "input_range": (decided(MUON), r"0\.002\b", "0.001"),
        "steps": (decided(MUON), r"(?:(?<=σ )|(?<=⟩\) ))5\b", "4"),
        "forever": (decided(PROVED["forever"]), r"\b7(?= ≤ n| \(by)", "6"),
        "squares": (decided(PROVED["fraction_squares"]), r"0\.1\b", "0.11"),
        "true_claim": (decided(REFUTED["chaotic"]), r"0\.7\b", "0.6"),
        "no_escape": (decided(ESCAPE), r"1\.3\b", "1.2"),
        "limit": (cubic, r"1\.5(?=\*| 1)", "1.6"),
        "converges": (converge("cubic", sigma_max=3).certificate.text, r"(?<=≤ |, )3\b", "1"),
        "budget": (decided(STEP_ERRORS["one_budget"]), r"0\.0001\b", "0.01"),
        "no_budget": (decided(STEP_ERRORS["refuted"], "refuted"), r"0\.003\b", "0"),
        "float_band": (decided(FLOATS["fused"]), r"0\.6\b", "0.9"),
        "float_inputs": (decided(FLOATS["fused"]), r"0\.97\b", "0"),
        "float_witness": (
            decided({**NARROW, "delta": None, "band": ("0.9", 2)}),
            r"(?<![\d.])0\.9\b",
            "0",
        ),
        "misses": (misses(MISSES["loop"]), r"0\.7\b", "0.6"),
        "table_floor": (table_floor((3,), "0.5"), r"0\.\d{9,}", "0.2"),
        "row_floor": (row_floor(3, 1), r"(?<![\d.])0\.08\d+", "0.2"),
    }
    modules = {"Control": project.module("Control", decided(MUON))}
    for name, (text, old, new) in edits.items():
        statement, mark, rest = project.module(f"S{name}", text).partition("## The certificate")
        modules[f"S{name}"] = re.sub(old, new, statement) + mark + rest
        modules[f"E{name}"] = re.sub(old, new, project.module(f"E{name}", text))
    sound, _ = project.judged(project.together(modules.values()))
    assert {name.split(".")[0]: holds for name, holds in sound.items()} == {
        name: name == "Control" for name in modules
    }

"""What `export` writes and refuses. These tests need no Lean."""

# ruff: noqa: RUF001 (the strings are Lean, with its own symbols)

import json
import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import evaluate

from intervalns import InputError, Schedule, certify
from intervalns.checker import Rejected
from intervalns.commands.export import export
from intervalns.render.lean import layout, syntax

SOURCES = Path(layout.__file__).parent / "NewtonSchulz"
MUON = {"sigma_min": "0.002", "delta": "0.32"}


def exported(**claim):
    return export(certify(**claim).certificate)


def statement(source):
    return source[: source.index("/-! ## A checker")]


def one_step(rows, cuts=()):
    """A certificate that the first row maps [0, 1] into [-1000, 1000]."""
    document = json.loads(certify(**MUON).certificate.text)
    band = ["-1000", "1000"]
    document["claim"] |= {"rows": rows, "steps": 1, "sigma": ["0", "1"], "band": band}
    document["proof"]["links"] = [{"cuts": list(cuts), "image": band}]
    return json.dumps(document)


def test_the_statement_comes_first_and_has_the_users_digits():
    top = statement(exported(**MUON))
    assert "def step (t : K) : K := 3.4445*t - 4.775*t^3 + 2.0315*t^5\n" in top
    assert "∀ σ : K, 0.002 ≤ σ → σ ≤ 1 →\n    0.68 ≤ iterate σ 5 ∧ iterate σ 5 ≤ 1.32\n" in top
    assert top.count("\n") < 50


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ({"steps": 7, "forever": True}, "∀ n : Nat, 7 ≤ n →\n    0.68 ≤ iterate σ n ∧"),
        ({"coeffs": "1;2;1/2"}, "| k + 1 => table.getD k id (iterate σ k)"),
        ({"coeffs": "1;2;1/2", "steps": 9, "extend": "cycle"}, "table.getD (k % 3) id"),
        ({"coeffs": "1;2;1/2", "steps": 9, "extend": "repeat-last"}, "table.getD (min k 2) id"),
        ({"poly": "-1/3,0,1e-30,-2"}, ":= -1/3 + 1e-30*t^2 - 2*t^3\n"),
        (
            {"coeffs": "1"},
            "let σ : K := 0.002;\n  0.002 ≤ σ ∧ σ ≤ 1 ∧ (iterate σ 5 < 0.68 ∨ 1.32 <",
        ),
    ],
)
def test_the_statement_says_what_was_claimed(claim, expected):
    assert expected in statement(exported(**MUON, **claim))


@given(st.lists(st.fractions(), min_size=1, max_size=6), st.booleans(), st.fractions())
def test_a_formula_is_its_row(row, odd, t):
    """Lean checks the proof against the formula, but only this checks the formula."""
    formula = syntax.formula(tuple(row), odd)
    python = re.sub(r"(?<![\^\d])\d[\d.]*(e[+-]\d+)?", r"F('\g<0>')", formula).replace("^", "**")
    assert eval(python, {"F": Fraction, "t": t}) == evaluate(Schedule((tuple(row),), 1, odd=odd), t)


def test_a_loop_makes_the_file_no_longer():
    short, long = (exported(**MUON, steps=steps) for steps in (20, 10_000))
    assert long.replace("10000", "20") == short.replace("10000", "20")


def test_a_witness_that_stands_still_makes_the_file_no_longer():
    source = exported(schedule="cubic", sigma_min=0, delta="0.5", steps=1000)
    assert "Passes chain.test 2 " in source


def test_the_same_certificate_gives_the_same_bytes_whatever_its_name(run):
    decision = certify(**MUON, output="-/ #exit.json")
    assert run("export", "./-/ #exit.json", "-o", "a.lean").status == 0
    printed = run("export", "./-/ #exit.json", "-o", "-")
    assert (printed.status, printed.err) == (0, "")
    assert Path("a.lean").read_bytes() == printed.out.encode()
    assert printed.out == export(decision.certificate)


def test_the_command_names_the_theorem_and_does_not_claim_that_lean_ran(run):
    certify(sigma_min="0.002", delta="0.3", output="c.json")
    out = run("export", "c.json", "-o", "c.lean").out
    assert "not yet checked by Lean" in out
    assert "It is false that every sigma in [0.002, 1] is in [0.7, 1.3] after 5 steps" in out


def test_an_invalid_certificate_exits_with_1_and_writes_nothing(run):
    Path("c.json").write_text(certify(**MUON).certificate.text.replace('"0.68"', '"0.69"'))
    outcome = run("export", "c.json", "-o", "c.lean")
    assert (outcome.status, outcome.out) == (1, run("check", "c.json").out)
    assert not Path("c.lean").exists()
    assert run("export", "c.json", "-o", "-").out == ""
    with pytest.raises(Rejected):
        export("c.json")


def test_a_file_holds_only_the_sources_that_it_needs():
    assert "theorem Far.mul" not in exported(**MUON)
    assert "theorem Far.mul" in exported(**MUON, sigma_max=2, steps=100)


def test_every_source_is_needed_by_some_kind():
    kinds = "".join(path.read_text("utf-8") for path in SOURCES.parent.glob("kinds/*.py"))
    needed = [path.stem for path in SOURCES.glob("Checker/*") if f'"{path.stem}"' in kinds]
    modules = layout.with_imports(f"NewtonSchulz.Checker.{name}" for name in needed)
    assert len(modules) == len(list(SOURCES.glob("*/*.lean")))
    assert not any(re.search(r"\b(sorry|native_decide|axiom)\b", layout.source(m)) for m in modules)


@pytest.mark.parametrize(
    ("path", "message"),
    [("c.json", "overwrite"), ("none.json", "cannot read"), (".", "give -o a folder")],
)
def test_bad_paths_lose_nothing(run, path, message):
    text = certify(**MUON, output="c.json").certificate.text
    outcome = run("export", path, "-o", "./c.json")
    assert (outcome.status, Path("c.json").read_text()) == (2, text)
    assert message in outcome.err


@pytest.mark.parametrize(
    ("rows", "cells", "message"),
    [([["1"]] * 5001, 1, "5000 coefficients"), ([["1"] * 3], 3000, "step 1 is past")],
)
def test_what_lean_could_not_afford_is_refused(tmp_path, rows, cells, message):
    path = tmp_path / "c.json"
    path.write_text(one_step(rows, (f"{i}/{cells}" for i in range(1, cells))))
    with pytest.raises(InputError, match=message):
        export(path)


def test_an_orbit_too_long_for_lean_is_refused(monkeypatch):
    monkeypatch.setattr("intervalns.render.lean.chain.MAX_WORK", 1000)
    with pytest.raises(InputError, match=r"the first \d+ steps are past"):
        exported(sigma_min="0.002", delta="0.3", steps=20)


def test_too_many_floats_for_lean_are_refused():
    with pytest.raises(InputError, match="past export's limit"):
        exported(sigma_min=0, delta=1, dtype="bf16", steps=20)


def test_export_loads_neither_the_prover_nor_its_libraries(tmp_path):
    certify(sigma_min="0.002", delta="0.3", output=tmp_path / "c.json")
    script = (
        "import sys; from intervalns import cli\n"
        "assert cli.run(['export', 'c.json', '-o', 'c.lean']) == 0\n"
        "assert not {'flint', 'numpy', 'mpmath'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)

"""Lean accepts what `export` writes, and rejects it once it is falsified."""

import json
import random
import re
import subprocess
from fractions import Fraction

import pytest
from support import DATA, ROOT, need_program

from intervalns import certify
from intervalns.commands.export import export

STANDARD = "[propext, Classical.choice, Quot.sound]"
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


def exported(claim, verdict=None):
    decision = certify(**claim)
    assert decision.verdict == (verdict or decision.verdict)
    return export(decision.certificate)


@pytest.fixture
def lean(tmp_path):
    """Run Lean on a source: its exit status and all that it prints."""
    program = need_program("lean")

    def check(source):
        (tmp_path / "File.lean").write_bytes(source.encode())
        done = subprocess.run([program, "File.lean"], cwd=tmp_path, capture_output=True)
        return done.returncode, (done.stdout + done.stderr).decode()

    return check


def accepted(*theorems):
    """Lean's whole answer: no error, no warning, and only the standard axioms."""
    return 0, "".join(f"'NewtonSchulz.{name}' depends on axioms: {STANDARD}\n" for name in theorems)


def theorem(source):
    return re.search(r"#print axioms (\w+)\n\Z", source)[1]


def together(sources):
    """Several exports in one file, so that Lean checks the fixed part only once."""
    own_part = re.compile(
        r"(^def step.*)(/-! ## A checker.*)(/-! ## The certificate.*)", re.S | re.M
    )
    longest = exported(ESCAPE)
    match = own_part.search(longest)
    text = longest[: match.start()] + match[2] + "open Checker\n"
    for name, source in sources.items():
        statement, _, proof = own_part.search(source).groups()
        text += f"namespace {name}\n{statement}{proof}end {name}\n"
    return text


def all_accepted(lean, sources):
    status, output = lean(together(sources))
    names = [f"{name}.{theorem(source)}" for name, source in sources.items()]
    assert (status, re.sub(r",\n ", ", ", output)) == accepted(*names)


def test_the_published_files_are_accepted(lean):
    paths = sorted((ROOT / "certificates").glob("*.lean"))
    assert paths
    for path in paths:
        source = path.read_text(encoding="utf-8")
        assert source == export(path.with_suffix(".json"))
        assert not re.search(r"\b(import|sorry|native_decide|axiom)\b", source)
        assert lean(source) == accepted(theorem(source))


@pytest.mark.parametrize(("verdict", "claims"), [("proved", PROVED), ("refuted", REFUTED)])
def test_every_kind_of_certificate_is_accepted(lean, verdict, claims):
    sources = {name: exported(claim, verdict) for name, claim in claims.items()}
    for name, source in sources.items():
        assert ("theorem Far.mul" in source) == name.startswith("escape")
        assert "squares" not in name or "some (⟨" in source
    all_accepted(lean, sources)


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


def test_random_certificates_are_accepted(lean):
    sources = {f"case{i}": exported(claim) for i, claim in enumerate(random_claims(0, 25))}
    assert set(map(theorem, sources.values())) == {"claim_holds", "claim_fails"}
    all_accepted(lean, sources)


def test_the_theorem_applies_to_the_rationals(lean):
    """The hypotheses can be met, and `iterate` is what Python computes."""
    value = Fraction(1, 2)
    for _ in range(2):
        value *= Fraction("3.4445") - Fraction("4.775") * value**2 + Fraction("2.0315") * value**4
    use = f"""
end NewtonSchulz
open NewtonSchulz
def phi (t : Rat) : Rat := 3.4445*t - 4.775*t^3 + 2.0315*t^5
theorem same : step = phi := by
  funext t; unfold step phi; rw [Checker.decimals_eq]
example (σ : Rat) (lo : 0.002 ≤ σ) (hi : σ ≤ 1) :
    0.68 ≤ phi (phi (phi (phi (phi σ)))) ∧ phi (phi (phi (phi (phi σ)))) ≤ 1.32 := by
  have h := claim_holds (K := Rat)
  simp only [Claim, iterate, same] at h
  rw [Checker.decimals_eq] at h
  exact h σ lo hi
example : iterate (1/2 : Rat) 5 ≤ 132/100 :=
  (claim_holds (1/2 : Rat) (by decide +kernel) (by decide +kernel)).2
example : iterate (1/2 : Rat) 2 = {value} := by decide +kernel
"""
    assert lean(exported(MUON) + use) == accepted("claim_holds")


def test_a_refutation_applies_to_the_rationals(lean):
    use = "example : ¬ Claim Rat := claim_fails\nexample : Counterexample Rat := counterexample\n"
    assert lean(exported(ESCAPE) + use) == accepted("claim_fails")


def test_a_falsified_file_fails(lean):
    status, output = lean(exported(MUON).replace("0.68 ≤", "0.7 ≤"))
    assert status == 1
    assert "sorryAx" in output


def test_every_way_of_falsifying_fails(lean):
    """Each edit makes the theorem false. It is made in the statement alone, then everywhere."""
    edits = {
        "band": (MUON, r"0\.68\b", "0.69"),
        "band_and_hint": (MUON, r"0\.68\d*", "0.69"),
        "coefficient": (MUON, r"3\.4445", "3.3"),
        "input_range": (MUON, r"0\.002\b", "0.001"),
        "steps": (MUON, r"(?:(?<=σ )|(?<=holds ))5\b", "4"),
        "forever": (PROVED["forever"], r"\b7(?= ≤ k| \(by)", "6"),
        "squares": (PROVED["fraction_squares"], r"0\.1\b", "0.11"),
        "true_claim": (REFUTED["chaotic"], r"0\.7\b", "0.6"),
        "no_escape": (ESCAPE, r"1\.3\b", "1.2"),
    }
    sources = {}
    for name, (claim, old, new) in edits.items():
        source = exported(claim)
        statement, rest = source.split("/-! ## A checker")
        sources[f"{name}_stated"] = re.sub(old, new, statement) + "/-! ## A checker" + rest
        sources[f"{name}_everywhere"] = re.sub(old, new, source)
    status, output = lean(together({"control": exported(MUON), **sources}))
    axioms = dict(re.findall(r"'NewtonSchulz\.(\w+)\.\w+' depends on axioms: (\[[^]]*\])", output))
    assert (status, axioms.pop("control")) == (1, STANDARD)
    assert {name for name in axioms if "sorryAx" in axioms[name]} == sources.keys()

"""The published theorems build, and drop into a project as the docs say."""

# ruff: noqa: RUF001 (the strings are Lean, with its own symbols)

import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

from intervalns import certify, checker
from intervalns.commands.export import export

pytestmark = pytest.mark.slow

PUBLISHED = ROOT / "certificates"


@pytest.fixture(scope="module")
def stand_in(project):
    source = (Path(__file__).parent / "StandIn.lean").read_text(encoding="utf-8")
    assert project.lean(source, "StandIn") == ""


@pytest.mark.parametrize(
    "path", checker.find(PUBLISHED), ids=lambda p: str(p.relative_to(PUBLISHED))
)
def test_a_published_certificate_builds_with_lake(project, path):
    [module] = project.add({str(path.relative_to(PUBLISHED))[:-5]: path})
    output = project.lake(module)
    assert list(project.judged(output)[0].values()) == [True]
    assert "warning" not in output


@pytest.mark.parametrize("header", ["", "module\n"])
def test_the_documented_scripts_run_on_a_stand_in_for_the_reals(project, stand_in, header):
    project.lake(*project.add([PUBLISHED / "muon-band.json", PUBLISHED / "cubic-converges.json"]))
    page = (ROOT / "docs" / "lean.md").read_text(encoding="utf-8")
    scripts = re.findall(r"```lean\nimport Mathlib\n(.*?)```", page, re.S)
    assert scripts
    for script in scripts:
        assert project.lean(f"{header}import StandIn\n{script}") == ""


def test_another_project_can_require_the_package(project, tmp_path):
    page = (ROOT / "docs" / "lean.md").read_text(encoding="utf-8")
    [require] = re.findall(r"```toml\n(.*?)```", page, re.S)
    project.add([PUBLISHED / "muon-band.json"])
    (tmp_path / "proofs").symlink_to(project.folder)
    (tmp_path / "lakefile.toml").write_text(
        f'name = "Mine"\n[[lean_lib]]\nname = "Mine"\n{require}'
    )
    use = "example := NewtonSchulz.MuonBand.claim_holds (K := Rat)"
    (tmp_path / "Mine.lean").write_text(f"import NewtonSchulz.MuonBand\n{use}\n")
    assert "Built Mine" in project.lake("--dir", tmp_path, "Mine")


def test_the_published_file_stands_alone_and_serves_the_released_script(project, stand_in):
    source = (PUBLISHED / "muon-band.lean").read_text(encoding="utf-8")
    assert source == export(PUBLISHED / "muon-band.json")
    assert not re.search(r"\b(import|sorry|native_decide|axiom)\b", source)
    assert project.judged(project.lean(source, "MuonBand")) == ({"claim_holds": True}, "")
    value = Fraction(1, 2)
    for _ in range(2):
        value *= Fraction("3.4445") - Fraction("4.775") * value**2 + Fraction("2.0315") * value**4
    script = f"""import StandIn
import MuonBand
open NewtonSchulz
noncomputable def phi (t : ℝ) : ℝ := 3.4445*t - 4.775*t^3 + 2.0315*t^5
theorem same : step = phi := by
  funext t; unfold step phi; rw [Checker.decimals_eq]
example (σ : ℝ) (lo : 0.002 ≤ σ) (hi : σ ≤ 1) :
    0.68 ≤ phi (phi (phi (phi (phi σ)))) ∧ phi (phi (phi (phi (phi σ)))) ≤ 1.32 := by
  have h := claim_holds (K := ℝ)
  simp only [Claim, iterate, same] at h
  rw [Checker.decimals_eq] at h
  exact h σ lo hi
example : iterate (1/2 : Rat) 2 = {value} := by decide +kernel
"""
    assert project.lean(script) == project.lean(f"module\n{script}") == ""


@pytest.mark.parametrize(
    "certificate",
    [
        lambda: PUBLISHED / "muon-bf16-unfused-refuted.json",
        lambda: certify(sigma_min=1, sigma_max=3, delta=1, steps=99, step_error="0.1").certificate,
    ],
)
def test_other_kinds_stand_alone(project, certificate):
    assert project.judged(project.lean(export(certificate()))) == ({"claim_fails": True}, "")


def test_the_stated_rounding_agrees_with_the_hardware(project):
    """Lean checks proofs against the definition, but only this checks the definition."""
    ties = [2049, 2051, 65519, 65520, 2**-25, 3 * 2**-25, -(1 + 2**-11), 0, 0.1, -1e-7, 1e-50]
    script = "import NewtonSchulz.Definitions.Rounding\nopen NewtonSchulz.Rounding\n"
    for name, dtype in (("fp16", np.float16), ("fp32", np.float32)):
        for x in [*ties, 2**24 + 1, 2**24 + 3, 3 * 2.0**-150, 2.0**128 - 2.0**103]:
            with np.errstate(over="ignore"):
                y = float(dtype(x))
            expected = f"some ({Fraction(y)})" if np.isfinite(y) else "none"
            script += f"example : {name}.round ({Fraction(x)}) = {expected} := by decide +kernel\n"
    assert project.lean(script) == ""

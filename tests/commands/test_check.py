"""`check` as a gate: what passes `--expect`, and that no file hides the others."""

import json
import shutil
from pathlib import Path

import pytest
from support import DATA, ROOT

from intervalns import check

PUBLISHED, CRAFTED = ROOT / "certificates", DATA / "crafted"
BAND = PUBLISHED / "muon-band.json"


def codes(*arguments, **options):
    return [each.code for each in check(*arguments, **options)]


@pytest.mark.parametrize("arithmetic", [(), ("--dtype", "bf16"), ("--step-error", "0.001")])
@pytest.mark.parametrize("schedule", [(), ("--schedule", "muon")])
def test_a_proof_of_misses_is_a_refutation(run, arithmetic, schedule):
    run("solve", "steps", "--delta", "0.3", *arithmetic, "-o", "never")
    gate = "check", "never/misses.json", *schedule
    assert run(*gate).status == run(*gate, "--expect", "refuted").status == 0
    failed = run(*gate, "--expect", "proved")
    assert (failed.status, "UNEXPECTED" in failed.out) == (1, True)
    shutil.copy(BAND, "never")
    Path("never/fails.json").unlink()
    assert codes("never", expect="proved") == ["unexpected", None]


def test_misses_refute_only_the_counts_that_they_cover(run):
    assert run("solve", "steps", "--delta", "0.32", "-o", "six", "--json").json["holds"] == "6"
    for steps, code in ((4, None), (5, None), (6, "unexpected")):
        assert codes("six/misses.json", "muon", steps=steps, expect="refuted") == [code]
        assert codes("six/misses.json", "muon", steps=steps, expect="proved") == ["unexpected"]


@pytest.mark.parametrize("name", ["quintic-row-floor.json", "quintic-table-floor.json"])
def test_a_floor_passes_only_in_a_folder_with_a_proof(tmp_path, name):
    floor = shutil.copy(PUBLISHED / name, tmp_path)
    for expect in ("proved", "refuted"):
        assert codes([floor, tmp_path], "muon", expect=expect) == ["unexpected"] * 2
    assert codes([BAND, floor], expect="proved") == [None, "unexpected"]
    shutil.copy(PUBLISHED / "cubic-converges.json", tmp_path)
    assert codes(tmp_path, "muon", expect="proved") == ["stale", "unexpected"]
    assert codes(tmp_path, expect="proved") == [None, None]


def test_a_proof_may_not_outrun_its_budgets_or_its_rows():
    paths = [CRAFTED / "budgets-run-out.json", CRAFTED / "past-table.json"]
    assert codes(paths) == ["budgets", "step-without-row"]


@pytest.mark.parametrize("name", ["float-const.json", "float-empty.json"])
def test_a_program_that_applies_no_row_is_stale_and_hides_no_other_file(run, name):
    assert check(CRAFTED / name)
    outcome = run("check", CRAFTED / name, BAND, "--schedule", "muon", "--json")
    assert (outcome.status, [each["code"] for each in outcome.json]) == (1, ["stale", None])


def squarings(operand, count):
    return [["multiply", "bf16", x, x] for x in (operand, *(f"t{k}" for k in range(count - 1)))]


@pytest.mark.parametrize(
    "program",
    [
        [["divide", "bf16", "x", "x"]],
        squarings("x", 1),
        squarings("x", 12),
        [*squarings("c0", 100), ["cast", "bf16", "x"]],
    ],
    ids=["divides", "even", "high", "long-constants"],
)
def test_any_other_program_is_stale(tmp_path, program):
    document = json.loads((CRAFTED / "float-empty.json").read_text())
    document["claim"]["arithmetic"]["programs"] = [program]
    (tmp_path / "c.json").write_text(json.dumps(document))
    assert codes([tmp_path / "c.json", BAND], "muon") == ["stale", None]


def test_a_claim_without_end_is_stale_against_a_table_that_ends():
    results = check(
        [PUBLISHED / "cubic-converges.json", PUBLISHED / "catalogue/you-5.json"], "you-5"
    )
    assert [each.code for each in results] == ["stale", None]
    assert "extend" in results[0].message

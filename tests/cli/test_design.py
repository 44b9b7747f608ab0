import json
from fractions import Fraction
from pathlib import Path

import pytest

from intervalns import load_schedule

TABLE = "--sigma-min", "0.01", "--steps", 6, "--kernel", "fused"
MIXED = "--sigma-min", "0.01", "--degree", "5,3,5,5,3,3"
LONG = "--sigma-min", "0.01", "--degree", "7,3,9,5,5", "--kernel", "unfused"
IDEAL = "--sigma-min", "0.01", "--steps", 4, "--ideal"
ROW = "--sigma-min", "0.1", "--steps", 2, "--constant", "--digits", 2


def printed(run, asked, form):
    """The text of a design and the schedule read back from it, which must be the one certified."""
    outcome = run("design", *asked, "--format", form, "-o", "proofs")
    assert outcome.status == 0
    path = Path("design.json" if form == "json" else "design.py")
    path.write_text(outcome.out)
    assert run("check", "proofs", "--schedule", path, "--expect", "proved").status == 0
    return outcome.out, load_schedule(path)


@pytest.mark.parametrize("form", ["python", "json"])
@pytest.mark.parametrize("asked", [MIXED, IDEAL, ROW], ids=str)
@pytest.mark.slow
def test_the_digits_read_back(run, asked, form):
    _, schedule = printed(run, asked, form)
    claim = json.loads(Path("proofs/band.json").read_text())["claim"]
    for row, certified in zip(schedule.rows, claim["rows"], strict=True):
        assert [c for c in row if c] == [*map(Fraction, certified)]
    assert schedule.steps == claim["steps"]


def test_json_and_the_certificates(run):
    fields = run("design", *TABLE, "--json", "-o", "proof.json").json
    names = "", ".bf16", ".bf16-fused-gpu", ".floor"
    assert fields["certificates"] == [f"proof{name}.json" for name in names]
    floor = json.loads(Path("proof.floor.json").read_text())["claim"]
    assert fields["lower_bound"]["delta"] == floor["delta"]
    lo, hi = map(Fraction, fields["delta"])
    assert Fraction(fields["lower_bound"]["delta"]) <= lo <= hi
    for path, band in zip(
        fields["certificates"], (fields, *fields["kernels"].values()), strict=False
    ):
        claim = json.loads(Path(path).read_text())["claim"]
        assert (claim["sigma"], claim["band"]) == (["0.01", "1.01"], band["band"])


@pytest.mark.slow
def test_the_report_says_what_is_proved_and_what_is_only_run(run):
    guarded, ideal = run("design", *TABLE).out, run("design", *IDEAL).out
    assert "PROVED for diagonal matrices only" in guarded
    assert "not a certificate" in guarded
    assert "IDEAL" not in guarded
    assert "IDEAL" in ideal
    assert "PROVED: no table" in ideal
    assert "PROVED: no single row" in run("design", *IDEAL, "--constant").out
    assert "no floor was proved" in run("design", *IDEAL, "--constant", "--degree", 7).out
    assert "over the reals only" in run("design", "--delta", "1e-4", "--kernel", "unfused").out


def test_a_file_name_stays_a_comment(run):
    names = {}
    exec(run("design", *IDEAL, "-o", "a\nLEAK = 1#.json").out, names)
    assert "LEAK" not in names
    assert len(names["COEFFICIENTS"]) == names["STEPS"] == 4


def test_an_impossible_target_writes_its_proof(run):
    impossible = run("design", "--steps", 2, "--delta", "0.01", "--json", "-o", "proof.json")
    assert (impossible.status, impossible.json["rows"]) == (1, None)
    claim = json.loads(Path("proof.json").read_text())["claim"]
    assert impossible.json["lower_bound"]["delta"] == claim["delta"]


def test_failures_write_nothing(run):
    assert run("design", *LONG, "--format", "optax", "-o", "proof.json").status == 2
    assert run("design", *TABLE, "--kernel", "optax", "--format", "torch").status == 2
    assert list(Path().iterdir()) == []

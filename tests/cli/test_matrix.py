import json
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from intervalns.model.exact import deviation

GAUSSIAN = np.random.default_rng(0).normal(size=(24, 96))


def test_json_has_exact_bounds_that_the_certificates_back(run):
    np.savez("g.npz", w=np.diag([3, 4]), bias=np.ones(2))
    outcome = run("matrix", "g.npz", "--json", "-o", "proofs")
    (entry,) = outcome.json["matrices"]
    assert (outcome.status, entry["name"], outcome.json["skipped"][0]["name"]) == (0, "w", "bias")
    for key, truth in (("sigma_min", Fraction(3, 5)), ("sigma_max", Fraction(4, 5))):
        assert Fraction(entry[key][0]) <= truth <= Fraction(entry[key][1])
    claim = json.loads(Path(entry["certificate"]).read_text())["claim"]
    assert claim["sigma"] == [entry["sigma_min"][0], entry["sigma_max"][1]]
    assert deviation([Fraction(end) for end in claim["band"]]) == Fraction(entry["polar_error"])
    assert run("check", "proofs", "--expect", "proved").status == 0


def test_the_table_rounds_outward_and_says_what_rests_on_what(run):
    np.savez("g.npz", w=GAUSSIAN, ones=np.ones((2, 1, 2)), short=np.diag([1e-9, 0]))
    entry = run("matrix", "g.npz", "--json").json["matrices"][0]
    out = run("matrix", "g.npz").out
    _, shape, inputs, _, outputs, bound, rms = re.split("  +", out.splitlines()[3])
    assert shape == "24x96"
    proved = (entry["sigma_min"][0], entry["sigma_max"][1]), entry["outputs"]
    for shown, (low, high) in zip((inputs, outputs), proved, strict=True):
        least, greatest = map(Fraction, shown.strip("[]").split(","))
        assert 0 <= Fraction(low) - least < 1e-3 and 0 <= greatest - Fraction(high) < 1e-3
    assert 0 <= Fraction(bound) - Fraction(entry["polar_error"]) < 1e-4
    assert float(rms) == pytest.approx(float(entry["rms_error"]), abs=1e-4)
    for words in (
        "checker re-validated",
        "never sees the matrix",
        "ones: flattened to 2x2",
        "ones: rank 1 to 2 of 2",
        "short: rank 1 of 2. The singular values that are 0 stay 0",
        "short: its norm is at most",
    ):
        assert words in out


def test_names_stay_text_in_the_table_and_in_file_names(run, tmp_path):
    names = [
        "../../up",
        "/",
        "a\x1b[2J\nb",
        "\N{GREEK SMALL LETTER SIGMA}",
        "x" * 999,
        "a b",
        "a_b",
    ]
    np.savez("g.npz", **dict.fromkeys(names, GAUSSIAN))
    out = run("matrix", "g.npz", "-o", "proofs").out
    assert out.isascii()
    assert r"'a\x1b[2J\nb'" in out
    assert [path.parent.name for path in tmp_path.rglob("*.json")] == ["proofs"] * len(names)
    assert [each["name"] for each in run("matrix", "g.npz", "--json").json["matrices"]] == names


@pytest.mark.parametrize(("delta", "within"), [("0.5", True), ("0.32", False), ("0.3", False)])
def test_dtype_sets_measured_errors_beside_the_budget(run, delta, within):
    np.save("w.npy", GAUSSIAN)
    asked = "matrix", "w.npy", "--dtype", "bf16", "--delta", delta
    measured = run(*asked, "--json").json["matrices"][0]["measured_in_dtype"]
    assert [1e-4 < Fraction(error) < 0.02 for error in measured["step_errors"]] == [True] * 5
    assert measured["within_budget"] is within
    assert measured["covered"] == (0 if delta == "0.3" else 24)
    out = run(*asked).out
    assert "MEASURED, not proved: one run in bf16 with the fused kernel" in out
    assert (" yes " in out, "even with exact steps" in out) == (within, delta == "0.3")


def test_divergence_is_reported(run):
    np.save("w.npy", GAUSSIAN)
    asked = "matrix", "w.npy", "--coeffs", "3,1", "--steps", 30
    assert re.search("diverges +diverges +overflow", run(*asked).out)
    entry = run(*asked, "--json").json["matrices"][0]
    assert (entry["polar_error"], entry["measured_error"]) == (None, None)


def test_a_file_with_no_matrix_is_bad_input(run):
    np.save("w.npy", np.zeros((2, 2)))
    outcome = run("matrix", "w.npy", "-o", "proofs")
    assert (outcome.status, outcome.out, Path("proofs").exists()) == (2, "", False)
    assert "all zero" in outcome.err


def test_the_output_cannot_replace_an_input(run):
    np.save("w.npy", GAUSSIAN)
    Path("rows.json").write_text("[[1.5, -0.5]]")
    outcome = run("matrix", "w.npy", "--schedule", "rows.json", "-o", "rows.json")
    assert (outcome.status, Path("rows.json").read_text()) == (2, "[[1.5, -0.5]]")
    assert "overwrite" in outcome.err

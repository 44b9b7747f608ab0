import re
from fractions import Fraction

import pytest
from support import evaluate

from intervalns import audit, compare, load_schedule
from intervalns.readers import catalogue

YOU = load_schedule("you-5").rows


def finding(code, *arguments, **options):
    (found,) = [f for f in audit(*arguments, **options).findings if f.code == code]
    return found


@pytest.mark.parametrize(
    ("name", "sigma"), [("cans-nemo", "1.0000079"), ("polar-express-raw", "1.0000069")]
)
def test_too_little_headroom_is_an_error(name, sigma):
    found, schedule = finding("blow-up", name, steps=5), load_schedule(name, steps=5)
    assert (found.severity, found.sigma) == ("error", Fraction(sigma))
    assert (
        evaluate(schedule, found.sigma - Fraction(1, 10**7)) <= 2 < evaluate(schedule, found.sigma)
    )


def test_the_remedy_for_headroom_works():
    assert audit("cans-nemo", safety="1.01").passed


@pytest.mark.parametrize(
    ("name", "severity", "sigma"), [("aol-v1", "error", 0.8837), ("cubic5", "warning", 1.0035)]
)
def test_sign_flips(name, severity, sigma):
    found = finding("sign-flip", name)
    assert (found.severity, round(float(found.sigma), 4)) == (severity, sigma)
    assert evaluate(load_schedule(name), found.sigma) < 0


def test_an_extra_step():
    found = finding("extra-steps", "you-5", steps=6, extend="cycle")
    assert (found.severity, found.remedy) == ("error", "use `steps=5`")
    assert "[0.06419, 0.165]" in found.message


@pytest.mark.parametrize("row", range(5))
def test_a_lost_minus_sign(row):
    rows = [*YOU[:row], tuple(map(abs, YOU[row])), *YOU[row + 1 :]]
    found = finding("diverges", rows)
    assert found.severity == "error"
    assert f"row {row + 1} as ({float(YOU[row][0])}, -" in found.remedy


def test_changed_numbers_are_named():
    rows = [*YOU[:2], ("3.7481", *YOU[2][1:]), *YOU[3:]]
    found = finding("near-catalogue", rows)
    assert found.severity == "warning"
    assert "you-5 with 1 number changed: row 3 has 3.7481 for 3.7418" in found.message


@pytest.mark.slow
def test_copies_are_recognised_without_a_warning():
    rounded = [[round(c, 4) for c in row] for row in load_schedule("polar-express-nanogpt").rows]
    assert "rounded copy of" in finding("catalogue", rounded).message
    assert "first 3 rows of you-5" in finding("catalogue", YOU[:3]).message
    for name in catalogue.names():
        assert "near-catalogue" not in [f.code for f in audit(load_schedule(name).rows).findings]


@pytest.mark.parametrize(
    ("name", "status"),
    [
        *((name, 0) for name in ("muon", "you-5", "polar-express", "polar-express-nanogpt")),
        *(("deepseek-v4", 0), ("cubic5", 0), ("cans-nemo", 1), ("aol-v1", 1)),
    ],
)
@pytest.mark.slow
def test_exit_status_gates_ci(run, name, status):
    result = run("audit", "--schedule", name, "--json")
    assert result.status == status == any(f["severity"] == "error" for f in result.json["findings"])
    shown = run("audit", "--schedule", name, "-o", "out").out
    assert "sigma in [0.001, 1]" in shown
    assert run("check", "out", "--schedule", name).status == 0


@pytest.mark.parametrize("coeffs", ["0", "1", "-1", "1e30", "0.5,0.5", "3,-3;0.5"])
@pytest.mark.parametrize("sigma_min", ["0", "1e-3", "1"])
@pytest.mark.slow
def test_odd_tables_get_an_answer(run, coeffs, sigma_min):
    result = run("audit", "--coeffs", coeffs, "--sigma-min", sigma_min)
    assert result.out.startswith("FAILED" if result.status else "PASSED"), result.err


@pytest.mark.slow
def test_compare(run):
    table = {row["name"]: row for row in run("compare", "--json").json}
    assert list(table) == catalogue.names()
    muon = table["muon"]
    assert (muon["steps"], muon["products"], muon["served"]) == (5, 15, "0.0015005")
    assert muon["delta"][1].startswith("0.529456")
    assert round(Fraction(muon["gap"]), 4) == Fraction("0.4160")
    assert all(Fraction(r["optimum"]) <= Fraction(r["delta"][1]) for r in table.values())
    assert [p.name for p in compare(["cubic"], coeffs="1.5,-0.5", steps=3)] == ["cubic", "custom"]


@pytest.mark.slow
def test_the_optimum_and_the_gap_as_printed_add_up_to_delta(run):
    for row in run("compare", "--json").json:
        assert Fraction(row["optimum"]) + Fraction(row["gap"]) >= Fraction(row["delta"][1])


@pytest.mark.parametrize("coeffs", ["0,0,0", "1,0,0", "1.001,-0.001", "0.5,-0.1", "0.9,0.1"])
def test_a_table_that_does_not_orthogonalise_is_an_error(coeffs):
    assert finding("no-effect", coeffs=coeffs).severity == "error"


def test_delta_is_an_error_over_the_reals_and_a_warning_in_bf16(run):
    assert finding("delta", delta="0.32").sigma == Fraction(1, 1000)
    asked = "audit", "--sigma-min", "0.002", "--delta"
    assert [run(*asked, delta).status for delta in ("0.31", "0.32", "0.4")] == [1, 0, 0]
    assert [run(*asked, delta, "--strict").status for delta in ("0.32", "0.4")] == [1, 0]


def test_a_failure_in_only_some_kernels_is_a_warning_that_names_them():
    tight = "8.21562,-23.62802,17.07417;4.07514,-3.04148,0.57252;3.98015,-3.06784,0.60595"
    tight += ";3.27795,-2.49238,0.519;2.34326,-1.75909,0.45628"
    found = finding("bf16", coeffs=tight)
    assert found.severity == "warning"
    assert "with the unfused kernel" in found.message and "not happen with fused" in found.message
    assert finding("bf16", coeffs=tight, kernel="unfused").severity == "error"


@pytest.mark.parametrize(
    "name", ["polar-express-raw", "cans-nemo", "cans-cubic", "cans-quintic", "cubic5", "aol-v1"]
)
@pytest.mark.slow
def test_a_remedy_that_is_offered_works(name):
    cured = {"blow-up", "sign-flip", "bf16", "diverges"}
    remedies = {f.remedy for f in audit(name).findings if f.code in cured}
    assert remedies
    for remedy in remedies:
        if option := re.search(r"`(safety|sigma_max)='?([^`']+)", remedy):
            after = audit(name, **{option[1]: option[2]})
            assert after.passed and not {"blow-up", "sign-flip"} & {f.code for f in after.findings}
        else:
            assert "intervalns design" in remedy


def test_a_dense_witness_is_a_warning_only_if_smaller_than_muons(run):
    assert finding("dense-witness", "muon").severity == "note"
    assert finding("dense-witness", "polar-express-nanogpt").severity == "warning"
    assert "import torch" in run("audit", "--verbose").out


def test_flops_rank_seven_cubics_above_five_quintics(run):
    cubics, quintics = run("compare", "cans-cubic", "muon", "--shape", "768x3072", "--json").json
    assert cubics["products"] < quintics["products"]
    assert Fraction(cubics["flops"], quintics["flops"]) == Fraction(7 * 16, 5 * 18)


def test_no_certificate_is_written_over_the_schedule(run, tmp_path):
    (tmp_path / "band.json").write_text("[3.4445, -4.775, 2.0315]")
    assert run("audit", "band.json", "-o", ".").status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["band.json"]

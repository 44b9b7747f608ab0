import json
import re
from pathlib import Path

import numpy as np
import pytest

from intervalns import InputError, Ranking, Report, load_schedule, matrix, matrix_iterate
from intervalns.search import polar_error

RANDOM = np.random.default_rng(0)
TENSORS = {
    "steep": RANDOM.normal(size=(40, 60)) * np.logspace(0, -3, 40)[:, None],
    "flat": RANDOM.normal(size=(12, 5)),
}
NAMES = ["cubic", "polar-express-nanogpt", "muon"]
ASKED = [word for name in NAMES for word in ("--schedule", name)]
MUON = (3.4445, -4.775, 2.0315)


def rms_by_running(name):
    squares = []
    for values in TENSORS.values():
        left, sigmas, right = np.linalg.svd(values, full_matrices=False)
        squares.append(np.sum((matrix_iterate(values, name) - left @ right) ** 2) / len(sigmas))
    return np.sqrt(np.mean(squares))


def test_each_report_is_what_the_schedule_alone_gives_and_they_are_ranked_by_rms_error():
    ranking = matrix(TENSORS, NAMES)
    assert list(ranking) == [matrix(TENSORS, name) for name in NAMES]
    assert [each.rms_error for each in ranking] == pytest.approx(list(map(rms_by_running, NAMES)))
    ranked = [each.schedule.name for each in ranking.best_first()]
    assert ranked == sorted(NAMES, key=rms_by_running) != NAMES


def test_each_matrix_is_decomposed_once(monkeypatch):
    shapes, svd = [], polar_error.untrusted_svd
    monkeypatch.setattr(polar_error, "untrusted_svd", lambda a: shapes.append(a.shape) or svd(a))
    matrix(TENSORS, NAMES, dtype="bf16")
    assert shapes == [(60, 40), (12, 5)]


@pytest.mark.parametrize(
    "schedule",
    [
        MUON,
        [MUON] * 5,
        np.array([MUON] * 5),
        ["3.4445", "-4.775", "4063/2000"],
        [list(map(str, MUON))] * 5,
        (iter(MUON) for _ in range(5)),
    ],
)
def test_a_row_or_a_list_of_rows_is_one_schedule(schedule):
    report = matrix(TENSORS, schedule)
    assert isinstance(report, Report)
    assert report.rms_error == pytest.approx(rms_by_running("muon"))


@pytest.mark.parametrize(
    "schedules",
    [["muon"], ("muon", MUON), [[MUON], [MUON] * 5], [load_schedule()], iter(["muon", "muon"])],
)
def test_a_list_that_holds_a_whole_schedule_is_several(schedules):
    ranking = matrix(TENSORS, schedules)
    assert isinstance(ranking, Ranking)
    assert all(each.rms_error == pytest.approx(rms_by_running("muon")) for each in ranking)


def test_too_many_schedules():
    with pytest.raises(InputError, match="limit of 100 schedules"):
        matrix(TENSORS, ["muon"] * 101)


def test_the_table_is_best_first_and_a_schedule_that_diverges_is_last(run):
    np.savez("g.npz", **TENSORS)
    out = run("matrix", "g.npz", *ASKED, "--coeffs", "3000,1000", "--steps", 5).out
    rows = [re.split("  +", line) for line in re.findall("^#.*", out, re.M)]
    assert [row[1] for row in rows] == [*sorted(NAMES, key=rms_by_running), "custom"]
    assert float(rows[0][-1]) == pytest.approx(rms_by_running(rows[0][1]), abs=1e-4)
    assert rows[-1][-2:] == ["diverges", "overflow"]
    best = matrix(TENSORS, rows[0][1]).matrices[0]
    assert re.search(f"^steep +40x60 +{best.rms_error:#.4g} ", out, re.M)


def test_json_lists_the_reports_in_the_order_given_each_with_its_own_certificates(run):
    np.savez("g.npz", **TENSORS)
    listed = run("matrix", "g.npz", *ASKED, "--dtype", "bf16", "--json", "-o", "proofs").json
    assert [each["schedule"]["name"] for each in listed] == NAMES
    by_place = sorted(listed, key=lambda each: each["place"])
    assert by_place == sorted(listed, key=lambda each: float(each["rms_error_in_dtype"]))
    for report in listed:
        for entry in report["matrices"]:
            claim = json.loads(Path(entry["certificate"]).read_text())["claim"]
            assert (claim["rows"], claim["band"]) == (report["schedule"]["rows"], entry["outputs"])
    assert run("check", "proofs", "--expect", "proved").status == 0


def test_schedules_of_one_name_keep_their_certificates_apart(tmp_path):
    matrix(TENSORS, [[MUON], [(1.5, -0.5)]], output=tmp_path)
    assert len(list(tmp_path.iterdir())) == 4

"""Writing a Lake package. These tests need no Lean."""

from pathlib import Path

import pytest

from intervalns import InputError, certify
from intervalns.commands.export import export_package
from intervalns.model import files
from intervalns.render.lean.layout import module_name


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture
def two(run):
    certify(sigma_min="0.002", delta="0.32", output="in/muon-band.json")
    certify(sigma_min="0.002", delta="0.3", output="in/more/tight.json")
    return "in/muon-band.json", "in/more/tight.json"


def test_each_certificate_gets_a_module_and_a_namespace(run, two):
    outcome = run("export", *two, "-o", "out")
    assert (outcome.status, "`lake build` in out" in outcome.out) == (0, True)
    assert "NewtonSchulz.Tight\n    It is false that" in outcome.out
    source = Path("out/NewtonSchulz/MuonBand.lean").read_text(encoding="utf-8")
    assert "namespace NewtonSchulz.MuonBand\n" in source
    assert "theorem form_horner" not in source
    assert Path("out/lakefile.toml").exists()


def test_a_folder_of_certificates_names_modules_by_their_paths(two):
    assert list(export_package("in", "out")) == ["NewtonSchulz.MoreTight", "NewtonSchulz.MuonBand"]


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("muon-delta-0.3", "MuonDelta03"),
        ("5 steps", "Theorem5Steps"),
        ("checker", "TheoremChecker"),
        ("-/ #exit ../é", "Exit"),
        ("", "Theorem"),
    ],
)
def test_a_name_stays_a_name(name, module):
    assert module_name(name) == module


def test_exporting_again_keeps_the_users_files_and_earlier_theorems(run, two):
    run("export", two[0], "-o", "out")
    Path("out/lakefile.toml").write_text("mine")
    Path("out/NewtonSchulz/Mine.lean").write_text("mine")
    before = contents("out")
    assert run("export", two[1], "-o", "out").status == 0
    assert before.items() < contents("out").items()
    certify(sigma_min="0.01", delta="0.32", output=two[0])
    assert run("export", two[0], "-o", "out").status == 0
    assert "0.01 ≤ σ" in Path("out/NewtonSchulz/MuonBand.lean").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "edit", [lambda _: b"mine", lambda old: b"-- mine\n" + old, lambda old: old + b"x"]
)
def test_an_edited_or_foreign_module_is_not_replaced(run, two, edit):
    run("export", two[0], "-o", "out")
    path = Path("out/NewtonSchulz/MuonBand.lean")
    path.write_bytes(edit(path.read_bytes()))
    before = contents("out")
    outcome = run("export", *two, "-o", "out")
    assert (outcome.status, contents("out")) == (2, before)
    assert "MuonBand.lean is your own file, or has been edited" in outcome.err


@pytest.mark.parametrize("exists", [False, True])
def test_a_failed_write_is_undone(two, monkeypatch, exists):
    if exists:
        export_package({"muon-band": two[1]}, "out")
    before, write = contents("."), files._write_whole

    def fail_late(path, data):
        if path.endswith("Tight.lean"):
            raise InputError("no space left")
        write(path, data)

    monkeypatch.setattr(files, "_write_whole", fail_late)
    with pytest.raises(InputError):
        export_package(two, "out")
    assert contents(".") == before


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("in bad.json -o out", 1, "in bad.json"),
        ("in none.json -o out", 2, "cannot read none.json"),
        ("in/muon-band.json in -o out", 2, "would both be the module MuonBand"),
        ("in -o One.lean", 2, "give -o a folder"),
        ("in/muon-band.json in/more/tight.json -o -", 2, "give -o a folder"),
        ("in -o bad.json/out", 2, "cannot write"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(run, two, arguments, status, message):
    Path("bad.json").write_text(Path(two[0]).read_text().replace('"0.68"', '"0.69"'))
    before, outcome = contents("."), run("export", *arguments.split())
    assert (outcome.status, contents(".")) == (status, before)
    assert message in outcome.out + outcome.err

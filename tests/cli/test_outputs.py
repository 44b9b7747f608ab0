"""`-o` replaces only a file of the kind that is being written."""

import json
from pathlib import Path

import pytest
from support import ROOT, need_package

BAND = ROOT / "certificates/muon-band.json"
THEOREM = (ROOT / "certificates/muon-band.lean").read_bytes()
CERTIFY = "certify", "--sigma-min", "0.01", "--delta", "0.4"
WRITERS = [
    CERTIFY,
    ("converge", "--schedule", "cubic"),
    ("bound",),
    ("solve", "steps", "--delta", "0.32"),
    ("design", "--ideal", "--steps", 2),
    ("export", BAND),
]
OWN = [
    b"import torch\n",
    b'{"format": 1, "lr": 0.02}',
    b"[[3.4445, -4.775, 2.0315]]",
    b"[" * 100_000,
    b"PK\x03\x04\xff\xfe\x00",
    b"theorem mine : True := trivial\n\n#print axioms mine\n",
    THEOREM + b"theorem mine : True := trivial\n",
]


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command[0])
def test_the_users_own_file_is_kept(run, command):
    for own in OWN:
        Path("mine.json").write_bytes(own)
        outcome = run(*command, "-o", "mine.json")
        assert (outcome.status, outcome.out, contents()) == (2, "", {Path("mine.json"): own})
        assert "mine.json is your own file" in outcome.err


@pytest.mark.parametrize("command", [CERTIFY, ("export", BAND)], ids=["certify", "export"])
@pytest.mark.parametrize("name", ["train.py", "link.json", "train.py/", "new/../train.py"])
def test_a_script_is_kept_however_it_is_named(run, command, name):
    Path("train.py").write_text("import torch\n")
    Path("link.json").symlink_to("train.py")
    assert run(*command, "-o", name).status == 2
    assert Path("train.py").read_text() == "import torch\n"


def test_one_kind_of_output_does_not_replace_another(run):
    Path("a.lean").write_bytes(THEOREM)
    Path("b.json").write_bytes(BAND.read_bytes())
    before = contents()
    assert "only a certificate" in run(*CERTIFY, "-o", "a.lean").err
    assert "only an exported theorem" in run("export", BAND, "-o", "b.json").err
    assert contents() == before


def test_one_file_in_the_way_stops_the_others(run):
    run("bound", "-o", "proofs")
    *others, last = sorted(contents())
    last.write_text("mine")
    before = contents()
    assert others and run("bound", "--steps", 6, "-o", "proofs").status == 2
    assert contents() == before


def test_its_own_kind_or_an_empty_file_is_replaced(run):
    tidied = json.dumps(json.loads(BAND.read_text()), indent=4, sort_keys=True)
    for old in (b"", BAND.read_bytes(), tidied.encode("utf-8-sig")):
        Path("c.txt").write_bytes(old)
        assert run(*CERTIFY, "-o", "c.txt").status == 0
        assert json.loads(Path("c.txt").read_text())["claim"]["band"] == ["0.6", "1.4"]
    unclosed = THEOREM.removesuffix(b"\nend NewtonSchulz\n")
    for old in (b"", THEOREM, THEOREM.replace(b"\n", b"\r\n"), unclosed):
        Path("t.lean").write_bytes(old)
        assert run("export", "c.txt", "-o", "t.lean").status == 0
        assert b"[0.6, 1.4]" in Path("t.lean").read_bytes()


def test_the_certificate_that_gives_the_schedule_is_kept(run):
    Path("c.json").write_bytes(BAND.read_bytes())
    assert "being read" in run(*CERTIFY, "--schedule", "c.json", "-o", "c.json").err
    assert Path("c.json").read_bytes() == BAND.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.pdf"])
def test_a_picture_replaces_only_a_picture(run, name):
    need_package("matplotlib")
    plot = "plot", "--steps", 1, "-o", name
    assert [run(*plot).status for _ in range(2)] == [0, 0]
    Path(name).write_text("notes")
    assert (run(*plot).status, Path(name).read_text()) == (2, "notes")

import importlib.util
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from support import evaluate

from intervalns import load_schedule, plot


def test_the_envelope_covers_the_inputs_and_holds_the_curve(tmp_path):
    (drawn,) = plot("muon", steps=3, delta="0.3", output=tmp_path / "a.png")
    assert drawn.decision.verdict == "refuted"
    assert (drawn.cells[0].sigma[0] * 1000, drawn.cells[-1].sigma[1]) == (1, 1)
    assert all(a.sigma[1] == b.sigma[0] for a, b in pairwise(drawn.cells))
    for (lo, hi), band in drawn.cells:
        assert band[0] <= evaluate(drawn.schedule, (lo + 2 * hi) / 3) <= band[1]


@pytest.mark.parametrize(
    ("kind", "magic"), [("png", b"\x89PNG"), ("svg", b"<?xm"), ("pdf", b"%PDF")]
)
def test_formats_with_a_schedule_that_diverges(run, tmp_path, kind, magic):
    options = ["--sigma-min", "1", "--sigma-max", "1.3", "--steps", "9", "--delta", "0.32"]
    assert run("plot", "muon", "cubic", *options, "-o", f"a.{kind}").status == 0
    assert (tmp_path / f"a.{kind}").read_bytes()[:4] == magic


@pytest.mark.parametrize(
    "name", [r"_$\frac{a$ <b>&", "a--b\x00\n", "\N{CJK UNIFIED IDEOGRAPH-4E2D}"]
)
def test_a_name_stays_text(tmp_path, name):
    plot(replace(load_schedule("cubic", steps=1), name=name), output=tmp_path / "a.svg")
    assert ElementTree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")


def test_a_missing_extra_says_how_to_install_it(run, monkeypatch):
    monkeypatch.setattr(
        "intervalns.commands.plot.find_spec", lambda name: importlib.util.find_spec("no")
    )
    result = run("plot", "-o", "a.png")
    assert result.status == 2
    assert "pip install" in result.err

import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from support import evaluate, need_module

from intervalns import load_schedule

TABLE = "--sigma-min", "0.01", "--steps", 6
MIXED = "--sigma-min", "0.01", "--degree", "5,3,5,5,3,3"
LONG = "--sigma-min", "0.01", "--degree", "7,3,9,5,5", "--kernel", "unfused"
IDEAL = "--sigma-min", "0.01", "--steps", 4, "--ideal"
ROW = "--sigma-min", "0.1", "--steps", 2, "--constant", "--digits", 2
CUBIC_ROW = "--sigma-min", "0.1", "--steps", 6, "--constant", "--degree", 3, "--kernel", "unfused"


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
def test_the_digits_read_back(run, asked, form):
    _, schedule = printed(run, asked, form)
    claim = json.loads(Path("proofs/band.json").read_text())["claim"]
    assert schedule.rows == tuple(tuple(map(Fraction, row)) for row in claim["rows"])
    assert schedule.steps == claim["steps"]


def test_json_and_the_certificates(run):
    fields = run("design", *TABLE, "--json", "-o", "proof.json").json
    assert fields["certificates"] == ["proof.json", "proof.bf16.json"]
    lo, hi = map(Fraction, fields["delta"])
    assert Fraction(fields["lower_bound"]["delta"]) <= lo <= hi
    for path, band in zip(fields["certificates"], (fields, fields["bf16"]), strict=True):
        claim = json.loads(Path(path).read_text())["claim"]
        assert (claim["sigma"], claim["band"]) == (["0.01", "1.01"], band["band"])


def test_the_report_says_what_is_proved_and_what_is_cited(run):
    guarded, ideal = run("design", *TABLE).out, run("design", *IDEAL).out
    assert "PROVED for diagonal matrices only, in bf16" in guarded
    assert "IDEAL" not in guarded
    assert "IDEAL" in ideal
    assert "computed:" in ideal
    assert "cited:" in ideal
    assert "over the reals only" in run("design", "--delta", "1e-4", "--kernel", "unfused").out


def test_a_file_name_stays_a_comment(run):
    names = {}
    exec(run("design", *IDEAL, "-o", "a\nLEAK = 1#.json").out, names)
    assert "LEAK" not in names
    assert len(names["COEFFICIENTS"]) == names["STEPS"] == 4


def test_failures_write_nothing(run):
    impossible = run("design", "--steps", 2, "--delta", "0.01", "--json", "-o", "proof.json")
    assert (impossible.status, impossible.json["rows"]) == (1, None)
    assert run("design", *LONG, "--format", "optax", "-o", "proof.json").status == 2
    assert run("design", *TABLE, "--kernel", "optax", "--format", "torch").status == 2
    assert run("design", "--format", "torch", "--json", "-o", "proof.json").status == 2
    assert list(Path().iterdir()) == []


def test_the_lower_bound_and_tables_load_only_what_they_need():
    program = (
        "import sys; from intervalns.search.design.uncertified_floor import *\n"
        "least_delta([5, 3], (Fraction(1, 9), Fraction(1)))\n"
        "assert not {'numpy', 'mpmath', 'flint'} & set(sys.modules)\n"
        "from intervalns.commands.design import design; design(steps=8)\n"
        "assert 'scipy' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def gradient_and_update(schedule):
    """A dense matrix, and what the schedule makes of it over the reals."""
    u, _, vt = np.linalg.svd(np.random.default_rng(0).normal(size=(16, 32)), full_matrices=False)
    sigma = np.geomspace(0.3, 1, 16)
    sigma /= np.linalg.norm(sigma)
    return u * sigma @ vt, u * evaluate(schedule, sigma) @ vt


@pytest.mark.parametrize("asked", [TABLE, MIXED, LONG, IDEAL, ROW, CUBIC_ROW], ids=str)
def test_the_torch_snippet_runs(run, asked):
    torch, names = need_module("torch"), {}
    code, schedule = printed(run, asked, "torch")
    exec(code, names)
    gradient, expected = gradient_and_update(schedule)
    if asked is ROW:
        weight = torch.nn.Parameter(torch.zeros(gradient.shape))
        weight.grad = torch.tensor(gradient).float()
        optimizer = names["make_optimizer"]([weight], lr=1.0)
        optimizer.step()
        assert optimizer.defaults["ns_coefficients"] == tuple(map(float, schedule.rows[0]))
        update = -weight.detach()
    else:
        update = names["orthogonalize"](torch.tensor(gradient).T).T
    tolerance = 1e-9 if asked is IDEAL else 0.05
    assert np.linalg.norm(update.double().numpy() - expected, 2) < tolerance


@pytest.mark.parametrize("asked", [TABLE, MIXED, IDEAL, ROW], ids=str)
def test_the_optax_snippet_runs(run, asked):
    need_module("optax")
    names = {}
    code, schedule = printed(run, asked, "optax")
    exec(code, names)
    gradient, expected = gradient_and_update(schedule)
    gradients = {"weight": need_module("jax.numpy").asarray(gradient)}
    optimizer = names["make_optimizer"](1.0)
    updates, _ = optimizer.update(gradients, optimizer.init(gradients), gradients)
    scale = (32 / 16) ** 0.5  # optax's own, for the shape
    assert np.linalg.norm(-np.asarray(updates["weight"]) / scale - expected, 2) < 1e-3

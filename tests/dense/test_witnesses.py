"""Each dense witness's own lines, run in torch."""

import json
from fractions import Fraction

import pytest
from support import DATA, need_module

from intervalns import load_schedule
from intervalns.dense import frailty as search
from intervalns.model.claims import Floats
from intervalns.model.kernels import CodeKernel
from intervalns.model.program import Builder, Stage
from intervalns.readers.options import floats
from intervalns.render import dense as render
from intervalns.results.profile import DenseWitness

KNOWN = json.loads((DATA / "dense_witnesses.json").read_text())


def reproduces(witness, capsys):
    need_module("torch")
    names = {}
    exec(render.reproduction(witness), names)
    assert float(capsys.readouterr().out) == pytest.approx(witness.greatest, rel=0.01)
    assert witness.greatest > 2
    assert names["G"].shape == witness.shape
    return names["G"]


@pytest.mark.parametrize("known", KNOWN, ids=lambda known: f"{known['schedule']}-{known['size']}")
def test_known_witnesses(known, capsys):
    schedule = load_schedule(coeffs=known["rows"], steps=known["steps"])
    entries, shape = (known["diagonal"], known["plus"], known["minus"]), (known["size"],) * 2
    run = floats("bf16", known["kernel"]), known["steps"], known["norm_factor"]
    witness = DenseWitness(schedule, *run, "kronecker", shape, entries, known["greatest_output"])
    reproduces(witness, capsys)


def test_torchs_own_muon_fails_on_the_witness_for_its_triple(capsys):
    torch = need_module("torch")
    witness = search.frailty(load_schedule("muon"), floats("bf16", "fused"), Fraction(1))
    weight = torch.nn.Parameter(torch.zeros(witness.shape))
    weight.grad = reproduces(witness, capsys).float()
    torch.optim.Muon([weight], lr=1.0, momentum=0.0).step()
    greatest = torch.linalg.matrix_norm(weight.detach(), 2).item()
    assert greatest == pytest.approx(witness.greatest, rel=0.01)


@pytest.mark.parametrize("sample", search.SAMPLES[:-3], ids=str)
@pytest.mark.parametrize("kernel", ["fused", "unfused", "optax"])
def test_every_family_reproduces(sample, kernel, capsys, monkeypatch):
    monkeypatch.setattr(search, "SAMPLES", [sample])
    schedule = load_schedule("polar-express-raw", steps=5)
    try:
        reproduces(search.frailty(schedule, floats("bf16", kernel), Fraction(200, 201)), capsys)
    finally:
        need_module("torch").set_flush_denormal(False)


def test_a_users_program_with_an_identity_reproduces(capsys):
    def op(name, *operands):
        return builder.emit(name, "bf16", *operands)

    builder, schedule = Builder(), load_schedule("polar-express-nanogpt")
    gram = op("multiply", op("transpose", "x"), "x")
    inner = op("add", op("multiply", "c1", "1"), op("multiply", "c2", gram))
    op("multiply", "x", op("add", op("multiply", "c0", "1"), op("multiply", gram, inner)))
    stages = tuple(Stage(builder.program(), row) for row in schedule.rows)
    kernel = CodeKernel("horner", "bf16", stages)
    reproduces(search.frailty(schedule, Floats("bf16", kernel), Fraction(50, 51)), capsys)

"""Every command and library function on a small and a large input, and how the costs scale."""

import json
import shlex
import sys
from pathlib import Path

from measure import INTERVALNS, Run, cell, header, row, run
from peers import tables

# Each job is (command, positional arguments, options), which serves the CLI and the library.
Job = tuple[str, list[str], dict[str, object]]
CLAIM: dict[str, object] = {"sigma_min": "0.01", "delta": "0.35"}
JOBS: dict[str, Job] = {
    "certify, 5 steps": ("certify", [], CLAIM),
    "certify, a file of 1,000 rows": ("certify", [], {"schedule": "1000.json", **CLAIM}),
    "certify, a file of 10,000 rows": ("certify", [], {"schedule": "10000.json", **CLAIM}),
    "certify, refuted at 100 steps": (
        "certify",
        [],
        {**CLAIM, "delta": "0.318168537", "steps": 100},
    ),
    "certify, a CSV of 20,000 rows": ("certify", [], {"schedule": "20000.csv", **CLAIM}),
    "certify, refuted at 10,000 steps": (
        "certify",
        [],
        {**CLAIM, "delta": "0.318168537", "steps": 10_000},
    ),
    "certify --forever, refuted": (
        "certify",
        [],
        {**CLAIM, "coeffs": "2,-1", "steps": 5, "forever": True},
    ),
    "certify, bf16": ("certify", [], {**CLAIM, "sigma_min": "0.002", "dtype": "bf16"}),
    "certify, fp16": ("certify", [], {**CLAIM, "sigma_min": "0.002", "dtype": "fp16"}),
    "check, 1 certificate": ("check", ["small.json"], {}),
    "check, 200 certificates": ("check", ["200"], {}),
    "check, 2,000 certificates": ("check", ["2000"], {}),
    "bound, 5 steps": ("bound", [], {}),
    "bound, 100 rows to 200 digits": ("bound", [], {"schedule": "100.json", "digits": 200}),
    "bound, 10,000 steps": ("bound", [], {"steps": 10_000}),
    "solve sigma-min, 2,000 digits": ("solve", ["sigma-min"], {"delta": "0.32", "digits": 2000}),
    "solve steps, no solution": (
        "solve",
        ["steps"],
        {"delta": "0.1", "coeffs": "3.24,-4.3028,1.8928"},
    ),
    "solve sigma-min": ("solve", ["sigma-min"], {"delta": "0.32"}),
    "solve steps, from 1e-40": ("solve", ["steps"], {"delta": "0.32", "sigma_min": "1e-40"}),
    "audit, 5 steps": ("audit", [], {"schedule": "polar-express-nanogpt"}),
    "audit, a short script": ("audit", ["short.py"], {}),
    "audit, with an optimizer class": ("audit", ["optimizer.py"], {}),
    "audit, a script of 2,000 lines": ("audit", ["long.py"], {}),
    "audit, 100 rows": ("audit", [], {"schedule": "100.json"}),
    "compare, one schedule": ("compare", ["you-6"], {}),
    "compare, the catalogue": ("compare", [], {}),
    "plot, 5 steps": ("plot", [], {"output": "plot.png"}),
    "plot, 100 rows": ("plot", ["100.json"], {"output": "plot.png"}),
    "converge, the cubic": ("converge", [], {"schedule": "cubic"}),
    "converge, 8 rows": ("converge", [], {"schedule": "polar-express", "extend": "repeat-last"}),
    "matrix, 64 x 256": ("matrix", ["64.npy"], {}),
    "matrix, 768 x 3072": ("matrix", ["768.npy"], {}),
    "design, 5 rows": ("design", [], {"sigma_min": "1e-3", "steps": 5}),
    "design, 12 rows": ("design", [], {"sigma_min": "1e-4", "steps": 12}),
    "design --constant": ("design", [], {"sigma_min": "0.002", "steps": 5, "constant": True}),
    "design --ideal --constant, with its floor": ("design", [], {"ideal": True, "constant": True}),
    "design --delta --shape": ("design", [], {"delta": "0.2", "shape": "768x3072"}),
    "export, 5 steps": ("export", ["small.json"], {"output": "Small.lean"}),
    "export, 100 rows": ("export", ["large.json"], {"output": "Large.lean"}),
}
TENFOLD = [
    ("certify, a file of 1,000 rows", "certify, a file of 10,000 rows"),
    ("check, 200 certificates", "check, 2,000 certificates"),
]

OPTIMIZER = """
class Muon(torch.optim.Optimizer):
    def __init__(self, params, lr=0.02, beta=0.95):
        super().__init__(params, dict(lr=lr, beta=beta))

    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                momentum = self.state[p].setdefault("momentum", torch.zeros_like(p))
                momentum.lerp_(p.grad, 1 - group["beta"])
                update = newton_schulz(p.grad.lerp(momentum, group["beta"]).flatten(1))
                p.add_(update.view_as(p), alpha=-group["lr"])
"""
LAYER = """

class Layer{0}(torch.nn.Module):
    def __init__(self, width={0}):
        super().__init__()
        self.linear = torch.nn.Linear(width, 4 * width)

    def forward(self, x):
        hidden = self.linear(x)
        return hidden.relu() if self.training else hidden
"""

PREPARE = """
import json, numpy as np, intervalns
intervalns.certify(sigma_min="0.01", delta="0.35", output="small.json")
intervalns.certify("100.json", sigma_min="0.01", delta="0.35", output="large.json")
for index, table in enumerate(json.load(open("tables.json"))):
    for folder in ("200", "2000")[index >= 200:]:
        intervalns.certify(table, sigma_min="0.01", delta="0.35", output=f"{folder}/{index}.json")
for rows in (64, 768):
    np.save(f"{rows}.npy", np.random.default_rng(0).normal(size=(rows, 4 * rows)))
"""


def _prepare() -> None:
    for length in (100, 1000, 10_000):
        Path(f"{length}.json").write_text(json.dumps({"rows": tables(1, length)[0]}))
    Path("20000.csv").write_text("".join(",".join(row) + "\n" for row in tables(1, 20_000)[0]))
    script = (Path(__file__).parent.parent / "examples" / "train.py").read_text()
    Path("short.py").write_text(script)
    Path("optimizer.py").write_text(script + OPTIMIZER)
    Path("long.py").write_text(script + "".join(LAYER.format(n) for n in range(200)))
    Path("tables.json").write_text(json.dumps(tables(2000)))
    run([sys.executable, "-c", PREPARE], spend=0)


def _command(name: str, arguments: list[str], options: dict[str, object]) -> Run:
    words = [
        f"--{key.replace('_', '-')}" + ("" if value is True else f" {value}")
        for key, value in options.items()
    ]
    return run([INTERVALNS, name, *arguments, *shlex.split(" ".join(words))], (0, 1))


def _call(name: str, arguments: list[str], options: dict[str, object]) -> float:
    """The seconds of the faster of two calls: the first pays for imports."""
    script = (
        "import timeit, intervalns\n"
        f"job = lambda: intervalns.{name}(*{arguments}, **{options})\n"
        "print(min(timeit.repeat(job, 'gc.enable()', number=1, repeat=2)))"
    )
    return float(run([sys.executable, "-c", script], spend=0).output or "inf")


def every_feature() -> None:
    _prepare()
    header("Job", "Command, whole process", "Library call")
    row("--help", cell(run([INTERVALNS, "--help"])), "")
    measured = {}
    for title, job in JOBS.items():
        measured[title] = _command(*job), _call(*job)
        row(title, cell(measured[title][0]), f"{measured[title][1]:.2g} s")
    header("Ten times the input", "Time, as a command", "Time, as a call", "Memory")
    for small, large in TENFOLD:
        (before, called_before), (after, called_after) = measured[small], measured[large]
        ratios = (
            after.seconds / before.seconds,
            called_after / called_before,
            after.megabytes / before.megabytes,
        )
        row(large, *(f"{ratio:.1f}x" for ratio in ratios))

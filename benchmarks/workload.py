"""A seeded random workload over the commands, to find the slowest request before a user does."""

import random
import shlex
from collections.abc import Callable

from measure import INTERVALNS, TIMEOUT, header, once, row, run

NAMES = "muon", "you-5", "cubic", "polar-express", "polar-express-nanogpt", "deepseek-v4", "cubic5"
SHOWN = 8


def _row(rng: random.Random) -> str:
    """A row near one that people use: convergent, oscillating or chaotic."""
    base = rng.choice([(3.4445, -4.775, 2.0315), (1.5, -0.5), (1.875, -1.25, 0.375), (2, -1)])
    spread = rng.choice([0, 0.001, 0.03])
    return ",".join(f"{c * (1 + rng.uniform(-spread, spread)):.5g}" for c in base)


def _schedule(rng: random.Random) -> str:
    rows = ";".join(_row(rng) for _ in range(rng.choice([1, 1, 2, 5])))
    source = rng.choice([f"--schedule {rng.choice(NAMES)}", f"--coeffs={shlex.quote(rows)}"])
    return f"{source} --extend {rng.choice(['repeat-last', 'repeat-last', 'cycle'])}"


def _steps(rng: random.Random, most: int) -> str:
    return f"--steps {rng.choice([n for n in (3, 5, 8, 20, 100, 1000, 10_000) if n <= most])}"


def _inputs(rng: random.Random) -> str:
    return f"--sigma-min {rng.choice(['1e-6', '1e-3', '0.002', '0.01', '0.3'])}"


def _target(rng: random.Random) -> str:
    return f"--delta {rng.choice(['0.5', '0.32', '0.3', '0.1', '0.01', '1e-6'])}"


def _claim(rng: random.Random) -> str:
    arithmetic = rng.choice(["", "", "", "--dtype bf16", "--dtype fp16", "--step-error 1e-4"])
    return f"{_schedule(rng)} {arithmetic}"


def _forever(rng: random.Random) -> str:
    return rng.choice(["", "", "--forever"])


REQUESTS: list[Callable[[random.Random], str]] = [
    lambda r: f"certify {_claim(r)} {_steps(r, 10_000)} {_inputs(r)} {_target(r)} {_forever(r)}",
    lambda r: (
        f"bound {_claim(r)} {_steps(r, 10_000)} {_inputs(r)} --digits {r.choice([6, 15, 50])}"
    ),
    lambda r: f"solve sigma-min {_claim(r)} {_steps(r, 100)} {_target(r)} {_forever(r)}",
    lambda r: f"solve sigma-max {_claim(r)} {_steps(r, 100)} {_inputs(r)} {_target(r)}",
    lambda r: f"solve step-error {_schedule(r)} {_steps(r, 100)} {_inputs(r)} {_target(r)}",
    lambda r: f"solve steps {_claim(r)} {_inputs(r)} {_target(r)} {_forever(r)}",
    lambda r: f"audit {_schedule(r)} {_steps(r, 100)} {_inputs(r)}",
    lambda r: f"converge {_schedule(r)}",
    lambda r: f"plot {_schedule(r)} {_steps(r, 1000)} {_target(r)} -o plot.png",
    lambda r: (
        f"design {_inputs(r)} {r.choice([_steps(r, 20), _target(r)])} "
        + r.choice(["", "", "--ideal", "--constant", "--degree 3", "--kernel fused"])
    ),
]


def slowest(requests: int = 200, seed: int = 0) -> None:
    """Each request runs once, as a whole process. Any answer or refusal will do, but no fault."""
    rng = random.Random(seed)
    cold = run([INTERVALNS, "certify", "--sigma-min", "0.002", "--delta", "0.32"]).seconds
    times = {}
    for index in range(requests):
        words = shlex.split(REQUESTS[index % len(REQUESTS)](rng))
        times[shlex.join(words)] = once([INTERVALNS, *words], (0, 1, 2, 3))[0]
    ordered = sorted(times, key=lambda request: -times[request])
    header(f"The slowest of {requests} random requests", "Time", "In cold runs of certify")
    for request in (*ordered[:SHOWN], ordered[len(ordered) // 2]):
        seconds = times[request]
        title = f"`{request}`" if request in ordered[:SHOWN] else "The median"
        shown = f"{seconds:.2g} s" if seconds < TIMEOUT else f"over {TIMEOUT:.0f} s"
        row(title, shown, f"{min(seconds, TIMEOUT) / cold:.0f}x")

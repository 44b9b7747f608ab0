"""Fuzz a parser with atheris: python tools/fuzz.py TARGET [-max_total_time=60 ...]

Any exception but the target's own refusal is a finding, and so is an input that takes over 5 s.
libFuzzer saves it as crash-* or timeout-* in the current folder.
"""

import argparse
import contextlib
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["intervalns"]):
    from intervalns import certify, checker
    from intervalns.model.errors import InputError, Undecided
    from intervalns.model.exact import exact, text
    from intervalns.readers import python  # noqa: F401 (to instrument it)
    from intervalns.readers.certificates import schedule_of  # noqa: F401 (to instrument it)
    from intervalns.readers.schedules import load_schedule
    from intervalns.readers.tables import (  # noqa: F401 (to instrument them)
        documents,
        pasted,
        sheets,
        yaml_files,
    )

ROOT = Path(__file__).parent.parent
NUMBERS = ["0.32", "-1e-3", "1/270", "+.5E+10", "\N{MINUS SIGN}4.775/1.01"]
SCHEDULES = [
    ("py", (ROOT / "examples" / "train.py").read_text()),
    ("py", "T = [(2, -1.5)] * 2\nT = [(a / 1.01, b**3) for a, b in T[:-1]] + [*T[-1:]]"),
    ("py", "class C:\n def f(self, t=np.array([2, -.5])):\n  t[0] += 1\nC().f(**{'t': (3.1, -2)})"),
    ("py", "for i in range(3):\n  if x: del T\n  a, b, c = T[min(i, 1)] if i < 2 else zip(*T)"),
    ("json", '{"rows": [["2", "-3/2"], [1.5, -0.5]], "steps": 2, "x": [{"a": 2, "b": -1.5}]}'),
    ("yaml", "x: &x\n  coeffs: !!seq [2, -15e-1]\n  ns_steps: 3\n---\n- {<<: *x, ? y : ~}"),
    ("toml", "[x.y]\ncoeffs = [[2, -1.5]]\nns_steps = 3\n[[z]]\na = inf"),
    ("csv", 'Title;;\nsteps;2\nk;a;b\n1;2,5;"-1,5"\n\n2;3/2;-0,5'),
    ("txt", "Step 1: (2.5, -1.5) [3/2 -0.5]\n| 2 | -1.5 |\n2,-1;3,-2"),
]
STEP = "A = X @ X.mT; X = a * X + (b * A + c * A @ A) @ X"
ITERATIONS = [
    f"""import torch, os
T = torch.tensor([(3.4445, -4.775, 2.0315)] * 2)
class M(torch.optim.Optimizer):
 def __init__(s, p, n=int(os.getenv("STEPS", 2))): super().__init__(p, dict(n=n))
 def step(s):
  for g in s.param_groups:
   for p in g["params"]:
    X = p.grad.to(torch.half if p.is_cuda else torch.float).view(len(p.grad), -1)
    X /= X.norm(dim=(-2, -1), keepdim=True).clamp(min=1e-7)
    for a, b, c in T[:g["n"]]: {STEP}
    p.sub_(X)""",
    """def ns(G, steps=2, *, e=1e-7):
 assert G.ndim > 1 and not isinstance(G, list)
 X = (G.T if (t := G.size(0) > 99) else G).bfloat16(); X.div_(X.norm() + e); i = 0
 A = torch.empty((*X.shape[:-1], X.size(-2)), dtype=X.dtype); C = torch.empty_like(X)
 while i < steps:
  try: torch.addmm(A, X, X.mT, beta=0, out=A); A *= -0.5; A.diagonal().add_(1.5)
  finally: i += 1
  torch.einsum("ij,jk->ik", A, X, out=C); X, C = C, X
  if i in {5}: break
 return X[None].squeeze(0), t""",
    f"""import jax, jax.numpy as jnp
def one(X, r):
 a, b, c = r; {STEP}
 return X, None
def ns(X):
 X = X / (jnp.linalg.norm(X, ord="fro", axis=(0, 1)) + jnp.finfo(X.dtype).eps)
 X = jax.lax.fori_loop(0, 2, lambda i, X: one(X, (2, -1.5, 0.5))[0], X)
 return jax.lax.scan(one, X, jnp.array([[2, -1.5, 0.5]]).astype(X.dtype))[0]
f = jax.vmap(ns)(g)""",
]
NOTEBOOK = {"cells": [{"cell_type": "code", "source": ["%%time\n", "!ls\n", ITERATIONS[1]]}]}
CLAIMS = [
    {"delta": "0.32"},
    {"delta": "0.3"},
    {"delta": "0.32", "sigma_max": 2},
    {"delta": "0.5", "step_error": "1e-5"},
    {"delta": "0.3", "step_error": "1e-3"},
    {"delta": "0.3", "dtype": "bf16"},
    {"band": (0, "1/4"), "poly": "0,1,-1"},
]


def numbers(data: bytes, _: Path) -> None:
    with contextlib.suppress(InputError):
        number = exact(data.decode(errors="replace"))
        assert exact(text(number)) == number


def schedules(data: bytes, folder: Path) -> None:
    """The first line gives the kind of file, and the rest its content."""
    kind, _, content = data.partition(b"\n")
    path = folder / f"schedule.{next((k for k, _ in SCHEDULES if k.encode() == kind), 'py')}"
    path.write_bytes(content)
    with contextlib.suppress(InputError, Undecided):
        load_schedule(path)


def iterations(data: bytes, folder: Path) -> None:
    """A script, or a notebook if it starts as one."""
    path = folder / ("code.ipynb" if data.startswith(b"{") else "code.py")
    path.write_bytes(data)
    with contextlib.suppress(InputError, Undecided):
        load_schedule(path)


def certificates(data: bytes, _: Path) -> None:
    with contextlib.suppress(checker.Rejected):
        checker.statement(checker.verify(data.decode(errors="replace")))


def main() -> None:
    proofs = [certify(sigma_min="0.002", **claim).certificate.text for claim in CLAIMS]
    published = [path.read_text() for path in sorted(ROOT.glob("certificates/**/*.json"))]
    files = [*SCHEDULES, ("json", proofs[0])]
    targets: dict[str, tuple[Callable[[bytes, Path], None], list[str]]] = {
        "numbers": (numbers, NUMBERS),
        "schedules": (schedules, [f"{kind}\n{content}" for kind, content in files]),
        "iterations": (iterations, [*ITERATIONS, json.dumps(NOTEBOOK)]),
        "certificates": (certificates, proofs + published),
    }
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("target", choices=targets)
    chosen, options = parser.parse_known_args()
    target, seeds = targets[chosen.target]
    folder = Path(tempfile.mkdtemp(prefix="intervalns-fuzz-"))  # kept: libFuzzer exits the process
    (corpus := folder / "corpus").mkdir()
    for index, seed in enumerate(seeds):
        (corpus / str(index)).write_bytes(seed.encode())
    arguments = [sys.argv[0], str(corpus), "-timeout=5", "-max_total_time=60", *options]
    atheris.Setup(arguments, lambda data: target(data, folder))
    atheris.Fuzz()


if __name__ == "__main__":
    main()

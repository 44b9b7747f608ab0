"""Small iterations as a user would write them, with one part at a time replaced."""

import textwrap

NORM = "X = X / (X.norm() + 1e-7)"
STEP = "A = X @ X.mT; X = a * X + (b * A + c * A @ A) @ X"
FUSED = "A = X @ X.mT; X = torch.addmm(X, torch.addmm(A, A, A, beta=b, alpha=c), X, beta=a)"
ROWS = "[(3.4445, -4.775, 2.0315)] * 5"
GRAM = """\
import torch
def ns(G):
    X = G.float()
    X = (X / (X.norm() + 1e-7)).half()
    R, Q = X @ X.mT, torch.eye(X.size(0), dtype=X.dtype)
    for i, (a, b, c) in enumerate({rows}):
        if i in {restarts}:
            X = Q @ X
            R, Q = X @ X.mT, torch.eye(X.size(0), dtype=X.dtype)
        Z = b * R + c * (R @ R)
        Q = a * Q + Q @ Z
        RZ = a * R + R @ Z
        R = a * RZ + Z @ RZ
    return Q @ X
"""


def source(start="G.bfloat16()", norm=NORM, rows=ROWS, step=STEP, result="X"):
    """The normalisation is on line 4, and the step on line 6."""
    return (
        f"import torch\ndef ns(G):\n    X = {start}\n    {norm}\n"
        f"    for a, b, c in {rows}:\n        {step}\n    return {result}\n"
    )


NS = source(start="G.float()")
OPTIMIZER = """
class Muon(torch.optim.Optimizer):
    def __init__(self, params, lr=0.02, beta=0.95):
        super().__init__(params, dict(lr=lr, beta=beta))
    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                m = self.state[p].setdefault("m", torch.zeros_like(p))
                m.lerp_(p.grad, 1 - group["beta"])
{}
"""
UPDATE = 'p.add_(ns(m), alpha=-group["lr"])'
JAX = source(start="G", norm="X = X / (jnp.linalg.norm(X) + 1e-7)").replace(
    "import torch", "import jax, optax, jax.numpy as jnp"
)


def optimizer(update=UPDATE, function=NS):
    return function + OPTIMIZER.format(textwrap.indent(update, " " * 16))


def outcome(result):
    """The first error's code, the doubt's code, or `passed`."""
    if result.verdict == "undecided":
        return f"undecided: {result.doubt.code}"
    return "passed" if result else result.findings[0].code

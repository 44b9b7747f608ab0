"""Small iterations as a user would write them, with one part at a time replaced."""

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

"""A dense witness in words, for `--json`, and as torch code that rebuilds and runs it."""

from math import isfinite
from typing import assert_never

from intervalns.model.messages import shape_text
from intervalns.render.reproduction import PLACE, run_source
from intervalns.results.profile import LARGEST_SIZE, LIMIT, DenseWitness

EVIDENCE = "This is evidence by running, not a certificate"
NONE_FOUND = (
    f"no constructed dense matrix up to {LARGEST_SIZE} x {LARGEST_SIZE} was found to pass {LIMIT}, "
    "which proves nothing"
)


def size_text(witness: DenseWitness) -> str:
    """`64 x 64`."""
    return shape_text(witness.shape)


def sentence(witness: DenseWitness) -> str:
    """What the matrix does, without the arithmetic that it does it in."""
    fate = "overflows"
    if isfinite(witness.greatest):
        fate = f"ends with a singular value of {witness.greatest:.4g}"
    if witness.steps < witness.schedule.steps:
        fate += f" in the first {witness.steps} steps"
    return f"a constructed dense {size_text(witness)} matrix {fate}"


def fields(witness: DenseWitness) -> dict[str, object]:
    """`greatest` is null after an overflow."""
    return {
        "family": witness.family,
        "shape": witness.shape,
        "entries": witness.entries,
        "norm_factor": witness.norm_factor,
        "steps": witness.steps,
        "greatest": witness.greatest if isfinite(witness.greatest) else None,
        "reproduction": reproduction(witness),
    }


def reproduction(witness: DenseWitness) -> str:
    """A program that builds the matrix as G, runs it, and prints the greatest singular value."""
    norm = "G.norm()" if witness.norm_factor == 1 else f"(G.norm() * {witness.norm_factor})"
    start = [
        *_classes(witness),
        f"G = torch.tensor({list(witness.entries)}, {PLACE})[kind]",
        f"X = G / {norm}",
    ]
    greatest = 'torch.linalg.matrix_norm(X.double(), 2).item() if X.isfinite().all() else "inf"'
    lines = run_source(witness.schedule, witness.floats, witness.steps, start)
    return "\n".join([*lines, f"print({greatest})  # {witness.greatest:.4g}"])


def _classes(witness: DenseWitness) -> list[str]:
    """Statements that set `kind`: which of the witness's entries stands at each place."""
    m, n = witness.shape
    indices = f"i, j = torch.arange({m})[:, None], torch.arange({n})"
    match witness.family:
        case "kronecker":
            return [
                "H = K = 2 * torch.eye(4) - 1",
                f"while len(H) < {n}:",
                "    H = torch.kron(H, K)",
                f"kind = torch.where(H > 0, 1, 2) - torch.eye({n}).long()",
            ]
        case "paley":
            square = f"torch.isin((i - j) % {n}, j * j % {n})"
            return [indices, f"kind = torch.where({square}, 1, 2) - (i == j).long()"]
        case "identity-plus-ones":
            return [indices, "kind = (i != j).long()"]
        case "circulant":
            return [indices, f"kind = torch.minimum((i - j) % {n}, (j - i) % {n})"]
        case _:
            assert_never(witness.family)

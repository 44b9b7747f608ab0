"""Measure the default designs on dense bf16 matrices in torch, beside two with less margin.

    python benchmarks/dense.py [--trials N] [GRADIENTS.safetensors ...]

Each design runs as `intervalns design --format torch` prints it: a single row in torch's own Muon,
a table in the fused kernel. A cell has the least singular value of the output on the directions
that the design serves, the greatest on any, and how many outputs passed 2. Nothing here is a proof.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import inf

import torch
from safetensors import safe_open

from intervalns.commands.design import design
from intervalns.render import design_code as source
from intervalns.results.design import Design

Orthogonalize = Callable[[torch.Tensor], torch.Tensor]

ROUNDING = 2**-8
"""Normalising in bf16 can move a singular value this far, so nearer sigma-min none is served."""

SHAPES = [(2, 2), (1, 7), (3, 5), (8, 64), (64, 64), (96, 48), (128, 512)]


def in_torch(found: Design, guarded: Design) -> Orthogonalize:
    """The printed snippet as a function. An ideal design is run in bf16 as a guarded one is."""
    names: dict = {}
    exec("\n".join(source.torch(replace(found, bf16=guarded.bf16))), names)
    if "orthogonalize" in names:
        return names["orthogonalize"]

    def muon_update(gradient: torch.Tensor) -> torch.Tensor:
        weight = torch.nn.Parameter(torch.zeros_like(gradient))
        weight.grad = gradient.clone()
        optimizer = names["make_optimizer"]([weight], lr=1.0)
        optimizer.param_groups[0]["momentum"] = 0.0
        optimizer.step()
        return -weight.detach()  # the matrices are wide, so Muon does not rescale the update

    return muon_update


def rank_one(trials: int) -> Iterator[torch.Tensor]:
    for trial in range(trials):
        rows, columns = SHAPES[trial % len(SHAPES)]
        yield torch.randn(rows, 1) @ torch.randn(1, columns)


def constant(trials: int) -> Iterator[torch.Tensor]:
    """Rank one too, and every entry rounds the same way."""
    for _ in range(trials):
        yield torch.full(torch.randint(1, 65, (2,)).tolist(), 1 + torch.rand(()).item())


def ill_conditioned(trials: int) -> Iterator[torch.Tensor]:
    """Singular values spread evenly over one to six decades."""
    for trial in range(trials):
        u, s, vh = torch.linalg.svd(torch.randn(SHAPES[trial % len(SHAPES)]), full_matrices=False)
        yield u * torch.logspace(0, -1 - 5 * torch.rand(()).item(), len(s)) @ vh


def uneven_rows(trials: int) -> Iterator[torch.Tensor]:
    """8 x 64 with log-normal row sizes. A few entries dominate, so roundings do not average out."""
    for _ in range(trials):
        yield torch.randn(8, 64) * torch.randn(8, 1).exp()


def gradients(paths: list[str]) -> Iterator[torch.Tensor]:
    for path in paths:
        with safe_open(path, "pt") as file:
            tensors = map(file.get_tensor, file.keys())
            yield from (t.float() for t in tensors if t.ndim == 2 and t.any())


@dataclass
class Tally:
    """The extremes of one design over one family of matrices."""

    least: float = inf
    greatest: float = 0.0
    blown: int = 0

    def add(self, output: torch.Tensor, served: torch.Tensor) -> None:
        top = inf
        if output.isfinite().all():
            top = torch.linalg.matrix_norm(output, 2).item()
            self.least = min(self.least, torch.linalg.svdvals(output @ served.T)[-1].item())
        self.greatest = max(self.greatest, top)
        self.blown += top > 2

    def __str__(self) -> str:
        return f"{self.least:.3f} to {self.greatest:.4g}" + f", {self.blown} past 2" * (
            self.blown > 0
        )


def measure(
    matrices: Iterator[torch.Tensor], designs: list[tuple[Design, Orthogonalize]]
) -> list[str]:
    """How many matrices there were, and each design's tally."""
    tallies, count = [Tally() for _ in designs], 0
    for matrix in matrices:
        count += 1
        wide = (matrix.T if len(matrix) > len(matrix.T) else matrix).bfloat16().float().contiguous()
        _, sigma, directions = torch.linalg.svd(wide.double() / wide.norm(), full_matrices=False)
        for tally, (found, orthogonalize) in zip(tallies, designs, strict=True):
            served = sigma >= float(found.sigma[0]) + ROUNDING
            tally.add(orthogonalize(wide).double(), directions[served])
    return [str(count), *map(str, tallies)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="safetensors files of real gradients")
    parser.add_argument("--trials", type=int, default=1000, help="matrices in a family")
    asked = parser.parse_args()
    torch.manual_seed(0)
    table = design(sigma_min="1e-3", steps=5)
    named = {
        "table": table,
        "table, `--ideal`": design(sigma_min="1e-3", steps=5, ideal=True),
        "row": design(sigma_min="0.002", steps=5, constant=True),
        "row, `--margin 0.2`": design(sigma_min="0.002", steps=5, constant=True, margin="0.2"),
    }
    designs = [(found, in_torch(found, table)) for found in named.values()]
    families = {
        "rank one": rank_one(asked.trials),
        "all entries equal": constant(asked.trials),
        "ill-conditioned": ill_conditioned(asked.trials),
        "uneven rows": uneven_rows(10 * asked.trials),
        **({"real gradients": gradients(asked.files)} if asked.files else {}),
    }
    print("| Matrices | Count |", " | ".join(named), "|")
    print("|---" * (len(named) + 2) + "|")
    for name, matrices in families.items():
        print(f"| {name} |", " | ".join(measure(matrices, designs)), "|", flush=True)


if __name__ == "__main__":
    main()

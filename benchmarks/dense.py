"""The tables of docs/dense.md and docs/design.md: schedules on dense matrices. Nothing is proved.

    python benchmarks/dense.py [--trials N] [MOMENTA.safetensors ...]

The first table has the share of a fresh sample of the Kronecker family that passes 2. In the
second, each design runs in torch as `intervalns design --format torch` prints it. A cell has the
least singular value of the output on the directions that the design serves, the greatest on any,
and how many outputs passed 2.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import inf

import torch
from safetensors import safe_open

from intervalns import Design, Schedule, design, load_schedule
from intervalns.dense.patterns import Sample, drawn
from intervalns.readers.options import floats
from intervalns.render.design_code import source

Orthogonalize = Callable[[torch.Tensor], torch.Tensor]

ROUNDING = 2**-8
"""Normalising in bf16 can move a singular value this far, so nearer sigma-min none is served."""

SHAPES = [(2, 2), (1, 7), (3, 5), (8, 64), (64, 64), (96, 48), (48, 192)]
SIZES = 16, 64, 256, 1024
SAMPLE = 500_000


def failing_share(schedule: Schedule, norm_factor: float, kernel: str, size: int) -> str:
    sample = Sample("kronecker", (size, size), SAMPLE, seed="benchmark")
    stages = [floats("bf16", kernel).stage(schedule, schedule.index(k)) for k in range(5)]
    outputs = sample.pattern.after(stages, drawn(sample, "bf16", norm_factor)[1])
    return f"{100 * (sample.pattern.greatest(outputs) > 2).mean():.2g}"


def print_shares(schedules: dict[str, tuple[Schedule, float]]) -> None:
    print("| Schedule | Kernel |", " | ".join(map(str, SIZES)), "|")
    print("|---" * (len(SIZES) + 2) + "|")
    for kernel in ("fused", "unfused"):
        for name, (schedule, norm_factor) in schedules.items():
            shares = [failing_share(schedule, norm_factor, kernel, size) for size in SIZES]
            print(f"| {name} | {kernel} |", " | ".join(shares), "|", flush=True)


def in_torch(found: Design) -> Orthogonalize:
    """The printed snippet as a function."""
    names: dict = {}
    exec(source(found, "torch"), names)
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


def low_rank(trials: int) -> Iterator[torch.Tensor]:
    """Of rank 1, 2 or 3."""
    for trial in range(trials):
        (rows, columns), rank = SHAPES[trial % len(SHAPES)], 1 + trial % 3
        yield torch.randn(rows, rank) @ torch.randn(rank, columns)


def wide_low_rank() -> Iterator[torch.Tensor]:
    for rank in (1, 4, 64):
        yield torch.randn(768, rank) @ torch.randn(rank, 3072)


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
        ends = f"{self.least:.3f} to {self.greatest:.4g}"
        return f"{ends}, {self.blown} past 2" if self.blown else ends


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
    parser.add_argument("files", nargs="*", help="safetensors files of real momenta")
    parser.add_argument("--trials", type=int, default=500, help="matrices in a family")
    asked = parser.parse_args()
    torch.manual_seed(0)
    named = {
        "default": design(),
        "`--kernel fused`": design(kernel="fused"),
        "`--constant`": design(sigma_min="0.002", constant=True),
    }
    shipped = {
        "`muon`": (load_schedule("muon"), 1.0),
        "`polar-express-nanogpt`": (load_schedule("polar-express-nanogpt"), 1.02),
    }
    print_shares(shipped | {name: (found.schedule, 1.0) for name, found in named.items()})
    named["Gram form"] = design(delta="0.2", shape=(768, 3072))
    named["`--ideal`, in bf16"] = replace(design(ideal=True), rounded=named["default"].rounded)
    designs = [(found, in_torch(found)) for found in named.values()]
    families = {
        "rank 1 to 3": low_rank(asked.trials),
        "768 x 3072, rank 1, 4, 64": wide_low_rank(),
        "all entries equal": constant(asked.trials),
        "ill-conditioned": ill_conditioned(asked.trials),
        "uneven rows": uneven_rows(10 * asked.trials),
        **({"real momenta": gradients(asked.files)} if asked.files else {}),
    }
    print("\n| Matrices | Count |", " | ".join(named), "|")
    print("|---" * (len(named) + 2) + "|")
    for name, matrices in families.items():
        print(f"| {name} |", " | ".join(measure(matrices, designs)), "|", flush=True)


if __name__ == "__main__":
    main()

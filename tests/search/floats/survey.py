"""Holds the emulation against torch and optax, on every representable input.

python tests/search/floats/survey.py [--device cuda] [--jit] [--kernels NAME...] [--sizes N...]
"""

import argparse
from contextlib import nullcontext
from fractions import Fraction
from itertools import islice, pairwise, product
from unittest import mock

import numpy as np

from intervalns.model.kernels import KERNELS
from intervalns.readers.options import floats as in_floats
from intervalns.readers.schedules import load_schedule
from intervalns.search.floats.diagonal import orbits

EVERYTHING = (Fraction(0), Fraction(2**128))
NAMES = {"bf16": "bfloat16", "fp16": "float16"}
SCHEDULES = ("muon", "polar-express-nanogpt", "cans-nemo", "you-5", "cubic5")


def torch_muon(x, row):
    from torch.optim._muon import _zeropower_via_newtonschulz

    return _zeropower_via_newtonschulz(x, row, 1, 1e-7)


def original_muon(x, row):
    gram = x @ x.T
    return row[0] * x + (row[1] * gram + row[2] * gram @ gram) @ x


def parenthesised(x, row):
    gram = x @ x.T
    return row[0] * x + (row[1] * gram + row[2] * (gram @ gram)) @ x


def torch_steps(matrices, row, kernel):
    """One step of each matrix. Muon's own code runs without its normalisation and its cast."""
    import torch

    step = {"unfused": original_muon, "unfused-paren": parenthesised}.get(kernel, torch_muon)
    with mock.patch.multiple(torch.Tensor, div_=lambda x, _: x, bfloat16=lambda x: x):
        return torch.stack([step(x, row) for x in matrices])


def torch_step(diagonals, row, arithmetic, device):
    import torch

    entries = torch.tensor(diagonals, device=device).to(getattr(torch, NAMES[arithmetic.dtype]))
    results = torch_steps(torch.diag_embed(entries), row, arithmetic.kernel.name)
    return results.diagonal(dim1=1, dim2=2).double().cpu().numpy()


def optax_step(diagonals, row, arithmetic, jit):
    import jax
    import jax.numpy as jnp
    from optax.contrib import MuonDimensionNumbers, _muon

    # Padded, so that XLA compiles for few shapes.
    count, size = diagonals.shape
    matrices = np.zeros((2**15 // size, size, size), jnp.dtype(NAMES[arithmetic.dtype]))
    matrices[:count, range(size), range(size)] = diagonals
    with (
        mock.patch.object(jnp.linalg, "norm", lambda x, ord: jnp.ones((), x.dtype)),
        nullcontext() if jit else jax.disable_jit(),
    ):
        results = _muon.orthogonalize_via_newton_schulz(
            jnp.asarray(matrices),
            jnp.asarray([row]),
            eps=0.0,
            dimension_numbers=MuonDimensionNumbers(1, 2),
        )
    return np.asarray(results)[:count].diagonal(axis1=1, axis2=2).astype(float)


def mismatches(schedule, arithmetic, size, sigma=EVERYTHING, device="cpu", jit=False):
    """How many (row, value) pairs the orbits hold, and each (value, ours, theirs) that differs.

    Values that stay finite share size x size matrices. The others go alone: inf * 0 is NaN.
    """
    compared, found, done = 0, [], {}
    stages = map(np.array, islice(orbits(schedule, sigma, arithmetic), schedule.steps + 1))
    for step, (before, after) in enumerate(pairwise(stages)):
        row = (*map(float, schedule.row(step)), 0.0, 0.0)[:3]
        values, first = np.unique(before, return_index=True)
        fresh = ~np.isin(values, done.get(row, []))
        done[row] = [*done.get(row, []), *values[fresh]]
        finite = np.isfinite(after[first])
        for chosen, n in ((fresh & finite, size), (fresh & ~finite, 1)):
            x, ours = values[chosen], after[first][chosen]
            if not len(x):
                continue
            diagonals = np.pad(x, (0, -len(x) % n)).reshape(-1, n)
            if arithmetic.kernel.name == "optax":
                theirs = optax_step(diagonals, row, arithmetic, jit)
            else:
                theirs = torch_step(diagonals, row, arithmetic, device)
            theirs = theirs.ravel()[: len(x)]
            differs = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
            found += np.stack([x, ours, theirs], axis=1)[differs].tolist()
            compared += len(x)
    return compared, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="for torch; JAX picks its own")
    parser.add_argument("--jit", action="store_true", help="let XLA compile optax's loop")
    parser.add_argument("--kernels", nargs="+", default=[k for k in KERNELS if k != "fused-gpu"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[16, 128])
    asked = parser.parse_args()
    for kernel, dtype, size in product(asked.kernels, NAMES, asked.sizes):
        options = {"device": asked.device, "jit": asked.jit}
        results = [
            mismatches(load_schedule(name), in_floats(dtype, kernel), size, **options)
            for name in SCHEDULES
        ]
        found = [case for _, cases in results for case in cases]
        finite = [case for case in found if np.isfinite(case[1:]).any()]
        normal = [case for case in finite if not abs(case[0]) < 2.0**-126]
        print(
            f"{kernel} {dtype} {size} x {size}: {len(found)} of {sum(n for n, _ in results)}",
            f"differ, {len(finite)} with a finite result, {len(normal)} of those from 2^-126 up",
            *normal[:2],
            flush=True,
        )


if __name__ == "__main__":
    main()

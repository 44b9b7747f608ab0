"""The graph that is read computes what the framework itself does."""

import numpy as np
import pytest
from support import need_module

from intervalns.dense.evaluator import evaluate
from intervalns.graph.iteration import iteration_of
from intervalns.model.doubts import Refuses, Unreadable
from intervalns.readers.rows import read_rows

MUON = read_rows("3.4445,-4.775,2.0315")[0]
IMPORTS = {
    "torch": "import torch\nimport torch.nn.functional as F\nlib = torch",
    "jax": "import jax\nimport jax.numpy as lib",
    "numpy": "import numpy as lib",
    "mlx": "import mlx.core as lib",
    "keras": "from keras import ops as lib",
}
NORMALISE = "x = g / (lib.linalg.norm(g) + 1e-7)"
STEP = "s = x @ x.T; x = a * x + (b * s + c * s @ s) @ x"


def source(framework, normalise=NORMALISE, step=STEP):
    return (
        f"{IMPORTS[framework]}\ndef ns(g):\n    a, b, c = 3.4445, -4.7750, 2.0315\n"
        f"    {normalise}\n    for _ in range(3):\n        {step}\n    return x\n"
    )


def run(framework, text, matrix, dtype):
    """The real function's result, and its argument afterwards."""
    module = need_module(framework)
    exec(text, names := {})
    name = {"bf16": "bfloat16", "fp32": "float32"}[dtype]
    if framework == "torch":
        argument = module.tensor(matrix, dtype=getattr(module, name))
        return names["ns"](argument).double().numpy(), argument.double().numpy()
    argument = names["lib"].array(matrix, dtype=name)
    return np.array(names["ns"](argument), np.float64), np.array(argument, np.float64)


TORCH_NORMS = [
    "x = g / (g.norm(p=float('inf')) * 4)",
    "x = g / torch.max(g.norm(p=1), g.abs().max())",
    "x = g / (g.norm().item() + 1e-7)",
    "x = g / max(g.norm(), 1e-7)",
    "x = 1 / (float(g.norm()) + 1e-7) * g",
    "x = g.bfloat16(); x /= x.norm() + 1e-7",
    "x = g.to(torch.bfloat16, copy=True); x.div_(x.norm().clamp(min=1e-7))",
    "x = g.T.contiguous().T; x.mul_(1 / (x.norm(p='fro') + 1e-7))",
    "x = g.mT; x.div_(x.norm(2, dim=(-2, -1), keepdim=True).mul_(1.02).add_(1e-6)); x = x.mT",
    "x = F.normalize(g.float(), p=2, dim=(-2, -1), eps=1e-7).half()",
    "x = g * (g.square().sum() + 1e-12).rsqrt()",
    "x = g / torch.linalg.vector_norm(g, dtype=torch.float32).clamp_min(1e-7)",
    "x = g / torch.linalg.matrix_norm(g)[..., None, None]",
    "x = g.float(); x = x / torch.linalg.matrix_norm(x, ord=2)",
    "x = g / (g.abs().amax() * g.numel() ** 0.5)",
    "x = g / (g.pow(2).mean().sqrt() * (g.size(0) * g.size(1)) ** 0.5)",
    "x = g.float(); x = x / torch.trace(x @ x.t()).sqrt()",
    "x = g.unsqueeze(0); x = (x / x.norm(dim=(1, 2)).view(-1, 1, 1)).squeeze(0)",
    "x = g.new_empty(*g.shape); torch.div(g, g.norm() + 1e-7, out=x)",
    "x = torch.zeros_like(g); torch.div(g, g.norm() + 1e-7, out=x)",
    "x = torch.empty_like(g); torch.div(g, g.norm() + torch.finfo(g.dtype).eps, out=x)",
]
TORCH_STEPS = [
    "y = x[None]; s = y.bmm(y.mT); x = y.baddbmm(b * s + c * s @ s, y, beta=a).squeeze(0)",
    "s = x @ x.mT; x = torch.addmm(x, torch.addmm(s, s, s, beta=b, alpha=c), x, beta=a)",
    "s = torch.mm(x, x.t()); x = x.addmm(s.addmm(s, s, beta=b, alpha=c), x, beta=a)",
    "s = x.T @ x; x = x @ (a * torch.eye(len(s), dtype=x.dtype) + s @ (c * s) + b * s)",
    "s = x @ x.T; y = c * s; y.diagonal().add_(b); y = y @ s; y.diagonal().add_(a); x = y @ x",
    "s = torch.einsum('ij,kj->ik', x, x); x = a * x + b * (s @ x) + c * (s @ (s @ x))",
    "s = x @ x.T; y = (b * s + c * torch.matrix_power(s, 2)) @ x; x.mul_(a).add_(y)",
    "s = x @ x.T; y = x.clone(); torch.matmul(b * s + c * s @ s, x, out=y); x[:] = a * x + y",
    "s = x @ x.transpose(-1, -2); x.copy_(a * x - (-b * s - c * s @ s) @ x)",
    "t = torch.tensor([a, b, c]); s = x @ x.T; x = t[0] * x + (s * t[1] + t[2] * s @ s) @ x",
]
ARRAY_NORMS = [
    "x = g / max(float(lib.linalg.norm(g)), 1e-7)",
    NORMALISE,
    "x = g; x /= lib.linalg.norm(x, ord='fro', axis=(-2, -1), keepdims=True) + 1e-7",
    "x = g.astype(lib.float32); x = x / lib.maximum(lib.sqrt(lib.sum(x * x)), 1e-7)",
]
ARRAY_STEPS = [
    "s = lib.matmul(x, lib.swapaxes(x, -1, -2)); x = a * x + lib.dot(b * s + c * s @ s, x)",
    "s = lib.transpose(x) @ x; x = x @ (a * lib.eye(s.shape[0]) + b * s + c * (s @ s))",
]
CASES = [
    *(("torch", norm, STEP) for norm in TORCH_NORMS),
    *(("torch", NORMALISE, step) for step in TORCH_STEPS),
    *((framework, norm, STEP) for framework in ("jax", "numpy") for norm in ARRAY_NORMS),
    *((framework, NORMALISE, step) for framework in ("jax", "numpy") for step in ARRAY_STEPS),
]


@pytest.mark.parametrize(("framework", "normalise", "step"), CASES)
@pytest.mark.slow
def test_against_the_framework(find, framework, normalise, step):
    text = source(framework, normalise, step)
    code = find("train.py", text).codes[0]
    assert iteration_of(code.trace((3, 5), "fp32", set())).rows == (MUON,) * 3
    dense = np.array([[1, -2, 3, 0.5, 1], [4, 0.25, -1, 2, 0], [0, 3, 1, -1, 5]])
    checks = [(dense, "fp32", 0.06 if "16" in normalise or "half" in normalise else 1e-5)]
    if framework != "numpy":  # on a diagonal no order of summation matters, so bits must agree
        checks.append((np.diag([3, 0.71875]), "bf16", 1e-6))
    for matrix, dtype, tolerance in checks:
        trace = code.trace(matrix.shape, dtype, set())
        result, argument = run(framework, text, matrix, dtype)
        assert np.abs(evaluate(trace, matrix) - result).max() <= tolerance
        assert (trace.overwrites is not None) == (argument != matrix).any()


@pytest.mark.parametrize(
    ("framework", "normalise", "step"),
    [
        (
            "mlx",
            "x = g.astype(lib.bfloat16); x /= lib.linalg.norm(x, keepdims=True) + 1e-7",
            "s = x @ x.T; x = lib.addmm(a * x, lib.addmm(b * s, s, s, alpha=c), x)",
        ),
        (
            "keras",
            "x = lib.cast(g, 'bfloat16'); x /= lib.norm(x, axis=(-2, -1), keepdims=True) + 1e-7",
            "s = x @ lib.transpose(x, [1, 0]); x = a * x + lib.matmul(b * s + c * s @ s, x)",
        ),
    ],
)
def test_mlx_and_keras(find, framework, normalise, step):
    trace = (
        find("train.py", source(framework, normalise, step)).codes[0].trace((3, 5), "bf16", set())
    )
    iteration = iteration_of(trace)
    assert (iteration.rows, iteration.dtype, trace.overwrites) == ((MUON,) * 3, "bf16", None)


JAX = """
import jax, jax.numpy as lib
from functools import partial
def one(x, row):
    s = x @ x.T
    return row[0] * x + (row[1] * s + row[2] * s @ s) @ x
ROW = (3.4445, -4.7750, 2.0315)
def whiten(x):
    x = x / (lib.linalg.norm(x) + 1e-7)
    return {}
@partial(jax.jit, static_argnums=())
def ns(g):
    return whiten(g)
"""


@pytest.mark.parametrize(
    "loop",
    [
        "jax.lax.fori_loop(0, 3, lambda i, x: one(x, ROW), x)",
        "jax.lax.scan(lambda x, row: (one(x, row), None), x, lib.array([ROW] * 3, x.dtype))[0]",
        "jax.lax.scan(lambda x, _: (one(x, ROW), None), x, None, length=3)[0]",
    ],
)
def test_the_loops_of_jax(find, loop):
    text, matrix = JAX.format(loop), np.array([[1.0, 2, 3], [0, -1, 4]])
    trace = find("train.py", text).codes[0].trace(matrix.shape, "fp32", set())
    assert iteration_of(trace).rows == (MUON,) * 3
    assert trace.flushes
    assert np.allclose(evaluate(trace, matrix), run("jax", text, matrix, "fp32")[0], atol=1e-5)


def test_vmap_takes_each_matrix_by_itself(find):
    text = JAX.format("jax.lax.fori_loop(0, 3, lambda i, x: one(x, ROW), x)")
    text = text.replace("whiten(g)", "jax.vmap(whiten)(g) if g.ndim == 3 else whiten(g)")
    batch = np.arange(12.0).reshape(2, 2, 3) ** 2
    trace = find("train.py", text, callers=True).codes[0].trace(batch.shape, "fp32", set())
    assert np.allclose(evaluate(trace, batch), run("jax", text, batch, "fp32")[0], atol=1e-4)


@pytest.mark.parametrize(
    ("normalise", "step", "shape", "dtype"),
    [
        (f"assert g.ndim == 2; {NORMALISE}", STEP, (2, 3, 4), "fp32"),
        (NORMALISE, "x = torch.addmm(a * x, x @ x.mT, x, alpha=b * c)", (2, 3, 4), "fp32"),
        (NORMALISE, "x = x @ (a * torch.eye(x.size(1)) + b * c * x.T @ x)", (3, 4), "bf16"),
        (NORMALISE, "x = a * x + b * c * x @ x @ x", (3, 4), "fp32"),
    ],
)
def test_it_refuses_where_torch_raises(find, normalise, step, shape, dtype):
    text = source("torch", normalise, step)
    with pytest.raises(Refuses, match=r"^line \d"):
        find("train.py", text).codes[0].trace(shape, dtype, set())
    with pytest.raises((AssertionError, RuntimeError)):
        run("torch", text, np.ones(shape), dtype)


@pytest.mark.parametrize(
    "unknown",
    [
        "x = torch.tanh(x)",
        "x.tanh_()",
        "x[0] *= 2",
        "x.T[0].zero_()",
        "torch.distributed.all_reduce(x)",
        "kernel(g, out=x)",
        "x.addmm_(x @ x.T, x)",
        "x.t_()",
        "x = x * undefined",
        "torch.matmul(x @ x.T, x, out=x)",
        "x = x.div(2, rounding_mode='floor')",
        "x = x.to(torch.int8)",
        "x = x.to(config.dtype)",
        "x = x / int(x.norm())",
        "x = x * (2 if x.sum() > 0 else 1)",
        "assert x.norm() > 1",
    ],
)
def test_what_is_not_followed_is_named_by_its_line(find, unknown):
    code = find("train.py", source("torch", f"{NORMALISE}; {unknown}")).codes[0]
    with pytest.raises(Unreadable, match=r"^line 6 .*`run`"):
        code.trace((3, 4), "fp32", set())

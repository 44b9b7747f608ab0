"""Each traced operation against the real one, and what must not be traced."""

import numpy as np
import pytest
from support import need_module

from intervalns.dense.evaluator import evaluate
from intervalns.graph.nodes import ancestors
from intervalns.model.doubts import Place, Unreadable
from intervalns.readers.live import frameworks
from intervalns.readers.live.function import LiveCode

MODULES = {"torch": ("torch", "torch"), "jax": ("jnp", "jax.numpy"), "numpy": ("np", "numpy")}
DTYPES = {"torch": ("bf16", "fp16"), "jax": ("bf16",), "numpy": ("fp16", "fp32")}

EVERYWHERE = """
3.4445 * x - x * 1.01
x / 1.01
(x + 0.3) - (0.7 - x)
-abs(x) ** 2
x.T @ (x @ x.T)
(2.0315 * x) @ x.T @ x
x / abs(x).max()
x / (x * x).sum()
x / (x @ x.T).trace()
x / (x * x).mean()
x[None].reshape(x.shape) / abs(x).sum(1)[:, None]
"""

EXACT = {
    "torch": """
1.7 / (x + 1)
x / (x.norm() + 1e-3)
x / x.norm(dim=(-2, -1), keepdim=True).mul(1.02).clamp_(min=3.3)
x / torch.linalg.matrix_norm(x.float(), 2)
x / torch.linalg.norm(x, 1)
x * x.float().norm()
x.float().norm() * x
x + x.float().norm()
x.clone().div_(x.float().norm(dim=-1, keepdim=True))
torch.nn.functional.normalize(x, dim=(0, 1))
torch.tensor([3.4445, 1.0])[0] * x + x * torch.tensor([3.4445, 1.0])[0]
torch.add(x, x * x, alpha=0.37)
torch.lerp(x, x * x, 0.37)
(x + 1).rsqrt() + x.sqrt()
(3.4445 * torch.eye(len(x), dtype=x.dtype) - x @ x.T) @ x
torch.addmm(x, x @ x.T, x, beta=3.4445, alpha=-4.775)
torch.baddbmm(x[None], (x @ x.T)[None], x[None], beta=3.4445)[0]
torch.addmm(torch.empty_like(x), x @ x.T, x, beta=0, alpha=0.3)
torch.einsum("ij,kj->ik", x, x) @ x
a = x @ x.T; a.diagonal().sub_(1.37); return a @ x
a = x @ x.T; return x / a.diagonal().sum()
y = x.clone(); view = y.T; y *= 3; return view.T
y = x.new_empty(x.shape[::-1]); torch.mm(x.T, x @ x.T, out=y); return y.mT.contiguous()
y = torch.zeros_like(x); y[:] = x * 3; return y
y = x.T.clone(); y.t_(); return y
x.isnan().any(); return x * 3
with torch.inference_mode(): return x.to(torch.bfloat16) @ x.mT.bfloat16()
with torch.autocast("cpu"): return x.float() @ x.float().T
""",
    "jax": """
x / (jnp.linalg.norm(x) + 1e-3)
x / jnp.linalg.norm(x.astype("float32"), 2).astype(x.dtype)
x * jax.lax.rsqrt(jnp.maximum(jnp.sum(jnp.square(x)), 0.3))
(3.4445 * jnp.eye(len(x), dtype=x.dtype) - x @ x.T) @ x
jnp.einsum("ji,jk->ik", x, x)
jnp.array([[3.4445, 1.1]]).astype(x.dtype)[0, 1] * x
jax.vmap(lambda y: y.T @ y)(x[None])[0]
jax.lax.fori_loop(0, 3, lambda i, y: jax.lax.cond(i == 1, lambda: y * y, lambda: y + y), x)
jax.lax.while_loop(lambda c: c[0] < 2, lambda c: (c[0] + 1, c[1] @ x.T @ x), (0, x))[1]
jax.lax.scan(lambda y, c: (c * y + y * y, y), x, jnp.array([1.5, 3], x.dtype), reverse=True)[0]
jax.checkpoint(jax.jit(lambda y: y @ y.T))(x)
""",
    "numpy": """
x / (np.linalg.norm(x) + 1e-3)
x / np.linalg.norm(x, axis=(-2, -1), keepdims=True).clip(min=3.3)
x / np.linalg.norm(x.astype(np.float32), 2) / np.linalg.norm(x, np.inf)
x / np.linalg.svd(np.float64(1) * x, compute_uv=False)[0]
(3.4445 * np.eye(len(x)) - x.dot(x.T)) @ x
np.array(x, dtype=np.float32).swapaxes(0, 1) * np.float32(1.1)
y = np.asarray(x).copy(); view = y.T; y *= 3; return view.T
y = np.empty((len(x), len(x)), x.dtype); np.matmul(x, x.T, out=y); return y @ y
y = np.zeros_like(x); y[:] = x * 3; return y
assert isinstance(x, np.ndarray) and not np.iscomplexobj(x); return x * len(x)
""",
}

NEVER = {
    "torch": """
x if x.norm() > 1 else 2 * x
x / x.norm().item()
x / max(x.flatten().tolist())
torch.from_numpy(x.numpy() * 2) + x
y = x.clone(); y.data_ptr(); return y
x + torch.empty_like(x)
x * torch.rand(())
x.tanh()
x * torch.arange(16.0)
torch.where(x > 0, x, 0)
y = x.clone(); y[0] = 0; return y
a = x @ x.T; return torch.mm(a, a, out=a)
torch.ones_like(x)
""",
    "jax": """
x if jnp.linalg.norm(x) > 1 else 2 * x
jax.lax.cond(x.sum() > 1, lambda: x, lambda: 2 * x)
jax.lax.while_loop(lambda y: y.sum() > 1, lambda y: y / 2, x)
jax.pure_callback(lambda y: y, x, x)
x * jax.random.normal(jax.random.key(0))
x.at[0].set(0)
""",
    "numpy": """
x if np.linalg.norm(x) > 1 else 2 * x
x / float(np.linalg.norm(x))
x / max(x.ravel().tolist())
x + np.empty(x.shape)
np.tanh(x)
y = x.copy(); y[0] = 0; return y
y = x.copy(); y[x > 0] = 0; return y
y = x.copy(); y.fill(0); return y
y = x.copy(); np.fill_diagonal(y, 0); return y
np.multiply(x, 2, out=x.copy(), where=np.eye(8, 16) > 0)
np.multiply(x, 2, out=np.ones(x.shape))
x.reshape(16, 8, order="F")
x + np.tanh(x).copy()
y = x.copy(); np.nan_to_num(y, copy=False); return y
y = x.copy(); np.dot(x @ x.T, x, y); return y
""",
}


def cases(table, shared=""):
    return [(name, line) for name in table for line in (shared + table[name]).split("\n") if line]


def function_of(framework, body):
    alias, module = MODULES[framework]
    names = {alias: need_module(module), framework: need_module(framework)}
    exec(f"def f(x):\n    {body if 'return' in body else f'return {body}'}", names)
    return names["f"]


def code_of(framework, body):
    code = LiveCode(function_of(framework, body))
    assert code.framework == framework
    return code


@pytest.mark.parametrize(("framework", "body"), cases(EXACT, EVERYWHERE))
@pytest.mark.slow
def test_bit_for_bit_on_diagonal_matrices(framework, body):
    """Entries have few bits, so that the order of a norm's sum cannot matter."""
    code, rng = code_of(framework, body), np.random.default_rng(0)
    function, arrays = function_of(framework, body), frameworks.adapter(framework)
    for dtype in DTYPES[framework]:
        trace = code.trace((8, 16), dtype, set())
        for _ in range(2 if "lambda" in body else 10):  # JAX compiles a lambda at each call
            matrix = np.eye(8, 16) * rng.integers(32, 256, (8, 1)) / 256
            real = arrays.to_numpy(function(arrays.from_numpy(matrix, dtype)))
            np.testing.assert_array_equal(evaluate(trace, matrix), real)


@pytest.mark.parametrize(("framework", "body"), cases(EXACT, EVERYWHERE))
def test_a_large_matrix_has_the_same_operations(framework, body):
    code = code_of(framework, body)
    small, large = (code.trace(shape, "fp32", set()).output for shape in ((8, 16), (768, 3072)))
    assert [(n.op, n.dtype) for n in ancestors(small)] == [
        (n.op, n.dtype) for n in ancestors(large)
    ]


@pytest.mark.parametrize(("framework", "body"), cases(NEVER))
def test_never_a_guess(framework, body):
    with pytest.raises(Unreadable):
        code_of(framework, body).trace((8, 16), "fp32", set())


def test_a_branch_on_values_counts_even_if_its_exception_is_caught():
    def guarded(x):
        try:
            return x / float(np.linalg.norm(x))
        except Exception:
            return x

    with pytest.raises(Unreadable, match="takes values out"):
        LiveCode(guarded).trace((2, 3), "fp32", set())


@pytest.mark.parametrize("framework", MODULES)
def test_numbers_are_the_decimals_that_were_written(framework):
    for dtype in DTYPES[framework]:
        nodes = ancestors(
            code_of(framework, "3.4445 * x + 1e-7").trace((2, 3), dtype, set()).output
        )
        assert {str(n.value) for n in nodes if n.op == "number"} == {"6889/2000", "1/10000000"}


@pytest.mark.parametrize(
    ("framework", "body", "changed"),
    [
        ("torch", "y = x.bfloat16().T; y /= 2; return y", {"bf16"}),
        ("torch", "y = 2 * x; x.data.tanh_(); return y", {"bf16", "fp16"}),
        ("torch", "y = x.clone(); y /= 2; return y", set()),
        ("numpy", "y = np.asarray(x, np.float32); y /= 2; return y", {"fp32"}),
        ("jax", "x /= 2; return x", set()),
    ],
)
def test_overwriting(framework, body, changed):
    code = code_of(framework, body)
    for dtype in DTYPES[framework]:
        assert code.trace((2, 3), dtype, set()).overwrites == (
            Place("<string>", 2) if dtype in changed else None
        )
        assert code.run(np.ones((2, 3)), dtype).changed == (dtype in changed)

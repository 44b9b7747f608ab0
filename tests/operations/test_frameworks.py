"""Where the frameworks differ from one another: from a user's file to the library's answer."""

import numpy as np
import pytest
from operations.compare import numbers, real_array, really
from support import need_module

from intervalns import Undecided, audit, bound, certify, load_schedule

TEXT = """import numpy as np, {head}
def f(G):
    a, b, c = {row}
    X = {start}
    {norm}
    for _ in range({steps}):
        A = X @ {flip}
        X = {step}
    return X
"""
ROW, BX = "[3.4445, -4.775, 2.0315]", "(b * A + c * A @ A) @ X"
PLAIN = {"row": ROW, "start": "G", "norm": "", "flip": "X.swapaxes(-1, -2)", "step": f"a*X + {BX}"}
TORCH = PLAIN | {"head": "torch", "start": "G.bfloat16()", "norm": "X = X / (X.norm() + 1e-7)"}
JAX = PLAIN | {"head": "jax.numpy as jnp", "start": "G.astype(jnp.bfloat16)"}
KERAS = PLAIN | {"start": "ops.cast(G, 'bfloat16')", "flip": "ops.transpose(X)"}
MLX = PLAIN | {"head": "mlx.core as mx", "norm": "X /= mx.linalg.norm(X) + 1e-7"}
MLX_STARTS = [("G.reshape(G.shape)", False), ("G", True)]
ON = "os\nos.environ['KERAS_BACKEND'] = '{}'\nfrom keras import ops".format
JAX_NORM = "X = X / (jnp.linalg.norm(X) * {} + {})".format
TABLE = TORCH | {"row": f"torch.tensor({ROW})", "step": f"X * a + {BX}"}
NARROW = "torch\ntorch.set_default_dtype(torch.bfloat16)"
CASES = {  # the least output: 43/64 if no coefficient is rounded to bf16, and 41/64 if all are
    "jax-weak": (JAX | {"row": "jnp.array(3.4445), -4.775, jnp.asarray(2.0315)"}, 41 / 64),
    "jax-numpy-table": (JAX | {"row": f"np.array({ROW})"}, pytest.approx(0.6818376)),
    "torch-numpy-table": (TORCH | {"row": f"np.array({ROW})"}, 43 / 64),
    "torch-numpy-root": (TORCH | {"norm": "X = X / (np.sqrt(1.04) * X.norm() + 1e-7)"}, 43 / 64),
    "torch-mul-number-first": (TORCH | {"step": f"torch.mul(a, X) + {BX}"}, 42 / 64),
    "torch-mul-number-last": (TORCH | {"step": f"torch.mul(X, a) + {BX}"}, 43 / 64),
    "torch-default-float32": (TABLE, 42 / 64),
    "torch-default-bf16": (TABLE | {"head": NARROW}, 41 / 64),
    "keras-on-jax": (KERAS | {"head": ON("jax")}, 41 / 64),
    "keras-on-torch": (KERAS | {"head": ON("torch")}, 43 / 64),
}
RUN = [pytest.param(n, marks=[pytest.mark.slow] * ("jax" in n)) for n in CASES if "keras" not in n]
BF16 = {"sigma_min": 1 / 8, "dtype": "bf16"}


@pytest.fixture
def file(tmp_path):
    def write(parts, steps=2, **changes):
        path = tmp_path / f"train{len([*tmp_path.iterdir()])}.py"
        path.write_text(TEXT.format(**parts | changes, steps=steps))
        return path

    return write


@pytest.mark.parametrize(("parts", "least"), CASES.values(), ids=CASES)
def test_the_band_is_the_frameworks_own(file, parts, least):
    assert float(bound(file(parts), **BF16).min[0]) == least


@pytest.mark.parametrize("name", RUN)
def test_the_framework_really_reaches_both_ends_of_the_band(file, name):
    module, path = need_module(package := name.split("-")[0]), file(CASES[name][0], norm="")
    inputs = real_array(package, np.arange(128, 1025).reshape(-1, 1, 1) / 1024, "bf16")
    try:
        outputs, found = numbers(really(path.read_text(), inputs)), bound(path, **BF16)
    finally:
        if package == "torch":
            module.set_default_dtype(module.float32)
    assert (outputs.min(), outputs.max()) == pytest.approx((found.min[0], found.max[1]))


@pytest.mark.parametrize(
    ("parts", "norm", "dtype"),
    [
        (JAX, JAX_NORM("jnp.sqrt(1.04)", "jnp.asarray(1e-7)"), "bf16"),
        (KERAS | {"head": ON("jax")}, "X /= ops.norm(X) * ops.sqrt(1.04) + ops.array(.1)", "bf16"),
        (JAX, JAX_NORM("np.sqrt(1.02)", 1e-7), "fp32"),
        (JAX, JAX_NORM(1, "jnp.finfo(jnp.float32).eps"), "fp32"),
        (TORCH, "X = X / (np.sqrt(1.04) * X.norm() + 1e-7)", "bf16"),
    ],
)
@pytest.mark.slow
def test_only_a_numpy_scalar_in_jax_widens_the_steps(file, parts, norm, dtype):
    result = audit(file(parts, 5, norm=norm))
    assert (result.verdict, result.subject.dtypes) == ("passed", (dtype,))


@pytest.mark.parametrize(
    "parts", [TORCH | {"step": f"torch.add({BX}, X, alpha=a)"}, KERAS | {"head": ON("tensorflow")}]
)
def test_roundings_that_no_certificate_holds_are_undecided(file, parts):
    assert certify(file(parts), sigma_min=1 / 8, delta=0.4).verdict == "proved"
    assert certify(file(parts), delta=0.4, **BF16).verdict == "undecided"


def test_a_table_that_the_default_dtype_rounds_is_not_taken_as_typed(file):
    parts = TORCH | {"row": f"torch.tensor({ROW}).tolist()"}
    assert load_schedule(file(parts)).rows == load_schedule("muon").rows
    with pytest.raises(Undecided) as caught:
        load_schedule(file(parts, head=NARROW))
    assert caught.value.doubt.code == "rounding"


@pytest.mark.parametrize(
    ("norm", "limit"), [("tf.linalg.norm(X, ord=2)", 1e19), ("tf.norm(X, 2, (-2, -1))", 1e38)]
)
def test_tensorflows_2_norm_sums_squares_which_overflow_unless_axes_are_named(file, norm, limit):
    parts = {
        "head": "tensorflow as tf",
        "start": "tf.cast(G, 'float32')",
        "flip": "tf.transpose(X)",
    }
    assert audit(file(PLAIN | parts, 1, norm=f"X /= {norm} + 1e-7")).subject.norms[1] == limit


@pytest.mark.parametrize(("start", "overwrites"), MLX_STARTS)
def test_mlx_does_not_write_through_a_reshape(file, start, overwrites):
    codes = {each.code for each in audit(file(MLX, 1, start=start)).findings}
    assert ("overwrites-input" in codes) == overwrites


@pytest.mark.slow
@pytest.mark.parametrize(("start", "overwrites"), MLX_STARTS)
def test_mlx_really_writes_only_without_the_reshape(file, start, overwrites):
    argument = need_module("mlx.core").eye(4)
    really(file(MLX, start=start).read_text(), argument)
    assert (numbers(argument) != np.eye(4)).any() == overwrites

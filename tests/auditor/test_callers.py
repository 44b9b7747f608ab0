"""From the gradient to the update: callers, paths, entries, switches and devices."""

import pytest
from auditor.scripts import GRAM, JAX, NORM, NS, ROWS, UPDATE, optimizer, outcome, source
from support import need_module

from intervalns import InputError, Undecided, audit, bound

CHAIN = """
def polar():
    def update(updates, state, params=None):
        return jax.tree.map(ns, updates), state
    return optax.GradientTransformation(lambda params: (), update)
def muon(lr):
    return optax.chain(optax.trace(0.9), polar(), {})
"""


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        (UPDATE, "passed"),
        (UPDATE.replace("ns(m)", "ns(m.half())"), "not-finite"),
        (UPDATE.replace("=-", "="), "sign-flip"),
        (UPDATE.replace("ns(m)", "ns(-m)"), "sign-flip"),
        (UPDATE.replace("ns(m)", "ns(-m)").replace("=-", "="), "passed"),
        ("ns(m)\n" + UPDATE.replace("ns(m)", "m"), "no-step"),
        (UPDATE.replace("ns(m)", "ns(m) * (len(m) // m.size(1))"), "no-effect"),
        (UPDATE.replace("ns(m)", "ns(m.T).reshape(m.shape)"), "scrambled"),
        ("u = ns(m)\np.sub_(u / (u.norm(dim=1, keepdim=True) + 1e-8))", "passed"),
        ("u = ns(m)\np.sub_(u / u.norm(dim=1, keepdim=True))", "not-finite"),
        (UPDATE.replace("ns(m)", "polish(ns(m))"), "undecided: operation"),
        (UPDATE.replace("ns(m)", "ns(gather(m))"), "undecided: operation"),
    ],
)
def test_the_optimizer_is_followed(script, update, expected):
    assert outcome(audit(script(optimizer(update)))) == expected


def test_a_caller_can_make_a_function_sound(script):
    bare = source(start="G", norm="pass")
    assert outcome(audit(script(optimizer(function=bare)))) == "normalisation"
    assert audit(script(optimizer(UPDATE.replace("(m)", "(m / (m.norm() + 1e-7))"), bare)))


def test_only_a_named_function_passes_without_its_callers(script, run):
    path = script(optimizer(UPDATE.replace("ns(m)", "ns(gather(m))")))
    assert audit(path).doubt.remedy.endswith(f"{path.name}:ns")
    named = run("audit", f"{path}:ns")
    assert named.status == 0 and "but not its callers" in named.out.splitlines()[0]


@pytest.mark.parametrize(
    ("caller", "expected"),
    [
        ("WAYS = {'ns': lambda g: ns(g)}", "passed"),
        ("WAYS = {'ns': lambda g: ns(g.half())}", "undecided: calls"),
        ("def hook(p):\n    p.register_hook(lambda g: -ns(g))", "undecided: calls"),
        ("def send(grad, queue):\n    queue.put(ns(grad.half()))", "undecided: run-time"),
    ],
)
def test_a_caller_whose_result_is_out_of_sight(script, caller, expected):
    assert outcome(audit(script(NS + caller))) == expected


def test_a_bias_that_skips_the_steps_is_listed(script):
    result = audit(script(optimizer(UPDATE.replace("ns(m)", "ns(m) if p.ndim == 2 else m"))))
    assert result and (24,) in result.subject.skipped


@pytest.mark.parametrize(
    "test",
    [
        "len(G) > 5 * G.size(1)",
        "len(G) % 7 == 3",
        "G.size(1) == 777",
        "G.numel() > 10**9",
        "G.ndim == 3",
        "G.dtype == torch.float16",
        "G.is_cuda",
        "torch.cuda.is_available()",
    ],
)
def test_a_fault_on_one_side_of_any_test_is_found(script, test):
    result = audit(script(start="G.float()", result=f"-X if {test} else X"))
    assert outcome(result) == "sign-flip"


@pytest.mark.slow
def test_a_side_that_no_input_reaches_is_undecided_until_a_shape_is_named(script):
    path = script(result="-X if len(G) ** 2 % 1009 == 441 else X")
    assert outcome(audit(path)) == "undecided: path"
    assert outcome(audit(path, shape=["8x8", "21x40"])) == "sign-flip"


def test_a_device_can_be_left_out(script):
    path = script(start="G.half() if G.is_cuda else G.float()")
    assert "on the device cuda" in audit(path).findings[0].message
    assert audit(path, device="cpu") and not audit(path, device="cuda")
    with pytest.raises(InputError, match="`device` must be"):
        audit(path, device="abacus")


def test_the_norm_is_followed_at_an_embeddings_size(script):
    small = (
        "X = X / (X.abs().max() + 1e-7); X = X.half(); X = X / (X * X).sum().clamp(min=1).sqrt()"
    )
    finding = audit(script(start="G.float()", norm=small)).findings[0]
    assert (finding.code, finding.severity) == ("norms", "error")
    assert "768 x 3072" in finding.message


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("", "passed"),
        ("torch.set_float32_matmul_precision('medium')", "dense"),
        ("torch.backends.cudnn.benchmark = True", "passed"),
        ("torch.set_flush_denormal(True)", "undecided: operation"),
    ],
)
def test_global_switches(script, before, expected):
    text = GRAM.format(rows=ROWS, restarts=[]).replace(".half()", "")
    assert outcome(audit(script(f"{text}\n{before}\n"))) == expected


def test_jax_takes_shortcuts_unless_it_is_told_not_to(script):
    text = GRAM.format(rows=ROWS, restarts=[]).replace(".half()", "").replace(".float()", "")
    text = text.replace("import torch", "import jax, jax.numpy as jnp").replace("torch.", "jnp.")
    text = text.replace("X.norm()", "jnp.linalg.norm(X)").replace("X.size(0)", "len(X)")
    text = text.replace("X = G", "X = G.astype(jnp.float32)")
    assert "on a " in audit(script(text)).findings[0].message
    assert audit(script(text), device="cpu")
    assert audit(script(text + "jax.config.update('jax_default_matmul_precision', 'highest')"))


@pytest.mark.parametrize(("dtype", "expected"), [("bfloat16", "passed"), ("float16", "failed")])
@pytest.mark.slow
def test_autocast_around_a_caller_is_what_torch_does(script, dtype, expected):
    torch, names = need_module("torch"), {}
    text = source(start="G", norm="X = X / ((X @ X.mT).float().trace().sqrt() * 1.01 + 1e-7)")
    text += f"def update(G):\n    with torch.autocast('cpu', torch.{dtype}):\n        return ns(G)"
    assert audit(script(text)).verdict == expected
    exec(text, names)
    size = torch.linalg.matrix_norm(names["update"](torch.full((2, 2), 1e3)).float())
    assert (0.5 < size < 2) == (expected == "passed")


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("optax.scale(-lr)", "passed"),
        ("optax.scale_by_learning_rate(lr)", "passed"),
        ("optax.scale(lr)", "sign-flip"),
        ("optax.scale_by_learning_rate(lr), optax.scale(-1.0)", "sign-flip"),
        ("optax.scale_by_learning_rate(lr, flip_sign=False)", "sign-flip"),
        ("optax.scale_by_schedule(lr)", "sign-flip"),
    ],
)
@pytest.mark.slow
def test_the_sign_of_an_optax_chain(script, last, expected):
    assert outcome(audit(script(JAX + CHAIN.format(last)))) == expected


@pytest.mark.slow
@pytest.mark.parametrize("last", ["optax.scale(-lr)", "optax.scale_by_learning_rate(lr)"])
def test_the_chains_that_pass_descend_in_optax(last):
    names = {"optax": need_module("optax")}
    others = "optax.ema(0.9), optax.add_decayed_weights(0.1), optax.clip_by_global_norm(1.0), "
    exec(JAX + CHAIN.format(others + last), names)
    gradient, chain = names["jnp"].eye(3), names["muon"](0.1)
    update, _ = chain.update(gradient, chain.init(gradient * 0), gradient * 0)
    assert (update.diagonal() < 0).all()


@pytest.mark.parametrize(("sign", "expected"), [("", "passed"), ("-", "sign-flip")])
def test_a_batch_under_vmap_is_audited(script, sign, expected):
    caller = f"def layers(G):\n    return {sign}jax.vmap(ns)(G) if G.ndim == 3 else ns(G)"
    result = audit(script(JAX.replace("optax, ", "") + caller))
    assert outcome(result) == expected and (3, 8, 16) in result.subject.shapes


def test_a_loop_that_was_not_followed_is_not_said_to_take_no_steps(script):
    fold = "X = jax.lax.scan(lambda X, r: (r[0] * X + r[1] * X @ X.T @ X, 0), G, load())[0]"
    text = f"import jax\ndef ns(G):\n    {fold}\n    return X\n"
    text += "def update(grads, m):\n    m = 0.9 * m + grads\n    return ns(m), m\n"
    assert audit(script(text)).verdict == "undecided"


@pytest.mark.parametrize("result", ["(-X if fast else X), G", "polish(X), 3", "None"])
def test_a_result_that_is_not_known_is_never_taken_for_another(script, result):
    assert not audit(script(result=result))


def test_steps_on_the_first_call_only_are_undecided(script):
    kept = (
        'if "u" not in self.state[p]:\n    self.state[p]["u"] = ns(m)\np.sub_(self.state[p]["u"])'
    )
    assert outcome(audit(script(optimizer(kept)))) == "undecided: form"


def test_state_that_lasts_and_an_importers_defaults_count(script):
    dry = f"import torch\nTABLE = (row for row in {ROWS})\n" + source(rows="TABLE")
    assert not audit(script(dry))
    counted = source(rows=ROWS.replace("5)] * 5", "5)] * n")).replace("ns(G)", "ns(G, n=1)")
    demo = counted + "if __name__ == '__main__':\n    ns(torch.randn(4, 4), 5)\n"
    assert outcome(audit(script(demo))) == "too-few-steps"


@pytest.mark.parametrize(("steps", "severity"), [(1, "error"), (2, "warning"), (4, None)])
def test_too_few_steps(steps, severity):
    found = [each for each in audit("muon", steps=steps).findings if each.code == "too-few-steps"]
    assert [each.severity for each in found] == [severity] * bool(severity)


def test_a_wide_band_is_not_blamed_on_the_number_of_steps():
    assert audit("cans-quintic", safety="1.05")


def test_products_that_were_not_understood_never_leave_a_table(script):
    text = f"import torch\nCOEFFS = (3.4445, -4.775, 2.0315)\ndef f(X):\n    {NORM}\n"
    path = script(text + "    return kernel(X @ X.T, COEFFS)\n")
    assert audit(path).verdict == "undecided"
    with pytest.raises(Undecided):
        bound(path)
    assert bound(f"{path}:COEFFS")

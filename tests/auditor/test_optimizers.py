"""What lies around the update: stacks of weights, optax's chains, and the training loop."""

import textwrap

import pytest
from auditor.scripts import JAX, UPDATE, optimizer, outcome, source

from intervalns import audit

BATCHED = source(start="G.float()", norm="X = X / (X.norm(dim=(-2, -1), keepdim=True) + 1e-7)")
STACKED = """
def step(params, lr=0.02):
    updates = ns(torch.stack([p.grad for p in params]))
    {}
"""
LOOP = """
def train(model, loader):
    opt, adam = Muon(model.parameters()), torch.optim.Adam(model.head.parameters())
    for step, batch in zip(range(1000), loader):
{}
"""
COUNT = 'n = self.state[p].get("n", 0); self.state[p]["n"] = n + 1'
BACKWARD = "model(batch).backward()"
RATE = 'for group in opt.param_groups: group["lr"] = 0.02 * ({})'
POLAR = "optax.stateless(lambda updates, _: jax.tree.map(ns, updates))"
COUNTED = """
def polar(lr=0.02):
    def update(grads, state, params=None):
        count = state["count"] + 1
        grads = jax.tree.map(lambda g: g / (1 - 0.9 ** {}), grads)
        return jax.tree.map(lambda g: {} * ns(g), grads), {{"count": count}}
    return optax.GradientTransformation(lambda _: {{"count": jnp.zeros([], jnp.int32)}}, update)
"""


@pytest.mark.parametrize(
    ("function", "line", "expected"),
    [
        (BATCHED, "torch._foreach_add_(params, updates.unbind(), alpha=-lr)", "passed"),
        (BATCHED, "for p, u in zip(params, updates): p -= lr * u", "passed"),
        (BATCHED, "for i, p in enumerate(params): p -= lr * updates[i]", "passed"),
        (BATCHED, "torch._foreach_add_(params, updates.unbind(), alpha=lr)", "sign-flip"),
        (BATCHED, "for i, p in enumerate(params): p -= lr * updates[-1 - i]", "scrambled"),
        (source(), "for p, u in zip(params, updates): p -= lr * u", "undecided: form"),
    ],
)
def test_weights_in_one_stack(script, function, line, expected):
    assert outcome(audit(script(function + STACKED.format(line)))) == expected


@pytest.mark.parametrize(
    ("joined", "expected"),
    [
        ("torch.cat([ns(x) for x in m.chunk(2)])", "passed"),
        ("torch.stack([ns(x) for x in m.chunk(2)]).view_as(m)", "passed"),
        ("torch.cat([ns(x) for x in m.chunk(2)][::-1])", "scrambled"),
        ("torch.stack([ns(x) for x in m.chunk(2)], 1).reshape(m.shape)", "scrambled"),
        ("torch.cat([ns(m.chunk(2)[0]), m.chunk(2)[1]])", "undecided: operation"),
    ],
)
def test_a_weight_in_blocks(script, joined, expected):
    assert outcome(audit(script(optimizer(UPDATE.replace("ns(m)", joined))))) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["opt.zero_grad()", BACKWARD, "opt.step()"], "passed"),
        ([BACKWARD, "opt.step()", "model.zero_grad()"], "passed"),
        ([BACKWARD, "adam.step()", "adam.zero_grad()", "opt.step()"], "passed"),
        ([BACKWARD, "if step % 4 == 3: opt.step(); opt.zero_grad()"], "passed"),
        ([BACKWARD, "scaler.step(opt)"], "passed"),
        ([RATE.format("min(1, step / 100)"), BACKWARD, "opt.step()"], "passed"),
        ([BACKWARD, "opt.zero_grad()", "opt.step()"], "training"),
        ([BACKWARD, "model.zero_grad()", "opt.step()"], "training"),
        ([RATE.format("1 - step / 500"), BACKWARD, "opt.step()"], "training"),
        ([BACKWARD, "model.body.zero_grad()", "opt.step()"], "training"),
        ([BACKWARD, "model.opt.zero_grad()", "opt.step()"], "undecided: calls"),
        ([BACKWARD, "adam.step()"], "undecided: calls"),
        ([BACKWARD, "for p in model.parameters(): p.grad *= -1", "opt.step()"], "undecided: calls"),
    ],
)
def test_the_training_loop(script, lines, expected):
    loop = LOOP.format(textwrap.indent("\n".join(lines), " " * 8))
    assert outcome(audit(script(optimizer() + loop))) == expected


def test_a_setting_that_the_loop_changes_counts(script):
    function = source(rows="[(3.4445, -4.775, 2.0315)] * n").replace("ns(G)", "ns(G, n)")
    text = optimizer(UPDATE.replace("ns(m)", 'ns(m, group["n"])'), function)
    text = text.replace("beta=beta", "beta=beta, n=5")
    lines = ['for group in opt.param_groups: group["n"] = 1', BACKWARD, "opt.step()"]
    assert audit(script(text))
    assert not audit(script(text + LOOP.format(textwrap.indent("\n".join(lines), " " * 8))))


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (f"optax.chain(optax.trace(0.9), {POLAR}, optax.scale(-lr))", "passed"),
        (f"optax.chain({POLAR}, optax.sgd(optax.linear_schedule(1, 0, 9)))", "passed"),
        (f"optax.chain(optax.scale(-1), optax.chain({POLAR}, optax.scale(lr)))", "passed"),
        (f"optax.chain({POLAR}, optax.scale(lr))", "sign-flip"),
        (f"optax.chain({POLAR}, optax.scale_by_learning_rate(-lr))", "sign-flip"),
        (f"optax.chain({POLAR}, optax.scale_by_learning_rate(lr), optax.scale(-1))", "sign-flip"),
        (f"optax.chain({POLAR}, optax.scale_by_adam(), optax.scale(-lr))", "undecided: operation"),
        (
            f"optax.partition(dict(a=optax.adam(lr), m=optax.chain({POLAR}, optax.scale(lr))), by)",
            "sign-flip",
        ),
    ],
)
@pytest.mark.parametrize("place", ["def muon(lr):\n    return ", "lr = 0.02\ntx = "])
def test_a_chain(script, place, made, expected):
    assert outcome(audit(script(f"{JAX}{place}{made}\n"))) == expected


@pytest.mark.parametrize(
    ("power", "factor", "expected"),
    [
        ("count", "-lr", "passed"),
        ("count", "lr", "sign-flip"),
        ("count", "lr * (count - 1000)", "sign-flip"),
        ('state["count"]', "-lr", "not-finite"),
    ],
)
def test_a_transformation_starts_from_its_own_state(script, power, factor, expected):
    assert outcome(audit(script(JAX + COUNTED.format(power, factor)))) == expected


def test_a_call_that_is_not_reached_is_not_passed_over(script):
    caller = "def step(p):\n    for each in []:\n        p.add_(ns(p.grad))\n"
    assert outcome(audit(script(source() + caller))) == "undecided: calls"


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("w - lr * ns(g)", "passed"),
        ("w + lr * ns(g)", "sign-flip"),
        ("(1 - lr * wd) * w + lr * ns(g)", "sign-flip"),
        ("-lr * ns(g) - w", "undecided: result"),
        ("w * ns(g)", "undecided: data"),
    ],
)
@pytest.mark.parametrize("function", [JAX, source(start="G.float()")])
def test_a_new_weight_that_is_returned(script, function, new, expected):
    text = f"{function}def update(w, g, lr=0.02, wd=0.1):\n    return {new}\n"
    assert outcome(audit(script(text))) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ('p.data = p.data - group["lr"] * ns(m)', "passed"),
        ('p.data = -group["lr"] * ns(m)', "undecided: result"),
        (f"{UPDATE}\nbreak", "no-step"),
        (f"{UPDATE}\nreturn", "no-step"),
        (f"{COUNT}\np.sub_(min(1, n / 100) * ns(m))", "passed"),
        (f"{COUNT}\np.sub_(min(0, n / 100) * ns(m))", "no-effect"),
    ],
)
def test_every_weight_moves_from_where_it_was(script, lines, expected):
    assert outcome(audit(script(optimizer(lines)))) == expected


@pytest.mark.parametrize(("sign", "expected"), [("-", "passed"), ("+", "sign-flip")])
@pytest.mark.parametrize("first", ["torch.zeros(20, 10)", "0.1 * torch.randn(20, 10)"])
@pytest.mark.parametrize("heading", ["def fit(A, Y):", "A, Y = data()\nif True:"])
def test_a_gradient_that_is_written_out(script, heading, first, sign, expected):
    loop = f"for t in range(99):\n        g = A.T @ (A @ W - Y)\n        W {sign}= 0.1 * ns(g)\n"
    assert outcome(audit(script(f"{source()}{heading}\n    W = {first}\n    {loop}"))) == expected


@pytest.mark.parametrize(("horizon", "expected"), [(999, "passed"), (500, "training")])
def test_a_schedulers_factor(script, horizon, expected):
    loop = LOOP.format(f"        {BACKWARD}; opt.step()\n        scheduler.step()")
    made = f"    scheduler = torch.optim.lr_scheduler.LambdaLR(opt, lambda n: 1 - n / {horizon})\n"
    assert (
        outcome(audit(script(optimizer() + loop.replace("    for", made + "    for")))) == expected
    )


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        ("1 - t / 99", "passed"),
        ("t / 99", "passed"),
        ("1 - t / 50", "sign-flip"),
        ("0", "no-effect"),
    ],
)
def test_a_rate_in_a_loop_with_no_optimizer(script, rate, expected):
    loop = f"for t in range(100): loss(w).backward(); w.data -= ({rate}) * ns(w.grad)"
    assert outcome(audit(script(f"{source()}def fit(w):\n    {loop}\n"))) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [("p, g", "passed"), ("p, -g", "sign-flip"), ("p, g.half()", "not-finite"), ("g, p", None)],
)
def test_what_a_caller_gives_the_function_that_moves_the_weight(script, given, expected):
    text = source(start="G") + (
        "\ndef move(w, g, lr):\n    w.sub_(lr * ns(g))\n"
        f"def step(params, grads, lr):\n    for p, g in zip(params, grads): move({given}, lr)\n"
    )
    result = audit(script(text))
    assert outcome(result) == expected if expected else not result.passed


def test_the_eps_of_every_path_counts(script):
    norm = "X = X / (X.norm() + (1e7 if X.size(-2) == X.size(-1) else 1e-7))"
    assert outcome(audit(script(source(norm=norm)))) == "norms"

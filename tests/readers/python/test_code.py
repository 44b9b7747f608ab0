"""Which function of a file is read, with which arguments, and when that cannot be told."""

import json
import textwrap

import pytest

from intervalns.graph.iteration import iteration_of
from intervalns.model.doubts import Unreadable
from intervalns.model.errors import InputError
from intervalns.readers.paths import read
from intervalns.readers.rows import read_rows

M, Q = "(3.4445, -4.7750, 2.0315)", "(1.875, -1.25, 0.375)"
MUON, QUINTIC = read_rows(M)[0], read_rows(Q)[0]
STEP = "x = a * x + (b * (x @ x.mT) + c * (x @ x.mT) @ (x @ x.mT)) @ x"
NORM = "x = x / (x.norm() + 1e-7)"
NS = f"""
import torch
def ns(x, steps=10, row={M}):
    a, b, c = row
    {NORM}
    for _ in range(steps):
        {STEP}
    return x
"""


def filled(text):
    text = textwrap.dedent(text)
    for mark, part in {"<M>": M, "<Q>": Q, "<STEP>": STEP, "<NORM>": NORM}.items():
        text = text.replace(mark, part)
    return text


def followed(found, shape=(4, 6)):
    return iteration_of(found.codes[0].trace(shape, "fp32", set()))


def why_not(found):
    with pytest.raises(Unreadable) as caught:
        followed(found)
    return str(caught.value)


OPTIMIZER = """
class Muon(torch.optim.Optimizer):
    def __init__(self, params, ns_steps=4):
        super().__init__(params, dict(ns_steps=ns_steps))
    def step(self):
        for group in self.param_groups:
            for p in group["params"]:
                if p.grad is None:
                    continue
                p.data.sub_(ns(p.grad, group["ns_steps"]))
"""
PARSER = "import argparse\np = argparse.ArgumentParser()\n"
KEEPER = """
class Keeper:
    def __init__(self, steps=4):
        self.steps = steps
    def run(self, g):
        return ns(g, self.steps)
"""


@pytest.mark.parametrize(
    ("callers", "steps"),
    [
        ("", 10),
        ("ns(g, 3)", 3),
        ("ns(g, **{'steps': 3}); ns(h, 3)", 3),
        ("from functools import partial\nfast = torch.compile(partial(ns, steps=3))\nfast(g)", 3),
        ("def update(g, depth=3):\n    return ns(g, depth)", 3),
        ("def update(g, depth=3):\n    return ns(g, depth)\nupdate(g, 2)", 2),
        ("def update(g, **options):\n    return ns(g, **options)\nupdate(g, steps=2)", 2),
        ("N = 3\ndef update(g):\n    return ns(g, N)\nN = 4", 4),
        ("def make(n=3):\n    return lambda g: ns(g, n)", 3),
        (
            "BACKENDS = {'ns': ns}\ndef update(g, way='ns'):\n    return BACKENDS[way](g, steps=3)",
            3,
        ),
        (OPTIMIZER, 4),
        (OPTIMIZER + "Muon(model.parameters(), ns_steps=6)", 6),
        (OPTIMIZER + "Muon([{'params': weights, 'ns_steps': 7}])", 7),
        (OPTIMIZER + "opt = Muon(w, 6)\nfor g in opt.param_groups:\n    g['lr'] = lr()", 6),
        (KEEPER, 4),
        ("class Config:\n    depth: int = 3\ndef update(g, cfg):\n    return ns(g, cfg.depth)", 3),
        ("@dataclass\nclass C:\n    depth: int = 3\nns(g, C(depth=2).depth)", 2),
        ("import os\nns(g, int(os.environ.get('NS_STEPS', '6')))", 6),
        (PARSER + "p.add_argument('--ns-steps', default=6)\nns(g, p.parse_args().ns_steps)", 6),
        ("from functools import partial\nfast = partial(ns, steps=9)", 9),
        ("torch.utils.checkpoint.checkpoint(ns, g, 3)", 3),
        ("torch.vmap(ns, in_dims=(0, None))(g, 3)", 3),
        ("for i in range(10**6):\n    ns(g, 3)", 3),
    ],
)
def test_the_steps_are_those_that_the_callers_give(find, callers, steps):
    assert followed(find("train.py", NS + callers)).rows == (MUON,) * steps
    assert followed(find("train.py", NS + callers, steps=8)).rows == (MUON,) * 8


@pytest.mark.parametrize(
    "callers",
    [
        "ns(g, 3)\nns(h)",
        "ns(g, int(input()))",
        "ns(g, 3 if fast else 5)",
        "def update(g, depth):\n    return ns(g, depth)",
        "for n in (3, 5):\n    ns(g, n)",
        "n = 3\nfor batch in data:\n    ns(g, n)\n    n += 1",
        "N = 3\nexec(open('config.py').read())\nns(g, N)",
        "N = 3\ndef update(g):\n    return ns(g, N)\ndef tune():\n    global N\n    N = 5",
        OPTIMIZER + "Muon(w, 3); Muon(v, 5)",
        OPTIMIZER + "Muon([{'params': v, 'ns_steps': 7}, {'params': w}])",
        OPTIMIZER + "def warm(opt):\n    for g in opt.param_groups:\n        g['ns_steps'] = 2",
        KEEPER + "class Short(Keeper):\n  def __init__(s):\n    super().__init__(2)\nShort()",
        KEEPER + "    def slow(self):\n        self.steps = 9",
        KEEPER + "def slow(keeper):\n    keeper.steps = 9",
    ],
)
def test_a_count_is_never_guessed(find, callers):
    found = find("train.py", NS + callers)
    assert "Give it with `steps`" in why_not(found)
    assert found.table.rows == (MUON,)
    assert followed(find("train.py", NS + callers, steps=2)).rows == (MUON,) * 2


@pytest.mark.parametrize(
    "callers",
    [
        "ns(g, row=tuned())",
        "ns(g, **load())",
        PARSER + "p.add_argument('--row')\nns(g, row=p.parse_args().row)",
    ],
)
def test_a_row_from_run_time_is_not_the_default(find, callers):
    assert "`run`" in why_not(find("train.py", NS + callers, steps=5))


def test_callers_that_disagree_are_told_apart_by_name(find):
    text = NS + f"def rough(g):\n    return ns(g, 2)\ndef fine(g):\n    return ns(g, 2, {Q})"
    assert "line 11 calls it with other arguments than line 9" in why_not(find("train.py", text))
    assert followed(find("train.py:fine", text)).rows == (QUINTIC,) * 2
    assert followed(find("train.py:rough", text)).rows == (MUON,) * 2


def test_the_origin_says_where_the_count_came_from(find):
    code = find("train.py", NS + OPTIMIZER).codes[0]
    assert code.name == "train.py:ns"
    assert code.origin == "train.py, line 2; as line 17 calls it; 4 steps by default, on line 10"


@pytest.mark.parametrize(
    ("loop", "rows"),
    [
        ("a, b, c in T[:steps]", [MUON, QUINTIC]),
        ("a, b, c in T[-steps:]", [MUON, QUINTIC]),
        ("a, b, c in T[:steps] + T[-1:] * (steps - len(T))", [MUON, QUINTIC, QUINTIC]),
        ("a, b, c in islice(cycle(T), steps)", [MUON, QUINTIC, MUON]),
        ("_, (a, b, c) in zip(range(steps), chain(T, repeat(T[-1])))", [MUON, QUINTIC, QUINTIC]),
        ("a, b, c in T", [MUON, QUINTIC]),
    ],
)
def test_steps_slices_a_table_as_the_code_does(find, loop, rows):
    text = filled(f"""
        from itertools import chain, cycle, islice, repeat
        T = [<M>, <Q>]
        def ns(x, steps=1):
            <NORM>
            for {loop}:
                <STEP>
            return x
        """)
    assert followed(find("train.py", text, steps=3)).rows == tuple(rows)


IN_A_METHOD = """
    class Muon(torch.optim.Optimizer):
        def step(self, closure=None):
            for group in self.param_groups:
                for p in group["params"]:
                    buffer = self.state[p]["momentum"].lerp_(p.grad, 0.05)
                    g = p.grad.lerp(buffer, 0.95) if group["nesterov"] else buffer
                    x = g.half()
                    tall = x.size(0) > x.size(1)
                    if tall:
                        x = x.T
                    <NORM>
                    for a, b, c in [<M>, <Q>]:
                        <STEP>
                    p.data.add_(x.T if tall else x, alpha=-group["lr"])
    """


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (IN_A_METHOD, "Muon.step"),
        (IN_A_METHOD.replace("g.half()", "(g + buffer).half()"), "Muon.step"),
        (
            IN_A_METHOD.replace("g.half()", "g.half(); x = x.flatten(1).view(len(x), -1)"),
            "Muon.step",
        ),
        (IN_A_METHOD.replace("x = g.half()", "g = g / (1 - 0.9**3); x = g.half()"), "Muon.step"),
        (IN_A_METHOD.replace("x = g.half()", "y = g.half(); x = y"), "Muon.step"),
        (
            """
            def steps(x):
                for a, b, c in [<M>, <Q>]:
                    <STEP>
                return x
            def whiten(x):
                x = x.half()
                <NORM>
                return steps(x)
            """,
            "whiten",
        ),
        (
            """
            def steps(x, n, a, b, c):
                for _ in range(n):
                    <STEP>
                return x
            def update(p, state):
                x = state["momentum"].add_(p.grad).half()
                <NORM>
                x = steps(x, 1, *<M>)
                p.sub_(steps(x, 1, *<Q>))
            """,
            "update",
        ),
        (
            """
            def one(x, a, b, c):
                <STEP>
                return x
            def written_out(x):
                x = x.half()
                <NORM>
                return one(one(x, *<M>), *<Q>)
            """,
            "written_out",
        ),
        (
            """
            class Whiten(torch.nn.Module):
                TABLE = [<M>, <Q>]
                def __init__(self, dtype=torch.float16):
                    super().__init__()
                    self.dtype = dtype
                @torch.no_grad()
                def forward(self, x):
                    x = x.to(device=x.device, dtype=self.dtype)
                    <NORM>
                    i = 0
                    while i < len(self.TABLE):
                        a, b, c = self.TABLE[i]
                        <STEP>
                        i += 1
                    print(x.norm())
                    return x, i
            """,
            "Whiten.forward",
        ),
        (
            """
            g = torch.randn(100, 200)
            x = g.half()
            <NORM>
            for a, b, c in [<M>, <Q>]:
                <STEP>
            print(torch.linalg.svdvals(x.float()))
            """,
            "",
        ),
    ],
)
@pytest.mark.parametrize("shape", [(4, 6), (6, 4)])
def test_the_iteration_is_found_with_its_cast_and_its_normalisation(find, text, name, shape):
    found = find("train.py", "import torch\n" + filled(text))
    iteration = followed(found, shape)
    assert found.codes[0].name == f"train.py:{name}".rstrip(":")
    assert (iteration.rows, iteration.dtype, iteration.greatest) == ((MUON, QUINTIC), "fp16", 1)


def test_a_cast_before_the_lines_that_are_read_is_not_left_out(find):
    casts = "if fast: x = g.half()\n" + " " * 20 + "else: x = buffer.half()"
    found = find("train.py", filled(IN_A_METHOD.replace("x = g.half()", casts)))
    assert len(found.codes) > 1
    assert {iteration_of(x.trace((4, 6), "fp32", set())).dtype for x in found.codes} == {"fp16"}


def test_several_iterations_are_listed_and_nothing_else(find):
    other = filled(IN_A_METHOD) + "def attend(q, k, v):\n    return (q @ k.mT).softmax(-1) @ v\n"
    with pytest.raises(InputError) as caught:
        find("train.py", NS + other + "def covariance(x):\n    return x @ x.T\n")
    assert str(caught.value).splitlines()[1:] == [
        "  ns (line 2): 10 steps",
        "  Muon.step (line 10)",
    ]
    for name in ("Muon", "step", "Muon.step", "10"):
        assert find(f"train.py:{name}", NS + other).codes[0].name == "train.py:Muon.step"
    assert find("train.py:ns.row", NS + other).codes == ()


def test_a_later_definition_replaces_an_earlier_one(find):
    assert len(followed(find("train.py", NS + NS.replace("=10", "=2"))).rows) == 2


@pytest.mark.parametrize(
    "choice",
    [
        "x = x.to(torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float32)",
        "x = x.bfloat16() if x.is_cuda else x",
    ],
)
def test_a_dtype_chosen_at_run_time_is_read_both_ways(find, choice):
    found = find("train.py", NS.replace(NORM, f"{choice}; {NORM}"))
    dtypes = {iteration_of(code.trace((4, 6), "fp32", set())).dtype for code in found.codes}
    assert dtypes == {"bf16", "fp32"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (NORM, f"if x.norm() < 1: return x\n    {NORM}", "line 4 has a branch that depends on"),
        (STEP, f"{STEP}\n        if (x - 1).norm() < 1: break", "line 7 has a branch that depends"),
        (NORM, f"if HAS_TRITON: return fast(x)\n    {NORM}", "line 4 calls fast"),
        ("def ns", "@stochastic\ndef ns", "line 3 is under the decorator stochastic"),
        (NORM, f"with fast_math(): {NORM}", "line 4 is under"),
        ("return x", "return polish(x)", "line 7 calls polish"),
    ],
)
def test_what_cannot_be_followed_is_never_passed_over(find, old, new, cause):
    message = why_not(find("train.py", NS.replace(old, new)))
    assert message.startswith(cause)
    assert "`run`" in message


def test_a_loop_around_another_file_s_step_is_not_taken_for_five_steps(find):
    found = find("train.py", f"ROW = {M}\nfor _ in range(n):\n    x = kernel(x, *ROW)")
    assert why_not(found).startswith("line 2 ")
    assert found.table.rows == (MUON,)


@pytest.mark.parametrize("test", ["min(x.shape) > 5000", "len(x) == 96", "x.numel() > 10**8"])
@pytest.mark.slow
def test_a_branch_on_size_gives_a_shape_that_takes_it(find, test):
    found = find("train.py", NS.replace(NORM, f"{NORM}; steps -= {test}"))
    assert {len(each.rows) for each in read(found.codes[0]).iterations} == {9, 10}


def test_an_inverse_root_is_named(find):
    text = """
        def inverse_sqrt(m, steps=8):
            y, z = m / m.norm(), torch.eye(len(m))
            for _ in range(steps):
                t = 1.5 * torch.eye(len(m)) - 0.5 * z @ y
                y, z = y @ t, t @ z
            return z / m.norm().sqrt()
        """
    assert "inverse-root iteration" in why_not(find("train.py", text))
    assert find("train.py", NS + textwrap.dedent(text)).codes[0].name == "train.py:ns"


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": ["# ns(g, 1)"]}, *code]})


def test_a_notebook_with_magics_and_shell_lines(find):
    text = notebook(
        "!pip install torch \\\n  numpy\n%load_ext autoreload\nfiles = !ls\ntorch.eye?",
        "%%bash\nfor f in *; do echo $f; done",
        "%%time" + NS,
        "if colab:\n    !nvidia-smi\n%time y = ns(g, 3)\nz = (7\n% 2)",
    )
    found = find("train.ipynb", text)
    assert followed(found).rows == (MUON,) * 3
    assert "line 10; lines count on through the code cells, and cell 3 starts at line 8" in (
        found.codes[0].origin
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not valid JSON"),
        ("[]", "not a notebook"),
        ('{"cells": [{"cell_type": "code", "source": [1]}]}', "not a notebook"),
        (notebook("x = 1", "def f(:"), "line 2 is not valid Python"),
    ],
)
def test_a_broken_notebook(refusal, text, cause):
    assert cause in refusal("train.ipynb", text)

"""The ways in which a table is written in Python, and what is not a table."""

import pytest

from intervalns.model.exact import exact
from intervalns.readers.rows import read_rows, with_safety

M, Q = "(3.4445, -4.7750, 2.0315)", "(1.875, -1.25, 0.375)"
MUON, QUINTIC = read_rows(M)[0], read_rows(Q)[0]
SAFE = with_safety(MUON, exact("1.01"))


def source(text):
    return text.replace("<M>", M).replace("<Q>", Q)


@pytest.mark.parametrize(
    "text",
    [
        "a, b, c = 3.4445, -4.7750, 2.0315",
        "def f(x):\n    p, q, r = <M>",
        "a = 3.4445\nb = -4.7750\nc = 2.0315",
        "def f(x):\n    c = 2.0315; a = 3.4445; b = -4.775\n    A = gram(x)\n    B = b * A\n"
        "    C = B",
        "NS_A = 3.4445\nNS_B = -4.775\nNS_C = 2.0315\nROW = (NS_A, NS_B, NS_C)",
        "c1, c3, c5 = 34445e-4, -4_775 / 1000, +2.03150",
        "def f(g, coeffs=<M>):\n    a, b, c = coeffs",
        "def f(g, *, a=3.4445, b=-4.775, c=2.0315): pass",
        "torch.optim.Muon(params, ns_coefficients=<M>)",
        "torch.optim.Muon(params, ns_coefficients=[3.4445, -4.775, 2.0315])",
        "ROW = [3.4445, -4.775, 2.0315]\ntorch.optim.Muon(params, ns_coefficients=ROW)",
        "x = step(x, 3.4445, -4.775, 2.0315)",
        "x = step(x, <M>)",
        "class Muon:\n    ROW = <M>\n    def f(self):\n        a, b, c = self.ROW",
        "class Muon:\n    def __init__(self):\n        self.a, self.b, self.c = <M>",
        "class Muon:\n    def __init__(s):\n        s.a = 3.4445; s.b = -4.775; s.c = 2.0315",
        "@dataclass\nclass Config:\n    ns: tuple = <M>\nMuon(ns_coefficients=Config().ns)",
        "from dataclasses import field\nclass C:\n"
        "    ns: list = field(default_factory=lambda: [<M>])",
        "def coefficients():\n    return <M>",
        "import torch\nROW = torch.tensor(<M>, device=device)",
        "import numpy\nROW = numpy.array([<M>], dtype=numpy.float64)",
        "from jax import numpy as jnp\nROW = jnp.asarray(<M>)",
        "from fractions import Fraction as F\nROW = (F(6889, 2000), F('-4.775'), float('2.0315'))",
        "config = {'lr': 0.02, 'ns': <M>}\nconfig['lr'] = 0.01",
        "config = dict(ns=<M>)\nMuon(params, **config)",
        "ROW = <Q>\nROW = <M>",
        "ROW = None\nif ROW is None:\n    ROW = <M>",
        "if __name__ == '__main__':\n    ROW = <Q>\n    ROW = <M>\n    main(ROW)",
        "ROW = [<M>]\nprint(ROW)\nlogger.info(ROW)\nassert len(ROW) == 1",
        "def f(coeffs):\n    a, b, c = coeffs\nf(<M>)",
        "Coefficients = tuple[float, float, float]\nROW: Coefficients = <M>",
        "note = 'é \N{GREEK SMALL LETTER SIGMA} \\d'; ROW = <M>",
        "\f\nROW = \\\n  (3.4445,\n   -4.775,  # cubic\n   2.0315)",
        "big = [0] * 10**9\nhuge = 10**10**10\nROW = <M>",
    ],
)
def test_one_row(read, text):
    assert read("train.py", source(text)).rows == (MUON,)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("T = [<M>] * 2 + [<Q>]", [MUON, MUON, QUINTIC]),
        ("T = 2 * (<M>,) + (<Q>,)", [MUON, MUON, QUINTIC]),
        ("R = [<M>, <Q>]\nT = [*R, *R[::-1]][1:]", [QUINTIC, QUINTIC, MUON]),
        ("T = [<M> if i < 2 else <Q> for i in range(3)]", [MUON, MUON, QUINTIC]),
        ("T = [r for r, n in [(<M>, 2), (<Q>, 1)] for _ in range(n)]", [MUON, MUON, QUINTIC]),
        ("T = [r for i, r in enumerate([<M>, <Q>, <Q>]) if i != 1]", [MUON, QUINTIC]),
        ("T = (<M>,)\nT += (<Q>,)", [MUON, QUINTIC]),
        ("from itertools import repeat\nT = [<M>] + list(repeat(<Q>, 1))", [MUON, QUINTIC]),
        (
            "T = [{'c': 2.0315, 'a': 3.4445, 'b': -4.775}, dict(a=1.875, b=-1.25, c=.375)]",
            [MUON, QUINTIC],
        ),
        ("T = list(zip([3.4445, 1.875], [-4.775, -1.25], [2.0315, 0.375]))", [MUON, QUINTIC]),
        (
            "S = 1.01\nT = [<M>, <Q>]\n"
            "T = [(a / S, b / S**3, c / S**5) for a, b, c in T[:-1]] + T[-1:]",
            [SAFE, QUINTIC],
        ),
        ("T = [tuple(c * 1.01 ** -(2 * i + 1) for i, c in enumerate(r)) for r in [<M>]]", [SAFE]),
        ("T = np.array([<M>, <M>]) / np.array([1.01, 1.01**3, 1.01**5])", [SAFE, SAFE]),
        (
            "def f(s=1):\n    T = [(a / s, b / s**3, c / s**5) for a, b, c in [<M>]]\nf(1.01)",
            [SAFE],
        ),
        ("T = torch.tensor([<Q>], dtype=torch.bfloat16)", [QUINTIC]),
    ],
)
def test_tables(read, text, rows):
    assert read("train.py:T", source(text)).rows == tuple(rows)


@pytest.mark.parametrize(
    "text",
    [
        "for a, b, c in [<M>, <Q>]:\n    x = a * x",
        "T = [<M>, <Q>]\ndef f(x):\n    for i, (a, b, c) in enumerate(T):\n        x = a * x",
        "T = [<M>, <Q>]\ndef f(x):\n    for row in T:\n        a, b, c = row",
        "for row in [<M>, <Q>]:\n    x = step(x, *row)",
        "T = [<M>, <Q>]\ndef f(x, n):\n    for a, b, c in T[:n]:\n        x = a * x",
        "T = [<M>, <Q>]\ndef f(x, n):\n    for i in range(n):\n        a, b, c = T[min(i, 1)]",
        "def f(row):\n    a, b, c = row\nfor row in [<M>, <Q>]:\n    x = f(row)",
        "for i in range(2):\n    a, b, c = <M> if i == 0 else <Q>",
        "a = [3.4445, 1.875]\nb = [-4.775, -1.25]\nc = [2.0315, 0.375]",
    ],
)
def test_the_only_table_needs_no_name(read, text):
    assert read("train.py", source(text)).rows == (MUON, QUINTIC)


def test_digits_are_not_rounded_to_a_double(read):
    digits = "3.00000000000000000000000000001"
    assert read("train.py", f"ROW = ({digits}, -0.1 - 0.2)").rows == read_rows(f"{digits},-0.3")


@pytest.mark.parametrize(
    "other",
    [
        "betas = (0.9, 0.95)",
        "shape = (3, 224, 224); view = (2, -1, 4)",
        "mean = (123.675, 116.28, 103.53); ratios = (1.5, 2.0, 2.5); size = (6.4, 4.8)",
        "limits = (1.0, -1.0); lr_schedule = [(0, 0.1), (100, 0.01)]",
        "B, T, C = x.shape",
        "entropy_coef = args.entropy_coef; rows = x.size(0)",
    ],
)
def test_other_tuples_are_not_candidates(read, refusal, other):
    assert read("train.py", f"{other}\nROW = {M}").rows == (MUON,)
    assert "found no table" in refusal("train.py", other)


@pytest.mark.parametrize("name", ["a, b, c", "ROW", "coeffs"])
def test_a_row_that_lost_its_sign_is_read(read, name):
    assert read("train.py", f"{name} = 3.4445, 4.7750, 2.0315").rows == (tuple(map(abs, MUON)),)


PRESETS = source("""
    ROUGH = <M>
    PRESETS = {
        "rough": ROUGH,
        "fine": [<Q>] * 2,
    }
    def unusual():
        weights = (1, 2)
    """)


def test_several_tables_are_listed_once_each(refusal):
    assert refusal("train.py", PRESETS).splitlines()[1:] == [
        "  ROUGH (line 1): 1 row; also PRESETS.rough",
        "  PRESETS.fine (line 4): 2 rows",
    ]


@pytest.mark.parametrize("name", ["PRESETS.fine", "fine", "4"])
def test_a_table_is_chosen_by_name_or_line(read, name):
    table = read(f"train.py:{name}", PRESETS)
    assert table.rows == (QUINTIC, QUINTIC)
    assert (table.name, table.origin) == ("train.py:PRESETS.fine", "train.py, line 4")


def test_a_named_value_need_not_look_like_a_table(read):
    assert read("train.py:weights", PRESETS).rows == ((1, 2),)


def test_a_wrong_name_gets_the_list(refusal):
    assert "PRESETS.fine (line 4)" in refusal("train.py:fien", PRESETS)


def test_the_file_is_not_run(read, tmp_path):
    assert read("train.py", f"open('ran', 'w')\nraise SystemExit\nROW = {M}").rows == (MUON,)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("Muon(params, ns_coefficients=<M>, ns_steps=6)", 6),
        ("optax.contrib.muon(lr, ns_coeffs=(<M>, <Q>), ns_steps=2)", 2),
        ("ROW = <M>\nNS_STEPS = 5\nMuon(params, ns_coefficients=ROW, ns_steps=NS_STEPS + 1)", 6),
        ("COEFFICIENTS = [<M>]\nSTEPS = 7", 7),
        ("COEFFICIENTS = [<M>]\nNS_STEPS = 200", 200),
        ("class Config:\n    ns_coefficients = <M>\n    ns_steps: int = 3", 3),
        ("COEFFICIENTS = [<M>]\nSTEPS = 5000", None),
        (
            "@dataclass\nclass C:\n    ns_coeffs: tuple = <M>\n    ns_steps: int = 3\n"
            "C(ns_steps=7)",
            None,
        ),
    ],
)
def test_steps(read, text, steps):
    assert read("train.py", source(text)).steps == steps


def test_the_origin_says_where_the_steps_came_from(read):
    text = source("ROW = <M>\nNS_STEPS = 6\n")
    assert read("train.py", text).origin == "train.py, line 1; line 2 gives 6 steps"
    assert "not clear, so set `steps`" in read("train.py", text + "f(ns_steps=n())").origin

"""A table that cannot be known, or is changed out of sight, is never read as something else."""

import ast
import contextlib
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intervalns.model.errors import InputError
from intervalns.readers.rows import read_rows

TABLE = "T = [[3.4445, -4.775, 2.0315], [1.875, -1.25, 0.375]]\n"
ROW = "(2.0, -1.5, 0.5)"


@pytest.mark.parametrize("name", ["", ":T"])
@pytest.mark.parametrize(
    ("change", "line"),
    [
        ("T = fit(T)", 2),
        ("T = fit()", 2),
        ("T = [(a / s, b, c) for a, b, c in T]", 2),
        ("T = [row for row in T if keep(row)]", 2),
        ("T = T[args.skip :]", 2),
        ("k = None\nif fast:\n    k = 1\nT = T[:k]", 3),
        ("T = T if fast else T[:1]", 2),
        ("if fast:\n    T = T[:1]", 2),
        ("while more():\n    T = T[1:]", 2),
        ("try:\n    from tuned import T\nexcept ImportError:\n    pass", 3),
        ("from tuned import T", 2),
        ("from tuned import *", 2),
        ("with open(path) as T:\n    pass", 2),
        ("match config:\n    case {'table': T}:\n        pass", 3),
        ("print(fast and (T := T[:1]))", 2),
        ("del T[0]", 2),
        ("T[:] = T[::-1]", 2),
        ("alias = T if fast else other\nalias.pop()", 3),
        ("box = {'t': T}\nbox[key].pop()", 3),
        ("state.table = T\nstate.table.pop()", 3),
        ("shorten = lambda: T.pop()", 2),
        ("random.shuffle(T)", 2),
        ("list.reverse(T)", 2),
        ("def shorten(table=T):\n    table.pop()", 2),
        ("def tune():\n    global T\n    T = T[:1]", 2),
        ("x = run(x, T)\nT = T[:1]", 3),
        ("def f(x):\n    return run(x, T)\nf(x)\nT = T[:1]", 5),
        ("exec(open('overrides.py').read())", 2),
        ("globals().update(overrides)", 2),
        ("globals()['T'] = other", 2),
        ("T = torch.tensor(T, dtype=torch.bfloat16)", 2),
        ("T = torch.tensor(T).half()", 2),
        ("T = np.array(T, dtype=int)", 2),
        ("T = torch.tensor(T) / 1.01", 2),
        ("T = np.array(T)\nview = T[:1]\nview /= 2", 4),
        ("T = np.array(T)\nT[:, 0] /= 2", 3),
        ("T = np.array(T)\nx = np.multiply(y, 2, out=T)", 3),
        ("T = torch.tensor(T)\nx = T.tanh_()", 3),
        ("T = torch.tensor(T)\nT[0][0].mul_(2)", 3),
    ],
)
def test_a_change_that_is_not_followed_is_refused_with_its_line(refusal, change, line, name):
    message = refusal(f"train.py{name}", TABLE + change)
    assert f"line {line} " in message
    assert "`coeffs=" in message or "several tables" in message


@pytest.mark.parametrize(
    "change",
    [
        "for _ in range(2):\n    T = T + T",
        "T.append(T[0])",
        "T.insert(0, T[1])",
        "last = T.pop()",
        "T.reverse()",
        "T += T",
        "T *= 2",
        "T[0] = T[1]",
        "T[0][1] /= 1.01",
        "alias = T\nalias.pop()",
        "copy = T[:]\ncopy[0][0] = 3",
        "box = []\nbox.append(T)\nbox[0].pop()",
        "for row in T:\n    row[0] *= 0.99",
        "[row.pop() for row in T]",
        "def shorten(table):\n    table.pop()\nx = shorten(T)",
        "def shorten(*tables):\n    tables[0].pop()\nx = shorten(T)",
        "def get():\n    return T\nget().pop()",
        "class A:\n    def f(self, t):\n        t.pop()\nx = A().f(T)",
    ],
)
def test_a_change_that_is_certain_is_followed(read, change):
    variables = {"Fraction": Fraction}
    exec(ast.unparse(ExactFloats().visit(ast.parse(TABLE + change))), variables)
    assert read("train.py:T", TABLE + change).rows == read_rows(variables["T"])


@pytest.mark.parametrize(
    "text",
    [
        f"a, b, c = {ROW}\nif safe:\n    a /= 1.01",
        f"a, b, c = {ROW}\nx = a * x\na, b, c = 3.0, -3.2, 1.2",
        f"if fast:\n    a, b, c = {ROW}\nelse:\n    a, b, c = 3.0, -3.2, 1.2",
        "a = 2.0; b = -1.5; c = 0.5\nx = a * x\na = 3.0; b = -3.2; c = 1.2",
        "a = 2.0; b = -1.5; c = tuned()",
        "a = 2.0; b = -1.5; c = 0.5\nif cubic:\n    c = 0",
        f"for a, b, c in [{ROW}]:\n    a = a / 1.01",
        f"def f(coeffs):\n    a, b, c = coeffs\n    a = a / s\nf({ROW})",
        f"def f(s=1.0):\n    T = [(a / s, b, c) for a, b, c in [{ROW}]]\nf()\nf(1.01)",
        f"def f(s=1.0):\n    T = [(a / s, b, c) for a, b, c in [{ROW}]]\nf(**options)",
        f"class C:\n    row = {ROW}\nif fast:\n    C.row = tuned()",
        f"class C:\n    row = {ROW}\nsetattr(C, name, value)",
        f"class C:\n  def __init__(self):\n    self.r = {ROW}\n  def f(self):\n    self.r = g()",
        f"class C:\n  def __init__(self):\n    self.r = [{ROW}]\n  def f(self):\n    self.r.pop()",
        f"config = {{'ns': {ROW}}}\nconfig.update(overrides)",
        f"config = {{'ns': {ROW}, **overrides}}",
        f"config = {{'ns': {ROW}}}\nif fast:\n    config['ns'] = tuned()",
        "ROW = (2.0, -1.5, 0.5, 3.0, -3.2, 1.2)",
        "coeffs = (2.0, -1.5 / 0)",
        f"def f(x, row={ROW}): pass\nf(x, row=tuned())",
        f"@dataclass\nclass C:\n    row: tuple = {ROW}\nC(row=tuned())",
        "coeffs = (2.0, True)",
    ],
)
def test_a_row_that_is_not_settled_is_refused(refusal, text):
    assert "found no table" not in refusal("train.py", text)


@pytest.mark.parametrize(
    "other",
    [
        "ROWS = fit_rows()",
        "tuned_coeffs = load(path)",
        "Muon(params, ns_coefficients=args.table)",
        "Muon(params, ns_coefficients='quintic')",
        "from tuned import COEFFS",
        "a, b, c = fit()",
        "for a, b, c in load(path):\n    pass",
        "for a, b, c in T[skip:]:\n    pass",
        "for a, b, c in reversed(T):\n    pass",
        "for i in range(2):\n    a, b, c = T[1 - i]",
        "for a, b, c in T[: args.count]:\n    pass",
        "for step in range(n):\n    a, b, c = T[args.row]",
        "PRESETS = {'ours': T, 'tuned': fit()}",
        "safe = rescale(T, args.safety)",
        "safe = []\nfor a, b, c in T:\n    safe.append((a / s, b, c))",
        f"group['ns_coefficients'] = {ROW}",
    ],
)
def test_another_table_beside_a_known_one_needs_a_name(read, refusal, other):
    assert "several tables" in refusal("train.py", TABLE + other)
    assert len(read("train.py:T", TABLE + other).rows) == 2


NAMES = st.sampled_from("TUV")
ROWS = st.sampled_from(["[2.0, -1.5, 0.5]", "[3.1, -3.2]", "(1.875, -1.25, 0.375)"])
TABLES = st.recursive(
    NAMES | ROWS.map("[{}]".format),
    lambda inner: st.one_of(
        st.builds("({} + {})".format, inner, inner),
        st.builds("[*{}, {}]".format, inner, ROWS),
        st.builds(
            "({} if {} else {})".format, inner, st.sampled_from(["yes", "no", "1 < 2"]), inner
        ),
        st.builds(
            str.format,
            st.sampled_from(
                [
                    "({} * 2)",
                    "{}[::-1]",
                    "{}[:2]",
                    "list({})",
                    "{}.copy()",
                    "same({})",
                    "dict(k={})['k']",
                    "[[c / 1.01 for c in r] for r in {}]",
                    "[r for r in {}]",
                    "[{}][0]",
                    "({} or U)",
                ]
            ),
            inner,
        ),
    ),
    max_leaves=3,
)
STATEMENTS = st.recursive(
    st.builds(
        str.format,
        st.sampled_from(
            ["{0} = {1}"] * 8
            + [
                "{0} += {1}[:1]",
                "{1}.append({2})",
                "{1}[0] = {2}",
                "{1}[0][0] *= 2",
                "{1}.reverse()",
                "grow({1})",
                "reset()",
                "{0}, V = V, {1}",
                "for r in {1}: r[1] -= 1",
            ]
        ),
        NAMES,
        TABLES,
        ROWS,
    ).map(lambda line: [line]),
    lambda inner: st.builds(
        lambda head, body: [head, *(f"    {line}" for lines in body for line in lines)],
        st.sampled_from(["if yes:", "if no:", "for _ in range(2):", "for _ in range(0):"]),
        st.lists(inner, min_size=1, max_size=2),
    ),
    max_leaves=3,
)
PRELUDE = """
def same(table): return table
def grow(table): table.append([1.5, -0.5])
def reset():
    global V
    V = [[1.5, -0.5]]
T, U, V = [[3.4445, -4.775, 2.0315]], [[4.0848, -6.8946, 2.927]], [[3.0, -3.2, 1.2]]
"""


class ExactFloats(ast.NodeTransformer):
    def visit_Constant(self, node):
        if isinstance(node.value, float):
            return ast.parse(f"Fraction('{node.value}')", mode="eval").body
        return node


@settings(max_examples=150)
@given(st.lists(STATEMENTS, min_size=1, max_size=4))
def test_whatever_is_read_is_what_running_the_file_gives(read, statements):
    text = PRELUDE + "\n".join(line for lines in statements for line in lines)
    variables = {"Fraction": Fraction, "yes": True, "no": False}
    try:
        exec(ast.unparse(ExactFloats().visit(ast.parse(text))), variables)
    except TypeError:  # it assigned into a tuple
        return
    for name in "TUV":
        with contextlib.suppress(InputError):
            assert read(f"train.py:{name}", text).rows == read_rows(variables[name])

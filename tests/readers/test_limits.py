"""Files that ask for too much are refused, and large honest ones are not."""

import re

import pytest

from intervalns.model.doubts import Unreadable
from intervalns.model.errors import InputError
from intervalns.model.schedule import MAX_ROWS
from intervalns.readers.tables import read_file

pytestmark = pytest.mark.slow

ROW = "(2.0, -1.5, 0.5)"
DOUBLING = "".join(f"x{i + 1}: &x{i + 1} [*x{i}, *x{i}]\n" for i in range(60))

GREEDY = {
    "power.py": "coeffs = (10**10**10, -1.5)",
    "literal.py": "coeffs = (1e999999999, -1.5)",
    "squares.py": "s = 1.1\n" + "s = s * s\n" * 60 + "coeffs = (s, -1.5)",
    "repeat.py": f"coeffs = [{ROW}] * 10**9",
    "stars.py": f"coeffs = [{ROW}]\n" + "coeffs = [*coeffs, *coeffs]\n" * 60,
    "range.py": f"coeffs = [{ROW} for _ in range(10**15)]",
    "clauses.py": f"coeffs = [{ROW} {'for _ in range(99) ' * 9}]",
    "nested.py": f"coeffs = {'[' * 30}1.5{' for _ in range(2)]' * 30}",
    "shared.py": f"x = {ROW}\n" + "x = (x, x)\n" * 60,
    "array.py": f"x = {ROW}\n" + "x = [x, x]\n" * 60 + "x = np.array(x)",
    "wide.py": "coeffs = [(1.5,) * 20000] * 20000",
    "digits.py": "coeffs = [(1.01**999 / 1.03**500, -i) for i in range(19999)]",
    "sum.py": "coeffs = " + "1 + " * 20_000 + "1",
    "signs.py": "coeffs = " + "-" * 20_000 + "1",
    "long.py": "x = 1\n" * 170_000,
    "huge.py": "#" * 2**22,
    "deep.json": "[" * 10**5 + "]" * 10**5,
    "many.json": "[" + "1.5," * 10**6 + "1]",
    "deep.yaml": "[" * 10**5,
    "aliases.yaml": "x0: &x0 [2, -1.5]\n" + DOUBLING,
    "deep.toml": "x = " + "[" * 10**5,
    "dots.toml": "x." * 10**5 + "x = 1",
    "many.csv": "2,-1.5,0.5\n" * 90_000,
    "many.txt": "(2,-1.5)" * 100_000,
}


@pytest.mark.parametrize("path", GREEDY)
def test_past_a_limit(refusal, path):
    message = refusal(path, GREEDY[path])
    assert re.search("past the limit|too many digits|nesting depth", message)


def test_brackets_nested_too_deeply(refusal):
    assert "too many nested" in refusal("t.py", "(" * 1000 + ")" * 1000)


@pytest.mark.parametrize(
    ("path", "start", "line", "end"),
    [
        ("t.py", "T = [\n", "(2.{0}, -1.{0}, 0.{0}),\n", "]"),
        ("t.yaml", "", "- [2.{0}, -1.{0}, 0.{0}]\n", ""),
        ("t.csv", "a,b,c\n", "2.{0},-1.{0},0.{0}\n", ""),
    ],
)
def test_a_long_table_is_read(read, path, start, line, end):
    lines = "".join(line.format(10**14 + i) for i in range(2000))
    assert len(read(path, start + lines + end).rows) == 2000


def test_a_sheet_with_as_many_rows_as_a_table_may_have(read):
    lines = (f"{i},2.{10**16 + i},-1.{10**16 + i},0.{10**16 + i}\n" for i in range(MAX_ROWS))
    assert len(read("t.csv", "step,a,b,c\n" + "".join(lines)).rows) == MAX_ROWS


@pytest.mark.parametrize("loop", ["while True:", "for _ in range(10**9):"])
def test_an_iteration_that_is_too_long_is_undecided(find, loop):
    text = f"def ns(x):\n  {loop}\n    x = 1.5 * x - 0.5 * x @ x.T @ x\n  return x"
    with pytest.raises(Unreadable, match="past the limit"):
        find("t.py", text).codes[0].trace((2, 2), "fp32", set())


def test_a_folder_is_not_a_file(tmp_path):
    with pytest.raises(InputError, match="cannot read it"):
        read_file(str(tmp_path), None, None)

"""Finding the user's function, and settling its arguments."""

import functools
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT

from intervalns import InputError, Undecided
from intervalns.graph.nodes import ancestors
from intervalns.model.doubts import Refuses
from intervalns.readers.live import guards
from intervalns.readers.live.function import LiveCode
from intervalns.readers.live.loading import load

TWICE = "def twice(x):\n    return 2 * x\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def test_a_file_a_module_and_a_method(tmp_path):
    (tmp_path / "a_users_module.py").write_text(
        TWICE + "class K:\n    def f(self, x):\n        return 3 * x\nk = K()\n"
    )
    assert load("a_users_module.py:twice")(4) == load("a_users_module:twice")(4) == 8
    assert load(f"{tmp_path}/a_users_module.py:k.f")(4) == 12
    with pytest.raises(InputError, match="name it on an instance"):
        LiveCode(load("a_users_module.py:K.f"))


def test_a_file_finds_its_neighbours_and_its_package(tmp_path):
    package = tmp_path / "src" / "a_users_package"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("")
    (package / "inner.py").write_text(TWICE)
    (package / "outer.py").write_text("from .inner import twice\n")
    (tmp_path / "src" / "a_neighbour.py").write_text(TWICE)
    (tmp_path / "src" / "train.py").write_text("from a_neighbour import twice\n")
    assert load("src/a_users_package/outer.py:twice")(1) == load("src/train.py:twice")(1) == 2


def test_a_file_as_windows_saves_it_and_as_it_is_now(tmp_path):
    for factor in "23":
        text = TWICE.replace("2", factor).replace("\n", "\r\n")
        (tmp_path / "my train.py").write_bytes(text.encode("utf-8-sig"))
        assert load("my train.py:twice")(1) == int(factor)


def test_a_script_gets_no_arguments_and_keeps_off_standard_output(tmp_path, capfd):
    (tmp_path / "train.py").write_text(
        "import argparse, os\nargparse.ArgumentParser().parse_args()\n"
        "print('one')\nos.write(1, b'two')\n"
        f"{TWICE}if __name__ == '__main__':\n    raise SystemExit(1)\n"
    )
    assert load("train.py:twice")(1) == 2
    assert capfd.readouterr() == ("", "one\ntwo")


@pytest.mark.parametrize(
    ("text", "spec", "message"),
    [
        (TWICE, "train.py", "FILE.py:FUNCTION"),
        (TWICE, "train.py:", "FILE.py:FUNCTION"),
        (TWICE, "other.py:twice", "no file is called 'other.py'"),
        (TWICE, "no_such_module:twice", "No module named 'no_such_module'"),
        (TWICE, "train.py:thrice", "nothing called thrice. Its functions include twice"),
        ("ROWS = [1]", "train.py:ROWS", "is not a function"),
        ("\ndef f(:", "train.py:f", "line 2 of train.py"),
        ("import sys\nsys.exit(1)", "train.py:f", "line 2 exits"),
        ("import os\nos.environ['NO_SUCH_RANK']", "train.py:f", "line 2 raises KeyError"),
        ("input()", "train.py:f", "standard input"),
    ],
)
def test_what_cannot_be_loaded_names_the_cause(tmp_path, text, spec, message):
    (tmp_path / "train.py").write_text(text)
    with pytest.raises(InputError, match=message):
        load(spec)


def cubic(x, ns_steps, a=1.5):
    x = x / (np.linalg.norm(x) + 1e-7)
    for _ in range(ns_steps):
        x = a * x - 0.5 * x @ x.T @ x
    return x


def products(code):
    return [n for n in ancestors(code.trace((2, 3), "fp32", set()).output) if n.op == "matmul"]


class Holder:
    def method(self, x, steps=2):
        return cubic(x, steps)

    __call__ = method


@pytest.mark.parametrize(
    ("function", "steps", "expected"),
    [
        (cubic, 3, 3),
        (functools.partial(cubic, ns_steps=4), None, 4),
        (functools.partial(cubic, ns_steps=4), 3, 3),
        (lambda x: cubic(x, 6), None, 6),
        (Holder().method, None, 2),
        (Holder(), 7, 7),
    ],
)
def test_steps(function, steps, expected):
    found = products(LiveCode(function, steps))
    assert len(found) == 2 * expected
    assert {node.place.line for node in found} == {cubic.__code__.co_firstlineno + 3}


def test_arguments_that_cannot_be_supplied():
    with pytest.raises(InputError, match=r"no default for ns_steps.*`steps=5`"):
        LiveCode(cubic)
    with pytest.raises(InputError, match=r"partial\(function, table=\.\.\.\)"):
        LiveCode(lambda x, table, steps: x, 5)
    with pytest.raises(InputError, match="first argument"):
        LiveCode(lambda: 0)


def test_an_exception_or_an_exit_is_a_refusal(capsys):
    def picky(x):
        print("called")
        if x.shape[0] > x.shape[1]:
            sys.exit(1)
        assert x.ndim == 2, "a matrix"
        return x

    code = LiveCode(picky)
    with pytest.raises(Refuses, match=r"line \d+ exits"):
        code.call(np.ones((3, 2)), "fp32")
    with pytest.raises(Refuses, match=r"line \d+ raises AssertionError: a matrix"):
        code.trace((2, 2, 2), "fp32", set())
    assert capsys.readouterr().out == ""


def test_a_call_that_never_ends_is_undecided(monkeypatch):
    def until_orthogonal(x):
        while np.linalg.norm(x @ x.T - np.eye(len(x))) > 1e-3:
            x = cubic(x, 50)
        return x

    code = LiveCode(until_orthogonal)
    monkeypatch.setattr(guards, "MAX_CPU_SECONDS", 0.05)
    with pytest.raises(Undecided, match="limit"):
        code.call(np.zeros((2, 2)), "fp32")


def test_no_framework_is_imported_unless_the_code_does():
    script = (
        "import sys; from intervalns.readers.live.function import LiveCode\n"
        "assert LiveCode(lambda x: x.norm()).framework == 'numpy'\n"
        "assert not {'torch', 'jax'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)

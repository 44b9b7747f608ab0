"""Realistic files, sound and with a slip, written by models that saw nothing of the reader.

Each `truth` is model-labelled, by running the file in its framework. `verdict` is the audit's own,
so a change that decides more files has to record them.

A slip that is `outside` lies in what docs/audit.md says is not covered, such as how well momentum
is kept, or gets only a warning.
"""

import ast
import re
import tomllib

import pytest
from support import DATA, need_module

from intervalns import audit

pytestmark = pytest.mark.slow

RIGHT = {"sound": "passed", "broken": "failed", "outside": "passed"}


def cases(folder):
    return {
        name: case
        for path in sorted((DATA / folder).glob("*.toml"))
        for name, case in tomllib.loads(path.read_text(encoding="utf-8")).items()
    }


FILES, SCRIPTS = cases("batches"), cases("training")


def assert_as_recorded(result, case):
    assert result.verdict in (RIGHT[case["truth"]], "undecided")
    assert result.verdict == case["verdict"]
    if result.verdict == "failed":
        assert result.findings[0].code == case["finding"]


@pytest.mark.parametrize("name", FILES)
def test_no_verdict_is_wrong_and_none_is_lost(script, name):
    assert_as_recorded(audit(script(FILES[name]["code"])), FILES[name])


@pytest.mark.parametrize("name", SCRIPTS)
@pytest.mark.filterwarnings("ignore:Mismatch dtype between input and weight")
def test_a_training_script_that_is_run(script, name):
    need_module("torch")
    assert_as_recorded(audit(run=script(SCRIPTS[name]["code"])), SCRIPTS[name])


class Rewriter(ast.NodeTransformer):
    """Turns each `if` round, names each result, and prints on each call."""

    def visit_If(self, node):
        self.generic_visit(node)
        if "__name__" in ast.unparse(node.test):
            return node
        return ast.If(ast.UnaryOp(ast.Not(), node.test), node.orelse or [ast.Pass()], node.body)

    def visit_Return(self, node):
        return ast.parse(
            f"made = {ast.unparse(node.value or ast.Constant(None))}\nreturn made"
        ).body

    def visit_FunctionDef(self, node):
        self.generic_visit(node).body[:0] = ast.parse("print('called')").body
        return node


@pytest.mark.parametrize("name", [*FILES][::20])
def test_a_harmless_rewrite_keeps_the_verdict(script, name):
    text = ast.unparse(Rewriter().visit(ast.parse(FILES[name]["code"])))
    text = re.sub(r"\bX\b", "current", text).replace(".bfloat16()", ".to(torch.bfloat16)")
    assert_as_recorded(audit(script(text)), FILES[name])

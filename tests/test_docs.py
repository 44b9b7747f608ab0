"""Every command and snippet in the README, the docs and the help texts runs as shown."""

import re
import shlex
import shutil

import numpy as np
import pytest
from support import ROOT, need_module

from intervalns import cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def shell(run, tmp_path):
    for folder in ("certificates", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    np.savez(tmp_path / "gradients.npz", layer=np.random.default_rng(0).normal(size=(48, 96)))

    def execute(line):
        expected = re.search(r"# exit (\d+)$", line)
        words = shlex.split(line, comments=True)[1:]
        if "--run" in words:
            need_module("torch")
        target = words[-1] if words[-2:-1] == [">"] else None
        result = run(*words[: -2 if target else None])
        assert result.status == (int(expected[1]) if expected else 0), (line, result.err)
        if target:
            (tmp_path / target).write_text(result.out)
        return result.out

    return execute


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.slow
def test_page(shell, page):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\(([^):#]+)[#)]", text):
        assert (page.parent / target).exists(), target
    names = {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        if language == "sh":
            for line in re.findall(r"(?:^|&& \.venv/bin/)(intervalns .*)", block, re.M):
                shell(line)
        elif language == "console":
            line, _, shown = block.removeprefix("$ ").partition("\n")
            assert shell(line) == shown
        elif language == "python":
            for module in re.findall(r"^(?:import|from) (torch|optax)", block, re.M):
                need_module(module)
            exec(block, names)


@pytest.mark.parametrize("command", ["", *cli.COMMANDS])
@pytest.mark.slow
def test_help_has_examples_that_run(shell, command):
    examples = re.findall(r"^ +(intervalns .*)", shell(f"intervalns {command} --help"), re.M)
    assert examples
    for line in examples:
        shell(line)

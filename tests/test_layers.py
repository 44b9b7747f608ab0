"""Who may import whom, and that no kind of claim lacks a rule."""

import ast
import subprocess
import sys
from typing import get_args

import pytest
from support import ROOT

from intervalns import checker
from intervalns.checker.rules import RULES

PACKAGE = ROOT / "intervalns"
LAYERS = {
    "checker": "",
    "model": "",
    "graph": "model",
    "operations": "model graph",
    "results": "model",
    "readers": "checker model graph operations",
    "gate": "checker model",
    "dense": "model graph results readers",
    "search": "checker model results readers gate dense",
    "render": "checker model results readers",
    "auditor": "model graph operations results readers dense search render",
    "commands": "checker model graph results readers gate dense search render auditor",
    "matrices": "results dense commands",
    "cli": "checker model results readers gate render commands",
}
"""Each layer, and the earlier ones that it may import."""


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level < 2:
            yield from (f"{'.' * node.level}{node.module or ''}.{a.name}" for a in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "intervalns"


def test_the_checker_imports_the_standard_library_alone():
    roots = {name.split(".")[0] for path in PACKAGE.glob("checker/*.py") for name in imports(path)}
    assert roots - {""} <= sys.stdlib_module_names


def test_the_checker_runs_with_nothing_installed():
    command = [sys.executable, "-S", "-m", "intervalns.checker", "certificates/muon-band.json"]
    assert b"valid PROOF" in subprocess.run(command, cwd=ROOT, capture_output=True).stdout


def test_every_module_is_in_a_layer_and_the_layers_are_in_order():
    tops = {
        path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")
    }
    assert tops == {*LAYERS, "__init__", "__main__"}
    for place, below in enumerate(LAYERS.values()):
        assert set(below.split()) <= set(list(LAYERS)[:place])


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_what_it_declares(layer):
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        for name in imports(path):
            package, *parts = name.split(".")
            if package == "intervalns":
                assert parts[0] in (layer, *LAYERS[layer].split()), (path, name)
                if parts[0] == "checker":
                    assert parts[1:] in ([], *([each] for each in checker.__all__)), (path, name)


def test_every_kind_of_claim_has_a_rule():
    assert {kind for kind, _ in RULES} == set(get_args(checker.Claim))

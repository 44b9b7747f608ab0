"""The tests in a piece of code, and what each gives in one run: for the reader and the tracers."""

import ast
import re
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

from intervalns.graph.nodes import Test
from intervalns.model.doubts import Place

ON_DEVICE = re.compile(r"\bis_(?:cuda|cpu|mps|xla)\b|\.type\b(?!\()|autocast|\bcuda\.is_")
"""How torch code treats one device apart from another."""


class Condition(NamedTuple):
    """A test, with the names, literals and calls that it compares."""

    test: Test
    parts: list[ast.expr]

    def numbers(self, value_of: Callable[[ast.expr], object]) -> tuple[object, ...]:
        """The values of its parts, where they are plain ones."""
        return tuple(value for value in map(value_of, self.parts) if _is_plain(value))


def conditions(nodes: Iterable[ast.AST], file: str) -> dict[ast.expr, Condition]:
    """Each comparison among the nodes, and whatever else a branch asks about."""
    found: dict[ast.expr, Condition] = {}

    def add(node: ast.expr, guard: bool) -> None:
        if node not in found:
            test = Test(Place(file, node.lineno), ast.unparse(node), guard)
            found[node] = Condition(test, _parts(node))
        for inner in node.values if isinstance(node, ast.BoolOp) else ():
            add(inner, guard)
        if isinstance(node, ast.UnaryOp):
            add(node.operand, guard)

    for node in nodes:
        if isinstance(node, ast.Assert):
            add(node.test, guard=True)
        elif isinstance(node, ast.If):
            add(node.test, any(isinstance(each, ast.Raise) for each in (*node.body, *node.orelse)))
        elif isinstance(node, ast.IfExp | ast.Compare):
            add(node.test if isinstance(node, ast.IfExp) else node, guard=False)
    return found


def _parts(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and not any(isinstance(x, ast.Name) for x in ast.walk(node)):
        return [node]
    if isinstance(node, ast.Compare | ast.BoolOp | ast.BinOp | ast.UnaryOp | ast.Tuple | ast.List):
        inner = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
        return [part for each in inner for part in _parts(each)]
    return [node]


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return isinstance(value, int | float | Fraction | str) and not isinstance(value, bool)

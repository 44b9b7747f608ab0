"""A parsed Python file, and what its text says of a piece of it."""

import ast
import re
import threading
import warnings
from functools import cache

from intervalns.model.errors import InputError
from intervalns.readers.tables.budget import Budget

_MARK = re.compile(r"[-+*/%@&|^~<>=,;.(\[{]|\n\s*+|\b(?:and|or|not|is|in|if)\b")
_WARNINGS = threading.Lock()


def parse(text: str) -> ast.Module:
    """Raises SyntaxError."""
    try:
        with _WARNINGS, warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except MemoryError:  # how the parser reports that its own stack is full
        raise RecursionError from None


class Source:
    def __init__(self, text: str, file: str, budget: Budget) -> None:
        # The parser cannot be stopped, so pay first. It is slowest over the fields of an f-string.
        budget.spend(4 * len(_MARK.findall(text)) + 20 * text.count("{"))
        try:
            self.module = parse(text)
        except SyntaxError as error:
            raise InputError(f"line {error.lineno} is not valid Python: {error.msg}") from None
        self.text, self.file = text, file
        self._lines = text.encode().split(b"\n")
        self._has_generators = "yield" in text
        self.own = cache(_own)
        self.stored = cache(self._stored)
        self.has_effects = cache(self._has_effects)
        self.yields = cache(self._yields)

    def digits(self, node: ast.Constant) -> str:
        """A literal as it is written."""
        return self._lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode()

    def _stored(self, node: ast.AST) -> list[str]:
        """The variables that a loop or a pattern assigns."""
        names: dict[str, None] = {}
        for part in self.own(node):
            match part:
                case (
                    ast.Name(name, ast.Store() | ast.Del())
                    | ast.MatchAs(name=str(name))
                    | ast.MatchStar(str(name))
                    | ast.MatchMapping(rest=str(name))
                ):
                    names[name] = None
        return list(names)

    def _has_effects(self, node: ast.AST) -> bool:
        """Whether a function assigns an attribute, or a variable outside itself."""
        return any(
            isinstance(part, ast.Global | ast.Nonlocal)
            or (isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store))
            for part in self.own(node)
        )

    def _yields(self, node: ast.AST) -> bool:
        parts = self.own(node) if self._has_generators else []
        return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in parts)


def _own(root: ast.AST) -> list[ast.AST]:
    """A node and its parts in the order of the text, without the insides of functions within it."""
    nodes, stack = [], [root]
    while stack:
        nodes.append(node := stack.pop())
        if node is root or not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Name):
            stack += reversed(list(ast.iter_child_nodes(node)))
    return nodes

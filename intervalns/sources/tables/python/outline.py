"""Facts about a module that hold wherever execution is, gathered in one walk."""

import ast
from collections import Counter, defaultdict

from intervalns.sources.tables.values import Budget

Definition = ast.FunctionDef | ast.AsyncFunctionDef
Repetition = ast.For | ast.AsyncFor | ast.While


class Outline:
    """Who mentions each name, and which names are assigned from more than one place."""

    def __init__(self, module: ast.Module, text: str, budget: Budget) -> None:
        self._lines = text.encode().split(b"\n")
        self.mentions: dict[str, dict[Definition, None]] = defaultdict(dict)
        self.shared: dict[str, int] = {}
        """Variables that another scope, or a pattern, may assign; with the line that does."""
        self.attributes: dict[str, dict[ast.AST, int]] = defaultdict(dict)
        """For each attribute name, the scopes that assign it, with a line in each."""
        self.stores: dict[ast.AST, Counter[str]] = defaultdict(Counter)
        """For each loop, how many places in it assign each variable."""
        self.repeated: dict[ast.AST, set[str]] = defaultdict(set)
        """For each loop, the names that a `range` loop inside it mentions."""
        self.exits: set[ast.AST] = set()
        """The loops that may skip or cut short a step."""
        declared: set[tuple[ast.AST, str]] = set()
        stack: list[tuple[ast.AST, ast.AST, tuple[Definition, ...], tuple[ast.AST, ...]]]
        stack = [(module, module, (), ())]
        while stack:
            node, scope, functions, loops = stack.pop()
            match node:
                case ast.Name(name) | ast.Attribute(attr=name):
                    budget.spend((len(functions) + len(loops)) // 4)
                    for function in functions:
                        self.mentions[name][function] = None
                    for loop in loops[:-1] if loops and range_of(loops[-1]) else ():
                        self.repeated[loop].add(name)
                    if not isinstance(node.ctx, ast.Load):
                        for loop in loops:
                            self.stores[loop][dotted(node)] += 1
                        if isinstance(node, ast.Attribute) or isinstance(scope, ast.ClassDef):
                            self.attributes[name][scope] = node.lineno
                        elif (scope, name) in declared:
                            self.shared[name] = node.lineno
                    if isinstance(node, ast.Name):
                        continue
                case ast.Constant():
                    continue
                case ast.Global(names) | ast.Nonlocal(names):
                    declared.update((scope, name) for name in names)
                case (
                    ast.MatchAs(name=str(name))
                    | ast.MatchStar(str(name))
                    | ast.MatchMapping(rest=str(name))
                ):
                    self.shared[name] = node.lineno
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    scope, functions, loops = node, (*functions, node), ()
                case ast.ClassDef():
                    scope = node
                case ast.For() | ast.AsyncFor() | ast.While():
                    loops = (*loops, node)
                case ast.Break() | ast.Continue() | ast.Return():
                    self.exits.update(loops[-1:])
            children = [(child, scope, functions, loops) for child in ast.iter_child_nodes(node)]
            stack += reversed(children)

    def rival(self, attribute: str, scope: ast.AST) -> int | None:
        """A line outside the scope that may assign the attribute that the scope assigns."""
        for other, line in self.attributes.get(attribute, {}).items():
            initialisers = all(getattr(node, "name", "") == "__init__" for node in (other, scope))
            if not (other is scope or initialisers or isinstance(other, ast.ClassDef)):
                return line
        return None

    def digits(self, node: ast.Constant) -> str:
        """A literal as it is written."""
        return self._lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode()


def dotted(node: ast.AST) -> str:
    """`self.table` or `PRESETS.fast`, as far as an expression is a chain of names."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, key) | ast.Subscript(owner, ast.Constant(str(key))):
            return f"{dotted(owner)}.{key}".lstrip(".")
    return ""


def range_of(loop: ast.AST | None) -> list[ast.expr]:
    """The arguments of a loop's `range`, if it runs over one."""
    match loop:
        case ast.For(iter=ast.Call(ast.Name("range"), bounds)):
            return bounds
    return []

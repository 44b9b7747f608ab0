"""Where a file may hold an iteration, judged from its text. Following the code settles it."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from intervalns.sources.python.source import Source

Owner = ast.Module | ast.FunctionDef | ast.AsyncFunctionDef

_PRODUCT = re.compile(r"(?:matmul|mm|bmm|addmm|baddbmm|dot|einsum|matrix_power)_?|\w*_mm|mm_\w*")
_TRANSPOSE = re.compile(r"m?[TH]|t|adjoint|swapaxes|permute|\w*transpose\w*")
_NEUTRAL = {"conj", "contiguous", "float", "clone"}
_FOLDS = {"fori_loop", "scan", "while_loop", "reduce"}
_NORM = re.compile(r"(?i)\w*norm\w*|sum|amax|max|trace|mean")
_NAMED = re.compile(
    r"(?i)newton|schul|polar|orthogonali[sz]|zero(?:th)?_?power|msign|(?:^|_)ns(?:\d|_|$)"
)
_ROOT = re.compile(r"(?i)inv(?:erse)?(?:_|$|sqrt)|root|sqrt")


@dataclass(eq=False)
class Part:
    """The module, or one function of it without the functions inside it."""

    node: Owner
    name: str
    outer: "Part | None"
    nodes: list[ast.AST]
    mentions: set[str] = field(default_factory=set)
    replaced: bool = False
    """Whether a later definition in the same block takes its name."""

    @property
    def short(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def line(self) -> int:
        return getattr(self.node, "lineno", 1)


def called(node: ast.AST) -> str:
    """The last name of what a call calls."""
    return last_name(node.func) if isinstance(node, ast.Call) else ""


def last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def is_product(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp | ast.AugAssign):
        return isinstance(node.op, ast.MatMult)
    return isinstance(node, ast.Call) and bool(_PRODUCT.fullmatch(called(node)))


def is_norm(node: ast.AST) -> bool:
    builtin = isinstance(node, ast.Call) and last_name(node.func) in ("max", "sum")
    builtin = builtin and isinstance(getattr(node, "func", None), ast.Name)
    return isinstance(node, ast.Call) and not builtin and bool(_NORM.fullmatch(called(node)))


def _transposed(node: ast.AST) -> ast.expr | None:
    """What an expression is the transpose of."""
    match node:
        case ast.Attribute(inner, name) if _TRANSPOSE.fullmatch(name):
            return inner
        case ast.Call(ast.Attribute(inner, name), []) if name in _NEUTRAL:
            return _transposed(inner)
        case ast.Call(function, args) if _TRANSPOSE.fullmatch(last_name(function)):
            first = args[0] if args and isinstance(args[0], ast.Name) else None
            return first or getattr(function, "value", None)
    return None


def _is_gram(node: ast.AST) -> bool:
    """Whether it multiplies something by its own transpose."""
    match node:
        case ast.BinOp(left, ast.MatMult(), right):
            factors = [getattr(left, "right", left), right]
        case ast.Call(function, args, keywords):
            factors = [getattr(function, "value", function), *args]
            names = [arg.id for arg in args if isinstance(arg, ast.Name)]
            flagged = any(str(keyword.arg).startswith("transpose_") for keyword in keywords)
            if len(set(names)) < len(names) and (flagged or called(node) == "einsum"):
                return True
        case _:
            return False
    flipped = [ast.dump(inner) for factor in factors if (inner := _transposed(factor))]
    return bool(flipped) and any(ast.dump(factor) in flipped for factor in factors)


class Outline:
    """`loops` has, for each part that iterates, the loops that do so."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.parts: dict[ast.AST, Part] = {}
        self.named: dict[str, list[Part]] = {}
        self._passes = cache(lambda part, test: any(map(test, part.nodes)))
        self._add(source.module, "", None)
        self.loops: dict[Part, list[ast.AST]] = {}
        self._seen: set[Part] = set()
        for part in self.parts.values():
            self._find_loops(part, 0)
        stepped = {h for part in self.loops for h in self.helpers(part.nodes)}
        self.unrolled = [
            part
            for part in self.parts.values()
            if part.outer and part not in stepped and part not in self.loops
            if self.has(part.nodes, is_product)
            and self.has(part.nodes, _is_gram)
            and not self.reaches(part)
        ]
        """Functions with no such loop, which may write their steps out."""

    def _add(self, node: Owner, name: str, outer: Part | None) -> None:
        part = self.parts[node] = Part(node, name, outer, self.source.own(node))
        owners = {}
        for each in part.nodes[1:]:
            if isinstance(each, ast.Name | ast.Attribute):
                part.mentions.add(last_name(each))
            elif isinstance(each, ast.ClassDef):
                owners.update(dict.fromkeys(each.body, each.name))
            elif isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef):
                self._add(each, ".".join(filter(None, [name, owners.get(each), each.name])), part)
                key = owners.get(each, "") if each.name in ("__init__", "__call__") else each.name
                self.named.setdefault(key, []).append(self.parts[each])
        if isinstance(node, ast.Module):
            defined = [self.parts[each] for each in node.body if each in self.parts]
            last = {each.name: each for each in defined}
            for function in defined:
                function.replaced = last[function.name] is not function

    def mentioned(self, nodes: Iterable[ast.AST]) -> list[Part]:
        names = {last_name(n): None for n in nodes if isinstance(n, ast.Name | ast.Attribute)}
        return [part for name in names for part in self.named.get(name, ())]

    def helpers(self, nodes: Iterable[ast.AST], iterating: bool = False) -> list[Part]:
        """The functions that these nodes may call, directly or not, short of those that iterate."""
        found = list(dict.fromkeys(self.mentioned(nodes)))
        seen = set(found)
        for part in found:
            if iterating or part not in self.loops:
                fresh = {p: None for n in part.mentions for p in self.named.get(n, ())}
                found += [each for each in fresh if each not in seen]
                seen.update(fresh)
        return [part for part in found if iterating or part not in self.loops]

    def with_helpers(self, nodes: list[ast.AST]) -> Iterator[ast.AST]:
        yield from nodes
        for part in self.helpers(nodes):
            yield from part.nodes

    def has(self, nodes: list[ast.AST], test: Callable[[ast.AST], bool]) -> bool:
        return any(map(test, nodes)) or any(self._passes(p, test) for p in self.helpers(nodes))

    def reaches(self, part: Part) -> list[Part]:
        """The parts that iterate, among this one and all that it may call or define."""
        inner = [each for each in self.loops if each.outer is part and part.outer]
        others = self.helpers(part.nodes, iterating=True)
        return [each for each in dict.fromkeys([part, *inner, *others]) if each in self.loops]

    def _find_loops(self, part: Part, depth: int) -> None:
        """Callees come first, so that a loop over parameters is not taken for the iteration."""
        decorators = map(ast.unparse, getattr(part.node, "decorator_list", []))
        if part in self._seen or depth > 50 or any("triton." in each for each in decorators):
            return
        self._seen.add(part)
        for name in sorted(part.mentions):
            for callee in self.named.get(name, ()):
                self._find_loops(callee, depth + 1)
        loops: list[ast.AST] = []
        for node in reversed(part.nodes):
            if isinstance(node, ast.For | ast.While) or called(node) in _FOLDS:
                nodes = self.source.own(node)
                if not any(inner in nodes for inner in loops) and self._iterates(part, nodes):
                    loops.insert(0, node)
        if loops:
            self.loops[part] = loops

    def _iterates(self, part: Part, nodes: list[ast.AST]) -> bool:
        """Whether a loop takes products of what it carries from turn to turn."""
        folds = isinstance(nodes[0], ast.Call)  # its body is a function, perhaps a chosen one
        if not folds and not _carries(nodes[0]):
            return False
        if any(each in self.loops for each in self.mentioned(nodes)):
            return False
        products = sum(map(is_product, self.with_helpers(part.nodes if folds else nodes)))
        body = [node for each in getattr(nodes[0], "body", []) for node in self.source.own(each)]
        if _has_terms(body) and (products or any(map(called, body))):  # perhaps through a kernel
            return True
        if _NAMED.search(part.name) and products:
            return True
        return products > 1 and (self.has(part.nodes, _is_gram) or self.is_inverse_root(part))

    def is_evident(self, part: Part) -> bool:
        """Whether its name or its variables say that it is a Newton-Schulz iteration."""
        return bool(_NAMED.search(part.name)) or _has_terms(part.nodes)

    def is_inverse_root(self, part: Part) -> bool:
        """Whether it works on a square matrix itself, as Shampoo does, and not on a Gram matrix."""
        unit = any(called(node) in ("eye", "identity") for node in part.nodes)
        hinted = bool(_ROOT.search(part.short)) or (unit and bool(_NAMED.search(part.short)))
        return hinted and not self.has(part.nodes, _is_gram)


def _has_terms(nodes: list[ast.AST]) -> bool:
    read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    return {"a", "b", "c"} <= read


def _carries(loop: ast.AST) -> bool:
    """Whether a turn changes an array that it first takes from the turn before."""
    first: dict[str, bool] = {}  # whether the name is read before it is assigned
    changed = set()
    stack: list[ast.AST] = [*getattr(loop, "body", [])[::-1], getattr(loop, "target", ast.Pass())]
    while stack:
        match node := stack.pop():
            case ast.Name(name, context):
                first.setdefault(name, isinstance(context, ast.Load))
                changed |= set() if isinstance(context, ast.Load) else {name}
            case ast.Assign(targets, value):
                stack += [*targets, value]
                continue
            case (
                ast.AugAssign(ast.Name(name), value=ast.BinOp() | ast.Name() | ast.Call())
                | ast.keyword("out", ast.Name(name))
                | ast.Subscript(ast.Name(name), ctx=ast.Store())
            ):
                first.setdefault(name, True)
                changed.add(name)
            case ast.Attribute(ast.Name(name), method) if method.endswith("_"):
                changed.add(name)
        stack += reversed(list(ast.iter_child_nodes(node)))
    return any(first.get(name) for name in changed)

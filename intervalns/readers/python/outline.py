"""Where a file may hold an iteration, judged from its text. Following the code settles it."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from intervalns import operations
from intervalns.readers.conditions import ON_DEVICE
from intervalns.readers.python.signs import (
    called,
    carries,
    is_gram,
    is_product,
    is_step,
    last_name,
    uses_row,
)
from intervalns.readers.python.source import Source

Owner = ast.Module | ast.FunctionDef | ast.AsyncFunctionDef

_FOLDS = {"fori_loop", "scan", "while_loop", "reduce"}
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

    @cached_property
    def assigned(self) -> dict[str, list[ast.expr]]:
        """By name, the expressions that it is assigned, alone or with others."""
        found: dict[str, list[ast.expr]] = {}
        for node in self.nodes:
            if isinstance(node, ast.Assign | ast.AugAssign):
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    for each in getattr(target, "elts", [target]):
                        found.setdefault(getattr(each, "id", ""), []).append(node.value)
        return found

    @property
    def line(self) -> int:
        return getattr(self.node, "lineno", 1)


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
        sure = {p for p in self.loops if self.is_evident(p) or self.has(p.nodes, is_gram)}
        self.loops = {p: loops for p, loops in self.loops.items() if p in sure or not sure}
        stepped = {h for part in self.loops for h in self.helpers(part.nodes)}
        self.unrolled = [
            part
            for part in self.parts.values()
            if part.outer and part not in stepped and part not in self.loops
            if self.has(part.nodes, is_product)
            and self.has(part.nodes, is_gram)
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

    def leading_to(self, parts: set[Part]) -> set[ast.AST]:
        """These functions, and those that may call them."""
        leading = set(parts)
        while True:
            names = {name for name, named in self.named.items() if leading.intersection(named)}
            if not (more := {p for p in self.parts.values() if p.mentions & names} - leading):
                return {part.node for part in leading}
            leading |= more

    @cached_property
    def imported(self) -> set[str]:
        statements = (node for part in self.parts.values() for node in part.nodes)
        return {
            (getattr(node, "module", None) or alias.name).partition(".")[0]
            for node in statements
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
        }

    def set_elsewhere(self, part: Part) -> set[str]:
        """The attributes that neither a constructor nor this function's calls assign."""
        makers = [each for each in self.parts.values() if each.short.endswith("init__")]
        own = {*makers, part}
        own.update(self.helpers([node for each in own for node in each.nodes], iterating=True))
        nodes = (node for each in self.parts.values() if each not in own for node in each.nodes)
        stores = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
        groups = {"param_groups" for node in stores if isinstance(node, ast.Subscript)}
        return groups | {node.attr for node in stores if isinstance(node, ast.Attribute)}

    def is_under_main(self, line: int) -> bool:
        tests = (node for node in self.source.module.body if isinstance(node, ast.If))
        mains = (node for node in tests if "__name__" in ast.unparse(node.test))
        return any(node.lineno <= line <= (node.end_lineno or 0) for node in mains)

    def first_loop(self, part: Part) -> int:
        """Its line."""
        return min((getattr(loop, "lineno", 1) for loop in self.loops.get(part, ())), default=1)

    def packages(self, backend: str) -> list[str]:
        """The frameworks that the file imports. Under Keras, an array is its backend's."""
        imported = {backend, "numpy"} & {backend, *self.imported} if backend else self.imported
        return [package for package in operations.FRAMEWORKS if package in imported]

    def devices(self) -> list[str]:
        """Those of torch that the file may treat apart. One nameless device if it asks for none."""
        if not ON_DEVICE.search(self.source.text):
            return [""]
        return ["cuda", "cpu", *sorted(set(re.findall(r"(?:\b|is_)(mps|xla)\b", self.source.text)))]

    def keras_backends(self) -> list[str]:
        """Those that Keras may run on. One nameless backend unless the file uses its `ops`."""
        if "keras" not in self.imported or not re.search(r"\bops\b", self.source.text):
            return [""]
        for node in self.parts[self.source.module].nodes:
            match node:
                case ast.Assign(
                    [ast.Subscript(slice=ast.Constant("KERAS_BACKEND"))], ast.Constant(str(name))
                ):
                    if name in operations.KERAS_BACKENDS:
                        return [name]
        return [*operations.KERAS_BACKENDS]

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
        if any(each in self.loops for each in self.mentioned(nodes)):
            return False
        products = sum(map(is_product, self.with_helpers(part.nodes if folds else nodes)))
        body = [node for each in getattr(nodes[0], "body", []) for node in self.source.own(each)]
        if uses_row(body, part.nodes) and products:
            return True
        if not folds and not carries(nodes[0]):
            return products > 2 and bool(_NAMED.search(part.name))  # it fails to carry its result
        if uses_row(body, part.nodes) and any(map(called, body)):  # it may call a kernel
            return True
        if called(getattr(nodes[0], "iter", part.node)) == "range" and any(map(is_step, body)):
            return True
        if _NAMED.search(part.name) and products:
            return True
        scales = sum(isinstance(node, ast.Mult) for node in self.with_helpers(nodes)) > 1
        hinted = scales or self.has(part.nodes, is_gram) or self.is_inverse_root(part)
        return (products > 1 and hinted) or ("multi_dot" in map(called, body))

    def is_evident(self, part: Part) -> bool:
        """Whether its name or its variables say that it is a Newton-Schulz iteration."""
        return bool(_NAMED.search(part.name)) or uses_row(part.nodes, part.nodes)

    def is_inverse_root(self, part: Part) -> bool:
        """Whether it works on a square matrix itself, as Shampoo does, and not on a Gram matrix."""
        unit = any(called(node) in ("eye", "identity") for node in part.nodes)
        hinted = bool(_ROOT.search(part.short)) or (unit and bool(_NAMED.search(part.short)))
        return hinted and not self.has(part.nodes, is_gram)

"""The lines of a longer function that are its iteration, and what counts its steps."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from intervalns.readers.python.library import COUNTS
from intervalns.readers.python.outline import Outline, Part
from intervalns.readers.python.signs import called, is_norm, is_product, last_name

_CASTS = {
    "bfloat16",
    "float16",
    "half",
    "float32",
    "float",
    "float64",
    "double",
    "to",
    "type",
    "type_as",
    "astype",
    "cast",
}
_KEEPS_MATRIX = {
    *_CASTS, "clone", "copy", "detach", "contiguous", "T", "mT", "t", "transpose", "swapaxes",
    "view", "reshape", "flatten", "squeeze", "unsqueeze",
    "div", "div_", "mul", "mul_", "normalize", "abs", "square", "pow",
}  # fmt: skip
"""Methods whose result is still the same matrix, or its entries' sizes."""

_MODULES = {"torch", "F", "np", "jnp", "mx", "ops", "tf", "linalg", "functional", "numpy"}

Block = list[ast.stmt]


class Region(NamedTuple):
    """The input is `source` as `start` finds it. The result is `result` once `end` has run."""

    source: ast.expr
    start: ast.stmt
    end: ast.stmt
    result: ast.expr
    statements: list[ast.stmt]
    uses: set[ast.AST]
    """Where a source that is no variable stands."""

    @property
    def nodes(self) -> set[ast.AST]:
        return {*self.statements, *self.uses, self.start, self.result}


def region_of(outline: Outline, part: Part, anchors: list[ast.AST]) -> Region | None:
    """From the matrix that is normalised last before these loops or calls, to their result."""
    own = outline.source.own
    earlier = list(_before(outline, part.node, anchors[0]))
    norms = [
        (place, node)
        for place, (_, statement) in enumerate(earlier)
        for node in reversed(own(statement))
        if isinstance(node, ast.Call) and outline.has(own(node)[:2], is_norm)
    ]
    if not norms:
        return None
    place, norm = norms[0]
    block, start = earlier[place]
    source = _matrix_in(_subject(norm))
    normalised = _assigned(own(start))
    later = block[block.index(start) :]
    if not set(anchors) <= {node for statement in later for node in own(statement)}:
        return None
    end = [s for s in later if any(is_product(n) or n in anchors for n in own(s))][-1]
    for _, statement in earlier[place + 1 :]:
        if not isinstance(source, ast.Name):
            break
        values = list(_values_of(source.id, own(statement)))
        bases = {ast.dump(_matrix_in(value)): _matrix_in(value) for value in values}
        names = {last_name(node) for value in values for node in ast.walk(value)}
        matters = bool(names & _CASTS) or any("norm" in name for name in names)
        if len(bases) > 1 and matters:
            return None
        renames = isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Name)
        if len(bases) > 1 or not (renames or all(_only_moves(v, matters) for v in values)):
            break
        source, start = next(iter(bases.values()), source), statement
    result = _result(own(end), anchors, normalised)
    alike = (node for node in part.nodes if type(node) is type(source) is not ast.Name)
    uses: set[ast.AST] = {node for node in alike if ast.dump(node) == ast.dump(source)}
    return (
        Region(source, start, end, result, later[: later.index(end) + 1], uses) if result else None
    )


def _only_moves(value: ast.expr, matters: bool) -> bool:
    """Whether a value is the same matrix as before. Scaling counts only beside a cast or a norm."""
    scales = any(isinstance(node, ast.Mult | ast.Div) for node in ast.walk(value))
    scales = scales or called(value) in ("mul", "mul_", "div", "div_")
    return _matrix_in(value) is not value and (matters or not scales)


def _before(outline: Outline, owner: ast.AST, anchor: ast.AST) -> Iterator[tuple[Block, ast.stmt]]:
    """The statements that lead to a node, latest first, back to the start of any loop around it."""
    path: list[tuple[ast.AST, Block, ast.stmt]] = []
    while owner is not anchor:
        blocks = [getattr(owner, name, []) for name in ("body", "orelse", "finalbody")]
        inside = [(b, s) for b in blocks for s in b if anchor in outline.source.own(s)]
        if not inside:
            yield path[-1][1:] if path else ([], ast.Pass())
            break
        path.append((owner, *inside[0]))
        owner = inside[0][1]
    for outer, block, statement in reversed(path):
        yield from ((block, each) for each in reversed(block[: block.index(statement)]))
        if isinstance(outer, ast.For | ast.While):
            return


def _subject(call: ast.Call) -> ast.expr:
    """The array that a method or a function is applied to."""
    if isinstance(call.func, ast.Attribute):
        owner = call.func.value
        if last_name(owner) not in (*_MODULES, "self") or not call.args:
            return owner
    return call.args[0] if call.args else call


def _matrix_in(node: ast.expr) -> ast.expr:
    """What an expression only casts, transposes or scales."""
    match node:
        case ast.Attribute(inner, name) if name in _KEEPS_MATRIX:
            return _matrix_in(inner)
        case ast.Call() if called(node) in _KEEPS_MATRIX and _subject(node) is not node:
            return _matrix_in(_subject(node))
        case ast.BinOp(ast.Constant(), ast.Mult(), inner):
            return _matrix_in(inner)
        case ast.BinOp(inner, ast.Div() | ast.Mult() | ast.Pow()):
            return _matrix_in(inner)
        case ast.IfExp(_, one, other) if ast.dump(_matrix_in(one)) == ast.dump(_matrix_in(other)):
            return _matrix_in(one)
    return node


def _values_of(name: str, nodes: list[ast.AST]) -> Iterator[ast.expr]:
    """What these nodes assign to a variable, or change it to in place."""
    plain = set()
    for node in nodes:
        match node:
            case ast.Assign([ast.Name() as target], value) if target.id == name:
                plain.add(target)
                yield value
            case ast.AugAssign(ast.Name() as target, op, value) if target.id == name:
                plain.add(target)
                yield ast.BinOp(ast.Name(name, ast.Load()), op, value)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name() as owner, method)) as call):
                if owner.id == name and method.endswith("_"):
                    yield call
            case ast.Name(ctx=ast.Store()) if node.id == name and node not in plain:
                yield ast.Constant(None)


def _assigned(nodes: list[ast.AST]) -> list[str]:
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def _result(nodes: list[ast.AST], anchors: list[ast.AST], normalised: list[str]) -> ast.expr | None:
    """The call or the variable that has the result, among the nodes of the last statement."""
    end, names = nodes[0], _assigned(nodes)
    calls = [node for node in nodes if node in anchors and isinstance(node, ast.Call)]
    if calls and called(calls[0]) != "scan" and not hasattr(end, "body"):
        return calls[0]
    if isinstance(end, ast.Return):
        return end.value
    kept = [name for name in names if name in normalised]
    return (
        ast.Name((kept or names)[-1], ast.Load(), lineno=getattr(end, "lineno", 1))
        if names
        else None
    )


def counters(part: Part, anchors: list[ast.AST]) -> set[ast.AST]:
    """Each use of the one expression that sets the number of steps, if there is just one."""
    found: dict[str, ast.expr] = {}
    for anchor in anchors:
        match anchor:
            case ast.For(iter=source) | ast.While(test=source):
                found |= _counts(source, part, False, 0)
            case ast.Call(args=args) if called(anchor) == "fori_loop":
                found |= _counts(args[1], part, True, 0) if args[1:] else {}
            case ast.Call():
                found |= _counts(anchor, part, False, 0)
    named = {key: node for key, node in found.items() if COUNTS.search(ast.unparse(node))}
    if len(named or found) != 1:
        return set()
    ((key, model),) = (named or found).items()
    while part.outer and part.outer.outer:
        part = part.outer
    nodes = ast.walk(part.node) if part.outer else part.nodes
    return {node for node in nodes if type(node) is type(model) and ast.dump(node) == key}


def _counts(node: ast.AST, part: Part, counting: bool, depth: int) -> dict[str, ast.expr]:
    """The variables and settings in an expression that may be a count, by their dumps."""
    inner: list[tuple[ast.AST, bool]]
    match node:
        case ast.Name(name):
            values = list(_values_of(name, part.nodes))
            deeper = {}
            if len(values) == 1 and depth < 4 and (not counting or isinstance(values[0], ast.Call)):
                deeper = _counts(values[0], part, counting, depth + 1)
            own = counting or COUNTS.search(name)
            return deeper or ({ast.dump(node): node} if own else {})
        case ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(str(name))):
            return {ast.dump(node): node} if counting or COUNTS.search(name) else {}
        case ast.Call() if called(node) == "get" and counting:
            return {ast.dump(node): node}
        case ast.Call(_, args, keywords) if called(node) != "len":
            counts = counting or called(node) in ("range", "trange", "arange")
            inner = [(arg, counts) for arg in (*args, *(keyword.value for keyword in keywords))]
        case ast.Slice(None, ast.expr() as stop):
            inner = [(stop, True)]
        case ast.Call() | ast.Lambda():
            inner = []
        case _:
            inner = [(child, counting) for child in ast.iter_child_nodes(node)]
    return {k: v for child, c in inner for k, v in _counts(child, part, c, depth).items()}

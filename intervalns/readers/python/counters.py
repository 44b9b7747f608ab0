"""Which expression of a function counts its steps, so that `steps` can set it."""

import ast

from intervalns.readers.python.library import COUNTS
from intervalns.readers.python.outline import Part
from intervalns.readers.python.signs import called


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
            values = part.assigned.get(name, [])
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

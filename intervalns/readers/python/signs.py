"""What a piece of Python text looks like: a product, a Gram matrix, a step."""

import ast
import re

from intervalns.readers.tables.shapes import names_table

_PRODUCT = re.compile(
    r"(?:matmul|mm|bmm|addmm|baddbmm|dot|multi_dot|einsum|matrix_power)_?|\w*_mm|mm_\w*"
)
_TRANSPOSE = re.compile(r"m?[TH]|t|adjoint|swapaxes|permute|\w*transpose\w*")
_NEUTRAL = {"conj", "contiguous", "float", "clone"}


def called(node: ast.AST) -> str:
    """The last name of what a call calls."""
    return last_name(node.func) if isinstance(node, ast.Call) else ""


def last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def is_product(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp | ast.AugAssign):
        return isinstance(node.op, ast.MatMult)
    return isinstance(node, ast.Call) and bool(_PRODUCT.fullmatch(called(node)))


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


def is_gram(node: ast.AST) -> bool:
    """Whether it multiplies something by its own transpose."""
    match node:
        case ast.BinOp(left, ast.MatMult(), right):
            factors = [getattr(left, "right", left), right]
        case ast.Call(function, args, keywords):
            listed = (item for arg in args for item in getattr(arg, "elts", [arg]))
            factors = [getattr(function, "value", function), *listed]
            names = [arg.id for arg in args if isinstance(arg, ast.Name)]
            flagged = any(str(keyword.arg).startswith("transpose_") for keyword in keywords)
            if len(set(names)) < len(names) and (flagged or called(node) == "einsum"):
                return True
        case _:
            return False
    flipped = [ast.dump(inner) for factor in factors if (inner := _transposed(factor))]
    return bool(flipped) and any(ast.dump(factor) in flipped for factor in factors)


def uses_row(nodes: list[ast.AST], around: list[ast.AST]) -> bool:
    """Whether they read a, b and c, or three names that are given fractions together nearby."""
    rows = [{"a", "b", "c"}]
    for node in around:
        match node:
            case ast.Assign([ast.Tuple(names)], ast.Tuple([ast.Constant(float()), _, _])):
                rows.append(set(map(last_name, names)))
    read = {last_name(n) for n in nodes if isinstance(getattr(n, "ctx", None), ast.Load)}
    return any(row <= read for row in rows)


def is_step(node: ast.AST) -> bool:
    """Such as `x = kernel(x, *ROW)` or `x = kernel(x, coeffs)`."""
    match node:
        case ast.Assign([ast.Name(name)], ast.Call(_, [ast.Name(first), *rest])) if first == name:
            return any(isinstance(arg, ast.Starred) or names_table(last_name(arg)) for arg in rest)
    return False


def only_hands_on(function: ast.Lambda) -> bool:
    """Such as `lambda g: step(g, 5)`, which does nothing to the matrix or to the result."""
    inner = (node for node in ast.walk(function.body) if node is not function.body)
    plain = ast.Name | ast.Attribute | ast.Constant | ast.keyword | ast.Load
    return isinstance(function.body, ast.Call) and all(isinstance(node, plain) for node in inner)


def carries(loop: ast.AST) -> bool:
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

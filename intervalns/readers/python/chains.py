"""What `optax.chain` does to a transformation of the file's own. Only the sign can matter."""

import ast
from math import prod

from intervalns.model.doubts import Place, unreadable
from intervalns.readers.python.outline import Outline, Part
from intervalns.readers.python.signs import called, last_name
from intervalns.readers.python.stand_ins import role_of

_SIGNS = {
    "trace": 1,
    "ema": 1,
    "add_decayed_weights": 1,
    "clip_by_global_norm": 1,
    "scale_by_learning_rate": -1,
}


def direction(outline: Outline, update: Part) -> int | None:
    """The way that the function's result must point, if the file has a chain.

    Raises `Unreadable` unless that chain holds the function, beside parts whose sign is known.
    """
    nodes = (node for part in outline.parts.values() for node in part.nodes)
    chains = [node for node in nodes if isinstance(node, ast.Call) and called(node) == "chain"]
    if "optax" not in outline.imported or not chains:
        return None
    maker, products = update.outer.short if update.outer else "", set()
    for chain in chains:
        if maker and maker in map(called, chain.args):
            products.add(prod(1 if called(x) == maker else _sign(x) for x in chain.args))
    if products not in ({1}, {-1}):
        place = Place(outline.source.file, chains[0].lineno)
        raise unreadable("calls", place, "has an optax chain whose parts are not all followed")
    return -products.pop()


def _sign(part: ast.expr) -> int:
    """0 if it is not known."""
    match part:
        case ast.Call(ast.Attribute(ast.Name("optax"), "scale"), [factor], []):
            return _sign_of_number(factor)
        case ast.Call(ast.Attribute(ast.Name("optax"), name), args, keywords):
            is_plain = all(each.arg != "flip_sign" for each in keywords) and not any(
                isinstance(each, ast.UnaryOp) for each in (*args, *(k.value for k in keywords))
            )
            return _SIGNS.get(name, 0) if is_plain else 0
    return 0


def _sign_of_number(factor: ast.expr) -> int:
    match factor:
        case ast.UnaryOp(ast.USub(), operand):
            return -_sign_of_number(operand)
        case ast.Constant(int() | float() as number):
            return int(number > 0)
    return int(role_of(last_name(factor)) == "rate")

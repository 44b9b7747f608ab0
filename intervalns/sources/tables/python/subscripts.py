"""Items and slices of sequences and dicts."""

import ast

from intervalns.sources.tables.python.operators import like
from intervalns.sources.tables.python.outline import range_of
from intervalns.sources.tables.python.unknowns import failed, is_computed
from intervalns.sources.tables.values import Budget, Fields, Items, Value, is_passed


def key_text(key: Value) -> str | None:
    """A dict's key as a user would name it, if it is known."""
    if type(key) is int and abs(key) < 10**9:
        return str(key)
    return key if isinstance(key, str) else None


def sliced(owner: Value, ends: list[Value], node: ast.Subscript, budget: Budget) -> Value:
    start, stop, stride = ends
    known = isinstance(owner, Items | tuple)
    if known and all(end is None or type(end) is int for end in ends) and stride != 0:
        budget.spend(len(owner) // 8)
        return like(owner, list(owner[start:stop:stride]), node)
    # A prefix whose length a caller gives is the same table, run for fewer steps.
    prefix = start is None and stride is None and not is_computed(stop)
    return failed(node.lineno, [owner], [owner], passed=prefix and (known or is_passed(owner)))


def indexed(
    owner: Value, key: Value, node: ast.Subscript, loop: ast.AST | None, budget: Budget
) -> Value:
    if isinstance(owner, Fields):
        if (name := key_text(key)) is not None and name in owner:
            return owner[name]
        budget.spend(len(owner) // 4)
        passed = not any(map(is_computed, owner.values()))  # each preset is a candidate already
    elif isinstance(owner, Items | tuple):
        if type(key) is int and -len(owner) <= key < len(owner):
            return owner[key]
        passed = _in_turn(node.slice, loop)
    else:
        passed = is_passed(owner)
    return failed(node.lineno, [owner], [owner], passed=passed)


def _in_turn(index: ast.expr, loop: ast.AST | None) -> bool:
    """Whether an index takes rows in order: `i`, `i % n` or `min(i, n)` in `for i in range(k)`."""
    match index, loop:
        case (
            ast.Name(name)
            | ast.BinOp(ast.Name(name), ast.Mod())
            | ast.Call(ast.Name("min"), [ast.Name(name), _]),
            ast.For(ast.Name(counter)),
        ):
            return name == counter and len(range_of(loop)) == 1
    return False

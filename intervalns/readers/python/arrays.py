"""From the interpreter's values to the table of operations, and back."""

import ast
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from types import EllipsisType

from intervalns import operations
from intervalns.graph import batches, nodes
from intervalns.model.doubts import Doubt, Place, unreadable
from intervalns.operations import layout
from intervalns.operations.for_python import PYTHON
from intervalns.operations.spellings import PLACEMENT, Name, Operand, Result, dtype_named
from intervalns.operations.tensors import DEVICES, Framework, Tensor
from intervalns.readers.python.containers import known_slice
from intervalns.readers.python.operators import listed
from intervalns.readers.python.state import Call, State, depends_on_matrix
from intervalns.readers.python.switches import require_known, site
from intervalns.readers.python.values import (
    Imported,
    Inexact,
    Keywords,
    List,
    Method,
    Slice,
    Unknown,
    Value,
    imported,
    unknown,
)

SYMBOLS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "**",
    ast.MatMult: "@",
}
_NAMED = re.compile(r"device$|\.inf$|\.Precision\.")


def package_of(state: State, name: str) -> str | None:
    """The framework of a function, by its full name."""
    root = name.partition(".")[0]
    return state.way.backend if root == "keras" else root if root in operations.FRAMEWORKS else None


def apply(
    state: State, name: str, args: Sequence[Value], at: Place, keywords: Mapping[str, Value] = {}
) -> Value:
    """A spelling, in the framework of its function or else of its arrays."""
    if package := package_of(state, name):
        framework: Framework | None = operations.framework(package)
        if any(map(depends_on_matrix, args)):
            state.applied.add(package)
    else:
        framework = operations.leading(args[:1] if name[0] == "." else args)
    if framework is None:
        raise Inexact
    named = {k: _operand(state, v, at) for k, v in keywords.items() if k not in PLACEMENT}
    operands = [_operand(state, each, at) for each in args]
    result = operations.call(site(state, framework, at), name, operands, named)
    if not isinstance(result, int | tuple | Name):  # a shape or a dtype is known all the same
        require_known(state)
    return _value(state, result, at)


def _operand(state: State, value: Value, at: Place) -> Operand:
    match value:
        case None | int() | Fraction() | str() | EllipsisType() | Tensor():
            return value
        case tuple() | List() | range():
            state.memory.budget.spend(5)
            return tuple(_operand(state, item, at) for item in listed(value, state.memory))
        case Slice():
            return known_slice(value)
        case Imported(name=name) if dtype_named(name) or _NAMED.search(name):
            return Name(name)
        case Imported(name=name) if name.endswith(".newaxis"):
            return None
        case Unknown():
            return value.doubt
    return Doubt("operation", at, "gives an array operation a value that is not followed")


def _value(state: State, result: Result, at: Place) -> Value:
    if isinstance(result, Name):
        return imported(result.text, at)
    match result:
        case list():
            return state.memory.new_list([_value(state, each, at) for each in result], at)
        case tuple():
            return tuple(_value(state, each, at) for each in result)
        case dict():
            return state.memory.new_record({k: _value(state, v, at) for k, v in result.items()}, at)
    return result


def attribute(state: State, owner: Tensor, name: str, at: Place) -> Value:
    if name in owner.framework.spellings:
        return apply(state, name, [owner], at)
    if name in (f"is_{device}" for device in DEVICES):
        return name == f"is_{state.way.device}"
    if name == "requires_grad":
        return True
    return unknown(at, "asks for grad") if name == "grad" else Method(owner, name)


def builtin(state: State, name: str, args: list[Value], at: Place) -> Value:
    """Python's own function of arrays. `max` and `math.sqrt` take them as the floats they hold."""
    if name not in ("max", "math.sqrt"):
        return apply(state, f"{name}()", args, at)
    floats = [apply(state, "float()", [x], at) if isinstance(x, Tensor) else x for x in args]
    if operations.leading(floats) is PYTHON:
        return apply(state, "max()" if name == "max" else name, floats, at)
    return state.apply(Call(imported(name, at), floats, {}, at))


def packing(state: State, name: str, args: list[Value], at: Place) -> Value:
    """einops' `pack([x], "* i j")`, which makes one batch of matrices, and its `unpack`."""
    if not args or not re.fullmatch(r"\* +\w+ +\w+", str(args[-1])):
        raise Inexact
    match name, args[:-1]:
        case "einops.pack", [List(value=(Tensor() as x,))]:
            batch = layout.reshape(site(state, x.framework, at), x, (-1, *x.shape[-2:]))
            return batch, (x.shape[:-2],)
        case "einops.unpack", [Tensor() as x, (tuple(sizes),)]:
            return (apply(state, ".reshape", [x, (*sizes, *x.shape[-2:])], at),)
    raise Inexact


def is_guard(op: ast.cmpop, left: Value, right: Value) -> bool:
    is_numeric = not isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn)
    return is_numeric and any(isinstance(x, Tensor) and depends_on_matrix(x) for x in (left, right))


def guard(state: State, op: ast.cmpop, left: Value, right: Value, at: Place) -> bool:
    """A comparison of the matrix's size. That is never negative, so it is 0 unless it is above."""
    if isinstance(op, ast.Eq | ast.NotEq) and right != 0:
        raise unreadable("data", at, "depends on the numbers in the matrix")
    sides = [right, left] if isinstance(op, ast.Lt | ast.GtE) else [left, right]
    return bool(apply(state, ">", sides, at)) == isinstance(op, ast.Gt | ast.Lt | ast.NotEq)


def for_each(state: State, name: str, call: Call) -> Value:
    """`torch._foreach_add_` and the like apply a method to each item of their lists."""
    method, at = name.replace("torch._foreach_", "."), call.at
    count = len(listed(next(iter(call.args), None), state.memory))
    lists = (x if isinstance(x, List | tuple) else (x,) * count for x in call.args)
    columns = [listed(each, state.memory) for each in lists]
    if any(len(column) != count for column in columns):
        raise Inexact
    results = [apply(state, method, row, at, call.keywords) for row in zip(*columns, strict=True)]
    return None if method.endswith("_") else tuple(results)


def each_matrix(state: State, function: Value, batch: Value, axes: Keywords, at: Place) -> Value:
    """`vmap`. Follow the function on one matrix, and then give the result the batch's axis."""
    if not isinstance(batch, Tensor) or not batch.shape:
        return state.apply(Call(function, [batch], {}, at))
    where = site(state, batch.framework, at)
    taken, put = (axes.get(f"{end}_axes", axes.get(f"{end}_dims", 0)) for end in ("in", "out"))
    if not isinstance(taken, int) or not isinstance(put, int):
        raise Inexact
    batch = layout.move_axis(where, batch, taken, 0)
    one = nodes.argument(batch.shape[1:], batch.dtype, at)
    result = state.apply(Call(function, [where.made(one)], {}, at))
    if not isinstance(result, Tensor) or not (
        batched := batches.for_each(result.read(), one, batch.read())
    ):
        raise Inexact(result)
    return layout.move_axis(where, where.made(batched), 0, put)

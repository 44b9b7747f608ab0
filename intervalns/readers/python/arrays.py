"""From the interpreter's values to the table of operations, and back."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from types import EllipsisType

from intervalns import operations
from intervalns.graph import nodes
from intervalns.graph.nodes import Node
from intervalns.model.doubts import Doubt, Place
from intervalns.operations import layout
from intervalns.operations.for_python import PYTHON
from intervalns.operations.spellings import PLACEMENT, Name, Operand, Result, dtype_named
from intervalns.operations.tensors import Framework, Tensor
from intervalns.readers.python.containers import known_slice
from intervalns.readers.python.operators import listed
from intervalns.readers.python.state import Call, State, depends_on_matrix
from intervalns.readers.python.switches import DEVICES, require_known, site
from intervalns.readers.python.values import (
    Imported,
    Inexact,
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
    is_open = name in ("requires_grad", "grad")
    return unknown(at, f"asks for {name}") if is_open else Method(owner, name)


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


def each_matrix(state: State, function: Value, batch: Value, at: Place) -> Value:
    """`vmap`. Follow the function on one matrix, and then give each result the batch's axis."""
    if not isinstance(batch, Tensor) or not batch.shape:
        return state.apply(Call(function, [batch], {}, at))
    size, where = batch.shape[0], site(state, batch.framework, at)
    one = nodes.argument(batch.shape[1:], batch.dtype, at)
    result = state.apply(Call(function, [where.made(one)], {}, at))
    if not isinstance(result, Tensor):
        raise Inexact(result)
    batched = {one: batch.read()}

    def aligned(operand: Node, rank: int) -> Node:
        if operand not in batched:
            return operand
        padding = (1,) * (rank - len(operand.shape))
        return nodes.reshape(batched[operand], (size, *padding, *operand.shape), operand.place)

    for node in nodes.ancestors(result.read()):
        if any(operand in batched for operand in node.operands):
            operands = tuple(aligned(operand, len(node.shape)) for operand in node.operands)
            batched[node] = replace(node, operands=operands, shape=(size, *node.shape))
    if result.read() not in batched:
        raise Inexact
    return where.made(batched[result.read()])

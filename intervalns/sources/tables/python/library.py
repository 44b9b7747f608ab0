"""The built-in and library functions whose results are followed."""

import ast
from fractions import Fraction

from intervalns.sources.tables.python.operators import (
    DTYPES,
    array,
    is_array,
    limited,
    listed,
)
from intervalns.sources.tables.python.unknowns import Imported, Inexact
from intervalns.sources.tables.values import Budget, Fields, Items, Value, is_number, literal

_ARRAYS = {
    "numpy.array": "float64",
    "numpy.asarray": "float64",
    "jax.numpy.array": "float32",
    "jax.numpy.asarray": "float32",
    "torch.tensor": "float32",
    "torch.as_tensor": "float32",
    "torch.Tensor": "float32",
}
USUAL_IMPORTS = {
    "np": "numpy",
    "jnp": "jax.numpy",
    "array": "numpy.array",
    "tensor": "torch.tensor",
}
"""What these names mean in a snippet that leaves out its imports."""


def function(
    name: str, args: list[Value], keywords: Fields, node: ast.Call, budget: Budget
) -> Value:
    """The result of a call, by the function's full name."""
    if name in _ARRAYS and len(args) in (1, 2) and keywords.keys() <= {"dtype", "device"}:
        listed(args[0], budget)  # a lone number would forget that it can be changed in place
        dtype = keywords.get("dtype", args[1] if len(args) > 1 else None)
        if is_array(args[0]):
            return array(args[0], _dtype(dtype, args[0].dtype), args[0].birth, budget)
        return array(args[0], _dtype(dtype, _ARRAYS[name]), node, budget)
    if name == "dataclasses.field" and (given := keywords.keys() & {"default", "default_factory"}):
        return keywords[min(given)]
    if name == "dict" and not args:
        return keywords
    if keywords.keys() - {"strict"}:
        raise Inexact
    match name, args:
        case "list", [items]:
            return Items(listed(items, budget), node)
        case "tuple", [items]:
            return tuple(listed(items, budget))
        case "reversed", [items]:
            return tuple(listed(items, budget)[::-1])
        case "enumerate", [items]:
            return tuple(enumerate(listed(items, budget)))
        case "zip", _:
            return tuple(zip(*(listed(items, budget) for items in args), strict=False))
        case "itertools.chain", _:
            return tuple(item for items in args for item in listed(items, budget))
        case "itertools.repeat", [item, int(times)]:
            limited(times, budget)
            return (item,) * max(times, 0)
        case "len", [items]:
            return len(listed(items, budget))
        case "range", [int()] | [int(), int()] | [int(), int(), int()] if (
            0 not in args[2:] and max(map(abs, args)) < 2**60
        ):
            return range(*args)
        case "min" | "max", [_, _, *_] if all(map(is_number, args)):
            return min(args) if name == "min" else max(args)
        case "float" | "fractions.Fraction" | "decimal.Decimal", [str(digits)]:
            return literal(digits, node.lineno, budget)
        case "float" | "fractions.Fraction", [number] if is_number(number):
            return Fraction(number)
        case "fractions.Fraction", [int(top), int(bottom)] if bottom:
            return Fraction(top, bottom)
    raise Inexact


def method(
    owner: Value, name: str, args: list[Value], keywords: Fields, node: ast.Call, budget: Budget
) -> Value:
    """The result of a method of a list or an array."""
    if not isinstance(owner, Items) or keywords:
        raise Inexact
    match name, args:
        case "copy", [] if not owner.dtype:
            return Items(listed(owner, budget), node)
        case "copy" | "clone" | "cpu" | "cuda" | "detach", [] if owner.dtype:
            return owner
        case _, [] if name in DTYPES and owner.dtype:
            return array(owner, name, owner.birth, budget)
        case "to" | "astype", [dtype] if owner.dtype:
            return array(owner, _dtype(dtype, owner.dtype), owner.birth, budget)
    raise Inexact


def _dtype(value: Value, default: str) -> str:
    if value is None:
        return default
    name = value.name if isinstance(value, Imported) else value if isinstance(value, str) else ""
    name = "float64" if name == "float" else name.rpartition(".")[2]
    if name not in DTYPES:
        raise Inexact("converts it to a dtype that may change its digits")
    return name

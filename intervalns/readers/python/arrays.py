"""From a call, an operator or an attribute to the array operation that it spells."""

import ast
import re
from collections.abc import Iterable
from fractions import Fraction
from math import prod

from intervalns.graph.nodes import Entrywise, Refuses
from intervalns.readers.python import library
from intervalns.readers.python.arithmetic import Arithmetic
from intervalns.readers.python.memory import Memory
from intervalns.readers.python.objects import List, Method
from intervalns.readers.python.spellings import Spellings
from intervalns.readers.python.tensors import (
    DTYPES,
    FRAMEWORKS,
    Constants,
    Diagonal,
    Framework,
    Tensor,
)
from intervalns.readers.python.unknowns import Inexact, imported
from intervalns.readers.tables.values import Unknown, Value

Array = Tensor | Constants | Diagonal

_SYNONYMS = {
    "asarray": "as_tensor convert_to_tensor constant",
    "clone": "array tensor Tensor copy",
    "to": "type type_as",
    "astype": "cast convert_element_type",
    "detach": "conj conjugate real cpu cuda stop_gradient resolve_conj",
    "eye": "identity",
    "size": "shape",
    "dim": "ndim ndimension",
    "matrix_transpose": "t adjoint",
    "is_complex": "iscomplexobj",
    "reshape": "view",
    "unsqueeze": "expand_dims",
    "expand": "broadcast_to",
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide true_divide",
    "clamp": "clip clamp_min",
    "neg": "negative",
    "abs": "absolute",
    "pow": "power",
    "mm": "dot",
    "sum": "reduce_sum",
    "vector_norm": "frobenius_norm",
}
_NAMES = {name: name for name in set(dir(Spellings)) - set(dir(Arithmetic)) if name[0] != "_"}
_NAMES |= {other: name for name, others in _SYNONYMS.items() for other in others.split()}
_KEYWORDS = {
    "axis": "dim", "axes": "dim", "perm": "dim", "keepdims": "keepdim", "ord": "p",
    "a_min": "min", "a_max": "max", "input": "x", "batch1": "p", "batch2": "q",
}  # fmt: skip
_PLACEMENT = {"device", "non_blocking", "requires_grad", "memory_format", "stream"}
_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
}
BUILTINS = {"float": "detach", "max": "maximum", "math.sqrt": "sqrt"}
_FACTORS = "mat1", "mat2", "p", "q"
_SHIFTS: dict[str, Entrywise] = {"add": "add", "sub": "subtract"}
_FINFO = {"bf16": (7, 126), "fp16": (10, 14), "fp32": (23, 126), "fp64": (52, 1022)}


def framework_of(name: str) -> Framework | None:
    """Of a function, by its full name."""
    return FRAMEWORKS.get(name.partition(".")[0])


def function(
    name: str, args: list[Value], keywords: dict[str, Value], memory: Memory, line: int
) -> Value:
    """A call of a framework's function, by its full name."""
    framework, short = framework_of(name), name.rpartition(".")[2]
    assert framework
    if short == "with_sharding_constraint" and args:
        return args[0]
    if name == "torch.device":
        return imported("device", line)
    if short == "finfo" and len(args) == 1:
        bits, least = _FINFO[Arithmetic(memory, framework, line).dtype(args[0])]
        return memory.new_record({"eps": Fraction(1, 2**bits), "tiny": Fraction(1, 2**least)}, line)
    if short in DTYPES and len(args) == 1 and framework != "torch":
        short, args = "astype", [args[0], short]
    if name in ("torch.norm", "tensorflow.norm") and keywords.get("axis") is None:
        short = "vector_norm"
    if name == "tensorflow.identity":
        short = "clone"
    return _apply(Spellings(memory, framework, line), short, args, keywords)


def builtin(name: str, args: list[Value], memory: Memory, line: int) -> Value:
    """Python's `float`, `max` or `math.sqrt`, of arrays of one number."""
    spellings = Spellings(memory, _framework(args) or "numpy", line)
    numbers = [spellings.item(x) if isinstance(x, Tensor) else x for x in args]
    if not any(isinstance(number, Tensor) for number in numbers):
        return library.function(name, numbers, {}, memory, line)
    return _apply(spellings, BUILTINS[name], numbers, {})


def packing(name: str, args: list[Value], memory: Memory, line: int) -> Value:
    """einops' `pack([x], "* i j")`, which makes one batch of matrices, and its `unpack`."""
    if not args or not re.fullmatch(r"\* +\w+ +\w+", str(args[-1])):
        raise Inexact
    match name, args[:-1]:
        case "einops.pack", [List(value=(Tensor() as x,))]:
            batch = Spellings(memory, x.framework, line).reshape(x, -1, *x.shape[-2:])
            return batch, (x.shape[:-2],)
        case "einops.unpack", [Tensor() as x, (tuple(sizes),)]:
            return (Spellings(memory, x.framework, line).reshape(x, *sizes, *x.shape[-2:]),)
    raise Inexact


def method(
    owner: Array,
    name: str,
    args: list[Value],
    keywords: dict[str, Value],
    memory: Memory,
    line: int,
) -> Value:
    matrix = owner.matrix if isinstance(owner, Diagonal) else owner
    spellings = Spellings(memory, matrix.framework, line)
    if name in DTYPES and not args:
        return spellings.converted(owner, DTYPES[name], copy=False)
    if name == "t" and len(matrix.shape) > 2:
        raise Refuses(f"line {line} takes only arrays of rank 2")
    if not name.endswith("_"):
        return _apply(
            spellings, "vector_norm" if name == "norm" else name, [owner, *args], keywords
        )
    if isinstance(owner, Diagonal):
        if name[:-1] not in _SHIFTS or len(args) != 1 or keywords:
            raise Inexact
        return spellings.shift(owner, _SHIFTS[name[:-1]], args[0])
    if name == "copy_" and len(args) == 1:
        return spellings.overwrite(owner, args[0])
    return _apply(spellings, name[:-1], [owner, *args], keywords | {"out": owner})


def _apply(spellings: Spellings, name: str, args: list[Value], keywords: dict[str, Value]) -> Value:
    if name not in _NAMES:
        raise Inexact
    named = {_KEYWORDS.get(k, k): v for k, v in keywords.items() if k not in _PLACEMENT}
    out = named.pop("out", None)
    try:
        result = getattr(spellings, _NAMES[name])(*args, **named)
    except TypeError:  # an argument that is not followed
        raise Inexact from None
    if not isinstance(out, Tensor) or not isinstance(result, Tensor):
        return result if out is None else spellings.overwrite(out, result)
    if result.shape != out.shape or result.memory is out.memory:
        raise Inexact("changes the shape of an array in place")
    factors = [*args, *(named[key] for key in _FACTORS if key in named)][-2:]
    shared = any(isinstance(factor, Tensor) and factor.memory is out.memory for factor in factors)
    if shared and spellings.torch and result.read().op in ("matmul", "addmm"):
        raise Inexact("writes a product over one of its factors, which torch leaves undefined")
    return spellings.overwrite(out, result)


def operate(op: ast.AST, left: Value, right: Value, memory: Memory, line: int) -> Value:
    framework = _framework([left, right])
    if type(op) not in _OPERATORS or not framework:
        raise Inexact
    return _apply(Spellings(memory, framework, line), _OPERATORS[type(op)], [left, right], {})


def operate_in_place(op: ast.AST, left: Array, right: Value, memory: Memory, line: int) -> Value:
    """`left += right`, which in JAX and Keras makes a new array, as it does of a numpy scalar."""
    framework = _framework([left])
    scalar = isinstance(left, Tensor) and (
        left.is_float or (framework == "numpy" and not left.shape)
    )
    if framework in ("jax", "keras") or scalar:
        return operate(op, left, right, memory, line)
    return method(left, f"{_OPERATORS.get(type(op))}_", [right], {}, memory, line)


def _framework(values: Iterable[Value]) -> Framework | None:
    arrays = [v.matrix if isinstance(v, Diagonal) else v for v in values if isinstance(v, Array)]
    frameworks = sorted((array.framework for array in arrays), key="numpy".__eq__)
    return frameworks[0] if frameworks else None


def attribute(owner: Tensor | Constants, name: str, memory: Memory, line: int) -> Value:
    spellings = Spellings(memory, owner.framework, line)
    match name:
        case "shape":
            return owner.shape
        case "ndim":
            return len(owner.shape)
        case "size" if owner.framework != "torch":
            return prod(owner.shape)
        case "dtype":
            spelled = next(key for key, dtype in DTYPES.items() if dtype == owner.dtype)
            return imported(f"{owner.framework}.{spelled}", line)
        case "device":
            return imported("device", line)
        case "data" | "real":
            return owner
        case "T" | "H":
            return spellings.permute(owner)
        case "mT" | "mH":
            return spellings.flipped(owner)
        case "is_sparse":
            return False
        case "is_cuda" | "is_cpu" | "requires_grad" | "grad":
            return Unknown(line, f"asks for {name}")
    return Method(owner, name)


def index(owner: Tensor, key: Value, memory: Memory, line: int) -> Value:
    """An index that only adds axes, such as `[..., None, None]`."""
    keys, rest = key if isinstance(key, tuple) else (key,), list(owner.shape)
    shape = []
    for place, each in enumerate(keys):
        if each is None:
            shape.append(1)
        elif each == slice(None) and rest:
            shape.append(rest.pop(0))
        elif each is Ellipsis:
            kept = len(rest) - sum(later is not None for later in keys[place + 1 :])
            shape, rest = shape + rest[:kept], rest[kept:]
        else:
            raise Inexact("takes a part of an array")
    return Spellings(memory, owner.framework, line).reshape(owner, (*shape, *rest))

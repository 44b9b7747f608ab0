"""The functions of Python and its standard library whose results are followed."""

import ast
import math
import re
from fractions import Fraction
from functools import reduce

from intervalns.model.doubts import Place
from intervalns.operations.tensors import Scalar, Tensor
from intervalns.readers.python.memory import Memory
from intervalns.readers.python.operators import arithmetic, as_key, entries, listed, plain, truth
from intervalns.readers.python.values import (
    Class,
    Default,
    Dict,
    Endless,
    Function,
    Inexact,
    Instance,
    Keywords,
    List,
    Partial,
    Stream,
    Unknown,
    Value,
    imported,
    name_of,
    uncounted,
)
from intervalns.readers.tables.budget import NO_EXACT_VALUE, literal

COUNTS = re.compile(r"(?i)(?:steps?|iters?|iterations?|rounds)\b")
"""Found in the name of something that counts steps."""

_TYPES: dict[str, type | tuple[type, ...]] = {
    "bool": bool, "int": int, "float": Fraction, "Real": (int, Fraction), "Number": (int, Fraction),
    "str": str, "bytes": bytes, "tuple": tuple, "list": List, "dict": Dict, "Mapping": Dict,
    "Sequence": (tuple, List, str, range), "Tensor": Tensor,
    "ndarray": Tensor, "Array": Tensor, "array": Tensor,
    "DTensor": (),
}  # fmt: skip


def function(name: str, args: list[Value], keywords: Keywords, memory: Memory, at: Place) -> Value:
    """The result of a call, by the function's full name."""
    if name == "dict" and len(args) < 2:
        given = (entries(args[0]) if args else {}).items()
        return memory.new_dict(dict([*given, *keywords.items()]), at)
    if name == "enumerate" and "start" in keywords:
        args = [*args, keywords["start"]]
    elif keywords.keys() - {"strict"}:
        raise Inexact
    match name, args:
        case "list", [] | [_]:
            return memory.new_list(listed(args[0], memory) if args else (), at)
        case "len", [items]:
            return len(items if isinstance(items, str) else listed(items, memory))
        case "all" | "any", [items]:
            return (all if name == "all" else any)(map(truth, listed(items, memory)))
        case "next", [Stream() as items] if first := listed(items, memory, 1):
            return first[0]
        case "id", [Tensor() as array]:
            return as_key(array)
        case "bool", [value]:
            return truth(value)
        case "callable", [value] if not isinstance(value, Unknown | Instance):
            return isinstance(value, Function | Partial | Class)
        case "isinstance", [value, kinds] if not isinstance(value, Unknown):
            return _is_instance(value, kinds)
        case "typing.cast", [_, value]:
            return value
        case "os.environ.get" | "os.getenv", [str(key), int() | str() as default] if COUNTS.search(
            key
        ) and re.fullmatch("[0-9]{1,9}", str(default)[:10]):
            return Default(int(default), at)
        case "float", ["inf"]:
            return imported("math.inf", at)
        case "float" | "fractions.Fraction" | "decimal.Decimal", [str(digits)]:
            if (number := literal(digits, memory.budget)) is None:
                raise Inexact(cause=NO_EXACT_VALUE)
            return number
        case "set" | "frozenset", [items]:
            every = listed(items, memory)
            if len(members := [each for each in every if isinstance(each, int)]) == len(every):
                return frozenset(members)
    if name.startswith("itertools.") or name in _SEQUENCES:
        items = _sequence(name.removeprefix("itertools."), args, memory)
        runs_dry = isinstance(items, tuple) and name not in ("tuple", "tqdm.tqdm")
        return memory.new_stream(listed(items, memory), at) if runs_dry else items
    if name in _NUMERIC:
        return _numeric(name.rpartition(".")[2], args, memory)
    raise Inexact


_SEQUENCES = {"tuple", "iter", "reversed", "enumerate", "zip", "range", "tqdm.tqdm", "tqdm.trange"}
_NUMERIC = {
    "min", "max", "sum", "abs", "int", "float", "pow", "fractions.Fraction",
    "math.sqrt", "math.pow", "math.prod", "math.ceil", "math.floor", "numpy.prod",
}  # fmt: skip


def _sequence(name: str, args: list[Value], memory: Memory) -> Value:
    match name, args:
        case "tqdm.tqdm", [items]:
            return items
        case "tuple" | "iter", [items]:
            return listed(items, memory)
        case "reversed", [items]:
            return listed(items, memory)[::-1]
        case "enumerate", [items]:
            return tuple(enumerate(listed(items, memory)))
        case "enumerate", [items, int(start)]:
            return tuple(enumerate(listed(items, memory), start))
        case "zip", _:
            before = memory.now
            finite = [listed(items, memory) for items in args if not isinstance(items, Endless)]
            memory.go_to(before)  # counting the items takes none from an iterator
            length = min(map(len, finite), default=None)
            return tuple(zip(*(listed(items, memory, length) for items in args), strict=True))
        case "range" | "tqdm.trange", [_, *_] if len(args) < 4:
            if 0 not in args[2:]:
                return range(*map(_count, args))
        case "chain", [*finite, Endless(first, repeated)]:
            return Endless(listed(_sequence("chain", finite, memory), memory) + first, repeated)
        case "chain", _:
            return tuple(item for items in args for item in listed(items, memory))
        case "cycle", [items]:
            return Endless((), listed(items, memory))
        case "repeat", [item]:
            return Endless((), (item,))
        case "repeat" | "islice", [items, count]:
            return listed(
                Endless((), (items,)) if name == "repeat" else items, memory, max(_count(count), 0)
            )
    raise Inexact


def _count(value: Value) -> int:
    if not isinstance(value, int) or abs(value) > 2**60:
        raise uncounted(value)
    return value


def _numeric(name: str, args: list[Value], memory: Memory) -> Value:
    if name in ("min", "max", "sum", "prod") and len(args) == 1:
        args = list(listed(args[0], memory))
    numbers = [number for number in map(plain, args) if isinstance(number, Scalar)]
    if len(numbers) < len(args):
        raise Inexact(next((arg for arg in args if isinstance(arg, Unknown)), None))
    match name, numbers:
        case "min" | "max", [_, *_]:
            return min(numbers) if name == "min" else max(numbers)
        case "sum" | "prod", _:
            op, start = (ast.Add, 0) if name == "sum" else (ast.Mult, 1)
            return reduce(lambda a, b: arithmetic(op, a, b, memory.budget), [start, *numbers])
        case "abs", [number]:
            return max(number, -number)
        case "int" | "ceil" | "floor", [int(number)]:
            return number if isinstance(number, Default) else int(number)
        case "int" | "ceil" | "floor", [number] if number.denominator > 1:  # far from a jump
            return int(getattr(math, name, math.trunc)(number))
        case "float" | "Fraction", [number]:
            return Fraction(number)
        case "Fraction", [int(top), int(bottom)] if bottom:
            return Fraction(top, bottom)
        case "sqrt", [number]:
            return arithmetic(ast.Pow, number, Fraction(1, 2), memory.budget)
        case "pow", [number, exponent]:
            return arithmetic(ast.Pow, number, exponent, memory.budget)
    raise Inexact


def _is_instance(value: Value, kind: Value) -> bool:
    if isinstance(kind, tuple):
        return any(_is_instance(value, each) for each in kind)
    if isinstance(kind, Class):
        return isinstance(value, Instance) and kind in value.of.lineage()
    name = name_of(kind).rpartition(".")[2]
    if name not in _TYPES or isinstance(value, Instance):
        raise Inexact
    return isinstance(value, _TYPES[name])

"""The functions of Python and its standard library whose results are followed."""

import ast
import math
import re
from fractions import Fraction
from functools import reduce

from intervalns.readers.python.memory import Memory
from intervalns.readers.python.objects import (
    Class,
    Default,
    Dict,
    Endless,
    Function,
    Instance,
    List,
    Partial,
)
from intervalns.readers.python.operators import (
    Number,
    arithmetic,
    entries,
    listed,
    plain,
    truth,
)
from intervalns.readers.python.tensors import Constants, Tensor
from intervalns.readers.python.unknowns import Inexact, imported, name_of, uncounted
from intervalns.readers.tables.values import Budget, Unknown, Value, literal

USUAL_IMPORTS = {
    "np": "numpy",
    "jnp": "jax.numpy",
    "mx": "mlx.core",
    "F": "torch.nn.functional",
    "array": "numpy.array",
    "tensor": "torch.tensor",
    "partial": "functools.partial",
}
"""What these names mean in a snippet that leaves out its imports."""

COUNTS = re.compile(r"(?i)(?:steps?|iters?|iterations?|rounds)\b")
"""Found in the name of something that counts steps."""

_TYPES: dict[str, type | tuple[type, ...]] = {
    "bool": bool, "int": int, "float": Fraction, "Real": (int, Fraction), "Number": (int, Fraction),
    "str": str, "bytes": bytes, "tuple": tuple, "list": List, "dict": Dict, "Mapping": Dict,
    "Sequence": (tuple, List, str, range), "Tensor": (Tensor, Constants),
    "ndarray": (Tensor, Constants), "Array": (Tensor, Constants), "array": (Tensor, Constants),
    "DTensor": (),
}  # fmt: skip


def function(
    name: str, args: list[Value], keywords: dict[str, Value], memory: Memory, line: int
) -> Value:
    """The result of a call, by the function's full name."""
    budget = memory.budget
    if name == "dict" and len(args) < 2:
        return memory.new_dict((entries(args[0]) if args else {}) | keywords, line)
    if name == "functools.partial" and args:
        return Partial(args[0], tuple(args[1:]), keywords)
    if name == "enumerate" and "start" in keywords:
        args = [*args, keywords["start"]]
    elif keywords.keys() - {"strict"}:
        raise Inexact
    match name, args:
        case "list", [] | [_]:
            return memory.new_list(listed(args[0], budget) if args else (), line)
        case "len", [Tensor(shape=(length, *_)) | Constants(shape=(length, *_))]:
            return length
        case "len", [items]:
            return len(items if isinstance(items, str) else listed(items, budget))
        case "all" | "any", [items]:
            return (all if name == "all" else any)(map(truth, listed(items, budget)))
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
            return Default(int(default), line)
        case "float", ["inf"]:
            return imported("math.inf", line)
        case "float" | "fractions.Fraction" | "decimal.Decimal", [str(digits)]:
            return literal(digits, line, budget)
    if name.startswith("itertools.") or name in _SEQUENCES:
        return _sequence(name.removeprefix("itertools."), args, budget)
    if name in _NUMERIC:
        return _numeric(name.rpartition(".")[2], args, budget)
    raise Inexact


_SEQUENCES = {"tuple", "reversed", "enumerate", "zip", "range", "tqdm.tqdm", "tqdm.trange"}
_NUMERIC = {
    "min", "max", "sum", "abs", "int", "float", "pow", "fractions.Fraction",
    "math.sqrt", "math.pow", "math.prod", "math.ceil", "math.floor",
}  # fmt: skip


def _sequence(name: str, args: list[Value], budget: Budget) -> Value:
    match name, args:
        case "tqdm.tqdm", [items]:
            return items
        case "tuple", [items]:
            return listed(items, budget)
        case "reversed", [items]:
            return listed(items, budget)[::-1]
        case "enumerate", [items] | [items, int()]:
            return tuple(enumerate(listed(items, budget), *args[1:]))
        case "zip", _:
            finite = [listed(items, budget) for items in args if not isinstance(items, Endless)]
            length = min(map(len, finite), default=None)
            return tuple(zip(*(listed(items, budget, length) for items in args), strict=True))
        case "range" | "tqdm.trange", [_, *_] if len(args) < 4:
            for bound in args:
                if not isinstance(bound, int) or abs(bound) > 2**60:
                    raise uncounted(bound)
            if 0 not in args[2:]:
                return range(*args)
        case "chain", [*finite, Endless(first, repeated)]:
            return Endless(_sequence("chain", finite, budget) + first, repeated)
        case "chain", _:
            return tuple(item for items in args for item in listed(items, budget))
        case "cycle", [items]:
            return Endless((), listed(items, budget))
        case "repeat", [item]:
            return Endless((), (item,))
        case "repeat" | "islice", [items, count]:
            if not isinstance(count, int):
                raise uncounted(count)
            return listed(
                Endless((), (items,)) if name == "repeat" else items, budget, max(count, 0)
            )
    raise Inexact


def _numeric(name: str, args: list[Value], budget: Budget) -> Value:
    if name in ("min", "max", "sum", "prod") and len(args) == 1:
        args = list(listed(args[0], budget))
    numbers = [plain(arg) for arg in args]
    if not all(isinstance(number, Number) for number in numbers):
        raise Inexact(*[number for number in numbers if isinstance(number, Unknown)])
    match name, numbers:
        case "min" | "max", [_, *_]:
            return min(numbers) if name == "min" else max(numbers)
        case "sum" | "prod", _:
            op, start = (ast.Add, 0) if name == "sum" else (ast.Mult, 1)
            return reduce(lambda a, b: arithmetic(op, a, b, budget), numbers, start)
        case "abs", [number]:
            return abs(number)
        case "int" | "ceil" | "floor", [int(number)]:
            return number if isinstance(number, Default) else int(number)
        case "int" | "ceil" | "floor", [number] if number.denominator > 1:  # far from a jump
            return getattr(math, name, math.trunc)(number)
        case "float" | "Fraction", [number]:
            return Fraction(number)
        case "Fraction", [int(top), int(bottom)] if bottom:
            return Fraction(top, bottom)
        case "sqrt", [number]:
            return arithmetic(ast.Pow, number, Fraction(1, 2), budget)
        case "pow", [number, exponent]:
            return arithmetic(ast.Pow, number, exponent, budget)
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

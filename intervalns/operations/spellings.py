"""How a framework's table is written, and how the arguments of a call reach a rule.

A line of a table has a rule, its spellings, and their parameters:

    spell(reductions.total, "numpy.sum .sum", "X, axis, dtype, *, keepdims")

A spelling is a function's full name, `.method`, `attribute`, an operator such as `+=` or `[]`,
or a built-in function such as `len()`. A parameter in capitals is given by position only, and `_`
changes no number. A call with any other argument is not followed. The rule's annotations say what
each argument must be, and `object` takes any.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from types import EllipsisType
from typing import NamedTuple, TypeAlias

from intervalns.graph import nodes
from intervalns.graph.constants import constant
from intervalns.graph.nodes import Dtype, Shape
from intervalns.model.doubts import Doubt, Unreadable, unreadable
from intervalns.operations.tensors import DTYPE_NAMES, Scalar, Site, Tensor, Term


@dataclass(frozen=True)
class Name:
    """Something that is known by its full name alone: `torch.bfloat16`, `math.inf`, `device`."""

    text: str


Operand: TypeAlias = Term | str | Name | Doubt | slice | EllipsisType | tuple["Operand", ...] | None
"""An argument. A `Doubt` stands for one that is not known."""
Result: TypeAlias = "Term | Name | tuple[Result, ...] | list[Result] | dict[str, Result]"

DEVICE = Name("device")
_DTYPES: dict[str, Dtype] = {
    **{name: dtype for dtype, name in DTYPE_NAMES.items()},
    "half": "fp16",
    "torch.float": "fp32",
    "double": "fp64",
    "float": "fp64",
}
_ROLES = {
    "X": "x", "input": "x", "Y": "y", "other": "y", "src": "y", "end": "y", "min": "y",
    "a_min": "y", "x_min": "y", "P": "p", "mat1": "p", "batch1": "p", "Q": "q", "mat2": "q",
    "batch2": "q", "dim": "axes", "axis": "axes", "dims": "axes", "perm": "axes",
    "permutation": "axes", "dimensions": "axes", "keepdim": "keep", "keepdims": "keep",
    "p": "order", "ord": "order", "a_max": "max", "x_max": "max", "new_dtype": "dtype",
    "preferred_element_type": "dtype", "size": "shape", "new_sizes": "shape", "y": "exponent",
    "dim1": "first", "dim0": "second", "dim2": "second", "axis1": "first", "axis2": "second",
}  # fmt: skip
"""The frameworks' words for the rules' parameters. Any other is the rule's own, in lower case."""
PLACEMENT = {"device", "non_blocking", "requires_grad", "memory_format", "layout", "pin_memory"}
"""Keywords that any call may have, and that change no number."""


class Spelling(NamedTuple):
    """`rest` takes any further arguments by position. `fixed` are those that the name implies."""

    name: str
    rule: Callable[..., Result]
    positional: tuple[str, ...]
    rest: str | None
    keyword_only: tuple[str, ...]
    fixed: Mapping[str, object]

    @property
    def in_place(self) -> bool:
        return self.name.endswith(("_", "=")) and self.name != "[]="

    def arguments(
        self, at: Site, args: Sequence[Operand], keywords: Mapping[str, Operand]
    ) -> dict[str, object]:
        """The rule's arguments, and any `out`."""
        given = dict(zip(self.positional, args, strict=False))
        if len(extra := tuple(args[len(given) :])) > 0:
            if self.rest is None:
                raise self.not_followed(at)
            given[self.rest] = extra[0] if len(extra) == 1 else extra
        for key in keywords.keys() - PLACEMENT:
            if key in given or key not in (*self.positional, self.rest, *self.keyword_only):
                raise self.not_followed(at)
            given[key] = keywords[key]
        given.pop("_", None)
        kinds = {"out": Tensor | None, **self.rule.__annotations__}
        read = {role(key): _read(at, kinds[role(key)], value) for key, value in given.items()}
        code = self.rule.__code__
        needed = code.co_varnames[1 : code.co_argcount - len(self.rule.__defaults__ or ())]
        if any(each not in read and each not in self.fixed for each in needed):
            raise self.not_followed(at)
        return {**self.fixed, **read}

    def not_followed(self, at: Site) -> Unreadable:
        return at.doubt(f"uses {self.name.removeprefix('.')} in a form that is not followed")


def role(parameter: str) -> str:
    return _ROLES.get(parameter, parameter.lower())


def spell(
    rule: Callable[..., Result], names: str, parameters: str, **fixed: object
) -> Iterator[Spelling]:
    """One line of a table. `numpy.{sum,mean}` is short for both."""
    before, _, after = parameters.replace(" ", "").partition("*")
    positional = tuple(filter(None, before.split(",")))
    rest, *keyword_only = after.split(",")
    for word in names.split():
        prefix, _, endings = word.removesuffix("}").rpartition("{")
        for name in (prefix + ending for ending in endings.split(",")):
            yield Spelling(
                name, rule, positional, rest or None, tuple(filter(None, keyword_only)), fixed
            )


def table(*lines: Iterator[Spelling]) -> dict[str, Spelling]:
    return {spelling.name: spelling for line in lines for spelling in line}


def dtype_named(value: object) -> Dtype | None:
    """The floating dtype that a value names, such as `torch.bfloat16` or `"float32"`."""
    name = value.text if isinstance(value, Name) else value if isinstance(value, str) else ""
    return _DTYPES.get(name) or _DTYPES.get(name.rpartition(".")[2])


def _read(at: Site, kind: object, value: Operand) -> object:
    if isinstance(value, Doubt):
        raise Unreadable(value)
    if value is None and kind in _OPTIONAL:
        return None
    return _READERS[_OPTIONAL.get(kind, kind)](at, value)


def term(at: Site, value: object) -> Term:
    """A number, or an array as this framework takes it."""
    if isinstance(value, Scalar):
        return value
    if not isinstance(value, Tensor):
        raise _unexpected(at, value, "an array or a number")
    theirs, ours = value.framework.name, at.framework
    if theirs in (ours.name, "Python"):
        return value
    takes_it = ours.numpy_operands == "arrays" or (
        ours.numpy_operands == "numbers" and not value.shape
    )
    if theirs != "numpy" or not takes_it:
        raise unreadable("framework", at.place, f"gives {ours.name} an array of {theirs}")
    if ours.numpy_operands == "arrays":
        dtype = value.dtype if value.dtype != "fp64" else at.usual_dtype
        return at.made(nodes.cast(value.read(), dtype, at.place))
    return replace(value, weak=True)


def tensor(at: Site, value: object) -> Tensor:
    if not isinstance(array := term(at, value), Tensor):
        raise _unexpected(at, value, "an array")
    return array


def scalar(at: Site, value: object) -> Scalar:
    array = term(at, value)
    return constant(array.read()) if isinstance(array, Tensor) else array


def integer(at: Site, value: object) -> int:
    if not isinstance(value, int) or abs(value) > 2**40:
        raise _unexpected(at, value, "a whole number")
    return value


def integers(at: Site, value: object) -> Shape:
    return tuple(integer(at, each) for each in (value if type(value) is tuple else [value]))


def dtype(at: Site, value: object) -> Dtype:
    if (named := dtype_named(value)) is None:
        raise _unexpected(at, value, "a floating dtype")
    if named not in (*at.framework.dtypes, at.default_dtype):
        name = DTYPE_NAMES[named]
        raise at.doubt(f"asks for {name}, which {at.framework.name} lacks unless it is set up to")
    return named


def _unexpected(at: Site, value: object, wanted: str) -> Unreadable:
    if isinstance(value, Doubt):
        return Unreadable(value)
    return at.doubt(f"has an argument that is not {wanted}")


_READERS: dict[object, Callable[[Site, Operand], object]] = {
    Tensor: tensor,
    Term: term,
    Scalar: scalar,
    Fraction: lambda at, value: Fraction(scalar(at, value)),
    int: integer,
    bool: lambda at, value: bool(integer(at, value)),
    Shape: integers,
    Dtype: dtype,
    object: lambda at, value: value,
}
_OPTIONAL: dict[object, object] = {
    Tensor | None: Tensor,
    Term | None: Term,
    int | None: int,
    Shape | None: Shape,
    Dtype | None: Dtype,
}

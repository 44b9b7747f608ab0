"""Rows of coefficients from what a caller passes: text, sequences, arrays or tensors."""

from collections.abc import Iterable, Mapping, Set
from fractions import Fraction
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

from intervalns.model.errors import InputError
from intervalns.model.exact import exact
from intervalns.model.schedule import MAX_DEGREE, MAX_ROWS, Row

if TYPE_CHECKING:
    from intervalns.graph.nodes import Code


class Table(NamedTuple):
    """Rows as a source gives them, with its number of steps if it has one.

    `origin` tells people where they were read: the file and line, or the publisher. `norm` is
    the Frobenius norm to which the source says that each matrix is scaled.
    """

    rows: tuple[Row, ...]
    steps: int | None = None
    name: str = "custom"
    origin: str = ""
    norm: Fraction | None = None


class Found(NamedTuple):
    """What a source holds. `codes` has an iteration once for each way in which it can run.

    Beside those, a `table` is what is known without following them. They are `named` if
    the user chose them by a name.
    """

    table: Table | None
    codes: "tuple[Code, ...]" = ()
    named: bool = False


def read_rows(source: object) -> tuple[Row, ...]:
    """`"a,b,c;a,b,c"`, one row of numbers, or several rows."""
    if isinstance(source, str):
        lines = source.strip().removesuffix(";").split(";")
        table: list[Any] = [line.strip().strip("()[]").split(",") for line in lines]
    else:
        table = _listed(source, MAX_ROWS)
        if table and not is_sequence(table[0]):
            table = [table]
    return tuple(
        tuple([exact(c, "a coefficient") for c in _listed(row, MAX_DEGREE + 1)]) for row in table
    )


def is_sequence(value: object) -> TypeGuard[Iterable[Any]]:
    """Whether the value holds items in order, as a list, an array or a tensor does."""
    if type(value) in (list, tuple):
        return True
    ordered = isinstance(value, Iterable) and not isinstance(value, str | bytes | Set | Mapping)
    return ordered and getattr(value, "ndim", 1) > 0


def _listed(value: Any, most: int) -> list[Any]:
    """The items, up to one past the limit, which `Schedule` then refuses."""
    if not is_sequence(value):
        raise InputError(f"expected a row of coefficients, or rows, not {type(value).__name__}")
    return list(islice(value, most + 1))


def with_safety(row: Row, safety: Fraction, odd: bool = True) -> Row:
    """The coefficients of p(x / safety)."""
    what = "a coefficient divided by the safety factor"
    return tuple(exact(c / safety ** (2 * i + 1 if odd else i), what) for i, c in enumerate(row))

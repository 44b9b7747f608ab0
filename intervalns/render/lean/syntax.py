"""Numbers, polynomials and lists in Lean's syntax.

Each comes in two spellings: as the statement has it, and as data for the checker, whose value
is the first by definition.
"""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from math import isqrt
from textwrap import fill

from intervalns.model.exact import Interval, text
from intervalns.model.schedule import Row


def integer(value: int) -> str:
    """In full, which `str` refuses past 4,300 digits."""
    return str(Decimal(value))


def num(value: Fraction) -> str:
    """The `Num` for `text(value)`, ready to be an argument."""
    top, _, bottom = text(value).partition("/")
    top = f"({top})" if value < 0 else top
    return f"(.over {top} {bottom})" if bottom else top


def hint(value: Fraction) -> str:
    """A `Num` that the statement does not mention. Long binary fractions stay binary."""
    top, bottom = value.as_integer_ratio()
    if bottom.bit_count() == 1 and bottom.bit_length() > 32:
        return f"(.over ({top:#x}) (.pow 2 {bottom.bit_length() - 1}))"
    return num(value)


def argument(value: Fraction | int) -> str:
    """A number as the statement has it, ready to be an argument."""
    written = text(Fraction(value))
    return f"({written})" if value < 0 or "/" in written else written


def interval(ends: Interval) -> str:
    return f"⟨{num(ends[0])}, {num(ends[1])}⟩"


def listed(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def stacked(items: Iterable[str]) -> str:
    """A list with one item a line."""
    return "[\n  " + ",\n  ".join(items) + "]"


def paged(name: str, kind: str, items: Sequence[str]) -> list[str]:
    """The definitions of a `Pages`, in which the kernel finds an item quickly."""
    size = max(16, isqrt(len(items)))
    pages = {f"{name}Page{i // size}": items[i : i + size] for i in range(0, len(items), size)}
    return [
        *(f"noncomputable def {key} : List {kind} := {stacked(p)}" for key, p in pages.items()),
        wrapped(f"noncomputable def {name} : Pages {kind} := ⟨{size}, {listed(pages)}⟩"),
    ]


def wrapped(line: str) -> str:
    """A definition, continued on further lines if it is long."""
    tied = line.replace("by decide +kernel", "by~decide~+kernel")  # a tactic needs its columns
    lines = fill(tied, 100, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    return lines.replace("~", " ")


def _terms(row: Row, odd: bool) -> Iterator[tuple[Fraction, int]]:
    """Coefficients and powers. A last zero stays: the certificate's cells are for that degree."""
    for i, c in enumerate(row):
        if c or i == len(row) - 1:
            yield c, 2 * i + 1 if odd else i


def formula(row: Row, odd: bool) -> str:
    """`3.4445*t - 4.775*t^3 + 2.0315*t^5`."""

    def term(c: Fraction, power: int) -> str:
        return text(c) + {0: "", 1: "*t"}.get(power, f"*t^{power}")

    first, *rest = _terms(row, odd)
    return term(*first) + "".join(f" {'-' if c < 0 else '+'} {term(abs(c), n)}" for c, n in rest)


def row_data(row: Row, odd: bool) -> str:
    """The `Row` for `formula(row, odd)`."""
    (first, power), *rest = _terms(row, odd)
    later = (f" |>.{'sub' if c < 0 else 'add'} {num(abs(c))} {n}" for c, n in rest)
    return f"Row.term {num(first)} {power}" + "".join(later)

"""Which names and values look like coefficients, and the rows that a value holds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import takewhile

from intervalns.model.errors import InputError
from intervalns.model.exact import exact
from intervalns.model.schedule import Row
from intervalns.readers.rows import read_rows
from intervalns.readers.tables.budget import Budget, literal
from intervalns.readers.tables.data import Data, Fields, Unsettled, is_number

_TABLE = re.compile(
    r"(?i:coef(?:f?s|ficients)|(?<![a-z])ns[_-](?:coef|table|rows|schedule))"
    r"|^_?(?:MUON_)?(?:ROWS|TABLE|SCHEDULE|TRIPLE|PRESETS)$"
)
_TYPE_ALIAS = re.compile(r"_?[A-Z]+[a-z][A-Za-z]*")
_TERMS = (
    tuple("abcdefgh"),
    ("linear", "cubic", "quintic", "septic", "nonic"),
    ("alpha", "beta", "gamma"),
    ("c0", "c1", "c2", "c3", "c4"),
    ("c1", "c3", "c5", "c7", "c9"),
    ("x", "x^3", "x^5", "x^7", "x^9"),
)
_SPELLED = re.compile(r"[-+.0-9][-+./0-9eE]*+")
_REPEATS = re.compile("repeat|times|count|steps|iters|iterations")
_WORD = re.compile(r"([A-Za-z0-9^]+)")


def names_table(name: str) -> bool:
    """Whether a value of this name is meant as coefficients, whatever it looks like."""
    return bool(_TABLE.search(name)) and not _TYPE_ALIAS.fullmatch(name)


def term_names(names: Iterable[str]) -> Iterator[list[str]]:
    """Each set of names that spell the terms of a row, such as `NS_A`, `NS_B`, `NS_C`."""
    families: dict[tuple[str, str], dict[str, str]] = {}
    for name in names:
        parts = _WORD.split(name[:80])
        for i in range(1, len(parts), 2):
            before, after = "".join(parts[:i]), "".join(parts[i + 1 :])
            # `a` and `A` are different variables, and a kernel has both.
            case = "A" if len(parts[i]) == 1 and parts[i].isupper() else "a"
            families.setdefault((before + case, after), {})[parts[i].lower()] = name
    for words in families.values():
        if len(words) > 1:
            spelled = ([words[t] for t in takewhile(words.__contains__, ts)] for ts in _TERMS)
            longest = max(spelled, key=len)
            # Without a gamma, alpha and beta are the scalars of a product such as addmm.
            if len(longest) > 1 + (longest[:1] == [words.get("alpha")]):
                yield longest


def _number(value: Data, budget: Budget) -> Data:
    """The number that a string spells, as JSON files keep them; any other value as it is."""
    if isinstance(value, str) and _SPELLED.fullmatch(value):
        spelled = literal(value, budget)
        return value if spelled is None else spelled
    return value


def _terms(value: Data) -> Sequence[Data] | None:
    """The items of a sequence, or of a mapping such as `{a: ..., b: ..., c: ...}`."""
    if isinstance(value, Fields):
        return next(([value[name] for name in names] for names in term_names(value)), None)
    return value if isinstance(value, list | tuple) else None


def _looks_like_row(value: Data, budget: Budget) -> bool:
    terms = _terms(value) or ()
    row = [_number(term, budget) for term in terms[:5]]
    if len(row) < 2 or not all(is_number(c) or isinstance(c, Unsettled) for c in row):
        return False
    numbers = [c for c in row if is_number(c)]
    if len(numbers) < len(row):
        linear = type(row[0]) is Fraction and row[0] > 1 and len(row) == 3
        return linear or (type(row[1]) is Fraction and row[1] < 0)
    a, b, *higher = numbers
    if not 1 < a < 1000 or all(type(c) is int for c in row):
        return False  # betas, means, shapes and axes
    if b < 0:
        return bool(higher) or -3 < a + b < 3
    # A triple that lost its minus sign would, with the sign restored, keep 1 near the band.
    return len(higher) == 1 and a < 30 and b > higher[0] and -2.1 < a - b + higher[0] < 2.1


def looks_like_table(value: Data, budget: Budget) -> bool:
    """Whether the value is a row of a Newton-Schulz step, or a sequence that has one."""
    if not isinstance(value, list | tuple):
        return False
    budget.spend(1 + len(value))
    return any(_looks_like_row(row, budget) for row in (value, *value))


def rows_of(value: Data, line: int, budget: Budget) -> tuple[Row, ...] | Unsettled:
    """The rows that a value holds, or why it holds none that can be trusted."""
    if isinstance(value, Unsettled):
        return value
    try:
        if isinstance(value, str):
            budget.spend(len(value))
            table: Sequence[Data] = read_rows(re.sub(r"[)\]]\s*,\s*[(\[]", ";", value))
        elif isinstance(value, list | tuple) and value:
            table = value if any(_terms(item) is not None for item in value) else [value]
        else:
            return Unsettled(line, "holds no row of coefficients")
        rows = []
        for item in table:
            if isinstance(item, Unsettled):
                return item
            if (terms := _terms(item)) is None:
                return Unsettled(line, "has a row that is no row")
            if isinstance(item, Fields) and any(map(_REPEATS.search, item)):
                return Unsettled(line, "gives a row a count of its own: write out every step")
            budget.spend(1 + len(terms) // 2)
            terms = [_number(term, budget) for term in terms]
            if unknown := next((c for c in terms if isinstance(c, Unsettled)), None):
                return unknown
            row = [c if type(c) is Fraction else exact(c, "a coefficient") for c in terms]
            rows.append(tuple(row))
    except InputError as error:
        budget.spend(0)  # running out of work is the whole file's fault: raise it again
        return Unsettled(line, f"is not a table of numbers: {error}")
    if len(rows) == 1 and _runs_together(rows[0]):
        return Unsettled(line, "looks like several triples in one flat row: bracket each of them")
    return tuple(rows)


def _runs_together(row: Row) -> bool:
    signs = "".join("-" if c < 0 else "+" for c in row)
    return len(row) > 3 and signs == "+-+" * (len(row) // 3)

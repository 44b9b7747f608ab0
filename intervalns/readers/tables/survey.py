"""Everything in a file that may be a table or its number of steps."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

from intervalns.model.errors import InputError
from intervalns.model.exact import exact
from intervalns.readers.tables.budget import MAX_DEPTH, Budget
from intervalns.readers.tables.data import Data, Fields, Unsettled, is_number, within
from intervalns.readers.tables.shapes import looks_like_table, names_table, term_names

MAX_VAGUE_STEPS = 99
"""Above this, a count that is called only `steps` is taken to be the length of training."""

_COUNT = r"(?:(?:n|num)_?)?(?:steps|iters|iterations)"
_STEPS = re.compile(rf"(?:^|[_.])(?:ns|newton_?schulz|backend)_?{_COUNT}$")
_VAGUE_STEPS = re.compile(rf"(?:self\.|_|default_)?{_COUNT}")


@dataclass(frozen=True)
class Count:
    """A number of steps. A `firm` one is tied to its table; any other only stands near it.

    A `vague` one has a name, such as `steps`, that could also count something else.
    """

    value: Data
    line: int
    firm: bool
    vague: bool = False


@dataclass
class Entry:
    """A value that a user can name. A `candidate` is also considered when none is named."""

    name: str
    line: int
    value: Data
    candidate: bool
    counts: list[Count]
    norm: Fraction | None = None


class Survey:
    """The entries of a file, and the counts that stand beside no table."""

    def __init__(self, budget: Budget | None = None) -> None:
        self.budget = budget or Budget()
        self.entries: list[Entry] = []
        self._barren: set[int] = set()  # values, kept alive by the entries, that hold no table
        self.loose: list[Count] = []

    def add(
        self,
        name: str,
        line: int,
        value: Data,
        counts: Sequence[Count] = (),
        meant: bool = False,
        depth: int = 0,
    ) -> Entry:
        """Enter a value and what it contains. It is `meant` if its place calls it a table."""
        self.budget.spend(2 + len(name) // 50 + len(counts))
        if depth > MAX_DEPTH:
            raise InputError(f"line {line} is nested past the limit of {MAX_DEPTH} levels")
        entry = Entry(name, line, value, False, list(counts))
        self.entries.append(entry)
        near = [replace(count, firm=False) for count in counts if meant or not count.vague]
        if isinstance(value, Fields):
            self.add_fields(name, value, near, meant=meant, depth=depth + 1)
        elif isinstance(value, Unsettled):
            entry.candidate = not value.passed and (meant or self._holds_table(value))
        elif isinstance(value, str):
            entry.candidate = meant
        elif isinstance(value, list | tuple):
            if any(self._is_more_than_row(item) for item in value):
                for index, item in enumerate(value):
                    self.add(joined(name, str(index)), line, item, near, depth=depth + 1)
            else:
                entry.candidate = (meant and bool(value)) or looks_like_table(value, self.budget)
                entry.candidate = entry.candidate or self._holds_table(value)
        return entry

    def add_fields(
        self,
        prefix: str,
        fields: Fields,
        near: Sequence[Count] = (),
        *,
        firm: bool = True,
        meant: bool = False,
        depth: int = 0,
    ) -> list[Count]:
        """Enter each field with the counts beside it. Returns those if no table is beside them."""
        own = [count for key in fields if (count := _count(fields, key))]
        counts = [replace(count, firm=count.firm and firm) for count in own] or near
        self.budget.spend(2 * len(fields))
        entries = []
        for key, value in fields.items():
            name = joined(prefix, key)
            heads_document = name == "rows" and depth > 0  # a module's variables are at depth 0
            is_preset = meant and isinstance(value, Unsettled)
            is_table = names_table(key) or heads_document or is_preset
            if not _STEPS.search(_plain(key)):
                entries.append(self.add(name, fields.lines[key], value, counts, is_table, depth))
                entries[-1].norm = _norm(fields, key)
        for names in term_names(fields):
            if value := _spelled([fields[name] for name in names]):
                name, line = joined(prefix, ",".join(names)), fields.lines[names[0]]
                entries.append(self.add(name, line, value, counts, meant, depth))
        alone = not any(entry.candidate for entry in entries)
        return [replace(count, firm=False) for count in own if alone and not count.vague]

    def _is_more_than_row(self, item: Data) -> bool:
        """Whether an item makes its sequence a collection of tables or of settings."""
        self.budget.spend()
        if isinstance(item, Fields):
            self.budget.spend(len(item))
            return any(map(names_table, item)) or not any(term_names(item))
        if isinstance(item, list | tuple):
            self.budget.spend(len(item) // 4)
            return any(isinstance(part, list | tuple | Fields) for part in item)
        return False

    def _holds_table(self, value: Data) -> bool:
        if isinstance(value, list | tuple):
            return any(
                isinstance(v, Unsettled) and not v.passed and self._holds_table(v) for v in value
            )
        visited = []
        for part in within(value, self.budget, self._barren):
            visited.append(id(part))
            if looks_like_table(part, self.budget):
                self._barren.difference_update(visited)
                return True
        return False


def joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix and name else prefix or name


def _plain(key: str) -> str:
    return re.sub(r"[- ]", "_", key[-80:].lower())


def _count(fields: Fields, key: str) -> Count | None:
    value, line = fields[key], fields.lines[key]
    if isinstance(value, str) and re.fullmatch("[0-9]{1,9}", value):
        value = int(value)
    if value is None or (isinstance(value, Unsettled) and value.passed):
        return None
    if _STEPS.search(_plain(key)) or (key == "steps" and "rows" in fields):
        return Count(value, line, True)
    few = is_number(value) and value <= MAX_VAGUE_STEPS
    if _VAGUE_STEPS.fullmatch(_plain(key)) and (few or isinstance(value, Unsettled)):
        return Count(value, line, False, vague=True)
    return None


def _norm(fields: Fields, key: str) -> Fraction | None:
    """The Frobenius norm that a table's inputs get, if `design` or a call of timm's Muon says."""
    if key == "ns_coefficients":
        return 1 / (_positive(fields.get("safety_factor")) or Fraction(1))
    stated = {"COEFFICIENTS": "FROBENIUS_NORM", "rows": "frobenius_norm"}
    return _positive(fields.get(stated[key])) if key in stated else None


def _positive(value: Data) -> Fraction | None:
    with suppress(InputError):
        if (isinstance(value, str) or is_number(value)) and exact(value) > 0:
            return exact(value)
    return None


def _spelled(terms: list[Data]) -> Data:
    """The row that separate constants spell, or the rows that separate columns do."""
    columns = [term for term in terms if isinstance(term, list | tuple)]
    if len(columns) == len(terms) and len(set(map(len, columns))) == 1:
        signed = all(is_number(b) and b < 0 for b in columns[1])
        return tuple(zip(*columns, strict=True)) if signed else None
    if any(isinstance(term, list | tuple | Fields) for term in terms):
        return None
    former = [
        term.holds[0] if isinstance(term, Unsettled) and term.holds else term for term in terms
    ]
    if former != terms and all(map(is_number, former)):
        unknown = next(term for term in terms if isinstance(term, Unsettled))
        return Unsettled(unknown.line, unknown.reason, (tuple(former),))
    return tuple(terms)

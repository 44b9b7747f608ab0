"""From lines of cells to rows: titles, headers, index columns and decimal commas."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from intervalns.model.errors import InputError
from intervalns.model.exact import exact
from intervalns.model.messages import quote
from intervalns.model.schedule import Row
from intervalns.readers.tables.shapes import term_names
from intervalns.readers.tables.survey import Count, Survey

MINUS_SIGNS = str.maketrans(
    dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}\N{HYPHEN}\N{NON-BREAKING HYPHEN}", "-")
)

_NUMBER = re.compile(r"[+-]?[.,]?[0-9][0-9.,]*+(?:[eE][+-]?[0-9]+)?(?:/[0-9.,]+)?")
_NUMERIC = re.compile(r"^\W*+[0-9]|[0-9][.,][0-9]")
_LOST = re.compile(r"[#=][A-Z].*|\.\.\.|\N{HORIZONTAL ELLIPSIS}")  # an error, formula or gap
_STEPS = re.compile(r"(?i)(?:ns[_ ])?steps:?")
_INDEX = re.compile(r"(?i)|#|[iknt]|steps?|iter(?:ation)?s?|index|row|no\.?|unnamed: 0")


class Line(NamedTuple):
    number: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def surveyed(source: Iterable[Line]) -> Survey:
    """One table, or one for each line where a column of labels names them."""
    survey = Survey()
    lines, counts = [], []
    for number, raw in source:
        survey.budget.spend(2 + 3 * len(raw))
        cells = [cell.translate(MINUS_SIGNS).strip().removeprefix("'") for cell in raw]
        filled = [cell for cell in cells if cell.strip("-:=")]
        if len(filled) == 2 and _STEPS.fullmatch(filled[0]) and _NUMBER.fullmatch(filled[1]):
            counts.append(Count(exact(filled[1], f"line {number}: steps"), number, firm=True))
        elif filled:
            lines.append(Line(number, cells))
    header, body = _parts(_upright(lines))
    if not body:
        return survey
    survey.budget.spend(len(body) * max(len(line.cells) for line in [header, *body]))
    columns, labels = _columns(header, body)
    commas = _decimal_commas(body, columns)
    rows = [_row(line, columns, commas) for line in body]
    if len(rows) > 1 and min(rows[0]) > 0 > max(rows[1]):
        raise InputError("the steps seem to run across the columns: label the lines a, b, c")
    if labels is None or len(rows) == 1:
        survey.add("", body[0].number, tuple(rows), counts, meant=True)
    else:
        for line, row in zip(body, rows, strict=True):
            survey.add(line.cell(labels), line.number, (row,), counts, meant=True)
    return survey


def _numbers_columns(line: Line) -> bool:
    """Whether a line is a header of numbers: 0, 1, 2 as pandas writes, 1, 2, 3, or the powers."""
    cells = [cell for cell in line.cells if not _INDEX.fullmatch(cell)]
    headers = range(len(cells)), range(1, len(cells) + 1), range(1, 2 * len(cells), 2)
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return False
    return len(cells) > 1 and any(numbers == list(header) for header in headers)


def _is_data(line: Line) -> bool:
    """Whether a line has, or was meant to have, coefficients: a slip must not make it a title."""
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in line.cells)
    words = sum(cell[:1].isalpha() for cell in line.cells)
    decimals = sum(len(re.findall(r"[0-9][.,][0-9]", cell)) for cell in line.cells)
    return (
        (numbers > 1 and numbers >= words - 2)
        or decimals > max(words, 1)
        or (numbers > 0 and not words)
    )


def _upright(lines: list[Line]) -> list[Line]:
    """Transpose a table whose lines are labelled a, b, c."""
    labelled = [line for line in lines if any(_NUMBER.fullmatch(cell) for cell in line.cells[1:])]
    labels = [line.cells[0] for line in labelled]
    terms = next(term_names(labels), [])
    if not terms or len(set(labels)) < len(labels) or len(labels) > len(terms) + 1:
        return lines
    if not labelled[labels.index(terms[1])].cell(1).startswith("-"):
        return lines
    width = max(len(line.cells) for line in labelled)
    number = labelled[0].number
    turned = [Line(number, [line.cell(i) for line in labelled]) for i in range(width)]
    return [line for line in turned if any(line.cells)]


def _parts(lines: list[Line]) -> tuple[Line, list[Line]]:
    """The header and the body, without the titles above and the notes below."""
    data = [index for index, line in enumerate(lines) if _is_data(line)]
    if len(data) > 1 and _numbers_columns(lines[data[0]]):
        del data[0]
    if not data:
        return Line(0, []), []
    above, body, below = lines[: data[0]], lines[data[0] : data[-1] + 1], lines[data[-1] + 1 :]
    named = [line for line in above if any(term_names(line.cells))]
    wide = [line for line in above[-1:] if sum(map(bool, line.cells)) > 1]
    header = (named or wide or [Line(0, [])])[-1]
    stray = [lines[i] for i in sorted(set(range(data[0], data[-1])) - set(data))]
    stray += [line for line in above + below if _LOST.fullmatch(line.cells[-1])]
    if stray:
        raise InputError(
            f"line {stray[0].number} is in the table, but is not a row of numbers: "
            f"{quote(' '.join(stray[0].cells))}. Keep one table in a file"
        )
    return header, body


def _columns(header: Line, body: list[Line]) -> tuple[list[int], int | None]:
    """The columns of the coefficients in order, and any column whose labels name the lines."""
    width = max(len(line.cells) for line in body)
    filled = [i for i in range(width) if any(line.cell(i) for line in body)]
    names = next(term_names(header.cells), [])
    whole = not any(re.search("[.,/]", cell) for line in body for cell in line.cells)
    if len(header.cells) <= filled[-1] and (names or (whole and len(filled) > 3)):
        raise InputError(
            f"line {body[0].number} has cells that no header names. "
            "If the numbers have decimal commas, save them with semicolons between the cells"
        )
    if any(header.cells.count(name) > 1 for name in names):
        raise InputError(f"line {header.number} repeats a column. Keep one table in a file")
    words = [i for i in filled if not any(_NUMERIC.search(line.cell(i)) for line in body)]
    if names:
        columns = [header.cells.index(name) for name in names]
    else:
        first = next((i for i in filled if i not in words), width)
        columns = list(range(first, filled[-1] + 1))
        if columns and _is_index(header, body, columns[0]):
            del columns[0]
    if len(columns) < 2:
        raise InputError(f"line {body[0].number} is not a row: write one line for each step")
    labels, numbered = None, False
    for column in (i for i in filled if i not in columns):
        cells = [line.cell(column) for line in body]
        if _counts_up(cells):
            numbered = True
        elif column in words:
            labels = column if labels is None and column < min(columns) else labels
        elif all(re.fullmatch("[0-9]*", cell) for cell in cells) or _INDEX.fullmatch(
            header.cell(column)
        ):
            raise InputError(
                f"column {column + 1} neither holds coefficients nor counts the steps in order. "
                "Write one line for each step, first to last"
            )
    same = labels is not None and len({line.cell(labels) for line in body}) == 1
    return columns, None if numbered or same else labels


def _counts_up(cells: list[str]) -> bool:
    """Whether the cells read 1, 2, 3 or `step 0`, `step 1`."""
    matches = [re.fullmatch(r"(\D*)([0-9]{1,6})(?:[.,]0+|[.:])?", cell) for cell in cells]
    labels = [(match[1], int(match[2])) if match else None for match in matches]
    prefix, start = labels[0] or ("", -1)
    return start in (0, 1) and labels == [(prefix, start + i) for i in range(len(cells))]


def _is_index(header: Line, body: list[Line], column: int) -> bool:
    if len(header.cells) > column + 1 and _INDEX.fullmatch(header.cell(column)):
        return True
    whole = all(re.fullmatch("[0-9]+[.:]?", line.cell(column)) for line in body)
    linear, cubic = body[0].cell(column + 1), body[0].cell(column + 2)
    return whole and not linear.startswith("-") and cubic.startswith("-")


def _decimal_commas(body: list[Line], columns: list[int]) -> bool:
    cells = [(line.number, line.cell(column)) for line in body for column in columns]
    comma = next(((number, cell) for number, cell in cells if "," in cell), None)
    if comma and any("." in cell for _, cell in cells):
        raise InputError(
            f"line {comma[0]} has a comma in {quote(comma[1])}, and the table also has decimal "
            "points. Use one decimal mark, and no thousands separator"
        )
    return comma is not None


def _row(line: Line, columns: list[int], commas: bool) -> Row:
    cells = [line.cell(column) for column in columns]
    while len(cells) > 2 and not cells[-1]:
        cells.pop()
    what = f"line {line.number}: a coefficient"
    return tuple(exact(cell.replace(",", ".") if commas else cell, what) for cell in cells)

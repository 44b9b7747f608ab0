"""CSV and TSV, as spreadsheets save them."""

import csv
import io
import re

from intervalns.model.errors import InputError
from intervalns.readers.tables.grid import Line, surveyed
from intervalns.readers.tables.shapes import term_names
from intervalns.readers.tables.survey import Survey

_ERROR = re.compile(r"#(?:(?:[A-Z/0]+[!?]|N/A|#{2,})[\t;|,])")
_DELIMITERS = "\t;|,"


def _uncommented(match: re.Match[str]) -> str:
    """Nothing, unless the line is a header such as numpy's `# a,b,c`, or starts with #REF!."""
    if _ERROR.match(match[0]):
        return match[0]
    names = [name.strip() for name in re.split(f"[{_DELIMITERS}]", match[1])]
    return match[1] if any(term_names(names)) else ""


def read(text: str) -> Survey:
    text = re.sub(r"(?m)^ *#(.*)", _uncommented, text)
    # A title may hold any punctuation, so only a mark that stands between two numbers counts.
    between = (d for d in _DELIMITERS if re.search(rf"[0-9][\"' ]*+\{d}[\"' ]*+\W?\.?[0-9]", text))
    reader = csv.reader(
        io.StringIO(text), delimiter=next(between, ","), skipinitialspace=True, strict=True
    )
    try:
        return surveyed(Line(reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not valid CSV: {error}") from None

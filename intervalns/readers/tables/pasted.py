"""Text pasted from a paper, a terminal, a spreadsheet or a program."""

import re
import textwrap
from collections.abc import Iterator

from intervalns.model.errors import InputError
from intervalns.model.messages import quote
from intervalns.readers.tables.grid import MINUS_SIGNS, Line, surveyed
from intervalns.readers.tables.survey import Survey

_NUMBERS = r"[-+.,;/0-9eE\s]"
_PIECE = re.compile(rf"[(\[](?P<row>{_NUMBERS}++)[)\]]|(?:(?![(\[]{_NUMBERS}++[)\]]).)++")
_SECOND_TABLE = re.compile(r"[)\]][\s,]*+[)\]][\s,;]*+[(\[]")
_CODE = re.compile(r"=[ \t]*+[-+(\[{.\w]|[)\]][ \t]*+[*/+]|\*[ \t]*+[(\[]|\b(?:tensor|[aA]rray)\(")


def _typed(text: str) -> str:
    return text.translate(MINUS_SIGNS).replace("\N{NO-BREAK SPACE}", " ")


def as_python(text: str) -> str | None:
    """The text as a Python file, if it is a snippet of code."""
    if not _CODE.search(re.sub(r"#.*", "", text := _typed(text))):
        return None
    # A paper's "a = 3.4445, b = -4.775" is two statements.
    return textwrap.dedent(re.sub(r"(?m)^(\w+ *= *[-+./0-9]+), *(?=\w+ *=)(.*)", _statements, text))


def read(text: str) -> Survey:
    bare = re.sub(r"#.*", "", _typed(text))
    if match := _SECOND_TABLE.search(bare):
        line = bare.count("\n", 0, match.end()) + 1
        raise InputError(f"line {line} starts a second table. Keep one table in a file")
    return surveyed(_lines(bare))


def _statements(match: re.Match[str]) -> str:
    return f"{match[1]}; {match[2].replace(',', ';')}"


def _lines(text: str) -> Iterator[Line]:
    """A row for each bracketed group, and for each line or `;` part outside brackets."""
    line, offset = 1, 0
    for match in _PIECE.finditer(text):
        line, offset = line + text.count("\n", offset, match.start()), match.start()
        piece = match["row"] or re.sub(r"[][()$]|\\\\|\\hline", "", match[0])
        label = not match["row"] and text[match.end() : match.end() + 1] in ("(", "[")
        if label and re.fullmatch(r"[\s,;]*+[A-Za-z ]*+[0-9]*+[:.]?\s*", piece):
            continue  # "step 1:" before its row
        after_row = not match["row"] and text[match.start() - 1 : match.start()] in (")", "]")
        if after_row and re.search(r"\w", piece):
            raise InputError(f"line {line} has {quote(piece)} after a row. Write out every step")
        as_option = re.search(r", ?-", piece) and not match["row"]
        for part in piece.split(";") if as_option else [piece]:
            yield Line(line, _cells(part.strip().strip(",;|")))


def _cells(text: str) -> list[str]:
    if mark := next((mark for mark in "\t;|&" if mark in text and "\n" not in text), None):
        return [cell.strip().removesuffix(",") for cell in text.split(mark)]
    text = re.sub(r" ?/ ?", "/", " ".join(text.split()))
    text = re.sub(r"(?:^|(?<=,)|(?<=, ))- ", "-", text)
    decimal_commas = "." not in text and " " in text
    return re.split(r" ?, | " if decimal_commas else r" ?, ?| ", text)

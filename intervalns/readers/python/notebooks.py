"""The code cells of a Jupyter notebook, as one Python file."""

import json
import re
from bisect import bisect
from typing import NamedTuple

from intervalns.model.errors import InputError
from intervalns.readers.python.source import parse

_PYTHON_CELLS = re.compile(r"%%(?:time|timeit|capture|prun|writefile +\S+\.py)\b.*")
_TIMED = re.compile(r"(?m)^([ \t]*)%time +")
_CAPTURED = re.compile(r"(?m)^([ \t]*[\w, ]+=) *[!%].*")
_MAGIC = re.compile(
    r"(?m)^([ \t]*)(?:(?:!(?!=)|%(?! )|\?|(?:pip|cd|ls|conda) +[-\w./])(?:.*\\\n)*.*|[\w.]+\?+ *$)"
)


class Notebook(NamedTuple):
    """`starts` has the line of `text` at which each cell begins."""

    text: str
    starts: list[int]

    def place(self, line: int) -> str:
        """Where a line is, for a person who sees cells."""
        cell = bisect(self.starts, line)
        start = self.starts[cell - 1]
        return f"lines count on through the code cells, and cell {cell} starts at line {start}"


def read(text: str) -> Notebook:
    try:
        cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
        sources = ["".join(cell["source"]) for cell in cells]
    except ValueError as error:
        raise InputError(f"it is not valid JSON: {error}") from None
    except (KeyError, TypeError):
        raise InputError("it is not a notebook of format 4") from None
    lines: list[str] = []
    starts = []
    for source in sources:
        starts.append(len(lines) + 1)
        lines += _python(source.encode(errors="replace").decode()).split("\n")
    return Notebook("\n".join(lines), starts or [1])


def _python(cell: str) -> str:
    """The cell without its magics and shell commands, on the same lines."""
    cell = re.sub(r"\r\n?", "\n", cell).replace("\0", "")
    if cell.lstrip().startswith("%%"):
        if not _PYTHON_CELLS.match(cell.lstrip()):
            return "\n" * cell.count("\n")
        cell = _PYTHON_CELLS.sub("", cell, count=1)
    try:
        parse(cell)
    except SyntaxError:
        cell = _CAPTURED.sub(r"\1 get_ipython()", _TIMED.sub(r"\1", cell))
        return _MAGIC.sub(lambda magic: magic[1] + "pass" + "\n" * magic[0].count("\n"), cell)
    return cell

"""Python source, followed in exact arithmetic. Nothing in it is run.

One interpreter follows a subset of the language, and gives `Unknown` for the rest. It is built in
layers, each on the one before: names, expressions, assignments, calls, higher, unfollowed,
foreign, statements. `program` walks a whole file with it, to find tables and calls. `tracer`
follows one such call on a matrix. `outline` and `regions` say from the text where to look, and
`candidates` chooses among what is found.
"""

import os
from contextlib import suppress

from intervalns.model.errors import InputError
from intervalns.readers.python import notebooks
from intervalns.readers.python.candidates import Candidates
from intervalns.readers.rows import Found
from intervalns.readers.tables.choice import choose


def read(text: str, path: str, name: str | None, steps: int | None) -> Found:
    """The iteration or the table of that name in a script or a notebook, or the only one."""
    notebook = notebooks.read(text) if path.lower().endswith(".ipynb") else None
    candidates = Candidates(notebook.text if notebook else text, name, steps)
    if (code := candidates.code()) is None:
        return Found(choose(candidates.survey(), path, name))
    line = code.part.line if code.part.outer else code.line
    code.name = ":".join(filter(None, [os.path.basename(path), code.part.name]))
    code.place = f"{path}, line {line}" + (f"; {notebook.place(line)}" if notebook else "")
    with suppress(InputError):
        if code.failure:
            table = choose(candidates.survey(code.part.name), path, None)
            code.table = os.path.join(os.path.dirname(path), table.name)
            return Found(table, code)
    return Found(None, code)

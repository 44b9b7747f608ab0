"""Python source, followed in exact arithmetic. Nothing in it is run.

`interpreter` follows a subset of the language. `walk` takes it through a whole file, to find tables
and calls, and `tracer` through one such call on a matrix. `outline` and `regions` say from the text
where to look, and `candidates` chooses among what is found.
"""

import os
from contextlib import suppress

from intervalns import operations
from intervalns.model.errors import InputError
from intervalns.readers.python import notebooks
from intervalns.readers.python.candidates import Candidates
from intervalns.readers.python.outline import Outline
from intervalns.readers.python.source import Source
from intervalns.readers.rows import Found
from intervalns.readers.tables.budget import Budget
from intervalns.readers.tables.choice import choose


def read(text: str, path: str, name: str | None, steps: int | None) -> Found:
    """The iteration or the table of that name in a script or a notebook, or the only one."""
    notebook, budget = notebooks.read(text) if path.lower().endswith(".ipynb") else None, Budget()
    outline = Outline(Source(notebook.text if notebook else text, path, budget))
    codes, table = [], None
    for backend in outline.keras_backends() or [""]:
        candidates = Candidates(outline, Budget(budget.left), backend, name, steps)
        if (code := candidates.code()) is None:
            return Found(choose(candidates.survey(), path, name))
        line = code.part.line if code.part.outer else code.line
        code.name = ":".join(filter(None, [os.path.basename(path), code.part.name]))
        code.where = f"{path}, line {line}" + (f"; {notebook.place(line)}" if notebook else "")
        if backend:
            code.condition = f"on Keras's {operations.framework(backend).name} backend"
        with suppress(InputError):
            if code.doubt:
                table = choose(candidates.survey(code.part.name), path, None)
                code.table = os.path.join(os.path.dirname(path), table.name)
        codes.append(code)
    return Found(table, tuple(codes))

"""Python source, followed in exact arithmetic. Nothing in it is run.

`interpreter` follows a subset of the language. `walk` takes it through a whole file, to find tables
and calls, and `tracer` through one such call on a gradient. `outline` says from the text where to
look, and `candidates` chooses among what is found.
"""

import os
from contextlib import suppress
from itertools import product

from intervalns import operations
from intervalns.model.doubts import Doubt, Place, Unreadable
from intervalns.model.errors import InputError
from intervalns.readers import paths
from intervalns.readers.python import notebooks
from intervalns.readers.python.candidates import Candidates
from intervalns.readers.python.entry import StaticCode
from intervalns.readers.python.outline import Outline
from intervalns.readers.python.signs import is_product
from intervalns.readers.python.source import Source
from intervalns.readers.python.state import MAX_CHOICES, Way
from intervalns.readers.rows import Found
from intervalns.readers.tables.budget import Budget
from intervalns.readers.tables.choice import choose

_WHEN = {
    "first": "",
    "second": "with two weights, or on a second call",
    "late": "after many calls",
    "last turn": "on the training loop's last turn",
}


def read(text: str, path: str, name: str | None, steps: int | None, callers: bool) -> Found:
    """The iteration or the table of that name in a script or a notebook, or the only one.

    With `callers`, it is every iteration, each from the gradient to the update.
    """
    notebook, budget = notebooks.read(text) if path.lower().endswith(".ipynb") else None, Budget()
    outline = Outline(Source(notebook.text if notebook else text, path, budget))
    ways = [Way(*each) for each in product(outline.keras_backends(), outline.devices())]
    codes, table = [], None
    while ways:
        candidates = Candidates(outline, Budget(budget.left), way := ways.pop(0), name, steps)
        found = candidates.entries() if callers else [*filter(None, [candidates.iteration()])]
        if not found and not name:
            _require_no_products(outline)
        if not found:
            return Found(choose(candidates.survey(), path, name))
        if (branch := _open_branch(found, way)) and len(way.choices) < MAX_CHOICES:
            ways[:0] = [way._replace(choices=(*way.choices, (branch, x))) for x in (True, False)]
            continue
        for code in found:
            line = code.core.line if code.core.outer else outline.first_loop(code.core)
            code.name = ":".join(filter(None, [os.path.basename(path), code.core.name]))
            code.where = f"{path}, line {line}" + (f"; {notebook.place(line)}" if notebook else "")
            code.condition = _condition(way, code)
            with suppress(InputError):
                table = table or (
                    code.doubt and choose(candidates.survey(code.core.name), path, None)
                )
        codes += found
    return Found(table, tuple(codes), bool(name))


def _require_no_products(outline: Outline) -> None:
    """A table says nothing of code that was not understood."""
    for node in (node for part in outline.parts.values() for node in part.nodes):
        if is_product(node):
            place = Place(outline.source.file, getattr(node, "lineno", 1))
            cause = "multiplies matrices, and no iteration was recognised around it"
            remedy = "name the function that iterates, as FILE:NAME"
            raise Unreadable(Doubt("form", place, cause, remedy), os.path.basename(place.file))


def _open_branch(codes: list[StaticCode], way: Way) -> Place | None:
    doubts = (code.unfollowed or paths.read(code).doubt for code in codes)
    places = (doubt.place for doubt in doubts if doubt and doubt.code == "branch")
    return next((place for place in places if place not in dict(way.choices)), None)


def _condition(way: Way, code: StaticCode) -> str:
    parts = [
        way.backend and f"on Keras's {operations.framework(way.backend).name} backend",
        way.device and f"on the device {way.device}",
        *(f"if the test on {at} is {str(x).lower()}" for at, x in way.choices + code.plan.choices),
        code.plan.group and f"in parameter group {code.plan.group + 1}",
        _WHEN[code.plan.when],
    ]
    return ", ".join(str(part) for part in parts if part)

"""Python source, evaluated statically and in exact arithmetic. Nothing in it is run.

The evaluator follows a subset of the language exactly, and gives `Unknown` for the rest. Where a
pass finds that a value was changed in place, the next pass treats it as unknown from its birth.
It is built in layers, each on the one before: expressions, calls, assignments, statements.
"""

import ast
import re
import threading
import warnings

from intervalns.model.errors import InputError
from intervalns.sources.tables.python.outline import Outline
from intervalns.sources.tables.python.program import Lessons, Program
from intervalns.sources.tables.python.statements import run_module
from intervalns.sources.tables.survey import Survey
from intervalns.sources.tables.values import Budget

_MARK = re.compile(r"[-+*/%@&|^~<>=,;.(\[{]|\n\s*+|\b(?:and|or|not|is|in|if)\b")
_WARNINGS = threading.Lock()


def read(text: str) -> Survey:
    budget, lessons = Budget(), Lessons()
    # The parser cannot be stopped, so pay first. It is slowest over the fields of an f-string.
    budget.spend(4 * len(_MARK.findall(text)) + 20 * text.count("{"))
    module = _parse(text)
    outline = Outline(module, text, budget)
    while True:
        known = lessons.size()
        program = Program(outline, lessons, budget)
        run_module(program, module)
        program.learn()
        if lessons.size() == known:
            return program.survey()


def _parse(text: str) -> ast.Module:
    try:
        with _WARNINGS, warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError as error:
        raise InputError(f"line {error.lineno} is not valid Python: {error.msg}") from None
    except MemoryError:  # how the parser reports that its own stack is full
        raise RecursionError from None

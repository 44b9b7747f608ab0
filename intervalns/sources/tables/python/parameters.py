"""What a function's parameters hold, given the calls to it in the same file."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from intervalns.sources.tables.python.program import Function, Loop, Program
from intervalns.sources.tables.python.unknowns import either, is_computed
from intervalns.sources.tables.survey import MAX_VAGUE_STEPS
from intervalns.sources.tables.values import Unknown, Value, is_number


def defaults(signature: ast.arguments) -> Iterator[tuple[ast.arg, ast.expr]]:
    """Each parameter that has a default, with its expression."""
    positional = signature.posonlyargs + signature.args
    yield from zip(reversed(positional), reversed(signature.defaults), strict=False)
    for parameter, source in zip(signature.kwonlyargs, signature.kw_defaults, strict=True):
        if source:
            yield parameter, source


def argument(program: Program, function: Function, parameter: ast.arg) -> tuple[Value, int]:
    """What the calls agree on, or the default if there are none; and the line that gives it."""
    name, line = parameter.arg, parameter.lineno
    outside = Unknown(line, "takes it from a caller", passed=True)
    if name in ("self", "cls"):
        return outside, line
    if function.node in program.lessons.reentered:
        return replace(outside, holds=(function.given, function.defaults.get(name))), line
    default = function.defaults.get(name, replace(outside, holds=(function.given,)))
    program.budget.spend(len(function.calls))
    values = [call.arguments.get(name, call.rest or default) for call in function.calls]
    lines = [call.arguments.lines[name] for call in function.calls if name in call.arguments]
    line = lines[0] if lines else line
    value = either(values or [default], line, "is one of several calls that differ in it")
    if isinstance(value, Unknown) and not all(map(is_number, values)):
        # Each table that a call gives is a candidate at that call, so here it is only passed on.
        value = Unknown(value.line, value.reason, (value,), not any(map(is_computed, values)))
    return value, line


def calling_loop(function: Function) -> Loop | None:
    """The short loop that makes a function's only call, as when the function is one step."""
    loop = function.calls[0].loop if len(function.calls) == 1 else None
    if loop and isinstance(loop.items, range) and len(loop.items) <= MAX_VAGUE_STEPS:
        return loop
    return None

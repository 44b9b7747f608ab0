"""What the tests in a user's running code give. Each is worked out again as its line begins."""

import ast
import gc
import linecache
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from types import FrameType
from typing import Any

from intervalns.graph.nodes import Answer
from intervalns.model.doubts import Place
from intervalns.operations.spellings import dtype_named
from intervalns.readers.conditions import ON_DEVICE, Condition, conditions
from intervalns.readers.live.places import is_library, shortest

_QUESTIONS = {"size", "dim", "ndimension", "numel", "len", "min", "max", "abs", "int", "prod"}
"""Calls that change nothing, as long as they are about shapes."""


@contextmanager
def recorded(answers: set[Answer], on_device: list[Place], home: str) -> Iterator[None]:
    """An installed package's tests count only if the function is from there, the folder `home`.

    `on_device` gets the lines, in the functions that are called, that depend on the device.
    """

    def on_line(frame: FrameType, event: str, _: object) -> Any:
        file = frame.f_code.co_filename
        for node, condition in _conditions(file, "".join(linecache.getlines(file))).items():
            if event == "line" and node.lineno == frame.f_lineno:
                with suppress(Exception):
                    numbers = condition.numbers(partial(_value, frame))
                    answers.add(Answer(condition.test, numbers, bool(_evaluated(frame, node))))
        return on_line

    def on_call(frame: FrameType, *_: object) -> Any:
        file = frame.f_code.co_filename
        is_installed = file.startswith((sys.prefix, sys.base_prefix)) and not file.startswith(home)
        if is_installed or is_library(file):
            return None
        last = max(line or 0 for *_, line in frame.f_code.co_lines())
        for line in range(frame.f_code.co_firstlineno, last + 1):
            if ON_DEVICE.search(linecache.getline(file, line).partition("#")[0]):
                on_device.append(Place(shortest(file), line))
        return on_line

    before, was_collecting = sys.gettrace(), gc.isenabled()
    gc.disable()  # a collection runs other code, whose branches are not the function's
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(before)
        if was_collecting:
            gc.enable()


@lru_cache(maxsize=64)
def _conditions(file: str, text: str) -> dict[ast.expr, Condition]:
    found = conditions(ast.walk(ast.parse(text)), shortest(file))
    return {node: each for node, each in found.items() if all(map(_is_harmless, ast.walk(node)))}


def _is_harmless(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return not isinstance(node, ast.NamedExpr)
    is_method = isinstance(node.func, ast.Attribute)
    name = getattr(node.func, "attr" if is_method else "id", "")
    return name in _QUESTIONS and not (is_method and name in ("min", "max", "abs", "prod"))


def _evaluated(frame: FrameType, node: ast.expr) -> object:
    return eval(compile(ast.Expression(node), "", "eval"), frame.f_globals, frame.f_locals)


def _value(frame: FrameType, node: ast.expr) -> object:
    """Raises TypeError for an array, whose comparison would be traced."""
    value = _evaluated(frame, node)
    if isinstance(value, tuple):
        return tuple(value)
    if hasattr(value, "dtype") and not isinstance(value, type):
        raise TypeError
    return dtype_named(getattr(value, "__name__", None) or str(value)) or value

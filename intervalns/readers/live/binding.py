"""A callable's parameters: one takes the matrix, and the rest must be settled."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from intervalns.model.errors import InputError

_COUNTS_STEPS = re.compile(r"(?i)(.*(steps|iters|iterations)|n(um)?_?(step|iter)|max_?iter|depth)")


class Settled(NamedTuple):
    """`counter` is the parameter that counts the steps, if one does, and `value` is its value."""

    function: Callable[[Any], Any]
    counter: str | None = None
    value: object = None


def innermost(function: Any) -> Any:
    """The function inside partials, methods, modules, and wrappers such as `torch.compile`."""
    while True:
        function = inspect.unwrap(function)
        if isinstance(function, partial):
            function = function.func
        elif inspect.ismethod(function):
            function = function.__func__
        elif inspect.ismethod(method := getattr(function, "forward", function.__call__)):
            function = method
        else:
            return function


def bind(function: Callable[..., Any], name: str, steps: int | None) -> Settled:
    """The function of the matrix alone."""
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters
    except ValueError:
        return Settled(function)
    if all(each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) for each in parameters.values()):
        raise InputError(f"{name} must take the matrix as its first argument")
    matrix, *others = parameters.values()
    if matrix.name == "self":
        raise InputError(f"{name} is a method: name it on an instance, as in optimizer.method")
    named = [each for each in others if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    counters = [each for each in named if _COUNTS_STEPS.fullmatch(each.name)]
    counter = counters[0] if len(counters) == 1 else None
    missing = [each for each in named if each.default is each.empty and each is not counter]
    if missing:
        settings = ", ".join(f"{each.name}=..." for each in missing)
        raise InputError(
            f"{name} needs more than the matrix. Audit functools.partial(function, {settings}) "
            "with the values that you use"
        )
    if counter is None:
        return Settled(function)
    if steps is not None:
        return Settled(partial(function, **{counter.name: steps}), counter.name, steps)
    if counter.default is counter.empty:
        raise InputError(f"{name} has no default for {counter.name}: give it, as in `steps=5`")
    return Settled(function, counter.name, counter.default)

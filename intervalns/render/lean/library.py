"""The Lean sources under NewtonSchulz/, which are the same for every theorem."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

HEADER_END = "@[expose] public section\n"


@cache
def source(module: str) -> str:
    """The text of a module, such as `NewtonSchulz.Checker.Links`."""
    path = files(__package__).joinpath(module.replace(".", "/") + ".lean")
    return path.read_text(encoding="utf-8")


def body(module: str) -> str:
    """The text without its header, to stand in a file with the modules that it imports."""
    return source(module).partition(HEADER_END)[2].strip()


def with_imports(modules: Iterable[str]) -> list[str]:
    """These modules and all that they import, each after its own imports."""
    found: list[str] = []
    for module in modules:
        found += [*with_imports(re.findall(r"^public import (\S+)", source(module), re.M)), module]
    return list(dict.fromkeys(found))

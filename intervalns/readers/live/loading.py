"""From `FILE.py:FUNCTION` or `module:function` to the callable."""

import importlib
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from intervalns.model.errors import InputError
from intervalns.model.files import split_name
from intervalns.model.messages import quote
from intervalns.readers.live import guards
from intervalns.readers.live.places import Places

_MOST_LISTED = 8


def load(spec: str) -> Callable[..., Any]:
    """Import the file or module, which runs its top level, and find the function in it."""
    place, name = split_name(spec)
    if not (place and all(part.isidentifier() for part in name.split("."))):
        raise InputError(
            f"name a function as FILE.py:FUNCTION or module:function, not {quote(spec)}"
        )
    found: Any = _imported(place)
    for part in name.split("."):
        if not hasattr(found, part):
            raise InputError(f"{place} has nothing called {name}{_offer(found)}")
        found = getattr(found, part)
    if not callable(found) or inspect.isclass(found):
        raise InputError(f"{spec} is not a function{_offer(found)}")
    function: Callable[..., Any] = found
    return function


def _imported(place: str) -> ModuleType:
    is_module = all(part.isidentifier() for part in place.split(".")) and not place.endswith(".py")
    if not is_module and not os.path.isfile(place):
        raise InputError(f"no file is called {quote(place)}")
    if not is_module and not place.endswith(".py"):
        raise InputError(f"only a .py file can be run, not {quote(place)}")
    try:
        with guards.importing(place):
            return _module(place, Path.cwd()) if is_module else _file(Path(place).absolute())
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {place}: {_cause(place, error)}") from error


def _module(name: str, folder: Path) -> ModuleType:
    _search_first(folder)
    return importlib.import_module(name)


def _file(path: Path) -> ModuleType:
    """The file's text as it is now. One in a package can use relative imports."""
    root = next((each for each in path.parents if not (each / "__init__.py").exists()), path.parent)
    _search_first(root)
    module = ModuleType(f"_audited_{path.stem}")
    module.__file__, module.__package__ = str(path), ".".join(path.parent.relative_to(root).parts)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    return module


def _search_first(folder: Path) -> None:
    """It stays on the path, because a function may import its neighbours when it is called."""
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


def _cause(place: str, error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        return f"line {error.lineno} of {os.path.basename(error.filename or place)}: {error.msg}"
    if isinstance(error, ModuleNotFoundError):
        return f"{error}. Run intervalns in the environment that the code runs in"
    return (
        f"{Places(str(Path(place).absolute())).refusal(error)}. Importing runs the top level of a "
        'file: put a script\'s work under if __name__ == "__main__"'
    )


def _offer(owner: object) -> str:
    """The functions that a module or a class defines itself."""
    home = owner.__name__ if inspect.ismodule(owner) else getattr(owner, "__module__", None)
    names = [
        name
        for name, value in getattr(owner, "__dict__", {}).items()
        if callable(value) and not inspect.isclass(value)
        if getattr(value, "__module__", None) == home and not name.startswith("__")
    ]
    return f". Its functions include {', '.join(names[:_MOST_LISTED])}" if names else ""

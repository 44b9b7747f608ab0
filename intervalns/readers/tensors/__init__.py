"""The user's tensors: in files, folders or memory, and chosen by name."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from fnmatch import fnmatchcase
from typing import Any

from intervalns.model.errors import InputError
from intervalns.model.messages import quote
from intervalns.readers.arrays import NamedTensor, require_count
from intervalns.readers.tensors.formats import OpenFile
from intervalns.readers.tensors.nested import nested_tensors
from intervalns.readers.tensors.paths import find_files, read_files

Patterns = str | Iterable[str] | None

_KEYS = "momentum_buffer", "momentum", "exp_avg"
"""Where optimizers keep a momentum. Adam's comes last: beside Muon it is for the other layers."""
_MOMENTA = [
    *(rf"\b{key}$" for key in _KEYS),
    *(rf"\b{key}[./]" for key in _KEYS),
    r"\b(opt|optim|optimizer|opt_state|inner_state)\b.*\bmu\b",
]
"""Their names, however a state was flattened. optax's `mu` could by itself be a layer's name."""

_NAMES_SHOWN = 3


@contextmanager
def open_tensors(source: Any) -> Iterator[tuple[list[NamedTensor], tuple[str, ...]]]:
    """The tensors of a path, of a list of paths, of a mapping from names, or of one array.

    Beside them are the files that are read for them.
    """
    paths = source if isinstance(source, list | tuple) and source else [source]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        files = find_files(paths)
        read = tuple(str(path) for each in files for path in (each.path, *each.shards))
        with closing(OpenFile()) as reader:
            yield read_files(files, reader), read
    else:
        found = nested_tensors(source)
        require_count(len(found))
        yield found, ()


def choose(found: list[NamedTensor], only: Patterns) -> tuple[list[NamedTensor], list[NamedTensor]]:
    """The tensors that any pattern takes, and those that were passed over for momenta.

    Where a pattern matches an optimizer's momenta, it takes no other matrix: the steps run on
    momenta, and a checkpoint has weights and second moments under much the same names.
    """
    if not found:
        raise InputError("there is no tensor")
    patterns = [only] if isinstance(only, str) else list(only or ())
    matched: set[int] = set()
    taken: set[int] = set()
    for places in [_matches(found, each) for each in patterns] or [list(range(len(found)))]:
        matrices = {place for place in places if len(found[place].shape) > 1}
        matched.update(places)
        taken.update(set(places) - matrices, _momenta(found, matrices) or matrices)
    return [found[i] for i in sorted(taken)], [found[i] for i in sorted(matched - taken)]


def _matches(found: list[NamedTensor], pattern: str) -> list[int]:
    """An exact name comes before a shell pattern. Either may leave out the file's name."""
    names = [(each.name, each.full_name) for each in found]
    places = [place for place, both in enumerate(names) if pattern in both] or [
        place for place, both in enumerate(names) if any(fnmatchcase(n, pattern) for n in both)
    ]
    if not places:
        examples = ", ".join(quote(each.full_name) for each in found[:_NAMES_SHOWN])
        raise InputError(
            f"there is no tensor named like {quote(pattern)}. The first names are {examples}"
        )
    return places


def _momenta(found: list[NamedTensor], places: set[int]) -> set[int]:
    for pattern in _MOMENTA:
        if momenta := {place for place in places if re.search(pattern, found[place].name)}:
            return momenta
    return set()

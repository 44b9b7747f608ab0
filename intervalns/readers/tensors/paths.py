"""From the files, folders and indexes of shards that a user names to their tensors."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from intervalns.model.errors import InputError
from intervalns.model.files import PathLike
from intervalns.model.messages import quote
from intervalns.readers.arrays import NamedTensor, require_count, unreadable
from intervalns.readers.tensors.formats import READERS, OpenFile, reporting_damage

MAX_INDEX_BYTES = 2**26

_INDEX = ".index.json"
_KINDS = f"{', '.join(READERS)} or {_INDEX}"


class Saved(NamedTuple):
    """One file of tensors, or an index with its shards."""

    path: Path
    shards: tuple[Path, ...]
    from_folder: bool


def find_files(paths: Sequence[PathLike]) -> list[Saved]:
    """What the paths name, each once. A shard is read through its index if that is named too."""
    found: dict[str, Saved] = {}
    for path in map(Path, paths):
        with reporting_damage(path):
            for file in _folder(path) if path.is_dir() else [path]:
                saved = Saved(file, _shards(file), from_folder=file != path)
                found.setdefault(os.path.abspath(file), saved)
    shards = {os.path.abspath(shard) for each in found.values() for shard in each.shards}
    return [each for place, each in found.items() if place not in shards]


def read_files(files: Sequence[Saved], reader: OpenFile) -> list[NamedTensor]:
    """Their tensors. A folder's stray file, such as training_args.bin, does not stop the rest."""
    common = os.path.commonpath([os.path.abspath(each.path) for each in files])
    found: list[NamedTensor] = []
    for saved in files:
        try:
            inside = [
                each for path in saved.shards or [saved.path] for each in reader.tensors(path)
            ]
        except InputError as error:
            if saved.shards or not saved.from_folder or len(files) == 1:
                raise
            inside = [unreadable("", str(error))]
        label = os.path.relpath(saved.path, common).removesuffix(_INDEX) if len(files) > 1 else ""
        found += [replace(each, file=label) for each in inside]
        require_count(len(found))
    return found


def _is_index(path: Path) -> bool:
    return path.name.lower().endswith(_INDEX)


def _folder(folder: Path) -> list[Path]:
    """Hidden files are left out: macOS writes a `._NAME` beside each file on some disks."""
    files = [
        path
        for path in sorted(folder.iterdir())
        if (path.suffix.lower() in READERS or _is_index(path))
        and not (path.name.startswith(".") or path.is_dir())
    ]
    if not files:
        raise InputError(
            f"the folder {quote(str(folder))} has no {_KINDS} file. Folders inside it are not read"
        )
    return files


def _shards(path: Path) -> tuple[Path, ...]:
    """The files that an index lists, all beside it. Any other file has none."""
    if not path.is_file():
        raise InputError(f"no file or folder is called {quote(str(path))}")
    if not _is_index(path):
        if path.suffix.lower() not in READERS:
            raise InputError(f"{quote(str(path))} is not a {_KINDS} file")
        return ()
    with reporting_damage(path):
        names = _shard_names(path)
    for name in names:
        if not (path.parent / name).is_file():
            raise InputError(f"{quote(str(path))} lists the shard {quote(name)}, which is missing")
    return tuple(path.parent / name for name in names)


def _shard_names(index: Path) -> list[str]:
    if index.stat().st_size > MAX_INDEX_BYTES:
        raise ValueError(f"it is past the limit of {MAX_INDEX_BYTES} bytes")
    match json.loads(index.read_bytes()):
        case {"weight_map": {**shard_of}} if shard_of:
            names = sorted(set(map(str, shard_of.values())))
        case _:
            raise ValueError("it has no weight_map that lists the shards")
    for name in names:
        if Path(name).name != name or Path(name).suffix.lower() not in READERS:
            raise ValueError(f"the shard {quote(name)} is not a file of tensors beside it")
    return names

"""Writing many generated files into a folder that may hold the user's own: all of them, or none."""

from collections.abc import Mapping
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path

from intervalns.model.errors import InputError
from intervalns.model.files import reading, write_whole


def write_generated(
    folder: Path, files: Mapping[str, str], unsigned: Mapping[str, str], comment: str
) -> None:
    """Write texts by their paths in the folder. `comment` starts a comment in each of `files`.

    Those end in a checksum, by which a later call knows that it may replace them. Any other file
    that is in the way raises `InputError`.
    """
    wanted = {name: _signed(text, comment) for name, text in files.items()} | dict(unsigned)
    old = {name: _replaceable(folder / name, comment) for name in wanted}
    with ExitStack() as undo:
        for name, text in wanted.items():
            path, before = folder / name, old[name]
            if before == text.encode():
                continue
            for parent in reversed(path.parents):
                if not parent.exists():
                    undo.callback(_remove_if_made, parent)
            write_whole(path, text.encode())
            if before is None:
                undo.callback(path.unlink)
            else:
                undo.callback(write_whole, path, before)
        undo.pop_all()


def _remove_if_made(folder: Path) -> None:
    if folder.is_dir():
        folder.rmdir()


def _signed(text: str, comment: str) -> str:
    checksum = sha256(text.encode()).hexdigest()[:16]
    return f"{text}\n{comment} intervalns replaces this file only while it has the sum {checksum}\n"


def _replaceable(path: Path, comment: str) -> bytes | None:
    """What a generated file holds, or None if there is no file."""
    with reading():
        if not path.exists():
            return None
        data, text = path.read_bytes(), path.read_text(encoding="utf-8", errors="replace")
    if text != _signed(text.rpartition(f"\n{comment} ")[0], comment):
        raise InputError(
            f"{path} is your own file, or has been edited, so nothing was written. "
            "Move it away, or choose another folder"
        )
    return data

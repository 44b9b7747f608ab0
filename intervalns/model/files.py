"""Files: a clear error if one cannot be read, and writing all of them whole or none at all."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from intervalns.model.errors import InputError

PathLike = str | os.PathLike[str]

_MOST_BYTES = 2**26
"""No output is longer. A file in the way may be a checkpoint, so it is not read to its end."""
_PATTERNS = {
    "a PNG picture": rb"\x89PNG",
    "a PDF file": rb"%PDF-",
    "an SVG picture": rb"\s*(<[?!][^>]*>\s*)*<svg",
    "an exported theorem": (
        rb"(?s)(?>.*?\nWritten by `intervalns export`).*\n#print axioms \S+\s+(end \S+\s*)?\Z"
    ),
}


def split_name(spec: PathLike) -> tuple[str, str]:
    """The parts of `FILE:NAME`. The name is empty if there is none, or a file has the colon."""
    whole = os.fspath(spec)
    path, colon, name = whole.rpartition(":")
    return (path, name) if colon and not os.path.exists(whole) else (whole, "")


@contextmanager
def reading() -> Iterator[None]:
    """Report a file that cannot be read as bad input."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error


def write_outputs(files: Mapping[str, bytes], inputs: Iterable[object] = ()) -> None:
    """Write all these files, or none. Each replaces only an empty file, or one of its own kind.

    Nor is one of the `inputs` replaced. Those may be `FILE:NAME`, or no path.
    """
    read = [split_name(each)[0] for each in inputs if isinstance(each, str | os.PathLike)]
    old = {name: _replaceable(name, data, read) for name, data in files.items()}
    with ExitStack() as undo:
        for name, data in files.items():
            path = Path(os.path.realpath(name))
            for parent in reversed(path.parents):
                if not os.path.exists(parent):
                    undo.callback(_remove_if_made, parent)
            _write_whole(name, data)
            if (before := old[name]) is not None:
                undo.callback(_write_whole, name, before)
            elif path.is_file():
                undo.callback(path.unlink)
        undo.pop_all()


def signed(text: str) -> str:
    """A Lean module, ending in the checksum by which a later export knows it to be unedited."""
    from hashlib import sha256

    checksum = sha256(text.encode()).hexdigest()[:16]
    return f"{text}\n-- intervalns replaces this file only while it has the sum {checksum}\n"


def _kind(data: bytes) -> str | None:
    """Which of the kinds of output a file is, by what it holds."""
    text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    with suppress(ValueError, RecursionError):
        match json.loads(text):
            case {"format": _, "verdict": _, "claim": _, "proof": _}:
                return "a certificate"
    if text == signed(text.rpartition("\n-- ")[0]):
        return "an exported module"
    return next((kind for kind, pattern in _PATTERNS.items() if re.match(pattern, data)), None)


def _replaceable(path: str, data: bytes, read: list[str]) -> bytes | None:
    """What the file holds, if `data` may take its place. None if there is no such file."""
    target = os.path.realpath(path)  # as it is written: "train.py/" is train.py
    if not os.path.isfile(target):
        return None
    if any(os.path.exists(each) and os.path.samefile(each, target) for each in read):
        raise InputError(f"writing {path} would overwrite a file being read")
    with reading(), open(target, "rb") as file:
        old = file.read(_MOST_BYTES)
    kind = _kind(data)
    if old and (kind is None or _kind(old) != kind):
        raise InputError(
            f"{path} is your own file, or has been edited, so nothing was written. This may "
            f"overwrite only {kind or 'an empty file'}: move it away, or write elsewhere"
        )
    return old


def _remove_if_made(folder: Path) -> None:
    if os.path.isdir(folder):
        folder.rmdir()


def _write_whole(path: str, data: bytes) -> None:
    """Replace the file in one step, so that a failed run leaves the old one as it was."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as stream:  # a pipe or a device must not be replaced
                stream.write(data)
        else:
            _replace(os.path.realpath(path), data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _replace(target: str, data: bytes) -> None:
    folder = os.path.dirname(target)
    os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, f".intervalns-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if os.path.exists(target):
            os.chmod(draft, os.stat(target).st_mode)
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)

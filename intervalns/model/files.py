"""Files: a clear error if one cannot be read, and writing whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from intervalns.model.errors import InputError

PathLike = str | os.PathLike[str]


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


def write_whole(path: PathLike, data: bytes) -> None:
    """Replace the file in one step, so that a failed run leaves the old one as it was."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as stream:  # a pipe or a device must not be replaced
                stream.write(data)
        else:
            _replace(os.path.realpath(path), data)
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror}") from error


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


def refuse_overwrite(output: PathLike | None, inputs: Iterable[object]) -> None:
    """An output file must not be one that is being read. Inputs may be `FILE:NAME`, or no path."""
    if output is None or not os.path.isfile(output):
        return
    for name in (each for each in inputs if isinstance(each, str | os.PathLike)):
        path, _ = split_name(name)
        if os.path.exists(path) and os.path.samefile(path, output):
            raise InputError(f"writing {os.fspath(output)} would overwrite a file being read")

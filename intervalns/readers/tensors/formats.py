"""The tensors in one file. Headers are read at once, and entries only on demand.

Files that `torch.save` wrote are opened with `weights_only=True`, and in no other way.
"""

import io
import pickle
import re
import shlex
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from math import prod
from pathlib import Path
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from intervalns.model.errors import InputError
from intervalns.model.messages import quote
from intervalns.readers.arrays import (
    NamedTensor,
    Unsuitable,
    as_numpy,
    require_count,
    require_real,
    require_size,
    unreadable,
)
from intervalns.readers.tensors.nested import GATHER, nested_tensors

LEAST_TORCH = (2, 10, 0)
"""In earlier versions a crafted file can get past `weights_only=True`."""

_MAX_NPY_HEADER = 10_000
_READABLE = ("F64", "F32", "F16", "BF16", "BOOL", "C64")
_DAMAGE = (
    EOFError,
    OverflowError,
    RuntimeError,  # an encrypted zip member
    SafetensorError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


class OpenFile:
    """Keeps one file open, so that a folder of many takes no more memory than one does."""

    def __init__(self) -> None:
        self._path: Path | None = None
        self._tensors: list[NamedTensor] = []
        self._handles = ExitStack()

    def tensors(self, path: Path) -> list[NamedTensor]:
        """The file's tensors. Loading one opens the file again if need be."""
        return [
            replace(each, load=partial(self._load, path, place, each.name))
            for place, each in enumerate(self._open(path))
        ]

    def close(self) -> None:
        self._path, self._tensors = None, []
        self._handles.close()

    def _open(self, path: Path) -> list[NamedTensor]:
        if path != self._path:
            self.close()
            with reporting_damage(path):
                self._tensors = READERS[path.suffix.lower()](path, self._handles)
            self._path = path
        return self._tensors

    def _load(self, path: Path, place: int, name: str) -> NDArray[Any]:
        found = self._open(path)
        if place >= len(found) or found[place].name != name:
            raise InputError(f"{quote(str(path))} changed while it was being read")
        with reporting_damage(path):
            return found[place].load()


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Report a file that cannot be read as bad input."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {quote(str(path))}: {error.strerror or error}") from error
    except _DAMAGE as error:
        raise InputError(
            f"{quote(str(path))} is not a valid {path.suffix} file: {str(error)[:200]}"
        ) from error


def _array(name: str, opener: Callable[[], IO[bytes]], size: int) -> NamedTensor:
    """One array in the .npy format, whose header must agree with the `size` of its file."""
    with opener() as file:
        start = io.BytesIO(file.read(_MAX_NPY_HEADER))
    first_version = npy.read_magic(start) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    try:
        shape, _, dtype = read_header(start)
    except Exception as error:  # numpy passes on whatever Python's parser of literals raises
        raise ValueError(
            f"{quote(name)} has a malformed header, or an unknown dtype such as fp8"
        ) from error
    promised = start.tell() + prod(shape) * dtype.itemsize
    if not dtype.hasobject and (min(shape, default=0) < 0 or promised != size):
        raise ValueError(f"{quote(name)} has {size} bytes, which do not fit its header's shape")

    def load() -> NDArray[Any]:
        require_real(dtype)
        require_size(shape)
        with opener() as file:
            return npy.read_array(file, allow_pickle=False)

    return NamedTensor(name, shape, load)


def _npy(path: Path, _: ExitStack) -> list[NamedTensor]:
    return [_array(path.stem, lambda: path.open("rb"), path.stat().st_size)]


def _npz(path: Path, files: ExitStack) -> list[NamedTensor]:
    archive = files.enter_context(zipfile.ZipFile(path))
    members = archive.infolist()
    require_count(len(members))
    # zipfile unpacks the other methods without regard to how much was asked for.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise ValueError("it is compressed in a way that numpy does not write")
    return [_member(archive, member) for member in members]


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NamedTensor:
    """A member that is no readable array is skipped. The others still get their answers."""
    name = member.filename.removesuffix(".npy")
    try:
        return _array(name, partial(archive.open, member), member.file_size)
    except ValueError as error:
        return unreadable(name, f"it is not an array that numpy can read: {error}")


def _safetensors(path: Path, files: ExitStack) -> list[NamedTensor]:
    file = files.enter_context(safe_open(path, framework="numpy", backend="pread"))
    names = file.keys()
    require_count(len(names))

    def load(name: str) -> NDArray[Any]:
        header = file.get_slice(name)
        dtype = header.get_dtype()
        if dtype not in _READABLE and not dtype.startswith(("I", "U")):
            raise Unsuitable(f"its dtype {dtype} cannot be read: save it as bf16 or wider")
        require_size(header.get_shape())
        if dtype == "BF16":
            import ml_dtypes  # noqa: F401  (slow to load; it teaches numpy the name bfloat16)
        return as_numpy(file.get_tensor(name))

    return [
        NamedTensor(name, tuple(file.get_slice(name).get_shape()), partial(load, name))
        for name in names
    ]


def _checkpoint(path: Path, _: ExitStack) -> list[NamedTensor]:
    """Every tensor in the file. Where the file can be mapped, entries are read on demand."""
    torch = _safe_torch(path)
    mapped = _can_be_mapped(path)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            torch.sparse.check_sparse_tensor_invariants(),
        ):
            saved = torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)
    except pickle.UnpicklingError as error:
        named = re.search(r"GLOBAL ([\w.]+)", str(error))
        fault = f"holds an object of {named[1][:100]}" if named else "is no plain checkpoint"
        remedy = 'Save the tensors alone, as in torch.save(optimizer.state_dict()["state"], FILE)'
        if re.search(r"DTensor|torch\.distributed\.", str(error)):
            fault, remedy = "holds one rank's part of distributed tensors", GATHER
        raise InputError(
            f"{quote(str(path))} {fault}, so torch.load(weights_only=True) refuses it. {remedy}"
        ) from error
    except PermissionError:
        raise
    except Exception as error:  # torch raises all sorts, with advice to load the file unsafely
        raise ValueError("it is damaged, or torch.save did not write it") from error
    return nested_tensors(saved, in_checkpoint=True)


def _distributed(path: Path, _: ExitStack) -> list[NamedTensor]:
    raise InputError(
        "a distributed checkpoint cannot be opened safely. If you trust it, convert it with: "
        "python -m torch.distributed.checkpoint.format_utils dcp_to_torch "
        f"{shlex.quote(str(path.absolute().parent))} whole.pt"
    )


def _can_be_mapped(path: Path) -> bool:
    """The oldest format is no archive. In a compressed one, torch would map the wrong bytes."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return all(each.compress_type == zipfile.ZIP_STORED for each in archive.infolist())


def _safe_torch(path: Path) -> Any:
    try:
        torch = import_module("torch")
    except ImportError:
        problem = "torch is not installed"
    else:
        if _is_safe(str(torch.__version__)):
            return torch
        problem = f"this is torch {torch.__version__}"
    raise InputError(
        f"only torch 2.10 or later can open {quote(str(path))} safely, and {problem}. "
        "Install it, or save the tensors with safetensors.torch.save_file"
    )


def _is_safe(version: str) -> bool:
    """A preview of the least version, such as 2.10.0a0, may be from before the fix."""
    found = re.match(r"(\d+)\.(\d+)\.(\d+)(a|b|rc|\.dev)?", version)
    if found is None:
        return False
    release = tuple(map(int, found.groups()[:3]))
    return release > LEAST_TORCH if found[4] else release >= LEAST_TORCH


READERS = {
    ".safetensors": _safetensors,
    ".npy": _npy,
    ".npz": _npz,
    ".pt": _checkpoint,
    ".pth": _checkpoint,
    ".bin": _checkpoint,
    ".ckpt": _checkpoint,
    ".distcp": _distributed,
}

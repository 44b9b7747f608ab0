"""The tensors in a file or a mapping. Headers are read at once, and entries only on demand."""

import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from math import prod
from pathlib import Path
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from intervalns.model.errors import InputError
from intervalns.model.messages import quote
from intervalns.sources.arrays import MAX_TENSORS, Unsuitable, as_numpy, require_real, require_size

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


@dataclass(frozen=True)
class Tensor:
    """A named tensor. `load` returns its entries, or raises `Unsuitable`."""

    name: str
    load: Callable[[], NDArray[Any]]


@contextmanager
def tensors(source: object) -> Iterator[list[Tensor]]:
    """The tensors of a path, of a mapping from names to arrays, or of one array."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if path.suffix.lower() not in _READERS:
            raise InputError(
                f"{quote(str(path))} is not a .npy, .npz or .safetensors file. A pickle, such as "
                "a .pt file, is never opened: convert it with safetensors.torch.save_file"
            )
        if not path.is_file():
            raise InputError(f"no file is called {quote(str(path))}")
        with ExitStack() as files:
            found = _guarded(path, partial(_READERS[path.suffix.lower()], path, files))
            yield [Tensor(each.name, partial(_guarded, path, each.load)) for each in found]
    else:
        named = source if isinstance(source, Mapping) else {"matrix": source}
        _require_count(len(named))
        yield [Tensor(str(name), partial(_in_memory, value)) for name, value in named.items()]


def _require_count(count: int) -> None:
    if count > MAX_TENSORS:
        raise InputError(f"there are more than the limit of {MAX_TENSORS} tensors")


def _in_memory(value: object) -> NDArray[Any]:
    require_size(getattr(value, "shape", ()))
    return as_numpy(value)


def _guarded(path: Path, read: Callable[[], Any]) -> Any:
    try:
        return read()
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {quote(str(path))}: {error.strerror or error}") from error
    except _DAMAGE as error:
        raise InputError(
            f"{quote(str(path))} is not a valid {path.suffix} file: {str(error)[:200]}"
        ) from error


def _array(name: str, opener: Callable[[], IO[bytes]], size: int) -> Tensor:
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

    return Tensor(name, load)


def _npy(path: Path, _: ExitStack) -> list[Tensor]:
    return [_array(path.stem, lambda: path.open("rb"), path.stat().st_size)]


def _npz(path: Path, files: ExitStack) -> list[Tensor]:
    archive = files.enter_context(zipfile.ZipFile(path))
    members = archive.infolist()
    _require_count(len(members))
    # zipfile unpacks the other methods without regard to how much was asked for.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise ValueError("it is compressed in a way that numpy does not write")
    return [_member(archive, member) for member in members]


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Tensor:
    """A member that is no readable array is skipped. The others still get their answers."""
    name = member.filename.removesuffix(".npy")

    def load() -> NDArray[Any]:
        try:
            array = _array(name, partial(archive.open, member), member.file_size)
        except ValueError as error:
            raise Unsuitable(f"it is not an array that numpy can read: {error}") from error
        return array.load()

    return Tensor(name, load)


def _safetensors(path: Path, files: ExitStack) -> list[Tensor]:
    file = files.enter_context(safe_open(path, framework="numpy"))
    names = file.keys()
    _require_count(len(names))

    def load(name: str) -> NDArray[Any]:
        header = file.get_slice(name)
        dtype = header.get_dtype()
        if dtype not in _READABLE and not dtype.startswith(("I", "U")):
            raise Unsuitable(f"its dtype {dtype} cannot be read: save it as bf16 or wider")
        require_size(header.get_shape())
        if dtype == "BF16":
            import ml_dtypes  # noqa: F401  (slow to load; it teaches numpy the name bfloat16)
        return as_numpy(file.get_tensor(name))

    return [Tensor(name, partial(load, name)) for name in names]


_READERS = {".npy": _npy, ".npz": _npz, ".safetensors": _safetensors}

"""Files that `torch.save` wrote. They are opened with `weights_only=True`, and in no other way."""

import pickle
import re
import warnings
import zipfile
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

from intervalns.model.errors import InputError
from intervalns.model.messages import quote
from intervalns.readers.tensors.nested import nested_tensors
from intervalns.readers.tensors.tensor import NamedTensor

LEAST_TORCH = (2, 10, 0)
"""In earlier versions a crafted file can get past `weights_only=True`."""


def checkpoint(path: Path, _: ExitStack) -> list[NamedTensor]:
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
        raise InputError(
            f"{quote(str(path))} {fault}, so torch.load(weights_only=True) refuses it. "
            "Save the tensors alone, as in torch.save(optimizer.state_dict(), FILE)"
        ) from error
    except PermissionError:
        raise
    except Exception as error:  # torch raises all sorts, with advice to load the file unsafely
        raise ValueError("it is damaged, or torch.save did not write it") from error
    return nested_tensors(saved, in_checkpoint=True)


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

"""An iteration or a table from a user's file, which is read and never run.

A reader for each kind of file reports what the file holds to a `Survey`, and `choose` takes the
one table that is meant, or refuses. docs/schedule-files.md describes the rules.
"""

from pathlib import Path

from intervalns.model.errors import InputError
from intervalns.readers.rows import Found
from intervalns.readers.tables.budget import MAX_DEPTH
from intervalns.readers.tables.choice import choose
from intervalns.readers.tables.survey import Survey

MAX_MIB = 2
MAX_JSON_MIB = 16  # the largest certificate, and a notebook with its pictures


def read_file(path: str, name: str | None, steps: int | None, callers: bool = False) -> Found:
    """The iteration or table of that name in the file, or the only one there."""
    kind = Path(path).suffix.lower()
    try:
        text = _text(path, MAX_JSON_MIB if kind in (".json", ".ipynb") else MAX_MIB)
        if (code := _python(text, kind)) is None:
            return Found(choose(_survey(text, kind), path, name))
        from intervalns.readers import python

        return python.read(code, path, name, steps, callers)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: it is nested past the limit of {MAX_DEPTH} levels") from None


def _text(path: str, mebibytes: int) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read((mebibytes << 20) + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from error
    if len(text) > mebibytes << 20:
        raise InputError(f"it is past the limit of {mebibytes} MiB")
    if "\0" in text:
        raise InputError("it is not UTF-8 text. Save it as UTF-8, or a workbook as CSV UTF-8")
    return text


def _python(text: str, kind: str) -> str | None:
    if kind in (".py", ".pyi", ".ipynb"):
        return text
    if kind in (".json", ".yaml", ".yml", ".toml", ".csv", ".tsv"):
        return None
    from intervalns.readers.tables.pasted import as_python

    return as_python(text)


def _survey(text: str, kind: str) -> Survey:
    match kind:
        case ".json":
            from intervalns.readers.tables.documents import read_json as read
        case ".yaml" | ".yml":
            from intervalns.readers.tables.yaml_files import read
        case ".toml":
            from intervalns.readers.tables.documents import read_toml as read
        case ".csv" | ".tsv":
            from intervalns.readers.tables.sheets import read
        case _:
            from intervalns.readers.tables.pasted import read
    return read(text)

"""Printing: results to stdout, progress to stderr, and no control character to either."""

import json
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import TypeVar

from intervalns.model.errors import InputError
from intervalns.model.exact import text
from intervalns.model.messages import Progress, silent

STATUS = {"proved": 0, "refuted": 1, "undecided": 3}

Result = TypeVar("Result")
Detail = TypeVar("Detail")

_KEYWORDS = (
    "band|coeffs|constant|degree|delta|device|digits|dtype|expect|extend|forever|format|headroom|"
    "ideal|kernel|margin|max_digits|only|output|poly|run|safety|schedule|shape|sigma_max|sigma_min|"
    "stack|step_error|steps|strict|tensors"
)
_KEYWORD = rf"`({_KEYWORDS})(?:=([^`]+))?`"
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(*lines: str, err: bool = False) -> None:
    """Print lines. Users' text in them cannot drive the terminal."""
    shown = _CONTROL.sub(lambda match: repr(match[0])[1:-1], as_flags("\n".join(lines)))
    print(shown, file=sys.stderr if err else sys.stdout)


def show(
    as_json: bool,
    report: Callable[[Result, Detail], str],
    fields: Callable[[Result, Detail], object],
    result: Result,
    detail: Detail,
    err: bool = False,
) -> None:
    """Print a result as text, or as JSON in which every `Fraction` is an exact string."""
    if as_json:
        print(json.dumps(_plain(fields(result, detail)), indent=2))
    else:
        say(report(result, detail), err=err)


def file_of(output: str | None, as_json: bool) -> str | None:
    """The file that `-o` names. `-` is stdout, and no file."""
    if as_json and output == "-":
        raise InputError("--json and -o - both need stdout: give only one")
    return None if output == "-" else output


def _plain(value: object, key: str = "") -> object:
    if isinstance(value, dict):
        return {name: _plain(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, str) and key in ("cause", "message", "origin", "reason", "remedy"):
        return as_flags(value)
    return text(value) if isinstance(value, Fraction) else value


def as_flags(message: str) -> str:
    """The library's `sigma_min` and `steps=5` are --sigma-min and --steps 5 here."""

    def flag(match: re.Match[str]) -> str:
        name, value = "--" + match[1].replace("_", "-"), (match[2] or "True").strip("'")
        return name if value == "True" else f"{name} {value}"

    return re.sub(_KEYWORD, flag, message) if "`" in message else message


@contextmanager
def progress() -> Iterator[Progress]:
    """After a second of work, keep showing the latest report, on a terminal only."""
    if not sys.stderr.isatty():
        yield silent
        return
    latest, start, done = ["working"], time.monotonic(), threading.Event()

    def keep_showing() -> None:
        wait = 1.0
        while not done.wait(wait):
            line = _CONTROL.sub("?", f"{latest[0]} ({time.monotonic() - start:.0f} s)")
            sys.stderr.write(f"\r{line[:79]}\x1b[K")
            sys.stderr.flush()
            wait = 0.2
        sys.stderr.write("\r\x1b[K")

    thread = threading.Thread(target=keep_showing, daemon=True)
    thread.start()
    try:
        yield lambda message: latest.__setitem__(0, message)
    finally:
        done.set()
        thread.join()

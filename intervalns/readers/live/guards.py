"""What surrounds a user's code while it runs. None of it is a sandbox."""

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import NoReturn

import numpy as np

from intervalns.model.doubts import Refuses, Skips, Unreadable, unreadable
from intervalns.readers.live.places import Places

MAX_CPU_SECONDS = 30


class _NoInput(io.StringIO):
    def read(self, size: int | None = -1, /) -> NoReturn:
        raise unreadable("run-time", None, "reads standard input", "pass that value as an argument")

    readline = read


class _OutOfTime(BaseException):
    """Not an `Exception`, which the user's code might catch."""


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """An attribute has another value for a while."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def importing(script: str, args: Sequence[str] = ()) -> Iterator[None]:
    """A script has no input, and what it prints goes to standard error."""
    sys.stdout.flush()
    output = os.dup(1)
    os.dup2(2, 1)
    try:
        with (
            redirect_stdout(sys.stderr),
            replaced(sys, "argv", [script, *args]),
            replaced(sys, "stdin", _NoInput()),
        ):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(output, 1)
        os.close(output)


@contextmanager
def users_code(places: Places) -> Iterator[None]:
    """It is called many times, so what it prints or warns of is dropped. It may raise `Refuses`."""
    with (
        redirect_stdout(io.StringIO()),
        replaced(sys, "stdin", _NoInput()),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
        _time_limit(),
    ):
        try:
            yield
        except (Unreadable, Refuses, Skips):
            raise
        except (Exception, SystemExit) as error:
            raise places.refusal(error) from error


@contextmanager
def _time_limit() -> Iterator[None]:
    """A loop that waits for convergence never ends on a zero matrix."""
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return

    def stop(*_: object) -> NoReturn:
        raise _OutOfTime

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_CPU_SECONDS)
    try:
        yield
    except _OutOfTime:
        cause = f"is past the limit of {MAX_CPU_SECONDS} CPU seconds for one call"
        raise unreadable("limit", None, cause) from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)

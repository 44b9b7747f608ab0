"""The command line. Each command has a module here that parses, calls the library and renders.

A command's module imports the library inside its function, so that `--help` stays quick.
"""

import gc
import io
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from intervalns.model.errors import InputError, Undecided

COMMANDS = (
    "audit",
    "certify",
    "check",
    "bound",
    "solve",
    "compare",
    "plot",
    "converge",
    "matrix",
    "design",
    "export",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"intervalns.cli.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="intervalns")
def group() -> None:
    """Audit Muon's Newton-Schulz code, and prove what it does to singular values.

    \b
    Exit status:
      0  proved, valid, passed or done
      1  refuted, invalid, failed, or no solution
      2  bad usage or input
      3  undecided
      70 an internal fault

    \b
    Examples:
      intervalns audit examples/train.py
      intervalns certify --sigma-min 0.002 --delta 0.32
    """


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status. Only a finished answer gives 0 or 1."""
    # click's own main() exits with 1 on Ctrl-C and on a closed pipe, which would mean "refuted".
    try:
        try:
            with group.make_context("intervalns", arguments) as context:
                status = int(group.invoke(context) or 0)
        except click.exceptions.Exit as done:
            status = done.exit_code
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        return 2
    except InputError as error:
        return _complain(f"error: {error}", 2)
    except Undecided as limit:
        return _complain(f"UNDECIDED: {limit}", 3)
    except KeyboardInterrupt:
        return _complain("interrupted", 130)
    except BrokenPipeError:
        return 141
    except OSError as error:
        return _complain(f"error: {error}", 2)
    except Exception as error:
        return _complain(f"internal fault, and no verdict; please report it: {error!r}", 70)
    return status


def _complain(message: str, status: int) -> int:
    from intervalns.cli.output import say

    say(message, err=True)
    return status


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = run(sys.argv[1:])
    except OSError:  # stderr is closed or full too
        status = 2
    if status > 3 or status == 2:  # what is left unwritten would fail again on the way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    gc.freeze()  # spares the collections at exit
    sys.exit(status)

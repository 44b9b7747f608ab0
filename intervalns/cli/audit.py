"""`intervalns audit`."""

from functools import partial
from typing import Any

import click

from intervalns.cli import options
from intervalns.cli.output import progress, show
from intervalns.model.errors import InputError

_STATUS = {"passed": 0, "failed": 1, "undecided": 3}


@click.command(cls=options.Command)
@click.argument("given", nargs=-1, metavar="[FILE[:NAME]] [-- ARGUMENTS]")
@click.option(
    "--run",
    metavar="FILE.py[:FUNCTION]",
    help="Run this script until its optimizer steps. Or run this function, or module:function.",
)
@options.schedule
@click.option("--sigma-min", metavar="X", help="The least singular value.  [default: 1e-3]")
@click.option(
    "--sigma-max",
    metavar="X",
    help="The greatest singular value.  [default: what the code's normalisation allows; else 1]",
)
@click.option("--delta", metavar="D", help="Fail if an output ends farther than D from 1.")
@click.option("--strict", is_flag=True, help="Fail on a warning too.")
@options.kernel
@click.option(
    "--shape",
    metavar="MxN",
    multiple=True,
    help="A shape of your weights, in any rank. May repeat.",
)
@click.option(
    "--device",
    type=click.Choice(["cpu", "gpu", "cuda", "tpu"]),
    help="The only device that it runs on.  [default: any that the code allows]",
)
@click.option("-v", "--verbose", is_flag=True, help="Show every figure, and programs to reproduce.")
@options.folder
@options.as_json
def command(given: tuple[str, ...], verbose: bool, as_json: bool, **asked: Any) -> int:
    """Say whether your Newton-Schulz code is safe, and what to fix.

    FILE is a Python file, a notebook, or a file with a table. It is read, and never run. NAME picks
    a function, a method or a table in it.

    Exits with 1 if there is an error, and with 3 if the code cannot be followed.

    \b
    Examples:
      intervalns audit examples/train.py
      intervalns audit --schedule cans-nemo  # exit 1
    """
    from intervalns.commands.audit import audit
    from intervalns.gate import paths
    from intervalns.render.audit import fields, report

    if str(asked["run"]).endswith(".py"):
        asked["args"], given = given, ()
    if len(given) > 1:
        raise InputError("give one file. Arguments after -- are for a script, with `run`")
    file = given[0] if given else None
    if file is not None and asked["schedule"] is not None:
        raise InputError("give the file once: either as FILE or with `schedule`")
    asked["schedule"] = asked["schedule"] if file is None else file
    with progress():
        result = audit(**options.given(asked))
    saved = paths(result.certificates(), asked["output"])
    show(as_json, partial(report, verbose=verbose), fields, result, saved)
    return _STATUS[result.verdict]

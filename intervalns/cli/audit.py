"""`intervalns audit`."""

from typing import Any

import click

from intervalns.cli import options
from intervalns.cli.output import progress, show
from intervalns.cli.saving import keep


@click.command(cls=options.Command)
@options.schedule
@options.sigma
@options.kernel
@options.folder
@options.as_json
def command(output: str | None, as_json: bool, **asked: Any) -> int:
    """Say what a schedule does, and what is wrong with it.

    Exits with 1 if a finding is an error.

    \b
    Examples:
      intervalns audit --schedule examples/train.py
      intervalns audit --schedule cans-nemo  # exit 1
    """
    from intervalns.commands.audit import audit
    from intervalns.render.audit import fields, report

    with progress():
        result = audit(**options.given(asked))
    paths = keep(result.profile.certificates(), output, [asked["schedule"]])
    show(as_json, report, fields, result, paths)
    return 0 if result else 1

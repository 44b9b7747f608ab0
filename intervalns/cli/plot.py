"""`intervalns plot`."""

from typing import Any

import click

from intervalns.cli import options
from intervalns.cli.output import progress, say


@click.command(cls=options.Command)
@click.argument("schedules", nargs=-1, metavar="[SCHEDULE]...")
@options.several
@options.sigma
@options.target
@click.option("-o", "--output", metavar="FILE", required=True, help="A .png, .svg or .pdf file.")
def command(schedules: tuple[str, ...], schedule: tuple[str, ...], **asked: Any) -> int:
    """Draw where each singular value ends, with proved bounds.

    \b
    Example:
      intervalns plot muon you-5 --delta 0.3 -o bands.png
    """
    from intervalns.commands.plot import plot
    from intervalns.render.plot import report

    with progress() as told:
        envelopes = plot([*schedules, *schedule], **options.given(asked), progress=told)
    say(report(envelopes, asked["output"]))
    return 0

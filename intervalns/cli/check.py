"""`intervalns check`."""

from typing import Any

import click

from intervalns.cli import options
from intervalns.cli.output import progress, show


@click.command(cls=options.Command)
@click.argument("paths", nargs=-1, required=True)
@click.option(
    "--schedule",
    metavar="NAME|FILE[:NAME]",
    help="Fail if a certificate is about other rows, steps or operations.",
)
@options.rows
@click.option(
    "--expect",
    type=click.Choice(["proved", "refuted"]),
    help="Fail unless the schedule is shown to meet its target, or to miss it.",
)
@options.as_json
def command(paths: tuple[str, ...], expect: Any, as_json: bool, **naming: Any) -> int:
    """Check certificates, in files or folders.

    A valid refutation exits with 0, as a valid proof does, unless you --expect proved.

    \b
    Examples:
      intervalns check certificates/muon-band.json --schedule muon --expect proved
      intervalns check certificates
    """
    from intervalns.commands.check import check
    from intervalns.readers.schedules import load_schedule
    from intervalns.render.check import fields, report

    schedule = load_schedule(**naming) if options.given(naming) else None
    with progress() as told:
        results = check(paths, schedule, expect=expect, progress=told)
    show(as_json, report, fields, results, schedule)
    return 0 if results else 1

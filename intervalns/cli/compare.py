"""`intervalns compare`."""

from typing import Any

import click

from intervalns.cli import options
from intervalns.cli.output import progress, show


@click.command(cls=options.Command)
@click.argument("schedules", nargs=-1, metavar="[SCHEDULE]...")
@options.several
@options.sigma
@options.kernel
@options.shape
@options.folder
@options.as_json
def command(
    schedules: tuple[str, ...],
    schedule: tuple[str, ...],
    as_json: bool,
    **asked: Any,
) -> int:
    """Show schedules side by side; by default, the catalogue.

    \b
    Example:
      intervalns compare muon you-5 polar-express-nanogpt examples/train.py
    """
    from intervalns.commands.compare import band_certificates, compare
    from intervalns.gate import paths
    from intervalns.render.compare import fields, report

    with progress() as told:
        results = compare([*schedules, *schedule], **options.given(asked), progress=told)
    show(as_json, report, fields, results, paths(band_certificates(results), asked["output"]))
    return 0

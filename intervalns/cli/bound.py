"""`intervalns bound`."""

from typing import Any

import click

from intervalns.cli import options
from intervalns.cli.output import progress, show


@click.command(cls=options.Command)
@options.schedule
@options.sigma
@options.digits
@options.arithmetic
@options.max_digits
@options.folder
@options.as_json
def command(as_json: bool, **asked: Any) -> int:
    """Find the narrowest band that holds every output.

    \b
    Example:
      intervalns bound --schedule you-5 --sigma-min 0.01 --digits 20
    """
    from intervalns.commands.bound import bound
    from intervalns.gate import paths
    from intervalns.render import bound as render
    from intervalns.results.bound import Diverges

    try:
        with progress():
            result = bound(**options.given(asked))
    except Diverges as divergence:
        saved = paths(divergence.certificates(), asked["output"])
        show(
            as_json, render.divergence_report, render.divergence_fields, divergence.decision, saved
        )
        return 1
    saved = paths(result.certificates(), asked["output"])
    show(as_json, render.report, render.fields, result, saved)
    return 0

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
def command(output: str | None, as_json: bool, **asked: Any) -> int:
    """Find the narrowest band that holds every output.

    \b
    Example:
      intervalns bound --schedule you-5 --sigma-min 0.01 --digits 20
    """
    from intervalns.commands.bound import bound
    from intervalns.gate import save
    from intervalns.render import bound as render
    from intervalns.results.bound import Diverges

    try:
        with progress():
            result = bound(**options.given(asked))
    except Diverges as divergence:
        decision = divergence.decision
        paths = save(
            {"diverges": decision.certificate}, output, [asked["schedule"], asked["kernel"]]
        )
        show(as_json, render.divergence_report, render.divergence_fields, decision, paths)
        return 1
    paths = save(result.certificates(), output, [asked["schedule"], asked["kernel"]])
    show(as_json, render.report, render.fields, result, paths)
    return 0

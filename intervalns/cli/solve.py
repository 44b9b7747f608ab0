"""`intervalns solve`."""

from typing import Any

import click

from intervalns.cli import options
from intervalns.cli.output import STATUS, progress, show


@click.command(cls=options.Command)
@click.argument("question", type=click.Choice(["sigma-min", "sigma-max", "steps", "step-error"]))
@options.schedule
@options.sigma
@options.target
@options.forever
@options.digits
@options.arithmetic
@options.max_digits
@options.folder
@options.as_json
def command(question: Any, as_json: bool, **asked: Any) -> int:
    """Find where a claim stops being true.

    The answer is proved, and the next value beyond it is refuted. When solving for steps,
    --steps limits the search.

    \b
    Examples:
      intervalns solve sigma-min --delta 0.32
      intervalns solve steps --sigma-min 1e-6 --delta 0.32
    """
    from intervalns.commands.solve import solve
    from intervalns.gate import paths
    from intervalns.render.solve import fields, report

    with progress() as told:
        result = solve(question, **options.given(asked), progress=told)
    show(as_json, report, fields, result, paths(result.certificates(), asked["output"]))
    if result.holds is None:
        return 1
    return 0 if result else STATUS["undecided"]

"""`intervalns design`."""

from functools import partial
from typing import Any

import click

from intervalns.cli import options
from intervalns.cli.output import progress, show
from intervalns.model.errors import InputError


@click.command(cls=options.Command)
@options.sigma
@click.option("--steps", metavar="K", help="The narrowest band in so many steps.  [default: 5]")
@click.option("--delta", metavar="D", help="Or the fewest matrix products that reach this delta.")
@click.option(
    "--degree",
    metavar="N[,...]",
    help="One odd degree, or one a step; with --delta alone, those to choose from.  "
    "[default: 5; with --delta alone, 3,5]",
)
@click.option("--constant", is_flag=True, help="One row for every step, as torch's Muon takes.")
@click.option("--ideal", is_flag=True, help="The unguarded optimum over the reals, for papers.")
@click.option(
    "--headroom", metavar="H", help="Keep the band up to 1 + H times sigma-max.  [default: 0.01]"
)
@click.option(
    "--margin", metavar="M", help="Scale each step's allowance for bf16 rounding.  [default: 1]"
)
@options.kernel
@click.option("--digits", metavar="D", help="Decimal places.  [default: as many as matter]")
@click.option(
    "--format",
    "form",
    type=click.Choice(["python", "torch", "optax", "json"]),
    help="What to print.  [default: python]",
)
@options.folder
@options.as_json
def command(form: str | None, output: str | None, as_json: bool, **asked: Any) -> int:
    """Design coefficients, certified for the digits printed.

    \b
    Examples:
      intervalns design --sigma-min 1e-3 --steps 5
      intervalns design --sigma-min 1e-3 --delta 0.05 --format torch -o design.json
    """
    from intervalns.commands.design import design
    from intervalns.gate import save
    from intervalns.render import design as render
    from intervalns.results.design import Unattainable

    if as_json and form not in (None, "json"):
        raise InputError(f"--json and --format {form} both need stdout: give only one")
    as_json = as_json or form == "json"
    try:
        with progress() as told:
            result = design(**options.given(asked), progress=told)
    except Unattainable as reason:
        show(as_json, render.failure_report, render.failure_fields, reason, [])
        return 1
    report = partial(render.report, form="python" if as_json else form or "python")
    report(result, [])  # a format that cannot hold the design is refused before anything is written
    show(as_json, report, render.fields, result, save(result.certificates(), output))
    return 0

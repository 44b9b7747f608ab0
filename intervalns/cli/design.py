"""`intervalns design`."""

from typing import Any

import click

from intervalns.cli import options
from intervalns.cli.output import progress, show


@click.command(cls=options.Command)
@options.sigma
@click.option("--steps", metavar="K", help="The narrowest band in so many steps.  [default: 5]")
@click.option("--delta", metavar="D", help="Or the cheapest schedule that reaches this delta.")
@click.option(
    "--degree",
    metavar="N[,...]",
    help="One odd degree, or one a step; with --delta alone, those to choose from.  "
    "[default: 5; with --delta alone, 3,5]",
)
@click.option("--constant", is_flag=True, help="One row for every step, as torch's Muon takes.")
@click.option(
    "--ideal",
    is_flag=True,
    help="The best in exact arithmetic, for papers. It may blow up in bf16.",
)
@click.option(
    "--headroom", metavar="H", help="Keep the band up to 1 + H times sigma-max.  [default: 0.01]"
)
@click.option(
    "--margin", metavar="M", help="Scale each step's allowance for bf16 rounding.  [default: 1]"
)
@click.option(
    "--kernel",
    metavar="NAME|FILE[:NAME]",
    help="Design for one kernel, or for the loop in your file.  [default: every kernel]",
)
@options.shape
@click.option(
    "--tensors", metavar="FILE", multiple=True, help="Choose --sigma-min to suit these matrices."
)
@click.option("--only", metavar="PATTERN", multiple=True, help="Only the tensors named like this.")
@click.option("--stack", is_flag=True, help="Read a tensor's leading axes as a stack of matrices.")
@click.option("--digits", metavar="D", help="Decimal places.  [default: as many as matter]")
@click.option(
    "--format",
    type=click.Choice(["python", "torch", "optax", "timm", "json"]),
    help="What to print. A library's format implies its kernel.  [default: python]",
)
@options.folder
@options.as_json
def command(as_json: bool, tensors: tuple[str, ...], **asked: Any) -> int:
    """Design coefficients to paste, with a proof of their band.

    \b
    Examples:
      intervalns design --sigma-min 1e-3 --steps 5
      intervalns design --sigma-min 1e-3 --delta 0.05 --format torch -o design.json
      intervalns design --sigma-min 1e-3 --delta 0.2 --shape 768x3072
    """
    from intervalns.commands.design import design
    from intervalns.gate import paths
    from intervalns.render import design as render
    from intervalns.results.design import Unattainable

    as_json = as_json or asked["format"] == "json"
    try:
        with progress() as told:
            result = design(**options.given(asked), tensors=tensors or None, progress=told)
    except Unattainable as reason:
        saved = paths(reason.certificates(), asked["output"])
        show(as_json, render.failure_report, render.failure_fields, reason, saved)
        return 1
    saved = paths(result.certificates(), asked["output"])
    show(as_json, render.report, render.fields, result, saved)
    return 0

"""`intervalns converge`."""

from typing import Any

import click

from intervalns.cli import options
from intervalns.cli.output import STATUS, file_of, progress, show


@click.command(cls=options.Command)
@options.schedule
@click.option(
    "--sigma-min",
    metavar="X",
    help="The least singular value, after normalisation.  [default: all above 0]",
)
@options.sigma_max
@click.option(
    "--max-digits", metavar="N", help="Give up if the proof needs more digits.  [default: 128]"
)
@click.option("-o", "--output", metavar="FILE", help="Write the certificate here; - is stdout.")
@options.as_json
def command(output: str | None, as_json: bool, **asked: Any) -> int:
    """Prove or refute that every singular value tends to 1.

    \b
    Examples:
      intervalns converge --schedule cubic --sigma-max 1.73
      intervalns converge --schedule deepseek-v4 --extend repeat-last --sigma-min 1e-3
    """
    from intervalns.commands.converge import converge
    from intervalns.render.converge import fields, report

    path = file_of(output, as_json)
    with progress():
        result = converge(**options.given(asked), output=path)
    if not result.certificate:
        path = None
    elif output == "-":
        print(result.certificate.text, end="")
    show(as_json, report, fields, result, path, err=output == "-")
    return STATUS[result.verdict]

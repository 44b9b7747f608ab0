"""`intervalns certify`."""

import os
from typing import Any

import click

from intervalns.cli import options
from intervalns.cli.output import STATUS, file_of, progress, show


@click.command(cls=options.Command)
@options.schedule
@click.option(
    "--sigma-min", metavar="X", required=True, help="The least singular value, after normalisation."
)
@options.sigma_max
@options.target
@options.forever
@options.arithmetic
@options.max_digits
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Where the certificate goes; - is stdout.  [default: under certificates/]",
)
@options.as_json
def command(output: str | None, as_json: bool, **asked: Any) -> int:
    """Prove or refute that every singular value ends in a band.

    \b
    Examples:
      intervalns certify --sigma-min 0.002 --delta 0.32
      intervalns certify --sigma-min 1e-3 --steps 7 --forever --band 0.68 1.14
    """
    from intervalns.commands.certify import certify
    from intervalns.gate import file_name, save_one
    from intervalns.render.certify import fields, report

    path = file_of(output, as_json)
    with progress():
        decision = certify(**options.given(asked), output=path)
    if not decision.certificate:
        path = None
    elif output == "-":
        print(decision.certificate.text, end="")
    elif output is None:
        path = os.path.join("certificates", file_name(decision.certificate))
        save_one(decision.certificate, path, [])
    show(as_json, report, fields, decision, path, err=output == "-")
    return STATUS[decision.verdict]

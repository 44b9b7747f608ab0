"""`intervalns export`."""

import sys

import click

from intervalns.cli import options
from intervalns.cli.output import progress, say
from intervalns.model.files import refuse_overwrite


@click.command(cls=options.Command)
@click.argument("certificate")
@click.option("-o", "--output", metavar="FILE", required=True, help="The Lean file; - is stdout.")
def command(certificate: str, output: str) -> int:
    """Turn a certificate into a Lean 4 theorem.

    The file stands alone: `lean FILE` checks it, with no library. It covers proofs and
    refutations of band claims in exact real arithmetic, --forever included.

    \b
    Example:
      intervalns export certificates/muon-band.json -o MuonBand.lean
    """
    from intervalns.checker import Rejected
    from intervalns.commands.export import export
    from intervalns.render.export import report

    refuse_overwrite(output, [certificate])
    try:
        with progress():
            source = export(certificate, None if output == "-" else output)
    except Rejected as reason:
        say(f"{certificate}: INVALID: {reason} [{reason.code}]", err=output == "-")
        return 1
    if output == "-":
        sys.stdout.buffer.write(source.encode())  # Lean reads UTF-8, whatever the console does
    else:
        say(report(source, output))
    return 0

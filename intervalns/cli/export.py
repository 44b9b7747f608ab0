"""`intervalns export`."""

import os
import sys

import click

from intervalns.cli import options
from intervalns.cli.output import progress, say
from intervalns.model.errors import InputError


@click.command(cls=options.Command)
@click.argument("certificates", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="FILE.lean|FOLDER",
    required=True,
    help="A Lean file, - for stdout, or a folder for a Lake package.",
)
def command(certificates: tuple[str, ...], output: str) -> int:
    """Turn certificates into Lean 4 theorems.

    One certificate to FILE.lean stands alone: `lean FILE.lean` checks it, with no library. Files
    or folders of certificates to FOLDER make a Lake package, with a module for each theorem.

    \b
    Examples:
      intervalns export certificates/muon-band.json -o MuonBand.lean
      intervalns export certificates/muon-band.json certificates/cubic-converges.json -o proofs
    """
    from intervalns.checker import Rejected
    from intervalns.commands.export import export, export_package
    from intervalns.render.export import package_report, report

    first, to_file = certificates[0], _is_file(output)
    if to_file and (len(certificates) > 1 or os.path.isdir(first)):
        raise InputError(f"-o {output} holds one theorem. For several, give -o a folder: proofs/")
    try:
        with progress():
            if to_file:
                source = export(first, None if output == "-" else output)
            else:
                modules = export_package(certificates, output)
    except Rejected as reason:
        say(
            f"{f'{first}: ' if to_file else ''}INVALID: {reason} [{reason.code}]", err=output == "-"
        )
        return 1
    if output == "-":
        sys.stdout.buffer.write(source.encode())  # Lean reads UTF-8, whatever the console does
    else:
        say(report(source, output) if to_file else package_report(modules, output))
    return 0


def _is_file(output: str) -> bool:
    """Whether -o names one file rather than a folder. A new file has a suffix, such as .lean."""
    if output != "-" and os.path.exists(output):
        return not os.path.isdir(output)
    return output == "-" or bool(os.path.splitext(output)[1])

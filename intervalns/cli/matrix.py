"""`intervalns matrix`."""

from typing import Any

import click

from intervalns.cli import options
from intervalns.cli.output import progress, show


@click.command(cls=options.Command)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--schedule",
    metavar="NAME|FILE[:NAME]",
    multiple=True,
    help="A catalogue entry, or a table in your file. Repeat it to rank several.  [default: muon]",
)
@options.rows
@click.option(
    "--only",
    metavar="PATTERN",
    multiple=True,
    help="Take the tensors named like this: '*.mlp.*'. Repeat it to take more.",
)
@click.option(
    "--stack",
    is_flag=True,
    help="Read an 8x64x256 tensor as 8 matrices.  [default: one of 8x16384, as a conv filter]",
)
@click.option(
    "--dtype",
    type=click.Choice(["bf16", "fp16"]),
    help="Also run the steps in this format, and measure their rounding errors.",
)
@options.kernel
@click.option(
    "--sigma-min",
    metavar="X",
    help="With --dtype: find how much rounding error the inputs from X up can take.  "
    "[default: 0.01]",
)
@click.option(
    "--delta", metavar="D", help="With --dtype: they must end within D of 1.  [default: 0.5]"
)
@options.folder
@options.as_json
def command(
    files: tuple[str, ...],
    schedule: tuple[str, ...],
    as_json: bool,
    **asked: Any,
) -> int:
    """Try schedules on your own gradients or momenta.

    Each matrix is divided by its Frobenius norm. The steps should then take every singular value
    to 1. This shows how near they come.

    FILE is .safetensors, .npy, .npz, a torch checkpoint, the index of a sharded checkpoint, or a
    folder of these. A torch checkpoint needs torch 2.10 or later.

    \b
    Examples:
      intervalns matrix gradients.npz
      intervalns matrix gradients.npz --schedule muon --schedule you-5
      intervalns matrix gradients.npz --steps 7 --dtype bf16
    """
    from intervalns.commands.matrix import matrix
    from intervalns.gate import paths
    from intervalns.render.matrix import fields, report
    from intervalns.results.matrices import Ranking

    with progress() as told:
        if schedule:
            result = matrix(files, list(schedule), progress=told, **options.given(asked))
        else:
            result = Ranking([matrix(files, progress=told, **options.given(asked))])
    show(as_json, report, fields, result, paths(result.certificates(), asked["output"]))
    return 0

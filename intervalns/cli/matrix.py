"""`intervalns matrix`."""

from typing import Any

import click

from intervalns.cli import options
from intervalns.cli.output import progress, show


@click.command(cls=options.Command)
@click.argument("file")
@options.schedule
@click.option("--only", metavar="PATTERN", help="Only the tensors named like this: '*.mlp.*'.")
@click.option(
    "--stack",
    is_flag=True,
    help="Read leading axes as a stack of matrices.  [default: flatten, as a conv filter]",
)
@click.option(
    "--dtype",
    type=click.Choice(["bf16", "fp16"]),
    help="Also measure each step's error in this format, beside the budget for it.",
)
@options.kernel
@click.option("--sigma-min", metavar="X", help="The budget covers inputs from X.  [default: 0.01]")
@click.option("--delta", metavar="D", help="The budget keeps them within D of 1.  [default: 0.5]")
@options.folder
@options.as_json
def command(file: str, output: str | None, as_json: bool, **asked: Any) -> int:
    """Bound how far each matrix in a file ends from its polar factor.

    FILE is .npy, .npz or .safetensors. Each matrix is first divided by its Frobenius norm.

    \b
    Examples:
      intervalns matrix gradients.npz
      intervalns matrix gradients.npz --steps 7 --dtype bf16
    """
    from intervalns.commands.matrix import matrix
    from intervalns.gate import save
    from intervalns.render.matrix import fields, report

    with progress() as told:
        result = matrix(file, progress=told, **options.given(asked))
        paths = save(result.certificates(), output, [file, asked["schedule"]])
    show(as_json, report, fields, result, paths)
    return 0

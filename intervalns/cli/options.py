"""Options that mean the same in every command. Their names are the library's keywords."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., Any])


class Command(click.Command):
    """click keeps the last of a repeated option, and drops the others without a word."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = self.make_parser(ctx).parse_args(list(args))[2]
        for each in typed:
            if (
                isinstance(each, click.Option)
                and typed.count(each) > 1
                and not (each.multiple or each.is_flag)
            ):
                raise click.UsageError(f"{each.opts[-1]} is given more than once", ctx)
        return super().parse_args(ctx, args)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """One decorator that adds all these options, in this order."""

    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Only the options that were typed, so that the library's defaults are the only ones."""
    return {name: value for name, value in options.items() if value is not None}


stepping = together(
    click.option("--steps", metavar="K", help="How many steps.  [default: the schedule's own]"),
    click.option(
        "--extend",
        type=click.Choice(["repeat-last", "cycle"]),
        help="Which row follows the last of a table.",
    ),
    click.option(
        "--safety", metavar="S", help="Divide each step's input by S first, such as 1.01."
    ),
)
rows = together(
    click.option(
        "--coeffs",
        metavar="'a,b,c;...'",
        help="The coefficients of x, x^3, x^5, ... One row a step.",
    ),
    click.option("--poly", metavar="'c0,c1,...'", help="Any polynomial, constant term first."),
    stepping,
)
schedule = together(
    click.option(
        "--schedule",
        metavar="NAME|FILE[:NAME]",
        help="A catalogue entry, or the iteration or table in your file.  [default: muon]",
    ),
    rows,
)
sigma_max = click.option(
    "--sigma-max", metavar="X", help="The greatest singular value.  [default: 1]"
)
sigma = together(
    click.option(
        "--sigma-min",
        metavar="X",
        help="The least singular value, after normalisation.  [default: 1e-3]",
    ),
    sigma_max,
)
target = together(
    click.option("--delta", metavar="D", help="Every output must be within D of 1."),
    click.option("--band", nargs=2, metavar="LO HI", help="Or every output must be from LO to HI."),
)
kernel = click.option(
    "--kernel",
    metavar="NAME|FILE",
    help="The order of operations: fused, fused-gpu, unfused, unfused-paren, optax, or that of "
    "the loop in a file.  [default: your file's own; else fused]",
)
arithmetic = together(
    click.option(
        "--dtype",
        type=click.Choice(["bf16", "fp16"]),
        help="Include this dtype's rounding. Covers diagonal matrices only.",
    ),
    kernel,
    click.option(
        "--step-error",
        metavar="EPS[,...]",
        help="Or assume that each step errs by at most EPS in spectral norm. Covers any matrix.",
    ),
)
max_digits = click.option(
    "--max-digits", metavar="N", help="Give up if the proof needs more digits.  [default: 4096]"
)
several = together(
    click.option(
        "--schedule",
        metavar="NAME|FILE[:NAME]",
        multiple=True,
        help="One more schedule. May be repeated.",
    ),
    rows,
)
shape = click.option("--shape", metavar="MxN", help="Count FLOPs for a matrix of this shape.")
forever = click.option(
    "--forever", is_flag=True, help="Claim it for --steps and for every greater count."
)
digits = click.option("--digits", metavar="D", help="Significant digits wanted.  [default: 15]")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
folder = click.option(
    "-o", "--output", metavar="FOLDER", help="Write the certificates here, or at FILE.json."
)

"""Claims and results in words. Every bound is rounded outward, so what is printed is true."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import groupby
from typing import assert_never

from intervalns.model.claims import REALS, Arithmetic, BandClaim, Floats, Reals, StepError
from intervalns.model.exact import (
    SHOWN_DIGITS,
    Interval,
    deviation,
    down,
    interval_text,
    outward,
    text,
    up,
)
from intervalns.model.kernels import Kernel, NamedKernel
from intervalns.model.messages import count
from intervalns.model.schedule import Row, Schedule
from intervalns.results.decision import Witness

Facts = list[tuple[str, str]]

LEADS = {"proved": "", "refuted": "it is false that ", "undecided": "not settled: whether "}
"""What stands before a claim that has this verdict."""

_ROWS_SHOWN = 12


def percent(share: Fraction) -> str:
    """A share, rounded down to three digits."""
    return f"{text(down(100 * share, 3))}%"


def row_text(row: Row) -> str:
    """`(a, b, c)`, in full."""
    return f"({', '.join(map(text, row))})"


def scope(arithmetic: Arithmetic) -> str:
    """What a verdict in this arithmetic covers."""
    match arithmetic:
        case Reals():
            return "in exact real arithmetic"
        case Floats(dtype, kernel):
            entries = "" if arithmetic.inputs == dtype else f" of {arithmetic.inputs} numbers"
            return f"for diagonal matrices{entries} only, in {dtype} with {kernel_text(kernel)}"
        case StepError(budgets):
            listed = ", ".join(map(text, budgets))
            return f"for the singular values of any matrix, if each step errs by at most {listed}"
        case _:
            assert_never(arithmetic)


def kernel_text(kernel: Kernel) -> str:
    """Whose order of roundings this is."""
    named = isinstance(kernel, NamedKernel)
    return f"the {kernel.name} kernel" if named else f"the operations of {kernel.name}"


def schedule_text(schedule: Schedule, endless: bool = False) -> str:
    """What was read: the name, the steps, the place, and the rows."""
    extended = endless or schedule.steps > len(schedule.rows)
    rows = schedule.rows if extended else schedule.rows[: schedule.steps]
    title = schedule.name if endless else f"{schedule.name}, {count(schedule.steps, 'step')}"
    if len(rows) < len(schedule.rows):
        title += f" of its {len(schedule.rows)} rows"
    elif extended and len(rows) > 1:
        title += ", cycling" if schedule.extend == "cycle" else ", repeating the last row"
    if schedule.origin:
        title += f" ({schedule.origin})"
    return "\n".join([title, *rows_text(rows)])


def rows_text(rows: Sequence[Row]) -> list[str]:
    """A line for each of the first rows. A row that repeats at once is shown once."""
    runs = [(row, len(list(same))) for row, same in groupby(rows)]
    lines = [_readable(row) + (f", {n} times" if n > 1 else "") for row, n in runs[:_ROWS_SHOWN]]
    if len(runs) > _ROWS_SHOWN:
        lines.append(f"and {count(sum(n for _, n in runs[_ROWS_SHOWN:]), 'more row')}")
    return lines


def _readable(row: Row) -> str:
    """A safety factor leaves long fractions that nobody would recognise. `--json` has them."""
    if all("/" not in text(c) or c.denominator < 1000 for c in row):
        return row_text(row)
    return "about " + row_text(tuple(down(c) if c > 0 else up(c) for c in row))


def schedule_fields(schedule: Schedule) -> dict[str, object]:
    """What was read, for `--json`."""
    return {key: getattr(schedule, key) for key in ("name", "origin", "rows", "steps", "extend")}


def claim_text(claim: BandClaim) -> str:
    """The claim as a sentence, without its scope."""
    steps = claim.schedule.steps
    when = f"from step {steps} on" if claim.forever else f"after {count(steps, 'step')}"
    return f"{inputs_text(claim)} is in {interval_text(claim.band)} {when}"


def inputs_text(claim: BandClaim) -> str:
    """`every bf16 sigma in [0.001, 1]`."""
    inputs = f"{claim.arithmetic.inputs} sigma" if isinstance(claim.arithmetic, Floats) else "sigma"
    return f"every {inputs} in {interval_text(claim.sigma)}"


def band_text(band: Interval, arithmetic: Arithmetic = REALS, digits: int = SHOWN_DIGITS) -> str:
    """A band with its delta: in full in floating point, where it is exact, and else rounded."""
    if isinstance(arithmetic, Floats):
        return f"exactly {interval_text(band)}, delta = {text(deviation(band))}"
    return f"{interval_text(outward(band, digits))}, delta <= {text(up(deviation(band), digits))}"


def telling_digits(values: Interval, band: Interval) -> int:
    """Enough digits to see on which side of each end of the band the values lie."""

    def sides(interval: Interval) -> list[bool]:
        return [end < band[0] or end > band[1] for end in interval]

    digits = SHOWN_DIGITS
    while sides(outward(values, digits)) != sides(values) and outward(values, digits) != values:
        if digits > 4 * max(len(text(end)) for end in band) + 30:
            break
        digits += 1 + digits // 8
    return digits


def witness_text(witness: Witness, band: Interval) -> str:
    """The input, and where it goes."""
    value = witness.value
    if isinstance(value, str):
        shown = value
    elif value[0] == value[1]:
        shown = text(value[0])
    else:
        shown = "a value in " + interval_text(outward(value, telling_digits(value, band)))
    line = f"sigma = {text(witness.sigma)} gives {shown} after {count(witness.steps, 'step')}"
    if any(witness.errors):
        errors = [text(error) for error in witness.errors[:_ROWS_SHOWN]]
        more = ", ..." if len(witness.errors) > _ROWS_SHOWN else ""
        line += f"\nif the steps err by {', '.join(errors)}{more}"
    return f"{line}\nand diverges: no later step brings it back" if witness.escapes else line


def labelled(facts: Sequence[tuple[str, str]]) -> list[str]:
    """Facts with their labels in a column. A fact may have several lines."""
    width = max((len(label) for label, _ in facts), default=0)
    return [
        f"  {label if i == 0 else '':<{width}}  {line}"
        for label, fact in facts
        for i, line in enumerate(fact.split("\n"))
    ]


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table with aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def answer(verdict: str, arithmetic: Arithmetic, sentence: str, facts: Facts) -> str:
    """The verdict with its scope, a sentence, and the facts behind it."""
    heading = f"{verdict.upper()} {scope(arithmetic)}:"
    return "\n".join([heading, f"  {sentence}", "", *labelled(facts)])


def written(paths: Sequence[str]) -> Facts:
    """Where certificates were written, if any were."""
    label = "certificates" if len(paths) > 1 else "certificate"
    return [(label, "\n".join(paths))] if paths else []


def swallowed(arithmetic: Arithmetic, reached: Interval) -> Facts:
    """A plain warning where errors within the budget can take a singular value to 0."""
    if isinstance(arithmetic, StepError) and reached[0] == Fraction(0):
        return [
            (
                "note",
                "errors of that size can take a small singular value to 0,"
                "\nso there is no lower bound. Raise `sigma_min`, or lower `step_error`",
            )
        ]
    return []

"""What the schedules do to the matrices without rounding errors, with a key to the columns."""

from intervalns.model.exact import text
from intervalns.render import words
from intervalns.render.matrix import cells
from intervalns.results.matrices import Analysis, Ranking, Report
from intervalns.results.threshold import SERVED_WITHIN

TRUST = (
    "The checker re-validated what the steps do to each range of singular values.\n"
    "It never sees the matrix: that range comes from an SVD whose errors are bounded."
)

_RMS = "RMS error", "Measured, not proved: the root mean square of output - 1, in float64."


def one_schedule(result: Report) -> list[str]:
    """A line for each matrix."""
    rows = [["matrix", "shape", "inputs", "too small", "outputs", "worst error", "RMS error"]]
    rows += [
        [
            cells.name(each.name),
            cells.shape(each),
            cells.inputs(each),
            _too_small(each),
            cells.interval(each.outputs),
            cells.bound(each.polar_error),
            cells.measured(each.rms_error),
        ]
        for each in result.matrices
    ]
    if len(result.matrices) > 1:
        overall = [cells.interval(result.outputs), "", cells.measured(result.rms_error)]
        rows.append([f"all {len(result.matrices)}", "", "", "", *overall])
    key = [
        ("inputs", "The singular values, after dividing the matrix by exactly its Frobenius norm."),
        ("too small", _too_small_text(result)),
        ("outputs", "Proved: the steps take every input into this range."),
        ("worst error", "Proved: no output is further from 1. It bounds ||NS(G) - U V^T||_2."),
        _RMS,
        ("proved", TRUST),
        ("schedule", words.schedule_text(result.schedule)),
    ]
    heading = "What the schedule does to each matrix, in exact real arithmetic:"
    return [heading, "", *words.columns(rows), "", *words.labelled(key)]


def _too_small(each: Analysis) -> str:
    if each.unserved is None:
        return "-"
    total = len(each.spectrum)
    return f"{cells.counts(each.unserved)} of {total} ({each.unserved[1] / total:.1%})"


def _too_small_text(result: Report) -> str:
    if result.served is None:
        return (
            f"Not counted: even an input of 1 ends further than {text(SERVED_WITHIN[-1])} from 1."
        )
    sigma, delta = text(result.served.sigma), text(result.served.delta)
    return f"How many inputs are below {sigma}. Those from there to 1 end within {delta} of 1."


def ranking(result: Ranking) -> list[str]:
    """A line for each schedule, and then a line for each matrix if there are several."""
    reports, floats = result.best_first(), result[0].floats
    matrices = len(result[0].matrices)
    order = f"RMS error in {floats.dtype}" if floats else "RMS error"
    lines = [f"{len(reports)} schedules on {_matrices(matrices)}, least {order} first:", ""]
    lines += words.columns(_schedule_rows(reports))
    if matrices > 1:
        lines += [
            "",
            "RMS error on each matrix, in float64:",
            "",
            *words.columns(_matrix_rows(reports)),
        ]
    key = [
        ("products", "The cost, in matrix products."),
        (
            "outputs",
            "Proved, in exact real arithmetic: the steps take every singular value into this\n"
            "range, once its matrix is divided by exactly its Frobenius norm. Zeros stay 0.",
        ),
        (_RMS[0], f"{_RMS[1]}\nEach matrix counts equally."),
        ("proved", TRUST),
    ]
    key += [
        (f"#{place}", words.schedule_text(each.schedule).partition("\n")[0])
        for place, each in enumerate(reports, 1)
    ]
    return [*lines, "", *words.labelled(key)]


def _matrices(number: int) -> str:
    return "1 matrix" if number == 1 else f"{number} matrices"


def _schedule_rows(reports: list[Report]) -> list[list[str]]:
    rows = [["", "schedule", "steps", "products", "outputs", "RMS error"]]
    if floats := reports[0].floats:
        rows[0].append(f"in {floats.dtype}")
    for place, each in enumerate(reports, 1):
        schedule = each.schedule
        row = [f"#{place}", cells.name(schedule.name), f"{schedule.steps}", f"{schedule.products}"]
        row += [cells.interval(each.outputs), cells.measured(each.rms_error)]
        if each.rounded_rms_error is not None:
            row.append(cells.measured(each.rounded_rms_error))
        rows.append(row)
    return rows


def _matrix_rows(reports: list[Report]) -> list[list[str]]:
    rows = [["matrix", "shape", *(f"#{place}" for place in range(1, len(reports) + 1))]]
    for answers in zip(*(each.matrices for each in reports), strict=True):
        errors = [cells.measured(each.rms_error) for each in answers]
        rows.append([cells.name(answers[0].name), cells.shape(answers[0]), *errors])
    return rows

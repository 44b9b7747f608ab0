"""The Newton-Schulz step and iteration on a matrix, in float64. Nothing here is rigorous."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from intervalns.model.errors import InputError
from intervalns.model.exact import Number
from intervalns.model.schedule import Row, Schedule
from intervalns.readers import options
from intervalns.readers.arrays import Array, as_matrix, scaled
from intervalns.readers.rows import read_rows
from intervalns.readers.schedules import ScheduleOptions, Source, odd_schedule


def matrix_step(x: Any, row: str | Sequence[Number]) -> Array:
    """`a X + b (X X^T) X + c (X X^T)^2 X + ...` for the row `(a, b, c, ...)`, in float64."""
    rows = read_rows(row)
    if len(rows) != 1 or not rows[0]:
        raise InputError("a step takes one row of coefficients; matrix_iterate takes a table")
    return step(as_matrix(x), rows[0])


def matrix_iterate(
    x: Any, schedule: Source = None, *, normalize: bool = True, **naming: Unpack[ScheduleOptions]
) -> Array:
    """Divide by the Frobenius norm, unless `normalize` is false, and run every step in float64.

    Entries that overflow come back as inf or nan.
    """
    loaded, x = odd_schedule(schedule, **naming), as_matrix(x)
    if options.flag(normalize, "normalize") and x.any():
        x = normalized(x)
    for index in range(loaded.steps):
        x = step(x, loaded.row(index))
    return np.asarray(x)


def normalized(matrix: Array) -> Array:
    """The matrix over its Frobenius norm, even where that norm would overflow or underflow."""
    result = scaled(matrix)[0]
    with np.errstate(under="ignore"):
        result /= np.linalg.norm(result)
    return result


def step(x: Array, row: Row) -> Array:
    """One step, by Horner's rule in the smaller of X X^T and X^T X."""
    if x.shape[0] > x.shape[1]:
        return step(x.T, row).T
    *lower, top = _floats(row)
    with np.errstate(all="ignore"):
        if not lower:
            return top * x
        gram, diagonal = x @ x.T, np.diag_indices(len(x))
        factor = top * gram
        for coefficient in reversed(lower[1:]):
            factor[diagonal] += coefficient
            factor = factor @ gram
        factor[diagonal] += lower[0]
        return factor @ x


def on_singular_values(values: Array, schedule: Schedule) -> Array:
    """What the steps turn each singular value into. An overflow gives inf or nan."""
    rows = [_floats(row)[::-1] for row in schedule.rows[: schedule.steps]]
    with np.errstate(all="ignore"):
        for index in range(schedule.steps):
            values = values * np.polyval(rows[schedule.index(index)], values * values)
    return values


def _floats(row: Row) -> list[float]:
    try:
        return [float(coefficient) for coefficient in row]
    except OverflowError as error:
        raise InputError("a coefficient is too large for float64") from error

"""Python's own floats, where they depend on the matrix: `norm.item()`, and what follows from it."""

from intervalns.operations import arithmetic, guards, layout
from intervalns.operations.arithmetic import HALF
from intervalns.operations.spellings import spell, table
from intervalns.operations.tensors import Framework

OPERATORS = table(
    spell(arithmetic.combine, "+", "X, Y", op="add"),
    spell(arithmetic.combine, "-", "X, Y", op="subtract"),
    spell(arithmetic.combine, "*", "X, Y", op="multiply"),
    spell(arithmetic.combine, "/", "X, Y", op="divide"),
    spell(arithmetic.power, "**", "X, EXPONENT"),
    spell(guards.greater, ">", "X, Y"),
    spell(arithmetic.negate, "-X", "X"),
    spell(arithmetic.absolute, "abs()", "X"),
    spell(layout.item, "float()", "X"),
)
"""What Python's syntax does to a float, and to most frameworks' arrays."""
ARRAYS = OPERATORS | table(
    spell(arithmetic.product, "@", "P, Q"),
    spell(layout.index, "[]", "X, KEY"),
    spell(layout.size, "len()", "X", axes=0),
    spell(layout.size, "shape", "X"),
    spell(layout.rank, "ndim", "X"),
    spell(layout.dtype_of, "dtype", "X"),
)

PYTHON = Framework(
    "Python",
    OPERATORS
    | table(
        spell(arithmetic.combine, "max()", "X, Y", op="maximum"),
        spell(arithmetic.power, "math.sqrt", "X", exponent=HALF),
    ),
    default_dtype="fp64",
    weak_scalars=True,
)

"""The Gram form, in fp16. It multiplies by the wide matrix X only at each restart.

In between it carries a square Q, and R = (Q X)(Q X)^T. Rounding errors grow with Q, whose size is
the product of the rows' slopes at 0; a restart applies Q to X, and makes R afresh.
"""

from collections.abc import Sequence
from itertools import pairwise

from intervalns.model.flops import Shape, step_flops
from intervalns.model.kernels import CodeKernel
from intervalns.model.program import Builder, Name, Stage
from intervalns.model.schedule import Degrees, Row, step_products

DTYPE = "fp16"
MOST_DEGREE = 5

SPANS = 9, 6
"""How far apart restarts may be, in the products that the steps would take in the usual form. A
slope at 0 is about 1.6 to the power of that count."""

_FIRST_STEP = 2
"""The first row is steeper than the rest, as if it took so many more products."""


def restarts(degrees: Degrees, span: int) -> tuple[int, ...]:
    """Before which steps, counted from 0, R is made afresh: each as late as the span allows."""
    found, used = [0], _FIRST_STEP
    for step, degree in enumerate(degrees):
        used += step_products(degree)
        if used > span:
            found.append(step)
            used = step_products(degree)
    return tuple(found)


def flops(degrees: Degrees, span: int, shape: Shape) -> int:
    """A step that follows no restart swaps its two products with X for three square ones."""
    usual = sum(step_flops(degree, shape) for degree in degrees)
    return usual - saving(shape) * (len(degrees) - len(restarts(degrees, span)))


def saving(shape: Shape) -> int:
    """The FLOPs saved by each step that follows no restart. It is negative near a square."""
    m, n = sorted(shape)
    return 4 * m * m * n - 6 * m**3


def kernel(rows: Sequence[Row], starts: Sequence[int]) -> CodeKernel:
    """The stages of these rows, with a restart before each of the `starts`."""
    stages: list[Stage] = []
    for start, end in pairwise([*starts, len(rows)]):
        stages += [*[Stage((), ())] * (end - start - 1), _stage(rows[start:end])]
    return CodeKernel("the Gram form", DTYPE, tuple(stages))


def _stage(rows: Sequence[Row]) -> Stage:
    """Each row multiplies Q by a + Z, where Z = b R + c R R, and R by that on both sides."""
    builder = Builder()
    rows = [row if any(row[2:]) else row[:2] for row in rows]
    constants = tuple(c for row in rows for c in row)
    names = (f"c{i}" for i in range(len(constants)))

    def emit(name: Name, *operands: str) -> str:
        return builder.emit(name, DTYPE, *operands)

    r, q = emit("multiply", "x", emit("transpose", "x")), ""
    for number, row in enumerate(rows, 1):
        a, b, *c = (next(names) for _ in row)
        z = emit("addmm", b, r, c[0], r, r) if c else emit("multiply", b, r)
        q = emit("addmm", a, q, "1", q, z) if q else emit("add", z, emit("multiply", a, "1"))
        if number < len(rows):
            half = emit("addmm", a, r, "1", r, z)
            r = emit("addmm", a, half, "1", z, half)
    emit("multiply", q, "x")
    return Stage(builder.program(), constants)

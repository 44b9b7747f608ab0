"""What a schedule costs at a shape: two floating-point operations for each term of a product.

Sums and scalings are left out, and so is what a kernel for symmetric products would save.
"""

import re
from collections.abc import Iterable, Sequence

from intervalns.model.errors import InputError
from intervalns.model.exact import whole
from intervalns.model.kernels import CodeKernel, Kernel
from intervalns.model.messages import quote
from intervalns.model.program import Operation, Stage, run
from intervalns.model.schedule import Schedule, step_products

Shape = tuple[int, int]

MAX_SIDE = 10**9
MAX_RANK = 8


def read_sizes(shape: object, ranks: range = range(1, MAX_RANK + 1)) -> tuple[int, ...]:
    """`"768x3072"`, or a sequence such as a tensor's shape."""
    sides = re.split(r"[xX\u00d7,]", shape) if isinstance(shape, str) else shape
    if not isinstance(sides, Sequence) or len(sides) not in ranks:
        wanted = f"at most {ranks[-1]}" if ranks[1:] else "two"
        raise InputError(
            f"`shape` must be {wanted} sizes, such as 768x3072, not {quote(str(shape))}"
        )
    return tuple(whole(side, "each size in `shape`", 1, MAX_SIDE) for side in sides)


def read_shape(shape: str | Sequence[int]) -> Shape:
    """A matrix's."""
    rows, columns = read_sizes(shape, range(2, 3))
    return rows, columns


def flops(schedule: Schedule, shape: Shape, kernel: Kernel | None = None) -> int:
    """The cost of all the steps: by Horner's rule, or as a `CodeKernel`'s own stages take them.

    The matrix is turned whichever way costs less, as Muon turns it.
    """
    if not (isinstance(kernel, CodeKernel) and kernel.stages):
        return sum(step_flops(degree, shape) for degree in schedule.degrees)
    stages = [kernel.stages[schedule.index(k)] for k in range(schedule.steps)]
    return min(sum(_products(stages, turned)) for turned in (shape, shape[::-1]))


def step_flops(degree: int, shape: Shape) -> int:
    """Two of a step's products are with the matrix, and the rest are of its smaller Gram matrix."""
    m, n = sorted(shape)
    products = step_products(degree)
    return 4 * m * m * n + 2 * m**3 * (products - 2) if products else 0


def _products(stages: Iterable[Stage], shape: Shape) -> list[int]:
    """The cost of each product of two matrices. A multiple of the identity has no shape."""
    costs = []

    def times(p: Shape | None, q: Shape | None) -> Shape | None:
        if not (p and q):
            return p or q
        costs.append(2 * p[0] * p[1] * q[1])
        return p[0], q[1]

    def apply(operation: Operation, operands: list[Shape | None]) -> Shape | None:
        if operation.name == "transpose":
            return operands[0] and operands[0][::-1]
        if operation.name == "multiply":
            return times(*operands)
        if operation.name.startswith("addmm"):
            return times(*operands[3:]) or operands[1]
        return operands[0] or operands[-1]

    for program, constants in stages:
        run(program, shape, None, [None] * len(constants), apply)
    return costs

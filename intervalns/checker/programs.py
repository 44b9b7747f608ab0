"""The program that a step runs in floating point: as format 2 holds it, or format 1 names it."""

from fractions import Fraction
from functools import cache
from typing import NamedTuple

from .rejections import require
from .syntax import Json, Polynomial, coefficients, items, numbers, word

MAX_OPERATIONS = 1000
OPERANDS = {
    "cast": 1, "add": 2, "subtract": 2, "multiply": 2, "divide": 2, "addmm": 5, "addmm-gpu": 5
}  # fmt: skip


class Operation(NamedTuple):
    """An operand is the step's input x, 1, a constant c0, c1, ... or a result t0, t1, ..."""

    name: str
    dtype: str
    operands: tuple[str, ...]


class Stage(NamedTuple):
    """A step gives the last result of its program, or its input if the program is empty."""

    program: list[Operation]
    constants: list[Fraction]


def read_stages(programs: Json, rows: Json) -> list[Stage]:
    """Rows of constants, with one program for them all or one for each."""
    constants = [numbers(row, 0, MAX_OPERATIONS) for row in items(rows, 1)]
    require(len(items(programs, 1)) in (1, len(constants)), "program")
    if len(programs) == 1:
        shared = _program(programs[0], min(map(len, constants)))
        return [Stage(shared, row) for row in constants]
    return [Stage(_program(p, len(row)), row) for p, row in zip(programs, constants, strict=True)]


def _program(value: Json, constants: int) -> list[Operation]:
    program: list[Operation] = []
    known = {"x", "1", *(f"c{i}" for i in range(constants))}
    for line in items(value, 0, MAX_OPERATIONS):
        name, dtype, *operands = items(line, 2)
        require(len(operands) == OPERANDS[word(name, *OPERANDS)], "program")
        require(all(type(operand) is str and operand in known for operand in operands), "program")
        known.add(f"t{len(program)}")
        program.append(Operation(name, word(dtype, "bf16", "fp16", "fp32"), tuple(operands)))
    return program


def kernel_stages(kernel: Json, dtype: str, rows: list[Polynomial]) -> list[Stage]:
    """Format 1's rows, made up to three coefficients, with the program that its kernel means."""
    word(kernel, "fused", "unfused", "unfused-paren", "optax")
    padded = [coefficients(p, True) + [Fraction(0)] * (3 - len(p.terms) // 2) for p in rows]
    require(all(abs(c) < 1 << 128 for row in padded for c in row), "constant")
    return [Stage(_kernel(kernel, dtype, len(row)), row) for row in padded]


def kernel_name(stages: list[Stage], dtype: str, flush: bool) -> str | None:
    """The name of the kernel that these stages spell out, if it has one."""
    for name in ("optax",) if flush else ("fused", "fused-gpu", "unfused", "unfused-paren"):
        if all(len(row) >= 3 and ops == _kernel(name, dtype, len(row)) for ops, row in stages):
            return name
    return None


@cache
def _kernel(kernel: str, dtype: str, terms: int) -> list[Operation]:
    program: list[Operation] = []

    def emit(name: str, *operands: str) -> str:
        program.append(Operation(name, dtype, operands))
        return f"t{len(program) - 1}"

    def scale(k: str, y: str) -> str:
        return y if k == "1" else emit("multiply", k, y)

    def update(k: str, y: str, m: str, p: str) -> str:
        """k y + m p y."""
        if kernel in ("fused", "fused-gpu"):
            return emit("addmm" if kernel == "fused" else "addmm-gpu", k, y, m, p, y)
        if kernel == "unfused-paren":
            return emit("add", scale(k, y), scale(m, emit("multiply", p, y)))
        return emit("add", scale(k, y), emit("multiply", scale(m, p), y))

    a, *middle, b, c = [
        emit("cast", f"c{i}") if kernel == "optax" else f"c{i}" for i in range(terms)
    ]
    gram = emit("multiply", "x", "x")
    factor = update(b, gram, c, gram)
    for k in reversed(middle):
        factor = update(k, gram, "1", factor)
    update(a, "x", "1", factor)
    return program

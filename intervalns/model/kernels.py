"""Kernels: which program, in which order of roundings, computes a row of coefficients.

A named kernel's step is `A = X X^T`, `B = b A + c A A`, `X = a X + B X`. The last two lines are
both of the form `k Y + m P Y`, so the kernels differ only in which operations compute that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Literal, assert_never

from intervalns.model.doubts import Doubt, Unreadable
from intervalns.model.errors import InputError
from intervalns.model.messages import quote
from intervalns.model.program import Builder, Program, Stage, rewritten

Form = Literal["addmm", "addmm-gpu", "scale-first", "scale-last"]


@dataclass(frozen=True)
class NamedKernel:
    """A library's order of operations. `flushes` takes numbers below 2^-126 in size to be 0."""

    name: str
    form: Form
    rounds_coefficients: bool = False
    flushes: bool = False

    def stage(self, row: Sequence[Fraction], dtype: str) -> Stage:
        """The libraries take three coefficients, so a shorter row is made up with zeros."""
        padded = (*row, *[Fraction(0)] * (3 - len(row)))
        return Stage(_program(self, dtype, len(padded)), padded)


@dataclass(frozen=True)
class CodeKernel:
    """The stages of a user's own iteration, one for each row of its schedule, in its `dtype`.

    If there are none, `doubt` says why the code's roundings are not known.
    """

    name: str
    dtype: str
    stages: tuple[Stage, ...]
    flushes: bool = False
    doubt: Doubt | None = None

    def stage(self, index: int, dtype: str) -> Stage:
        """What the code would run for a row if it worked in that dtype."""
        if self.doubt:
            raise Unreadable(
                self.doubt._replace(remedy="name a `kernel` to use instead"), self.name
            )
        program, constants = self.stages[index]
        return Stage(rewritten(program, {self.dtype: dtype}), constants)


@dataclass(frozen=True)
class BorrowedKernel:
    """The step of a user's own loop, for any row that is pasted into it.

    `places` has, for each coefficient of a row, the constant that holds it and that one's sign.
    """

    name: str
    dtype: str
    step: Stage
    places: tuple[tuple[int, int], ...]
    flushes: bool = False

    def stage(self, row: Sequence[Fraction], dtype: str) -> Stage:
        """A row with fewer coefficients than the loop takes is made up with zeros."""
        if len(row) > len(self.places):
            raise InputError(
                f"{self.name} takes {len(self.places)} coefficients a step, not {len(row)}"
            )
        constants = list(self.step.constants)
        for k, (index, sign) in enumerate(self.places):
            constants[index] = sign * row[k] if k < len(row) else Fraction(0)
        return Stage(rewritten(self.step.program, {self.dtype: dtype}), tuple(constants))


RowKernel = NamedKernel | BorrowedKernel
"""A kernel that can run any row."""

Kernel = RowKernel | CodeKernel

KERNELS = {
    kernel.name: kernel
    for kernel in (
        NamedKernel("fused", "addmm"),
        NamedKernel("fused-gpu", "addmm-gpu"),
        NamedKernel("unfused", "scale-first"),
        NamedKernel("unfused-paren", "scale-last"),
        NamedKernel("optax", "scale-first", rounds_coefficients=True, flushes=True),
    )
}


def find_kernel(name: str) -> NamedKernel:
    """The kernel of that name."""
    if not isinstance(name, str) or name not in KERNELS:
        raise InputError(
            f"`kernel` must be one of {', '.join(KERNELS)}, or a file, not {quote(str(name))}"
        )
    return KERNELS[name]


@cache
def _program(kernel: NamedKernel, dtype: str, terms: int) -> Program:
    """One step. Past degree 5, B comes from Horner's rule, each further term one more update."""
    builder = Builder()

    def multiply(p: str, y: str) -> str:
        return y if p == "1" else builder.emit("multiply", dtype, p, y)

    def update(k: str, y: str, m: str, p: str) -> str:
        match kernel.form:
            case "addmm" | "addmm-gpu":
                return builder.emit(kernel.form, dtype, k, y, m, p, y)
            case "scale-first":
                return builder.emit("add", dtype, multiply(k, y), multiply(multiply(m, p), y))
            case "scale-last":
                return builder.emit("add", dtype, multiply(k, y), multiply(m, multiply(p, y)))
            case _:
                assert_never(kernel.form)

    constants = [f"c{i}" for i in range(terms)]
    if kernel.rounds_coefficients:
        constants = [builder.emit("cast", dtype, name) for name in constants]
    a, *middle, b, c = constants
    gram = multiply("x", builder.emit("transpose", dtype, "x"))
    factor = update(b, gram, c, gram)
    for k in reversed(middle):
        factor = update(k, gram, "1", factor)
    update(a, "x", "1", factor)
    return builder.program()

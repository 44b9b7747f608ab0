"""From the kernel of a user's code to a named one, to one for other rows, and to a GPU's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from intervalns.model.algebra import rows_of_stage
from intervalns.model.doubts import Doubt
from intervalns.model.kernels import (
    KERNELS,
    BorrowedKernel,
    CodeKernel,
    Kernel,
    NamedKernel,
    RowKernel,
)
from intervalns.model.program import Stage, rewritten, same_on_diagonal
from intervalns.model.schedule import Row


def simplest(kernel: CodeKernel, rows: Sequence[Row]) -> Kernel:
    """The named kernel that runs these rows as the code does, or else the code's own."""
    steps = set(zip(rows, kernel.stages, strict=False))
    for named in KERNELS.values():
        same = (same_on_diagonal(named.stage(row, kernel.dtype), stage) for row, stage in steps)
        if steps and named.flushes == kernel.flushes and all(same):
            return named
    return kernel


def borrowed(kernel: Kernel) -> RowKernel | None:
    """The kernel for other rows. None unless each coefficient is one constant of one loop body."""
    if not isinstance(kernel, CodeKernel):
        return kernel
    if len({stage.program for stage in kernel.stages}) != 1:
        return None
    step = kernel.stages[0]
    [row] = rows_of_stage(step)
    places: dict[int, tuple[int, int]] = {}
    for index, c in enumerate(step.constants):
        raised = (*step.constants[:index], c + 1, *step.constants[index + 1 :])
        changed = rows_of_stage(Stage(step.program, raised))[0]
        changes = [
            (k, new - old)
            for k, (old, new) in enumerate(zip(row, changed, strict=True))
            if new != old
        ]
        if len(changes) != 1:
            return None
        [(k, sign)] = changes
        if abs(sign) != 1 or row[k] != sign * c:
            return None
        places[k] = index, int(sign)
    if len(places) != len(row):
        return None
    ordered = tuple(places[k] for k in range(len(row)))
    return BorrowedKernel(kernel.name, kernel.dtype, step, ordered, kernel.flushes)


def for_other_rows(kernel: Kernel) -> Kernel:
    """The borrowed kernel or, where there is none, one that refuses to guess."""
    if (found := borrowed(kernel)) is not None:
        return found
    assert isinstance(kernel, CodeKernel)
    cause = "does not hold each coefficient as one number in one loop, so other rows do not fit it"
    return replace(kernel, stages=(), doubt=kernel.doubt or Doubt("form", None, cause))


def on_gpu(kernel: Kernel) -> Kernel | None:
    """The same kernel with a GPU's addmm. None if it has no addmm."""
    match kernel:
        case NamedKernel():
            return KERNELS["fused-gpu"] if kernel.form == "addmm" else None
        case BorrowedKernel(step=step):
            moved: Kernel = replace(kernel, step=_with_gpu_addmm(step))
        case CodeKernel(stages=stages):
            moved = replace(kernel, stages=tuple(map(_with_gpu_addmm, stages)))
        case _:
            assert_never(kernel)
    return None if moved == kernel else replace(moved, name=f"{kernel.name} on a GPU")


def _with_gpu_addmm(stage: Stage) -> Stage:
    return Stage(rewritten(stage.program, {}, gpu=True), stage.constants)

"""The straight-line program that one step runs, with the dtype that each result is rounded to."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeVar, assert_never

Name = Literal["cast", "transpose", "add", "subtract", "multiply", "divide", "addmm", "addmm-gpu"]
"""`multiply` is the matrix product. `addmm` takes (beta, C, alpha, P, Q) to beta C + alpha P Q."""

Value = TypeVar("Value")


class Operation(NamedTuple):
    """An operand is the step's input x, 1, a constant c0, c1, ... or a result t0, t1, ...

    1 and the constants stand for those multiples of the identity matrix.
    """

    name: Name
    dtype: str
    operands: tuple[str, ...]


Program = tuple[Operation, ...]


class Stage(NamedTuple):
    """A program with its constants. It gives its last result, or x if it is empty.

    The Gram form updates x only at a restart: that step has the whole program, and the steps
    before it have empty ones.
    """

    program: Program
    constants: tuple[Fraction, ...]


def run(
    program: Program,
    x: Value,
    one: Value,
    constants: Sequence[Value],
    apply: Callable[[Operation, list[Value]], Value],
) -> Value:
    """The program's result, in whatever arithmetic `apply` does one operation."""
    known = {"x": x, "1": one, **{f"c{i}": c for i, c in enumerate(constants)}}
    result = x
    for i, operation in enumerate(program):
        result = known[f"t{i}"] = apply(operation, [known[name] for name in operation.operands])
    return result


def exactly(operation: Operation, operands: Sequence[Any]) -> Any:
    """One operation on 1 x 1 matrices, in the operands' own arithmetic and with no rounding."""
    match operation.name:
        case "cast" | "transpose":
            return operands[0]
        case "add":
            return operands[0] + operands[1]
        case "subtract":
            return operands[0] - operands[1]
        case "multiply":
            return operands[0] * operands[1]
        case "divide":
            return operands[0] / operands[1]
        case "addmm" | "addmm-gpu":
            beta, y, alpha, p, q = operands
            return beta * y + alpha * p * q
        case _:
            assert_never(operation.name)


class Builder:
    """Collects operations. Each is known by the name that `emit` returns, and is listed once."""

    def __init__(self) -> None:
        self._names: dict[Operation, str] = {}

    def emit(self, name: Name, dtype: str, *operands: str) -> str:
        return self._names.setdefault(Operation(name, dtype, operands), f"t{len(self._names)}")

    def program(self) -> Program:
        return tuple(self._names)


@lru_cache(maxsize=256)
def on_diagonal(program: Program) -> Program:
    """The program without its transposes, which do nothing to a diagonal matrix."""
    builder = Builder()
    renamed: dict[str, str] = {}
    for i, (name, dtype, operands) in enumerate(program):
        kept = [renamed.get(each, each) for each in operands]
        renamed[f"t{i}"] = kept[0] if name == "transpose" else builder.emit(name, dtype, *kept)
    return builder.program()


def rewritten(program: Program, dtypes: Mapping[str, str], gpu: bool = False) -> Program:
    """The program with some dtypes replaced and, for a `gpu`, with that device's addmm."""
    return tuple(
        Operation("addmm-gpu" if gpu and name == "addmm" else name, dtypes.get(dtype, dtype), args)
        for name, dtype, args in program
    )


def same_on_diagonal(one: Stage, other: Stage) -> bool:
    """Whether two stages do the same operations on the same numbers, in whatever order."""
    seen: dict[object, int] = {}

    def number(key: object) -> int:
        return seen.setdefault(key, len(seen))

    def apply(operation: Operation, operands: list[int]) -> int:
        if operation.name == "transpose":
            return operands[0]
        fixed = 3 if operation.name.startswith("addmm") else 0
        if operation.name not in ("subtract", "divide"):
            operands[fixed:] = sorted(operands[fixed:])
        return number((operation.name, operation.dtype, *operands))

    def result(stage: Stage) -> int:
        return run(stage.program, number("x"), number(1), [*map(number, stage.constants)], apply)

    return result(one) == result(other)

"""Calling and tracing JAX code: its jaxpr is followed, with every loop and branch unrolled."""

import importlib
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from intervalns.graph import nodes as graph
from intervalns.graph.nodes import MAX_NODES, Dtype, Refuses, Shape, Trace, Unreadable
from intervalns.readers.live import guards, values
from intervalns.readers.live.jax_operations import (
    Constant,
    Held,
    fold,
    node,
    translate,
    unrounded_squares,
)
from intervalns.readers.live.lines import Frame, Lines, is_library
from intervalns.readers.live.values import DTYPE_NAMES, Array

jax: Any = importlib.import_module("jax")

LARGE_SIZE = 2304

_CALLS = {"jit", "pjit", "closed_call", "core_call", "remat", "checkpoint", "remat2"}
_CUSTOM_DERIVATIVES = {"custom_jvp_call", "custom_vjp_call"}
_NEEDS_VALUES = jax.errors.JAXTypeError, jax.errors.JAXIndexError
_QUICK_AND_LITERAL = {"xla_backend_optimization_level": 0, "xla_allow_excess_precision": False}


def from_numpy(matrix: Array, dtype: Dtype, device: str = "cpu") -> Any:
    if dtype == "fp64" and not jax.config.jax_enable_x64:
        raise Refuses("JAX has float64 switched off")
    kind = jax.numpy.dtype("complex64" if matrix.dtype.kind == "c" else DTYPE_NAMES[dtype])
    return jax.device_put(matrix.astype(kind))


def blank(shape: Shape, dtype: Dtype, device: str) -> Any:
    return jax.ShapeDtypeStruct(shape, from_numpy(np.zeros(()), dtype).dtype)


def to_numpy(array: Any) -> Array | None:
    if not isinstance(array, jax.Array) or array.is_deleted():
        return None
    return np.asarray(array).astype(np.complex128 if np.iscomplexobj(array) else np.float64)


def runner(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Compiled whole if it can be, which is several times quicker than operation by operation."""
    current = jax.jit(lambda matrix: function(matrix), compiler_options=_QUICK_AND_LITERAL)

    def run(argument: Any) -> Any:
        nonlocal current
        try:
            return current(argument)
        except _NEEDS_VALUES:
            current = function
            return function(argument)

    return run


def trace(function: Callable[[Any], Any], argument: Any, lines: Lines) -> Trace:
    start = graph.argument(argument.shape, values.dtype_of(argument.dtype, 0), lines.first)
    try:
        with _numbers_as_written():
            program = jax.make_jaxpr(lambda matrix: function(matrix))(argument)
    except _NEEDS_VALUES as error:
        raise values.leaves_the_framework(lines.of_error(error) or lines.first) from error
    results = _Follower(lines).run(program, [start], None)
    if len(results) != 1 or isinstance(results[0], Constant):
        raise Unreadable("its result is not one array that comes from the argument")
    return Trace(start, node(results[0], lines.first), flushes=True)


def _numbers_as_written() -> AbstractContextManager[None]:
    """JAX would write `3.4445 * x` as `3.4375 * x` in bf16: the same graph, with other rows."""
    module = sys.modules.get("jax._src.interpreters.partial_eval")
    if not hasattr(module, "const_fold_rules"):
        return nullcontext()
    return guards.replaced(module, "const_fold_rules", {})


class _Follower:
    def __init__(self, lines: Lines) -> None:
        self._lines, self._count = lines, 0

    def run(self, program: Any, arguments: Sequence[Held], outer: int | None) -> list[Held]:
        """The results of a jaxpr that is called from the line `outer`."""
        jaxpr = getattr(program, "jaxpr", program)
        constants = map(Constant.of, getattr(program, "consts", ()))
        known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *arguments], strict=True))
        # JAX keeps the jaxprs of its own functions, with the stack of whoever called them first.
        is_jax = outer is not None and is_library(jaxpr.debug_info.func_src_info or "")

        def read(variable: Any) -> Held:
            if hasattr(variable, "val"):
                return Constant.of(np.asarray(variable.val, variable.aval.dtype))
            return known[variable]

        for equation in jaxpr.eqns:
            stack = [] if is_jax else _stack(equation)
            line = self._lines.of(stack, outer)
            if equation.primitive.name == "dot_general":
                self._lines.note_product(stack)
            self._count += 1
            if self._count > MAX_NODES:
                raise Unreadable(f"it is past the limit of {MAX_NODES} operations")
            try:
                results = self._apply(equation, [*map(read, equation.invars)], line)
            except Unreadable as error:
                results = [error] * len(equation.outvars)
            if is_jax and jaxpr.debug_info.func_name == "norm":
                results = [*map(unrounded_squares, results)]
            known.update(zip(equation.outvars, results, strict=True))
        return [*map(read, jaxpr.outvars)]

    def _apply(self, equation: Any, operands: list[Held], line: int) -> Sequence[Held]:
        name, params = equation.primitive.name, equation.params
        if name in _CALLS:
            return self.run(params.get("jaxpr") or params["call_jaxpr"], operands, line)
        if name in _CUSTOM_DERIVATIVES:
            return self.run(params["call_jaxpr"], operands, line)
        if name == "cond":
            return self.run(params["branches"][_settled(operands[0], line)], operands[1:], line)
        if name == "while":
            return self._while(params, operands, line)
        if name == "scan":
            return self._scan(equation, operands, line)
        constants = [each for each in operands if isinstance(each, Constant)]
        if len(constants) == len(operands) and not equation.effects:
            return fold(equation, constants, line)
        return translate(equation, operands, line)

    def _while(self, params: Any, operands: list[Held], line: int) -> list[Held]:
        first, second = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
        tested, fixed, carried = operands[:first], operands[first:second], operands[second:]
        while _settled(self.run(params["cond_jaxpr"], [*tested, *carried], line)[0], line):
            carried = self.run(params["body_jaxpr"], [*fixed, *carried], line)
        return carried

    def _scan(self, equation: Any, operands: list[Held], line: int) -> list[Held]:
        params = equation.params
        first, second = params["num_consts"], params["num_consts"] + params["num_carry"]
        fixed, carried, tables = operands[:first], operands[first:second], operands[second:]
        stacked = values.not_traced("a scan over a stack of matrices", line)
        for step in sorted(range(params["length"]), reverse=params["reverse"]):
            rows = [each.row(step) if isinstance(each, Constant) else stacked for each in tables]
            carried = self.run(params["jaxpr"], [*fixed, *carried, *rows], line)[: len(carried)]
        return [*carried, *[stacked] * (len(equation.outvars) - len(carried))]


def _settled(choice: Held, line: int) -> int:
    if not isinstance(choice, Constant):
        raise Unreadable(f"line {line} branches on the matrix's values")
    return int(choice.array)


def _stack(equation: Any) -> list[Frame]:
    traceback = equation.source_info.traceback
    frames = traceback.frames if traceback else []
    return [Frame(each.file_name, each.line_num, each.function_start_line) for each in frames]

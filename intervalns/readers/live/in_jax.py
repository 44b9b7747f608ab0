"""Calling and tracing JAX code: its jaxpr is followed, with every loop and branch unrolled."""

import importlib
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, cast

import numpy as np

from intervalns.graph import nodes
from intervalns.graph.nodes import MAX_NODES, Dtype, Node, Shape, Trace
from intervalns.model.doubts import Doubt, Place, Refuses, Unreadable, unreadable
from intervalns.operations.spellings import Operand
from intervalns.operations.tensors import DTYPE_NAMES, Tensor
from intervalns.readers.live import guards, recording
from intervalns.readers.live.jax_constants import COPIES, Constant, fold
from intervalns.readers.live.places import Places, is_library
from intervalns.readers.live.recording import Array, Recording

jax: Any = importlib.import_module("jax")

Held = Tensor | Constant | Doubt
"""A `Doubt` matters only if the function's result depends on it."""


_CALLS = {"jit", "pjit", "closed_call", "core_call", "remat", "checkpoint", "remat2"}
_CUSTOM_DERIVATIVES = {"custom_jvp_call", "custom_vjp_call"}
_NO_ARITHMETIC = {"weak_type", "sharding", "out_sharding"}
"""Parameters of a primitive."""
_NEEDS_VALUES = jax.errors.JAXTypeError, jax.errors.JAXIndexError
_QUICK_AND_LITERAL = {"xla_backend_optimization_level": 0, "xla_allow_excess_precision": False}


def from_numpy(matrix: Array, dtype: Dtype, device: str = "cpu") -> Any:
    if dtype == "fp64" and not jax.config.jax_enable_x64:
        raise Refuses(None, "cannot be given float64, which JAX has switched off")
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


def trace(function: Callable[[Any], Any], argument: Any, places: Places) -> Trace:
    record = Recording("jax", argument.shape, argument.dtype, places)
    match Follower(record).run(program(function, places, argument), [record.argument], None):
        case [Doubt() as doubt]:
            raise Unreadable(doubt)
        case [Tensor() as output]:
            return record.trace(output)
    return record.trace(None)


def program(function: Callable[..., Any], places: Places, *arguments: Any) -> Any:
    """Its jaxpr."""
    try:
        with _numbers_as_written():
            return jax.make_jaxpr(lambda *given: function(*given))(*arguments)
    except _NEEDS_VALUES as error:
        raise recording.leaves_the_framework(places.of_error(error) or places.home) from error


def _numbers_as_written() -> AbstractContextManager[None]:
    """JAX would write `3.4445 * x` as `3.4375 * x` in bf16: the same graph, with other rows."""
    module = sys.modules.get("jax._src.interpreters.partial_eval")
    if not hasattr(module, "const_fold_rules"):
        return nullcontext()
    return guards.replaced(module, "const_fold_rules", {})


class Follower:
    def __init__(self, record: Recording) -> None:
        self._record, self._count = record, 0

    def run(self, program: Any, arguments: Sequence[Held], outer: Place | None) -> list[Held]:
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
            traceback, places = (
                None if is_jax else equation.source_info.traceback,
                self._record.places,
            )
            stack = ((f.file_name, f.line_num) for f in (traceback.frames if traceback else ()))
            at = places.of(stack) or outer or places.home
            self._count += 1
            if self._count > MAX_NODES:
                raise unreadable("limit", None, f"is past the limit of {MAX_NODES} operations")
            try:
                results = self._apply(equation, [*map(read, equation.invars)], at)
            except Unreadable as error:
                results = [error.doubt] * len(equation.outvars)
            if is_jax and jaxpr.debug_info.func_name == "norm":
                results = [self._unrounded_squares(each, at) for each in results]
            known.update(zip(equation.outvars, results, strict=True))
        return [*map(read, jaxpr.outvars)]

    def _apply(self, equation: Any, operands: list[Held], at: Place) -> Sequence[Held]:
        name, params = equation.primitive.name, equation.params
        if name == "jit" and params["name"] == "trace" and _is_trace(equation, operands[1:]):
            return [self._call(at, "jax.numpy.trace", operands[0])]
        if name in _CALLS:
            return self.run(params.get("jaxpr") or params["call_jaxpr"], operands, at)
        if name in _CUSTOM_DERIVATIVES:
            return self.run(params["call_jaxpr"], operands, at)
        if name == "cond":
            return self.run(params["branches"][_settled(operands[0], at)], operands[1:], at)
        if name == "while":
            return self._while(params, operands, at)
        if name == "scan":
            return self._scan(equation, operands, at)
        if name.startswith(("random", "threefry")):
            raise unreadable("operation", at, "uses random numbers")
        constants = [each for each in operands if isinstance(each, Constant)]
        if len(constants) < len(operands) or equation.effects:
            return self._translate(equation, operands, at)
        if name == "convert_element_type" and constants[0].is_identity:  # its multiples keep digits
            size, dtype = len(constants[0].array), recording.plain(params["new_dtype"], at)
            with suppress(Unreadable):
                return [self._call(at, "jax.numpy.eye", size, dtype=dtype)]
        return fold(equation, constants)

    def _translate(self, equation: Any, operands: list[Held], at: Place) -> Sequence[Held]:
        """A primitive with an operand that depends on the argument."""
        for operand in operands:
            if isinstance(operand, Doubt):
                raise Unreadable(operand)
        params = equation.params
        match equation.primitive.name, operands:
            case name, [x] if name in COPIES:
                return [x]
            case "svd", [x]:
                vectors = [Doubt("operation", at, "uses singular vectors")] * len(equation.outvars)
                return [self._call(at, "jax.numpy.linalg.svdvals", x), *vectors[1:]]
            case "slice", [x] if not any(stride > 1 for stride in params["strides"] or ()):
                ends = map(slice, params["start_indices"], params["limit_indices"])
                return [self._call(at, "[]", x, tuple(ends))]
            case "stack" | "concatenate" as name, arrays if all(type(x) is Tensor for x in arrays):
                axis = params.get("axis", params.get("dimension"))
                return [self._call(at, f"jax.numpy.{name}", cast(Operand, (*arrays,)), axis)]
            case "select_n", [Constant() as which, *cases] if which.is_uniform:
                return [cases[int(which.array.flat[0])]]
            case "max", [Constant() as least, Tensor() as x] if least.is_zero and _is_spectral(x):
                return [x]
        given = {k: v for k, v in params.items() if v is not None and k not in _NO_ARITHMETIC}
        named = {key: recording.plain(value, at) for key, value in given.items()}
        return [self._call(at, f"jax.lax.{equation.primitive.name}", *operands, **named)]

    def _call(self, at: Place, name: str, *args: Held | Operand, **keywords: Operand) -> Tensor:
        def operand(held: Held | Operand) -> Operand:
            if not isinstance(held, Constant):
                return held
            if (written := held.written).itemsize < 4:
                wide = recording.without_repeats(written).astype(np.float32)
                written = np.broadcast_to(wide, written.shape)
            return self._record.fixed(written, held.array.dtype, at)

        result = self._record.call(at, name, [*map(operand, args)], keywords)
        assert isinstance(result, Tensor)
        return result

    def _unrounded_squares(self, held: Held, at: Place) -> Held:
        """`linalg.norm` is always compiled, and XLA then keeps the squares in float32."""
        match held.read() if isinstance(held, Tensor) else None:
            case Node("cast", (Node("multiply", (x, y), dtype="bf16"),), dtype="fp32") if x is y:
                wide = nodes.widened(x, at)
                squares = nodes.entrywise("multiply", wide, wide, "fp32", at)
                return self._record.site(at).made(squares)
        return held

    def _while(self, params: Any, operands: list[Held], at: Place) -> list[Held]:
        first, second = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
        tested, fixed, carried = operands[:first], operands[first:second], operands[second:]
        while _settled(self.run(params["cond_jaxpr"], [*tested, *carried], at)[0], at):
            carried = self.run(params["body_jaxpr"], [*fixed, *carried], at)
        return carried

    def _scan(self, equation: Any, operands: list[Held], at: Place) -> list[Held]:
        params = equation.params
        first, second = params["num_consts"], params["num_consts"] + params["num_carry"]
        fixed, carried, tables = operands[:first], operands[first:second], operands[second:]
        stacked = Doubt("operation", at, "scans over a stack of matrices")
        for step in sorted(range(params["length"]), reverse=params["reverse"]):
            rows = [each.row(step) if isinstance(each, Constant) else stacked for each in tables]
            carried = self.run(params["jaxpr"], [*fixed, *carried, *rows], at)[: len(carried)]
        return [*carried, *[stacked] * (len(equation.outvars) - len(carried))]


def _settled(choice: Held, at: Place) -> int:
    if not isinstance(choice, Constant):
        raise unreadable("data", at, "branches on the matrix's values")
    return int(choice.array)


def _is_trace(call: Any, offsets: Sequence[Held]) -> bool:
    """Whether a call is JAX's own `trace`, which masks the diagonal and sums, with no options."""
    source = call.params["jaxpr"].jaxpr.debug_info
    is_plain = all(isinstance(offset, Constant) and offset.is_zero for offset in offsets)
    keeps_dtype = call.invars[0].aval.dtype == call.outvars[0].aval.dtype
    return is_library(source.func_src_info or "") and is_plain and keeps_dtype


def _is_spectral(x: Tensor) -> bool:
    return x.read().op == "spectral-norm"

"""Holds a spelling, as the reader follows it, against the real framework.

Keras takes its backend once a process: `KERAS_BACKEND=jax python tests/operations/compare.py`.
"""

import importlib
import os
import sys
import warnings
from fractions import Fraction
from itertools import cycle

import ml_dtypes  # noqa: F401 (gives numpy its bfloat16)
import numpy as np
from operations import samples

from intervalns import operations
from intervalns.dense.evaluator import evaluate
from intervalns.graph import nodes
from intervalns.model.doubts import Place, Refuses, Unreadable
from intervalns.operations.arithmetic import common_dtype
from intervalns.operations.for_keras import KERAS
from intervalns.operations.tensors import DTYPE_NAMES, Site, Tensor
from intervalns.readers.python import interpreter, values
from intervalns.readers.python.source import Source
from intervalns.readers.python.state import Call, Way
from intervalns.readers.tables.budget import Budget

# On a CPU with bf16 instructions, oneDNN would round TensorFlow's products to the nearest.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

TRIES, ENOUGH = 400, 24
AT = Place("sample.py", 1)
NEAR = {
    "power",
    "norm",
    "matrix_norm",
    "singular_values",
    "svd",
    "mean",
    "add",
    "lerp",
    "subtract_from",
    "keras_norm",
    "rounded_rsqrt",
    "addmm",
    "vector_norm",
    "matrix_power",
    "vdot",
    "rsqrt",
    "add_entrywise",
    "l2_normalize",
    "multi_dot",
}
"""In float32 and float64 these may differ in the last bits, by a library's root or a fused sum."""


def real_array(package, matrix, dtype):
    lib = importlib.import_module(samples.MODULES.get(package, package))
    make = {"torch": "tensor", "tensorflow": "constant"}.get(package, "array")
    array = getattr(lib, make)(matrix.astype(np.float32))
    cast = samples.CASTS[package].format("array", DTYPE_NAMES[dtype])
    return eval(cast, {package: sys.modules[package], "array": array})


def numbers(array):
    """A real array's entries, in float64."""
    if hasattr(array, "detach"):
        return array.double().numpy()
    if type(array).__module__.startswith("mlx"):
        array = array.astype(sys.modules["mlx.core"].float32)
    return np.asarray(array.numpy() if hasattr(array, "numpy") else array).astype(np.float64)


def dtype_name(dtype):
    return getattr(dtype, "name", str(dtype)).rpartition(".")[2]


def really(text, argument):
    exec(text, names := {})
    with warnings.catch_warnings(action="ignore"):
        return names["f"](argument)


def read(text, package, shape, dtype):
    """The reader's input, and its value for the call. None if it does not follow it."""
    state = interpreter.start(Source(text, AT.file, Budget()), Budget(), Way(package))
    interpreter.run_module(state)
    state.memory.tracing, node = True, nodes.argument(shape, dtype, AT)
    argument = Site(operations.framework(package), AT, state.memory).made(node)
    result = state.apply(Call(state.module.get("f"), [argument], {}, AT))
    try:
        if isinstance(result, Tensor):
            result.read()
        argument.read()
    except Unreadable as error:
        is_empty = "empty" in text and error.doubt.place.line > 2 and isinstance(result, Tensor)
        return (node, argument, result) if is_empty else None
    return None if type(result) is values.Unknown else (node, argument, result)


def compare(text, package, shape, dtype, is_near):
    """Whether the call was followed. If it was, or was refused, the framework must agree."""
    matrix = np.random.default_rng(shape).integers(128, 256, shape) / 128
    real_argument = real_array(package, matrix, dtype)
    try:
        followed = read(text, package, shape, dtype)
    except Refuses as refusal:
        followed = refusal
    if followed is None:
        return False
    try:
        real = really(text, real_argument)
    except Exception as error:
        is_malformed = isinstance(error, TypeError) and "must be Tensor" not in str(error)
        assert is_malformed or isinstance(followed, Refuses), f"it really raises {error!r}"
        return False
    assert not isinstance(followed, Refuses), f"it does not really raise: {followed}"
    node, argument, result = followed
    framework = argument.framework

    def check(ours, theirs):
        if isinstance(ours, Tensor):
            if ours.framework is framework and "int" not in dtype_name(theirs.dtype):
                assert DTYPE_NAMES[ours.dtype] == dtype_name(theirs.dtype)
            assert ours.shape == tuple(np.shape(theirs))
            if "empty" not in text:
                trace = nodes.Trace(node, ours.read(), node.shape, flushes=framework.flushes)
                slack = 4e-6 if is_near and ours.dtype in ("fp32", "fp64") else 0
                expected = numbers(theirs)
                floor = slack * np.nan_to_num(abs(expected), posinf=0).max()
                np.testing.assert_allclose(evaluate(trace, matrix), expected, slack, floor)
        elif isinstance(ours, values.List | tuple):
            items = ours if isinstance(ours, tuple) else ours.value
            for one, other in zip(items, theirs, strict=True):
                check(one, other)
        elif isinstance(ours, values.Instance):
            for name, value in ours.values().items():
                check(value, getattr(theirs, name, None) or theirs.smallest_normal)
        elif isinstance(ours, values.Imported):
            assert ours.name == "device" or ours.name.endswith(f".{dtype_name(theirs)}")
        elif isinstance(ours, bool):  # a guard's answer holds for every entry
            assert (np.asarray(theirs) == ours).all()
        else:  # a float32 table is taken with the digits that were typed
            assert ours == theirs or np.float32(Fraction(ours)) == np.float32(theirs)

    check(result, real)
    check(argument, real_argument)
    if isinstance(result, Tensor) and result.framework is framework:
        check_promotion(result, real, package)
        if framework.views_share:
            assert (result.storage is argument.storage) == shares(real, real_argument)
    return True


def check_promotion(ours, theirs, package):
    """A result that counts as a Python number leaves a float16 matrix as it is."""
    if package != "tensorflow":
        at = Site(ours.framework, AT, operations.cells.Journal())
        half = at.made(nodes.argument((1,), "fp16", AT))
        product = real_array(package, np.ones(1), "fp16") * theirs
        assert DTYPE_NAMES[common_dtype(at, half, ours)] == dtype_name(product.dtype)


def shares(one, other):
    if isinstance(other, np.ndarray):
        return np.shares_memory(one, other)
    return one.untyped_storage().data_ptr() == other.untyped_storage().data_ptr()


def faults(spelling, package):
    """How the table's entry differs from the framework. Each parameter must have been compared."""
    dtypes = cycle(each for each in operations.framework(package).dtypes if each != "fp64")
    unused = {*spelling.positional, spelling.rest, *spelling.keyword_only} - {None}
    found, followed = [], 0
    for text, used, shape in samples.calls(spelling, package, TRIES):
        dtype = next(dtypes)
        try:
            compile(text, AT.file, "exec")
            if compare(text, package, shape, dtype, spelling.rule.__name__ in NEAR):
                followed, unused = followed + 1, unused - used
        except (SyntaxError, SyntaxWarning):
            continue
        except AssertionError as error:
            statement = text.splitlines()[-2].strip()
            found.append(f"{statement} on {shape} {dtype}: {' '.join(str(error).split())[:150]}")
        if followed >= ENOUGH and not unused:
            break
    return found + [f"{spelling.name} was never compared with {name}" for name in unused]


if __name__ == "__main__":
    for each in KERAS.values():
        for fault in faults(each, os.environ["KERAS_BACKEND"]):
            print(fault)

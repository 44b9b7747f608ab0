"""The table of operations: each framework's spellings, rounding and promotion, declared once.

The reader of source and the tracers both come here with a spelling and its arguments. A test holds
every spelling against the real framework, so one that is missing here is not followed.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module

from intervalns.graph.nodes import PRODUCTS, Node
from intervalns.operations.spellings import Operand, Result, Spelling
from intervalns.operations.tensors import Framework, Site, Tensor

FRAMEWORKS = {
    "torch": ("for_torch", "TORCH"),
    "jax": ("for_jax", "JAX"),
    "mlx": ("for_mlx", "MLX"),
    "tensorflow": ("for_keras", "TENSORFLOW"),
    "numpy": ("for_numpy", "NUMPY"),
}
"""Where the table of each package is."""
KERAS_BACKENDS = "tensorflow", "jax", "torch"


@cache
def framework(package: str) -> Framework:
    module, name = FRAMEWORKS[package]
    found: Framework = getattr(import_module(f"{__name__}.{module}"), name)
    return found


def leading(operands: Sequence[object]) -> Framework | None:
    """Whose operator applies. numpy gives way to the others, and Python's floats to numpy."""
    found = [each.framework for each in operands if isinstance(each, Tensor)]
    return min(found, key=lambda each: (each.name == "Python", each.name == "numpy"), default=None)


def call(
    at: Site, name: str, args: Sequence[Operand], keywords: Mapping[str, Operand] = {}
) -> Result:
    """Apply a spelling. Raises `Unreadable` if it is not followed, and `Refuses` as it would."""
    spelling = _find(at, name, args)
    if at.autocast and not spelling.in_place and "out" not in keywords:
        from intervalns.operations.for_torch import autocast

        args = [autocast(at, name, each) for each in args]
        keywords = {key: autocast(at, name, each) for key, each in keywords.items()}
    arguments = spelling.arguments(at, args, keywords)
    target = args[0] if spelling.in_place else arguments.pop("out", None)
    result = spelling.rule(at, **arguments)
    if target is None:
        return result
    assert isinstance(target, Tensor) and isinstance(result, Tensor)
    if result.shape != target.shape and spelling.in_place and at.framework.views_share:
        raise at.refusal(f"writes an array of shape {result.shape} into one of {target.shape}")
    if result.shape != target.shape or (result.dtype != target.dtype and _is_rebound(at, result)):
        raise at.doubt("changes the shape or the dtype of an array in place")
    factors = [arguments.get("p"), arguments.get("q")]
    shared = any(isinstance(each, Tensor) and each.storage is target.storage for each in factors)
    if shared and at.framework.name == "torch":
        raise at.doubt("writes a product over one of its factors, which torch leaves undefined")
    return at.overwrite(target, result.read())


def _is_rebound(at: Site, result: Tensor) -> bool:
    """Whether the target would take the result's dtype, or refuse it, rather than round it."""
    content = result.storage.value
    is_product = isinstance(content, Node) and content.op in PRODUCTS
    return not at.framework.views_share or (is_product and at.framework.name == "torch")


def _find(at: Site, name: str, args: Sequence[Operand]) -> Spelling:
    spellings = at.framework.spellings
    if name.startswith("keras."):
        from intervalns.operations import for_keras

        for_keras.require_one_dtype(at, name, args)
        spellings = for_keras.KERAS
    if name.endswith("=") and name != "[]=":  # as in Python, `x += y` may be `x = x + y`
        own = isinstance(x := args[0], Tensor) and x.framework is at.framework
        is_scalar = at.framework.name == "numpy" and isinstance(x, Tensor) and not x.shape
        name = name if name in spellings and own and not is_scalar else name[:-1]
    if name not in spellings:
        raise at.doubt(f"uses {name.removeprefix('.')}, which is not followed")
    return spellings[name]

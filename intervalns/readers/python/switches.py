"""Decorators, context managers and global switches. One that is not known here is a doubt."""

import re

from intervalns.graph.nodes import Dtype
from intervalns.model.doubts import Place
from intervalns.operations.cells import UNSET, Unset
from intervalns.operations.spellings import Name, dtype_named
from intervalns.operations.tensors import DEVICES, Framework, Site
from intervalns.readers.python.state import Call, State
from intervalns.readers.python.values import (
    CALLABLES,
    Inexact,
    Partial,
    Switch,
    Unknown,
    Value,
    imported,
    name_of,
    unknown,
)

COMPILERS = {
    "torch.compile", "torch.jit.script", "jax.jit", "jax.checkpoint", "jax.remat",
    "tensorflow.function", "mlx.core.compile", "deepspeed.runtime.compiler.compile",
}  # fmt: skip
_IDLE = {
    *COMPILERS, "staticmethod", "classmethod", "property", "abc.abstractmethod", "typing.override",
    "functools.wraps", "functools.cached_property", "contextlib.nullcontext", "beartype.beartype",
    "jaxtyping.jaxtyped", "typeguard.typechecked", "torch.no_grad", "torch.enable_grad",
    "torch.set_grad_enabled", "torch.inference_mode", "torch.compiler.disable",
    "torch._dynamo.disable", "torch.profiler.record_function", "torch.cuda.nvtx.range",
    "torch.autograd.profiler.record_function", "jax.named_call", "jax.named_scope",
    "torch.set_num_threads", "torch.set_printoptions", "torch.set_default_device",
    "optimizer._disable_dynamo_if_unsupported",  # as torch's own optimizers import it
}  # fmt: skip
"""These leave the arithmetic as it is, but for the roundings that a compiler may spare."""
_IDLE_SETTINGS = re.compile(
    r"torch\.(?:backends\.(?:cudnn\..*|.*reduced_precision.*)|_dynamo\..*|_inductor\..*)"
    r"|jax_(?:platform.*|debug_.*|.*cache.*|threefry.*)"
)
_AUTOCASTS = {
    "torch.autocast": [],
    "torch.amp.autocast": [],
    "torch.cuda.amp.autocast": ["cuda"],
    "torch.cpu.amp.autocast": ["cpu"],
}
_GLOBAL = {
    "torch.set_default_dtype": "torch dtype",
    "torch.set_default_tensor_type": "torch dtype",
    "torch.set_float32_matmul_precision": "torch precision",
}
_TF32 = {True: "high", "tf32": "high", False: "highest", "ieee": "highest"}


def call(state: State, name: str, call: Call) -> Value | Unset:
    """The result of a call that switches something, or UNSET if it is none."""
    match name, call.args:
        case _ if name in _AUTOCASTS:
            return _autocast(state, [*_AUTOCASTS[name], *call.args], call)
        case "jax.default_matmul_precision", [precision]:
            return Switch("JAX precision", precision)
        case _, [value] if name in _GLOBAL:
            _set(state, _GLOBAL[name], value, call.at)
        case "jax.config.update", ["jax_default_matmul_precision", precision]:
            _set(state, "JAX precision", precision, call.at)
        case "jax.config.update", [str(key), value]:
            if (key, value) != ("jax_enable_x64", False):
                assign(state, key, value, call.at)
        case _ if name in _IDLE:
            is_wrapping = (
                call.args and name != "functools.wraps" and isinstance(call.args[0], CALLABLES)
            )
            return call.args[0] if is_wrapping else Switch()
        case _ if name.startswith("torch.set_"):
            assign(state, name, None, call.at)
        case _:
            return UNSET
    return None


def assign(state: State, name: str, value: Value, at: Place) -> None:
    """A framework's own setting is changed."""
    if name.endswith(
        ("cuda.matmul.allow_tf32", "matmul.fp32_precision", "backends.fp32_precision")
    ):
        known = _TF32.get(value) if isinstance(value, bool | str) else None
        _set(state, "torch precision", known or value, at)
    elif not _IDLE_SETTINGS.fullmatch(name):
        _set(
            state, "other", unknown(at, f"sets {name[:60]}, which is not followed", "operation"), at
        )


def _set(state: State, name: str, value: Value, at: Place) -> None:
    state.memory.write(state.switches.cell(name), value, at)


def _autocast(state: State, args: list[Value], call: Call) -> Switch:
    names = ("device_type", "enabled", "dtype") if len(args) > len(call.args) else ()
    given = dict(zip(names or ("device_type", "dtype", "enabled"), args, strict=False))
    given |= call.keywords
    if not isinstance(device := given.get("device_type"), str):
        device = state.way.device  # one that is chosen at run time is that of the weights
    usual = imported("torch.bfloat16" if device == "cpu" else "torch.float16", call.at)
    dtype = given.get("dtype") or usual
    enabled = given.get("enabled", True)
    return Switch(f"{device} autocast", state.branch(enabled, call.at, lambda: dtype, lambda: None))


def of(value: Value, what: str, at: Place) -> Switch:
    """What a decorator or a context manager switches. `what` names it for a message."""
    if isinstance(value, Partial):
        value = value.function
    if isinstance(value, Switch):
        return value
    if name_of(value) in _IDLE:
        return Switch()
    if isinstance(value, Unknown) and value.doubt.code == "branch":
        return Switch("other", value)
    return Switch("other", unknown(at, f"is under {what[:80]}, which may change it", "operation"))


def _setting(state: State, name: str) -> Value:
    values = [state.switches.get(name), *(s.value for s in state.contexts if s.name == name)]
    return None if values[-1] is UNSET else values[-1]


def require_known(state: State) -> None:
    """Under an unknown switch, no arithmetic is followed."""
    if state.memory.tracing and (other := _setting(state, "other")):
        raise Inexact(other)


def site(state: State, framework: Framework, at: Place) -> Site:
    """Where an operation runs, with what is switched there."""
    where = Site(framework, at, state.memory, answers=state.answer)
    if default := _setting(state, f"{framework.name} dtype"):
        where = where._replace(default_dtype=_dtype(default))
    if (precision := _setting(state, f"{framework.name} precision")) and state.memory.tracing:
        if (shortcuts := framework.precisions.get(str(precision))) is None:
            raise Inexact(precision)
        where = where._replace(shortcuts=shortcuts)
    if (narrow := _setting(state, f"{state.way.device} autocast")) and framework.name == "torch":
        where = where._replace(autocast=(DEVICES[state.way.device], _dtype(narrow)))
    return where


def _dtype(value: Value) -> Dtype:
    if (dtype := dtype_named(Name(name_of(value)))) is None:
        raise Inexact(value)
    return dtype

"""Functions that take functions: `map`, `reduce`, and JAX's loops and `vmap`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from intervalns.model.doubts import Place
from intervalns.operations.cells import UNSET, Unset
from intervalns.operations.tensors import Tensor
from intervalns.readers.python import arrays, names
from intervalns.readers.python.assignments import any_item
from intervalns.readers.python.operators import entries, listed, truth
from intervalns.readers.python.state import FAILURES, Call, State, depends_on_matrix
from intervalns.readers.python.values import (
    Dict,
    Inexact,
    Partial,
    Unknown,
    Value,
    failed,
    imported,
    uncounted,
    unknown,
)

_TREE_MAPS = "jax.tree.map", "jax.tree_map", "jax.tree_util.tree_map", "mlx.utils.tree_map"


def apply(state: State, name: str, call: Call) -> Value | Unset:
    """The result of such a call, or UNSET if it is none."""
    keywords, at = call.keywords, call.at

    def given(function: Value, *args: Value) -> Value:
        return state.apply(Call(function, list(args), {}, at))

    match name.removeprefix("jax.lax."), call.args:
        case _, [function, *trees] if name in _TREE_MAPS and trees:
            return _mapped(state, partial(given, function), trees, at)
        case "functools.reduce", [function, source, carry]:
            return _fold(state, partial(given, function), carry, source, at)
        case "jax.vmap" | "torch.vmap" | "torch.func.vmap" | "mlx.core.vmap", [function]:
            return Partial(imported("vmapped", at), (function,), keywords)
        case "vmapped", [function, batch]:
            return arrays.each_matrix(state, function, batch, keywords, at)
        case "map", [function, source] if name == "map":
            results = [given(function, item) for item in listed(source, state.memory)]
            return state.memory.new_stream(results, at)
        case "filter", [function, source] if function is not None:
            kept = [item for item in listed(source, state.memory) if truth(given(function, item))]
            return state.memory.new_stream(kept, at)
        case "sorted", [source] if keywords.keys() <= {"key"}:
            items, key = listed(source, state.memory), keywords.get("key")
            ranks = [k for item in items if isinstance(k := given(key, item) if key else item, int)]
            if len(ranks) < len(items):
                raise Inexact
            order = sorted(range(len(items)), key=ranks.__getitem__)
            return state.memory.new_list([items[index] for index in order], at)
        case "cond", [test, yes, no, *operands]:
            return state.branch(
                test, at, partial(given, yes, *operands), partial(given, no, *operands)
            )
        case "fori_loop" | "keras.ops.fori_loop", [start, stop, body, carry]:
            return _fold(
                state, lambda x, i: given(body, i, x), carry, _counter(start, stop, at), at
            )
        case "while_loop", [test, body, carry]:
            while (goes_on := state.truth(given(test, carry), at)) is True:
                carry = given(body, carry)
            if isinstance(goes_on, Unknown):
                raise uncounted(goes_on)
            return carry
        case "scan", [body, *rest]:
            named = dict(zip(("init", "xs", "length"), rest, strict=False)) | keywords
            if (source := named.get("xs")) is None:
                source = _counter(0, named.get("length"), at)
            elif isinstance(source, tuple):  # of columns
                source = given(imported("zip", at), *source)
            if truth(keywords.get("reverse")):
                source = given(imported("reversed", at), source)

            def turn(carry: Value, item: Value) -> Value:
                return names.item(state, given(body, carry, item), 0, at)

            return _fold(state, turn, named.get("init"), source, at), unknown(at)
    return UNSET


def _mapped(state: State, function: Callable[..., Value], trees: list[Value], at: Place) -> Value:
    """One matrix stands for a tree that comes from outside."""
    if isinstance(trees[0], Dict):
        leaves = {key: [names.item(state, x, key, at) for x in trees] for key in entries(trees[0])}
        mapped = {key: _mapped(state, function, each, at) for key, each in leaves.items()}
        return state.memory.new_dict(mapped, at)
    if not isinstance(trees[0], Tensor):
        raise Inexact
    return function(*trees)


def _counter(start: Value, stop: Value, at: Place) -> range | Unknown:
    if isinstance(start, int) and isinstance(stop, int):
        return range(start, stop)
    return failed(at, uncounted(stop), [start], [])


def _fold(
    state: State, turn: Callable[[Value, Value], Value], carry: Value, source: Value, at: Place
) -> Value:
    try:
        items = listed(source, state.memory)
    except FAILURES as error:
        doubtful = replace(any_item(state, error, source, at), of_matrix=depends_on_matrix(carry))
        state.maybe(doubtful, partial(turn, doubtful, doubtful))
        return doubtful
    for item in items:
        carry = turn(carry, item)
    return carry

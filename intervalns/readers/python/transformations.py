"""optax's gradient transformations: the file's own, and what the library puts around them.

Each is a record with `init` and `update`. Of the library's, only the factor can matter: a momentum
or a clipped gradient is just another matrix, and the weights that decay start as zeros.
"""

import ast
from fractions import Fraction
from functools import partial

from intervalns.model.doubts import Place
from intervalns.operations.tensors import Scalar
from intervalns.readers.python import arrays, names, operators
from intervalns.readers.python.state import Call, State
from intervalns.readers.python.values import (
    CALLABLES,
    Class,
    Inexact,
    Instance,
    Keywords,
    Partial,
    Value,
    imported,
    is_passed,
    unknown,
)
from intervalns.readers.tables.budget import Budget

MAKERS = {
    "GradientTransformation",
    "chain",
    "stateless",
    "stateless_with_tree_map",
    "multi_transform",
}
SCALINGS = {"scale", "scale_by_schedule", "scale_by_learning_rate", "sgd"}

_SOME_RATE = Fraction(1, 64)
_NO_SCALING = {"trace", "ema", "add_decayed_weights", "clip_by_global_norm", "identity"}
_HALVES = "init", "update"
_RECORD = Class("transformation")


def call(state: State, name: str, call: Call) -> Value:
    """A function of optax, by its last name. A name with a space is one half of a record."""
    _, args, keywords, at, _ = call

    def given(function: Value, *operands: Value) -> Value:
        return state.apply(Call(function, list(operands), {}, at))

    def half(title: str, *fixed: Value) -> Value:
        return Partial(imported(f"optax.{title}", at), fixed)

    times, stateless = partial(half, "times update"), half("no state")
    match name, [*args, *keywords.values()][:1] if name in SCALINGS else args:
        case "GradientTransformation" | "GradientTransformationExtraArgs", _:
            halves = dict(zip(_HALVES, args, strict=False)) | keywords
            return _made(state, halves.get("init"), halves.get("update"), at)
        case "stateless", [function]:
            return _made(state, stateless, half("stateless update", function), at)
        case "stateless_with_tree_map", [function]:
            each_leaf = Partial(imported("jax.tree.map", at), (function,))
            return _made(state, stateless, half("stateless update", each_leaf), at)
        case "chain", parts:
            return _made(state, half("chain init", (*parts,)), half("chain update", (*parts,)), at)
        case "multi_transform" | "partition", [parts, labels]:
            init, update = (half("labelled part", each, parts, labels) for each in _HALVES)
            return _made(state, init, update, at)
        case _ if name in _NO_SCALING:
            return _made(state, stateless, times(1), at)
        case _, [factor] if name in SCALINGS:
            if isinstance(factor, CALLABLES):
                factor = given(factor, unknown(at, "has a schedule that is not followed"))
            return _made(state, stateless, times(_factor(name, factor, keywords)), at)
        case "no state", _:
            return ()
        case "times update", [factor, updates, old, *_]:
            return updates if factor == 1 else arrays.apply(state, "*", [updates, factor], at), old
        case "stateless update", [function, updates, old, *weights]:
            return given(function, updates, *(weights or [keywords.get("params")])), old
        case "chain init", [tuple(parts), weights]:
            return tuple(given(names.attribute(state, x, "init", at), weights) for x in parts)
        case "chain update", [tuple(parts), updates, old, *weights]:
            new = []
            for index, part in enumerate(parts):
                own = names.item(state, old, index, at)
                pair = given(names.attribute(state, part, "update", at), updates, own, *weights)
                updates = names.item(state, pair, 0, at)
                new.append(names.item(state, pair, 1, at))
            return updates, tuple(new)
        case "labelled part", [str(which), parts, labels, tree, *rest]:
            label = given(labels, tree) if isinstance(labels, CALLABLES) else labels
            if not isinstance(part := _labelled(parts, label), Instance):  # such as Adam
                return given(stateless if which == "init" else times(1), tree, *rest)
            return given(names.attribute(state, part, which, at), tree, *rest)
        case _, [] if name.endswith("State"):
            return state.memory.new_record(keywords, at)
        case _ if name.endswith("_schedule"):
            numbers = (x for x in (*args, *keywords.values()) if isinstance(x, Scalar))
            if min(numbers, default=0) >= 0:
                return half("some rate")
        case "some rate", _:
            return _SOME_RATE
    if keywords.keys() - {"dtype", "order"}:
        raise Inexact
    return _on_trees(state, name.removeprefix("tree_"), [*args, *keywords.values()], at)


def _on_trees(state: State, name: str, args: list[Value], at: Place) -> Value:
    """optax's arithmetic. One array stands for each tree."""

    def apply(spelling: str, *operands: Value) -> Value:
        return arrays.apply(state, spelling, operands, at)

    match name, args:
        case "apply_updates" | "add", [one, other]:
            return apply("+", one, other)
        case "scale" | "scalar_mul", [factor, tree]:
            return apply("*", factor, tree)
        case "add_scale" | "add_scalar_mul", [one, factor, other]:
            return apply("+", one, apply("*", factor, other))
        case "incremental_update", [new, old, Fraction() as share]:
            return apply("+", apply("*", share, new), apply("*", 1 - share, old))
        case "update_moment", [new, old, Fraction() as decay, 1]:
            return _on_trees(state, "incremental_update", [new, old, 1 - decay], at)
        case "bias_correction", [tree, Fraction() as decay, int(count)]:
            return apply("/", tree, 1 - operators.arithmetic(ast.Pow, decay, count, Budget()))
        case "safe_increment" | "safe_int32_increment", [int(count)]:
            return count + 1
        case "zeros_like", [tree] | [tree, None]:
            return apply("jax.numpy.zeros_like", tree)
        case "cast", [tree, dtype]:
            return tree if dtype is None else apply(".astype", tree, dtype)
    raise Inexact


def _made(state: State, init: Value, update: Value, at: Place) -> Instance:
    record = state.memory.new_record({"init": init, "update": update}, at, _RECORD)
    state.transformation = record
    state.watcher.transformation(update, at)
    return record


def _factor(name: str, factor: Value, keywords: Keywords) -> Value:
    """A learning rate that is not known is some positive number."""
    if name in ("scale", "scale_by_schedule"):
        return factor
    rate = factor if isinstance(factor, Scalar) else _SOME_RATE
    if not isinstance(factor, Scalar) and not is_passed(factor):
        raise Inexact(factor)
    return -rate if operators.truth(keywords.get("flip_sign", True)) else rate


def _labelled(parts: Value, label: Value) -> Value:
    """If the label is not known, the one part that is followed."""
    choices = operators.entries(parts)
    if isinstance(label, str) and label in choices:
        return choices[label]
    followed = [each for each in choices.values() if isinstance(each, Instance)]
    if len(followed) != 1:
        raise Inexact(label)
    return followed[0]

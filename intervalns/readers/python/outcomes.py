"""What came of a traced call, and which way that should point."""

import ast
from math import prod

from intervalns.graph import nodes
from intervalns.graph.nodes import Node, Trace, ancestors
from intervalns.graph.sides import INPUT, types
from intervalns.graph.updates import has_foreign, simplified
from intervalns.graph.weights import has_weight
from intervalns.model.doubts import Place, Unreadable, unreadable
from intervalns.operations.tensors import Tensor
from intervalns.readers.python import transformations
from intervalns.readers.python.memory import entries_of
from intervalns.readers.python.observer import Observer, Plan
from intervalns.readers.python.signs import last_name
from intervalns.readers.python.stand_ins import StandIns, is_demo, role_of, takes_gradient
from intervalns.readers.python.state import depends_on_matrix
from intervalns.readers.python.values import Unknown, Value

_ADAPTIVE = {"Adam", "AdamW", "Adamax", "NAdam", "RAdam", "Adagrad", "Adafactor", "RMSprop"}


def outcome(seen: Observer, result: Value, kept: list[Value], is_optax: bool) -> tuple[Trace, bool]:
    """The change in the weight, or what is returned, or else what is left in place.

    `kept` is what the call has stored. The second result is whether it moves the weight.
    """
    plan, stand_ins, within = seen.plan, seen.stand_ins, seen.plan.walk.state.memory.within
    trace = Trace(stand_ins.input, stand_ins.input, stand_ins.input.shape, seen.overwrites)
    weight, zero = stand_ins.weights[0], stand_ins.zeros[0]
    is_moved = weight.storage.value is not zero
    if is_moved and (entries_of(weight) or plan.is_whole or not seen.matrix):
        change = zero if stand_ins.leaves_weight_out() else weight.read()
        return trace._replace(output=change, direction=-1), True
    results = [*within((result, *stand_ins.new_weights(), *_named_weights(seen)))]
    if output := _returned(results, stand_ins):
        is_moved = has_weight(output, stand_ins.zeros[0])
        direction = -1 if is_moved else _direction(plan, is_optax)
        return trace._replace(output=output, direction=direction), is_moved
    if stand_ins.iterates(left := stand_ins.gradients[0].read()):
        _require_subtracted(plan, left.place)
        return trace._replace(output=left, overwrites=None), is_moved
    is_update = plan.is_whole and plan.frame and plan.frame.arguments
    has_weights = not plan.given or (result is None and stand_ins.new_weights())
    stored = (entries_of(x) for x in within(tuple(kept)) if isinstance(x, Tensor))
    if is_update and has_weights and not any(x and stand_ins.iterates(x) for x in stored):
        return trace._replace(output=zero, direction=-1), is_moved
    if isinstance(last := seen.matrix and seen.matrix[0].get(seen.matrix[1]), Unknown):
        raise Unreadable(last.doubt)
    if not isinstance(last, Tensor) or (is_update and not is_demo(plan.part)):
        raise unreadable("result", plan.place, "starts code whose result cannot be told")
    output = simplified(trace._replace(output=last.read()), []).output
    if has_foreign(output):  # the variable was last used for the other weight
        raise unreadable("result", plan.place, "starts code whose result cannot be told")
    if types(ancestors(output))[output] == INPUT.transposed:  # later lines turn it back
        output = nodes.transpose(output, output.place)
    return trace._replace(output=output), is_moved


def _require_subtracted(plan: Plan, at: Place) -> None:
    """A result that is left in `grad` must go to an SGD that descends, or out of the file."""
    walk = plan.walk
    every = [node for part in walk.outline.parts.values() for node in part.nodes]
    for node in every:
        match node:
            case ast.keyword("maximize", value) if ast.unparse(value) != "False":
                raise unreadable("calls", walk.state.at(value), "may turn on `maximize`")
    names = {last_name(node) for node in every if isinstance(node, ast.Name | ast.Attribute)}
    if "SGD" not in names and names & _ADAPTIVE:
        raise unreadable("calls", at, "leaves its result to an optimizer that is not followed")
    if walk.training.negative:
        raise unreadable("calls", walk.training.negative, "makes a learning rate negative")


def _returned(results: list[Value], stand_ins: StandIns) -> Node | None:
    """Of the arrays that are as large as the gradient, one with steps, and then a new weight."""
    for each in results:
        if isinstance(each, Unknown) and (each.of_matrix or depends_on_matrix(each)):
            raise Unreadable(each.doubt)
    arrays = [x.read() for x in results if isinstance(x, Tensor) and x not in stand_ins.weights]
    return max(
        (node for node in arrays if prod(node.shape) == prod(stand_ins.input.shape)),
        key=lambda node: (stand_ins.iterates(node), has_weight(node, stand_ins.zeros[0])),
        default=None,
    )


def _named_weights(seen: Observer) -> list[Value]:
    """A training loop may leave the new weights in the variable whose gradient it takes."""
    variables = (seen.scope or seen.plan.walk.state.module).values()
    calls = (node for node in seen.plan.part.nodes if isinstance(node, ast.Call))
    calls = (x for x in calls if isinstance(x.func, ast.Call) or takes_gradient(x))
    firsts = [x.args[0] for x in calls if x.args and any(map(takes_gradient, ast.walk(x.func)))]
    return [variables.get(each.id) for each in firsts if isinstance(each, ast.Name)]


def _direction(plan: Plan, is_optax: bool) -> int:
    """With a learning rate, optax adds what is returned. Another caller may subtract it."""
    outline, own = plan.walk.outline, plan.part
    inner = [part for part in outline.parts.values() if part.outer is own and own.outer]
    mentions = {x for part in (own, *inner, *outline.helpers(own.nodes)) for x in part.mentions}
    has_rate = any(role_of(name) == "rate" for name in mentions)
    if is_optax and "chain" in mentions:
        is_piece = own.short.startswith("scale_by") and not mentions & transformations.SCALINGS
        return 1 if is_piece and not has_rate else -1
    if "optax" in outline.imported and own not in outline.loops:
        return -1 if has_rate else 0
    return 0 if has_rate else 1

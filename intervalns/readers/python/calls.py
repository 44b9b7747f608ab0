"""Calls of the file's own functions and classes."""

import ast
import re
from functools import partial

from intervalns.model.doubts import Doubt, Place
from intervalns.operations.cells import UNSET
from intervalns.operations.tensors import Tensor
from intervalns.readers.python import foreign, names, switches
from intervalns.readers.python.memory import Stop
from intervalns.readers.python.signs import is_product
from intervalns.readers.python.state import REST, Call, Frame, Jumps, State
from intervalns.readers.python.values import (
    Class,
    Definition,
    Function,
    Instance,
    Keywords,
    List,
    Partial,
    Scope,
    Super,
    Unknown,
    Value,
    as_default,
    derived,
    name_of,
    unknown,
)
from intervalns.readers.tables.survey import joined

MAX_CALL_DEPTH = 20

YIELDED = "(yielded)"
"""The variable in which a generator gathers its items."""

_CACHES = re.compile(r"(?:functools\.)?(?:lru_)?cache\b")


def define(state: State, node: Definition) -> Function:
    signature, at = node.args, state.at(node)
    pairs = [
        *zip(
            (signature.posonlyargs + signature.args)[::-1], signature.defaults[::-1], strict=False
        ),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    defaults = {p.arg: as_default(state.value(e), state.at(p)) for p, e in pairs if e is not None}
    owner = state.scope if isinstance(state.scope, Class) else None
    scope = (owner.parent if owner else None) or state.scope
    if isinstance(node, ast.Lambda):
        function = Function(node, state.scope.name, at, scope, defaults, [], None)
    else:
        name = joined(state.scope.name, "" if node.name == "__init__" else node.name)
        decorators = [ast.unparse(decorator) for decorator in node.decorator_list]
        function = Function(node, name, at, scope, defaults, decorators, owner)
    state.watcher.made(function, at)
    return function


def decorated(state: State, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Value:
    """What a `def` gives its name."""
    function = define(state, node)
    result: Value = function
    for decorator in reversed(node.decorator_list):
        value, text = state.value(decorator), ast.unparse(decorator)
        if isinstance(value, Function) or name_of(value).endswith(".vmap"):
            function.wrapper = result = state.apply(Call(value, [result], {}, function.place))
        elif not (_CACHES.match(text) and _takes_no_matrix(state, node)):
            function.switches += (switches.of(value, f"the decorator {text}", function.place),)
    return result


def _takes_no_matrix(state: State, node: ast.AST) -> bool:
    """A cache knows an array by its identity, and would miss a change in place."""
    return not any(map(is_product, state.source.own(node)))


def apply(state: State, call: Call) -> Value:
    state.memory.budget.spend(2)
    state.watcher.calling(call)
    match callee := call.callee:
        case Partial(function, args, keywords):
            given, named = [*args, *call.args], keywords | call.keywords
            return apply(state, call._replace(callee=function, args=given, keywords=named))
        case Function():
            return enter(state, callee, _arguments(state, callee, call), call.at)
        case Class():
            return instantiate(state, callee, call)
        case Instance():
            for name in ("__call__", "forward"):
                if isinstance(method := callee.of.member(name), Function):
                    return apply(state, call._replace(callee=Partial(method, (callee,))))
        case Unknown():
            if name_of(callee) == "super" and (parent := _super(state)):
                return parent
            for each in callee.holds:
                if isinstance(each, Function | Partial | Class | Instance):
                    state.maybe(callee, partial(apply, state, call._replace(callee=each)))
    return foreign.apply(state, call)


def _super(state: State) -> Super | None:
    for function, scope, *_ in state.frames[-1:]:
        instance = scope.get(function.parameters[0].arg) if function.parameters else None
        owner = function.owner
        if owner and isinstance(instance, Instance) and owner in instance.of.lineage():
            return Super(instance, owner)
    return None


def _arguments(state: State, function: Function, call: Call) -> Keywords:
    """The value of each parameter. One that nothing gives is left to an outside caller."""
    signature, keywords = function.node.args, dict(call.keywords)
    rest = keywords.pop(REST, None)
    given_rest = rest if isinstance(rest, Unknown) and not rest.passed else None
    positional = signature.posonlyargs + signature.args
    bound = {parameter.arg: value for parameter, value in zip(positional, call.args, strict=False)}
    for parameter in function.parameters:
        name = parameter.arg
        if name in keywords:
            bound[name] = keywords.pop(name)
        elif name not in bound and given_rest:
            bound[name] = derived(call.at, [rest], [rest, function.defaults.get(name)])
        elif name not in bound:
            cause = f"takes {name} from a caller that is not in the file"
            outside = unknown(state.at(parameter), cause, passed=True)
            bound[name] = function.defaults.get(name, outside)
    if signature.vararg:
        bound[signature.vararg.arg] = rest or tuple(call.args[len(positional) :])
    if signature.kwarg:
        bound[signature.kwarg.arg] = others = state.memory.new_dict(keywords, call.at)
        if given_rest:
            state.memory.spoil(others, call.at, [rest], Doubt("run-time", call.at, "adds keywords"))
    return bound


def enter(state: State, function: Function, arguments: Keywords, at: Place) -> Value:
    node, memory, scope = function.node, state.memory, Scope(function.name, function.scope)
    frame = Frame(function, scope, Jumps(memory.now), arguments, at, state.contexts)
    if (result := state.watcher.entering(frame)) is not UNSET:
        return result
    if len(state.frames) >= MAX_CALL_DEPTH:
        return unknown(at, f"makes calls past the limit of {MAX_CALL_DEPTH} levels", "limit")
    memory.budget.spend(5 + len(arguments))
    saved = state.scope, state.declared, state.contexts
    state.scope, state.declared = frame.scope, {}
    state.contexts += function.switches
    state.frames.append(frame)
    state.watcher.made(frame.scope, at)
    try:
        for name, value in arguments.items():
            memory.write(frame.scope.cell(name), value, at)
        if isinstance(node, ast.Lambda):
            return state.value(node.body)
        if state.source.yields(node):
            memory.write(scope.cell(YIELDED), memory.new_list((), at), at)
        try:
            state.run(node.body)
            state.jump(frame.returns)
        except Stop:
            if not frame.returns.outcomes:
                raise
        result = state.arrive(frame.returns, at)
        return _generated(state, frame) if state.source.yields(node) else result
    finally:
        state.frames.pop()
        state.scope, state.declared, state.contexts = saved


def _generated(state: State, frame: Frame) -> Value:
    """A generator was run to its end at once. That is the same only if it deals in plain values."""
    items = frame.scope.get(YIELDED)
    if isinstance(items, List) and isinstance(items.value, tuple):
        has_arrays = any(isinstance(each, Tensor) for each in state.memory.within(items))
        if not has_arrays and not state.memory.changed(frame.returns.start):
            return state.memory.new_stream(items.value, frame.at)
    return unknown(frame.at, "uses a generator")


def instantiate(state: State, of: Class, call: Call) -> Instance:
    state.watcher.made(instance := Instance(of.name, of=of), call.at)
    instance.made_with = call.args, call.keywords
    if isinstance(initialiser := of.member("__init__"), Function):
        apply(state, call._replace(callee=Partial(initialiser, (instance,))))
        return instance
    if any(name_of(base).endswith("optim.Optimizer") for x in of.lineage() for base in x.bases):
        foreign.start_optimizer(state, instance, call)
    fields = list({name: None for each in of.lineage()[::-1] for name in each.annotated})
    given = dict(zip(fields, call.args, strict=False)) | call.keywords
    if isinstance(rest := given.pop(REST, None), Unknown) and not rest.passed:
        given = {**dict.fromkeys(fields, rest), **given}
    for name, value in given.items():
        names.set_attribute(state, instance, name, value, call.at)
        names.gather(state, state.fields, name, value, call.at)
    if isinstance(finish := of.member("__post_init__"), Function):
        apply(state, Call(finish, [instance], {}, call.at))
    return instance

"""Calls of what the file does not define: as far as they are followed, and what the rest may do."""

import re
from dataclasses import replace
from fractions import Fraction

from intervalns import operations
from intervalns.graph.nodes import PRODUCTS, ancestors
from intervalns.model.doubts import Doubt, Place
from intervalns.operations.cells import UNSET
from intervalns.operations.tensors import Tensor
from intervalns.readers.python import (
    arrays,
    containers,
    higher,
    library,
    names,
    operators,
    switches,
    transformations,
)
from intervalns.readers.python.state import FAILURES, REST, Call, State
from intervalns.readers.python.values import (
    Class,
    Dict,
    Entries,
    Function,
    Inexact,
    Instance,
    List,
    MadeFrom,
    Method,
    Namespace,
    Partial,
    Scope,
    Super,
    Unknown,
    Value,
    as_default,
    derived,
    failed,
    held,
    is_passed,
    name_of,
    some,
    unknown,
)
from intervalns.readers.tables.shapes import names_table

_OF_ARRAYS = {"float", "abs", "len", "max", "math.sqrt"}
_REPORTS = re.compile(r"p?print\w*|log\w*|info|debug|warn|warning|error|dump|save|write|assert\w+")
_GROWS = {"append", "extend", "insert", "update", "setdefault"}
_CHANGES = re.compile(
    r"pop|popitem|remove|clear|sort|reverse|fill|put|resize|itemset"
    r"|_?[a-z]\w*_|__(?:set|del)item__|__i(?:add|mul)__"
)
_QUERIES = {"len", "isinstance", "hasattr", "str", "repr", "type", "range", "int", "float"}
_REORDERS = {"enumerate", "iter", "list", "tuple", "zip", "min", "items", "values", "copy"}
_TAKES_ITEM = {"get", "pop", "next"}
_DIFFERENTIATES = re.compile(r"(?:jax|mlx\.\w+|torch\.autograd|torch\.func)\.(?:value_and_)?grad")
_KEEPS_GRADIENT = re.compile(r"torch\.(?:nn\.utils\.clip_grad_norm_|distributed\.all_reduce)")
"""What these make of a gradient is just another gradient."""
_LAYOUT = {"stride", "is_contiguous", "data_ptr", "element_size", "get_device"}


def apply(state: State, call: Call) -> Value:
    callee = call.callee
    method = callee if isinstance(callee, Method) else Method(None, name_of(callee))
    try:
        if REST in call.keywords:
            raise Inexact(call.keywords[REST])
        if callee is method:
            return _method(state, method.owner, method.name, call)
        if isinstance(callee, Unknown) and callee.doubt.code != "run-time":
            raise Inexact(callee)
        return _function(state, method.name, call)
    except FAILURES as error:
        return _unfollowed(state, method, call, error)


def _function(state: State, name: str, call: Call) -> Value:
    _, args, keywords, at, _ = call
    if (result := higher.apply(state, name, call)) is not UNSET:
        return result
    if (result := switches.call(state, name, call)) is not UNSET:
        return result
    match name, args:
        case _ if name.startswith("optax."):
            return transformations.call(state, name.rpartition(".")[2], call)
        case _ if name.startswith("torch._foreach_"):
            return arrays.for_each(state, name, call)
        case _ if _DIFFERENTIATES.fullmatch(name):
            return unknown(at, "takes a gradient", passed=True)
        case _, [first, *_] if _KEEPS_GRADIENT.fullmatch(name) and not _is_worked_on(first):
            return unknown(at)
        case "torch.distributed.get_world_size" | "torch.distributed.get_rank", _:
            return int(name.endswith("size")) if state.memory.tracing else unknown(at)
        case "torch.distributed.all_gather", [List(value=(Tensor() as target,)), source]:
            arrays.apply(state, ".copy_", [target, source], at)
            return unknown(at)
        case "keras.ops.maximum", [int(one), int(other)]:
            return max(one, other)
        case "torch.cuda.is_available", [] if state.way.device == "cuda":
            return True
        case "mlx.core.eval" | "torch.cuda.synchronize", _:
            return None
        case "keras.config.epsilon" | "keras.backend.epsilon", []:
            return Fraction(1, 10**7)
        case "jax.numpy.zeros", [_, kind] if "int" in name_of(kind):  # a count of calls
            return 0
        case "collections.defaultdict", [factory]:
            mapping = state.memory.new_dict({}, at)
            mapping.factory = factory
            return mapping
        case "exec", _:
            state.memory.forget(state.module, at)
        case "globals" | "locals" | "vars", []:
            return Namespace(
                unknown(at).doubt, (state.module if name == "globals" else state.scope,)
            )
        case "vars" | "dataclasses.asdict", [Instance() as record]:
            fields = {key: names.attribute(state, record, key, at) for key in record.of.annotated}
            return state.memory.new_dict(record.values() | fields, at)
        case "setattr", [owner, str(key), value]:
            names.set_attribute(state, owner, key, value, at)
            return None
        case "setattr" | "delattr", [Scope() as owner, *_]:
            for scope in [owner, *(owner.of.lineage() if isinstance(owner, Instance) else [])]:
                state.memory.forget(scope, at)
        case "getattr", [Tensor(), str(key), default] if key.endswith(("_mul", "_mult", "_scale")):
            return default
        case "getattr", [Scope() | Unknown() as owner, str(key), *default]:
            value = names.attribute(state, owner, key, at)
            return as_default(default[0], at) if default and is_passed(value) else value
        case "functools.partial", [function, *given]:
            state.watcher.made(made := Partial(function, tuple(given), keywords), at)
            return made
        case "types.SimpleNamespace" | "argparse.Namespace", []:
            return state.memory.new_record(keywords, at)
        case "collections.namedtuple", [str(title), str(fields)] if not keywords:
            return Class(title, state.scope, annotated=fields.replace(",", " ").split())
        case "dataclasses.field", [] if "default_factory" in keywords:
            return state.apply(Call(keywords["default_factory"], [], {}, at))
        case "dataclasses.field", [] if "default" in keywords:
            return keywords["default"]
        case "einops.pack" | "einops.unpack", _ if not keywords:
            return arrays.packing(state, name, args, at)
        case _ if name in _OF_ARRAYS and operations.leading(args) and not keywords:
            return arrays.builtin(state, name, args, at)
        case _ if arrays.package_of(state, name) and name != "numpy.prod":
            return arrays.apply(state, name, args, at, keywords)
    return library.function(name, args, keywords, state.memory, at)


def _is_worked_on(value: Value) -> bool:
    """Whether it is more than a sum of gradients."""
    nodes = ancestors(value.read()) if isinstance(value, Tensor) else []
    return any(node.axes or node.op in PRODUCTS for node in nodes)


def _method(state: State, owner: Value, name: str, call: Call) -> Value:
    _, args, keywords, at, _ = call
    match owner, name, args:
        case Tensor() as variable, "assign" | "assign_add" | "assign_sub", [value]:
            return _assign(state, name, variable, value, at)
        case Tensor(), _, _:
            return arrays.apply(state, f".{name}", [owner, *args], at, keywords)
        case Instance(), "assign" | "assign_add" | "assign_sub", [Tensor() as variable, value] if (
            state.way.backend
        ):
            return _assign(state, name, variable, value, at)
        case Instance(), "_get_variable_index", [_] if state.way.backend:
            return 0
        case bool(), "all" | "any" | "item" | "float" | "to" | "astype", _:  # a guard's answer
            return owner
        case Fraction(), "astype", _:  # a learning rate, which MLX holds as an array
            return owner
        case Super(instance), "__init__", _:
            start_optimizer(state, instance, call)
            return None
        case Instance(), "register_buffer", [str(key), value]:
            names.set_attribute(state, owner, key, value, at)
            return None
        case Unknown(passed=True), "replace" | "_replace", [] if keywords:
            return state.memory.new_record(keywords, at)
        case Instance() as record, "replace" | "_replace", []:
            return state.memory.new_record(record.values() | keywords, at, record.of)
        case _, "add_argument", [*_, str(flag)]:
            key = str(keywords.get("dest", flag.lstrip("-").replace("-", "_")))
            value = keywords.get("default")
            if type(value) not in (int, Fraction, List, tuple):
                value = unknown(at, "takes it from the command line")
            names.gather(state, state.fields, key, value, at)
            return None
        case _, "set_defaults", []:
            for key, value in keywords.items():
                state.memory.write(state.fields.cell(key), as_default(value, at), at)
        case _, "parse_known_args", _:
            return _method(state, owner, "parse_args", call), unknown(at)
        case _, "parse_args", _:
            given = state.fields.values().items()
            places = {key: state.fields.cell(key).place for key, _ in given}
            return state.memory.new_record({k: as_default(v, places[k]) for k, v in given}, at)
        case Dict(group=True) as group, "get", [str(key), *default]:
            value = names.setting(state, group, key, at)
            return as_default(default[0], at) if default and is_passed(value) else value
        case Unknown(passed=True), "get", [str(), value] if value not in (0, None):
            return as_default(value, at)
        case Unknown(), "setdefault", [str(key), value]:
            names.gather(state, state.stores, key, as_default(value, at), at)
            return derived(at, [owner], [owner, value])
        case Dict() as mapping, "update", []:
            more = state.memory.new_dict(keywords, at)
            return containers.dict_method(mapping, name, [more], state.memory, at)
        case List() as items, _, _ if not keywords:
            return containers.list_method(items, name, args, state.memory, at)
        case Dict() as mapping, _, _ if not keywords:
            return containers.dict_method(mapping, name, args, state.memory, at)
        case str(text), _, _ if not keywords:
            return containers.text_method(text, name, args)
    raise Inexact


def start_optimizer(state: State, instance: Instance, call: Call) -> None:
    """What torch's `Optimizer.__init__` does: each parameter group gets the defaults."""
    arguments = dict(zip(("params", "defaults"), call.args, strict=False)) | call.keywords
    if not isinstance(defaults := arguments.get("defaults"), Dict):
        return
    params = arguments.get("params")
    given = [part for part in state.memory.within(params) if isinstance(part, Dict)]
    groups = []
    for each in given[::-1] or [defaults]:
        groups.append(group := Dict(defaults.lines | each.lines, group=True))
        try:
            own = operators.entries(each) if given else _open_switches(defaults, call.at)
            settings: Value = operators.entries(defaults) | own
        except Inexact as error:
            settings = failed(call.at, error, [], [])
        state.memory.write(group, settings, call.at)
    listed = state.memory.new_list(groups, call.at)
    names.set_attribute(state, instance, "defaults", defaults, call.at)
    names.set_attribute(state, instance, "param_groups", listed, call.at)


def _assign(state: State, how: str, variable: Tensor, value: Value, at: Place) -> Tensor:
    """As Keras and TensorFlow change a variable."""
    if how != "assign":
        value = arrays.apply(state, "+" if how == "assign_add" else "-", [variable, value], at)
    if not isinstance(value, Tensor):
        raise Inexact(value)
    return switches.site(state, variable.framework, at).overwrite(variable, value.read())


def _open_switches(defaults: Dict, at: Place) -> Entries:
    """Groups that come from outside are there to set a switch such as `use_muon`."""
    off = (key for key, value in operators.entries(defaults).items() if value is False)
    return {key: unknown(at) for key in off if re.search("muon|ortho", str(key))}


def _unfollowed(state: State, method: Method, call: Call, error: Exception) -> Unknown:
    """The result, with whom to blame for it. Whatever the call may change is given up."""
    owner, short, at = method.owner, method.name.rpartition(".")[2], call.at
    given = [owner, *call.args, *call.keywords.values()]
    result = state.not_followed(error, at, given, _shared(state, method, call))
    is_plain = isinstance(error, Inexact) and not error.cause and result.doubt.code == "run-time"
    if is_plain and short not in {*_QUERIES, *_REORDERS, *_TAKES_ITEM, "getattr"}:
        doubt = result.doubt if isinstance(owner, Unknown) else unknown(at).doubt
        if any(isinstance(value, Tensor) for value in given):
            what = (
                f"{method.name}, which is not in this file"
                if method.name
                else "an unknown function"
            )
            doubt = Doubt("operation", at, f"calls {what}")
        result = replace(result, doubt=doubt, passed=False)
    if short in _LAYOUT:
        result = replace(result, of_matrix=False)
    for target in _changed(state, method, call):
        added = given[1:] if short in _GROWS else []
        names.change(state, target, at, added, result.doubt if state.memory.tracing else None)
    return result


def _shared(state: State, method: Method, call: Call) -> list[Value]:
    """What the result may be, or is made from."""
    owner, first, contents = method.owner, next(iter(call.args), None), state.memory.contents
    short = method.name.rpartition(".")[2]
    if method.name in _QUERIES:
        return []
    if short in _TAKES_ITEM:
        return [*contents(owner or first, first), *call.args[1:]]
    if short in _REORDERS:
        return [some(item for each in (owner, *call.args) for item in contents(each))]
    # A view of an array, or a wrapper of a function.
    parts = [x for x in held([owner, first]) if isinstance(x, Tensor | Function | Partial)]
    return [*parts, MadeFrom((owner, first))]


def _changed(state: State, method: Method, call: Call) -> list[Value]:
    """A call whose result is used is taken to change nothing, unless its name says it does."""
    short = method.name.rpartition(".")[2]
    if short in _GROWS or _CHANGES.fullmatch(short):
        return call.args[:1] if method.owner is None else [method.owner]
    if "out" in call.keywords:
        return [call.keywords["out"]]
    harmless = method.name in _QUERIES or _REPORTS.fullmatch(short)
    if call.used or harmless or isinstance(method.owner, Super | Tensor):
        return []
    given = [*call.args, *(v for key, v in call.keywords.items() if not names_table(key))]
    return [*given, *(part for value in given for part in state.memory.contents(value))]

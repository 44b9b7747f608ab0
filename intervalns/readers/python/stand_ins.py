"""What a traced call takes for the values that come from outside the file.

Those are known by their names: a gradient, a weight, an optimizer's state, a learning rate. Only
the gradient varies. The weight and the state start as zeros, and a setting is some positive number
on which the steps must not depend.
"""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Literal

from intervalns import operations
from intervalns.graph import nodes
from intervalns.graph.nodes import PRODUCTS, Dtype, Node, Shape, ancestors
from intervalns.model.doubts import Doubt
from intervalns.operations import layout
from intervalns.operations.cells import UNSET
from intervalns.operations.tensors import Site, Tensor
from intervalns.readers.python.memory import Memory
from intervalns.readers.python.operators import as_key
from intervalns.readers.python.outline import Outline, Part
from intervalns.readers.python.signs import called, is_gram, is_product, last_name
from intervalns.readers.python.values import Dict, List, Value, WeightName, unknown
from intervalns.readers.tables.budget import Budget

Role = Literal["gradient", "weight", "state", "rate", "decay", "groups"]
Kind = Literal["list", "dict", "fields", "record", "tree"]
"""`fields` is a dict with keys that the code writes out, and a `record` has attributes.
One array stands for a `tree`."""

_SETTINGS: dict[Role, tuple[Fraction, Fraction]] = {
    "rate": (Fraction(1, 64), Fraction(1, 32)),
    "decay": (Fraction(7, 8), Fraction(3, 4)),
}
"""The value that is taken, and another to compare it with."""

_NAMES: dict[Role, str] = {
    "groups": r"param_groups",
    "rate": r"(?:\w+_)?(?:lr|learning_rate)(?:_\w+)?|eta|step_size|rate",
    "decay": r"(?:\w+_)?(?:beta_?\d?|b\d|decay|wd)",
    "gradient": r"gs?|\w*grad(?:ient)?s?|updates?|d_?w",
    "weight": r"[pw]s?\d?|(?:\w+_)?(?:param(?:eter)?|weight|variable)s?|var|theta|kernel",
    "state": r"[mv]s?|m[ou]m?s?|\w*(?:buf|momenta|momentum|moment|vel|exp_avg|state|trace|slot)\w*",
}
_RANDOM = {"randn", "rand", "normal", "standard_normal", "randn_like"}
_MAKERS = {*_RANDOM, "zeros", "zeros_like", "empty", "uniform"}
_PLAIN_GRADIENT = re.compile(r"(?i)g|grad\w*|d_?w")
_KERAS_MAKERS = {"add_variable_from_reference", "add_optimizer_variables"}
_GRADIENT = re.compile(r"(?<!no_)(?<!requires_)grad|backward")
_KEYS = re.compile(r"k|key|\w*name")
_NAMED = ast.Name | ast.Attribute | ast.Subscript | ast.Call
_MAPS = {"map", "tree_map"}
_WRAPPERS = {"zip", "enumerate", "list", "reversed", "tqdm", "filter"}


def role_of(name: str) -> Role | None:
    return next((role for role, names in _NAMES.items() if re.fullmatch(names, name, re.I)), None)


def key_of(node: ast.AST) -> str:
    """The name of a variable, an attribute, a method or an item."""
    if isinstance(node, ast.Subscript):
        key = node.slice
        return str(key.value) if isinstance(key, ast.Constant) else key_of(node.value)
    return called(node) or last_name(node)


def is_demo(part: Part) -> bool:
    """Whether it only tries the code out, on a matrix that is no gradient."""
    has_gradient = any(map(takes_gradient, part.nodes)) or bool(written_out_gradients(part))
    return not has_gradient and (part.outer is None or bool(part.mentions & _RANDOM))


def written_out_gradients(part: Part) -> list[ast.expr]:
    """Such as the right side of `grad = X.T @ (X @ W - Y)`, where a weight is moved too."""
    found = []
    for name, values in part.assigned.items() if _moved_weights(part) else ():
        for value in values if _PLAIN_GRADIENT.fullmatch(name) else ():
            inner = list(ast.walk(value))
            is_new = not any(role_of(last_name(each)) in ("gradient", "state") for each in inner)
            if is_new and any(map(is_product, inner)) and not any(map(is_gram, inner)):
                found.append(value)
    return found


def _moved_weights(part: Part) -> list[str]:
    """The variables that are given a first value, and then another."""
    again = (name for name, values in part.assigned.items() if values[1:])
    return [name for name in again if role_of(name) == "weight"]


class Roles:
    """`of` has the expressions that get a stand-in if their value is not known.

    `kinds` has those that are no array but hold some, as `params` and `state` may. `training` has
    the sources of the loops that take a gradient on each turn. The `replaced` expressions get their
    stand-in whatever their value: a gradient that is written out, and a weight's first value.
    """

    def __init__(self, outline: Outline) -> None:
        self.of: dict[ast.AST, Role] = {}
        self.kinds: dict[ast.AST, Kind] = {}
        self.training = set[ast.AST]()
        self.replaced: dict[ast.AST, Role] = {}
        self._states = {name for part in outline.parts.values() for name in _keras_states(part)}
        self._outline = outline
        self._named = {
            part: {key_of(node): kind for node, kind in _uses(part.nodes)}
            for part in outline.parts.values()
        }
        for part in outline.parts.values():
            anchors = outline.loops.get(part, [])
            steps = {node for loop in anchors for node in outline.source.own(loop)}
            nodes = [node for node in part.nodes if node not in steps]
            loops = (node for node in nodes if isinstance(node, ast.For))
            gradients = [each for each in written_out_gradients(part) if each not in steps]
            for loop in loops:
                if any(takes_gradient(x) or x in gradients for x in outline.source.own(loop)):
                    self.training.add(loop.iter)
            self.replaced |= dict.fromkeys(gradients, "gradient")
            for name in _moved_weights(part) if self.training.intersection(nodes) else ():
                first = part.assigned[name][0]
                if {called(each) for each in ast.walk(first)} & _MAKERS:
                    self.replaced[first] = "weight"
            self._add(part, nodes)
            if anchors and is_demo(part):
                self.of |= {node: "gradient" for node in nodes if called(node) in _RANDOM}

    def _add(self, part: Part, nodes: list[ast.AST]) -> None:
        grads = (node for node in nodes if isinstance(node, ast.Attribute) and node.attr == "grad")
        weights = {
            key_of(node.value) for node in grads if not isinstance(node.value, ast.Subscript)
        }
        changed = {node.target for node in nodes if isinstance(node, ast.AugAssign)}
        kinds = {ast.dump(node): kind for node, kind in _uses(nodes)}
        handed_on = {x: kind for node in nodes for x, kind in self._handed_on(node, part) if kind}
        for node in (node for node in nodes if isinstance(node, _NAMED)):
            if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del) and node not in changed:
                continue
            name = key_of(node)
            kind = kinds.get(ast.dump(node)) if name in self._named[part] else None
            if kind := kind or handed_on.get(node):
                self.kinds[node] = kind
            role = (
                "weight" if name in weights else "state" if name in self._states else role_of(name)
            )
            if name in ("momentum", "mom", "mu") and not kind and _is_number(node, part):
                role = "decay"
            role = "weight" if (name, kind) == ("model", "tree") else role
            is_array = kind or not isinstance(node, ast.Call)
            if role and is_array and (name in weights or not _is_computed(node, part)):
                self.of[node] = role

    def _handed_on(self, node: ast.AST, own: Part) -> Iterator[tuple[ast.AST, Kind | None]]:
        """What is only kept, or given to the file's own function, is what it is taken for there."""
        match node:
            case ast.Call(args=args):
                for callee in self._outline.named.get(called(node), ()):
                    names = [name for name in _parameters(callee) if name not in ("self", "cls")]
                    yield from zip(args, map(self._named[callee].get, names), strict=False)
            case ast.Assign([target], value):
                pairs = (getattr(each, "elts", [each]) for each in (target, value))
                for kept, given in zip(*pairs, strict=False):
                    parts = self._named if isinstance(kept, ast.Attribute) else [own]
                    yield from ((given, self._named[part].get(key_of(kept))) for part in parts)


def _uses(nodes: list[ast.AST]) -> list[tuple[ast.AST, Kind]]:
    """The surest come last."""
    uses = (pair for node in nodes for pair in _collections(node))
    return sorted(uses, key=lambda use: (use[1] == "dict", use[1] == "fields"))


def _keras_states(part: Part) -> Iterator[str]:
    """The attributes in which a Keras optimizer keeps an array for each weight."""
    if part.mentions & _KERAS_MAKERS:
        for node in part.nodes:
            match node:
                case ast.Assign([target], made) | ast.Call(ast.Attribute(target, "append"), [made]):
                    if _KERAS_MAKERS.intersection(map(called, ast.walk(made))):
                        yield from map(key_of, getattr(target, "elts", [target]))


def _collections(node: ast.AST) -> Iterator[tuple[ast.AST, Kind]]:
    """The expressions that this one uses as a collection."""
    match node:
        case ast.For(target, source) | ast.comprehension(target, source):
            is_key = isinstance(target, ast.Name) and _KEYS.fullmatch(target.id)
            yield source, "dict" if is_key else "list"
        case ast.Call(ast.Attribute() | ast.Name("tree_map"), [_, *trees]) if called(node) in _MAPS:
            yield from ((each, "tree") for each in trees)
        case ast.Call(args=args) if called(node) in _WRAPPERS:
            yield from ((each, "list") for each in args)
        case ast.Attribute(owner, "items" | "values" | "keys" | "get" | "setdefault"):
            yield owner, "dict" if node.attr in ("items", "values", "keys") else "fields"
        case ast.Attribute(owner) if key_of(owner).endswith("state"):
            yield owner, "record"
        case ast.Subscript(owner, key) if not isinstance(key, ast.Tuple | ast.Slice):
            is_index = isinstance(key, ast.Name) or called(key) == "_get_variable_index"
            yield owner, "list" if is_index else "fields"


class StandIns:
    """Those of one trace. The first weight is judged, and `zeros` starts with its value."""

    def __init__(self, site: Site, shape: Shape, dtype: Dtype, weights: int, other: bool) -> None:
        """With `other`, the settings take their other values."""
        self._site, self._other, self._has_lone_weight = site, other, False
        self.input = nodes.argument(shape, dtype, site.place)
        self.gradients = [site.made(self.input)] * weights
        self._made: dict[tuple[object, ...], Value] = {}
        self.zeros, self.settings = list[Node](), set[str]()
        self.weights = [self._zeros() for _ in range(weights)]

    def _zeros(self) -> Tensor:
        array = layout.fresh(self._site, True, self.gradients[0])
        self.zeros.append(array.read())
        return array

    def next_call(self) -> None:
        self.input, self._has_lone_weight = replace(self.input), False
        others = (replace(self.input, value=Fraction(1)) for _ in self.weights[1:])
        self.gradients = [self._site.made(node) for node in (self.input, *others)]
        self._made = {key: value for key, value in self._made.items() if key[0] != "gradient"}

    def value(self, role: Role, name: str) -> Value:
        self._has_lone_weight |= role == "weight"
        return self._item(role, name, 0)

    def leaves_weight_out(self) -> bool:
        """Whether the code is given several weights, and leaves one as it was."""
        unmoved = (each.storage.value is each.storage.first for each in self.weights)
        return not self._has_lone_weight and any(unmoved)

    def _item(self, role: Role, name: str, index: int) -> Value:
        match role:
            case "gradient" | "weight":
                return (self.gradients if role == "gradient" else self.weights)[index]
            case "rate" | "decay":
                self.settings.add(name)
                return _SETTINGS[role][self._other]
            case "groups":
                return unknown(self._site.place, "is given its settings from outside", passed=True)
        return self._once((role, name, index), self._zeros)

    def collection(self, role: Role, name: str, kind: Kind) -> Value:
        """With one item for each weight."""
        count = 1 if role == "groups" else len(self.weights)
        items = tuple(self._item(role, name, index) for index in range(count))
        if name.startswith("named"):
            doubt = Doubt("run-time", self._site.place, "depends on a weight's name")
            items = tuple((WeightName(doubt, index=k), item) for k, item in enumerate(items))
        made = self._once((role, name), List if kind == "list" else partial(Dict, {}, False))
        assert isinstance(made, List | Dict)
        if made.value is UNSET:
            made.value = items if isinstance(made, List) else dict(enumerate(items))
        return made

    def state_of(self, owner: Value) -> Value:
        """The dict that is kept for a weight, or under a name."""
        return self._once(
            ("state", as_key(owner), "fields"),
            partial(Memory(Budget()).new_dict, {}, self._site.place),
        )

    def _once(self, key: tuple[object, ...], make: Callable[[], Value]) -> Value:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def iterates(self, *outputs: Node) -> bool:
        """Whether they come of a product of the input."""
        of_input = nodes.descendants([self.input], ancestors(*outputs))
        return any(node.op in PRODUCTS for node in of_input)

    def new_weights(self) -> list[Value]:
        """The collections of weights, whose items the code may have replaced."""
        return [value for key, value in self._made.items() if key[0] == "weight"]


def takes_gradient(node: ast.AST) -> bool:
    if isinstance(node, ast.Call) and called(node) == "chain":
        return ast.unparse(node.func) == "optax.chain"
    return isinstance(node, ast.Attribute | ast.Call) and bool(_GRADIENT.search(key_of(node)))


def _is_computed(node: ast.AST, part: Part) -> bool:
    """Whether it is a variable that starts as a cast or a multiple, which must not be lost."""
    if not isinstance(node, ast.Name) or node.id in _parameters(part):
        return False
    match part.assigned.get(node.id, []):
        case [ast.BinOp() | ast.UnaryOp() | ast.Name() | ast.IfExp(), *_]:
            return True
        case [ast.Call() as first, *_]:
            spellings = (operations.framework(each).spellings for each in ("torch", "numpy"))
            return any(f".{called(first)}" in each for each in spellings)
    return False


def _parameters(part: Part) -> list[str]:
    return [node.arg for node in part.nodes if isinstance(node, ast.arg)]


def _is_number(node: ast.AST, part: Part) -> bool:
    """`momentum` is a buffer if it is changed, kept in a state, or has a `beta` beside it."""
    if not isinstance(node, ast.Name):
        return "state" not in key_of(getattr(node, "value", node))
    owners = [n.value for n in part.nodes if isinstance(n, ast.Attribute | ast.Subscript)]
    owners += [n.target for n in part.nodes if isinstance(n, ast.AugAssign)]
    has_beta = any(name.startswith("beta") for name in part.mentions)
    return node.id not in map(last_name, owners) and not has_beta

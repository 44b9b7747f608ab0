"""What a traced call takes for the values that come from outside the file.

Those are known by their names: a gradient, a weight, an optimizer's state, a learning rate. Only
the gradient varies. The weight and the state start as zeros, and a setting is some positive number
on which the steps must not depend.
"""

import ast
import re
from fractions import Fraction
from typing import Literal

from intervalns import operations
from intervalns.graph import nodes
from intervalns.graph.nodes import Dtype, Node, Shape
from intervalns.operations import layout
from intervalns.operations.tensors import Site, Tensor
from intervalns.readers.python.outline import Outline, Part
from intervalns.readers.python.signs import called, last_name
from intervalns.readers.python.values import Value, unknown

Role = Literal["gradient", "weight", "state", "rate", "decay", "groups"]

_SETTINGS: dict[Role, tuple[Fraction, Fraction]] = {
    "rate": (Fraction(1, 64), Fraction(1, 32)),
    "decay": (Fraction(7, 8), Fraction(3, 4)),
}
"""The value that is taken, and another to compare it with."""

_NAMES: dict[Role, str] = {
    "groups": r"param_groups",
    "rate": r"(?:\w+_)?(?:lr|learning_rate)(?:_\w+)?|eta|step_size|rate",
    "decay": r"(?:\w+_)?(?:beta\d?|b\d|decay|wd)",
    "gradient": r"gs?|\w*grad(?:ient)?s?|updates?|d_?w",
    "weight": r"[pw]s?\d?|(?:\w+_)?(?:param(?:eter)?|weight)s?|theta",
    "state": r"[mv]s?|m[ou]m?s?|\w*(?:buf|momenta|momentum|moment|vel|exp_avg|state|trace)\w*",
}
_RANDOM = {"randn", "rand", "normal", "standard_normal", "randn_like"}
_GRADIENT = re.compile(r"(?<!no_)(?<!requires_)grad|backward")
_WRAPPERS = {"zip", "enumerate", "list", "reversed", "tqdm"}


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
    has_gradient = any(map(_takes_gradient, part.nodes))
    return not has_gradient and (part.outer is None or bool(part.mentions & _RANDOM))


class Roles:
    """`of` has the expressions that get a stand-in if their value is not known.

    `looped` has those that a loop goes over, and `training` those of them whose loop takes a
    gradient on each turn. `containers` only hold what has a role, as `state` holds `state.mu`.
    """

    def __init__(self, outline: Outline) -> None:
        self.of: dict[ast.AST, Role] = {}
        self.looped, self.training = set[ast.AST](), set[ast.AST]()
        self.containers = set[ast.AST]()
        for part in outline.parts.values():
            anchors = outline.loops.get(part, [])
            steps = {node for loop in anchors for node in outline.source.own(loop)}
            nodes = [node for node in part.nodes if node not in steps]
            for node in nodes:
                if isinstance(node, ast.For | ast.comprehension):
                    self.looped |= _sources(node.iter)
                    if any(map(_takes_gradient, outline.source.own(node))):
                        self.training.add(node.iter)
            self._add(part, nodes)
            if anchors and is_demo(part):
                self.of |= {node: "gradient" for node in nodes if called(node) in _RANDOM}

    def _add(self, part: Part, nodes: list[ast.AST]) -> None:
        weights = {
            key_of(n.value) for n in nodes if isinstance(n, ast.Attribute) and n.attr == "grad"
        }
        for node in nodes:
            if isinstance(node, ast.Subscript) or (
                isinstance(node, ast.Attribute) and _is_member(node)
            ):
                self.containers.add(node.value)
            if not (isinstance(getattr(node, "ctx", None), ast.Load) or node in self.looped):
                continue
            role = "weight" if (name := key_of(node)) in weights else role_of(name)
            if name in ("momentum", "mom", "mu") and _is_number(node, part):
                role = "decay"
            if role and (name in weights or not _is_computed(node, part)):
                self.of[node] = role


class StandIns:
    """Those of one trace. `zeros` has the entries that the weight and each state start with."""

    def __init__(self, site: Site, shape: Shape, dtype: Dtype, other_settings: bool) -> None:
        self._site, self._other_settings = site, other_settings
        self.gradient = site.made(nodes.argument(shape, dtype, site.place))
        self.weight = layout.fresh(site, True, self.gradient)
        self.zeros, self.settings = [self.weight.read()], set[str]()
        self._states: dict[str, Tensor] = {}

    def next_call(self) -> Node:
        """The input of a new call."""
        node = nodes.argument(self.gradient.shape, self.gradient.dtype, self._site.place)
        self.gradient = self._site.made(node)
        return node

    def value(self, role: Role, name: str) -> Value:
        match role:
            case "gradient" | "weight":
                return self.gradient if role == "gradient" else self.weight
            case "rate" | "decay":
                self.settings.add(name)
                return _SETTINGS[role][self._other_settings]
            case "groups":
                return unknown(self._site.place, "is given its settings from outside", passed=True)
        if name not in self._states:
            self._states[name] = layout.fresh(self._site, True, self.weight)
            self.zeros.append(self._states[name].read())
        return self._states[name]


def _is_member(node: ast.Attribute) -> bool:
    return key_of(node.value).endswith("state") or node.attr in ("get", "items", "setdefault")


def _takes_gradient(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute | ast.Call) and bool(_GRADIENT.search(key_of(node)))


def _sources(node: ast.expr) -> set[ast.AST]:
    if isinstance(node, ast.Call) and called(node) in _WRAPPERS:
        return {source for each in node.args for source in _sources(each)}
    return {node}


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

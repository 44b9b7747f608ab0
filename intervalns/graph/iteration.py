"""The whole iteration in a graph: its normalisation, the rows that it applies, and its roundings.

The graph is cut at each matrix like X through which all later values flow. What lies between two
cuts is one step or, in the Gram form, the steps from one restart to the next.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import takewhile
from math import prod
from typing import cast

from intervalns.graph import nodes as graph
from intervalns.graph.constants import constant
from intervalns.graph.nodes import PRODUCTS, Dtype, Node, Trace, ancestors, descendants
from intervalns.graph.normalisation import Normalisation
from intervalns.graph.sides import INPUT, NotAnIteration, Other, Sides, Type, Untyped, types
from intervalns.model.algebra import NotRows, rows_of_stage
from intervalns.model.doubts import Doubt, Place, unreadable
from intervalns.model.program import Builder, Name, Stage
from intervalns.model.schedule import Row

_MOVES = "transpose", "reshape"
"""Between two steps these change no singular value, and are left out of the programs."""

_ROUNDED = "cast", "reshape", "add", "subtract", "multiply", "divide"
"""The operations on numbers that a program can hold."""
_ROUNDINGS = {
    "toward-zero": "has a product that TensorFlow rounds toward zero on most CPUs",
    "by-position": "has a sum that torch rounds in two ways, by an entry's place in the matrix",
}


@dataclass(frozen=True)
class Iteration:
    """What one call does. `rows`, `stages` and `places` have an entry for each step.

    `start` enters the first step, and has no singular value above `greatest`, if that is known.
    `normalised_at` is the line that last divides by a norm. `end` leaves the last step, and may be
    `transposed` or `negated`. The result is `end` times `scale`, unless the line `rescaled_at` does
    other work on it. If the steps round otherwise than their stages do, `other_rounding` says how.
    """

    trace: Trace
    start: Node
    end: Node
    transposed: bool
    negated: bool
    rows: tuple[Row, ...]
    stages: tuple[Stage, ...]
    places: tuple[Place, ...]
    greatest: Fraction | None
    normalised_at: Place | None
    scale: Fraction
    rescaled_at: Place | None
    other_rounding: Doubt | None

    @property
    def dtype(self) -> Dtype:
        return self.start.dtype


@lru_cache(maxsize=256)
def iteration_of(trace: Trace) -> Iteration:
    """Raises `NotAnIteration` if the code is surely none, and `Unreadable` if it cannot be told."""
    if not trace.output.of_input:
        raise unreadable("form", trace.output.place, "gives a result that ignores the gradient")
    nodes = ancestors(trace.output)
    known = types(nodes)
    rules = Normalisation(known)
    result, later = _without_later_work(nodes, rules, known)
    _require_singular_values(result, nodes, known, any_side=bool(later))
    rescaling = [node for node in _scalings(result, rules) if rules.normalises(node)]
    last = rules.source(rescaling[0]) if rescaling else result
    assert last is not None
    normalised, body, reused = _body(last, rules, known)
    cores, links = _cut(normalised, body, reused, rules)
    if not cores:
        raise unreadable("form", None, "gives only a multiple of its input: it has no steps")
    heads, tails = _shared(links, rules, cores[-1][-1].place, trace.direction == 1 and not later)
    start = _start(normalised, links[0][: len(links[0]) - len(heads[0])], heads[0])
    end = tails[-1][-1] if tails[-1] else cores[-1][-1]
    rows: list[Row] = []
    stages: list[Stage] = []
    places: list[Place] = []
    for head, core, tail in zip(heads, cores, tails, strict=True):
        stage = _stage([*head, *core, *tail], known, reused, trace.flushes)
        if isinstance(applied := _rows(stage), NotRows):
            raise unreadable(
                "form", core[-1].place, f"has a step that cannot be followed: {applied}"
            )
        rows += applied
        stages += [*[Stage((), ())] * (len(applied) - 1), stage]
        places += [core[-1].place] * len(applied)
    return Iteration(
        trace,
        start,
        end,
        known[end] != INPUT,
        (monomial := rules.monomial(start)) is not None and monomial.coefficient < 0,
        tuple(rows),
        tuple(stages),
        tuple(places),
        rules.greatest(start),
        normalised.place if rules.normalises(normalised) else None,
        prod(map(rules.factor, links[-1][len(tails[-1]) :]), start=Fraction(1)),
        next((node.place for node in (*rescaling, *later)), None),
        _other_rounding(start, end, reused),
    )


@lru_cache(maxsize=256)
def _rows(stage: Stage) -> list[Row] | NotRows:
    try:
        return rows_of_stage(stage)
    except NotRows as reason:
        return reason


def _other_rounding(start: Node, end: Node, reused: dict[Node, Node]) -> Doubt | None:
    """The first rounding in the steps that no program can hold."""
    for gram in reused:
        return Doubt("rounding", gram.place, "hands the first step its Gram matrix")
    before = set(ancestors(start))
    for node in ancestors(end):
        if node.rounding != "nearest" and node not in before:
            return Doubt("rounding", node.place, _ROUNDINGS[node.rounding])
        if node.op == "power" and node.dtype in ("bf16", "fp16") and node not in before:
            return Doubt("rounding", node.place, "rounds a power of a coefficient")
    return None


def _without_later_work(
    nodes: list[Node], rules: Normalisation, known: dict[Node, Type]
) -> tuple[Node, list[Node]]:
    """The steps' result, and any work on it that is no function of its singular values."""
    products = [node for node in nodes if node.op in PRODUCTS and isinstance(known[node], Sides)]
    ending = descendants(products[-1:], nodes)
    results = [node for node in nodes if node in ending and rules.is_like_input(node)]
    if not results or not isinstance(known[nodes[-1]], Untyped):
        return nodes[-1], []
    scalings = _scalings(results[-1], rules)
    unscaled = (scalings and rules.source(scalings[0])) or results[-1]
    stepped, steps = descendants(products, nodes), set(ancestors(unscaled))
    later = [node for node in nodes if node in stepped and node not in steps]
    used = {each for node in later for each in node.operands if each in stepped and each in steps}
    if used != {unscaled} or any(node.op in PRODUCTS for node in later):
        return nodes[-1], []
    return results[-1], [node for node in later if node not in scalings]


def _require_singular_values(
    output: Node, nodes: list[Node], known: dict[Node, Type], any_side: bool
) -> None:
    result = known[output]
    if isinstance(result, Untyped):
        culprit, reason, is_fault = result
        if not is_fault:
            raise unreadable("form", culprit.place, reason)
        products = {node for node in nodes if node.op in PRODUCTS}
        before = products.intersection(ancestors(culprit))
        on_two = sum(isinstance(known[each], Sides) for each in culprit.operands) > 1
        if (products and on_two) or (before and before != products):
            raise NotAnIteration(culprit.place, reason)
        # Before the first product or after the last, it may be no part of the iteration at all.
        raise unreadable("form", culprit.place, f"{reason}, outside the steps")
    if not isinstance(result, Sides):
        raise unreadable("form", None, "gives no matrix that is computed from its input")
    if result != INPUT and not any_side:
        what = "its transpose" if result == INPUT.transposed else "its Gram matrix"
        raise NotAnIteration(
            output.place, f"gives a result that is not like the input, but like {what}"
        )


def _scalings(node: Node, rules: Normalisation) -> list[Node]:
    """The nodes up to this one that only move, round or scale a matrix, first to last."""
    chain = []
    while (source := rules.source(node)) is not None:
        chain.append(node)
        node = source
    return chain[::-1]


def _body(
    last: Node, rules: Normalisation, known: dict[Node, Type]
) -> tuple[Node, list[Node], dict[Node, Node]]:
    """The normalised matrix, the matrices after it, and stand-ins for any Gram matrix before it."""
    nodes = [node for node in ancestors(last) if isinstance(known[node], Sides)]
    needed, entries = {last}, []
    for node in reversed(nodes):
        if node in needed and (node.op == "input" or rules.normalises(node)):
            entries.append(node)
        elif node in needed:
            needed.update(node.operands)
    monomials = {node: rules.monomial(node) for node in entries}
    inputs = [node for node, monomial in monomials.items() if monomial and monomial.degree == 1]
    if len(inputs) != 1 or None in monomials.values():
        raise unreadable("form", entries[0].place, "scales by a norm or the like between the steps")
    normalised, reused = inputs[0], {}
    for node, monomial in monomials.items():
        x, sides, own = monomials[normalised], known[node], known[normalised]
        assert x and monomial and isinstance(sides, Sides) and isinstance(own, Sides)
        if node is not normalised:
            if monomial.degree != 2 or monomial.multiple_of(x) != 1:
                raise unreadable(
                    "form", node.place, "scales a Gram matrix otherwise than the input"
                )
            pair = normalised, graph.transpose(normalised, node.place)
            p, q = pair if sides.left == own.left else pair[::-1]
            reused[node] = graph.matmul(p, q, node.dtype, node.place)
    body = [node for node in nodes if node in needed and node not in monomials]
    return normalised, [*reused, *body], reused


def _cut(
    first: Node, body: list[Node], reused: dict[Node, Node], rules: Normalisation
) -> tuple[list[list[Node]], list[list[Node]]]:
    """The nodes of each step's core, and the scalings before, between and after the cores."""
    last_use = {first: -1}
    for place, node in enumerate(body):
        last_use.update(dict.fromkeys([first] if node in reused else node.operands, place))
    cores: list[list[Node]] = []
    links: list[list[Node]] = [[]]
    pending: list[Node] = []
    needed_until = last_use[first]
    for place, node in enumerate(body):
        pending.append(node)
        if needed_until <= place and rules.is_like_input(node):
            if len(pending) == 1 and rules.source(node) is not None:
                links[-1].append(node)
            else:
                cores.append(pending)
                links.append([])
            pending = []
        needed_until = max(needed_until, last_use.get(node, 0))
    return cores, links


def _shared(
    links: list[list[Node]], rules: Normalisation, last: Place, is_whole: bool
) -> tuple[list[list[Node]], list[list[Node]]]:
    """Which scalings open each step, and which close it.

    What comes before every core is part of the step, as `X = X / 1.01` in the loop is. So is what
    comes after every core. The rest, at the two ends, normalises the input or scales the result.
    Unless the result `is_whole`, as a function's is, that includes the learning rate and its sign.
    """

    def alike(lists: list[list[Node]]) -> int:
        """How many operations they all begin with."""
        kinds = [[node.op for node in nodes] for nodes in lists]
        return next(
            (n for n, ops in enumerate(zip(*kinds, strict=False)) if len(set(ops)) > 1),
            min(map(len, kinds)),
        )

    for link in links:
        link[:] = [node for node in link if node.op not in _MOVES]
    before, *between, after = links
    opening = alike([link[::-1] for link in (before, *between)])
    closing = alike([*(link[: len(link) - opening] for link in between), after])
    if not (between or is_whole):  # of one step, only what is on its `last` line
        closing = len([*takewhile(lambda node: node.place == last, after)])
    outside = before[: len(before) - opening]
    heads = [before[len(outside) :], *(link[closing:] for link in between)]
    tails = [link[:closing] for link in (*between, after)]
    # A change of sign belongs in the rows, where it is judged.
    if is_whole and prod(map(rules.factor, outside)) <= 0:
        heads[0] = before
    if is_whole and prod(map(rules.factor, after[closing:])) <= 0:
        tails[-1] = after
    return heads, tails


def _start(normalised: Node, before: list[Node], head: list[Node]) -> Node:
    """The last node before the first step. A cast that opens the step already has its inputs."""
    return [normalised, *before, *takewhile(lambda node: node.op == "cast", head)][-1]


def _stage(
    nodes: list[Node], known: dict[Node, Type], reused: dict[Node, Node], flushes: bool
) -> Stage:
    """These nodes as a program. Any other matrix that they use is the step's input."""
    builder, names = Builder(), dict[Node, str]()
    constants: list[Fraction] = []

    def name_of(node: Node) -> str:
        """Each use of a number is a constant of its own, so that like steps share a program."""
        kind = known.get(node)
        if kind is Other.NUMBER and (node.dtype == "fp64" or node.op not in _ROUNDED):
            if (value := constant(node)) == 1:
                return "1"
            constants.append(value)
            name = f"c{len(constants) - 1}"
            return name if node.dtype == "fp64" else builder.emit("cast", node.dtype, name)
        if kind is Other.NUMBER and _is_float32_cast(node) and not flushes:
            return name_of(node.operands[0])  # every constant is a float32 already
        if kind is Other.NUMBER and node.op == "cast" and _is_float32_cast(node.operands[0]):
            return builder.emit("cast", node.dtype, name_of(node.operands[0].operands[0]))
        if node.op == "identity":
            return "1"
        if isinstance(kind, Sides):
            between_steps = node not in names and node.op in _MOVES
            return name_of(node.operands[0]) if between_steps else names.get(node, "x")
        return emit(node)

    def emit(node: Node) -> str:
        operands = [name_of(each) for each in node.operands]
        if node.op == "reshape" or (node.op in ("cast", "transpose") and operands == ["1"]):
            return operands[0]
        name = cast(Name, "multiply" if node.op == "matmul" else node.op)
        return builder.emit(name, node.dtype, *operands)

    for node in nodes:
        names[node] = emit(reused.get(node, node))
    return Stage(builder.program(), tuple(constants))


def _is_float32_cast(node: Node) -> bool:
    return node.op == "cast" and node.dtype == "fp32"

"""The hints that a certificate's proof holds: one type for each shape. None of them is trusted."""

from fractions import Fraction
from typing import NamedTuple

from .syntax import (
    MAX_BITS,
    MAX_DEGREE,
    MAX_STEPS,
    Interval,
    Json,
    Polynomial,
    entry,
    fields,
    integer,
    interval,
    items,
    number,
    numbers,
    polynomial,
    word,
)


class Link(NamedTuple):
    """Hints that a polynomial maps an interval, cut into cells, into `image`."""

    cuts: list[Fraction]
    image: Interval
    squares: list[Polynomial]


class Chain(NamedTuple):
    """A link for each step. If `loop` is j, the last image lies in the interval after j steps."""

    links: list[Link]
    loop: int | None


class Witness(NamedTuple):
    """With these step errors, `sigma` is in `value` after `steps` steps, as `bits` bits show."""

    sigma: Fraction
    steps: int
    bits: int
    errors: list[Fraction]
    value: Interval


class Enumeration(NamedTuple):
    """How many distinct floats enter each step, and the least and the greatest output."""

    counts: list[int]
    loop: int | None
    reached: Interval


class FloatWitness(NamedTuple):
    """After `steps` steps `sigma` is `value`: a number, "inf", "-inf" or "nan"."""

    sigma: Fraction
    steps: int
    value: Fraction | str


class Rise(NamedTuple):
    """Hints that inputs near 0 stay positive, and grow until they reach `floor`."""

    links: list[Link]
    ratios: list[Link]
    floor: Fraction
    growth: Link


class Approach(NamedTuple):
    """Hints that the inputs come so near 1 that the repeated row draws them in."""

    rise: Rise | None
    links: list[Link]
    contraction: Link
    order: int


class Trap(NamedTuple):
    """A chain with a loop, from one input."""

    sigma: Fraction
    chain: Chain


class Obstacle(NamedTuple):
    """Why some input does not tend to 1."""

    reason: str
    evidence: Trap | Witness | None


class InnerChain(NamedTuple):
    """A link for each step, whose `image` is a pair that the outputs reach. See inner.py."""

    links: list[Link]
    loop: int | None


class Alternation(NamedTuple):
    """For each step, points at which the best row is in turn least and greatest."""

    points: list[list[Fraction]]


class Bisection(NamedTuple):
    """Boxes of rows in preorder: the coordinate in which to halve one, or points that refute it."""

    nodes: list[Fraction]
    bits: int
    tree: list[int | list[Fraction]]


BandProof = Chain | Witness | InnerChain | Enumeration | FloatWitness
Proof = BandProof | Approach | Obstacle | Alternation | Bisection


def _link(value: Json) -> Link:
    if entry(value, "squares") is None:
        (cuts, image), squares = fields(value, "cuts", "image"), []
    else:
        cuts, image, pair = fields(value, "cuts", "image", "squares")
        squares = [polynomial(s) for s in items(pair, 2, 2)]
    return Link(numbers(cuts, 0), interval(image), squares)


def _links(value: Json) -> list[Link]:
    return [_link(link) for link in items(value, 1)]


def _loop(value: Json, steps: int) -> int | None:
    return None if value is None else integer(value, 0, steps - 1)


def read_chain(value: Json) -> Chain:
    links, loop = fields(value, "links", "loop")
    return Chain(_links(links), _loop(loop, len(links)))


def read_witness(value: Json) -> Witness:
    sigma, steps, bits, errors, ends = fields(value, "sigma", "steps", "bits", "errors", "value")
    steps, bits = integer(steps, 1, MAX_STEPS), integer(bits, 1, MAX_BITS)
    return Witness(number(sigma), steps, bits, numbers(errors, 0, steps), interval(ends))


def read_enumeration(value: Json) -> Enumeration:
    counts, loop, reached = fields(value, "counts", "loop", "reached")
    counts = [integer(count, 1, 1 << 16) for count in items(counts, 1)]
    return Enumeration(counts, _loop(loop, len(counts)), interval(reached))


def read_float_witness(value: Json) -> FloatWitness:
    sigma, steps, end = fields(value, "sigma", "steps", "value")
    end = end if end in ("inf", "-inf", "nan") else number(end)
    return FloatWitness(number(sigma), integer(steps, 1, 2 * MAX_STEPS), end)


def read_approach(value: Json) -> Approach:
    rise, links, contraction, order = fields(value, "rise", "links", "contraction", "order")
    if rise is not None:
        rising, ratios, floor, growth = fields(rise, "links", "ratios", "floor", "growth")
        rise = Rise(_links(rising), _links(ratios), number(floor), _link(growth))
    return Approach(rise, _links(links), _link(contraction), integer(order, 1, MAX_DEGREE))


def read_obstacle(value: Json) -> Obstacle:
    reason, evidence = fields(value, "reason", "evidence")
    if word(reason, "not-fixed", "repelling", "trapped", "escapes") == "trapped":
        sigma, links, loop = fields(evidence, "sigma", "links", "loop")
        return Obstacle(reason, Trap(number(sigma), read_chain({"links": links, "loop": loop})))
    return Obstacle(reason, read_witness(evidence) if reason == "escapes" else word(evidence, None))


def read_inner_chain(value: Json) -> InnerChain:
    inner, loop = fields(value, "inner", "loop")
    links = []
    for points, pair in (fields(link, "points", "pair") for link in items(inner, 1)):
        lo, hi = numbers(pair, 2, 2)
        links.append(Link(numbers(points, 0), (lo, hi), []))
    return InnerChain(links, _loop(loop, len(links)))


def read_refutation(value: Json) -> Witness | InnerChain:
    return read_witness(value) if entry(value, "inner") is None else read_inner_chain(value)


def read_misses(value: Json) -> Enumeration | InnerChain:
    return read_enumeration(value) if entry(value, "inner") is None else read_inner_chain(value)


def read_alternation(value: Json) -> Alternation:
    return Alternation([numbers(step, 2) for step in items(fields(value, "points")[0], 0)])


def read_bisection(value: Json) -> Bisection:
    nodes, bits, tree = fields(value, "nodes", "bits", "tree")
    nodes, tree = numbers(nodes, 1), items(tree, 1)
    tree = [numbers(x, 0) if type(x) is list else integer(x, 0, len(nodes) - 1) for x in tree]
    return Bisection(nodes, integer(bits, 1, MAX_BITS), tree)

"""A node's type says how its value turns when the input G becomes U G V^T."""

from contextlib import suppress
from fractions import Fraction
from itertools import product
from random import Random

import numpy as np
import pytest

from intervalns.dense.evaluator import evaluate
from intervalns.graph import nodes
from intervalns.graph.sides import Sides, Untyped, types
from intervalns.model.doubts import Place, Refuses

AT = Place("graph.py", 1)
HALF = nodes.number(Fraction(1, 2), AT)
ALL_SIDES = {Sides(*pair) for pair in product("UV", repeat=2)}


def entrywise(op):
    return lambda x, y: nodes.entrywise(op, x, y, "fp64", AT)


add, subtract, times, over = map(entrywise, ["add", "subtract", "multiply", "divide"])


def dot(p, q):
    return nodes.matmul(p, q, "fp64", AT)


def flip(x):
    return nodes.transpose(x, AT)


def eye(x):
    return nodes.identity(x.shape[-1], "fp64", AT)


def size(x, op="norm"):
    """A statistic that no rotation changes. A row's sum is not one, and the types allow that."""
    return add(nodes.reduce(op, x, (-2, -1), True, AT), HALF)


SOMETIMES_RIGHT = [
    add,
    subtract,
    dot,
    lambda x, y: dot(x, flip(y)),
    lambda x, y: dot(flip(x), y),
    lambda x, y: flip(x),
    lambda x, y: times(HALF, x),
    lambda x, y: over(x, size(x)),
    lambda x, y: times(size(x, "spectral-norm"), x),
    lambda x, y: subtract(times(eye(x), HALF), x),
    lambda x, y: dot(x, eye(x)),
    lambda x, y: nodes.addmm(HALF, x, HALF, dot(y, flip(y)), y, "fp64", AT),
]
WRONG = {
    "entrywise product": lambda x: times(x, x),
    "entrywise quotient": lambda x: over(dot(dot(x, flip(x)), x), x),
    "reciprocal": lambda x: over(HALF, x),
    "cube": lambda x: nodes.power(x, 3, AT),
    "abs": lambda x: nodes.absolute(x, AT),
    "clamp": lambda x: entrywise("maximum")(x, HALF),
    "mask": lambda x: times(dot(x, flip(x)), eye(x)),
    "no transpose": lambda x: dot(x, x),
    "Gram matrix on the wrong side": lambda x: dot(dot(flip(x), x), x),
    "plus its transpose": lambda x: add(x, flip(x)),
    "both Gram matrices": lambda x: add(dot(x, flip(x)), dot(flip(x), x)),
    "number for the identity": lambda x: subtract(HALF, dot(x, flip(x))),
    "plus a norm": lambda x: add(x, size(x)),
    "plus the identity": lambda x: add(x, eye(x)),
    "addmm's product": lambda x: nodes.addmm(HALF, x, HALF, x, x, "fp64", AT),
    "addmm's sum": lambda x: nodes.addmm(HALF, x, HALF, x, flip(x), "fp64", AT),
}


def turns_as(x, node, sides):
    rng = np.random.default_rng(0)
    g = rng.normal(size=x.shape) / 2
    u, v = (np.linalg.qr(rng.normal(size=(n, n))).Q for n in x.shape[-2:])
    before, after = evaluate(nodes.Trace(x, node, x.shape), np.stack([g, u @ g @ v.T]))
    left, right = ({"U": u, "V": v}[side] for side in sides)
    return abs(after - left @ before @ right.T).max() <= 1e-9 * (1 + abs(before).max())


@pytest.mark.parametrize("shape", [(4, 4), (3, 5), (5, 3), (2, 3, 3)], ids=str)
def test_a_typed_node_turns_with_the_input(shape):
    seen = set()
    for random in map(Random, range(20)):
        pool = [x := nodes.argument(shape, "fp64", AT)]
        for _ in range(25):
            with suppress(Refuses):  # the shapes do not fit
                node = random.choice(SOMETIMES_RIGHT)(*random.choices(pool, k=2))
                if random.random() < 0.2:
                    node = random.choice([*WRONG.values()])(node)
                if isinstance(sides := types(nodes.ancestors(node))[node], Sides):
                    assert turns_as(x, node, sides)
                    seen.add(sides)
                    pool.append(node)
    assert seen == ALL_SIDES


@pytest.mark.parametrize("mistake", WRONG.values(), ids=WRONG)
def test_the_first_wrong_node_is_blamed(mistake):
    x = nodes.argument((4, 4), "fp64", AT)
    wrong = mistake(over(x, size(x)))
    assert not any(turns_as(x, wrong, sides) for sides in ALL_SIDES)
    later = [each(wrong, x) for each in SOMETIMES_RIGHT] + [each(wrong) for each in WRONG.values()]
    for node in (wrong, add(x, wrong), dot(flip(x), wrong), *later):
        found = types(nodes.ancestors(node))[node]
        assert isinstance(found, Untyped) and found.node is wrong


@pytest.mark.parametrize(
    "build",
    [
        lambda x: nodes.reshape(x, (2, 8), AT),
        lambda x: times(size(x), eye(x)),
        lambda x: nodes.addmm(size(x), x, HALF, dot(x, flip(x)), x, "fp64", AT),
        lambda x: dot(x, nodes.reduce("sum", x, (-1,), True, AT)),
    ],
)
def test_what_the_types_cannot_tell_is_undecided(build):
    node = build(nodes.argument((4, 4), "fp64", AT))
    assert not types(nodes.ancestors(node))[node].is_fault

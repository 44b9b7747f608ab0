"""The bound on a normalised matrix, held against numpy's SVD."""

from fractions import Fraction
from functools import partial
from random import Random

import numpy as np
import pytest

from intervalns.dense.evaluator import evaluate
from intervalns.graph import nodes
from intervalns.graph.normalisation import Normalisation
from intervalns.graph.sides import types
from intervalns.model.doubts import Place

AT = Place("graph.py", 1)
SHAPES = pytest.mark.parametrize("shape", [(3, 5), (5, 3), (4, 4), (2, 3, 3)], ids=str)


def entrywise(op, *terms):
    x, y = (t if isinstance(t, nodes.Node) else nodes.number(Fraction(t), AT) for t in terms)
    return nodes.entrywise(op, x, y, "fp64", AT)


add, times, over = (partial(entrywise, op) for op in ("add", "multiply", "divide"))
absolute, flip = partial(nodes.absolute, at=AT), partial(nodes.transpose, at=AT)


def power(x, exponent):
    return nodes.power(x, Fraction(exponent), AT)


def reduce(op, x, axes=(-2, -1)):
    return nodes.reduce(op, x, axes, True, AT)


def gram(x):
    return nodes.matmul(x, flip(x), "fp64", AT)


NORMS = {
    "Frobenius": lambda x: reduce("norm", x),
    "squares": lambda x: power(reduce("sum", power(x, 2)), "1/2"),
    "products": lambda x: power(reduce("sum", times(x, x)), "1/2"),
    "spectral": lambda x: reduce("spectral-norm", x),
    "trace": lambda x: power(reduce("trace", gram(x)), "1/2"),
    "Schatten 4": lambda x: power(reduce("norm", gram(x)), "1/2"),
    "Schatten 8": lambda x: power(reduce("norm", gram(gram(x))), "1/4"),
    "rows": lambda x: power(reduce("sum", absolute(gram(x)), (-1,)), "1/2"),
    "columns": lambda x: power(reduce("sum", absolute(gram(flip(x))), (-2,)), "1/2"),
    "greatest row": lambda x: power(reduce("max", reduce("sum", absolute(gram(x)), (-1,))), "1/2"),
}
WRONG = [
    lambda x: reduce("max", absolute(x)),
    lambda x: reduce("norm", x, (-1,)),
    lambda x: reduce("norm", gram(x)),
    lambda x: reduce("norm", times(x, x)),
    lambda x: power(reduce("sum", power(x, 2), (-2,)), "1/2"),
    lambda x: power(reduce("max", absolute(gram(x))), "1/2"),
    lambda x: power(absolute(reduce("sum", gram(x), (-1,))), "1/2"),
    lambda x: power(reduce("max", absolute(gram(x)), (-1,)), "1/2"),
    lambda x: flip(NORMS["rows"](x if x.shape[-2] == x.shape[-1] else flip(x))),
]
CHANGES = [
    *(partial(times, k) for k in ("1.02", "0.5", "-2")),
    *(partial(add, eps) for eps in ("1e-7", "3", "-0.0013")),
    *(partial(power, exponent=k) for k in (2, -1, -1)),
    partial(entrywise, "maximum", "1e-7"),
    partial(over, 3),
    lambda s: over(s, 3),
    lambda s: power(times(2, power(s, 2)), "1/2"),
    lambda s: power(add(power(s, -1), 1), -1),
]


def greatest(node):
    return Normalisation(types(nodes.ancestors(node))).greatest(node)


def reached(x, node):
    """The greatest singular value over random and rank-one inputs of many scales."""
    rng, (*batch, m, n) = np.random.default_rng(0), x.shape
    columns, rows = rng.normal(size=(4, *batch, m, 1)), rng.normal(size=(4, *batch, 1, n))
    kinds = [*rng.normal(size=(4, *x.shape)), *columns * rows, *np.sign(columns * rows)]
    inputs = np.array([g * 10.0**k for g in kinds for k in (-9, -3, -1, 0, 1, 3, 9)])
    return np.linalg.svdvals(evaluate(nodes.Trace(x, node, x.shape), inputs)).max()


def normalised(x, random):
    norm = random.choice([*NORMS.values(), *WRONG])
    statistic = norm(random.choice([x, x, times(x, "0.25"), over(x, "0.25")]))
    for change in random.choices(CHANGES, k=random.randrange(3)):
        statistic = change(statistic)
    node = random.choice([over, over, times])(x, statistic)
    return random.choice([node, flip(node), times("-1.5", node), over(node, "1.01")])


@SHAPES
def test_no_input_passes_the_bound(shape):
    x, bounded = nodes.argument(shape, "fp64", AT), 0
    for seed in range(600):
        node = normalised(x, random := Random(seed))
        node = normalised(node, random) if seed % 4 == 0 else node
        if (bound := greatest(node)) is not None:
            assert reached(x, node) <= bound * (1 + 1e-12), seed
            bounded += 1
    assert bounded > 60


@SHAPES
@pytest.mark.parametrize("norm", NORMS.values(), ids=NORMS)
def test_the_usual_bounds_are_attained(norm, shape):
    x = nodes.argument(shape, "fp64", AT)
    for node, bound in [
        (over(x, norm(x)), 1),
        (over(x, add(times(norm(x), "1.02"), "1e-7")), Fraction(50, 51)),
        (times(power(entrywise("maximum", norm(x), "1e-7"), -1), times(x, 2)), 2),
    ]:
        assert greatest(node) == pytest.approx(bound, rel=1e-11) == reached(x, node)
        assert greatest(node) >= bound

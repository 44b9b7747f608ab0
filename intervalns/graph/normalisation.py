"""How large a singular value can be after a graph's normalisation, if nothing is rounded.

Each norm is bounded below by a power of the largest singular value. Where no rule applies there is
no bound, which proves nothing: the audit then looks for an input that gets through.
"""

from fractions import Fraction
from math import prod
from typing import NamedTuple

from intervalns.graph.constants import constant, exact_power
from intervalns.graph.nodes import Node, ancestors
from intervalns.graph.sides import Other, Sides, Type
from intervalns.model.exact import down, up

_MOVES = "cast", "transpose", "reshape"
_ROW_AND_COLUMN_SUMS = {("sum", (-1,)), ("sum", (-2,))}


class Monomial(NamedTuple):
    """`coefficient` times the input to the `degree`, times powers of some statistics.

    `imbalance` counts the scalings of a Gram matrix's rows, less those of its columns.
    """

    coefficient: Fraction
    degree: int
    statistics: dict[Node, Fraction]
    imbalance: int = 0

    def multiple_of(self, x: "Monomial") -> Fraction | None:
        """The k for which this is k x^degree, where x has degree 1."""
        scaled = {node: power * self.degree for node, power in x.statistics.items()}
        same = scaled == self.statistics and x.coefficient != 0 and self.imbalance == 0
        return self.coefficient / x.coefficient**self.degree if same else None


class _Bound(NamedTuple):
    """A statistic is at least k s^power, or at most that if the power is negative.

    s is the largest singular value. With a `side`, the statistic is instead that power of the root
    of each row's absolute sum in the Gram matrix of that side, as in the AOL scaling.
    """

    k: Fraction
    power: Fraction
    side: str = ""


class Normalisation:
    """Follows the matrices that come before the first step."""

    def __init__(self, types: dict[Node, Type]) -> None:
        self._types = types

    def scaling(self, node: Node) -> tuple[Node, Node] | None:
        """The matrix and the number or statistic, if the node multiplies or divides the two."""
        if node.op not in ("multiply", "divide") or not isinstance(self._types[node], Sides):
            return None
        first, second = node.operands
        return (first, second) if isinstance(self._types[first], Sides) else (second, first)

    def normalises(self, node: Node) -> bool:
        """Whether the node scales a matrix by a statistic."""
        pair = self.scaling(node)
        return pair is not None and self._types[pair[1]] is Other.STATISTIC

    def is_like_input(self, node: Node) -> bool:
        """Whether the node is U f(S) V^T or its transpose, and not a Gram matrix."""
        sides = self._types[node]
        return isinstance(sides, Sides) and sides.left != sides.right

    def source(self, node: Node) -> Node | None:
        """The one matrix that the node moves, rounds or scales, if it does no more than that."""
        pair = self.scaling(node)
        return pair[0] if pair else node.operands[0] if node.op in _MOVES else None

    def factor(self, node: Node) -> Fraction:
        """The constant by which a node with a `source` multiplies it."""
        pair = self.scaling(node)
        if pair is None or self.normalises(node):
            return Fraction(1)
        return exact_power(constant(pair[1]), Fraction(1 if node.op == "multiply" else -1), node)

    def monomial(self, node: Node) -> Monomial | None:
        """The node as a product of scaled copies of the input, if it is one."""
        if node.op == "input":
            return Monomial(Fraction(1), 1, {})
        if node.op == "matmul" and isinstance(self._types[node], Sides):
            p, q = map(self.monomial, node.operands)
            if p is None or q is None or p.imbalance or q.imbalance:
                return None
            statistics = _merged(p.statistics, q.statistics)
            return Monomial(p.coefficient * q.coefficient, p.degree + q.degree, statistics)
        source = self.source(node)
        if source is None or (inner := self.monomial(source)) is None:
            return None
        if (pair := self.scaling(node)) and self.normalises(node):
            powers = _powers(pair[1], Fraction(1 if node.op == "multiply" else -1))
            rows, columns = (1, 1, *pair[1].shape)[-2:]
            lean = 0 if self.is_like_input(node) else (rows > 1) - (columns > 1)
            statistics = _merged(inner.statistics, powers)
            return inner._replace(statistics=statistics, imbalance=inner.imbalance + lean)
        return inner._replace(coefficient=inner.coefficient * self.factor(node))

    def greatest(self, node: Node) -> Fraction | None:
        """A bound on the singular values of a node that is the input, scaled. None if unknown."""
        source = self.source(node)
        if source is None:
            return None
        pair, x = self.scaling(node), self.monomial(source)
        if not (pair and x and self.normalises(node)):
            before = self.greatest(source)
            return before and before * abs(self.factor(node))
        bound = self._bound(pair[1], x)
        if bound is None or bound.power != (-1 if node.op == "multiply" else 1):
            return None
        sides, shape = self._types[node], (1, 1, *pair[1].shape)
        assert isinstance(sides, Sides)
        rows, columns = node.shape[-2:]
        fits = {"": (1, 1), sides.left: (rows, 1), sides.right: (1, columns)}
        if shape[-2:] != fits[bound.side] or node.shape != source.shape:
            return None
        return bound.k if node.op == "multiply" else 1 / bound.k

    def _bound(self, node: Node, x: Monomial) -> _Bound | None:
        """A bound on a statistic, in terms of the singular values of x."""
        if node.op in ("sum", "max", "norm", "spectral-norm", "trace"):
            return self._reduced(node, x)
        if node.op in (*_MOVES, "abs"):
            return self._bound(node.operands[0], x)
        if node.op == "power":
            return _raised(self._bound(node.operands[0], x), node.value, node)
        if node.op not in ("add", "maximum", "multiply", "divide"):
            return None
        left, right = node.operands
        number_is_left = self._types[left] is Other.NUMBER
        if number_is_left == (self._types[right] is Other.NUMBER):
            return self._rows_by_columns(node, x)
        number = constant(left if number_is_left else right)
        bound = self._bound(right if number_is_left else left, x)
        if bound is None or number < 0:
            return None
        if node.op in ("add", "maximum"):  # eps only raises a norm
            return bound if bound.power > 0 else None
        if node.op == "divide" and number_is_left:
            bound = _raised(bound, Fraction(-1), node)
        elif node.op == "divide" and number:
            number = 1 / number
        return bound._replace(k=bound.k * number) if bound and number else None

    def _rows_by_columns(self, node: Node, x: Monomial) -> _Bound | None:
        """The greatest absolute row sum times the greatest column sum is at least s^2."""
        sums = [each.operands[0] for each in node.operands if each.op == "max" and not each.shape]
        if node.op != "multiply" or {(s.op, s.axes) for s in sums} != _ROW_AND_COLUMN_SUMS:
            return None
        one, other = (each.operands[0] for each in sums)
        if not (one.op == other.op == "abs" and one.operands == other.operands):
            return None
        return _raised(self._norm(one.operands[0], x), Fraction(2), node)

    def _reduced(self, node: Node, x: Monomial) -> _Bound | None:
        operand, whole = node.operands[0], {-2, -1} <= set(node.axes)
        if self._types[operand] is Other.STATISTIC:
            bound = self._bound(operand, x)  # the greatest absolute row sum bounds the norm
            if not (bound and bound.side and bound.power > 0 and node.op == "max"):
                return None
            every_row = prod(node.shape) == prod(_batch(operand))
            return bound._replace(side="") if every_row else None
        operand = _uncast(operand)
        squared = operand.op == "power" and operand.value == 2
        squared |= operand.op == "multiply" and len(set(map(_uncast, operand.operands))) == 1
        if node.op == "sum" and whole and squared:
            return _raised(self._norm(_unsigned(operand.operands[0]), x), Fraction(2), node)
        if node.op in ("norm", "spectral-norm") and whole:
            return self._norm(_unsigned(operand), x)
        inner = operand.operands[0] if operand.op == "abs" and node.op == "sum" else operand
        sides, gram = self._types[inner], self.monomial(inner)
        if not (isinstance(sides, Sides) and sides.left == sides.right and gram):
            return None
        bound = self._norm(inner, x)
        if node.op == "trace" and gram.coefficient > 0:
            return bound
        if bound and inner is not operand and gram.degree == 2 and node.axes in ((-1,), (-2,)):
            return bound._replace(side=sides.left)
        return None

    def _norm(self, node: Node, x: Monomial) -> _Bound | None:
        """The spectral norm of a power of x."""
        monomial = self.monomial(node)
        k = monomial and monomial.multiple_of(x)
        return _Bound(abs(k), Fraction(monomial.degree)) if monomial and k else None


def _batch(row_sums: Node) -> tuple[int, ...]:
    """The batch axes of the matrix whose rows a statistic sums."""
    [summed, *_] = (node for node in ancestors(row_sums)[::-1] if node.op == "sum")
    return summed.operands[0].shape[:-2]


def _uncast(node: Node) -> Node:
    return _uncast(node.operands[0]) if node.op == "cast" else node


def _unsigned(node: Node) -> Node:
    """A sum of squares is the same with or without absolute values."""
    return _unsigned(node.operands[0]) if node.op in ("abs", "cast") else node


def _raised(bound: _Bound | None, exponent: Fraction, node: Node) -> _Bound | None:
    if bound is None or exponent == 0:
        return None
    k, power = exact_power(bound.k, exponent, node), bound.power * exponent
    if k**exponent.denominator != bound.k**exponent.numerator:
        slack = Fraction(1, 10**12)
        k = down(k * (1 - slack), 12) if power > 0 else up(k * (1 + slack), 12)
    return _Bound(k, power, bound.side)


def _powers(statistic: Node, exponent: Fraction) -> dict[Node, Fraction]:
    """A statistic as a product of powers of others, so that s * s and s ** 2 are alike."""
    operands = statistic.operands
    if statistic.op in _MOVES:
        return _powers(operands[0], exponent)
    if statistic.op == "power":
        return _powers(operands[0], exponent * statistic.value)
    if statistic.op == "divide" and operands[0].op == "number" and operands[0].value == 1:
        return _powers(operands[1], -exponent)
    if statistic.op == "multiply" and operands[0] is operands[1]:
        return _powers(operands[0], 2 * exponent)
    return {statistic: exponent}


def _merged(one: dict[Node, Fraction], other: dict[Node, Fraction]) -> dict[Node, Fraction]:
    return {node: one.get(node, Fraction(0)) + other.get(node, 0) for node in (*one, *other)}

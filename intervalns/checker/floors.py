"""The rules for floors: no schedule of a shape brings every input nearer to 1 than delta.

Rows are odd, so the rules follow only the sizes of values. Rows are continuous, so after each
step those sizes fill an interval. A size that is delta from 1 belongs to a value at least as far.
"""

from fractions import Fraction
from itertools import pairwise
from math import ceil, floor, prod

from .bands import sizes
from .claims import RowFloor, TableFloor
from .links import afford_terms, length
from .proofs import Alternation, Bisection
from .rejections import require

Pair = tuple[int, int]
"""Two multiples of 2^-bits, as whole numbers."""


def weights(points: list[Fraction]) -> list[Fraction]:
    """The sizes of the w_i for which the sum of w_i p(x_i) is a divided difference of p(x) / x.

    The difference is taken in x^2. The signs of the w_i alternate as the points increase.
    """
    require(min(points) > 0 and len(set(points)) == len(points), "points")
    return [1 / abs(x * prod(x * x - y * y for y in points if y != x)) for x in points]


def table(claim: TableFloor, proof: Alternation) -> None:
    """Rule: after each step, the least size is at most `ratio` times the greatest.

    So the sizes hold a multiple of the next n + 1 points, and the scale passes into the row. On
    those points the divided difference of a row of n terms is 0. Unless the row has a root there,
    (the even weights) min |p| <= (the odd weights) max |p|. A size of 0 stays 0.
    """
    least, greatest = sizes(claim.sigma)
    ratio = least / greatest if least else least
    require(len(proof.points) == (len(claim.degrees) if least else 0), "step-missed")
    terms = [degree + 1 for degree in claim.degrees]
    afford_terms(max(terms), 0, sum(terms), 4 * length(x for step in proof.points for x in step))
    for degree, points in zip(claim.degrees, proof.points, strict=False):
        require(2 * len(points) == degree + 3 and all(x < y for x, y in pairwise(points)), "points")
        require(ratio * points[-1] <= points[0], "points")
        each = weights(points)
        ratio = sum(each[1::2], Fraction(0)) / sum(each[::2])
    require(claim.delta <= (1 - ratio) / (1 + ratio), "floor-too-high")


def enclose(box: list[Pair], squares: list[Pair], x: Pair, bits: int) -> Pair:
    """The values of x (d_0 + (x^2 - s_0) (d_1 + (x^2 - s_1) (...))), for every d in the box."""

    def times(one: Pair, other: Pair) -> Pair:
        (a, b), (c, d) = one, other
        products = a * c, a * d, b * c, b * d
        return min(products) >> bits, -(-max(products) >> bits)

    square, total = times(x, x), box[-1]
    for k in reversed(range(len(box) - 1)):
        low, high = times(total, (square[0] - squares[k][1], square[1] - squares[k][0]))
        total = low + box[k][0], high + box[k][1]
    return times(total, x)


def sizes_reached(enclosures: list[Pair]) -> Pair:
    """If an interval meets each of these, it has a size of at most lo, and one of at least hi."""
    low, high = min([top for _, top in enclosures]), max([bottom for bottom, _ in enclosures])
    return max(low, -high, 0), max(-low, high, 0)


def row(claim: RowFloor, proof: Bisection) -> None:
    """Rule: the leaves cover every row that keeps within the cap, and no leaf has a better one.

    A row is written as in `enclose`, with the squares of the nodes. Then d_k is a divided
    difference on the first k + 1 nodes, which are inputs, so the cap bounds it. p and -p give the
    same sizes, so d_0 >= 0 will do.
    """
    nodes, bits, unit = proof.nodes, proof.bits, 1 << proof.bits
    require(2 * len(nodes) == claim.degree + 1, "points")
    require(all(claim.sigma[0] <= x <= claim.sigma[1] for x in nodes), "not-an-input")
    hints = sum(len(item) + 2 for item in proof.tree if isinstance(item, list))
    longest = bits + length([claim.cap, *claim.sigma]) + 4 * len(nodes) * length(nodes)
    afford_terms(claim.degree + 1, 0, claim.steps * hints + len(nodes), longest)
    radii = [ceil(claim.cap * sum(weights(nodes[: k + 1])) * unit) for k in range(len(nodes))]
    squares = [(floor(x * x * unit), ceil(x * x * unit)) for x in nodes]
    start, cap = (ceil(claim.sigma[0] * unit), floor(claim.sigma[1] * unit)), ceil(claim.cap * unit)
    below, above = floor((1 - claim.delta) * unit), ceil((1 + claim.delta) * unit)

    def fails(box: list[Pair], points: list[int]) -> bool:
        """For every row in the box, some size is at most lo, and some is at least hi."""
        lo, hi = start
        for _ in range(claim.steps):
            tried = [(x, x) for x in (lo, hi, *points) if lo <= x <= hi] or [(hi, lo)]
            lo, hi = sizes_reached([enclose(box, squares, x, bits) for x in tried])
            lo = min(lo, cap)
            if hi > cap:
                return True
        return lo <= below or hi >= above

    boxes = [[(0, radii[0]), *[(-radius, radius) for radius in radii[1:]]]]
    for item in proof.tree:
        require(boxes, "tree")
        box = boxes.pop()
        if isinstance(item, list):
            require(fails(box, [floor(x * unit) for x in item]), "floor-too-high")
        else:
            low, high = box[item]
            for half in ((low + high) // 2, high), (low, (low + high) // 2):
                boxes.append([*box[:item], half, *box[item + 1 :]])
    require(not boxes, "tree")

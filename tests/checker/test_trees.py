"""The rule for one row, against a second one written from docs/format-optimality.md in fractions."""

import json
from fractions import Fraction
from math import ceil, floor, prod

import pytest
from documents import outcome

from intervalns.search.optimality import rows


def leaf_floors(claim, proof):
    """What each leaf shows, or None where it passes the cap."""
    unit, cap = 2 ** proof["bits"], Fraction(claim["cap"])
    nodes, items = list(map(Fraction, proof["nodes"])), iter(proof["tree"])

    def down(x):
        return Fraction(floor(x * unit), unit)

    def up(x):
        return Fraction(ceil(x * unit), unit)

    def times(one, other):
        products = [a * b for a in one for b in other]
        return down(min(products)), up(max(products))

    def enclosure(box, x):
        (low, high), value = times(x, x), box[-1]
        for d, node in zip(box[-2::-1], nodes[-2::-1], strict=True):
            value = times(value, (low - up(node**2), high - down(node**2)))
            value = value[0] + d[0], value[1] + d[1]
        return times(value, x)

    def leaf(box, points):
        lo, hi = up(Fraction(claim["sigma"][0])), down(Fraction(claim["sigma"][1]))
        for _ in range(claim["steps"]):
            inputs = (
                [(x, x) for x in (lo, hi, *points) if lo <= x <= hi] if lo <= hi else [(hi, lo)]
            )
            found = [enclosure(box, x) for x in inputs]
            u, v = min(high for _, high in found), max(low for low, _ in found)
            lo, hi = min(max(u, -v, 0), up(cap)), max(-u, v, 0)
            if hi > up(cap):
                return None
        return max(1 - lo, hi - 1)

    def visit(box):
        item = next(items)
        if isinstance(item, list):
            yield leaf(box, [down(Fraction(x)) for x in item])
            return
        low, high = box[item]
        for half in (low, down((low + high) / 2)), (down((low + high) / 2), high):
            yield from visit([half if k == item else d for k, d in enumerate(box)])

    def radius(points):
        return up(
            cap * sum(1 / abs(x * prod(x**2 - y**2 for y in points if y != x)) for x in points)
        )

    radii = [radius(nodes[: k + 1]) for k in range(len(nodes))]
    return visit([(0, radii[0]), *((-r, r) for r in radii[1:])])


@pytest.mark.parametrize(
    ("degree", "steps", "bits"), [(3, 3, 60), (3, 2, 9), (3, 2, 1), (5, 1, 14)]
)
def test_a_tree_shows_exactly_the_floor_that_the_specification_gives(degree, steps, bits):
    document = json.loads(
        rows.floor(degree, steps, (Fraction(1, 7), Fraction(9, 10))).certificate.text
    )
    claim, proof = document["claim"], document["proof"]
    proof["bits"] = bits
    shown = min(delta for delta in leaf_floors(claim, proof) if delta is not None)
    assert shown > 0 or bits == 1
    for delta, expected in (shown, "valid"), (shown + Fraction(1, 2**70), "floor-too-high"):
        claim["delta"] = str(delta)
        assert outcome(document) == expected

import pytest
from documents import converges, link, outcome, strays, witness

SQUARE = "0 2 -1"  # 1 - (1 - x)^2
HALFWAY = "1/2 1/2"


def near(rows=SQUARE, sigma="1/2 1", contraction="-1/4 1/4", order=2, **changes):
    return converges(rows, sigma, [link("3/4 1")], link(contraction), order, **changes)


def rising(rows=SQUARE, sigma="0 1", **changes):
    rise = {
        "links": [link("0 1")],
        "ratios": [link("1 2")],
        "floor": "1/2",
        "growth": link("3/2 2"),
    }
    return near(rows, sigma, rise={**rise, **changes})


def after(first, image, ratio, **changes):
    links, ratios = [link(image), link("0 1")], [link(ratio), link("1 2")]
    return rising(f"{first};{SQUARE}", links=links, ratios=ratios, **changes)


def trapped(rows, sigma, *images, loop=0, inputs="0 2"):
    evidence = {"sigma": sigma, "links": [link(image) for image in images], "loop": loop}
    return strays(rows, inputs, "trapped", evidence)


CASES = [
    (near(), "valid"),
    (near(contraction="-1/4 1"), "no-contraction"),
    (near(contraction="-1 1/4"), "no-contraction"),
    (near(contraction="0 1/4"), "cell-leaves-image"),
    (near(contraction="-1/4 1/5"), "cell-leaves-image"),
    (converges(HALFWAY, "1 3", [link("1 2")], link("1/2 1/2"), 1), "valid"),
    (converges(SQUARE, "1 1", [link("1 3/2")], link("-1/2 1/2"), 2), "valid"),
    (converges(SQUARE, "1 1", [link("1 3/2")], link("-2/5 1/2"), 2), "cell-leaves-image"),
    (converges("1", "1 3", [link("1 1")], link("0 0"), 1), "valid"),
    (converges("1", "1 3", [link("1 1")], link("0 0"), 2), "order-is-higher"),
    (converges(SQUARE, "1 1", [link("1 1"), link("1/2 1")], link("0 0"), 2), "cell-leaves-image"),
    (converges(SQUARE, "1 1", [link("1 1"), link("1 3/2")], link("0 0"), 2), "cell-leaves-image"),
    (near(order=1), "order-is-higher"),
    (near(order=3), "remainder"),
    (near(order=0), "integer"),
    (near("0.01 1.99 -1.01", "0.9 1"), "remainder"),
    (near(extend="cycle"), "no-repeated-row"),
    (near(f"{HALFWAY};{SQUARE}"), "valid"),
    (near(f"{HALFWAY};9;{SQUARE}"), "no-repeated-row"),
    (near(sigma="0 1"), "rise"),
    (rising(sigma="1/2 1"), "rise"),
    (near(sigma="-1 1"), "not-positive"),
    (near(sigma="0 0"), "not-positive"),
    (rising(), "valid"),
    (rising(ratios=[link("1/2 2")]), "valid"),
    (rising(ratios=[link("0 2")]), "sign-not-kept"),
    (rising(ratios=[link("3/2 2")]), "cell-leaves-image"),
    (rising(ratios=[link("1 2")] * 2), "rise"),
    (rising(growth=link("1 2")), "no-growth"),
    (rising(growth=link("3/2 1.9")), "cell-leaves-image"),
    (rising(floor="1", growth=link("1 2")), "no-growth"),
    (rising(floor="0"), "floor"),
    (rising(floor="2"), "floor"),
    (rising(floor="1/4"), "cell-leaves-image"),
    (rising(links=[link("0 2")]), "loop-not-closed"),
    (rising(floor="1/" + "7" * 19_000, rows=SQUARE + " 0" * 250), "too-much-work"),
    (rising(links=[link("0 1")] * 2, ratios=[link("1 2")] * 2), "valid"),
    (rising(SQUARE + " 0" * 50, "0 0." + "7" * 2000, links=[link("0 1")] * 2, ratios=[link("1 2", *["0"] * 500)] * 2), "too-much-work"),
    (after("0 1/2", "0 1", "1/2 1/2"), "valid"),
    (after("0 0", "0 1", "0 0"), "sign-not-kept"),
    (after("1/2 1/2", "0 1", "1/2 1/2"), "remainder"),
    (strays("0 2", "0 1", "not-fixed"), "valid"),
    (strays("0 1/2 1/2", "0 1", "not-fixed"), "one-is-fixed"),
    (strays("0 2;0 1", "0 1", "not-fixed"), "one-is-fixed"),
    (strays("0 2;0 1", "0 1", "not-fixed", extend="cycle"), "valid"),
    (strays("0 2", "0 1", "not-fixed", {}), "word"),
    (strays("0 2", "0 1", "obviously"), "word"),
    (strays("0 0 1", "0 1", "repelling"), "valid"),
    (strays("0 0 1", "0 1", "repelling", {}), "word"),
    (strays("3 -2", "0 1", "repelling"), "valid"),
    (strays("2 -1", "0 1", "repelling"), "not-repelling"),
    (strays("1/2 0 1/2", "0 1", "repelling"), "not-repelling"),
    (strays("0 0 1", "1 1", "repelling"), "not-repelling"),
    (strays("0 0 1", "0 1", "repelling", extend="cycle"), "not-repelling"),
    (strays("1 0;0 0 1", "0 1", "repelling"), "not-repelling"),
    (trapped("0 0 1", "1/2", "0 1/4", "0 1/4", loop=1), "valid"),
    (trapped("0 0 1", "1/2", "0 1", "0 1", loop=1), "trap-holds-one"),
    (trapped("0 0 1", "1/2", "0 1/4", "0 1/2", loop=1), "loop-not-closed"),
    (trapped("2", "1", "2 2", "2 2", loop=1), "valid"),
    (trapped("0 1", "2", "2 2"), "valid"),
    (trapped("0 1", "2", "2 2", inputs="2 3"), "valid"),
    (trapped("0 1", "3", "3 3"), "not-an-input"),
    (trapped("0 1", "2", "2 2", inputs="3 4"), "not-an-input"),
    (trapped(SQUARE, "0", "0 0"), "not-an-input"),
    (strays("0 0 1", "0 2", "escapes", witness("2", "4 4")), "valid"),
    (strays("0 2", "0 2", "escapes", witness("1", "2 2")), "valid"),
    (strays("0 0 1", "0 2", "escapes", witness("1", "1 1")), "not-escaped"),
    (strays("2 1", "0 2", "escapes", witness("1", "3 3")), "may-return"),
    (strays("4 0 1", "0 2", "escapes", witness("0", "4 4")), "not-an-input"),
]  # fmt: skip


@pytest.mark.parametrize(("document", "expected"), CASES)
def test_rule(document, expected):
    assert outcome(document) == expected

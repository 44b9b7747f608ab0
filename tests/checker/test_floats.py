import pytest
from documents import outcome, refutation


def gives(row, sigma, value, band="-9 -8", dtype="bf16", kernel="fused", steps=1):
    arithmetic = {"kind": "diagonal-float", "dtype": dtype, "kernel": kernel}
    evidence = {"sigma": sigma, "steps": steps, "value": value}
    return refutation(
        row, "1/2 2", band, evidence, powers="odd", arithmetic=arithmetic, steps=steps
    )


def ranges(row, counts, reached, band="0 9", loop=None, **changes):
    document = gives(row, "", "", band, steps=len(counts))
    hints = {"counts": counts, "loop": loop, "reached": reached.split()}
    claim = {**document["claim"], "sigma": ["1", "1"], **changes}
    return {**document, "verdict": "proved", "claim": claim, "proof": hints}


CASES = [
    # The float32 sum is a tie that goes down, onto a bf16 tie that goes down too.
    (gives(f"0 257/256 1/{2**24}", "1", "1"), "valid"),
    # The least float32 lifts a tie between the bf16 numbers 0 and 2^-133.
    (gives(f"0 1/{2**134} 1/{2**149}", "1", f"1/{2**133}"), "valid"),
    # alpha times the product overflows float32 before the other term can cancel it.
    (gives(f"0 -{2**126} {2**124}", "2", "inf"), "valid"),
    (gives(f"{2**128 - 1}", "1/2", "inf"), "valid"),
    (gives(f"{2**128}", "1/2", "inf"), "constant"),
    (gives(f"2; {2**128}", "1", "2"), "constant"),
    *((gives("2", "1", "2", kernel=name), "valid") for name in ("unfused-paren", "optax")),
    (gives(f"1/{2**127}", "1", "0", kernel="optax"), "valid"),
    (gives(f"1/{2**126}", "1/2", "0", kernel="optax"), "valid"),
    (gives("2", "1", "3"), "value-is-off"),
    (gives("2", "1", "2", "0 2"), "meets-band"),
    (gives("2", "2/3", "2"), "not-an-input"),
    (gives("2", "1", "2", dtype="fp8"), "word"),
    (gives("2", "1", "2", kernel="mine"), "word"),
    (ranges("2", [1, 1], "4 4"), "valid"),
    (ranges("2", [1, 2], "4 4"), "count-is-off"),
    (ranges("2", [2**16 + 1], "4 4"), "integer"),
    (ranges("2", [1, 1], "4 5"), "value-is-off"),
    (ranges("2", [1, 1], "4 4", "0 3"), "leaves-band"),
    (ranges("1e38", [1, 1], "4 4"), "not-finite"),
    (ranges("1/2", [16_257], "0 1/2", loop=0, sigma=["0", "1"]), "loop-not-closed"),
]


@pytest.mark.parametrize(("document", "expected"), CASES)
def test_rule(document, expected):
    assert outcome(document) == expected


@pytest.mark.parametrize(
    ("document", "work"),
    [(gives("1", "1", "1", steps=5), 5 * 3), (ranges("1 0 0 0", [1, 1], "1 1"), 2 * 4)],
)
def test_work_is_counted_as_the_specification_says(monkeypatch, document, work):
    monkeypatch.setattr("intervalns.checker.floats.MAX_WORK", work)
    assert outcome(document) == "valid"
    monkeypatch.setattr("intervalns.checker.floats.MAX_WORK", work - 1)
    assert outcome(document) == "too-much-work"

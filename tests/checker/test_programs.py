"""Format 2's programs: their syntax, and each operation on values worked out by hand."""

import json
from fractions import Fraction

import numpy as np
import pytest
from documents import outcome
from hypothesis import assume, given
from hypothesis import strategies as st

from intervalns import certify, checker


def gives(programs, rows, value, sigma="1", flush=False, dtype="bf16", steps=1, **changes):
    """Semicolons part programs and rows, and commas part operations."""
    if isinstance(programs, str):
        programs = [
            [line.split() for line in each.split(",") if line] for each in programs.split(";")
        ]
    arithmetic = {"kind": "diagonal-float", "dtype": dtype, "flush": flush, "programs": programs}
    claim = {"kind": "band", "rows": [row.split() for row in rows.split(";")], "extend": "cycle"}
    claim |= {"sigma": ["0", "9"], "band": ["1/3", "1/3"], "steps": steps, "forever": False}
    claim |= {"arithmetic": arithmetic, **changes}
    hints = {"sigma": sigma, "steps": steps, "value": value}
    return {"format": 2, "verdict": "refuted", "claim": claim, "proof": hints}


def power(exponent, plus=0):
    return str(Fraction(2) ** exponent + plus)


HUGE, TINY = power(127), power(-127)
INF = "multiply fp32 c0 c0"
JUST_OVER, ITS_SQUARE = power(-12, 1), power(-11, 1)  # the square is 2^-24 more than that
VALID = [
    gives("subtract bf16 x c0", "3", "-2"),
    gives("subtract bf16 c0 x", "3", "2"),
    gives("add bf16 x 1", "", "2"),
    gives("divide bf16 x c0", "3", "171/512"),
    gives("divide fp16 x c0", "-3", "-1365/4096"),
    gives("divide fp32 x c0", "3", f"11184811/{2**25}"),
    gives(f"{INF}, divide bf16 t0 c1", f"{HUGE} -2", "-inf"),
    gives(f"{INF}, subtract bf16 t0 t0", HUGE, "nan"),
    # Ties go to the even neighbour, in each dtype.
    *(gives(f"cast {dtype} c0", power(-bits, 1), "1") for dtype, bits in (("bf16", 8), ("fp16", 11), ("fp32", 24))),
    gives("cast bf16 c0", "259/256", "65/64"),
    gives("cast fp32 c0", power(-23, 1), power(-23, 1)),
    gives("cast fp16 c0", "65519", "65504"),
    gives("cast fp16 c0", "-65520", "-inf"),
    gives("add fp32 x c0", power(-20), power(-20, 1)),
    gives("add bf16 x c0", power(-20), "1"),
    # A CPU leaves beta y unrounded, and a GPU alpha times the product.
    gives("addmm fp32 c0 c0 c1 x x", f"{JUST_OVER} -{ITS_SQUARE}", power(-24)),
    gives("addmm-gpu fp32 c0 c0 c1 x x", f"{JUST_OVER} -{ITS_SQUARE}", "0"),
    gives("addmm fp32 c1 x c0 c0 x", f"{JUST_OVER} -{ITS_SQUARE}", "0"),
    gives("addmm-gpu fp32 c1 x c0 c0 x", f"{JUST_OVER} -{ITS_SQUARE}", power(-24)),
    *(gives(f"{INF}, {name} bf16 c1 t0 1 x x", f"{HUGE} 0", "1") for name in ("addmm", "addmm-gpu")),
    gives(f"{INF}, addmm bf16 1 x c1 t0 x", f"{HUGE} 0", "nan"),
    gives(f"{INF}, addmm-gpu bf16 1 x c1 t0 x", f"{HUGE} 0", "1"),
    # Flushing takes the input, a cast and a result, but not the least normal number.
    gives("multiply bf16 x c0", "4", power(-125), TINY),
    gives("multiply bf16 x c0", "4", "0", TINY, flush=True),
    gives("multiply bf16 x c0", TINY, "0", flush=True),
    gives("multiply bf16 x c0", power(-126), power(-126), flush=True),
    gives("multiply fp32 x c0", TINY, "0", flush=True),
    gives("cast bf16 c0", TINY, TINY),
    gives("cast bf16 c0", TINY, "0", flush=True),
    gives("cast bf16 x", "", power(-126), power(-126), flush=True),
    gives("cast bf16 c0", power(-126, -Fraction(2) ** -140), power(-126), flush=True),
    gives("multiply bf16 c0 c1", f"{TINY} 4", power(-125), flush=True),
    gives("cast fp32 c0", power(128, -1), "inf"),
    gives("add bf16 x 1; cast bf16 c0", f"; {power(128)}", "2"),
    gives("", "", TINY, TINY),
    gives("", "", "0", TINY, flush=True),
    gives("add bf16 x c0", "1; 10", "13", steps=3),
    gives("add bf16 x c1; multiply bf16 x c0", "9 1; 10", "21", steps=3),
    gives(";add bf16 x x", ";", "2", steps=3),
    gives(",".join(["add bf16 x 1"] * 1000), "", "2"),
    gives("cast bf16 c999", "1 " * 1000, "1"),
    gives("cast fp32 x", "", "1025/1024", "1025/1024", dtype="fp16"),
]  # fmt: skip
INVALID = [
    *((gives(f"add bf16 x {operand}", "1", "2"), "program") for operand in ("c1", "c00", "c-1", "t0", "t1", "y", "2")),
    *((gives(line, "1", "2"), "program") for line in ("add bf16 x", "add bf16 x x x", "cast bf16", "addmm bf16 x x")),
    (gives("add bf16 x x, add bf16 x t00", "", "3"), "program"),
    (gives([[["add", "bf16", "x", 1]]], "", "2"), "program"),
    (gives([[["add", "bf16", "x", ["x"]]]], "", "2"), "program"),
    (gives("add bf16 x c1", "1 1; 1", "2"), "program"),
    (gives("add bf16 x c0; add bf16 x c1", "1 1; 1", "2"), "program"),
    (gives(";", "", "1"), "program"),
    (gives(";", ";;", "1"), "program"),
    *((gives(line, "", "1"), "word") for line in ("sqrt bf16 x", "cast fp64 x", "cast x x")),
    (gives([[[["cast"], "bf16", "x"]]], "", "1"), "word"),
    *((gives(programs, "", "1"), "list") for programs in ([], [[[]]], [[["cast"]]], [None], [["add"]], None)),
    (gives(",".join(["add bf16 x 1"] * 1001), "", "2"), "too-large"),
    (gives("", "1 " * 1001, "1"), "too-large"),
    (gives("", "", "1", powers="odd"), "keys"),
    (gives("", "", "1", dtype="fp32"), "word"),
    (gives("", "", "1", flush=0), "word"),
    (gives("divide bf16 x c0", "0", "inf"), "constant"),
    (gives(f"{INF}, divide bf16 x t0", HUGE, "0"), "constant"),
    (gives("", power(128), "1"), "constant"),
    (gives("", "", "1025/1024", "1025/1024"), "not-an-input"),
    ({**gives("", "", "1"), "format": 1}, "keys"),
]  # fmt: skip


@pytest.mark.parametrize("document", VALID)
def test_an_operation_gives_this_value_and_no_other(document):
    assert outcome(document) == "valid"
    assert outcome({**document, "proof": {**document["proof"], "value": "7"}}) == "value-is-off"


@pytest.mark.parametrize(("document", "expected"), INVALID)
def test_malformed(document, expected):
    assert outcome(document) == expected


@pytest.mark.parametrize(("key", "value", "expected"), [("rows", [], "list"), ("sigma", ["-1", "1"], "not-singular-values")])  # fmt: skip
def test_the_claim_needs_rows_and_singular_values(key, value, expected):
    document = gives("", "", "1")
    document["claim"][key] = value
    assert outcome(document) == expected


FLOAT32 = st.floats(width=32, allow_nan=False, allow_infinity=False)


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide"])
@given(FLOAT32, FLOAT32, st.sampled_from(["fp32", "fp16"]))
def test_operations_agree_with_numpy(name, u, v, dtype):
    assume(v or name != "divide")
    with np.errstate(all="ignore"):
        result = getattr(np, name)(np.float32(u), np.float32(v))
        result = float(result.astype(np.float16) if dtype == "fp16" else result)
    value = str(Fraction(result) if np.isfinite(result) else result)
    assert outcome(gives(f"{name} {dtype} c0 c1", f"{Fraction(u)} {Fraction(v)}", value)) == "valid"


@pytest.mark.parametrize(("operations", "work"), [(23, 5), (1, 3)])
def test_work_counts_a_quarter_of_the_operations(monkeypatch, operations, work):
    document = gives(",".join(["add bf16 x 1"] * operations), "", "2")
    monkeypatch.setattr("intervalns.checker.floats.MAX_WORK", work)
    assert outcome(document) == "valid"
    monkeypatch.setattr("intervalns.checker.floats.MAX_WORK", work - 1)
    assert outcome(document) == "too-much-work"


def test_the_statement_spells_out_each_program():
    document = gives(";add fp32 x c0, cast bf16 t0", ";1/2", "1.5", flush=True, steps=2)
    assert checker.statement(checker.verify(json.dumps(document))).split("\n  ") == [
        "valid REFUTATION, for diagonal matrices only, in bf16 with the program below",
        "it is FALSE that every bf16 sigma in [0, 9] is in [1/3, 1/3] after step 2",
        "because sigma = 1 gives 1.5 at step 2",
        "numbers below 2^-126 in size become 0",
        "rows, one a step, as constants c0, c1, ...; the rows cycle:",
        "  none",
        "each of which takes x to itself",
        "  0.5",
        "each of which takes x to the last of:",
        "  t0 = add(x, c0) in fp32",
        "  t1 = cast(t0) in bf16",
    ]


@pytest.mark.parametrize(("flush", "reached"), [(False, TINY), (True, "0")])
def test_a_proof_flushes_as_a_refutation_does(flush, reached):
    document = gives("", "", "", flush=flush, band=["0", "1"])
    document["claim"]["sigma"] = [TINY, TINY]
    hints = {"counts": [1], "loop": None, "reached": [reached, reached]}
    assert outcome({**document, "verdict": "proved", "proof": hints}) == "valid"


@pytest.mark.parametrize("kernel", ["fused", "fused-gpu", "unfused", "unfused-paren", "optax"])
def test_the_statement_names_a_kernel_that_the_program_spells_out(kernel):
    decision = certify(
        coeffs="1e38,1,1,1", steps=2, sigma_min=1, delta=0.5, dtype="bf16", kernel=kernel
    )
    stated = checker.statement(checker.verify(decision.certificate.text))
    assert f"in bf16 with the {kernel} kernel" in stated
    assert "gives inf at step 2" in stated

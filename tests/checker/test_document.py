import json
import pickle
import sys
from decimal import Decimal

import pytest
from documents import budgets, converges, link, outcome, proof, refutation, strays, witness
from support import ROOT

from intervalns import checker
from intervalns.checker import Rejected
from intervalns.checker.__main__ import main

VALID = proof("0 1", "0 1", "0 1", link("0 1"))
TEXT = json.dumps(VALID)


def claim(**changes):
    return {**VALID, "claim": {**VALID["claim"], **changes}}


def top(number):
    return claim(band=["0", number])


CASES = [
    *((top(n), "valid") for n in ("1", "1.0", "10e-1", "1e+0", "3/2", "1e9999", "9" * 20_000)),
    *((top(n), "number") for n in (1, 1.0, None, True, "", "1.", ".5", "+1", " 1", "1 ", "1_0")),
    *((top(n), "number") for n in ("1/0", "1/-1", "1E0", "inf", "NaN", "\N{FULLWIDTH DIGIT ONE}")),
    (top("1e10000"), "too-large"),
    (top("9" * 20_001), "too-large"),
    (top("-1/2"), "empty-interval"),
    (claim(band=["0"]), "list"),
    (claim(band="01"), "list"),
    (claim(band=["0", "1", "2"]), "too-large"),
    (claim(rows=[]), "list"),
    (claim(rows=[[]]), "list"),
    (claim(rows=[["0"] * 256]), "valid"),
    (claim(rows=[["0"] * 257]), "too-large"),
    (claim(rows=[["0"] * 129], powers="odd"), "too-large"),
    (claim(rows=[["1/" + d * 15_000 for d in "23"] + ["1e-9999"]]), "too-large"),
    (claim(rows=[[f"1/{Decimal(3**20_000)}", f"1/{Decimal(2**38_300)}"]]), "valid"),  # 70,000 bits
    (claim(rows=[[f"1/{Decimal(3**20_000)}", f"1/{Decimal(2**38_301)}"]]), "too-large"),
    (claim(kind="lemma"), "word"),
    (claim(powers="even"), "word"),
    (claim(extend="guess"), "word"),
    (claim(extend=None), "valid"),
    (claim(extend=None, steps=2), "step-without-row"),
    (claim(extend=None, forever=True), "step-without-row"),
    (claim(forever=0), "word"),
    *((claim(steps=n), "integer") for n in (0, 100_001, True, 1.0, "1")),
    (claim(note=""), "keys"),
    (claim(arithmetic=budgets("0")["arithmetic"]), "not-singular-values"),
    (claim(**budgets("0"), sigma=["-1", "1"]), "not-singular-values"),
    (strays("2", "0 1", "not-fixed", **budgets("0")), "keys"),
    (strays("2", "0 1", "not-fixed", extend=None), "step-without-row"),
    (claim(**budgets("-1")), "budgets"),
    (claim(**budgets("")), "list"),
    (claim(powers="odd", arithmetic={"kind": "other", "budgets": ["0"]}), "word"),
    (claim(powers="odd", arithmetic="real"), "word"),
    (claim(**budgets("0 0")), "budgets"),
    (claim(**budgets("0 0"), steps=2, forever=True), "budgets"),
    (proof("0 1", "0 1", "0 1", steps=1), "list"),
    (proof("0 1", "0 1", "0 1", link("0 1", squares=[])), "list"),
    (proof("0 1", "0 1", "0 1", link("0 1", squares=[["1"]] * 3)), "too-large"),
    (proof("0 1", "0 1", "0 1", link("0 1", squares=None)), "keys"),
    ({**VALID, "verdict": "undecided"}, "word"),
    ({**VALID, "verdict": "refuted"}, "keys"),
    ({**VALID, "format": 3}, "later-format"),
    ({**VALID, "format": True}, "no-format"),
    ({**VALID, "proof": []}, "keys"),
    ([], "no-format"),
    (TEXT.replace('"steps": 1', '"steps": 1, "steps": 1'), "repeated-key"),
    (TEXT.replace("proved", "prov\\u0065d"), "escape"),
    (json.dumps([""] * 700_000), "no-format"),
    (json.dumps([""] * 700_001), "too-large"),
    (json.dumps(["1e-8192"] * 2048), "no-format"),
    (json.dumps(["1e8192"] * 2048 + ["1e+1"]), "too-large"),
    (TEXT.ljust(16 * 2**20), "valid"),
    (TEXT.ljust(16 * 2**20 + 1), "too-large"),
]  # fmt: skip


@pytest.mark.parametrize(("document", "expected"), CASES, ids=range(len(CASES)))
def test_shape(document, expected):
    assert outcome(document) == expected


def test_every_truncation_and_deep_nesting_are_rejected():
    for text in [*(TEXT[:length] for length in range(len(TEXT))), "[" * 10**6, "9" * 10**4]:
        assert outcome(text) == "not-json"


ROWS = "rows, one a step, as coefficients of "
ALL = ROWS + "1, x, x^2, ...; the last repeats:"
FALSE_LIMIT = ["valid REFUTATION, in exact real arithmetic", "it is FALSE that every positive sigma in [0, 2] tends to 1"]  # fmt: skip
TRAP = {"sigma": "2", "links": [link("2 2")], "loop": 0}
BF16 = {"kind": "diagonal-float", "dtype": "bf16", "kernel": "fused"}
STATEMENTS = [
    (
        refutation(
            "2",
            "1 1",
            "0 1",
            {"sigma": "1", "steps": 1, "value": "2"},
            powers="odd",
            arithmetic=BF16,
        ),
        "valid REFUTATION, for diagonal matrices only, in bf16 with the fused kernel",
        "it is FALSE that every bf16 sigma in [1, 1] is in [0, 1] after step 1",
        "because sigma = 1 gives 2 at step 1",
        "rows, one a step, as constants c0, c1, ...; the last repeats:",
        "  2, 0, 0",
        "each of which takes x to the last of:",
        "  t0 = multiply(x, x) in bf16",
        "  t1 = addmm(c1, t0, c2, t0, t0) in bf16",
        "  t2 = addmm(c0, x, 1, t1, x) in bf16",
    ),
    (
        proof("1;1/2", "0 2", "0 1", link("0 2"), link("0 1"), extend=None, powers="odd"),
        "valid PROOF, in exact real arithmetic",
        "it is true that every sigma in [0, 2] is in [0, 1] after step 2",
        ROWS + "x, x^3, x^5, ...:",
        "  1",
        "  0.5",
    ),
    (
        refutation("0 2", "0 2", "0 1", witness("2", "4 5"), steps=3, forever=True, extend="cycle"),
        "valid REFUTATION, in exact real arithmetic",
        "it is FALSE that every sigma in [0, 2] is in [0, 1] after step 3 and all later",
        "because sigma = 2 gives a value in [4, 5] at step 1, and never comes back",
        ROWS + "1, x, x^2, ...; the rows cycle:",
        "  0, 2",
    ),
    (
        refutation(
            "1", "4 4", "2 6", witness("4", "1 1", 2, 9, "-1 -2"), steps=2, **budgets("1 2")
        ),
        "valid REFUTATION, for singular values, with each step within 1, 2 of exact in spectral norm",
        "it is FALSE that every sigma in [4, 4] is in [2, 6] after step 2",
        "because sigma = 4 with step errors -1, -2 gives a value in [1, 1] at step 2",
        ROWS + "x, x^3, x^5, ...; the last repeats:",
        "  1",
    ),
    (
        converges("1/2 1/2", "1 3", [link("1 2")], link("1/2 1/2"), 1),
        "valid PROOF, in exact real arithmetic",
        "it is true that every positive sigma in [1, 3] tends to 1",
        "order of convergence: 1",
        ALL,
        "  0.5, 0.5",
    ),
    (
        strays("2", "0 2", "not-fixed"),
        *FALSE_LIMIT,
        "because 1 is not a fixed point of a repeated row, so no input tends to 1",
        ALL,
        "  2",
    ),
    (
        strays("0 1", "0 2", "trapped", TRAP),
        *FALSE_LIMIT,
        "because sigma = 2 ends up in intervals that do not hold 1",
        ALL,
        "  0, 1",
    ),
]


@pytest.mark.parametrize("case", STATEMENTS)
def test_statement(case):
    assert checker.statement(checker.verify(json.dumps(case[0]))) == "\n  ".join(case[1:])


def test_main(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in" / "deep.json").mkdir(parents=True)

    def ran(*arguments):
        return main(list(arguments)), *capsys.readouterr()

    usage = 2, "", "usage: python3 -S -m intervalns.checker FILE_OR_FOLDER...\n"
    assert ran() == ran("-h") == ran("--help") == usage
    assert ran("in") == (2, "", "error: in: no .json certificate in this folder\n")
    assert ran("gone") == (2, "", "error: gone: No such file or directory\n")
    (tmp_path / "in" / "deep.json" / "b.json").write_text(TEXT, encoding="utf-8-sig")
    valid = f"'in/deep.json/b.json': {checker.statement(checker.verify(TEXT))}\n"
    assert ran("in") == (0, valid, "")
    (tmp_path / "in" / "a.json").write_bytes(b'["\xff"]')
    assert ran("in") == (
        1,
        f"'in/a.json': INVALID: {Rejected('no-format')} [no-format]\n{valid}",
        "",
    )
    (tmp_path / "large").write_text(TEXT.ljust(17 * 2**20))
    assert len(checker.read(tmp_path / "large")) == 16 * 2**20 + 1
    assert ran("large")[1].endswith("past the limit of 16 MiB, or of 700000 strings [too-large]\n")
    with monkeypatch.context() as patch:
        patch.setattr(sys.stdout, "flush", lambda: (tmp_path / "gone").stat())
        assert main(["in"]) == 2  # a report that cannot be written is no verdict
    capsys.readouterr()
    monkeypatch.setattr("intervalns.checker.__main__.verify", lambda text: 1 / 0)
    assert ran("in") == (70, "", "internal fault: ZeroDivisionError('division by zero')\n")


def test_the_format_pages_example():
    page = (ROOT / "docs" / "format.md").read_text(encoding="utf-8")
    assert outcome(page.split("```json")[1].split("```")[0]) == "valid"


@pytest.mark.parametrize(
    ("document", "ending"),
    [
        ("{", "(char 1))"),
        ({"format": 1}, "the keys format, verdict, claim, proof"),
        (claim(powers="even"), 'one of ["odd", "all"]'),
        (claim(rows=[]), "at least 1"),
        (claim(steps=0), "range 1 to 100000"),
        (claim(band=["0"] * 3), "2 items in a list"),
        (top("1e10000"), "4 in its exponent"),
        (claim(rows=[["1e9999"] * 2000]), "the sum of its exponents"),
        (claim(rows=[["1/" + d * 15_000 for d in "23"] + ["1e-9999"]]), "common denominator"),
        (top("-1"), "is empty"),
    ],
    ids=range(10),
)
def test_a_rejection_gives_its_details_and_pickles(document, ending):
    with pytest.raises(Rejected) as caught:
        checker.verify(document if isinstance(document, str) else json.dumps(document))
    assert str(pickle.loads(pickle.dumps(caught.value))).endswith(ending)


@pytest.mark.parametrize(("number", "shown"), [("1" * 40, "1" * 40), ("1e-9", "1e-9")])
def test_a_statement_gives_numbers_in_full(number, shown):
    document = refutation("0", "0 0", f"{number} {number}", witness("0", "0 0"))
    assert f"[{shown}, {shown}]" in checker.statement(checker.verify(json.dumps(document)))


def test_a_statement_of_convergence_lists_odd_rows_as_odd():
    document = strays("2 3", "0 1", "not-fixed", powers="odd")
    assert checker.statement(checker.verify(json.dumps(document))).endswith("\n    2, 3")


def test_refutations_of_convergence_that_fall_just_short():
    trap = {"sigma": "1", "links": [link("0 0")], "loop": None}
    assert outcome(strays("0", "0 1", "trapped", trap)) == "loop-not-closed"
    assert outcome(strays("0 2", "0 1", "escapes", witness("1", "2 9"))) == "valid"
    assert outcome(strays("0 2", "0 1", "escapes", witness("1", "1 9"))) == "not-escaped"


def test_a_witness_has_no_more_errors_than_steps():
    evidence = witness("1", "1 1", errors="0 0")
    assert outcome(refutation("1", "1 1", "2 3", evidence, **budgets("0"))) == "too-large"

"""CSV and TSV as spreadsheets save them, and pasted text."""

import json
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intervalns.model.exact import text as in_full
from intervalns.readers.rows import read_rows
from intervalns.readers.schedules import load_schedule

TWO = read_rows("3.5,-4.75,2.125;1.875,-1.25,0.375")


@pytest.mark.parametrize(
    "text",
    [
        "3.5,-4.75,2.125\n1.875,-1.25,0.375",
        b"\xef\xbb\xbfRun 7, final;;\r\na;b;c\r\n3,5;-4,75;2,125\r\n;;\r\n1,875;-1,25;0,375\r\n",
        b"Mod\xe8le\ra\tb\tc\r3.5\t-4.75\t2.125\r1.875\t-1.25\t0.375",
        'sep=,\n"3,5","-4,75","2,125"\n"1,875","-1,25","0,375"',
        ",a,b,c\n0,3.5,-4.75,2.125\n1,1.875,-1.25,0.375",
        "1,3.5,-4.75,2.125\n2,1.875,-1.25,0.375",
        "Step,first,second,third\n1,3.5,-4.75,2.125\n2,1.875,-1.25,0.375",
        "C,B,A,error,note\n2.125,-4.75,3.5,0.9,rough\n0.375,-1.25,1.875,0.1,fine",
        "step 1, 3.5, -4.75, 2.125\nstep 2, 1.875, -1.25, 0.375\n\nSource: our run",
        ",,,\n,x,x^3,x^5,\n,3.5,\N{MINUS SIGN}4.75,2.125E+00,\n,15/8,-5/4,3/8,",
        "step,1,2\na,3.5,1.875\nb,-4.75,-1.25\nc,2.125,0.375",
    ],
)
def test_sheets(read, text):
    assert read("table.csv", text).rows == TWO


@pytest.mark.parametrize(
    "text",
    [
        "(3.5, \N{MINUS SIGN}4.75, 2.125) (1.875, \N{EN DASH}1.25, 0.375)",
        "[\n  (3.5, -4.75, 2.125),  # rough\n  (1.875,\n   -1.25, 0.375),\n]",
        "[[ 3.5   -4.75   2.125]\n [ 1.875 -1.25   0.375]]",
        "3.5,-4.75,2.125;1.875,-1.25,0.375",
        "My schedule (v2)\n\n3.5  -4.75  2.125\n1.875  -1.25  0.375",
        "3,5 -4,75 2,125\n1,875 -1,25 0,375",
        "a\tb\tc\n3,5\t-4,75\t2,125\n1,875\t-1,25\t0,375",
        "3,5;-4,75;2,125\n1,875;-1,25;0,375",
        "Step 1: (3.5, -4.75, 2.125)\nStep 2: (15 / 8, - 1.25, 0.375)",
        "| k | a | b | c |\n|---|---|---|---|\n| 1 | 3.5 | -4.75 | 2.125 |\n"
        "| 2 | 1.875 | -1.25 | 0.375 |",
        "1 & $3.5$ & $-4.75$ & $2.125$ \\\\\n2 & $1.875$ & $-1.25$ & $0.375$ \\\\ \\hline",
        "    rows = [(3.5, -4.75, 2.125)] + [(1.875, -1.25, 0.375)] * 1",
        "tensor([[ 3.5000, -4.7500,  2.1250],\n        [ 1.8750, -1.2500,  0.3750]])",
    ],
)
def test_pasted_text(read, text):
    assert read("pasted.txt", text).rows == TWO


@pytest.mark.parametrize(
    "text", ["a = 3.5, b = -4.75, c = 2.125", "(a, b, c) = (3.5, -4.75, 2.125)"]
)
def test_a_triple_from_a_paper(read, text):
    assert read("pasted.txt", text).rows == TWO[:1]


def test_a_short_row_and_a_count_of_steps(read):
    table = read("table.csv", "steps,1\na,b,c\n2,-1.5,0.5\n1.5,-0.5,")
    assert (table.rows, table.steps) == (read_rows("2,-1.5,0.5;1.5,-0.5"), 1)


def test_labelled_lines_are_separate_schedules(read, refusal):
    text = "name,a,b,c\nrough,3.5,-4.75,2.125\nfine,1.875,-1.25,0.375"
    assert "fine (line 3)" in refusal("table.csv", text)
    assert read("table.csv:fine", text).rows == TWO[1:]


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("t.csv", "3.5x,-4.75,2.125\n1.875,-1.25,0.375", "line 1: a coefficient"),
        ("t.csv", "3.5,,2.125\n1.875,-1.25,0.375", "line 1: a coefficient"),
        ("t.csv", "3.5,-4.75,2.125\n#REF!,#REF!,#REF!", "line 2"),
        ("t.csv", b"3.5,\x964.75,2.125", "line 1: a coefficient"),
        ("t.csv", "a,b,c\n3,5,-4,75,2,125", "decimal commas"),
        ("t.csv", "3,5,-4,75,2,125\n1,875,-1,25,0,375", "decimal commas"),
        ("t.csv", "3.5;-4.75;2,125", "one decimal mark"),
        ("t.csv", "step,a,b\n2,3.5,-4.75\n1,1.5,-0.5", "first to last"),
        ("t.csv", "a,b,repeats\n3.5,-4.75,8\n1.5,-0.5,2", "one line for each step"),
        ("t.csv", "a,b\n3.5,-4.75\n\na,b\n1.5,-0.5", "line 4 is in the table"),
        ("t.csv", "a,b,a,b\n3.5,-4.75,1.5,-0.5", "repeats a column"),
        ("t.csv", "3.5,1.875\n-4.75,-1.25\n2.125,0.375", "across the columns"),
        ("t.csv", '3.5,"-4.75', "not valid CSV"),
        ("t.csv", "3.5\t-4.75".encode("utf-16"), "UTF-8"),
        ("t.csv", "a,b,c", "no table"),
        ("t.csv", "3.5,n/a,2.125", "'n/a'"),
        ("t.csv", "3.5,-4.75,TBD", "'TBD'"),
        ("t.csv", "about 3.5,-4.75,2.125", "'about 3.5'"),
        ("t.txt", "(3.5, -4.75, 2.125)\n...", "line 2"),
        ("t.txt", "[(2, -1.5), (3, -2.5)]\n[(1.5, -0.5)]", "line 2 starts a second table"),
        ("t.txt", "(3.5, -4.75, 2.125) x 8\n(2, -1.5, 0.5) x 2", "line 1"),
        ("t.txt", "(3.5, -4.75, 2.125)\n(2, -1.5, 0.5) twice", "line 2"),
        ("t.txt", "(3.5, -4.75, 2.125)\n...\n(2, -1.5, 0.5)", "line 2"),
        ("t.txt", "3.5 -4.75 2.125 1.875 -1.25 0.375", "several triples"),
        ("t.txt", "3.5\n-4.75\n2.125", "line 1"),
    ],
)
def test_refusals(refusal, path, text, cause):
    assert cause in refusal(path, text)


SIZES = st.integers(1, 10**25).map(lambda n: 1 + Fraction(n, 10**24))
TABLES = st.lists(st.tuples(SIZES, SIZES.map(Fraction.__neg__), SIZES), min_size=1, max_size=4)


@settings(max_examples=30)
@given(TABLES)
def test_every_kind_of_file_gives_back_the_digits(read, rows):
    cells = [[in_full(c) for c in row] for row in rows]
    bare = json.dumps(cells).replace('"', "")
    files = {
        "t.py": f"COEFFICIENTS = {bare}",
        "t.json": json.dumps({"rows": cells}),
        "t.yaml": f"coefficients: {bare}",
        "t.toml": f"coefficients = {bare}",
        "t.txt": bare,
        "t.csv": "\n".join(";".join(row).replace(".", ",") for row in cells),
        "t.tsv": "\n".join("\t".join(row) for row in cells),
    }
    for path, text in files.items():
        assert read(path, text).rows == tuple(rows), path


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2\n3.4445,-4.775,2.0315\n2,-1.5,0.5\n",
        ",0,1,2\n0,3.4445,-4.775,2.0315\n1,2,-1.5,0.5\n",
        "Unnamed: 0,0,1,2\n0,3.4445,-4.775,2.0315\n1,2,-1.5,0.5\n",
        "step;1;3;5\n1;3,4445;-4,775;2,0315\n2;2;-1,5;0,5\n",
        "0.0,1.0,2.0e+00\n3.4445,-4.775,2.0315\n2,-1.5,0.5\n",
        "1,2,3\n3.4445,-4.775,2.0315\n2,-1.5,0.5\n",
        '# tuned "on 1;2\n3.4445,-4.775,2.0315\n# 4.1,-6.9,2.9\n2,-1.5,0.5\n#9,-9,9\n',
        "# c,b,a\n2.0315,-4.775,3.4445\n0.5,-1.5,2\n",
        "#,a,b,c\n1,3.4445,-4.775,2.0315\n2,2,-1.5,0.5\n",
    ],
)
def test_numbered_headers_and_comments(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert load_schedule(tmp_path / "t.csv") == load_schedule(
        coeffs="3.4445,-4.775,2.0315;2,-1.5,0.5"
    )

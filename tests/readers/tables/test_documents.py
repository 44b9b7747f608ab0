"""JSON, YAML and TOML, and certificates as schedules."""

import json

import pytest

import intervalns
from intervalns.readers.rows import read_rows

LONG = "3.44450000000000000000000000001"
ROW = read_rows(f"{LONG},-4.775,1e-3")
TWO = read_rows("2,-1.5,0.5;1.5,-0.5")


@pytest.mark.parametrize(
    ("path", "text", "line", "steps_line"),
    [
        (
            "c.json",
            '{"betas": [0.9, 0.95], "note": "\\"ns\\": 1",\n "old": {"ns": 1},\n "muon": {\n'
            '"ns": [<A>, -4.775, 1e-3],\n "ns_steps": 3}}',
            4,
            5,
        ),
        ("c.yaml", "steps: 9000\nmuon:\n  ns:\n  - <A>\n  - -4.775\n  - 1e-3\n  ns_steps: 3", 3, 7),
        ("c.yml", "base: &b\n  ns_steps: 3\nmuon:\n  <<: *b\n  ns: [<A>, '-4.775', 1/1000]", 5, 2),
        ("c.toml", "# ns = 1\n[muon]\nlr = inf\nns = [<A>, -4.7_75, 1e-3]\nns_steps = 3", 4, 5),
    ],
)
def test_digits_steps_and_lines(read, path, text, line, steps_line):
    table = read(path, text.replace("<A>", LONG))
    assert (table.rows, table.steps, table.name) == (ROW, 3, f"{path}:muon.ns")
    assert table.origin == f"{path}, line {line}; line {steps_line} gives 3 steps"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("c.json", "[[2, -1.5, 0.5], [1.5, -0.5]]"),
        ("c.json", b'\xef\xbb\xbf{"rows": [["2", "-3/2", "0.5"], ["1.5", "-0.5"]]}\r\n'),
        ("c.json", '[{"step": 1, "c": 0.5, "b": -1.5, "a": 2}, {"a": 1.5, "b": -0.5}]'),
        ("c.json", '{"groups": [{"lr": 1}, {"coeffs": [[2, -1.5, 0.5], [1.5, -0.5]]}]}'),
        ("c.yaml", "- !!python/tuple [2, -1.5, .5]\n- [1.5, -0.5]"),
        ("c.yaml", "ns_coeffs: ((2, -1.5, 0.5), (1.5, -0.5))"),
        ("c.yaml", "ns_coeffs: 2,-1.5,0.5;1.5,-0.5"),
        ("c.yaml", "lr: 1\n---\nns: &t [[2, -1.5, 0.5], [1.5, -0.5]]\nagain: *t"),
        ("c.toml", "[[step]]\na = 2\nb = -1.5\nc = 0.5\n[[step]]\na = 1.5\nb = -0.5"),
    ],
)
def test_tables(read, path, text):
    assert read(path, text).rows == TWO


def test_the_output_of_design(read):
    document = {"sigma": ["1.5", "2"], "delta": ["0.1", "0.2"], "rows": [["2", "-1"]], "steps": 200}
    table = read("design.json", json.dumps(document))
    assert (table.rows, table.steps) == (((2, -1),), 200)


def test_each_table_keeps_its_own_steps(read):
    text = "x: {ns: &r [2, -1.5, 0.5], steps: 3}\ny: {ns: *r, steps: 4}\nz: {ns: [1.5, -0.5]}"
    assert [read(f"c.yaml:{name}", text).steps for name in "xyz"] == [3, 4, None]


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("c.json", '{"rows": [2, -1.5], "rows": [3, -1.5]}', "'rows' is repeated"),
        ("c.json", '{"rows": [2, NaN]}', "not finite"),
        ("c.json", '{"rows": [2, 1e999999999]}', "too many digits"),
        ("c.json", '{"rows": [2, true]}', "not bool"),
        ("c.json", '{"rows": [[2, -1.5], 3]}', "no row"),
        ("c.json", '{"rows": [2, -1.5], "steps": 2.5}', "steps must be a whole number"),
        ("c.json", '{"rows": [2, -1.5]', "not valid JSON"),
        ("c.json", '{"x": [2, -1.5], "y": [3, -1.5]}', "y (line 1)"),
        ("c.json", '{"x": [2, -1.5], "y": [3.5, "${b}", 0.5], "coeffs": "${y}"}', "several"),
        ("c.yaml", "ns: [2, -1.5]\nns: [3, -1.5]", "line 2 repeats the key 'ns'"),
        ("c.yaml", "coeffs: [2, '${b}']", "'${b}'"),
        ("c.yaml", "coeffs: [010, -1.5]", "octal"),
        ("c.yaml", "coeffs: !!python/object/apply:tuning.fit [2, -1.5]", "runs code"),
        ("c.yaml", "coeffs: &c [*c]", "no anchor"),
        ("c.yaml", "coeffs: [2, -1.5", "not valid YAML"),
        ("c.yaml", "- {a: 2, b: -1.5, repeat: 8}", "write out every step"),
        ("c.yaml", "", "no table"),
        ("c.toml", "ns = [2, -1.5]\nns = [3, -1.5]", "not valid TOML"),
        ("c.toml", "coeffs = [2, 1979-05-27]", "has a date"),
    ],
)
def test_refusals(refusal, path, text, cause):
    assert cause in refusal(path, text)


def certificate(**options):
    return intervalns.certify(sigma_min="0.5", band=(-9, 9), **options).certificate.text


@pytest.mark.parametrize(
    ("options", "order"),
    [
        ({}, [0, 1]),
        ({"steps": 1}, [0]),
        ({"steps": 3, "extend": "cycle"}, [0, 1, 0]),
        ({"steps": 3, "extend": "repeat-last"}, [0, 1, 1]),
    ],
)
def test_a_certificate_gives_its_rows_and_steps(read, options, order):
    table = read("proof.json", certificate(coeffs=TWO, **options))
    assert (table.rows, table.steps) == (tuple(TWO[i] for i in order), len(order))


def test_a_certificate_that_says_more_than_a_table_can_is_refused(refusal):
    assert "`poly`" in refusal("proof.json", certificate(poly="0,1.5,-0.5"))
    endless = certificate(coeffs=TWO, steps=3, extend="cycle").replace("false", "true")
    assert "`extend='cycle'`" in refusal("proof.json", endless)
    assert "malformed" in refusal("proof.json", '{"format": 1, "claim": {}, "proof": {}}')

"""The library as a guest in someone else's process, and the rules on who imports whom."""

import ast
import multiprocessing
import pickle
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import flint
import mpmath
import pytest
from support import ROOT

import intervalns
from intervalns import cli

CALLS = [
    ("certify", {"sigma_min": "0.002", "delta": "0.32"}),
    (
        "certify",
        {"sigma_min": "0.002", "delta": "0.3181685378228152877593961728553848", "steps": 40},
    ),
    ("certify", {"sigma_min": "0.002", "delta": "0.32", "dtype": "bf16"}),
    ("bound", {"schedule": "you-6", "digits": 200}),
    ("solve", {"question": "sigma-min", "delta": "0.32"}),
    ("converge", {"schedule": "simple-quintic"}),
    ("audit", {"schedule": "cans-nemo"}),
    ("design", {"sigma_min": "0.01", "steps": 3, "ideal": True}),
]


@pytest.mark.parametrize("processes", [False, True])
@pytest.mark.slow
def test_parallel_calls_agree_with_serial_ones(monkeypatch, processes):
    monkeypatch.setattr(flint.ctx, "prec", 11)
    monkeypatch.setattr(mpmath.mp, "prec", 13)
    serial = [getattr(intervalns, name)(**options) for name, options in CALLS]
    assert pickle.loads(pickle.dumps(serial)) == serial
    spawn, interval = multiprocessing.get_context("spawn"), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ProcessPoolExecutor(2, spawn) if processes else ThreadPoolExecutor(6) as pool:
            jobs = [
                pool.submit(getattr(intervalns, name), **options) for name, options in CALLS * 3
            ]
            assert [job.result() for job in jobs] == serial * 3
    finally:
        sys.setswitchinterval(interval)
    assert (flint.ctx.prec, mpmath.mp.prec) == (11, 13)


def test_every_command_is_a_function():
    for name in (*cli.COMMANDS, *intervalns.__all__):
        assert callable(getattr(intervalns, name))


@pytest.mark.parametrize(
    ("arguments", "allowed"),
    [
        (["--help"], {"click"}),
        (["check", str(ROOT / "certificates")], {"click"}),
        (["certify", "--sigma-min", "0.002", "--delta", "0.32"], {"click", "flint"}),
        (["audit"], {"click", "flint", "numpy"}),
    ],
)
def test_a_command_loads_only_what_it_needs(tmp_path, arguments, allowed):
    script = (
        "import sys; before = set(sys.modules); from intervalns.cli import run\n"
        f"assert run({arguments!r}) == 0\n"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before}, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    loaded = set(done.stderr.splitlines()[-1].split()) - sys.stdlib_module_names
    assert {name for name in loaded if "cython" not in name} == {"intervalns", *allowed}


def test_a_result_is_true_only_if_it_succeeded(tmp_path):
    proved, refuted = (intervalns.certify(sigma_min="0.002", delta=d) for d in ("0.32", "0.01"))
    tie = {"schedule": "cubic", "sigma_min": "0.5", "delta": "1e-400", "steps": 12}
    undecided = intervalns.certify(**tie, max_digits=16)
    assert (refuted.verdict, undecided.verdict) == ("refuted", "undecided")
    both, picture = [proved.certificate, refuted.certificate], tmp_path / "a.svg"
    successes = [
        proved,
        intervalns.converge("cubic"),
        intervalns.solve("steps", delta="0.32"),
        intervalns.check(both),
        intervalns.audit("muon"),
        intervalns.compare(["muon"]),
        intervalns.plot("muon", delta="0.6", output=picture),
        intervalns.matrix([[1.0, 0.0], [0.0, 0.5]]),
        intervalns.bound(),
        intervalns.design(steps=2, ideal=True),
    ]
    failures = [
        refuted,
        undecided,
        intervalns.converge("muon"),
        intervalns.solve("steps", delta="0.3"),
        intervalns.check(both, expect="proved"),
        intervalns.check(both, "you-5")[0],
        intervalns.audit("aol-v1"),
        intervalns.compare(["muon"], coeffs="9,9,9"),
        intervalns.plot("muon", delta="0.3", output=picture),
        intervalns.matrix([[1.0, 0.0], [0.0, 0.5]], coeffs="9,9,9"),
    ]
    assert all(successes)
    assert not any(failures)
    exported = {getattr(intervalns, name) for name in intervalns.__all__}
    assert all(exported.intersection(type(each).__mro__) for each in successes + failures)


def test_every_exception_has_one_base(tmp_path):
    exported = [getattr(intervalns, name) for name in intervalns.__all__]
    exceptions = [e for e in exported if isinstance(e, type) and issubclass(e, Exception)]
    assert len(exceptions) >= 6
    assert all(issubclass(each, intervalns.IntervalnsError) for each in exceptions)
    (tmp_path / "a.json").write_text("[]")
    with pytest.raises(intervalns.InvalidCertificate) as caught:
        intervalns.export(tmp_path / "a.json")
    assert pickle.loads(pickle.dumps(caught.value)).code == "no-format"


@pytest.mark.parametrize("value", ["false", "", "0", 2, [False]])
@pytest.mark.parametrize(
    ("name", "keyword", "others"),
    [
        ("certify", "forever", {"sigma_min": 0.5, "delta": 1}),
        ("solve", "forever", {"question": "steps", "delta": 1}),
        ("design", "constant", {}),
        ("design", "ideal", {}),
        ("matrix", "stack", {"source": [[1.0]]}),
        ("matrix_iterate", "normalize", {"x": [[1.0]]}),
    ],
)
def test_a_switch_is_true_or_false(name, keyword, others, value):
    with pytest.raises(intervalns.InputError, match=f"`{keyword}` must be True or False"):
        getattr(intervalns, name)(**others, **{keyword: value})


def test_library_messages_name_keywords_and_the_command_line_flags(run):
    with pytest.raises(intervalns.InputError, match="add `extend='repeat-last'` or"):
        intervalns.bound("you-5", steps=6)
    assert "add --extend repeat-last or" in run("bound", "--schedule", "you-5", "--steps", 6).err
    flag = re.compile(r"(?<![\w-])--[a-z]")
    for path in (ROOT / "intervalns").rglob("*.py"):
        if not {"cli", "checker"} & set(path.parts):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Raise):
                    assert not flag.search(ast.unparse(node)), (path, node.lineno)

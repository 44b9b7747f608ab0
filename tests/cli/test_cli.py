import os
import signal
import subprocess
import sys

import click
import pytest
from support import ROOT

from intervalns import cli
from intervalns.cli import output
from intervalns.model.messages import silent

CLAIM = ["certify", "--sigma-min", "0.002", "--delta", "0.32"]
PROGRAM = [sys.executable, "-m", "intervalns"]
posix = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and devices")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("certify --delta 0.3", "--sigma-min"),
        ("certify --sigma-min 0.1", "--delta"),
        ("certify --sigma-min 0.1 --delta 0.3 --band 0 1", "either"),
        ("certify --sigma-min 0.1 --delta -1", "negative"),
        ("certify --sigma-min 0.1 --band 2 1", "lower end"),
        ("certify --sigma-min 2 --delta 1", "above --sigma-max"),
        ("certify --sigma-min 1e-999999999 --delta 1", "4000 digits"),
        ("certify --sigma-min nan --delta 1", "finite number"),
        ("certify --sigma-min 0 --delta 1 --steps 0", "from 1 to 100000"),
        ("certify --sigma-min 0 --delta 1 --steps 2.5", "whole number"),
        ("certify --sigma-min 0 --delta 1 --max-digits 1e9", "max-digits"),
        ("certify --sigma-min 0 --delta 1 --schedule you5", "Did you mean you-5"),
        ("certify --sigma-min 0 --delta 1 --schedule you-5 --steps 6", "--extend"),
        ("certify --sigma-min 0 --delta 1 --schedule you-5 --forever", "--extend"),
        ("certify --sigma-min 0 --delta 1 --schedule muon --coeffs 1", "only one"),
        ("certify --sigma-min 0 --delta 1 --coeffs 1,,2", "coefficient"),
        ("certify --sigma-min 0 --delta 1 --coeffs " + ",".join("1" * 129), "degree 255"),
        ("certify --sigma-min 0 --delta 1 --safety 0", "positive"),
        ("certify --sigma-min 0 --delta 1 --kernel fused", "--dtype"),
        ("certify --sigma-min 0 --delta 1 --dtype bf16 --step-error 0", "only one"),
        ("certify --sigma-min 0 --delta 1 --step-error 0,0", "2 values"),
        ("certify --sigma-min 0 --delta 1 --step-error -1", "negative"),
        ("certify --sigma-min 0 --delta 1 --step-error 0 --poly 1,1", "odd rows"),
        ("certify --sigma-min 0 --delta 1 -o - --json", "stdout"),
        ("certify --sigma-min 0 --delta 1 -o .", "cannot write"),
        ("check", "PATHS"),
        ("check .", "no .json certificate"),
        ("check gone.json", "No such file"),
        ("bound --digits 0", "digits"),
        ("bound -o -", "folder"),
        ("audit --poly 1,2", "odd rows"),
        ("audit --kernel mine", "kernel"),
        ("converge --schedule you-5", "--extend"),
        ("converge --sigma-min -1", "positive"),
        ("plot -o a.gif", ".png"),
        ("plot -o a.png --sigma-min 0", "log axis"),
        ("prove", "No such command"),
    ],
)
def test_bad_input_names_its_cause(run, tmp_path, arguments, cause):
    result = run(*arguments.split())
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
    assert not list(tmp_path.iterdir())


def test_certificate_on_stdout(run, tmp_path):
    result = run(*CLAIM, "-o", "-")
    assert (result.json["verdict"], result.err[:6]) == ("proved", "PROVED")
    assert not list(tmp_path.iterdir())


def test_stale_certificates_and_refutations_can_fail_a_build(run, tmp_path):
    table = tmp_path / "train.py"
    table.write_text("a, b, c = 3.4445, -4.7750, 2.0315\n")
    assert run(*CLAIM, "--schedule", table, "-o", table).status == 2
    run(*CLAIM, "--schedule", table, "-o", "c.json")
    for same in (table, "muon"):
        assert run("check", "c.json", "--schedule", same, "--expect", "proved").status == 0
    assert run("check", "c.json", "--poly", "0,3.4445,0,-4.775,0,2.0315", "--steps", 5).status == 0
    assert run("check", "c.json", "--expect", "refuted").status == 1
    assert "about 5 steps" in run("check", "c.json", "--schedule", table, "--steps", 6).out
    table.write_text("a, b, c = 3.4445, -4.7750, 2.0316\n")
    stale = run("check", "c.json", "--schedule", table)
    assert stale.status == 1
    assert "STALE: the coefficient of x^5 in step 1 is 2.0315 here, and 2.0316" in stale.out


def test_a_claim_for_ever_is_stale_if_later_rows_differ(run):
    run(*CLAIM, "--forever", "-o", "c.json")
    later = ["--schedule", "deepseek-v4", "--steps", 5, "--extend", "repeat-last"]
    assert "in step 9" in run("check", "c.json", *later).out


def test_an_internal_fault_is_never_a_verdict(run, monkeypatch, tmp_path):
    monkeypatch.setattr(
        "intervalns.search.reals.chain.link", lambda *_: {"cuts": [], "image": ["1", "1"]}
    )
    result = run(*CLAIM)
    assert (result.status, result.out) == (70, "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_leaves_the_old_file_whole(run, monkeypatch, tmp_path, fault, status):
    def fail(_):
        raise fault

    old = (ROOT / "certificates/muon-forever.json").read_text()
    (tmp_path / "c.json").write_text(old)
    monkeypatch.setattr(os, "fsync", fail)
    assert run(*CLAIM, "-o", "c.json").status == status
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("c.json", old)]


@posix
@pytest.mark.parametrize("delta", ["0.32", "0.3"])
@pytest.mark.parametrize("closed", ["stdout", "both"])
def test_a_closed_pipe_or_full_disk_is_never_a_verdict(tmp_path, delta, closed):
    read, write = os.pipe()
    os.close(read)
    with open(write, "wb") as pipe, open("/dev/full", "wb") as full:
        for sink, status in ((pipe, 141), (full, 2)):
            errors = sink if closed == "both" else subprocess.PIPE
            done = subprocess.run(
                [*PROGRAM, *CLAIM[:-1], delta], cwd=tmp_path, stdout=sink, stderr=errors
            )
            assert done.returncode == status
            assert b"Traceback" not in (done.stderr or b"")
    assert len(list((tmp_path / "certificates").iterdir())) == 1


@posix
def test_progress_shows_on_a_terminal_and_ctrl_c_stops_the_work(tmp_path):
    ours, theirs = os.openpty()
    os.mkfifo(tmp_path / "never.json")
    with subprocess.Popen(
        [*PROGRAM, "check", "never.json"], cwd=tmp_path, stderr=theirs
    ) as process:
        shown = os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert b"certificate 1 of 1" in shown
    assert b"interrupted" in os.read(ours, 1000)
    os.close(ours), os.close(theirs)


def test_progress_stays_out_of_a_log(capsys):
    with output.progress() as report:
        assert report is silent


def test_ctrl_c_at_start_up_gives_no_traceback():
    script = (
        "import sys\n"
        "class Interrupts:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name == 'click': raise KeyboardInterrupt\n"
        "sys.meta_path.insert(0, Interrupts())\n"
        "from intervalns.__main__ import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=ROOT, text=True)
    assert (done.returncode, done.stderr) == (130, "interrupted\n")


def test_output_on_an_ascii_console_with_a_hostile_file_name(tmp_path):
    name = "\N{GREEK SMALL LETTER SIGMA} $(x)\x1b[2J.txt"
    (tmp_path / name).write_text("3.4445, -4.775, 2.0315\n")
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(
        [*PROGRAM, *CLAIM, "--schedule", name], cwd=tmp_path, env=environment, capture_output=True
    )
    assert done.returncode == 0
    assert b"\x1b" not in done.stdout
    (written,) = (tmp_path / "certificates").iterdir()
    assert written.name.replace("_", "").replace("-", "").replace(".", "").isalnum()


def test_the_launcher_runs_from_a_clone(tmp_path):
    done = subprocess.run([sys.executable, ROOT / "cli.py", "-h"], capture_output=True, text=True)
    assert all(f"  {command} " in done.stdout for command in cli.COMMANDS)
    bare = subprocess.run([sys.executable, "-S", ROOT / "cli.py"], capture_output=True, text=True)
    assert (bare.returncode, "pip install ." in bare.stderr) == (2, True)


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_no_repeated_option_is_dropped(run, name):
    single = [
        option
        for option in cli.group.get_command(None, name).params
        if isinstance(option, click.Option) and not (option.multiple or option.is_flag)
    ]
    assert single
    for option in single:
        result = run(name, *[option.opts[0], *"1" * option.nargs] * 2)
        assert result.status == 2
        assert f"{option.opts[-1]} is given more than once" in result.err


@pytest.mark.parametrize("kernel", ["fused", "unfused"])
def test_a_float_certificate_is_stale_if_a_zero_adds_operations(run, kernel):
    run(*CLAIM[:-1], "0.4", "--dtype", "bf16", "--kernel", kernel, "-o", "c.json")
    assert run("check", "c.json", "--coeffs", "3.4445,-4.775,2.0315").status == 0
    stale = run("check", "c.json", "--coeffs", "3.4445,-4.775,2.0315,0", "--json")
    assert (stale.status, stale.json[0]["code"]) == (1, "stale")
    run(
        *CLAIM[:-1],
        "1",
        "--dtype",
        "bf16",
        "--kernel",
        kernel,
        "--coeffs",
        "1.5,-0.5",
        "-o",
        "c.json",
    )
    assert run("check", "c.json", "--coeffs", "1.5,-0.5,0").status == 0  # the same operations


def test_a_kernels_file_is_not_overwritten(run, tmp_path):
    source = (ROOT / "examples" / "train.py").read_text()
    (tmp_path / "train.py").write_text(source)
    assert run(*CLAIM, "--dtype", "bf16", "--kernel", "train.py", "-o", "train.py").status == 2
    assert (tmp_path / "train.py").read_text() == source

"""Each kind of sound and of faulty iteration, read from a file and audited end to end."""

import pytest

from intervalns import load_schedule
from intervalns.readers.rows import read_rows

SOUND = """import torch

def whiten(grad, count=5):
    p, q, r = 3.4445, -4.7750, 2.0315
    m = grad.bfloat16()
    m = m / (m.norm() + 1e-7)
    for _ in range(count):
        s = m @ m.mT
        m = p * m + (q * s + r * s @ s) @ m
    return m
"""
CAST, NORM = "m = grad.bfloat16()", "m = m / (m.norm() + 1e-7)"
LOOP, STEP = "for _ in range(count):", "m = p * m + (q * s + r * s @ s) @ m"
FUSED = "m = torch.addmm(m, torch.addmm(s, s, s, beta=q, alpha=r), m, beta=p)"
TIGHT = """[(8.21562, -23.62802, 17.07417), (4.07514, -3.04148, 0.57252),
    (3.98015, -3.06784, 0.60595), (3.27795, -2.49238, 0.519), (2.34326, -1.75909, 0.45628)]"""
RAW = """[(8.28721201814563, -23.595886519098837, 17.300387312530933),
    (4.107059111542203, -2.9478499167379106, 0.5448431082926601),
    (3.9486908534822946, -2.908902115962949, 0.5518191394370137),
    (3.3184196573706015, -2.488488024314874, 0.51004894012372),
    (2.300652019954817, -1.6689039845747493, 0.4188073119525673)]"""
HEADROOM = {NORM: "m = m / (1.02 * m.norm() + 1e-6)"}
GRAM = """import torch

def whiten(grad):
    m = (grad.float() / (grad.float().norm() + 1e-7)).to({dtype})
    unit = torch.eye(len(m), dtype=m.dtype)
    s, left = m @ m.mT, unit
    for k, (p, q, r) in enumerate({table}):
        if k in {restarts}:
            m = left @ m
            s, left = m @ m.mT, unit
        z = torch.addmm(s, s, s, beta=q, alpha=r)
        left, half = torch.addmm(left, left, z, beta=p), torch.addmm(s, s, z, beta=p)
        s = torch.addmm(half, z, half, beta=p)
    return left @ m
"""


def edited(changes):
    text = SOUND
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture
def audit(run, tmp_path):
    def audited(text, *options):
        (tmp_path / "train.py").write_text(text)
        return run("audit", "train.py", "--json", *options)

    return audited


def rows(outcome):
    schedule = outcome.json["schedule"]
    return load_schedule(coeffs=schedule["rows"], steps=schedule["steps"])


@pytest.mark.parametrize(
    ("text", "known", "steps"),
    [
        (SOUND, "muon", 5),
        (edited({"-4.7750": "4.7750", "q * s + r * s @ s": "r * s @ s - q * s"}), "muon", 5),
        (SOUND + "def update(p, depth=3):\n    p.sub_(whiten(p.grad, depth))", "muon", 3),
        (
            edited(
                {
                    CAST: "m = grad.float()",
                    NORM: f"{NORM}; m = m / ((m @ m.mT).norm().sqrt() + 1e-7)",
                }
            ),
            "muon",
            5,
        ),
        (
            edited({CAST: "m = grad", "=5": "=20", STEP: "m = (3 * m - s @ m) / 2"}),
            "cubic",
            20,
        ),
        (
            edited(
                {
                    "=5": "=8",
                    STEP: f"{FUSED}\n    for p, q, r in [(2, -1.5, 0.5)] * 2:\n"
                    f"        s = m @ m.mT\n        {FUSED}",
                }
            ),
            "deepseek-v4",
            10,
        ),
        (
            GRAM.format(dtype="torch.half", table="[(3.4445, -4.775, 2.0315)] * 5", restarts=[2]),
            "muon",
            5,
        ),
    ],
    ids=["usual", "sign in the loop", "caller", "schatten", "no table", "two loops", "gram"],
)
@pytest.mark.slow
def test_sound_code_passes_with_the_rows_that_it_applies(audit, text, known, steps):
    outcome = audit(text)
    assert (outcome.status, outcome.json["scope"]) == (0, "iteration")
    expected = load_schedule(known, steps=steps)
    assert rows(outcome).steps == steps
    assert all(rows(outcome).row(k) == expected.row(k) for k in range(steps))


def test_a_safety_factor_in_the_loop_is_part_of_the_rows(audit):
    loop = f"for p, q, r in {RAW}:\n        m = m / 1.01"
    outcome = audit(edited({CAST: "m = grad.float()", LOOP: loop, **HEADROOM}))
    assert outcome.status == 0
    assert rows(outcome).rows == load_schedule(coeffs=eval(RAW), safety="1.01").rows


def test_overwriting_the_argument_is_a_warning(audit):
    outcome = audit(edited({NORM: "m /= m.norm() + 1e-7"}))
    warnings = [each["line"] for each in outcome.json["findings"] if each["severity"] == "warning"]
    assert (outcome.status, warnings) == (0, [6])


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (edited({NORM: "pass"}), "normalisation"),
        (edited({"m.norm()": "m.norm(dim=-1, keepdim=True)"}), "normalisation"),
        (edited({"s @ s": "s * s"}), "not-an-iteration"),
        (edited({"m + (": "m - ("}), "diverges"),
        (edited({CAST: "m = grad.half()"}), "not-finite"),
        (edited({" + 1e-7": ""}), "not-finite"),
        (edited({LOOP: f"for p, q, r in {TIGHT}:"}), "bf16"),
        (
            edited(
                {
                    LOOP: f"for p, q, r in {RAW}:\n"
                    "        p, q, r = p / 1.001, q / 1.001**3, r / 1.001**5",
                    STEP: FUSED,
                    **HEADROOM,
                }
            ),
            "dense",
        ),
        (GRAM.format(dtype="torch.bfloat16", table=TIGHT, restarts=[]), "dense"),
    ],
    ids=[
        "no normalisation",
        "rows normalised",
        "entrywise",
        "sign",
        "fp16 before the norm",
        "no eps",
        "tight table, unfused",
        "thin margin",
        "gram without a restart",
    ],
)
@pytest.mark.slow
def test_faulty_code_fails(audit, text, fault):
    outcome = audit(text)
    errors = [each["code"] for each in outcome.json["findings"] if each["severity"] == "error"]
    assert (outcome.status, outcome.json["scope"]) == (1, "iteration")
    assert fault in errors


def test_a_count_from_run_time_is_undecided_until_it_is_given(audit):
    text = edited({CAST: f"{CAST}; count = int(input())"})
    outcome = audit(text)
    assert outcome.status == 3
    assert outcome.json["reason"].startswith("line 5 ")
    assert rows(audit(text, "--steps", 4)).steps == 4


def test_another_file_s_kernel_is_undecided_and_shows_the_table(audit):
    text = edited({"m @ m.mT": "syrk(m)", "import torch": "from kernels import syrk"})
    outcome = audit(text)
    assert outcome.status == 3
    assert outcome.json["reason"].startswith("line 8 calls kernels.syrk")
    assert read_rows(outcome.json["table"]) == load_schedule("muon").rows

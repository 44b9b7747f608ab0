"""Past a limit, the command refuses by name, within a cap on its memory and its processor time."""

import json
import subprocess
import sys

import pytest
from documents import link, proof, refutation, witness

from intervalns.commands.certify import certify
from intervalns.search.reals.chain import Chain

CERTIFY = "certify --sigma-min 0.1 --delta 0.5 "
ROW = "3.4445, -4.775, 2.0315"


def certificate(*links, rows="0 1"):
    return json.dumps(proof(rows, "0 1", "0 1", *links))


CASES = {
    "steps": (CERTIFY + "--steps 1e4000", "", 2, "from 1 to 100000"),
    "exponent": (CERTIFY + "--safety 1e999999999", "", 2, "4000 digits"),
    "safety": (CERTIFY + "--safety 1e3999 --coeffs " + ",".join("1" * 128), "", 2, "4000 digits"),
    "rows": (CERTIFY + "--coeffs " + ";".join("1" * 20_001), "", 2, "20000 rows"),
    "digits": ("bound --digits 1e9", "", 2, "from 1 to 2000"),
    "power": (CERTIFY + "--schedule f.py", "ROWS = [(10**10**10, -1.5, 0.5)]", 2, "line 1"),
    "repeat": (CERTIFY + "--schedule f.py", f"ROWS = [({ROW})] * 10**12", 2, "line 1"),
    "brackets": (CERTIFY + "--schedule f.json", "[" * 10**6, 2, "nested"),
    "endless table": (CERTIFY + "--schedule /dev/zero", "", 2, "limit"),
    "endless certificate": ("check /dev/zero", "", 1, "16 MiB"),
    "nesting": ("check f.json", "[" * 10**7, 1, "nested"),
    "zeros": ("check f.json", certificate(*[link("0 1", *["1e9999"] * 9999)] * 50), 1, "exponents"),
    "cuts": ("check f.json", certificate(*[link("0 1", *["0"] * 99_999)] * 30), 1, "strings"),
    "cells": (
        "check f.json",
        certificate(link("0 1", *["0"] * 99_999), rows="1 " * 256),
        1,
        "work",
    ),
    "orbit": (
        "check f.json",
        json.dumps(refutation("0 1 1", "0 1", "2 3", witness("0", "0 0", 10**5, 70_000))),
        1,
        "work",
    ),
}


# The cap on time is against a hang, and no measure of speed.
CAPPED = """
import resource, runpy
resource.setrlimit(resource.RLIMIT_AS, (400 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
runpy.run_module("intervalns", run_name="__main__")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
@pytest.mark.parametrize("name", CASES)
def test_refusal(tmp_path, name):
    command, content, status, cause = CASES[name]
    for file in ("f.py", "f.json"):
        (tmp_path / file).write_text(content)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *command.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    assert cause in done.stdout + done.stderr


@pytest.mark.parametrize(
    "options",
    [
        {"coeffs": "2,-1", "steps": 5, "delta": "0.3"},
        {
            "coeffs": "3.4445,-4.775,2.0315;1.33,-0.33",
            "extend": "cycle",
            "steps": 8,
            "delta": "0.5",
        },
    ],
)
def test_a_claim_for_ever_is_not_followed_far_past_its_failure(options):
    decision = certify(sigma_min="1e-3", forever=True, **options)
    assert (decision.verdict, decision.witness.steps) == ("refuted", options["steps"])
    assert len(Chain(decision.claim, 16).walk().steps) < 120

"""Realistic files, sound and with a slip, written by models that saw nothing of the reader.

Each `truth` is model-labelled, by running the file in its framework. `verdict` is the audit's own,
so a change that decides more files has to record them.

A slip that is `outside` lies in what docs/audit.md says is not covered, such as the training loop.
"""

import tomllib

import pytest
from support import DATA

from intervalns import audit

CASES = {
    name: case
    for path in sorted((DATA / "batches").glob("*.toml"))
    for name, case in tomllib.loads(path.read_text(encoding="utf-8")).items()
}
RIGHT = {"sound": "passed", "broken": "failed", "outside": "passed"}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_no_verdict_is_wrong_and_none_is_lost(script, name):
    case = CASES[name]
    result = audit(script(case["code"]))
    assert result.verdict in (RIGHT[case["truth"]], "undecided")
    assert result.verdict == case["verdict"]
    if result.verdict == "failed":
        assert result.findings[0].code == case["finding"]

"""JSON: a configuration, a bare table, the output of `design`, or a certificate."""

import json
import re

from intervalns import checker
from intervalns.model.errors import InputError
from intervalns.model.messages import quote
from intervalns.readers.certificates import is_endless, schedule_of
from intervalns.readers.tables.budget import Budget
from intervalns.readers.tables.data import Data
from intervalns.readers.tables.documents import digits, surveyed
from intervalns.readers.tables.survey import Count, Survey

_KEYS = re.compile(r'(?P<key>"(?:[^"\\]|\\.)*+")(?=\s*:)|"(?:[^"\\]|\\.)*+"')


def read(text: str) -> Survey:
    Budget().spend(text.count(",") // 6 + text.count("{"))  # the parser cannot be stopped
    try:
        document = json.loads(
            text, object_pairs_hook=_unique, parse_float=digits, parse_constant=digits
        )
    except ValueError as error:
        raise InputError(f"it is not valid JSON: {error}") from None
    if isinstance(document, dict) and {"format", "claim", "proof"} <= document.keys():
        return _certificate(text)
    return surveyed(document, text, _KEYS)


def _unique(pairs: list[tuple[str, Data]]) -> dict[str, Data]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {quote(key)} is repeated")
        mapping[key] = value
    return mapping


def _certificate(text: str) -> Survey:
    """The rows that a claim is about, written out for each step where it extends a table."""
    survey, line = Survey(), text.count("\n", 0, text.find('"claim"')) + 1
    try:
        claim = checker.parse(text).claim
    except checker.Rejected as reason:
        raise InputError(f"the certificate is malformed: {reason}") from None
    schedule = schedule_of(claim)
    rows = schedule.rows
    survey.budget.spend(3 * sum(map(len, rows)))
    if not schedule.odd:
        raise InputError("the certificate is about a general polynomial: pass it with `poly`")
    if len(rows) > 1 and is_endless(claim):
        raise InputError(
            "the certificate extends its table without end, which a file cannot say: "
            f"pass its rows with `coeffs` and `extend='{schedule.extend}'`"
        )
    if 1 < len(rows) < schedule.steps:
        rows = tuple(map(schedule.row, range(schedule.steps)))
    counted = not isinstance(claim, checker.Convergence)
    counts = [Count(schedule.steps, line, firm=True)] if counted else []
    survey.add("claim.rows", line, rows, counts, meant=True)
    return survey

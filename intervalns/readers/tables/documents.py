"""JSON and TOML, with their floats kept as digits. Their parsers give values, but no lines."""

import json
import re
from bisect import bisect

from intervalns.model.errors import InputError
from intervalns.model.messages import quote
from intervalns.readers.tables.budget import MAX_DEPTH, Budget
from intervalns.readers.tables.data import Data, Fields, Unsettled, number
from intervalns.readers.tables.survey import Count, Survey

_JSON_KEYS = re.compile(r'(?P<key>"(?:[^"\\]|\\.)*+")(?=\s*:)|"(?:[^"\\]|\\.)*+"')

_WORD = r"""(?:"[^"\n]*+"|'[^'\n]*+'|[\w-]++)"""
_TOML_KEYS = re.compile(rf"#.*|(?P<key>{_WORD})(?=[ \t]*+[=.\]])|{_WORD}")
_DOTTED = re.compile(rf"{_WORD}(?:[ \t]*+\.[ \t]*+{_WORD})*+")

_digits = str.encode
"""Keeps a number as the file spells it, in a type that no other value has."""


def read_json(text: str) -> Survey:
    """A configuration, a bare table, the output of `design`, or a certificate."""
    Budget().spend(text.count(",") // 6 + text.count("{"))  # the parser cannot be stopped
    try:
        document = json.loads(
            text, object_pairs_hook=_unique, parse_float=_digits, parse_constant=_digits
        )
    except ValueError as error:
        raise InputError(f"it is not valid JSON: {error}") from None
    if isinstance(document, dict) and {"format", "claim", "proof"} <= document.keys():
        return _certificate(text)
    return _surveyed(document, text, _JSON_KEYS)


def _unique(pairs: list[tuple[str, Data]]) -> dict[str, Data]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {quote(key)} is repeated")
        mapping[key] = value
    return mapping


def _certificate(text: str) -> Survey:
    """The rows that a claim is about, written out for each step where it extends a table."""
    from intervalns import checker
    from intervalns.readers.certificates import is_endless, schedule_of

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


def read_toml(text: str) -> Survey:
    import tomllib

    # tomllib takes quadratic time and memory over the parts of one dotted key.
    budget = Budget()
    budget.spend(2 * text.count("["))
    for match in _DOTTED.finditer(text):
        budget.spend(4 * (1 + match[0].count(".")))
        if len(re.findall(_WORD, match[0])) > MAX_DEPTH:
            raise InputError(f"a key is nested past the limit of {MAX_DEPTH} levels")
    try:
        document = tomllib.loads(text, parse_float=_digits)
    except ValueError as error:
        raise InputError(f"it is not valid TOML: {error}") from None
    return _surveyed(document, text, _TOML_KEYS)


def _surveyed(document: object, text: str, keys: re.Pattern[str]) -> Survey:
    """Survey a parsed document. The group `key` of the pattern finds the keys in its text."""
    survey = Survey()
    lines: dict[str, list[tuple[int, int]]] = {}
    line, offset = 1, 0
    for match in keys.finditer(text):
        survey.budget.spend()
        if match["key"]:
            line, offset = line + text.count("\n", offset, match.start()), match.start()
            lines.setdefault(match["key"].strip("\"'"), []).append((offset, line))
    place = (-1, 1)

    def convert(value: object) -> Data:
        nonlocal place
        survey.budget.spend(2)
        if isinstance(value, list):
            return [convert(item) for item in value]
        if isinstance(value, bytes):
            return number(value.decode(), place[1], survey.budget)
        if value is None or isinstance(value, int | str):
            return value
        if not isinstance(value, dict):
            return Unsettled(place[1], "has a date where a number may be meant", passed=True)
        fields = Fields()
        for key, item in value.items():
            # Keys come in the order of the text, unless TOML reopens an earlier table.
            places = lines.get(key, [place])
            here = place = places[bisect(places, place) % len(places)]
            fields.put(key, convert(item), here[1])
        return fields

    survey.add("", 1, convert(document), meant=isinstance(document, list))
    return survey

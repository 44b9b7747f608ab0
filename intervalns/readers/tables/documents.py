"""What the JSON and TOML readers share: their parsers give values, but no lines."""

import re
from bisect import bisect

from intervalns.readers.tables.data import Data, Fields, Unsettled, number
from intervalns.readers.tables.survey import Survey

digits = str.encode
"""Keeps a number as the file spells it, in a type that no other value has."""


def surveyed(document: object, text: str, keys: re.Pattern[str]) -> Survey:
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

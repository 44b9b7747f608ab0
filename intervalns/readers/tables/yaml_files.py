"""YAML, built from the parser's events, so that numbers keep their digits and no tag runs."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from intervalns.model.errors import InputError
from intervalns.model.messages import quote
from intervalns.readers.tables.budget import MAX_DEPTH, Budget
from intervalns.readers.tables.data import Data, Fields, Unsettled, number
from intervalns.readers.tables.survey import Survey

_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_PLAIN_TAGS = {
    f"tag:yaml.org,2002:{t}" for t in ("float", "int", "str", "seq", "map", "python/tuple")
}
_INTEGER = re.compile(r"[+-]?(?:0|[1-9][0-9_]{0,30})")
_FLOAT = re.compile(r"[+-]?(?:[0-9][0-9_]*+\.?|\.[0-9])[0-9_]*+(?:[eE][+-]?[0-9]+)?")


def read(text: str) -> Survey:
    survey = Survey()
    try:
        events = yaml.parse(text, _LOADER)
        documents = [
            _Builder(events, survey.budget).value(next(events), 0)
            for event in events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except yaml.YAMLError as error:
        raise InputError(f"it is not valid YAML: {' '.join(str(error).split())}") from None
    for index, document in enumerate(documents):
        name = str(index) if len(documents) > 1 else ""
        survey.add(name, 1, document, meant=isinstance(document, list))
    return survey


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


class _Builder:
    def __init__(self, events: Iterator[yaml.Event], budget: Budget) -> None:
        self.events, self.budget = events, budget
        self.anchors: dict[str | None, Data] = {}

    def value(self, event: Any, depth: int) -> Data:
        """The value that starts at this event. An alias shares its anchor's value."""
        self.budget.spend(3)
        line = _line(event)
        if depth > MAX_DEPTH:
            raise InputError(f"line {line} is nested past the limit of {MAX_DEPTH} levels")
        if isinstance(event, yaml.AliasEvent):
            return self.anchors.get(event.anchor, Unsettled(line, "has an alias with no anchor"))
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event.value, line, self.budget)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, depth + 1) for item in self._children()]
        else:
            value = self._mapping(depth + 1)
        if event.tag and event.tag not in _PLAIN_TAGS:
            value = Unsettled(line, f"has the tag {quote(event.tag)}, which runs code", (value,))
        self.anchors[event.anchor] = value
        return value

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> Fields:
        fields = Fields()
        for event in self._children():
            self.value(event, depth)
            key, line = getattr(event, "value", f"line{_line(event)}"), _line(event)
            if key in fields:
                raise InputError(f"line {line} repeats the key {quote(key)}")
            fields.put(key, self.value(next(self.events), depth), line)
        merged = fields.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, Fields):
                raise InputError(f"line {fields.lines['<<']} merges something that is no mapping")
            self.budget.spend(len(base))
            for key in [key for key in base if key not in fields]:
                fields.put(key, base[key], base.lines[key])
        return fields


def _scalar(text: str, line: int, budget: Budget) -> Data:
    if _INTEGER.fullmatch(text):
        return int(text.replace("_", ""))
    if re.fullmatch(r"[+-]?0[0-9_]+", text):
        return Unsettled(line, "has a number with a leading zero, which YAML may read as octal")
    if _FLOAT.fullmatch(text):
        return number(text, line, budget)
    return None if text in ("", "~", "null", "Null", "NULL") else text

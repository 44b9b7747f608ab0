"""A call that is not followed: whom to blame for its result, and what it may change."""

import re
from dataclasses import replace
from typing import NamedTuple

from intervalns.readers.python import arrays
from intervalns.readers.python.higher import HigherOrder
from intervalns.readers.python.objects import Function, Partial, Super
from intervalns.readers.python.tensors import Tensor
from intervalns.readers.python.unknowns import Inexact, MadeFrom, held, some
from intervalns.readers.tables.shapes import names_table
from intervalns.readers.tables.values import Unknown, Value

_REPORTS = re.compile(r"p?print\w*|log\w*|info|debug|warn|warning|error|dump|save|write|assert\w+")
_GROWS = {"append", "extend", "insert", "update", "setdefault"}
_CHANGES = re.compile(
    r"pop|popitem|remove|clear|sort|reverse|fill|put|resize|itemset"
    r"|_?[a-z]\w*_|__(?:set|del)item__|__i(?:add|mul)__"
)
_QUERIES = {"len", "isinstance", "hasattr", "str", "repr", "type", "range", "int", "float"}
_REORDERS = {"enumerate", "iter", "list", "tuple", "zip", "min", "items", "values", "copy"}
_TAKES_ITEM = {"get", "pop", "next"}
_LAYOUT = {"stride", "is_contiguous", "data_ptr", "element_size", "get_device"}


class Site(NamedTuple):
    """A call. `name` is a function's full name, or with an `owner` the name of its method."""

    name: str
    owner: Value
    args: list[Value]
    keywords: dict[str, Value]
    line: int

    @property
    def short(self) -> str:
        return self.name.rpartition(".")[2]


class Unfollowed(HigherOrder):
    def unfollowed(self, site: Site, error: Exception, used: bool) -> Unknown:
        given = [site.owner, *site.args, *site.keywords.values()]
        result = self.not_followed(error, site.line, given, self._shared(site))
        blames_operand = isinstance(error, Inexact) and any(
            isinstance(part, Unknown) for part in error.args
        )
        on_matrix = any(isinstance(value, Tensor) for value in given)
        of_arrays = isinstance(site.owner, arrays.Array) or bool(arrays.framework_of(site.name))
        unexplained = not result.cause and (result.reason == Unknown.reason or result.passed)
        if unexplained and site.short not in {*_QUERIES, *_REORDERS, *_TAKES_ITEM, "getattr"}:
            if on_matrix and not (of_arrays and blames_operand):
                result = replace(result, line=site.line, reason=_reason(site.name, of_arrays))
            elif not of_arrays and not isinstance(site.owner, Unknown):
                result = replace(result, line=site.line, reason=Unknown.reason)
            result = replace(result, passed=False)
        if on_matrix and not blames_operand and not result.cause and site.short not in _LAYOUT:
            result = replace(result, cause="data")
        blame = (result.line, result.reason) if self.memory.tracing else (site.line, "")
        added = given[1:] if site.short in _GROWS else []
        for target in self._changed(site, used):
            self.change(target, blame[0], added, blame[1])
        return result

    def _shared(self, site: Site) -> list[Value]:
        """What the result may be, or is made from."""
        owner, first, contents = site.owner, next(iter(site.args), None), self.memory.contents
        if site.name in _QUERIES:
            return []
        if site.short in _TAKES_ITEM:
            return [*contents(owner or first, first), *site.args[1:]]
        if site.short in _REORDERS:
            return [some(item for each in (owner, *site.args) for item in contents(each))]
        # A view of an array, or a wrapper of a function.
        parts = [
            x for x in held([owner, first]) if isinstance(x, arrays.Array | Function | Partial)
        ]
        return [*parts, MadeFrom((owner, first))]

    def _changed(self, site: Site, used: bool) -> list[Value]:
        """A call whose result is used is taken to change nothing, unless its name says it does."""
        if site.short in _GROWS or _CHANGES.fullmatch(site.short):
            return site.args[:1] if site.owner is None else [site.owner]
        if "out" in site.keywords:
            return [site.keywords["out"]]
        harmless = site.name in _QUERIES or _REPORTS.fullmatch(site.short)
        if used or harmless or isinstance(site.owner, Super | Tensor):
            return []
        given = [*site.args, *(v for key, v in site.keywords.items() if not names_table(key))]
        return [*given, *(part for value in given for part in self.memory.contents(value))]


def _reason(name: str, of_arrays: bool) -> str:
    if not name:
        return "calls something that the reader does not follow"
    if of_arrays:
        return f"calls {name}, which the reader does not follow in this form"
    return f"calls {name}, which is not in this file"

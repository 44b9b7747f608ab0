"""Calls of what the file does not define: what they give, or else what they may change."""

import re
from dataclasses import replace

from intervalns.model.graph import Refuses
from intervalns.sources.python import arrays, library, subscripts
from intervalns.sources.python.calls import REST
from intervalns.sources.python.higher import HigherOrder
from intervalns.sources.python.objects import (
    UNSET,
    Dict,
    Instance,
    List,
    Method,
    Scope,
    Super,
    as_default,
)
from intervalns.sources.python.tensors import Tensor
from intervalns.sources.python.unknowns import Inexact, MadeFrom, Namespace, derived, held, name_of
from intervalns.sources.tables.shapes import names_table
from intervalns.sources.tables.values import Unknown, Value, is_passed

_REPORTS = re.compile(r"p?print\w*|log\w*|info|debug|warn|warning|error|dump|save|write|assert\w+")
_MUTATOR = re.compile(
    r"append|extend|insert|pop|popitem|remove|clear|sort|reverse|update|setdefault"
    r"|fill|put|resize|itemset|_?[a-z]\w*_|__(?:set|del)item__|__i(?:add|mul)__"
)
_QUERIES = {"len", "isinstance", "hasattr", "str", "repr", "type", "range", "int", "float"}
_LAYOUT = {"stride", "is_contiguous", "data_ptr", "element_size", "get_device"}
_HANDS_ON = {
    *_QUERIES,
    "enumerate",
    "iter",
    "next",
    "list",
    "tuple",
    "zip",
    "getattr",
    "min",
    "get",
}


class Foreign(HigherOrder):
    def foreign(
        self, callee: Value, args: list[Value], keywords: dict[str, Value], line: int, used: bool
    ) -> Value:
        name = name_of(callee)
        owner = callee.owner if isinstance(callee, Method) else None
        short = callee.name if isinstance(callee, Method) else name.rpartition(".")[2]
        try:
            if REST in keywords:
                raise Inexact(keywords[REST])
            if isinstance(callee, Method):
                return self._method(owner, short, args, keywords, line)
            return self._function(name, args, keywords, line)
        except (Inexact, Refuses) as error:
            given = [owner, *args, *keywords.values()]
            shared = self._shared(short, owner, args) if name not in _QUERIES else []
            known = isinstance(owner, arrays.Array) or arrays.framework_of(name)
            if not error.args and not name and not short:
                error = Inexact(callee)
            result = self.not_followed(error, line, given, shared)
        traced = any(isinstance(value, Tensor) for value in given)
        if (
            short not in _HANDS_ON
            and not result.cause
            and (result.reason == Unknown.reason or result.passed)
        ):
            if traced and not (known and result.passed):
                result = replace(result, line=line, reason=_unfollowed(name or short, bool(known)))
            elif not known and not isinstance(owner, Unknown):
                result = replace(result, line=line, reason=Unknown.reason)
            result = replace(result, passed=False)
        if traced and known and not result.cause and short not in _LAYOUT:
            result = replace(result, cause="data")
        self._may_change(short, owner, args, keywords, result, used or name in _QUERIES, line)
        return result

    def _shared(self, name: str, owner: Value, args: list[Value]) -> list[Value]:
        """What the result of a call that is not followed may be, or is made from."""
        first = next(iter(args), None)
        if name in ("get", "pop", "next"):
            return [*self.memory.contents(owner or first, first), *args[1:]]
        if name in _HANDS_ON or name in ("items", "values", "copy"):
            return [tuple(x for each in (owner, *args) for x in self.memory.contents(each))]
        views = [each for each in held([owner, first]) if isinstance(each, arrays.Array)]
        return [*views, MadeFrom((owner, first))]

    def _may_change(
        self,
        name: str,
        owner: Value,
        args: list[Value],
        keywords: dict[str, Value],
        result: Unknown,
        used: bool,
        line: int,
    ) -> None:
        """A call whose result is used is taken to change nothing, unless its name says it does."""
        blame = (result.line, result.reason) if self.memory.tracing else (line, "")
        changed = [keywords.get("out")]
        if _MUTATOR.fullmatch(name):
            changed.append(args[:1] and args[0] if owner is None else owner)
        elif (
            not (used or "out" in keywords)
            and not _REPORTS.fullmatch(name)
            and not isinstance(owner, Super | Tensor)
        ):
            given = (*args, *(value for key, value in keywords.items() if not names_table(key)))
            changed += [*given, *(part for value in given for part in self.memory.contents(value))]
        added = (
            ()
            if name.endswith("_") or not _MUTATOR.fullmatch(name)
            else (*args, *keywords.values())
        )
        for target in changed:
            self.change(target, blame[0], added, blame[1])

    def _function(
        self, name: str, args: list[Value], keywords: dict[str, Value], line: int
    ) -> Value:
        if (result := self.higher_order(name, args, keywords, line)) is not UNSET:
            return result
        if name == "numpy.sqrt" and not isinstance(next(iter(args), None), arrays.Array):
            name = "math.sqrt"
        if arrays.framework_of(name):
            return arrays.function(name, args, keywords, self.memory, line)
        module = self.scope
        while module.parent:
            module = module.parent
        match name, args:
            case "exec", _:
                self.memory.forget(module, line, "may replace it")
            case "globals" | "locals" | "vars", []:
                return Namespace(line, holds=(module if name == "globals" else self.scope,))
            case "setattr", [owner, str(key), value]:
                return self.set_attribute(owner, key, value, line)
            case "setattr" | "delattr", [Scope() as owner, *_]:
                for scope in [owner, *(owner.of.lineage() if isinstance(owner, Instance) else [])]:
                    self.memory.forget(scope, line, "may replace it")
            case "getattr", [owner, str(key), *default] if isinstance(owner, Scope | Unknown):
                value = self.attribute(owner, key, line)
                return as_default(default[0], line) if default and is_passed(value) else value
            case "types.SimpleNamespace" | "argparse.Namespace", []:
                return self.memory.new_record(keywords, line)
            case "dataclasses.field", [] if "default_factory" in keywords:
                return self.apply(keywords["default_factory"], [], {}, line)
            case "dataclasses.field", [] if "default" in keywords:
                return keywords["default"]
        return library.function(name, args, keywords, self.memory, line)

    def _method(
        self, owner: Value, name: str, args: list[Value], keywords: dict[str, Value], line: int
    ) -> Value:
        if isinstance(owner, arrays.Array):
            return arrays.method(owner, name, args, keywords, self.memory, line)
        match owner, name, args:
            case Super(instance), "__init__", [params, *rest]:
                if isinstance(defaults := keywords.get("defaults", rest and rest[0]), Dict):
                    self.start_optimizer(instance, params, defaults, line)
                return None
            case Instance(), "register_buffer", [str(key), value]:
                return self.set_attribute(owner, key, value, line)
            case Instance(), "_replace", []:
                values = {key: cell.value for key, cell in owner.cells.items()}
                return self.memory.new_record(values | keywords, line, owner.of)
            case _, "add_argument", [*_, str(flag)] if library.COUNTS.search(flag):
                key = keywords.get("dest", flag.lstrip("-").replace("-", "_"))
                if isinstance(key, str) and isinstance(keywords.get("default"), int):
                    self.gather(self.fields, key, keywords["default"], line)
            case _, "parse_args", _:
                return Unknown(line, "takes it from the command line", passed=True)
            case Dict(group=True), "get", [str(key), *default]:
                value = self.setting(owner, key, line)
                return as_default(default[0], line) if default and is_passed(value) else value
            case Unknown(passed=True), "get", [str(), default]:
                return as_default(default, line)
            case Unknown(), "setdefault", [str(key), value]:
                self.store_anywhere(key, as_default(value, line), line)
                return derived(line, [owner], [owner, value])
            case Dict(), "update", []:
                args = [self.memory.new_dict(keywords, line)]
                return subscripts.dict_method(owner, name, args, self.memory, line)
        if isinstance(owner, List) and not keywords:
            return subscripts.list_method(owner, name, args, self.memory, line)
        if isinstance(owner, Dict) and not keywords:
            return subscripts.dict_method(owner, name, args, self.memory, line)
        if isinstance(owner, str) and not keywords:
            return subscripts.text_method(owner, name, args)
        raise Inexact


def _unfollowed(name: str, is_array_function: bool) -> str:
    if not name:
        return "calls something that the reader does not follow, such as a custom kernel"
    if is_array_function:
        return f"calls {name}, which the reader does not follow in this form"
    return f"calls {name}, which is not in this file"

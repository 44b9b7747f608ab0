"""Calls of what the file does not define, as far as they are followed."""

from intervalns.graph.nodes import Refuses
from intervalns.readers.python import arrays, library, subscripts
from intervalns.readers.python.calls import REST
from intervalns.readers.python.objects import (
    UNSET,
    Dict,
    Instance,
    List,
    Method,
    Scope,
    Super,
    as_default,
)
from intervalns.readers.python.tensors import Tensor
from intervalns.readers.python.unfollowed import Site, Unfollowed
from intervalns.readers.python.unknowns import (
    Inexact,
    Namespace,
    derived,
    name_of,
)
from intervalns.readers.tables.values import Unknown, Value, is_passed


class Foreign(Unfollowed):
    def foreign(
        self, callee: Value, args: list[Value], keywords: dict[str, Value], line: int, used: bool
    ) -> Value:
        method = callee if isinstance(callee, Method) else Method(None, name_of(callee))
        try:
            if REST in keywords:
                raise Inexact(keywords[REST])
            if callee is method:
                return self._method(method.owner, method.name, args, keywords, line)
            if not method.name and isinstance(callee, Unknown) and callee.reason != Unknown.reason:
                raise Inexact(callee)
            return self._function(method.name, args, keywords, line)
        except (Inexact, Refuses) as error:
            site = Site(method.name, method.owner, args, keywords, line)
            return self.unfollowed(site, error, used)

    def _function(
        self, name: str, args: list[Value], keywords: dict[str, Value], line: int
    ) -> Value:
        if (result := self.higher_order(name, args, keywords, line)) is not UNSET:
            return result
        if name == "numpy.sqrt" and not isinstance(next(iter(args), None), arrays.Array):
            name = "math.sqrt"
        if name in arrays.BUILTINS and any(isinstance(arg, Tensor) for arg in args):
            return arrays.builtin(name, args, self.memory, line)
        if name in ("einops.pack", "einops.unpack") and not keywords:
            return arrays.packing(name, args, self.memory, line)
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
            case _, "add_argument", [*_, str(flag)]:
                key = str(keywords.get("dest", flag.lstrip("-").replace("-", "_")))
                value = keywords.get("default")
                if not (library.COUNTS.search(key) and isinstance(value, int)):
                    value = Unknown(line, "takes it from the command line")
                self.gather(self.fields, key, value, line)
            case _, "parse_args", _:
                return Unknown(line, "takes it from the command line", passed=True)
            case Dict(group=True), "get", [str(key), *default]:
                value = self.setting(owner, key, line)
                return as_default(default[0], line) if default and is_passed(value) else value
            case Unknown(passed=True), "get", [str(), default] if default not in (0, None):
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

"""Calls of the file's own functions and classes."""

import ast
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

from intervalns.readers.python import operators
from intervalns.readers.python.assignments import Assignments
from intervalns.readers.python.memory import Memory, Outcome, Stop
from intervalns.readers.python.objects import (
    Class,
    Definition,
    Dict,
    Function,
    Instance,
    Method,
    Partial,
    Scope,
    Super,
    as_default,
    parameters,
)
from intervalns.readers.python.source import Source
from intervalns.readers.python.unknowns import Imported, Inexact, derived, name_of
from intervalns.readers.tables.survey import joined
from intervalns.readers.tables.values import Unknown, Value

MAX_CALL_DEPTH = 20

REST = "*"
"""The keyword under which a call carries an unknown `*` or `**`, which may set any parameter."""


@dataclass(eq=False)
class Jumps:
    """The paths that have jumped to the end of a call, a loop or a turn that began at `mark`."""

    mark: int
    outcomes: list[Outcome] = field(default_factory=list)
    doubt: Unknown | None = None


@dataclass
class Frame:
    function: Function
    scope: Scope
    returns: Jumps


class Calls(Assignments):
    def __init__(self, source: Source, memory: Memory) -> None:
        super().__init__(source, memory)
        self.frames: list[Frame] = []

    def run(self, body: list[ast.stmt]) -> None:
        raise NotImplementedError

    def foreign(
        self, callee: Value, args: list[Value], keywords: dict[str, Value], line: int, used: bool
    ) -> Value:
        raise NotImplementedError

    def define(self, node: Definition) -> Function:
        signature = node.args
        positional = signature.posonlyargs + signature.args
        pairs = [
            *zip(reversed(positional), reversed(signature.defaults), strict=False),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        defaults = {p.arg: as_default(self.value(e), p.lineno) for p, e in pairs if e is not None}
        owner = self.scope if isinstance(self.scope, Class) else None
        scope = (owner.parent if owner else None) or self.scope
        if isinstance(node, ast.Lambda):
            return Function(node, self.scope.name, scope, defaults, [], None)
        name = joined(self.scope.name, "" if node.name == "__init__" else node.name)
        decorators = [ast.unparse(decorator) for decorator in node.decorator_list]
        return Function(node, name, scope, defaults, decorators, owner)

    def call(self, node: ast.Call, discarded: bool = False) -> Value:
        """The result. A `discarded` call to another file's function is there for its effects."""
        line = node.lineno
        if isinstance(node.func, ast.Attribute):
            owner = self.value(node.func.value)
            callee = self.attribute(owner, node.func.attr, line)
            if type(callee) is Unknown and not (isinstance(owner, Scope) and callee.holds):
                callee = Method(owner, node.func.attr)
        else:
            callee = self.value(node.func)
        plain = list(takewhile(lambda part: not isinstance(part, ast.Starred), node.args))
        args, spread = [self.value(part) for part in plain], self.items(node.args[len(plain) :])
        keywords: dict[str, Value] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value)
            try:
                keywords.update({keyword.arg: value} if keyword.arg else operators.entries(value))
            except Inexact as error:
                keywords[REST] = derived(line, error.args, [value])
        if isinstance(spread, Unknown):
            keywords[REST] = spread
        else:
            args += spread
        self.calling(node, callee, args, keywords)
        return self.apply(callee, args, keywords, line, not discarded)

    def calling(
        self, node: ast.Call, callee: Value, args: list[Value], keywords: dict[str, Value]
    ) -> None:
        """Told of each call in the text."""

    def apply(
        self,
        callee: Value,
        args: list[Value],
        keywords: dict[str, Value],
        line: int,
        used: bool = True,
    ) -> Value:
        self.memory.budget.spend(2)
        if isinstance(callee, Partial):
            merged = callee.keywords | keywords
            return self.apply(callee.function, [*callee.args, *args], merged, line, used)
        if isinstance(callee, Function):
            return self.enter(callee, self.arguments(callee, args, keywords, line), line)
        if isinstance(callee, Class):
            return self.instantiate(callee, args, keywords, line)
        if isinstance(callee, Instance):
            for name in ("__call__", "forward"):
                if isinstance(method := callee.of.member(name), Function):
                    return self.apply(method, [callee, *args], keywords, line)
        if name_of(callee) == "super" and (parent := self._super()):
            return parent
        if isinstance(callee, Unknown) and not isinstance(callee, Imported):
            for each in callee.holds:
                if isinstance(each, Function | Partial | Class | Instance):
                    self.maybe(callee, partial(self.apply, each, args, keywords, line))
        return self.foreign(callee, args, keywords, line, used)

    def _super(self) -> Super | None:
        for frame in self.frames[-1:]:
            owner, first = frame.function.owner, parameters(frame.function.node)[:1]
            instance = frame.scope.get(first[0].arg) if first else None
            if owner and isinstance(instance, Instance) and owner in instance.of.lineage():
                return Super(instance, owner)
        return None

    def arguments(
        self, function: Function, args: list[Value], keywords: dict[str, Value], line: int
    ) -> dict[str, Value]:
        """The value of each parameter. One that nothing gives is left to an outside caller."""
        signature, keywords = function.node.args, dict(keywords)
        rest = keywords.pop(REST, None)
        positional = signature.posonlyargs + signature.args
        bound = {parameter.arg: value for parameter, value in zip(positional, args, strict=False)}
        for parameter in parameters(function.node):
            name = parameter.arg
            if name in keywords:
                bound[name] = keywords.pop(name)
            elif name not in bound and rest and not rest.passed:
                bound[name] = derived(line, [rest], [rest, function.defaults.get(name)])
            elif name not in bound:
                reason = f"takes {name} from a caller that is not in the file"
                outside = Unknown(parameter.lineno, reason, passed=True)
                bound[name] = function.defaults.get(name, outside)
        if signature.vararg:
            bound[signature.vararg.arg] = rest or tuple(args[len(positional) :])
        if signature.kwarg:
            bound[signature.kwarg.arg] = self.memory.new_dict(keywords, line)
            if rest and not rest.passed:
                self.memory.spoil(bound[signature.kwarg.arg], line, [rest], "adds keywords")
        return bound

    def enter(self, function: Function, arguments: dict[str, Value], line: int) -> Value:
        node, memory = function.node, self.memory
        if len(self.frames) >= MAX_CALL_DEPTH:
            return Unknown(line, f"makes calls past the limit of {MAX_CALL_DEPTH} levels")
        memory.budget.spend(5 + len(arguments))
        frame = Frame(function, Scope(function.name, function.scope), Jumps(len(memory.log)))
        saved, self.scope, self.declared = (self.scope, self.declared), frame.scope, {}
        self.frames.append(frame)
        try:
            for name, value in arguments.items():
                memory.write(frame.scope.cell(name), value, line)
            try:
                if isinstance(node, ast.Lambda):
                    return self.value(node.body)
                self.run(node.body)
                self.jump(frame.returns, None)
            except Stop:
                if not frame.returns.outcomes:
                    raise
            result = self.arrive(frame.returns)
            return Unknown(line, "uses a generator") if self.source.yields(node) else result
        finally:
            self.leaving(self.frames.pop())
            self.scope, self.declared = saved

    def leaving(self, frame: Frame) -> None:
        """Told of the end of each call."""

    def jump(self, target: Jumps, value: Value = None) -> None:
        """End this path here. It goes on where the target arrives."""
        target.outcomes.append((self.memory.since(target.mark), value))
        target.doubt = target.doubt or self.doubt
        raise Stop

    def arrive(self, target: Jumps) -> Value:
        return self.memory.merge(target.mark, target.outcomes, target.doubt or self.doubt)

    def created(self, instance: Instance) -> None:
        """Told of each new instance."""

    def instantiate(
        self, of: Class, args: list[Value], keywords: dict[str, Value], line: int
    ) -> Instance:
        self.created(instance := Instance(of.name, of=of))
        if isinstance(initialiser := of.member("__init__"), Function):
            self.apply(initialiser, [instance, *args], keywords, line)
            return instance
        names = list({name: None for each in of.lineage()[::-1] for name in each.annotated})
        given = dict(zip(names, args, strict=False)) | keywords
        if (rest := given.pop(REST, None)) and not rest.passed:
            given = dict.fromkeys(names, rest) | given
        for name, value in given.items():
            self.set_attribute(instance, name, value, line)
            self.gather(self.fields, name, value, line)
        if isinstance(finish := of.member("__post_init__"), Function):
            self.apply(finish, [instance], {}, line)
        return instance

    def start_optimizer(self, instance: Instance, params: Value, defaults: Dict, line: int) -> None:
        """What torch's `Optimizer.__init__` does: each parameter group gets the defaults."""
        given = [part for part in self.memory.within(params) if isinstance(part, Dict)]
        groups = []
        for each in given[::-1] or [defaults]:
            groups.append(group := Dict(defaults.lines | each.lines, group=True))
            try:
                settings: Value = operators.entries(defaults) | operators.entries(each)
            except Inexact as error:
                settings = derived(line, error.args)
            self.memory.write(group, settings, line)
        self.set_attribute(instance, "defaults", defaults, line)
        self.set_attribute(instance, "param_groups", self.memory.new_list(groups, line), line)

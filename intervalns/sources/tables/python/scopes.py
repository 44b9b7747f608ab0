"""Variables, and what is known of one that is assigned more than once."""

import ast
from dataclasses import dataclass, field

from intervalns.sources.tables.python.unknowns import blurred, either, is_computed
from intervalns.sources.tables.values import Unknown, Value

Block = tuple[object, ...]
"""The branches and loops that enclose a statement, outermost first."""


@dataclass
class Variable:
    """A value, with the block that assigned it and the calls that its scope had made by then."""

    value: Value
    line: int
    block: Block
    calls: int
    module_level: bool
    used: bool = False


@dataclass(eq=False)
class Scope:
    """A module, a class body or a function body."""

    name: str
    node: ast.AST
    parent: "Scope | None" = None
    variables: dict[str, Variable] = field(default_factory=dict)
    unpacked: dict[tuple[str, ...], tuple[int, Value]] = field(default_factory=dict)
    """Names that were assigned together, with the line and the value that they first took."""
    calls: int = 0
    """How many calls to the file's own functions it has made so far."""

    def find(self, name: str) -> Variable | None:
        scope: Scope | None = self
        while scope and name not in scope.variables:
            scope = scope.parent
            while scope and isinstance(scope.node, ast.ClassDef):
                scope = scope.parent
        return scope.variables[name] if scope else None

    def bind(self, name: str, value: Value, line: int, block: Block, captured: bool) -> None:
        """Assign. The new value stands only if the old one is surely gone and was never used.

        A `captured` name is mentioned by some function, so any call may have used it.
        """
        old = self.variables.get(name)
        # None stands for "not set yet", except that in a slice it rivals an integer.
        if old and (old.value is not None or type(value) is int):
            certain = old.block[: len(block)] == block
            both, block = [old.value, value], block if certain else old.block
            if is_computed(value):
                value = blurred(both, value.line, value.reason)
            elif not certain:
                value = either(both, line, "assigns it in a branch or loop")
            elif old.used or (captured and old.calls < self.calls):
                value = either(both, line, "assigns it again after it was used")
            elif isinstance(value, Unknown) and not isinstance(old.value, Unknown):
                value = either(both, line, "replaces it at run time")
        self.variables[name] = Variable(value, line, block, self.calls, self.parent is None)

    def forget(self, name: str, line: int, reason: str) -> None:
        """Make a variable unknown from here on."""
        if variable := self.variables.get(name):
            variable.value = blurred([variable.value], line, reason)

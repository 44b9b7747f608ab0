"""Calls: what they return, which tables they are given, and what they may change."""

import ast
import re
from itertools import takewhile
from typing import NamedTuple

from intervalns.sources.tables.python import library
from intervalns.sources.tables.python.expressions import Expressions
from intervalns.sources.tables.python.outline import dotted
from intervalns.sources.tables.python.program import Call, Function, initialiser_of
from intervalns.sources.tables.python.scopes import Scope
from intervalns.sources.tables.python.unknowns import (
    Changed,
    Imported,
    Inexact,
    Instance,
    Namespace,
    failed,
    is_computed,
)
from intervalns.sources.tables.shapes import names_table
from intervalns.sources.tables.survey import joined
from intervalns.sources.tables.values import Fields, Items, Unknown, Value, is_number, is_passed

REPORTS = re.compile(r"(?:.*\.)?(?:p?print\w*|log|info|debug|warn|warning|error|dump|save|write)")
_QUERIES = ("len", "isinstance", "str", "repr", "type", "all", "any", "sum")
_HANDS_ON = ("enumerate", "iter", "next", "list", "tuple", "zip", "getattr", "itertools.repeat")
_MUTATOR = re.compile(
    r"append|extend|insert|pop|popitem|remove|clear|sort|reverse|update|setdefault"
    r"|fill|put|resize|itemset|[a-z]\w*_|__(?:set|del)item__|__i(?:add|mul)__"
)


class Site(NamedTuple):
    """A call with its arguments evaluated. `rest` is what an unknown `*` or `**` adds to them."""

    node: ast.Call
    label: str
    args: list[Value]
    keywords: Fields
    rest: Unknown | None


class Calls(Expressions):
    def call(self, node: ast.Call, discarded: bool = False) -> Value:
        """The result. A `discarded` call to another file's function is there for its effects."""
        self.budget.spend(5)
        owner, line = None, node.lineno
        if isinstance(node.func, ast.Attribute):
            owner = self.value(node.func.value)
            callee, label = self.attribute(owner, node.func), node.func.attr
        else:
            callee, label = self.value(node.func), dotted(node.func)
        name = callee.name if isinstance(callee, Imported) else ""
        site = self._site(node, label)
        _, _, args, keywords, rest = site
        self.scales(keywords.get("alpha"), keywords.get("beta"))
        try:
            if rest:
                raise Inexact
            if name:
                return self.made(library.function(name, args, keywords, node, self.budget), node)
            return self.made(library.method(owner, label, args, keywords, node, self.budget), node)
        except Inexact as raised:
            error = raised
        if name in _HANDS_ON:
            passed = any(map(is_passed, args)) and not any(map(is_computed, args))
            return failed(line, args, [*args, rest], error, passed)
        if name in _QUERIES or REPORTS.fullmatch(name or dotted(node.func)):
            return Unknown(line)
        if name in ("globals", "locals", "vars") and not args:
            return Namespace(line)
        self._reflect(name, args, line)
        if result := self._own(callee, site):
            return result
        if not name and _MUTATOR.fullmatch(label):
            return self._mutate(owner, site)
        self._offer_arguments(site)
        self.program.change(keywords.get("out"), line)
        if discarded or _MUTATOR.fullmatch(label):
            self._expose(site)
        if not name and label in ("get", "items", "values"):
            return Unknown(line, holds=(owner, *args), passed=is_passed(owner) and len(args) < 2)
        # What is computed from a table first of all may be another table, or the same one.
        changed = [value for value in (owner, *args) if isinstance(value, Changed)]
        return failed(line, changed, [owner, *args[:1]], error)

    def _site(self, node: ast.Call, label: str) -> Site:
        plain = list(takewhile(lambda part: not isinstance(part, ast.Starred), node.args))
        args, spread = [self.value(part) for part in plain], self.items(node.args[len(plain) :])
        keys, parts = [k.arg for k in node.keywords], [_source(k) for k in node.keywords]
        keywords, rest = self.fields(keys, parts, node)
        if isinstance(spread, Unknown):
            return Site(node, label, args, keywords, spread)
        return Site(node, label, args + spread, keywords, rest)

    def _mutate(self, owner: Value, site: Site) -> Unknown:
        if is_number(owner):  # an element of a tensor is a view of it
            owner = tuple(variable.value for variable in self.reads)
        # A list that gains a row in each turn of a loop over a table is made from that table.
        gains_row = any(isinstance(arg, Items | tuple) for arg in site.args)
        source = self.loop.items if self.loop and gains_row else None
        self.program.change(owner, site.node.lineno, (site.args, site.keywords, source))
        self._offer_arguments(site._replace(args=[a for a in site.args if isinstance(a, Fields)]))
        return Unknown(site.node.lineno, holds=(owner,))

    def _reflect(self, name: str, args: list[Value], line: int) -> None:
        """Give up on the variables that `exec` or `setattr` can reach."""
        if name == "exec":
            self.program.lessons.rewritten = line
        elif name in ("setattr", "delattr") and len(args) > 1:
            for key in [args[1]] if isinstance(args[1], str) else self.program.outline.attributes:
                self.budget.spend()
                self.program.lessons.reflected.setdefault(key, line)

    def _expose(self, site: Site) -> None:
        """The callee may change what it is given, unless that is given as its coefficients."""
        literals = all(isinstance(part, ast.List | ast.Tuple) for part in site.node.args)
        named = [value for key, value in site.keywords.items() if not names_table(key)]
        self.program.change(([] if literals else site.args, named, site.rest), site.node.lineno)

    def _offer_arguments(self, site: Site) -> None:
        prefix, triple = joined(self.scope.name, site.label), tuple(site.args[-3:])
        if site.keywords:
            self.program.groups.append((prefix, site.keywords, site.node))
        spelled = len(triple) == 3 and all(map(is_number, triple))
        for value in (*site.args, site.rest, triple if spelled else None):
            if isinstance(value, Items | tuple | Fields | Unknown):
                self.program.values.append((prefix, site.node.lineno, value, False))

    def _own(self, callee: Value, site: Site) -> Value:
        """Hand the arguments to a function or class of the file, if that may be what is called."""
        node, label, args, keywords, rest = site
        if isinstance(callee, Function):
            return self._enter(callee, site)
        if isinstance(callee, Scope):
            if initialiser := initialiser_of(callee):
                self._enter(initialiser, site._replace(args=[None, *args]))
            else:
                self._offer_arguments(site)
            return Instance(node.lineno)
        if args and isinstance(args[0], Function):  # partial(f, ...), compile(f) and the like
            if args[1:] or keywords or rest:
                self._enter(args[0], site._replace(args=args[1:]))
            return args[0]
        if isinstance(node.func, ast.Attribute) and not isinstance(callee, Imported):
            results = tuple(
                self._enter(method, site._replace(args=[None] * method.takes_self + args))
                for method in self.program.methods.get(label, [])
            )
            if results and not _MUTATOR.fullmatch(label):
                return Unknown(node.lineno, holds=results)
        return None

    def _enter(self, function: Function, site: Site) -> Unknown:
        node, _, args, keywords, rest = site
        self.budget.spend(3 + len(args) + len(keywords))
        self.scope.calls += 1
        positional = function.node.args.posonlyargs + function.node.args.args
        arguments = Fields()
        for parameter, value in zip(positional, args, strict=False):
            arguments.put(parameter.arg, value, node.lineno)
        for key, value in keywords.items():
            arguments.put(key, value, keywords.lines[key])
        self._offer_arguments(site._replace(args=args[len(positional) :], keywords=arguments))
        function.calls.append(Call(arguments, rest, self.loop))
        function.given += [*args, keywords, rest]
        gives = len(args) > function.takes_self or keywords or rest
        if gives and function.node not in self.program.pending:
            self.program.lessons.reentered.add(function.node)
        return Unknown(node.lineno, holds=(function.results,))


def _source(keyword: ast.keyword) -> ast.expr:
    """A keyword's expression; for `default_factory=lambda: table`, the table's."""
    if keyword.arg == "default_factory" and isinstance(keyword.value, ast.Lambda):
        return keyword.value.body
    return keyword.value

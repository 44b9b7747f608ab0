"""Functions that take functions: compilers, `map`, and JAX's loops and `vmap`."""

import re
from dataclasses import replace
from functools import partial

from intervalns.graph import nodes as graph
from intervalns.graph.nodes import Node
from intervalns.readers.python.calls import Calls
from intervalns.readers.python.objects import UNSET, Function, Instance, Partial
from intervalns.readers.python.operators import listed
from intervalns.readers.python.tensors import Tensor
from intervalns.readers.python.unknowns import Inexact, failed, imported, uncounted
from intervalns.readers.tables.values import Unknown, Value

_COMPILERS = re.compile(r".*\.(?:compile|jit|script|checkpoint|remat|function)")


class HigherOrder(Calls):
    def higher_order(
        self, name: str, args: list[Value], keywords: dict[str, Value], line: int
    ) -> Value:
        """The result of such a call, or UNSET if it is none."""
        short, budget = name.removeprefix("jax.lax."), self.memory.budget
        match short, args:
            case _, [Function() | Partial() | Instance()] if _COMPILERS.fullmatch(name):
                return args[0]
            case "jax.vmap" | "torch.vmap" | "torch.func.vmap", [function] if not keywords:
                return Partial(imported("vmapped", line), (function,))
            case "vmapped", [function, batch]:
                return self._each_matrix(function, batch, line)
            case "map", [function, items] if name == "map":
                results = [self.apply(function, [x], {}, line) for x in listed(items, budget)]
                return tuple(results)
            case "sorted", [items]:
                items, key = listed(items, budget), keywords.get("key")
                keys = [self.apply(key, [x], {}, line) for x in items] if key else items
                if keywords.keys() - {"key"} or not all(isinstance(k, int) for k in keys):
                    raise Inexact
                order = sorted(range(len(items)), key=keys.__getitem__)
                return self.memory.new_list([items[i] for i in order], line)
            case "set" | "frozenset", [items] if all(
                isinstance(x, int) for x in listed(items, budget)
            ):
                return frozenset(listed(items, budget))
            case "cond", [test, yes, no, *operands]:
                paths = (partial(self.apply, each, operands, {}, line) for each in (yes, no))
                return self.branch(test, line, *paths)
            case "fori_loop" | "keras.ops.fori_loop", [start, stop, body, carry]:
                steps = self._counter(start, stop, line)
                return self._fold(
                    lambda x, i: self.apply(body, [i, x], {}, line), carry, steps, line
                )
            case "scan", [body, *rest]:
                named = dict(zip(("init", "xs", "length"), rest, strict=False)) | keywords
                if not named.get("reverse"):
                    return self._scan(body, named, line), Unknown(line)
        return UNSET

    def _counter(self, start: Value, stop: Value, line: int) -> range | Unknown:
        if isinstance(start, int) and isinstance(stop, int):
            return range(start, stop)
        return failed(line, uncounted(stop), [start], [])

    def _scan(self, body: Value, named: dict[str, Value], line: int) -> Value:
        items = named.get("xs")
        if items is None:
            items = self._counter(0, named.get("length"), line)

        def turn(carry: Value, item: Value) -> Value:
            return self.item(self.apply(body, [carry, item], {}, line), 0, line)

        if isinstance(items, tuple):  # a tuple of columns
            items = self.apply(imported("zip", line), list(items), {}, line)
        return self._fold(turn, named.get("init"), items, line)

    def _fold(self, turn: Value, carry: Value, source: Value, line: int) -> Value:
        try:
            items = listed(source, self.memory.budget)
        except Inexact as error:
            doubt = failed(line, error, [source], self.memory.contents(source))
            self.maybe(doubt, lambda: turn(doubt, doubt))
            return doubt
        for item in items:
            carry = turn(carry, item)
        return carry

    def _each_matrix(self, function: Value, batch: Value, line: int) -> Value:
        """Follow the function on one matrix, and then give each of its results the batch's axis."""
        if not isinstance(batch, Tensor) or not batch.shape:
            return self.apply(function, [batch], {}, line)
        whole, size = batch.read(), batch.shape[0]
        one = graph.argument(batch.shape[1:], batch.dtype, line)
        result = self.apply(function, [self.memory.new_tensor(one, batch.framework)], {}, line)
        if not isinstance(result, Tensor):
            raise Inexact(result)
        batched = {one: whole}

        def aligned(operand: Node, rank: int) -> Node:
            if operand not in batched:
                return operand
            padding = (1,) * (rank - len(operand.shape))
            return graph.reshape(batched[operand], (size, *padding, *operand.shape), operand.line)

        for node in graph.ancestors(result.read()):
            if any(operand in batched for operand in node.operands):
                operands = tuple(aligned(operand, len(node.shape)) for operand in node.operands)
                batched[node] = replace(node, operands=operands, shape=(size, *node.shape))
        if result.read() not in batched:
            raise Inexact
        return self.memory.new_tensor(batched[result.read()], batch.framework)

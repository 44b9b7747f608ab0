"""The update of an optax transformation. It is traced once, and then cut up by leaf."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from intervalns.graph import weights
from intervalns.graph.nodes import Trace
from intervalns.graph.updates import is_zero
from intervalns.model.doubts import Doubt, Refuses, Skips, Unreadable, unreadable
from intervalns.model.errors import InputError
from intervalns.operations import layout
from intervalns.operations.tensors import Tensor
from intervalns.readers.live import binding, guards, in_jax
from intervalns.readers.live.in_jax import jax
from intervalns.readers.live.optimizers import Change, Kind
from intervalns.readers.live.places import Places
from intervalns.readers.live.recording import Array, Recording
from intervalns.readers.paths import SHAPES

_COUNTS = 0, 1000
"""How many updates are taken to have come before."""


def kinds(transformation: Any, params: Any) -> list[Kind]:
    """With no `params`, they are a wide, a tall and a square matrix."""
    if params is None:
        params = {f"{m}x{n}": jax.ShapeDtypeStruct((m, n), "float32") for m, n in SHAPES}
    pairs, tree = jax.tree.flatten_with_path(params)
    if not pairs or not all(hasattr(leaf, "dtype") for _, leaf in pairs):
        raise InputError("`params` must be a tree of arrays")
    leaves = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for _, leaf in pairs]
    update, found = _Update(transformation, tree, leaves), dict[object, OptaxKind]()
    for index, ((path, _), leaf) in enumerate(zip(pairs, leaves, strict=True)):
        fresh = OptaxKind("optax", [], leaf.shape, str(leaf.dtype), update=update, index=index)
        name = jax.tree_util.keystr(path, simple=True, separator=".") or "params"
        found.setdefault((leaf, update.treatment(index)), fresh).names.append(name)
    return [*found.values()]


class _Update:
    """The transformation as a function of the leaves of the gradient and of the weights."""

    def __init__(self, transformation: Any, tree: Any, leaves: list[Any]) -> None:
        self._transformation, self._tree, self.leaves = transformation, tree, leaves
        code = binding.innermost(transformation.update).__code__
        self.places = Places(code.co_filename, code.co_firstlineno, named=True)
        self.program = cache(self._program)

    def __call__(self, count: int, gradients: list[Any], old: list[Any]) -> list[Any]:
        def counted(leaf: Any) -> Any:
            is_count = getattr(leaf, "shape", None) == () and leaf.dtype == np.int32
            return leaf + count if is_count else leaf

        gradient, params = map(self._tree.unflatten, (gradients, old))
        zeros = jax.tree.map(jax.numpy.zeros_like, params)
        state = jax.tree.map(counted, self._transformation.init(zeros))
        return [*self._tree.flatten_up_to(self._transformation.update(gradient, state, params)[0])]

    def _program(self, count: int) -> tuple[Any, dict[Any, int]]:
        """Its jaxpr, and the equation that makes each variable."""
        with guards.users_code(self.places):
            program = in_jax.program(partial(self, count), self.places, self.leaves, self.leaves)
        equations = enumerate(program.jaxpr.eqns)
        return program, {variable: n for n, each in equations for variable in each.outvars}

    def for_leaf(self, count: int, index: int) -> Any:
        """The jaxpr with only what one leaf's update needs."""
        program, makers = self.program(count)
        jaxpr, needed = program.jaxpr, set[int]()
        pending = [jaxpr.outvars[index]]
        while pending:
            variable = pending.pop()
            n = None if hasattr(variable, "val") else makers.get(variable)
            if n is not None and n not in needed:
                needed.add(n)
                pending += jaxpr.eqns[n].invars
        equations = [jaxpr.eqns[n] for n in sorted(needed)]
        return program.replace(jaxpr=jaxpr.replace(eqns=equations, outvars=[jaxpr.outvars[index]]))

    def treatment(self, index: int) -> object:
        """Equal for two leaves only if the same equations and constants make their updates."""
        try:
            program = self.for_leaf(0, index)
        except (Unreadable, Refuses):
            return index
        jaxpr = program.jaxpr
        constants = dict(zip(jaxpr.constvars, program.consts, strict=True))
        numbers = {own: n for n, own in enumerate(jaxpr.invars[index :: len(self.leaves)])}

        def label(variable: Any) -> object:
            value = variable.val if hasattr(variable, "val") else constants.get(variable)
            if value is not None:
                return np.asarray(value).tobytes()
            return numbers.setdefault(variable, len(numbers))

        equations = [
            (each.primitive, str(each.params), *map(label, (*each.invars, *each.outvars)))
            for each in jaxpr.eqns
        ]
        return *equations, label(jaxpr.outvars[0])


@dataclass(eq=False, kw_only=True)
class OptaxKind(Kind):
    update: _Update
    index: int

    def steps(self) -> list[Trace]:
        traces = [self._trace(self.update.for_leaf(count, self.index)) for count in _COUNTS]
        if all(is_zero(each.output) for each in traces):
            raise unreadable("result", None, "gives zeros, as it would while it gathers gradients")
        return traces

    def _trace(self, program: Any) -> Trace:
        if "dot_general" not in str(program) or len(self.shape) < 2:
            raise Skips
        self.has_products = True
        places, leaves = self.update.places, self.update.leaves
        record = Recording("jax", self.shape, self.dtype, places)
        weight = layout.fresh(record.site(places.home), True, record.argument)
        other = Doubt("data", places.home, "uses another parameter's entries")
        arguments = list[in_jax.Held]([other] * 2 * len(leaves))
        arguments[self.index], arguments[len(leaves) + self.index] = record.argument, weight
        [update] = in_jax.Follower(record).run(program, arguments, None)
        if isinstance(update, Doubt):
            raise Unreadable(update)
        trace = record.simplified(update.read() if isinstance(update, Tensor) else weight.read())
        weights.require_only_added(trace.output, [weight.read()])
        return trace._replace(direction=-1)

    def change(self, gradient: Array, in_pair: bool = False) -> Change:
        sizes = self.measured_sizes
        shapes = ([sizes.get(n, min(n, 16)) for n in leaf.shape] for leaf in self.update.leaves)
        zeros = [
            jax.numpy.zeros(s, x.dtype) for s, x in zip(shapes, self.update.leaves, strict=True)
        ]
        gradients = [*zeros]
        gradients[self.index] = jax.numpy.asarray(gradient, self.dtype)
        with guards.users_code(self.update.places):
            change = self.update(_COUNTS[-1], gradients, zeros)[self.index]
        return Change(np.asarray(change, np.float64), 0)

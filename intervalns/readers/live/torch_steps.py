"""The step of a torch optimizer. It is taken on a copy, so nothing of the user's changes."""

import importlib
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from intervalns.graph import weights
from intervalns.graph.nodes import Node, Trace
from intervalns.model.doubts import Refuses, Skips, unreadable
from intervalns.operations.tensors import DEVICES
from intervalns.readers.live import binding, copies, guards, in_torch, ranks
from intervalns.readers.live.optimizers import Change, Kind
from intervalns.readers.live.places import Places
from intervalns.readers.live.recording import Array

torch: Any = importlib.import_module("torch")
_torch_optimizer: Any = sys.modules["torch.optim.optimizer"]

_SOME_RATE = 1 / 32
_SMALL_WEIGHT = 1e-3
_OTHER_GRADIENT = 0.01
_WAITED = 16
"""The most steps that are taken, since it may iterate only on some."""


def kinds(optimizer: Any, models: list[Any]) -> list[Kind]:
    """A parameter is named by the outermost of the models that has it, or else by its group."""
    named = [pair for model in models for pair in model.named_parameters()]
    names = {id(each): name for name, each in sorted(named, key=lambda pair: len(pair[0]))}
    treatments, found = copies.treatments(optimizer), dict[object, TorchKind]()
    for number, group in enumerate(optimizer.param_groups):
        for index, each in enumerate(group["params"]):
            form = each.shape, each.dtype, each.device, getattr(each, "placements", None)
            if (key := (*form, each.requires_grad, *treatments[id(each)])) not in found:
                dtype = str(each.dtype).removeprefix("torch.")
                rate, device = float(group.get("lr") or _SOME_RATE), DEVICES.get(each.device.type)
                name, shape = type(optimizer).__name__, tuple(each.shape)
                found[key] = TorchKind(name, [], shape, dtype, rate, device, optimizer=optimizer)
            own = group["param_names"][index] if "param_names" in group else None
            found[key].names.append(names.get(id(each), own or f"group {number}, item {index}"))
            found[key].members.append(each)
    return [*found.values()]


@dataclass(eq=False, kw_only=True)
class TorchKind(Kind):
    optimizer: Any
    members: list[Any] = field(default_factory=list)
    _drops_groups: bool = False

    def steps(self) -> list[Trace]:
        """The copy's other groups are empty, or are left out if the step refuses an empty one."""
        try:
            return self._steps()
        except Refuses:
            self._drops_groups = True
            return self._steps()

    def _steps(self) -> list[Trace]:
        """The next two that iterate, or more if they may differ; and a late one if it counts.

        It is given two parameters if there are two, since they may be stacked or confused.
        """
        if not self.members[0].requires_grad:
            raise Skips
        places, states = self._places(), list[Any]()

        def fake(like: Any) -> Any:
            device = "cpu" if like.is_meta else like.device
            with in_torch.fake_mode():
                return ranks.like(like, torch.empty(like.shape, dtype=like.dtype, device=device))

        def state(like: Any) -> Any:
            states.append(made := fake(like))
            return made

        with _apart(places) as seen:
            copy, own = self._copy(self.members[:2], fake, state)
            follower = in_torch.Operations(ranks.local(fake(own[0])), places)
            record, traces = follower.recording, []
            zeros = [follower.hold_zeros(ranks.local(each)) for each in (*own, *states)]

            def step() -> None:
                given, follower.products = record.next_call(), 0
                for number, (weight, zero) in enumerate(zip(own, zeros, strict=False)):
                    weight.grad = fake(weight)
                    other = replace(given, value=Fraction(1))
                    follower.hold(ranks.local(weight.grad), other if number else given)
                    follower.hold(ranks.local(weight), zero)
                try:
                    in_torch.follow(follower, partial(type(copy).step, copy))
                finally:
                    self.has_products |= follower.products > 0
                record.require_no_escape()
                if follower.products:
                    traces.append(self._trace(follower, own, zeros))

            for _ in range(2 if copies.is_torchs(type(copy)) or len(self.shape) < 2 else _WAITED):
                counts = copies.counts(copy)
                step()
                is_counting = counts != copies.counts(copy)
                if traces[1:] and not (is_counting and copies.may_be_periodic(copy)):
                    break
            if copies.advance(copy, counts):
                step()
            result = follower.traced(ranks.local(own[0]), places.home)
        is_unmoved = result and result.read() is zeros[0]
        if not traces and is_counting and is_unmoved and len(self.shape) > 1:
            raise unreadable("result", places.home, "starts steps that leave the weight as it is")
        if not traces:
            raise Skips
        self.is_shard = ranks.takes_shard(self.members[0], traces[0], follower.on_local, seen)
        return traces

    def _trace(self, follower: in_torch.Operations, own: list[Any], zeros: list[Node]) -> Trace:
        record, home = follower.recording, follower.recording.places.home
        results = [follower.traced(ranks.local(each), home) for each in own]
        left_out = [x for x, zero in zip(results, zeros, strict=False) if x and x.read() is zero]
        new = record.site(home).made(zeros[0]) if left_out else results[0]
        assert new
        trace = record.simplified(new.read())
        if trace.output.of_input:
            weights.require_only_added(trace.output, zeros)
            weights.require_kept(trace.output, zeros[0])
        return trace._replace(direction=-1, overwrites=None, device=self.device)

    def change(self, gradient: Array, in_pair: bool = False) -> Change:
        def zeros(like: Any) -> Any:
            shape = [self.measured_sizes.get(n, n) for n in like.shape]
            device = "cpu" if like.is_meta else like.device
            return ranks.like(like, torch.zeros(shape, dtype=like.dtype, device=device))

        def filled(like: Any, entries: Array) -> Any:
            ranks.local(made := zeros(like)).copy_(torch.from_numpy(entries))
            return made

        members = self.members[: 2 if in_pair else 1]
        gradients = gradient, _OTHER_GRADIENT * np.roll(gradient, 1)
        start = np.random.default_rng(0).normal(0, _SMALL_WEIGHT, gradient.shape)
        with _apart(self._places()), torch.no_grad():
            copy, own = self._copy(members, partial(filled, entries=start), zeros)
            before = ranks.local(own[0]).double().clone()
            for _ in range(_WAITED if copies.may_be_periodic(copy) else 2):  # one sets up a state
                for weight, entries in zip(own, gradients, strict=False):
                    weight.grad = filled(weight, entries)
                with in_torch.GramCounter() as counter:
                    in_torch.runner(type(copy).step)(copy)
            change = ranks.local(own[0]).double() - before
        return Change(change.numpy(force=True), counter.grams)

    def _places(self) -> Places:
        code = binding.innermost(type(self.optimizer).step).__code__
        return Places(code.co_filename, code.co_firstlineno, named=True)

    def _copy(
        self, members: list[Any], weight: Callable[[Any], Any], state: Callable[[Any], Any]
    ) -> tuple[Any, list[Any]]:
        """The optimizer for these parameters alone, and what stands for them."""
        copies.require_no_positions(self.optimizer, self._places().home)
        new = {id(each): torch.nn.Parameter(weight(each)) for each in members}
        copier = copies.Copier(self.optimizer, new, state)
        for each in members:
            vars(new[id(each)]).update(copier.copied(copies.attributes(each)))
        copy = copier.copied(self.optimizer)
        for holder in copies.holders(copy):
            if isinstance(holder, dict):
                ranks.make_only_rank(holder)
                if self._drops_groups and "param_groups" in holder:
                    holder["param_groups"] = [x for x in holder["param_groups"] if x["params"]]
                if "params" in holder and holder.get("lr") == 0:  # as a warm-up starts
                    holder["lr"] = _SOME_RATE
        return copy, [*new.values()]


@contextmanager
def _apart(places: Places) -> Iterator[set[str]]:
    """No hook runs, no other rank is asked, and the random streams are put back.

    It gives the names of the collectives that the code calls.
    """
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
        stack.enter_context(torch.random.fork_rng(gpus))
        for name in ("_global_optimizer_pre_hooks", "_global_optimizer_post_hooks"):
            stack.enter_context(guards.replaced(_torch_optimizer, name, {}))
        stack.enter_context(guards.users_code(places))
        yield stack.enter_context(ranks.alone())

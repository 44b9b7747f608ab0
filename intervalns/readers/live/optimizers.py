"""A real optimizer, as the kinds of parameter that it treats alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

from intervalns.graph.nodes import Answer, Device, Dtype, Shape, Trace
from intervalns.graph.updates import is_zero
from intervalns.model.doubts import Refuses, Skips, Unreadable, unreadable
from intervalns.model.errors import InputError
from intervalns.model.schedule import Schedule
from intervalns.readers import paths
from intervalns.readers.iterations import schedule_of_codes, schedule_of_readings
from intervalns.readers.live.function import LiveCode
from intervalns.readers.live.recording import Array

_MEASURED_SIDE = 256


class Change(NamedTuple):
    """What a real step did to a weight. `grams` counts the Gram matrices that were seen."""

    entries: Array
    grams: int


@dataclass(eq=False)
class Kind(ABC):
    """Parameters with the same settings, shape, dtype and device. As `Code`, it has no others."""

    name: str
    """The optimizer's."""
    names: list[str]
    shape: Shape
    dtype: str
    rate: float | None = None
    device: Device | None = None
    has_products: bool = field(default=False, init=False)
    """Whether tracing has met a matrix product."""
    is_shard: bool = field(default=False, init=False)
    """Whether it has found a DTensor's local shard to be taken for the matrix."""

    condition, text, unfollowed = "", "", None

    @property
    def origin(self) -> str:
        return f"for {self.names[0]}"

    @property
    def measured_sizes(self) -> dict[int, int]:
        """What each size becomes in a copy that is quick to step."""
        shrink = ceil(max(self.shape, default=1) / _MEASURED_SIDE)
        return {n: max(n // shrink, min(n, 16)) for n in self.shape}

    @abstractmethod
    def steps(self) -> list[Trace]:
        """An early step and a later one. Raises `Unreadable`, `Refuses` or `Skips`."""

    @abstractmethod
    def change(self, gradient: Array, in_pair: bool = False) -> Change:
        """A few real steps of a copy, in the measured sizes. Raises `Unreadable` or `Refuses`.

        `in_pair`, another weight has a smaller, unrelated gradient beside it.
        """

    def trace(self, shape: Shape, dtype: Dtype, answers: set[Answer]) -> Trace:
        raise unreadable("path", None, "is traced on its own parameters only")

    @cached_property
    def reading(self) -> paths.Reading:
        reading = paths.Reading(self)
        results: Sequence[Trace | Unreadable | Skips]
        try:
            traces = self.steps()
            moving = [each for each in traces if not is_zero(each.output)]
            results = moving or traces  # a warm-up may start with a rate of 0
        except Refuses as refusal:
            results = [unreadable("raises", refusal.place, refusal.cause)]
        except (Unreadable, Skips) as failure:
            results = [failure]
        for result in results:
            reading.add((self.shape, "fp32"), result)
        return reading


def kinds_of(optimizer: Any, model: Any = None, params: Any = None) -> list[Kind]:
    if isinstance(optimizer, tuple):
        from intervalns.readers.live import optax_steps

        if model is not None:
            raise InputError("`model` is for torch: give an optax transformation its `params`")
        return optax_steps.kinds(optimizer, params)
    from intervalns.readers.live import torch_steps

    if params is not None:
        raise InputError("`params` is for optax: a torch optimizer has its own")
    if model is not None and not hasattr(model, "named_parameters"):
        raise InputError(f"`model` must be a torch module, not {type(model).__name__}")
    return torch_steps.kinds(optimizer, [] if model is None else [model])


def schedule_of_live(thing: Any, steps: int | None) -> Schedule:
    """The one schedule that a function applies, or an optimizer to whichever parameters get any."""
    if callable(thing):
        return schedule_of_codes([LiveCode(thing, steps)])
    if not (readings := [kind.reading for kind in kinds_of(thing) if not kind.reading.skipped]):
        raise InputError("the optimizer gives no parameter a Newton-Schulz iteration")
    return schedule_of_readings(readings)

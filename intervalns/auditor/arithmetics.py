"""The floating-point arithmetics in which a piece of code is certified."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from intervalns.auditor.emulation import Emulation
from intervalns.graph.iteration import Iteration
from intervalns.model.adapting import on_gpu
from intervalns.model.claims import Floats
from intervalns.model.formats import FORMATS
from intervalns.model.program import Stage, same_on_diagonal
from intervalns.model.schedule import Schedule
from intervalns.readers import options
from intervalns.readers.iterations import schedule_of_iteration
from intervalns.results.audit import Rounding
from intervalns.results.profile import Profile
from intervalns.search.profiles import band_or_witness


def own_floats(call: Iteration, schedule: Schedule) -> Floats | None:
    """The arithmetic of a call's steps. None if no certificate can hold it."""
    operations = {each for stage in set(call.stages) for each in stage.program}
    # In float32 a BLAS does all of addmm, in an order that depends on the size.
    in_blas = any((each.name, each.dtype) == ("addmm", "fp32") for each in operations)
    if (
        in_blas
        or "fp64" in {call.dtype, *(each.dtype for each in operations)}
        or call.other_rounding
        or schedule.kernel is None
    ):
        return None
    return Floats(call.dtype, schedule.kernel)


def roundings(
    emulation: Emulation, calls: Sequence[Iteration], profile: Profile, other: str | None
) -> Iterator[Rounding]:
    """The band in each arithmetic of the calls, on a CPU and a GPU, and in an `other` kernel."""
    seen: list[list[Stage]] = []
    for call in calls:
        schedule = schedule_of_iteration(emulation.code, call)
        for floats in _arithmetics(call, schedule, other):
            stages = [floats.stage(schedule, schedule.index(k)) for k in range(schedule.steps)]
            if any(all(map(same_on_diagonal, stages, earlier)) for earlier in seen):
                continue
            seen.append(stages)
            sigma = profile.sigma[0], max(profile.sigma[1], _greatest_rounded(emulation, call))
            if profile.bf16 and (sigma, floats) == (profile.sigma, profile.floats):
                yield Rounding(floats, profile.bf16)
            else:
                yield Rounding(floats, band_or_witness(schedule, sigma, floats))


def _arithmetics(call: Iteration, schedule: Schedule, other: str | None) -> Iterator[Floats]:
    if own := own_floats(call, schedule):
        yield own
        if kernel := on_gpu(own.kernel):
            yield Floats(own.dtype, kernel)
    if other is not None:
        yield options.floats("bf16", other, schedule)


def _greatest_rounded(emulation: Emulation, call: Iteration) -> Fraction:
    """How high the normalisation's own rounding takes a lone entry, whatever its digits."""
    if call.greatest is None or call.dtype not in FORMATS:
        return Fraction(0)
    lone = np.arange(1024, 2048).reshape(-1, 1, 1) * np.diag([1.0, 0.0])
    starts = emulation.starts(lone, call.trace.input.dtype)
    return Fraction(0 if starts is None else abs(starts[np.isfinite(starts)]).max(initial=0))

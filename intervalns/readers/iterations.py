"""From a user's code to one schedule."""

from collections.abc import Sequence
from dataclasses import replace

from intervalns.graph.iteration import Iteration
from intervalns.graph.nodes import Code
from intervalns.graph.sides import NotAnIteration
from intervalns.model.adapting import simplest
from intervalns.model.doubts import Doubt, Unreadable, unreadable
from intervalns.model.errors import InputError
from intervalns.model.formats import FORMATS
from intervalns.model.kernels import CodeKernel
from intervalns.model.messages import shape_text
from intervalns.model.program import same_on_diagonal
from intervalns.model.schedule import Schedule
from intervalns.readers.paths import Reading, read


def schedule_of_iteration(code: Code, iteration: Iteration) -> Schedule:
    """The rows that one call applies, with its kernel. Equal steps are one row, repeated."""
    rows, stages = iteration.rows, iteration.stages
    if len(set(rows)) == 1 and all(same_on_diagonal(stage, stages[0]) for stage in set(stages)):
        rows, stages = rows[:1], stages[:1]
    kernel = CodeKernel(code.name, iteration.dtype, stages, iteration.trace.flushes)
    if iteration.other_rounding:
        doubt = iteration.other_rounding
        cause = f"{doubt.cause}, which no certificate can hold"
        kernel = replace(kernel, stages=(), doubt=doubt._replace(cause=cause))
    origin = code.origin
    if iteration.dtype != "bf16":  # so that a figure for bf16 is not taken for the code's own
        origin += f"; its steps run in {iteration.dtype}"
    if iteration.trace.direction < 0 or iteration.scale != 1 or iteration.rescaled_at:
        origin += "; before it scales the result"
    return Schedule(
        rows, len(iteration.rows), None, True, code.name, origin, simplest(kernel, rows)
    )


def schedule_of_codes(codes: Sequence[Code]) -> Schedule:
    """The one schedule that the code applies. A message says whose code cannot be followed."""
    try:
        return schedule_of_readings([read(code, ranks=False) for code in codes])
    except NotAnIteration as fault:
        advice = "`audit` shows an input that it gets wrong"
        raise InputError(f"{codes[0].name}: {fault}. {advice}") from None
    except Unreadable as error:
        raise Unreadable(error.doubt, codes[0].name) from None


def schedule_of_readings(readings: Sequence[Reading]) -> Schedule:
    """The one schedule that the code applies, with its kernel in 16 bits if it has one."""
    for reading in readings:
        for _, reason in reading.others:
            raise reason
        if reading.doubt:
            raise Unreadable(reading.doubt)
    calls = [(reading.code, each) for reading in readings for each in reading.iterations]
    (code, first), *others = sorted(calls, key=lambda call: call[1].dtype not in FORMATS)
    schedule = schedule_of_iteration(code, first)
    for way, other in others:
        shapes = " and ".join(shape_text(each.trace.given) for each in (first, other))
        when = (
            f"for matrices of {shapes}" if way is code else f"{code.condition} and {way.condition}"
        )
        if other.rows != first.rows:
            raise unreadable("form", None, f"applies different rows {when}", "`audit` covers each")
        same = all(map(same_on_diagonal, first.stages, other.stages)) and not other.other_rounding
        same = same and first.trace.flushes == other.trace.flushes
        is_alike = other.trace.input.dtype == first.trace.input.dtype and other.dtype == first.dtype
        if is_alike and not (same or first.other_rounding):
            doubt = Doubt("rounding", None, f"rounds differently {when}")
            schedule = replace(schedule, kernel=CodeKernel(code.name, first.dtype, (), doubt=doubt))
    return schedule

"""From a user's code to its iterations, one for each kind of input, and to one schedule."""

from dataclasses import dataclass, replace

from intervalns.graph.iteration import Iteration, iteration_of
from intervalns.graph.nodes import Code, Dtype, Refuses, Shape, Unreadable
from intervalns.graph.sides import NotAnIteration
from intervalns.model.adapting import simplest
from intervalns.model.errors import InputError
from intervalns.model.kernels import CodeKernel
from intervalns.model.messages import shape_text
from intervalns.model.program import same_on_diagonal
from intervalns.model.schedule import Schedule

SHAPES: tuple[Shape, ...] = (8, 64), (48, 12), (16, 16)
"""Wide, tall and square."""

DTYPES: tuple[Dtype, ...] = "bf16", "fp32"


@dataclass(frozen=True)
class Reading:
    """What the code does on each input that it takes, and why it raises on the others."""

    code: Code
    iterations: tuple[Iteration, ...]
    refusals: dict[tuple[Shape, Dtype], str]


def read(code: Code) -> Reading:
    """Raises `Unreadable` or `NotAnIteration` unless every kind of input can be followed."""
    iterations, refusals = [], {}
    for dtype in DTYPES:
        for shape in (*SHAPES, *code.shapes):
            try:
                iterations.append(iteration_of(code.trace(shape, dtype)))
            except Refuses as reason:
                refusals[shape, dtype] = str(reason)
    if not iterations:
        raise Unreadable(
            f"it raises an exception on every matrix tried: {refusals[SHAPES[0], 'fp32']}"
        )
    return Reading(code, tuple(iterations), refusals)


def schedule_of_iteration(code: Code, iteration: Iteration) -> Schedule:
    """The rows that one call applies, with its kernel. Equal steps are one row, repeated."""
    rows, stages = iteration.rows, iteration.stages
    if len(set(rows)) == 1 and all(same_on_diagonal(stage, stages[0]) for stage in set(stages)):
        rows, stages = rows[:1], stages[:1]
    kernel = CodeKernel(code.name, iteration.dtype, stages, iteration.trace.flushes)
    if iteration.reuses_gram:
        doubt = "takes its first Gram matrix from the normalisation, which no certificate holds"
        kernel = replace(kernel, stages=(), doubt=doubt)
    origin = code.origin
    if iteration.dtype != "bf16":  # so that a figure for bf16 is not taken for the code's own
        origin += f"; its steps run in {iteration.dtype}"
    if iteration.scale != 1 or iteration.rescaled_at:
        origin += "; before it scales the result"
    return Schedule(
        rows, len(iteration.rows), None, True, code.name, origin, simplest(kernel, rows)
    )


def schedule_of_code(code: Code) -> Schedule:
    """The one schedule that the code applies. A message says whose code cannot be followed."""
    try:
        return schedule_of_reading(read(code))
    except NotAnIteration as fault:
        raise InputError(
            f"{code.name}: {fault}. `audit` shows an input that it gets wrong"
        ) from None
    except Unreadable as reason:
        raise Unreadable(f"{code.name}: {reason}") from None


def schedule_of_reading(reading: Reading) -> Schedule:
    """The one schedule that the code applies, with its kernel for bf16 inputs if it takes any."""
    first, *others = reading.iterations
    schedule = schedule_of_iteration(reading.code, first)
    for other in others:
        shapes = " and ".join(shape_text(each.trace.input.shape) for each in (first, other))
        if other.rows != first.rows:
            raise Unreadable(
                f"it applies different rows to matrices of {shapes}. `audit` covers each"
            )
        same = all(map(same_on_diagonal, first.stages, other.stages))
        if other.trace.input.dtype == first.trace.input.dtype and not same:
            doubt = f"rounds differently on matrices of {shapes}"
            schedule = replace(
                schedule, kernel=CodeKernel(schedule.name, first.dtype, (), doubt=doubt)
            )
    return schedule

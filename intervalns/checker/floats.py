"""The rules for diagonal matrices in floating point: run the programs on every input."""

from bisect import bisect_left, bisect_right
from fractions import Fraction
from math import ceil, floor

from .bands import inside, named, repeats
from .claims import FloatBand
from .programs import Stage
from .proofs import Enumeration, FloatWitness
from .rejections import PastLimit, require
from .rounding import FORMATS, ONE, UNIT, Value, constant, flushed, operations
from .syntax import MAX_STEPS, Interval

MAX_WORK = 4_000_000
_AT_ONCE = 1000


def inputs(dtype: str, sigma: Interval) -> set[Value]:
    """Every number of the dtype in a range that starts at 0 or above."""
    bits, least, top = FORMATS[dtype]
    per_binade = 1 << (bits - 1)

    def value(pattern: int) -> int:
        """What a bit pattern stands for, as in IEEE 754. Greater patterns are greater numbers."""
        exponent, fraction = divmod(pattern, per_binade)
        if exponent == 0:
            return fraction << (least - UNIT)
        return (per_binade + fraction) << (exponent - 1 + least - UNIT)

    finite = range((top - least - bits + 2) * per_binade)
    start = bisect_left(finite, ceil(sigma[0] * ONE), key=value)
    stop = bisect_right(finite, floor(sigma[1] * ONE), key=value)
    return set(map(value, finite[start:stop]))


def run(stage: Stage, flush: bool, values: set[Value]) -> set[Value]:
    """What one step makes of these 1 x 1 matrices. Each operation runs on all of them at once."""
    result = list(map(flushed, values)) if flush else list(values)
    if len(result) > _AT_ONCE:  # every result of a long program is kept until the step ends
        return run(stage, flush, set(result[::2])) | run(stage, flush, set(result[1::2]))
    known: dict[str, list[Value]] = {"x": result, "1": [ONE] * len(values)}
    for i, c in enumerate(stage.constants):
        known[f"c{i}"] = [constant(c)] * len(values)
    for i, (name, dtype, operands) in enumerate(stage.program):
        columns = [known[operand] for operand in operands]
        result = known[f"t{i}"] = list(map(operations(dtype, flush)[name], *columns))
    return set(result)


def afford(claim: FloatBand, counts: list[int]) -> None:
    """Refuse beforehand to take so many values through each step."""
    work = 0
    for step, count in enumerate(counts):
        program, constants = claim.table.row(step)
        work += count * max(3, len(constants), len(program) // 4)
    if work > MAX_WORK:
        raise PastLimit("too-much-work")


def _extent(values: set[Value]) -> Interval:
    require(set(map(type, values)) == {int}, "not-finite")
    return Fraction(min(values)) / ONE, Fraction(max(values)) / ONE


def ranges(claim: FloatBand, proof: Enumeration) -> list[Interval]:
    """Rule: every input is run. Once the set of values and the rows repeat, so does the rest."""
    afford(claim, proof.counts)
    values = inputs(claim.dtype, claim.sigma)
    extents, at_loop = [_extent(values)], None
    for step, count in enumerate(proof.counts):
        require(len(values) == count, "count-is-off")
        if step == proof.loop:
            at_loop = values
        values = run(claim.table.row(step), claim.flush, values)
        extents.append(_extent(values))
    if proof.loop is not None:
        repeats(claim.table, len(proof.counts), proof.loop)
        require(values == at_loop, "loop-not-closed")
    return extents


def proved(claim: FloatBand, proof: Enumeration) -> None:
    """Rule: the values are within the band at every step that the claim names."""
    outputs = named(claim.target, ranges(claim, proof), proof.loop)
    require(outputs == proof.reached, "value-is-off")
    require(inside(outputs, claim.target.band), "leaves-band")


def refuted(claim: FloatBand, witness: FloatWitness) -> None:
    """Rule: at a step that the claim names, one input is outside the band or is not finite."""
    (lo, hi), steps, forever = claim.target
    values = inputs(claim.dtype, (witness.sigma, witness.sigma))
    require(values and claim.sigma[0] <= witness.sigma <= claim.sigma[1], "not-an-input")
    require(steps <= witness.steps <= steps + (MAX_STEPS if forever else 0), "step-not-claimed")
    afford(claim, [1] * witness.steps)
    for step in range(witness.steps):
        values = run(claim.table.row(step), claim.flush, values)
    [end] = values
    value = Fraction(end, ONE) if isinstance(end, int) else str(end)
    require(value == witness.value, "value-is-off")
    require(isinstance(value, str) or not lo <= value <= hi, "meets-band")

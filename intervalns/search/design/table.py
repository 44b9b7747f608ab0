"""A table, step by step. Each row serves what the rows before it gave, as they were rounded.

A sample of dense matrices is carried through the rows chosen so far. Rounding takes some of their
singular values above the outputs over the reals, and the next row is fitted up to there.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from random import Random

from intervalns.model.exact import deviation
from intervalns.model.messages import Progress
from intervalns.results.profile import LIMIT
from intervalns.search.design.guard import SampleRun
from intervalns.search.design.request import Candidate, DesignRequest
from intervalns.search.design.step import Fitted, RowChoice, is_flat

_WORK, _MOST_WORK_A_STEP = 3600, 720
"""The work for one table. To fit, round and try a row of n terms costs n^2."""
_STEPS_IN_ALL = 30
"""Tables are made until they have had so many steps: half as many, for several kernels."""
_SERVED = 0.35, 1.1, 1.2, 1.35
"""How much of the sample's overshoot the last step serves, the one before, and so on. The last
seldom takes a small excess past 2. Earlier ones serve more than was seen, for rarer matrices."""
_UNDER_LIMIT = Fraction("1.95")


def tables(
    request: DesignRequest, degrees: Sequence[int], progress: Progress
) -> Iterator[Candidate]:
    """A few tables, which bf16 rounds differently. None comes if the outputs do not stay positive.

    Python keeps the stream of `Random.random` the same from one version to the next.
    """
    random = Random(f"{list(degrees)} {request.sigma[0]} {request.sigma[1]}")
    several = request.guard is not None and len(request.guard.tried) > 1
    for _ in range(max(1, _STEPS_IN_ALL // max(len(degrees), 5) // (2 if several else 1))):
        if table := _table(request, degrees, random, progress):
            yield table


def _table(
    request: DesignRequest, degrees: Sequence[int], random: Random, progress: Progress
) -> Candidate | None:
    guard, fitted, rows = request.guard, Fitted((), request.sigma, request.sigma), []
    margin, matrices = (guard.margin, guard.matrices(request.norm)) if guard else (0, SampleRun())
    work = min(_WORK // len(degrees), _MOST_WORK_A_STEP)
    for index, degree in enumerate(degrees):
        progress(f"fitting step {index + 1} of {len(degrees)}")
        to_come = len(degrees) - index - 1
        step = partial(RowChoice, request, terms=(degree + 1) // 2, to_come=to_come, random=random)
        if is_flat(fitted.outputs):
            matrices = SampleRun()
        before = _serving(fitted, matrices, margin * _SERVED[min(to_come, len(_SERVED) - 1)])
        chosen = step(before).best(work)
        if to_come:
            matrices = matrices.after(chosen.row, before.to_serve[1])
        elif margin >= 1 and _greatest(matrices, chosen) > LIMIT:  # a wide band leaves little room
            before = _serving(fitted, matrices, margin * _SERVED[-1])
            chosen = step(before).best(work)
            if (seen := _greatest(matrices, chosen)) > _UNDER_LIMIT:
                chosen = step(before, ceiling=chosen.outputs[1] * _UNDER_LIMIT / seen).best(work)
        if chosen.to_serve[0] <= 0:
            return None
        fitted = chosen
        rows.append(fitted.row)
    return Candidate(tuple(rows), float(deviation(fitted.outputs)))


def _serving(fitted: Fitted, matrices: SampleRun, share: float) -> Fitted:
    """The row, with that share of the sample's overshoot among what the next must serve."""
    (low, high), peak = fitted.to_serve, fitted.outputs[1]
    top = peak + Fraction(share) * (matrices.greatest - peak)
    return fitted._replace(to_serve=(low, max(high, top)))


def _greatest(matrices: SampleRun, last: Fitted) -> Fraction:
    return matrices.after(last.row, matrices.greatest).greatest

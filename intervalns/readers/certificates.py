"""Certificates that a user brings: verifying one, and telling which schedule it is about."""

from dataclasses import replace
from fractions import Fraction
from itertools import zip_longest
from pathlib import Path
from typing import assert_never, cast

from intervalns import checker
from intervalns.model.adapting import on_gpu
from intervalns.model.algebra import rows_of_stage
from intervalns.model.claims import Certificate, Floats, Verdict
from intervalns.model.errors import InputError, IntervalnsError
from intervalns.model.exact import text
from intervalns.model.files import PathLike, reading
from intervalns.model.kernels import KERNELS, Kernel
from intervalns.model.program import Name, Operation, Stage, same_on_diagonal
from intervalns.model.schedule import Row, Schedule


class InvalidCertificate(IntervalnsError, checker.Rejected):
    """The checker rejects the certificate. `code` says why."""


def verified(given: PathLike | Certificate) -> checker.Certificate:
    """What a valid certificate, or its file, holds. Else raises `InvalidCertificate`."""
    with reading():
        source = given.text if isinstance(given, Certificate) else checker.read(Path(given))
    try:
        return checker.verify(source)
    except checker.Rejected as reason:
        raise InvalidCertificate(reason.code, reason.detail) from None


def _stage(stage: checker.Stage) -> Stage:
    program = tuple(Operation(cast(Name, op.name), op.dtype, op.operands) for op in stage.program)
    return Stage(program, tuple(stage.constants))


def schedule_of(claim: checker.Claim) -> Schedule:
    """The rows that a claim is about. One of convergence counts as a step for each row."""
    match claim:
        case checker.Band(table, odd, _, target):
            return Schedule(_rows(table, odd), target.steps, table.extend, odd)
        case checker.StepErrorBand(table, _, target):
            return Schedule(_rows(table, True), target.steps, table.extend)
        case checker.FloatBand(stages, _, target):
            rows = tuple(row for stage in stages.rows for row in rows_of_stage(_stage(stage)))
            if len(rows) != len(stages.rows):
                raise InputError("the certificate's programs do not apply one row for each step")
            return Schedule(rows, target.steps, stages.extend)
        case checker.Convergence(table, odd):
            return Schedule(_rows(table, odd), len(table.rows), table.extend, odd)
        case checker.Misses(of):
            return schedule_of(of)
        case checker.TableFloor() | checker.RowFloor():
            raise InputError(
                "the certificate is a floor, which speaks of all rows of some degrees and holds "
                "none. Use the certificate of a band, or the table itself"
            )
        case _:
            assert_never(claim)


def is_endless(claim: checker.Claim) -> bool:
    """Whether a claim speaks of steps without end."""
    match claim:
        case checker.Band() | checker.StepErrorBand() | checker.FloatBand():
            return claim.target.forever
        case checker.Misses(of, endless):
            return endless or is_endless(of)
        case checker.Convergence():
            return True
        case checker.TableFloor() | checker.RowFloor():
            return False
        case _:
            assert_never(claim)


def verdict_on(schedule: Schedule | None, certificate: checker.Certificate) -> Verdict | None:
    """Whether it shows its schedule to meet a target. A proof of misses shows the opposite."""
    match certificate.claim:
        case checker.Misses(of, endless):
            covered = endless or schedule is None or schedule.steps <= of.target.steps
            return "refuted" if covered else None
        case checker.TableFloor() | checker.RowFloor():
            return None
        case checker.Band() | checker.StepErrorBand() | checker.FloatBand() | checker.Convergence():
            return certificate.verdict
        case _:
            assert_never(certificate.claim)


def _rows(table: checker.Table[checker.Polynomial], odd: bool) -> tuple[Row, ...]:
    return tuple(tuple(checker.coefficients(p, odd)) for p in table.rows)


def difference(claim: checker.Claim, schedule: Schedule) -> str | None:
    """The first way in which a claim is not about the schedule."""
    if isinstance(claim, checker.TableFloor | checker.RowFloor):
        return _other_shape(claim, schedule)
    stated = schedule_of(claim)
    if isinstance(claim, checker.Misses):  # it is about many counts, whichever the schedule has
        if schedule.extend is None and len(schedule.rows) < stated.steps:
            return _other_count(stated.steps, schedule)
        of = claim.of._replace(target=claim.of.target._replace(forever=is_endless(claim)))
        return difference(of, replace(schedule, steps=stated.steps))
    if not isinstance(claim, checker.Convergence) and stated.steps != schedule.steps:
        return _other_count(stated.steps, schedule)
    # Two sequences with periods m and n that agree on m + n terms agree for ever.
    settled = 2 * (len(stated.rows) + len(schedule.rows))
    if is_endless(claim):
        schedule.require_extend("a claim about every step")
    steps = range(settled if is_endless(claim) else min(stated.steps, settled))
    for step in steps:
        pairs = zip_longest(_terms(stated, step), _terms(schedule, step), fillvalue=Fraction(0))
        for power, (old, new) in enumerate(pairs):
            if old != new:
                where = f"the coefficient of x^{power} in step {step + 1}"
                return f"{where} is {text(old)} here, and {text(new)} in the schedule"
    if isinstance(claim, checker.FloatBand):
        return _other_operations(claim, schedule, steps)
    return None


def _other_count(steps: int, schedule: Schedule) -> str:
    return f"it is about {steps} steps, and the schedule has {schedule.steps}"


def _other_shape(claim: checker.TableFloor | checker.RowFloor, schedule: Schedule) -> str | None:
    """A floor is about a schedule that has its shape, whatever the digits."""
    one_row = isinstance(claim, checker.RowFloor)
    degrees = [claim.degree] * claim.steps if isinstance(claim, checker.RowFloor) else claim.degrees
    if len(degrees) != schedule.steps:
        return _other_count(len(degrees), schedule)
    if not schedule.odd:
        return "it is about odd rows, and the schedule is a general polynomial"
    for step, (most, degree) in enumerate(zip(degrees, schedule.degrees, strict=True), 1):
        if degree > most:
            return f"step {step} has degree at most {most} here, and {degree} in the schedule"
    if one_row and len(set(schedule.rows[: schedule.steps])) > 1:
        return "it is about one repeated row, and the schedule has several"
    return None


def _terms(schedule: Schedule, step: int) -> list[Fraction]:
    """The coefficients of 1, x, x^2, ... in a step."""
    row = schedule.row(step)
    return [term for c in row for term in (Fraction(0), c)] if schedule.odd else list(row)


def _other_operations(claim: checker.FloatBand, schedule: Schedule, steps: range) -> str | None:
    """Equal polynomials can round differently: even a last coefficient of 0 adds operations."""

    def runs_it(kernel: Kernel) -> bool:
        floats = Floats(claim.dtype, kernel)
        return kernel.flushes == claim.flush and all(
            same_on_diagonal(_stage(claim.table.row(k)), floats.stage(schedule, schedule.index(k)))
            for k in steps
        )

    own = schedule.kernel
    kernels = KERNELS.values() if own is None else (own, on_gpu(own) or own)
    if schedule.odd and any(map(runs_it, kernels)):
        return None
    return f"it has the same polynomials, but other operations and roundings in {claim.dtype}"

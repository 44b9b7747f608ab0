"""What an accepted certificate has established, in words."""

from collections.abc import Iterable
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, Inexact
from fractions import Fraction
from itertools import groupby
from typing import assert_never

from . import claims, proofs
from .claims import Claim, Table, Target
from .programs import Stage, kernel_name
from .rules import Certificate
from .syntax import Interval, Polynomial, coefficients

_REAL = "in exact real arithmetic"
_ORDER = {None: "", "repeat-last": "; the last repeats", "cycle": "; the rows cycle"}
_OBSTACLES = {
    "not-fixed": "1 is not a fixed point of a repeated row, so no input tends to 1",
    "repelling": "the slope at 1 exceeds 1 in size, so all but countably many inputs fail",
    "trapped": "sigma = {} ends up in intervals that do not hold 1",
    "escapes": "sigma = {} escapes, and never comes back",
}


def statement(certificate: Certificate) -> str:
    """The first line gives the verdict and its scope; the rest, the claim in full."""
    verdict, claim, proof = certificate
    opening, truth = ("PROOF", "true") if verdict == "proved" else ("REFUTATION", "FALSE")
    scope, sentence, steps = _claim(claim)
    lines = [f"valid {opening}, {scope}", f"it is {truth} that {sentence}"]
    return "\n  ".join([*lines, *_evidence(claim, proof), *steps])


def _claim(claim: Claim) -> tuple[str, str, list[str]]:
    """The scope, the sentence, and the steps that it is about."""
    match claim:
        case claims.Band(table, odd, sigma, target):
            return _REAL, _band("", sigma, target), _rows(table, odd)
        case claims.StepErrorBand(table, sigma, target, budgets):
            scope = f"with each step within {_numbers(budgets)} of exact in spectral norm"
            return f"for singular values, {scope}", _band("", sigma, target), _rows(table, True)
        case claims.FloatBand(stages, sigma, target, dtype, flush):
            kernel = kernel_name(stages.rows, dtype, flush)
            program = f"the {kernel} kernel" if kernel else "the program below"
            scope = f"for diagonal matrices only, in {dtype} with {program}"
            return scope, _band(f"{dtype} ", sigma, target), _programs(stages, flush)
        case claims.Convergence(table, odd, sigma):
            sentence = f"every positive sigma in [{_numbers(sigma)}] tends to 1"
            return _REAL, sentence, _rows(table, odd)
        case claims.Misses(of, endless):
            (scope, _, rows), (band, steps, forever) = _claim(of), of.target
            counts = "of 1 or more" if endless else f"from 1 to {steps}"
            later = " then or later" if forever else ""
            sentence = f"some sigma in [{_numbers(of.sigma)}] is outside [{_numbers(band)}]"
            return scope, f"after each number of steps {counts}, {sentence}{later}", rows
        case claims.TableFloor(degrees, sigma, delta):
            shape = f"table of odd rows of degrees at most {', '.join(map(str, degrees))}"
            return _REAL, f"every {shape} {_floor(sigma, delta)}", []
        case claims.RowFloor(degree, steps, sigma, cap, delta):
            shape = f"odd row of degree at most {degree}, repeated to step {steps},"
            unless = f"or takes one beyond {_number(cap)} in size at some step"
            return _REAL, f"every {shape} {_floor(sigma, delta)}, {unless}", []
        case _:
            assert_never(claim)


def _evidence(claim: Claim, proof: proofs.Proof) -> list[str]:
    match proof:
        case proofs.Chain() | proofs.InnerChain() | proofs.Enumeration():
            return []
        case proofs.Alternation() | proofs.Bisection():
            return []
        case proofs.Witness(sigma, steps, _, errors, value):
            start = _number(sigma) + (f" with step errors {_numbers(errors)}" if errors else "")
            early = isinstance(claim, claims.RealBand) and steps < claim.target.steps
            when = f"at step {steps}, and never comes back" if early else f"at step {steps}"
            return [f"because sigma = {start} gives a value in [{_numbers(value)}] {when}"]
        case proofs.FloatWitness(sigma, steps, end):
            shown = end if isinstance(end, str) else _number(end)
            return [f"because sigma = {_number(sigma)} gives {shown} at step {steps}"]
        case proofs.Approach():
            return [f"order of convergence: {proof.order}"]
        case proofs.Obstacle(reason, evidence):
            return ["because " + _OBSTACLES[reason].format(evidence and _number(evidence.sigma))]
        case _:
            assert_never(proof)


def _band(dtype: str, sigma: Interval, target: Target) -> str:
    when = f"after step {target.steps}" + (" and all later" if target.forever else "")
    return f"every {dtype}sigma in [{_numbers(sigma)}] is in [{_numbers(target.band)}] {when}"


def _floor(sigma: Interval, delta: Fraction) -> str:
    return f"leaves some sigma in [{_numbers(sigma)}] at least {_number(delta)} from 1"


def _rows(table: Table[Polynomial], odd: bool) -> list[str]:
    powers = "x, x^3, x^5, ..." if odd else "1, x, x^2, ..."
    heading = f"rows, one a step, as coefficients of {powers}{_ORDER[table.extend]}:"
    return [heading, *("  " + _numbers(coefficients(p, odd)) for p in table.rows)]


def _programs(table: Table[Stage], flush: bool) -> list[str]:
    lines = ["numbers below 2^-126 in size become 0"] if flush else []
    lines.append(f"rows, one a step, as constants c0, c1, ...{_ORDER[table.extend]}:")
    for program, stages in groupby(table.rows, key=lambda stage: stage.program):
        lines += ["  " + (_numbers(stage.constants) or "none") for stage in stages]
        lines.append("each of which takes x to " + ("the last of:" if program else "itself"))
        for i, (name, dtype, operands) in enumerate(program):
            lines.append(f"  t{i} = {name}({', '.join(operands)}) in {dtype}")
    return lines


def _numbers(values: Iterable[Fraction]) -> str:
    return ", ".join(map(_number, values))


def _number(value: Fraction) -> str:
    """In full: as a decimal where one exists, and else as a fraction."""
    top, bottom = value.as_integer_ratio()
    context = Context(top.bit_length() + bottom.bit_length(), None, MIN_EMIN, MAX_EMAX, capitals=0)
    decimal = context.divide(top, bottom)
    return (
        f"{Decimal(top)}/{Decimal(bottom)}"
        if context.flags[Inexact]
        else context.to_sci_string(decimal)
    )

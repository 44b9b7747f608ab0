"""The steps of a floating-point claim: as the statement has them, and as the kernel runs them."""

from fractions import Fraction
from math import inf

from intervalns import checker
from intervalns.model.errors import InputError
from intervalns.render.lean import syntax
from intervalns.render.lean.walks import Order

MAX_OPERATIONS = 5000

_NAMES = {"cast": "castTo", "addmm-gpu": "addmmGpu"}
_RULES = [f"Fast.{name}_eq" for name in ("input", "add", "subtract", "multiply", "divide", "addmm")]
_RULES += [f"Fast.{name}_eq" for name in _NAMES.values()]


def order_of(claim: checker.FloatBand) -> Order:
    return Order(len(claim.table.rows), claim.table.extend)


def _constants(stage: checker.Stage) -> dict[str, Fraction]:
    return {f"c{i}": c for i, c in enumerate(stage.constants)} | {"1": Fraction(1)}


def known(value: int | float) -> str:
    """A multiple of 2^-149, or what is not finite, as an `Option Int`."""
    return f"(some ({value:#x} : Int))" if isinstance(value, int) else "none"


def _rounded(constant: Fraction) -> str:
    """A row that is never run may hold a constant that the checker would refuse to round."""
    return known(checker.float_constant(constant) if abs(constant) < 1 << 128 else inf)


def _lines(stage: checker.Stage, fast: bool) -> str:
    """A program, with one `let` for each value that its result depends on."""
    last = f"t{len(stage.program) - 1}" if stage.program else "x"
    used, lines = {last}, [last]
    prefix = "Fast." if fast else ""
    for i, (name, dtype, operands) in reversed(list(enumerate(stage.program))):
        if f"t{i}" in used:
            used.update(operands)
            arguments = " ".join("one" if each == "1" else each for each in operands)
            lines.append(f"let t{i} := {prefix}{_NAMES.get(name, name)} flush {dtype} {arguments}")
    for name, constant in reversed(_constants(stage).items()):
        if name in used:
            value = _rounded(constant) if fast else f"constant {syntax.argument(constant)}"
            lines.append(f"let {'one' if name == '1' else name} := {value}")
    if "x" in used:
        lines.append(f"let x := {prefix}input flush x")
    variable = "x" if "x" in used else "_"
    return f"fun {variable} =>\n  " + "\n  ".join(reversed(lines))


def definitions(claim: checker.FloatBand) -> list[str]:
    size = sum(len(program) + len(constants) + 1 for program, constants in claim.table.rows)
    if size > MAX_OPERATIONS:
        raise InputError(
            f"the programs are past export's limit of {MAX_OPERATIONS} operations and constants"
        )
    order = order_of(claim)
    return [
        "/-- Whether numbers below `2^-126` in size become 0. -/\n"
        f"def flush : Bool := {'true' if claim.flush else 'false'}",
        *(
            f"def {name} : Value → Value := {_lines(stage, fast=False)}"
            for name, stage in zip(order.names, claim.table.rows, strict=True)
        ),
        *order.tabulated("Value"),
        order.iterate("Rat", "Value", "some σ"),
    ]


def data(claim: checker.FloatBand) -> list[str]:
    """`steps`, and the theorem `orbit` that `iterate` applies them."""
    order, parts = order_of(claim), []
    rules: dict[Fraction, str] = {}
    for name, stage in zip(order.names, claim.table.rows, strict=True):
        constants = _constants(stage).values()
        for c in constants:
            if c not in rules:
                rules[c] = f"constant{len(rules)}"
                same = f"constant {syntax.argument(c)} = Option.map Fast.val {_rounded(c)}"
                parts.append(f"theorem {rules[c]} : {same} :=\n  by decide +kernel")
        rewrites = syntax.listed([name, f"{name}Fast", *map(rules.__getitem__, constants), *_RULES])
        parts += [
            f"noncomputable def {name}Fast : Option Int → Option Int := {_lines(stage, fast=True)}",
            syntax.wrapped(
                f"noncomputable def {name}Both : Fast.Step := "
                f"⟨{name}, {name}Fast, fun _ => by simp only {rewrites}⟩"
            ),
        ]
    both = syntax.listed(f"{name}Both" for name in order.names)
    return [
        "set_option linter.unusedSimpArgs false",
        *parts,
        syntax.wrapped(f"noncomputable def steps : List Fast.Step := {both}"),
        syntax.wrapped(f"attribute [local irreducible] {' '.join(order.names)}"),
        "theorem starts (σ : Rat) : iterate σ 0 = some σ := rfl",
        f"theorem orbit (σ : Rat) : Fast.Computed steps {order.function} (iterate σ) :=\n"
        f"  Fast.computed {order.table} rfl fun _ => rfl",
        "attribute [local irreducible] iterate",
    ]


def work(stage: checker.Stage) -> int:
    """About how many roundings one value takes in a step, and as much again for finding it."""
    return 6 + sum(len(operation.operands) for operation in stage.program)

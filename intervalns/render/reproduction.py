"""Programs as torch source, and a few lines that reproduce a witness."""

from collections import Counter
from typing import NamedTuple, assert_never

from intervalns.model.claims import BandClaim, Floats
from intervalns.model.program import Operation, Program, run
from intervalns.model.schedule import Schedule
from intervalns.results.decision import Witness

TORCH_DTYPES = {"bf16": "bfloat16", "fp16": "float16", "fp32": "float32", "fp64": "float64"}

PLACE = "{place}"
"""Stands for the keywords that give a tensor the kernel's dtype and device."""


class _Term(NamedTuple):
    """A torch expression: a matrix of the dtype, or a Python number."""

    text: str
    scalar: bool
    dtype: str

    @property
    def grouped(self) -> str:
        plain = self.text.removesuffix(".T").isalnum() or self.text.endswith(".item()")
        return self.text if plain else f"({self.text})"

    def matrix(self, dtype: str) -> "_Term":
        """As a matrix in that dtype. An identity meets only the witnesses that are square."""
        name = f"torch.{TORCH_DTYPES[dtype]}"
        if self.scalar:
            scale = "" if self.text == "1" else f"{self.grouped} * "
            eye = "torch.eye(len(X), device=X.device)"
            return _Term(f"({scale}{eye}).to({name})", False, dtype)
        return self if self.dtype == dtype else _Term(f"{self.grouped}.to({name})", False, dtype)


def _term(operation: Operation, operands: list[_Term]) -> _Term:
    name, dtype, _ = operation
    if all(each.scalar for each in operands):
        if name == "cast":
            number = f"torch.tensor({operands[0].text}, dtype=torch.{TORCH_DTYPES[dtype]})"
            return _Term(f"{number}.item()", True, dtype)
        operands = [*operands[:-1], operands[-1].matrix(dtype)]
    match name:
        case "cast":
            return operands[0].matrix(dtype)
        case "transpose":
            text = f"{operands[0].grouped}.T"
        case "multiply":
            sign = "*" if any(each.scalar for each in operands) else "@"
            text = f" {sign} ".join(each.grouped for each in operands)
        case "divide":
            text = " / ".join(each.grouped for each in operands)
        case "add" | "subtract":
            sign = "+" if name == "add" else "-"
            text = f" {sign} ".join(each.matrix(dtype).text for each in operands)
        case "addmm" | "addmm-gpu":
            beta, y, alpha, p, q = operands
            matrices = ", ".join(each.matrix(dtype).text for each in (y, p, q))
            scale = "" if alpha.text == "1" else f", alpha={alpha.text}"
            text = f"torch.addmm({matrices}, beta={beta.text}{scale})"
        case _:
            assert_never(name)
    return _Term(text, False, dtype)


def step_source(program: Program, terms: int) -> list[str]:
    """Statements that take X through a program whose `terms` constants are in `row`."""
    names = ["a", "b", "c"] if terms == 3 else [f"c{i}" for i in range(terms)]
    lines = [f"{', '.join(names)}{',' if terms == 1 else ''} = row"] if terms else []
    uses = Counter(name for operation in program for name in operation.operands)
    results = iter(range(len(program)))
    letters = iter([*"ABCDEFGH", *(f"T{i}" for i in range(len(program)))])

    def apply(operation: Operation, operands: list[_Term]) -> _Term:
        term, index = _term(operation, operands), next(results)
        summed = operation.name.startswith(("add", "subtract")) and index < len(program) - 1
        if term.scalar or not (summed or uses[f"t{index}"] > 1):
            return term
        lines.append(f"{(name := next(letters))} = {term.text}")
        return term._replace(text=name)

    dtype = program[-1].dtype if program else ""
    constants = [_Term(name, True, dtype) for name in names]
    result = run(program, _Term("X", False, dtype), _Term("1", True, dtype), constants, apply)
    return [*lines, f"X = {result.text}"]


def reproduction(claim: BandClaim, witness: Witness) -> str:
    """A program that runs a floating-point witness through its kernel, and prints its value."""
    assert isinstance(claim.arithmetic, Floats)
    value = witness.value if isinstance(witness.value, str) else float(witness.value[0])
    start = [f"X = torch.tensor([[{float(witness.sigma)}]], {PLACE})"]
    lines = run_source(claim.schedule, claim.arithmetic, witness.steps, start)
    return "\n".join([*lines, f"print(X.item())  # {value}"])


def run_source(schedule: Schedule, arithmetic: Floats, steps: int, start: list[str]) -> list[str]:
    """A program that takes X through the steps. `start` makes X, with `PLACE` for its dtype."""
    stages = [arithmetic.stage(schedule, i) for i in range(min(steps, len(schedule.rows)))]
    programs = list(dict.fromkeys((stage.program, len(stage.constants)) for stage in stages))
    rows = [tuple(map(float, stage.constants)) for stage in stages]
    on_gpu = any(each.name == "addmm-gpu" for program, _ in programs for each in program)
    place = f"dtype=torch.{TORCH_DTYPES[arithmetic.dtype]}" + (', device="cuda"' if on_gpu else "")
    lines = ["import torch"]
    if arithmetic.kernel.flushes and arithmetic.dtype == "bf16":
        lines.append("torch.set_flush_denormal(True)")
    if len(programs) == 1:
        entries, variables, body = list(map(str, rows)), "row", step_source(*programs[0])
    else:
        kinds = [programs.index((stage.program, len(stage.constants))) for stage in stages]
        entries, variables, body = list(map(str, zip(kinds, rows, strict=True))), "kind, row", []
        for kind, program in enumerate(programs):
            body += [f"if kind == {kind}:", *(f"    {line}" for line in step_source(*program))]
    if len(entries) == 1:
        lines.append(f"rows = [{entries[0]}]")
    else:
        lines += ["rows = [", *(f"    {entry}," for entry in entries), "]"]
    return [
        *lines,
        *(line.replace(PLACE, place) for line in start),
        f"for {variables} in {_order(schedule, len(rows), steps)}:",
        *(f"    {line}" for line in body),
    ]


def _order(schedule: Schedule, rows: int, steps: int) -> str:
    """An expression for the rows of so many steps."""
    if steps == rows:
        return "rows"
    if rows == 1:
        return f"rows * {steps}"
    if schedule.extend == "cycle":
        return f"(rows * {-(-steps // rows)})[:{steps}]"
    return f"rows + rows[-1:] * {steps - rows}"

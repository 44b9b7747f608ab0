"""A design as Python source, ready to paste. `--schedule` reads each form back."""

from fractions import Fraction
from typing import assert_never

from intervalns.model.exact import text
from intervalns.model.kernels import KERNELS, BorrowedKernel, NamedKernel
from intervalns.render.reproduction import step_source
from intervalns.render.words import row_text
from intervalns.results.design import Design, Form, Layout

_GRAM_STEPS = """\
identity = torch.eye(X.size(-2), dtype=X.dtype, device=X.device)
for step, (a, b, c) in enumerate(COEFFICIENTS):
    if step in RESTARTS:
        R = X @ X.mT
    Z = torch.baddbmm(R, R, R, beta=b, alpha=c) if c else b * R
    Q = Z + a * identity if step in RESTARTS else torch.baddbmm(Q, Q, Z, beta=a)
    if step + 1 in RESTARTS or step + 1 == STEPS:
        X = Q @ X
    else:
        RZ = torch.baddbmm(R, R, Z, beta=a)
        R = torch.baddbmm(RZ, Z, RZ, beta=a)"""

_OPTAX_LAYOUT = """\
import jax
import optax


def axes(p):
    return optax.contrib.MuonDimensionNumbers({}) if p.ndim > 1 else None"""
_OPTAX_AXES = {"filters": "0, tuple(range(1, p.ndim))", "stacks": "-2, -1"}


def source(design: Design, form: Form, layout: Layout | None) -> str:
    """The code for that format. A table alone does not give the Gram form, so that is torch's.

    It takes tensors in the `layout` of those that the design was fitted to, if there were any.
    """
    match form:
        case "python" | "json":
            lines = _function(design, layout) if design.restarts else _table(design)
        case "torch":
            lines = _torch(design, layout)
        case "optax":
            lines = _optax(design, layout)
        case "timm":
            lines = _timm(design)
        case _:
            assert_never(form)
    return "\n".join(lines)


def _rows(design: Design, least: int = 3) -> list[str]:
    """Loops unpack three coefficients, even of a cubic."""
    return [row_text((*row, *[Fraction(0)] * (least - len(row)))) for row in design.rows]


def _table(design: Design) -> list[str]:
    """For the user's own loop, which must scale each matrix as the design assumed."""
    kernel = design.arithmetics[0].kernel if design.rounded else None
    least = len(kernel.places) if isinstance(kernel, BorrowedKernel) else 3 if kernel else 0
    norm = f"FROBENIUS_NORM = {text(design.sigma[1])}  # Scale each matrix to this first."
    return _literal(design, least) + ([] if design.sigma[1] == 1 else [norm])


def _literal(design: Design, least: int) -> list[str]:
    """The rows and the steps as two constants."""
    rows = [f"    {row}," for row in _rows(design, least)]
    return ["COEFFICIENTS = [", *rows, "]", f"STEPS = {design.steps}"]


def _torch(design: Design, layout: Layout | None) -> list[str]:
    """A call of torch's own Muon if that runs just what was certified, and else the iteration."""
    fits = design.constant and design.degrees[0] <= 5 and design.steps < 100
    fused = design.rounded and design.arithmetics[0].kernel.name.startswith("fused")
    if not (fits and fused and design.sigma[1] == 1 and layout in (None, "matrices")):
        return _function(design, layout)
    arguments = [f"ns_coefficients={_rows(design)[0]}", f"ns_steps={design.steps}"]
    return _maker("import torch", "params, lr", "torch.optim.Muon", ["params", "lr=lr", *arguments])


def _optax(design: Design, layout: Layout | None) -> list[str]:
    rows = _rows(design)
    table = rows[0] if len(rows) == 1 else _listed(rows, "()")
    arguments = ["learning_rate", f"ns_coeffs={table}", f"ns_steps={design.steps}"]
    imports = "import optax"
    if layout in _OPTAX_AXES:
        imports = _OPTAX_LAYOUT.format(_OPTAX_AXES[layout])
        arguments.append("muon_weight_dimension_numbers=lambda params: jax.tree.map(axes, params)")
    caveat = "# optax iterates in the gradients' dtype."
    return [caveat, *_maker(imports, "learning_rate", "optax.contrib.muon", arguments)]


def _timm(design: Design) -> list[str]:
    table = _listed(_rows(design), "[]")
    arguments = ["params", "lr=lr", f"ns_coefficients={table}", f"ns_steps={design.steps}"]
    if design.sigma[1] != 1:
        arguments.append(f"safety_factor={text(1 / design.sigma[1])}")
    caveat = "# On DTensor parameters timm rounds otherwise: design with --kernel unfused-paren."
    if design.arithmetics[0].kernel.name == "unfused-paren":
        caveat = "# For DTensor parameters, on which timm rounds as this kernel does."
    return [caveat, *_maker("import timm.optim", "params, lr", "timm.optim.Muon", arguments)]


def _listed(rows: list[str], brackets: str) -> str:
    inner = "".join(f"            {row},\n" for row in rows)
    return f"{brackets[0]}\n{inner}        {brackets[1]}"


def _maker(imports: str, parameters: str, optimizer: str, arguments: list[str]) -> list[str]:
    call = [f"    return {optimizer}(", *(f"        {each}," for each in arguments), "    )"]
    return [imports, "", "", f"def make_optimizer({parameters}):", *call]


def _function(design: Design, layout: Layout | None) -> list[str]:
    """The whole iteration, for a matrix and a batch or filter. An ideal design runs in float64."""
    constants, narrowed = _literal(design, 3), ".bfloat16()" if design.rounded else ""
    if design.restarts:
        constants.append(f"RESTARTS = {list(design.restarts)}")
        narrowed = ".half()"
    scale = "" if design.sigma[1] == 1 else f" * ({text(design.sigma[1])})"
    body = [
        "X = G.flatten(1)" if layout == "filters" else "X = G",
        "tall = X.size(-2) > X.size(-1)",
        f"X = (X.mT if tall else X).{'float' if design.rounded else 'double'}()",
        "X = X.reshape(-1, X.size(-2), X.size(-1))",
        f"X = (X / X.norm(dim=(-2, -1), keepdim=True).clamp(min=eps){scale}){narrowed}",
        *(_GRAM_STEPS.splitlines() if design.restarts else _steps(design)),
        "return (X.mT if tall else X).reshape(G.shape)",
    ]
    function = ["def orthogonalize(G, eps=1e-7):", *(f"    {line}" for line in body)]
    return ["import torch", "", *constants, "", "", *function]


def _steps(design: Design) -> list[str]:
    """The loop, rounded as the certified kernel rounds."""
    kernel = design.arithmetics[0].kernel if design.rounded else KERNELS["fused"]
    assert isinstance(kernel, NamedKernel)
    stages = [kernel.stage(row, "bf16") for row in design.rows]
    bodies = {len(row): step_source(program, len(row)) for program, row in stages}
    step = next(iter(bodies.values())) if len(bodies) == 1 else []
    if len(bodies) > 1:
        for terms, body in bodies.items():
            step += [f"if len(row) == {terms}:", *(f"    {line}" for line in body)]
    batched = [line.replace("addmm", "baddbmm").replace("X.T", "X.mT") for line in step]
    rows = "COEFFICIENTS * STEPS" if design.constant else "COEFFICIENTS"
    return [f"for row in {rows}:", *(f"    {line}" for line in batched)]

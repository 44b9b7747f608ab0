"""A design as Python source, ready to paste. `--schedule` reads each form back."""

from collections.abc import Callable
from fractions import Fraction

from intervalns.model.claims import Floats
from intervalns.model.errors import InputError
from intervalns.model.kernels import find_kernel
from intervalns.model.schedule import Row
from intervalns.render.reproduction import step_source
from intervalns.render.words import row_text
from intervalns.results.design import Design


def literal(design: Design, written: Callable[[Row], str] = row_text) -> list[str]:
    """The rows and the steps as two constants."""
    rows = [f"    {written(row)}," for row in design.rows]
    return ["COEFFICIENTS = [", *rows, "]", f"STEPS = {design.steps}"]


def torch(design: Design) -> list[str]:
    """A call of torch's own Muon if that can run the design, and else the iteration itself."""
    kernel = _kernel(design) or "fused"
    if find_kernel(kernel).rounds_coefficients:
        raise InputError(f"torch does not round as the {kernel} kernel does: use another `format`")
    takes = len(design.rows) == 1 and len(design.rows[0]) <= 3 and design.steps < 100
    if not (takes and kernel == "fused"):
        return [
            "import torch",
            "",
            *literal(design, _padded),
            "",
            "",
            *_iteration(design, kernel),
        ]
    return [
        "import torch",
        "",
        "",
        "def make_optimizer(params, lr):",
        "    return torch.optim.Muon(",
        "        params,",
        "        lr=lr,",
        f"        ns_coefficients={_padded(design.rows[0])},",
        f"        ns_steps={design.steps},",
        "    )",
    ]


def optax(design: Design) -> list[str]:
    """A call of optax's Muon."""
    if max(design.degrees) > 5:
        raise InputError(
            "optax takes three coefficients a step: use `degree=5`, or another `format`"
        )
    if len(design.rows) == 1:
        rows = [f"        ns_coeffs={_padded(design.rows[0])},"]
    else:
        inner = [f"            {_padded(row)}," for row in design.rows]
        rows = ["        ns_coeffs=(", *inner, "        ),"]
    caveat = (
        "# optax iterates in the gradients' dtype. If that is bf16, design with --kernel optax."
    )
    return [
        *[caveat] * (_kernel(design) != "optax"),
        "import optax",
        "",
        "",
        "def make_optimizer(learning_rate):",
        "    return optax.contrib.muon(",
        "        learning_rate,",
        *rows,
        f"        ns_steps={design.steps},",
        "    )",
    ]


FORMS: dict[str, Callable[[Design], list[str]]] = {
    "python": literal,
    "torch": torch,
    "optax": optax,
}


def _kernel(design: Design) -> str | None:
    arithmetic = design.bf16 and design.bf16.claim.arithmetic
    return arithmetic.kernel.name if isinstance(arithmetic, Floats) else None


def _padded(row: Row) -> str:
    """The frameworks unpack three coefficients, even of a cubic."""
    return row_text((*row, *[Fraction(0)] * (3 - len(row))))


def _iteration(design: Design, name: str) -> list[str]:
    """The steps, rounded as the certified kernel rounds. An ideal table runs in float64."""
    stages = [find_kernel(name).stage(row, "bf16") for row in design.rows]
    bodies = {len(row): step_source(program, len(row)) for program, row in stages}
    step = next(iter(bodies.values())) if len(bodies) == 1 else []
    if len(bodies) > 1:
        for terms, body in bodies.items():
            step += [f"if len(row) == {terms}:", *(f"    {line}" for line in body)]
    return [
        "def newton_schulz_step(X, row):",
        *(f"    {line}" for line in [*step, "return X"]),
        "",
        "",
        "def orthogonalize(G, eps=1e-7):",
        "    tall = G.size(0) > G.size(1)",
        f"    X = (G.T if tall else G).{'bfloat16' if design.bf16 else 'double'}()",
        "    X = X / X.norm().clamp(min=eps)",
        "    for _ in range(STEPS):" if design.constant else "    for row in COEFFICIENTS:",
        f"        X = newton_schulz_step(X, {'COEFFICIENTS[0]' if design.constant else 'row'})",
        "    return X.T if tall else X",
    ]

"""What is known of a design, in words and for `--json`."""

from intervalns.model.exact import down, interval_text, text
from intervalns.model.messages import count
from intervalns.render import words
from intervalns.render.design_code import FORMS
from intervalns.results.bound import Bound
from intervalns.results.design import BF16_RESOLUTION, Design, Unattainable

CITATION = "Amsel et al., The Polar Express, arXiv:2505.16932"


def report(design: Design, paths: list[str], form: str = "python") -> str:
    """Python source to paste, under a comment that says what is proved of it."""
    comment = _comment(design, [ascii(path)[1:-1] for path in paths])
    return "\n".join([*(f"# {line}".rstrip() for line in comment), "", *FORMS[form](design)])


def failure_report(reason: Unattainable, _: list[str]) -> str:
    return f"NO DESIGN: {reason}"


def failure_fields(reason: Unattainable, _: list[str]) -> dict[str, object]:
    return {**dict.fromkeys(("rows", "steps", "delta")), "reason": str(reason)}


def _comment(design: Design, paths: list[str]) -> list[str]:
    """What kind of design this is, what is proved of it, and how near the best it is."""
    steps, degrees = count(design.steps, "step"), design.degrees
    shown = ", ".join(map(str, degrees if len(set(degrees)) > 1 else degrees[:1]))
    kind = "The best single row found" if design.constant else "A table"
    cost = f"{design.schedule.products} matrix products"
    lines = [f"{kind}: {steps} of degree {shown}, {cost}."]
    if design.bf16 is None:
        lines.append("IDEAL: for exact reals only. It has no margin, and may blow up in bfloat16.")
    for band in filter(None, (design.real, design.bf16)):
        lines += _proved(band)
    return [*lines, "", *words.labelled([*_facts(design), *words.written(paths)])]


def _proved(band: Bound) -> list[str]:
    arithmetic = band.claim.arithmetic
    ends = words.band_text(band.claim.band, arithmetic)
    return [
        "",
        f"PROVED {words.scope(arithmetic)}:",
        f"  {words.inputs_text(band.claim)} ends in {ends}",
    ]


def _facts(design: Design) -> words.Facts:
    facts = []
    if design.least_delta:
        bound = (
            f"no table of these degrees has delta below {text(down(design.least_delta))} "
            f"on {interval_text(design.sigma)}\n"
            "computed: each step's bound, exactly, from alternation points\n"
            f"cited: the best steps make the best table\n({CITATION})"
        )
        facts.append(("lower bound", bound))
    if design.least_products is not None:
        cheapest = design.least_products >= design.schedule.products
        fewer = (
            f"no table of the degrees on offer takes fewer than {design.least_products} products"
        )
        facts.append(("cost", "the least possible: " * cheapest + fewer))
    if design.bf16 and design.target is not None and design.bf16.delta[1] > design.target:
        spacing = f"the spacing of bf16 above 1 is {text(BF16_RESOLUTION)}"
        facts.append(("note", f"the target is met over the reals only: {spacing}"))
    if design.schedule.degrees != design.degrees:
        why = "bf16, or `digits`, has too few digits to gain from them"
        facts.append(("note", f"some of the highest coefficients are 0: {why}"))
    return facts


def fields(design: Design, paths: list[str]) -> dict[str, object]:
    """The design for `--json`. `--schedule` reads its `rows` and `steps` back."""

    def band(bound: Bound) -> dict[str, object]:
        claim = bound.claim
        scope = words.scope(claim.arithmetic)
        return {"scope": scope, "sigma": claim.sigma, "band": claim.band, "delta": bound.delta}

    return {
        "rows": design.rows,
        "steps": design.steps,
        "products": design.schedule.products,
        "ideal": design.bf16 is None,
        "constant": design.constant,
        **band(design.real),
        "bf16": design.bf16 and band(design.bf16),
        "lower_bound": {
            "delta": design.least_delta,
            "sigma": design.sigma,
            "products": design.least_products,
            "computed": "each step's bound, from alternation points",
            "cited": f"greedy composition is optimal: {CITATION}",
        },
        "certificates": paths,
    }

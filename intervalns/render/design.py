"""What is known of a design, in words and for `--json`."""

from textwrap import fill
from typing import assert_never

from intervalns.model.claims import RowFloorClaim, TableFloorClaim
from intervalns.model.exact import down, interval_text, text
from intervalns.model.flops import flops
from intervalns.model.kernels import BorrowedKernel
from intervalns.model.messages import count
from intervalns.render import dense, words
from intervalns.results.bound import Bound, Floor
from intervalns.results.design import BF16_RESOLUTION, Design, TensorFit, Unattainable
from intervalns.results.profile import LARGEST_SIZE, LIMIT

_WIDTH = 72


def report(design: Design, paths: list[str]) -> str:
    """Python source to paste, under a comment that says what is proved of it."""
    lines = [_heading(design), *_bands(design), ""]
    lines += words.labelled([*_facts(design), *words.written([*map(_plain, paths)])])
    comment = [f"# {line}".rstrip() for line in "\n".join(lines).splitlines()]
    return "\n".join([*comment, "", design.code])


def failure_report(reason: Unattainable, paths: list[str]) -> str:
    proved = ["PROVED in exact real arithmetic, by a floor under delta."] if reason.floor else []
    return "\n".join([f"NO DESIGN: {reason}", *proved, *words.labelled(words.written(paths))])


def failure_fields(reason: Unattainable, paths: list[str]) -> dict[str, object]:
    return {
        **dict.fromkeys(("rows", "steps", "delta")),
        "reason": str(reason),
        "lower_bound": reason.floor and _floor_fields(reason.floor),
        "certificates": paths,
    }


def _plain(name: str) -> str:
    """A user's file name, which must not end the comment that it stands in."""
    return ascii(name)[1:-1]


def _heading(design: Design) -> str:
    steps, degrees = count(design.steps, "step"), design.degrees
    shown = ", ".join(map(str, degrees if len(set(degrees)) > 1 else degrees[:1]))
    kind = "The best single row found" if design.constant else "A table"
    cost = "in the Gram form" if design.restarts else f"{design.schedule.products} matrix products"
    return f"{kind}: {steps} of degree {shown}, {cost}."


def _bands(design: Design) -> list[str]:
    lines = []
    if not design.rounded:
        lines.append("IDEAL: for exact reals only. It has no margin, and may blow up in bfloat16.")
    claim = design.real.claim
    lines += ["", f"PROVED {words.scope(claim.arithmetic)}:"]
    lines.append(f"  {words.inputs_text(claim)} ends in {words.band_text(claim.band)}")
    if design.rounded:
        inputs = words.inputs_text(design.rounded[0].claim)
        lines += ["", f"PROVED for diagonal matrices only: {inputs} ends in"]
        table = [
            [
                f"with {_plain(words.kernel_text(each.kernel))}",
                words.band_text(band.claim.band, each),
            ]
            for each, band in zip(design.arithmetics, design.rounded, strict=True)
        ]
        lines += [f"  {line}" for line in words.columns(table)]
    return lines


def _facts(design: Design) -> words.Facts:
    facts = []
    if design.floor:
        facts.append(("lower bound", fill(f"PROVED: {floor_text(design.floor)}", _WIDTH)))
    if design.dense:
        facts.append(("dense", _dense(design)))
    if design.flops is not None:
        facts.append(("cost", _flops(design)))
    if design.least_products is not None:
        fewer = (
            f"no table of the degrees on offer takes fewer than {design.least_products} products"
        )
        if design.least_products >= design.schedule.products:
            fewer = f"the least possible: {fewer}"
        facts.append(("cost", fewer))
    if design.fit:
        facts.append(("tensors", _fit(design, design.fit)))
    return [*facts, *(("note", fill(note, _WIDTH)) for note in _notes(design))]


def _dense(design: Design) -> str:
    lines = [f"the smallest constructed matrix found to end with a singular value above {LIMIT}"]
    for floats, witness in design.dense:
        size = dense.size_text(witness) if witness else f"none up to size {LARGEST_SIZE}"
        lines.append(f"  with {_plain(words.kernel_text(floats.kernel))}: {size}")
    return "\n".join([*lines, f"{dense.EVIDENCE}. Finding none proves nothing"])


def _flops(design: Design) -> str:
    assert design.shape
    rows, columns = design.shape
    cost = f"{design.flops:.4g} FLOPs at {rows} x {columns}"
    if design.restarts:
        cost += f"; the same rows in the usual form take {flops(design.schedule, design.shape):.4g}"
    return cost


def _fit(design: Design, fit: TensorFit) -> str:
    matrices = "1 matrix" if fit.matrices == 1 else f"{fit.matrices} matrices"
    skipped = f" ({count(fit.skipped, 'tensor')} skipped)" if fit.skipped else ""
    return (
        f"`sigma_min={text(design.sigma[0])}` was chosen for your {matrices}{skipped}\n"
        f"measured: the RMS error is {fit.error:.3g}, where Muon's is {fit.muon_error:.3g}\n"
        f"measured: {fit.share_below:.1%} of the singular values lie below the range"
    )


def _notes(design: Design) -> list[str]:
    notes = []
    if design.target and any(band.delta[1] > design.target for band in design.rounded):
        spacing = f"the spacing of bf16 above 1 is {text(BF16_RESOLUTION)}"
        notes.append(f"the target is met over the reals only: {spacing}")
    if design.schedule.degrees != design.degrees:
        why = "bf16, or `digits`, has too few digits to gain from them"
        notes.append(f"some of the highest coefficients are 0: {why}")
    if design.constant and not (design.floor and isinstance(design.floor.claim, RowFloorClaim)):
        notes.append("no floor was proved for a single row, so a better one may exist")
    kernel = design.arithmetics[0].kernel if design.rounded else None
    if isinstance(kernel, BorrowedKernel):
        flipped = [str(k) for k, (_, sign) in enumerate(kernel.places, 1) if sign < 0]
        if flipped:
            which = " and ".join(flipped)
            notes.append(f"your loop negates coefficient {which}: flip that sign as you paste it")
    return notes


def fields(design: Design, paths: list[str]) -> dict[str, object]:
    """The design for `--json`. `--schedule` reads its `rows` and `steps` back."""
    no_floor = {"delta": design.least_delta, "sigma": design.sigma, "statement": None}
    lower_bound = _floor_fields(design.floor) if design.floor else no_floor
    rounded = zip(design.arithmetics, design.rounded, strict=True)
    return {
        "rows": design.rows,
        "steps": design.steps,
        "frobenius_norm": design.sigma[1],
        "products": design.schedule.products,
        "shape": design.shape,
        "flops": design.flops,
        "restarts": design.restarts,
        "ideal": not design.rounded,
        "constant": design.constant,
        **_band_fields(design.real),
        "bf16": design.bf16 and _band_fields(design.bf16),
        "kernels": {each.kernel.name: _band_fields(band) for each, band in rounded},
        "dense": {each.kernel.name: found and found.size for each, found in design.dense},
        "lower_bound": {**lower_bound, "products": design.least_products},
        "tensors": design.fit and vars(design.fit),
        "code": design.code,
        "certificates": paths,
    }


def _band_fields(bound: Bound) -> dict[str, object]:
    claim = bound.claim
    scope = words.scope(claim.arithmetic)
    return {"scope": scope, "sigma": claim.sigma, "band": claim.band, "delta": bound.delta}


def _floor_fields(proved: Floor) -> dict[str, object]:
    return {"delta": proved.delta, "sigma": proved.claim.sigma, "statement": floor_text(proved)}


def floor_text(floor: Floor) -> str:
    """What a floor proves, with any restriction. The figure is rounded down."""
    below = f"delta below {text(down(floor.delta))} on {interval_text(floor.claim.sigma)}"
    match floor.claim:
        case TableFloorClaim(degrees):
            return f"no table of {count(len(degrees), 'step')} of these degrees has {below}"
        case RowFloorClaim(degree, steps, _, cap):
            return (
                f"no single row of degree {degree} has {below} after {count(steps, 'step')}, "
                f"among rows that keep every value within {text(cap)} in size"
            )
        case _:
            assert_never(floor.claim)

"""A report in words, and as the fields of `--json`. Bounds are rounded outward."""

from collections import defaultdict
from fractions import Fraction
from math import isfinite, prod

from intervalns.model.claims import REALS, Floats
from intervalns.model.exact import deviation, down, exact, interval_text, text, up
from intervalns.model.messages import count
from intervalns.render import words
from intervalns.render.words import Facts
from intervalns.results.matrices import Analysis, Report
from intervalns.results.threshold import SERVED_WITHIN, Threshold

Table = list[list[str]]

_HEADING = "Bounds on ||NS(G) - U V^T||_2 in exact real arithmetic, for G over its Frobenius norm:"
TRUST = (
    "the checker re-validated the scalar band on each range of singular values.\n"
    "That the singular values lie there rests on the enclosure: an SVD with its\n"
    "residual and rounding errors bounded, which the checker does not see.\n"
    "The measured error is one run in float64, and proves nothing"
)

_DIGITS = 5
_NAMES_SHOWN = 2
_LONGEST_NAME = 120
_SMALL_NORM = Fraction(1, 10**5)


def report(result: Report, paths: list[str]) -> str:
    facts = _facts(result)
    if paths:
        facts.append(("certificates", f"{len(paths)}, from {paths[0]} on"))
    lines = [_HEADING, "", *words.columns(_table(result)), "", *words.labelled(facts)]
    if result.floats and result.budget is not None:
        table = words.columns(_rounded_table(result, result.budget))
        budget = words.labelled([("budget", _budget_text(result.budget))])
        lines += ["", _rounded_heading(result.floats), "", *table, "", *budget]
    return "\n".join(lines)


def _name(name: str) -> str:
    name = name if len(name) <= _LONGEST_NAME else "..." + name[-_LONGEST_NAME:]
    return name if name and name.isascii() and name.isprintable() else ascii(name)


def _range(counts: tuple[int, int]) -> str:
    return f"{counts[0]}" if counts[0] == counts[1] else f"{counts[0]} to {counts[1]}"


def _bound(error: Fraction | None) -> str:
    return "diverges" if error is None else text(up(error, _DIGITS))


def _measured(value: float, digits: int = _DIGITS) -> str:
    return f"{value:#.{digits}g}" if isfinite(value) else "overflow"


def _unserved(each: Analysis) -> str:
    if each.unserved is None:
        return "-"
    total = len(each.spectrum)
    return f"{_range(each.unserved)} of {total} ({each.unserved[1] / total:.1%})"


def _table(result: Report) -> Table:
    """A line for each matrix, under a line of headings."""
    headings = ["matrix", "shape", "sigma_min >=", "sigma_max <=", "error <=", "measured"]
    return [[*headings, "not served"]] + [
        [
            _name(each.name),
            "x".join(map(str, each.shape)),
            text(down(each.sigma_min[0], _DIGITS)),
            text(up(each.sigma_max[1], _DIGITS)),
            _bound(each.polar_error),
            _measured(each.measured_error),
            _unserved(each),
        ]
        for each in result.matrices
    ]


def _facts(result: Report) -> Facts:
    """What the table needs beside it."""
    served = f"nothing: sigma = 1 itself ends further than {text(SERVED_WITHIN[-1])} from 1"
    if result.served:
        sigma, delta = text(result.served.sigma), text(result.served.delta)
        served = f"singular values from {sigma} to 1, which end within {delta} of 1"
    notes = [f"{_name(each.name)}: {note}" for each in result.matrices for note in _notes(each)]
    listed = [
        ("schedule", words.schedule_text(result.schedule)),
        ("served", served),
        ("notes", "\n".join(notes)),
        ("skipped", _skipped(result)),
        ("trust", TRUST),
    ]
    return [(label, fact) for label, fact in listed if fact]


def _notes(each: Analysis) -> list[str]:
    notes = []
    if len(each.shape) > 2:
        notes.append(f"flattened to {each.shape[0]}x{prod(each.shape[1:])}, as a conv filter")
    (surely, possibly), total = each.rank, len(each.spectrum)
    rank = f"rank {_range(each.rank)} of {total}"
    if surely < possibly:
        notes.append(
            f"{rank}, with {count(possibly - surely, 'singular value')} too near 0 to tell.\n"
            f"  Measured is as if the rank is {surely}; then error <= {_bound(each.leading_error)}"
        )
    elif surely < total:
        notes.append(f"{rank}, so U V^T is a partial isometry")
    if each.polar_error is None:
        notes.append("the schedule diverges on some input from sigma_min to sigma_max")
    if (norm := each.spectrum.norm[1]) < _SMALL_NORM:
        notes.append(
            f"its norm is at most {text(up(norm, 2))}, so an optimizer's eps of 1e-7 may shrink it"
        )
    return notes


def _skipped(result: Report) -> str:
    groups = defaultdict(list)
    for each in result.skipped:
        groups[each.reason].append(_name(each.name))
    lines = []
    for reason, names in groups.items():
        more = f" and {len(names) - _NAMES_SHOWN} more" * (len(names) > _NAMES_SHOWN)
        listed = ", ".join(names[:_NAMES_SHOWN]) + more
        lines.append(f"{listed}: {reason}" if len(names) == 1 else f"{listed}:\n  {reason}")
    return "\n".join(lines)


def _rounded_heading(floats: Floats) -> str:
    """The scope of the second table."""
    return (
        f"MEASURED, not proved: one run in {floats.dtype} with {words.kernel_text(floats.kernel)}:"
    )


def _rounded_table(result: Report, budget: Threshold) -> Table:
    """Each step's measured error, beside the budget."""
    rows = [["matrix", "from U V^T", "input error", "budget", "covers", "within", "step errors"]]
    for each in result.matrices:
        assert each.rounded
        rows.append(
            [
                _name(each.name),
                _measured(each.rounded.polar_error),
                _measured(each.rounded.input_error, 3),
                "none" if budget.holds is None else text(budget.holds),
                f"{_covered(each, budget)} of {len(each.spectrum)}",
                "yes" if _within(each, budget) else "NO",
                " ".join(f"{_measured(error, 3):<8}" for error in each.rounded.step_errors),
            ]
        )
    return rows


def _within(each: Analysis, budget: Threshold) -> bool:
    assert each.rounded
    return budget.holds is not None and max(each.rounded.step_errors) <= budget.holds


def _covered(each: Analysis, budget: Threshold) -> int:
    """How many singular values surely lie among the inputs that the budget is for."""
    if budget.proof is None:
        return 0
    return len(each.spectrum) - each.spectrum.below(budget.proof.claim.sigma[0])[1]


def _budget_text(budget: Threshold) -> str:
    """What the budget guarantees, or why there is none."""
    claim = budget.decision.claim
    sigma, delta = interval_text(claim.sigma), text(deviation(claim.band))
    if budget.holds is None:
        return (
            f"none: even with exact steps, some input in {sigma} ends further than {delta}\n"
            "from 1. Raise `sigma_min` or `delta`"
        )
    return (
        f"proved: if each step errs by at most {text(budget.holds)} in spectral norm, singular\n"
        f"values that start in {sigma} end within {delta} of 1. The others are not covered"
    )


def fields(result: Report, written: list[str]) -> dict[str, object]:
    """The report for `--json`."""
    budget, floats = result.budget, result.floats
    paths = dict(zip(result.certificates(), written, strict=False))
    return {
        "scope": words.scope(REALS),
        "trust": TRUST.replace("\n", " "),
        "schedule": words.schedule_fields(result.schedule),
        "served": result.served and vars(result.served),
        "matrices": [
            _matrix_fields(each, budget) | {"certificate": paths.get(stem)}
            for stem, each in result.stems().items()
        ],
        "skipped": [vars(each) for each in result.skipped],
        "floats": floats and {"dtype": floats.dtype, "kernel": floats.kernel.name},
        "budget": None
        if budget is None
        else {
            "step_error": budget.holds,
            "sigma": budget.decision.claim.sigma,
            "band": budget.decision.claim.band,
            "certificate": paths.get("budget"),
        },
    }


def _number(value: float) -> Fraction | None:
    return exact(value) if isfinite(value) else None


def _matrix_fields(each: Analysis, budget: Threshold | None) -> dict[str, object]:
    keys = ("name", "shape", "sigma_min", "sigma_max", "polar_error", "leading_error", "rank")
    return {key: getattr(each, key) for key in keys} | {
        "singular_values": len(each.spectrum),
        "unserved": each.unserved,
        "norm": each.spectrum.norm,
        "measured_error": _number(each.measured_error),
        "measured_in_dtype": None
        if each.rounded is None or budget is None
        else {
            "input_error": _number(each.rounded.input_error),
            "step_errors": [_number(error) for error in each.rounded.step_errors],
            "covered": _covered(each, budget),
            "within_budget": _within(each, budget),
            "polar_error": _number(each.rounded.polar_error),
        },
    }

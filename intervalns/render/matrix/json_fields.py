"""One schedule's report, for `--json`."""

from fractions import Fraction
from math import isfinite

from intervalns.model.claims import REALS
from intervalns.model.exact import exact
from intervalns.render import words
from intervalns.render.matrix.rounding import covered, within
from intervalns.render.matrix.tables import TRUST
from intervalns.results.matrices import Analysis, Report
from intervalns.results.threshold import Threshold

_MEASURED = "rms_error, measured_error and measured_in_dtype are measured, and prove nothing."


def report(result: Report, paths: dict[str, str]) -> dict[str, object]:
    """`paths` says where each certificate was written."""
    budget, floats = result.budget, result.floats
    return {
        "scope": words.scope(REALS),
        "trust": " ".join([*TRUST.splitlines(), _MEASURED]),
        "schedule": words.schedule_fields(result.schedule),
        "served": result.served and vars(result.served),
        "outputs": result.outputs,
        "rms_error": _number(result.rms_error),
        "matrices": [
            _matrix_fields(each, budget) | {"certificate": paths.get(stem)}
            for stem, each in result.stems().items()
        ],
        "skipped": [vars(each) for each in result.skipped],
        "floats": floats and {"dtype": floats.dtype, "kernel": floats.kernel.name},
        "rms_error_in_dtype": _number(result.rounded_rms_error),
        "budget": None
        if budget is None
        else {
            "step_error": budget.holds,
            "sigma": budget.decision.claim.sigma,
            "band": budget.decision.claim.band,
            "certificate": paths.get("budget"),
        },
    }


def _number(value: float | None) -> Fraction | None:
    return exact(value) if value is not None and isfinite(value) else None


def _matrix_fields(each: Analysis, budget: Threshold | None) -> dict[str, object]:
    keys = ("name", "shape", "sigma_min", "sigma_max", "polar_error", "leading_error", "rank")
    return {key: getattr(each, key) for key in keys} | {
        "singular_values": len(each.spectrum),
        "unserved": each.unserved,
        "norm": each.spectrum.norm,
        "outputs": each.outputs,
        "rms_error": _number(each.rms_error),
        "measured_error": _number(each.measured_error),
        "measured_in_dtype": None
        if each.rounded is None or budget is None
        else {
            "input_error": _number(each.rounded.input_error),
            "step_errors": [_number(error) for error in each.rounded.step_errors],
            "covered": covered(each, budget),
            "within_budget": within(each, budget),
            "polar_error": _number(each.rounded.polar_error),
            "rms_error": _number(each.rounded.rms_error),
        },
    }

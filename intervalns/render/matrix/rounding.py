"""The runs in a 16-bit format: each step's rounding error, beside what the schedule tolerates."""

from intervalns.model.exact import deviation, interval_text, text
from intervalns.render import words
from intervalns.render.matrix import cells
from intervalns.results.matrices import Analysis, Ranking, Report
from intervalns.results.threshold import Threshold

_KEY = [
    ("input error", "What rounding the normalised matrix adds, in spectral norm."),
    ("step errors", "What rounding adds in each step, in spectral norm."),
    ("within", "Whether every step error is within the budget."),
    ("covers", "How many singular values the budget speaks of. It says nothing of the others."),
]


def section(result: Ranking) -> list[str]:
    """A table for each schedule, and the key."""
    lines, budgets = [], []
    for place, each in enumerate(result.best_first(), 1):
        assert each.floats and each.budget is not None
        which = f" #{place}" if len(result) > 1 else ""
        arithmetic = f"{each.floats.dtype} with {words.kernel_text(each.floats.kernel)}"
        run = f"one run of{which}" if which else "one run"
        lines += [f"MEASURED, not proved: {run} in {arithmetic}:", ""]
        lines += [*words.columns(_table(each, each.budget)), ""]
        budgets.append((f"budget{which}", _budget_text(each.budget)))
    return lines + words.labelled(_KEY + budgets)


def within(each: Analysis, budget: Threshold) -> bool:
    """Whether no step's measured error is above the budget."""
    assert each.rounded
    return budget.holds is not None and max(each.rounded.step_errors) <= budget.holds


def covered(each: Analysis, budget: Threshold) -> int:
    """How many singular values surely lie among the inputs that the budget is for."""
    if budget.proof is None:
        return 0
    return len(each.spectrum) - each.spectrum.below(budget.proof.claim.sigma[0])[1]


def _table(result: Report, budget: Threshold) -> list[list[str]]:
    rows = [["matrix", "worst error", "RMS error", "input error"]]
    rows[0] += ["within", "covers", "step errors"]
    for each in result.matrices:
        assert each.rounded
        rows.append(
            [
                cells.name(each.name),
                cells.measured(each.rounded.polar_error),
                cells.measured(each.rounded.rms_error),
                cells.measured(each.rounded.input_error, 2),
                "yes" if within(each, budget) else "NO",
                f"{covered(each, budget)} of {len(each.spectrum)}",
                " ".join(f"{cells.measured(error, 2):<7}" for error in each.rounded.step_errors),
            ]
        )
    return rows


def _budget_text(budget: Threshold) -> str:
    """What the budget guarantees, or why there is none."""
    claim = budget.decision.claim
    sigma, delta = interval_text(claim.sigma), text(deviation(claim.band))
    if budget.holds is None:
        return (
            f"None: even with exact steps, some input in {sigma} ends further than {delta}\n"
            "from 1. Raise `sigma_min` or `delta`."
        )
    return (
        f"Proved: if no step error is above {text(budget.holds)}, then singular values\n"
        f"that start in {sigma} end within {delta} of 1."
    )

"""The answer of `matrix`, in words and as JSON. Several schedules are ranked.

In the tables, a proved bound is rounded outward.
"""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from math import isfinite, prod

from intervalns.model.claims import REALS
from intervalns.model.exact import Interval, deviation, exact, interval_text, outward, text, up
from intervalns.model.messages import count
from intervalns.render import words
from intervalns.results.matrices import Analysis, Ranking, Report
from intervalns.results.threshold import SERVED_WITHIN, Threshold

_TRUST = (
    "The checker re-validated what the steps do to each range of singular values.\n"
    "It never sees the matrix: that range comes from an SVD whose errors are bounded."
)

_RMS = "RMS error", "Measured, not proved: the root mean square of output - 1, in float64."

_NAMES_SHOWN = 2
_SMALL_NORM = Fraction(1, 10**5)

_RUN_KEY = [
    ("input error", "What rounding the normalised matrix adds, in spectral norm."),
    ("step errors", "What rounding adds in each step, in spectral norm."),
    ("within", "Whether every step error is within the budget."),
    ("covers", "How many singular values the budget speaks of. It says nothing of the others."),
]

_DIGITS = 4

_LONGEST_NAME = 120

_MEASURED = "rms_error, measured_error and measured_in_dtype are measured, and prove nothing."


def report(result: Ranking, paths: list[str]) -> str:
    facts = _about_matrices(result)
    if paths:
        facts.append(("certificates", f"{len(paths)}, from {paths[0]} on"))
    lines = _ranking(result) if len(result) > 1 else _one_schedule(result[0])
    if facts:
        lines += ["", *words.labelled(facts)]
    if result[0].floats:
        lines += ["", *_rounded_runs(result)]
    return "\n".join(lines)


def fields(result: Ranking, paths: list[str]) -> object:
    """One object for one schedule, and else a list of them in the order given."""
    written, best_first = iter(paths), result.best_first()
    places = {id(each): place for place, each in enumerate(best_first, 1)}
    listed = [
        _report_fields(each, dict(zip(each.certificates(), written, strict=False)))
        | {"place": places[id(each)]}
        for each in result
    ]
    return listed if len(listed) > 1 else listed[0]


def _one_schedule(result: Report) -> list[str]:
    """A line for each matrix."""
    rows = [["matrix", "shape", "inputs", "too small", "outputs", "worst error", "RMS error"]]
    rows += [
        [
            _name(each.name),
            _shape(each),
            _inputs(each),
            _too_small(each),
            _interval(each.outputs),
            _bound(each.polar_error),
            _measured(each.rms_error),
        ]
        for each in result.matrices
    ]
    if len(result.matrices) > 1:
        overall = [_interval(result.outputs), "", _measured(result.rms_error)]
        rows.append([f"all {len(result.matrices)}", "", "", "", *overall])
    key = [
        ("inputs", "The singular values, after dividing the matrix by exactly its Frobenius norm."),
        ("too small", _too_small_text(result)),
        ("outputs", "Proved: the steps take every input into this range."),
        ("worst error", "Proved: no output is further from 1. It bounds ||NS(G) - U V^T||_2."),
        _RMS,
        ("proved", _TRUST),
        ("schedule", words.schedule_text(result.schedule)),
    ]
    heading = "What the schedule does to each matrix, in exact real arithmetic:"
    return [heading, "", *words.columns(rows), "", *words.labelled(key)]


def _too_small(each: Analysis) -> str:
    if each.unserved is None:
        return "-"
    total = len(each.spectrum)
    return f"{_counts(each.unserved)} of {total} ({each.unserved[1] / total:.1%})"


def _too_small_text(result: Report) -> str:
    if result.served is None:
        return (
            f"Not counted: even an input of 1 ends further than {text(SERVED_WITHIN[-1])} from 1."
        )
    sigma, delta = text(result.served.sigma), text(result.served.delta)
    return f"How many inputs are below {sigma}. Those from there to 1 end within {delta} of 1."


def _ranking(result: Ranking) -> list[str]:
    """A line for each schedule, and then a line for each matrix if there are several."""
    reports, floats = result.best_first(), result[0].floats
    matrices = len(result[0].matrices)
    order = f"RMS error in {floats.dtype}" if floats else "RMS error"
    lines = [f"{len(reports)} schedules on {_matrices(matrices)}, least {order} first:", ""]
    lines += words.columns(_schedule_rows(reports))
    if matrices > 1:
        lines += [
            "",
            "RMS error on each matrix, in float64:",
            "",
            *words.columns(_matrix_rows(reports)),
        ]
    key = [
        ("products", "The cost, in matrix products."),
        (
            "outputs",
            "Proved, in exact real arithmetic: the steps take every singular value into this\n"
            "range, once its matrix is divided by exactly its Frobenius norm. Zeros stay 0.",
        ),
        (_RMS[0], f"{_RMS[1]}\nEach matrix counts equally."),
        ("proved", _TRUST),
    ]
    key += [
        (f"#{place}", words.schedule_text(each.schedule).partition("\n")[0])
        for place, each in enumerate(reports, 1)
    ]
    return [*lines, "", *words.labelled(key)]


def _matrices(number: int) -> str:
    return "1 matrix" if number == 1 else f"{number} matrices"


def _schedule_rows(reports: list[Report]) -> list[list[str]]:
    rows = [["", "schedule", "steps", "products", "outputs", "RMS error"]]
    if floats := reports[0].floats:
        rows[0].append(f"in {floats.dtype}")
    for place, each in enumerate(reports, 1):
        schedule = each.schedule
        row = [f"#{place}", _name(schedule.name), f"{schedule.steps}", f"{schedule.products}"]
        row += [_interval(each.outputs), _measured(each.rms_error)]
        if each.rounded_rms_error is not None:
            row.append(_measured(each.rounded_rms_error))
        rows.append(row)
    return rows


def _matrix_rows(reports: list[Report]) -> list[list[str]]:
    rows = [["matrix", "shape", *(f"#{place}" for place in range(1, len(reports) + 1))]]
    for answers in zip(*(each.matrices for each in reports), strict=True):
        errors = [_measured(each.rms_error) for each in answers]
        rows.append([_name(answers[0].name), _shape(answers[0]), *errors])
    return rows


def _about_matrices(result: Ranking) -> words.Facts:
    """The notes and the reasons for skipping. Each is said once, with the names that it is for."""
    first = result[0]
    notes = [
        (each.name, note) for each in first.matrices for note in _notes(each, len(result) == 1)
    ]
    skipped = [(each.name, each.reason) for each in first.skipped]
    return [
        (label, _grouped(said)) for label, said in (("notes", notes), ("skipped", skipped)) if said
    ]


def _notes(each: Analysis, only_schedule: bool) -> Iterator[str]:
    if len(each.shape) > 2:
        yield f"flattened to {each.shape[0]}x{prod(each.shape[1:])}, as a conv filter. See `stack`"
    (surely, possibly), total = each.rank, len(each.spectrum)
    rank = f"rank {_counts(each.rank)} of {total}"
    if surely < possibly:
        note = f"{rank}, with {count(possibly - surely, 'singular value')} too near 0 to tell"
        others = f".\n  The worst error of the others is {_bound(each.leading_error)}"
        yield note + others if only_schedule else note
    elif surely < total:
        yield f"{rank}. The singular values that are 0 stay 0, and are left out of the errors"
    if (norm := each.spectrum.norm[1]) < _SMALL_NORM:
        yield f"its norm is at most {text(up(norm, 2))}, so an eps of 1e-7 added to it matters"


def _grouped(said: list[tuple[str, str]]) -> str:
    groups = defaultdict(list)
    for name, remark in said:
        groups[remark].append(_name(name))
    lines = []
    for remark, names in groups.items():
        listed = ", ".join(names[:_NAMES_SHOWN])
        if len(names) > _NAMES_SHOWN:
            listed += f" and {len(names) - _NAMES_SHOWN} more"
        lines.append(f"{listed}: {remark}" if len(names) == 1 else f"{listed}:\n  {remark}")
    return "\n".join(lines)


def _rounded_runs(result: Ranking) -> list[str]:
    """The 16-bit runs: each step's rounding error, beside what the schedule tolerates."""
    lines, budgets = [], []
    for place, each in enumerate(result.best_first(), 1):
        assert each.floats and each.budget is not None
        which = f" #{place}" if len(result) > 1 else ""
        arithmetic = f"{each.floats.dtype} with {words.kernel_text(each.floats.kernel)}"
        run = f"one run of{which}" if which else "one run"
        lines += [f"MEASURED, not proved: {run} in {arithmetic}:", ""]
        lines += [*words.columns(_run_rows(each, each.budget)), ""]
        budgets.append((f"budget{which}", _budget_text(each.budget)))
    return lines + words.labelled(_RUN_KEY + budgets)


def _within(each: Analysis, budget: Threshold) -> bool:
    """Whether no step's measured error is above the budget."""
    assert each.rounded
    return budget.holds is not None and max(each.rounded.step_errors) <= budget.holds


def _covered(each: Analysis, budget: Threshold) -> int:
    """How many singular values surely lie among the inputs that the budget is for."""
    if budget.proof is None:
        return 0
    return len(each.spectrum) - each.spectrum.below(budget.proof.claim.sigma[0])[1]


def _run_rows(result: Report, budget: Threshold) -> list[list[str]]:
    rows = [["matrix", "worst error", "RMS error", "input error"]]
    rows[0] += ["within", "covers", "step errors"]
    for each in result.matrices:
        assert each.rounded
        rows.append(
            [
                _name(each.name),
                _measured(each.rounded.polar_error),
                _measured(each.rounded.rms_error),
                _measured(each.rounded.input_error, 2),
                "yes" if _within(each, budget) else "NO",
                f"{_covered(each, budget)} of {len(each.spectrum)}",
                " ".join(f"{_measured(error, 2):<7}" for error in each.rounded.step_errors),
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


def _name(given: str) -> str:
    """A user's name for something, as plain text on one line."""
    given = given if len(given) <= _LONGEST_NAME else "..." + given[-_LONGEST_NAME:]
    return given if given and given.isascii() and given.isprintable() else ascii(given)


def _shape(each: Analysis) -> str:
    return "x".join(map(str, each.shape))


def _counts(least_and_most: tuple[int, int]) -> str:
    least, most = least_and_most
    return f"{least}" if least == most else f"{least} to {most}"


def _bound(error: Fraction | None) -> str:
    return "diverges" if error is None else text(up(error, _DIGITS))


def _interval(ends: Interval | None) -> str:
    return "diverges" if ends is None else interval_text(outward(ends, _DIGITS))


def _inputs(each: Analysis) -> str:
    """From the least singular value to the greatest, leaving out those known to be 0."""
    least = each.spectrum[each.spectrum.zeros]
    return _interval((least[0], each.sigma_max[1]))


def _measured(value: float, digits: int = _DIGITS) -> str:
    return f"{value:#.{digits}g}" if isfinite(value) else "overflow"


def _report_fields(result: Report, paths: dict[str, str]) -> dict[str, object]:
    """One schedule's report. `paths` says where each certificate was written."""
    budget, floats = result.budget, result.floats
    return {
        "scope": words.scope(REALS),
        "trust": " ".join([*_TRUST.splitlines(), _MEASURED]),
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
            "covered": _covered(each, budget),
            "within_budget": _within(each, budget),
            "polar_error": _number(each.rounded.polar_error),
            "rms_error": _number(each.rounded.rms_error),
        },
    }

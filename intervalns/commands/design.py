"""`design`: the best coefficients found, with certificates for the digits printed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from intervalns.dense.frailty import frailty
from intervalns.gate import save
from intervalns.model.adapting import on_gpu
from intervalns.model.claims import Floats
from intervalns.model.errors import InputError
from intervalns.model.exact import Interval, Number, exact, whole
from intervalns.model.files import PathLike
from intervalns.model.flops import read_shape
from intervalns.model.messages import Progress, silent
from intervalns.model.schedule import Degrees
from intervalns.readers import options
from intervalns.readers.schedules import DEFAULT_STEPS, load_schedule
from intervalns.render.design import floor_text
from intervalns.render.design_code import source
from intervalns.results.design import Design, TensorFit, Unattainable
from intervalns.results.matrices import Spectra
from intervalns.results.profile import DenseWitness
from intervalns.search.design import request as asking
from intervalns.search.design.designer import Designed, Designer
from intervalns.search.design.request import MOST_STEPS
from intervalns.search.optimality import tables


def design(
    *,
    sigma_min: Number | None = None,
    sigma_max: Number = 1,
    steps: int | str | None = None,
    delta: Number | None = None,
    degree: int | str | Iterable[int] | None = None,
    constant: bool = False,
    ideal: bool = False,
    headroom: Number | None = None,
    margin: Number | None = None,
    kernel: PathLike | None = None,
    format: str = "python",
    shape: str | Sequence[int] | None = None,
    tensors: Any = None,
    only: str | Sequence[str] | None = None,
    stack: bool = False,
    digits: int | str | None = None,
    output: PathLike | None = None,
    progress: Progress = silent,
) -> Design:
    """The narrowest band in so many `steps`, or the cheapest schedule that reaches `delta`.

    `sigma_min` is 1e-3, unless it is given or is fitted to `tensors`. `degree` is one for all steps
    or one a step; with `delta` alone, the degrees to choose from. The design is for every kernel,
    unless `kernel` or `format` names one. With `shape`, cost is in FLOPs. `digits` counts decimal
    places. Raises `Unattainable` if nothing found does what was asked.
    """
    constant, ideal = options.flag(constant, "constant"), options.flag(ideal, "ideal")
    form, size = asking.read_form(format), None if shape is None else read_shape(shape)
    guard = asking.read_guard(form, kernel, margin, constant, ideal)
    most_degree = asking.most_degree(form, guard)
    listed, usual = asking.degrees(degree, constant, most_degree), min(5, most_degree)
    by_cost = steps is None and delta is not None
    degrees = _each_step(listed or (usual,), steps) if not by_cost else ()
    spectra, layout = None, None
    if tensors is not None:
        from intervalns.commands.tensors import read_spectra
        from intervalns.search.design.input_range import best_sigma_min, covering_sigma_min

        _require_free_range(sigma_min, sigma_max)
        spectra = read_spectra(tensors, only, stack, progress)
        layout = asking.layout(form, spectra.axes, stack)
        if by_cost:
            sigma_min = covering_sigma_min(spectra)
        else:
            sigma_min = best_sigma_min(spectra, degrees, ideal)
    elif only or stack:
        raise InputError("`only` and `stack` say how to read `tensors`: give those too")
    least = options.DEFAULT_SIGMA_MIN if sigma_min is None else sigma_min
    sigma = options.input_range(least, sigma_max)
    asking.require_range(form, sigma[1])
    try:
        _require_above_zero(sigma, degrees or (usual,) * MOST_STEPS)
        search = Designer(asking.read(sigma, guard, delta, headroom, digits), constant, progress)
        if by_cost:
            choices = listed or ((usual,) if constant else tuple(range(3, usual + 1, 2)))
            may_be_gram = kernel is None and form not in ("optax", "timm")
            found = search.cheapest(choices, size, may_be_gram)
        else:
            found = _of_degrees(search, degrees, sigma)
    except Unattainable as reason:
        save(reason.certificates(), output, [kernel])
        raise
    result = Design(
        *found.bands,
        sigma,
        found.degrees,
        constant,
        search.floor(found.degrees, sigma),
        search.request.delta,
        None if size else found.least_cost,
        size,
        found.restarts,
    )
    fit = _fit(spectra, result) if spectra else None
    result = replace(result, dense=_dense(result), fit=fit, code=source(result, form, layout))
    save(result.certificates(), output, [kernel])
    return result


def _dense(design: Design) -> tuple[tuple[Floats, DenseWitness | None], ...]:
    """In the first kernel, and in the next that is more than the same one on a GPU."""
    every = design.arithmetics
    distinct = [each for each in every if each.kernel != on_gpu(every[0].kernel)]
    return tuple((each, frailty(design.schedule, each, design.sigma[1])) for each in distinct[:2])


def _each_step(listed: Degrees, steps: int | str | None) -> Degrees:
    if steps is None:
        steps = len(listed) if len(listed) > 1 else DEFAULT_STEPS
    number = whole(steps, "steps", 1, MOST_STEPS)
    if len(listed) not in (1, number):
        raise InputError(f"degree has {len(listed)} values: give one, or one for each of {number}")
    return listed * (number // len(listed))


def _require_above_zero(sigma: Interval, degrees: Degrees) -> None:
    if sigma[0] == 0:
        message = "0 stays 0 under every odd row, so delta is 1: raise `sigma_min`"
        raise Unattainable(message, tables.floor(degrees, sigma))


def _of_degrees(search: Designer, degrees: Degrees, sigma: Interval) -> Designed:
    """A target below the floor is refused with that proof, and no search."""
    target = search.request.delta
    if target is not None and (floor := search.floor(degrees, sigma)) and target < floor.delta:
        remedy = "Leave out `steps` to find how many this delta takes"
        raise Unattainable(f"{floor_text(floor)}. {remedy}", floor)
    return search.exactly(degrees)


def _require_free_range(sigma_min: Number | None, sigma_max: Number) -> None:
    if sigma_min is not None or exact(sigma_max, "`sigma_max`") != 1:
        raise InputError("`tensors` chooses the input range: leave out `sigma_min` and `sigma_max`")


def _fit(spectra: Spectra, design: Design) -> TensorFit:
    from intervalns.search.design.input_range import rms_error

    counts = len(spectra.matrices), len(spectra.skipped)
    errors = rms_error(spectra, design.schedule), rms_error(spectra, load_schedule())
    return TensorFit(*counts, spectra.share_below(design.sigma[0]), *errors, spectra.files)

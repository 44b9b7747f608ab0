"""`plot`: certified envelopes on a log axis, against a target band."""

import os
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from typing import Unpack

from intervalns.model.claims import BandClaim
from intervalns.model.errors import InputError
from intervalns.model.exact import Number, contains
from intervalns.model.files import PathLike, write_outputs
from intervalns.model.messages import Progress, silent
from intervalns.readers import options
from intervalns.readers.schedules import DEFAULT, ScheduleOptions, Source, load_several
from intervalns.render.plot import DRAWABLE, picture
from intervalns.results.bound import Envelope
from intervalns.results.decision import Results
from intervalns.search.bands import decide
from intervalns.search.envelope import envelope

FORMATS = ("png", "svg", "pdf")


def plot(
    schedule: Iterable[Source] | str | None = None,
    *,
    output: PathLike,
    sigma_min: Number = options.DEFAULT_SIGMA_MIN,
    sigma_max: Number = 1,
    delta: Number | None = None,
    band: Sequence[Number] | None = None,
    progress: Progress = silent,
    **naming: Unpack[ScheduleOptions],
) -> Results[Envelope]:
    """Draw a schedule, or a list of them, to a PNG, SVG or PDF file. Needs the `plot` extra."""
    kind = os.path.splitext(output)[1][1:].lower()
    if kind not in FORMATS:
        raise InputError("the picture's file must end in .png, .svg or .pdf")
    if find_spec("matplotlib") is None:
        raise InputError('plot needs matplotlib: pip install matplotlib, or ".[plot]" in a clone')
    sigma = options.input_range(sigma_min, sigma_max)
    if not contains(DRAWABLE, sigma) or sigma[0] == sigma[1]:
        raise InputError("a log axis needs 1e-200 <= `sigma_min` < `sigma_max` <= 1e200")
    target = None if delta is None and band is None else options.target(delta, band)
    envelopes = []
    for loaded in load_several(schedule, [DEFAULT], naming):
        decision = target and decide(BandClaim(loaded, sigma, target))
        envelopes.append(Envelope(loaded, tuple(envelope(loaded, sigma, progress)), decision))
    write_outputs({os.fspath(output): picture(envelopes, sigma, target, kind)})
    return Results(envelopes)

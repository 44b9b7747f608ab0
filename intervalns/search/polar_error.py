"""One matrix: from its enclosed singular values to what each schedule does to it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from intervalns.dense.float64 import normalized
from intervalns.dense.measuring import Polar, errors_in_float64, run_rounded
from intervalns.dense.spectrum import core, enclose_spectrum, untrusted_svd
from intervalns.model.claims import Certificate, Floats
from intervalns.model.messages import Progress
from intervalns.model.schedule import Schedule
from intervalns.readers.arrays import flattened
from intervalns.results.bound import Diverges
from intervalns.results.matrices import Analysis, Spectrum
from intervalns.results.threshold import Served
from intervalns.search.bounds import enclose


class Job(NamedTuple):
    """A schedule, with what is the same for every matrix."""

    schedule: Schedule
    served: Served | None
    floats: Floats | None


def analyse(
    jobs: Sequence[Job], name: str, tensor: NDArray[Any], progress: Progress
) -> list[Analysis]:
    """An answer for each schedule, from one SVD."""
    matrix = flattened(tensor)
    part = core(matrix)
    guess = untrusted_svd(part.matrix)
    spectrum = enclose_spectrum(part, guess)
    surely, possibly = spectrum.rank
    if any(job.floats for job in jobs):
        start, polar = normalized(matrix), Polar.of(part, guess, surely)
    answers = []
    for schedule, served, floats in jobs:
        progress(f"certifying {schedule.name}")
        worst, rms = errors_in_float64(spectrum, schedule)
        leading = _band(schedule, spectrum, surely) if 0 < surely < possibly else None
        analysis = Analysis(
            name,
            tensor.shape,
            spectrum,
            certificate=_band(schedule, spectrum, possibly),
            leading_certificate=leading,
            unserved=spectrum.below(served.sigma) if served else None,
            measured_error=worst,
            rms_error=rms,
            rounded=run_rounded(start, polar, schedule, floats, progress) if floats else None,
        )
        answers.append(analysis)
    return answers


def _band(schedule: Schedule, spectrum: Spectrum, count: int) -> Certificate | None:
    """A tight band for the range of the `count` greatest singular values. None if it diverges."""
    try:
        return enclose(schedule, (spectrum[-count][0], spectrum[-1][1])).certificate
    except Diverges:
        return None

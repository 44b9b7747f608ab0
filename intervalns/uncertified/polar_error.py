"""One matrix: from its enclosed singular values to a bound on its distance from U V^T."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from intervalns.model.claims import Certificate, Floats
from intervalns.model.progress import Progress
from intervalns.model.schedule import Schedule
from intervalns.results.matrices import Analysis, Spectrum
from intervalns.results.threshold import Served
from intervalns.search.bounds import reach
from intervalns.sources.arrays import Array, as_matrix
from intervalns.uncertified.float64 import iterate, normalized
from intervalns.uncertified.measuring import distance, run_rounded
from intervalns.uncertified.spectrum import core, enclose_spectrum, untrusted_svd


class Job(NamedTuple):
    """What is the same for every matrix."""

    schedule: Schedule
    served: Served | None
    floats: Floats | None


def analyse(name: str, tensor: NDArray[Any], job: Job, progress: Progress) -> Analysis:
    """Enclose, certify and measure the matrix with a row for each index of the first axis."""
    schedule, served, floats = job
    matrix = as_matrix(tensor.reshape(len(tensor), -1))
    progress("singular values")
    spectrum, polar = _decompose(matrix)

    def band_of_greatest(count: int) -> Certificate | None:
        return reach(schedule, (spectrum[-count][0], spectrum[-1][1]))

    surely, possibly = spectrum.rank
    progress("certificate")
    certificate = band_of_greatest(possibly)
    leading = band_of_greatest(surely) if 0 < surely < possibly else None
    start = normalized(matrix)
    return Analysis(
        name,
        tensor.shape,
        spectrum,
        certificate,
        leading,
        spectrum.below(served.sigma) if served else None,
        distance(iterate(start, schedule, progress), polar),
        run_rounded(start, polar, schedule, floats, progress) if floats else None,
    )


def _decompose(matrix: Array) -> tuple[Spectrum, Array]:
    """The enclosures, and a floating-point U V^T over the singular values known to be positive."""
    part = core(matrix)
    guess = untrusted_svd(part.matrix)
    spectrum = enclose_spectrum(part, guess)
    rank = spectrum.rank[0]
    return spectrum, part.restore(guess.left[:, :rank] @ guess.right[:rank])

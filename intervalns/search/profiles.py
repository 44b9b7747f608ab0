"""Certifying the figures that `audit` and `compare` show."""

from intervalns.model.claims import REALS, Arithmetic, BandClaim, Floats
from intervalns.model.errors import InputError
from intervalns.model.exact import Interval
from intervalns.model.flops import Shape, flops
from intervalns.model.kernels import CodeKernel
from intervalns.model.schedule import Schedule
from intervalns.results.bound import Bound, Diverges
from intervalns.results.decision import Witness
from intervalns.results.profile import SAFE, Profile
from intervalns.results.threshold import Threshold
from intervalns.search.bounds import enclose
from intervalns.search.optimality.tables import floor
from intervalns.search.thresholds import served, threshold


def profile(
    schedule: Schedule, sigma: Interval, floats: Floats | None, shape: Shape | None
) -> Profile:
    """Certify a schedule's figures. `floats` is the 16-bit arithmetic that it runs in, if any."""
    from intervalns.dense.frailty import frailty

    if not schedule.odd or sigma[0] < 0 or sigma[1] <= 0:
        raise InputError("this speaks of singular values: it needs odd rows and positive inputs")
    if floats and isinstance(floats.kernel, CodeKernel) and floats.kernel.doubt:
        floats = None
    return Profile(
        schedule,
        sigma,
        band_or_witness(schedule, sigma),
        band_or_witness(schedule, sigma, floats) if floats and floats.dtype == "bf16" else None,
        served(schedule, sigma[1]),
        largest_input(schedule, sigma, SAFE),
        floor(schedule.degrees, sigma),
        floats,
        frailty(schedule, floats, sigma[1]) if floats else None,
        flops(schedule, shape, schedule.kernel) if shape else None,
    )


def band_or_witness(
    schedule: Schedule, sigma: Interval, arithmetic: Arithmetic = REALS
) -> Bound | Witness:
    """A schedule's band, or an input that diverges."""
    try:
        return enclose(schedule, sigma, arithmetic)
    except Diverges as divergence:
        assert divergence.decision.witness
        return divergence.decision.witness


def largest_input(schedule: Schedule, sigma: Interval, band: Interval) -> Threshold:
    """How far up from sigma_min the outputs stay in a band, to eight digits."""
    return threshold("sigma-max", BandClaim(schedule, (sigma[0], sigma[0]), band), 8)

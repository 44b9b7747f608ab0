"""`compare`: the same certified figures for several schedules."""

from collections.abc import Iterable
from typing import Unpack

from intervalns.gate import file_name, save
from intervalns.model.claims import Certificate
from intervalns.model.exact import Number
from intervalns.model.files import PathLike
from intervalns.model.progress import Progress, silent
from intervalns.results.bound import Bound
from intervalns.results.profile import Profile
from intervalns.results.several import Results
from intervalns.search.profiles import profile
from intervalns.sources import catalogue, options
from intervalns.sources.schedules import ScheduleOptions, Source, load_several


def compare(
    schedules: Iterable[Source] | str | None = None,
    *,
    sigma_min: Number = options.DEFAULT_SIGMA_MIN,
    sigma_max: Number = 1,
    kernel: str | None = None,
    output: PathLike | None = None,
    progress: Progress = silent,
    **naming: Unpack[ScheduleOptions],
) -> Results[Profile]:
    """Profile several schedules; by default the whole catalogue."""
    sigma = options.input_range(sigma_min, sigma_max)
    loaded = load_several(schedules, catalogue.names(), naming)
    profiles = []
    for count, schedule in enumerate(loaded, 1):
        progress(f"{schedule.name}, {count} of {len(loaded)}")
        profiles.append(profile(schedule, sigma, options.floats("bf16", kernel, schedule)))
    save(band_certificates(profiles), output)
    return Results(profiles)


def band_certificates(profiles: list[Profile]) -> dict[str, Certificate | None]:
    """Each profile's band over the reals, named after its claim."""
    certificates = [p.real.certificate for p in profiles if isinstance(p.real, Bound)]
    return {file_name(c).removesuffix(".json"): c for c in certificates}

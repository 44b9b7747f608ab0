"""`compare`: the same certified figures for several schedules."""

from collections.abc import Iterable, Sequence
from typing import Unpack

from intervalns.gate import file_name, save
from intervalns.model.claims import Certificate
from intervalns.model.exact import Number
from intervalns.model.files import PathLike
from intervalns.model.flops import read_shape
from intervalns.model.messages import Progress, silent
from intervalns.readers import catalogue, options
from intervalns.readers.schedules import ScheduleOptions, Source, load_several, several
from intervalns.results.bound import Bound
from intervalns.results.decision import Results
from intervalns.results.profile import Profile
from intervalns.search.profiles import profile


def compare(
    schedules: Iterable[Source] | str | None = None,
    *,
    sigma_min: Number = options.DEFAULT_SIGMA_MIN,
    sigma_max: Number = 1,
    kernel: str | None = None,
    shape: str | Sequence[int] | None = None,
    output: PathLike | None = None,
    progress: Progress = silent,
    **naming: Unpack[ScheduleOptions],
) -> Results[Profile]:
    """Profile several schedules; by default the whole catalogue. With `shape`, count FLOPs."""
    sigma = options.input_range(sigma_min, sigma_max)
    size = None if shape is None else read_shape(shape)
    sources = several(schedules)
    loaded = load_several(sources, catalogue.names(), naming)
    loop, profiles = options.read_kernel(kernel), []
    for count, schedule in enumerate(loaded, 1):
        progress(f"{schedule.name}, {count} of {len(loaded)}")
        profiles.append(profile(schedule, sigma, options.floats("bf16", loop, schedule), size))
    save(band_certificates(profiles), output, [*sources, kernel])
    return Results(profiles)


def band_certificates(profiles: list[Profile]) -> dict[str, Certificate | None]:
    """Each profile's band over the reals and its floor, named after their claims."""
    certificates = [p.real.certificate for p in profiles if isinstance(p.real, Bound)]
    certificates += [p.floor.certificate for p in profiles if p.floor is not None]
    return {file_name(c).removesuffix(".json"): c for c in certificates}

"""`audit`: what is wrong with this schedule?"""

from typing import Unpack

from intervalns.commands.audit import behaviour, provenance
from intervalns.gate import save
from intervalns.model.exact import Number
from intervalns.model.files import PathLike
from intervalns.results.audit import SEVERITIES, Audit
from intervalns.search.profiles import profile
from intervalns.sources import options
from intervalns.sources.schedules import ScheduleOptions, Source, load_schedule


def audit(
    schedule: Source = None,
    *,
    sigma_min: Number = options.DEFAULT_SIGMA_MIN,
    sigma_max: Number = 1,
    kernel: str = options.DEFAULT_KERNEL,
    output: PathLike | None = None,
    **naming: Unpack[ScheduleOptions],
) -> Audit:
    """Certify a schedule's band, the least input it serves and its headroom, and list findings."""
    loaded = load_schedule(schedule, **naming)
    figures = profile(loaded, options.input_range(sigma_min, sigma_max), kernel)
    findings = [*behaviour.findings(figures, kernel), *provenance.findings(loaded)]
    save(figures.certificates(), output)
    return Audit(figures, tuple(sorted(findings, key=lambda f: SEVERITIES.index(f.severity))))

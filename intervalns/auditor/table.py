"""The audit of a bare table. Its loop is not known, so it is run in every kernel."""

from intervalns.auditor import frailty, provenance
from intervalns.auditor.behaviour import Behaviour
from intervalns.auditor.request import Request
from intervalns.model.claims import Floats
from intervalns.model.kernels import KERNELS
from intervalns.model.schedule import Schedule
from intervalns.readers import options
from intervalns.results.audit import Audit, Rounding
from intervalns.search.profiles import band_or_witness, profile


def audit_table(schedule: Schedule, request: Request) -> Audit:
    """Only the kernel that the user names, or that the rows came with, is run if there is one."""
    top = 1 if request.sigma_max is None else request.sigma_max
    sigma, main = (
        options.input_range(request.sigma_min, top),
        options.floats("bf16", request.kernel, schedule),
    )
    figures = profile(schedule, sigma, main, request.shape)
    roundings = [Rounding(main, figures.bf16)] if figures.bf16 else []
    unknown = request.kernel is None and (schedule.kernel is None or not roundings)
    if unknown:
        others = [Floats("bf16", kernel) for kernel in KERNELS.values() if kernel != main.kernel]
        roundings += [Rounding(each, band_or_witness(schedule, sigma, each)) for each in others]
    behaviour = Behaviour(figures, roundings, unknown, ["bf16"], request.delta)
    findings = [*behaviour.findings()]
    if all(finding.severity != "error" for finding in findings):
        findings += frailty.findings(figures)
    return Audit(figures, (*findings, *provenance.findings(schedule)), "table", tuple(roundings))

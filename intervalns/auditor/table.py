"""The audit of a bare table, and what the audit of code shares with it."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from intervalns.auditor import provenance
from intervalns.auditor.behaviour import Behaviour
from intervalns.auditor.remedies import REDESIGN
from intervalns.dense.frailty import frailty
from intervalns.graph.nodes import Device, Shape
from intervalns.model.adapting import borrowed
from intervalns.model.claims import Floats
from intervalns.model.exact import Interval
from intervalns.model.kernels import KERNELS, NamedKernel
from intervalns.model.schedule import Schedule
from intervalns.readers import options
from intervalns.readers.schedules import DEFAULT_STEPS, load_schedule
from intervalns.render import dense
from intervalns.render.words import kernel_text
from intervalns.results.audit import Audit, Finding, Rounding, Severity
from intervalns.results.profile import Profile
from intervalns.search.profiles import band_or_witness, profile


class Request(NamedTuple):
    """Each but the first is None or empty unless the user gave it."""

    sigma_min: Fraction
    sigma_max: Fraction | None
    delta: Fraction | None
    kernel: str | None
    shapes: tuple[Shape, ...]
    device: Device | None

    @property
    def shape(self) -> tuple[int, int] | None:
        """The first matrix among the shapes, whose FLOPs are counted."""
        return next(((shape[0], shape[1]) for shape in self.shapes if len(shape) == 2), None)

    def sigma(self, greatest: Fraction) -> Interval:
        """The inputs. If the source makes them all tiny, `sigma_min` shrinks with them."""
        all_tiny = self.sigma_max is None and greatest <= self.sigma_min
        return options.input_range(self.sigma_min * (greatest if all_tiny else 1), greatest)


def audit_table(schedule: Schedule, request: Request, norm: Fraction | None = None) -> Audit:
    """Only the kernel that the user names, or that the rows came with, is run if there is one."""
    sigma = request.sigma((norm or Fraction(1)) if request.sigma_max is None else request.sigma_max)
    main = options.floats("bf16", request.kernel, schedule)
    figures = profile(schedule, sigma, main, request.shape)
    roundings = [Rounding(main, figures.bf16)] if figures.bf16 else []
    unknown = request.kernel is None and (schedule.kernel is None or not roundings)
    if unknown:
        others = [Floats("bf16", kernel) for kernel in KERNELS.values() if kernel != main.kernel]
        roundings += [Rounding(each, band_or_witness(schedule, sigma, each)) for each in others]
    behaviour = Behaviour(figures, roundings, unknown, ["bf16"], request.delta)
    findings = [*behaviour.findings()]
    if all(finding.severity != "error" for finding in findings):
        findings += frailty_findings(figures)
    return Audit(figures, (*findings, *provenance.findings(schedule)), "table", tuple(roundings))


def frailty_findings(profile: Profile) -> Iterator[Finding]:
    """A note, since Muon's own triple has such a matrix; a warning if that one is larger.

    Every step can magnify an error, so the triple is given as many steps as the schedule.
    """
    if (witness := profile.dense) is None:
        return
    floats, kernel = witness.floats, borrowed(witness.floats.kernel)
    message = f"in {floats.dtype} with {kernel_text(floats.kernel)}, {dense.sentence(witness)}. "
    frailer = False
    if isinstance(kernel, NamedKernel) or (kernel and len(kernel.places) >= 3):
        triple = load_schedule("muon", steps=max(witness.schedule.steps, DEFAULT_STEPS))
        muon = frailty(triple, Floats(floats.dtype, kernel), Fraction(1))
        frailer = muon is None or witness.size < muon.size
        if frailer:
            holds = f"needs {dense.size_text(muon)}" if muon else "was not broken"
            message += f"Muon's own triple {holds}, so these rows leave less room for rounding. "
    message += f"Gradients do not look like such matrices. {dense.EVIDENCE}"
    severity: Severity = "warning" if frailer else "note"
    remedy = REDESIGN if frailer else ""
    yield Finding(
        "dense-witness", severity, message, remedy, reproduction=dense.reproduction(witness)
    )

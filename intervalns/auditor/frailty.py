"""The finding about dense matrices that are constructed to make rounding errors add up."""

from collections.abc import Iterator
from fractions import Fraction

from intervalns.auditor.remedies import REDESIGN
from intervalns.dense.frailty import frailty
from intervalns.model.adapting import borrowed
from intervalns.model.claims import Floats
from intervalns.model.kernels import NamedKernel
from intervalns.readers.schedules import DEFAULT_STEPS, load_schedule
from intervalns.render import dense
from intervalns.render.words import kernel_text
from intervalns.results.audit import Finding, Severity
from intervalns.results.profile import Profile


def findings(profile: Profile) -> Iterator[Finding]:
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

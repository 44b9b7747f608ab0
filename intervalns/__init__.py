"""Prove or refute what a Newton-Schulz schedule does to singular values.

Each command of the CLI is a function here. Names load on first use, so that the checker runs
with nothing installed and no command pays for another's imports.
"""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from intervalns.commands.assertions import assert_audit as assert_audit
    from intervalns.commands.assertions import assert_band as assert_band
    from intervalns.commands.audit import audit as audit
    from intervalns.commands.bound import bound as bound
    from intervalns.commands.certify import certify as certify
    from intervalns.commands.check import check as check
    from intervalns.commands.compare import compare as compare
    from intervalns.commands.converge import converge as converge
    from intervalns.commands.design import design as design
    from intervalns.commands.export import export as export
    from intervalns.commands.export import export_package as export_package
    from intervalns.commands.matrix import matrix as matrix
    from intervalns.commands.plot import plot as plot
    from intervalns.commands.solve import solve as solve
    from intervalns.dense.float64 import matrix_iterate as matrix_iterate
    from intervalns.dense.float64 import matrix_step as matrix_step
    from intervalns.dense.spectrum import singular_values as singular_values
    from intervalns.model.claims import Certificate as Certificate
    from intervalns.model.errors import InputError as InputError
    from intervalns.model.errors import IntervalnsError as IntervalnsError
    from intervalns.model.errors import Undecided as Undecided
    from intervalns.model.schedule import Schedule as Schedule
    from intervalns.readers.certificates import InvalidCertificate as InvalidCertificate
    from intervalns.readers.schedules import load_schedule as load_schedule
    from intervalns.results.audit import Audit as Audit
    from intervalns.results.audit import Finding as Finding
    from intervalns.results.bound import Bound as Bound
    from intervalns.results.bound import Diverges as Diverges
    from intervalns.results.bound import Envelope as Envelope
    from intervalns.results.decision import Checked as Checked
    from intervalns.results.decision import Convergence as Convergence
    from intervalns.results.decision import Decision as Decision
    from intervalns.results.decision import Results as Results
    from intervalns.results.decision import Witness as Witness
    from intervalns.results.design import Design as Design
    from intervalns.results.design import Unattainable as Unattainable
    from intervalns.results.matrices import Analysis as Analysis
    from intervalns.results.matrices import Ranking as Ranking
    from intervalns.results.matrices import Report as Report
    from intervalns.results.matrices import Spectrum as Spectrum
    from intervalns.results.profile import Profile as Profile
    from intervalns.results.threshold import Threshold as Threshold

_NAMES = {
    "commands.assertions": "assert_audit assert_band",
    "commands.audit": "audit",
    "commands.bound": "bound",
    "commands.certify": "certify",
    "commands.check": "check",
    "commands.compare": "compare",
    "commands.converge": "converge",
    "commands.design": "design",
    "commands.export": "export export_package",
    "commands.matrix": "matrix",
    "commands.plot": "plot",
    "commands.solve": "solve",
    "model.claims": "Certificate",
    "model.errors": "InputError IntervalnsError Undecided",
    "model.schedule": "Schedule",
    "results.audit": "Audit Finding",
    "results.bound": "Bound Diverges Envelope",
    "results.decision": "Checked Convergence Decision Results Witness",
    "results.design": "Design Unattainable",
    "results.matrices": "Analysis Ranking Report Spectrum",
    "results.profile": "Profile",
    "results.threshold": "Threshold",
    "readers.certificates": "InvalidCertificate",
    "readers.schedules": "load_schedule",
    "dense.float64": "matrix_iterate matrix_step",
    "dense.spectrum": "singular_values",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'intervalns' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"intervalns.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__

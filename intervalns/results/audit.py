"""The answer of `audit`."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, get_args

from intervalns.results.profile import Profile

Severity = Literal["error", "warning", "note"]


SEVERITIES = get_args(Severity)


@dataclass(frozen=True)
class Finding:
    """What was found and what to do about it. `sigma` is an input that shows it, if one can."""

    code: str
    severity: Severity
    message: str
    remedy: str = ""
    sigma: Fraction | None = None


@dataclass(frozen=True)
class Audit:
    """A schedule's figures, and its findings with the gravest first."""

    profile: Profile
    findings: tuple[Finding, ...]

    @property
    def passed(self) -> bool:
        """Whether no finding is an error."""
        return all(finding.severity != "error" for finding in self.findings)

    def __bool__(self) -> bool:
        return self.passed

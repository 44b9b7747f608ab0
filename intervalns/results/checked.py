"""The answer of `check`."""

from dataclasses import dataclass

from intervalns.model.claims import Verdict


@dataclass(frozen=True)
class Checked:
    """One file's outcome. `message` is the statement verified, or why the file is not valid.

    `code` is None if it is valid; else "stale", "unexpected", or the checker's code.
    """

    path: str
    valid: bool
    verdict: Verdict | None
    message: str
    code: str | None = None

    def __bool__(self) -> bool:
        return self.valid

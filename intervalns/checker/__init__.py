"""The trusted base: re-validates certificates in exact integers, with the standard library alone.

It shares no code with the rest of the package, and does no search. docs/format.md specifies it.
Start reading at rules.py. Other packages use only the names gathered here.
"""

from typing import TYPE_CHECKING

from .bands import orbit
from .claims import Band, Claim, Convergence, FloatBand, StepErrorBand, Table, Target
from .floats import MAX_WORK as MAX_FLOAT_WORK
from .links import cofactors
from .programs import MAX_OPERATIONS, Stage
from .proofs import Approach, Chain, Enumeration, FloatWitness, Link, Obstacle, Rise, Trap, Witness
from .rejections import PastLimit, Rejected
from .rules import Certificate, parse, verify
from .statement import statement
from .syntax import MAX_BYTES, Polynomial, coefficients

if TYPE_CHECKING:
    from pathlib import Path

__all__ = [
    "MAX_FLOAT_WORK", "MAX_OPERATIONS", "Approach", "Band", "Certificate", "Chain", "Claim",
    "Convergence", "Enumeration", "FloatBand", "FloatWitness", "Link", "Obstacle", "PastLimit",
    "Polynomial", "Rejected", "Rise", "Stage", "StepErrorBand", "Table", "Target", "Trap",
    "Witness", "coefficients", "cofactors", "find", "orbit", "parse", "read", "statement",
    "verify",
]  # fmt: skip


def read(path: "Path") -> str:
    """A file's text, cut just past the size limit so that `verify` refuses it."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(MAX_BYTES + 1)


def find(path: "Path") -> "list[Path]":
    """The file itself, or every .json file under a folder, which must have one."""
    found = sorted(p for p in path.rglob("*.json") if p.is_file()) if path.is_dir() else [path]
    if not found:
        raise FileNotFoundError(0, "no .json certificate in this folder", str(path))
    return found

"""The trusted base: re-validates certificates in exact integers, with the standard library alone.

It shares no code with the rest of the package, and does no search. docs/format.md specifies it.
Start reading at rules.py. Other packages use only the names gathered here.
"""

from typing import TYPE_CHECKING

from .bands import orbit
from .claims import (
    Band,
    Claim,
    Convergence,
    FloatBand,
    Misses,
    RowFloor,
    StepErrorBand,
    Table,
    TableFloor,
    Target,
)
from .floats import MAX_WORK as MAX_FLOAT_WORK
from .floats import inputs as float_inputs
from .floats import run as float_run
from .floors import weights
from .links import cofactors
from .programs import MAX_OPERATIONS, Stage
from .proofs import (
    Alternation,
    Approach,
    Bisection,
    Chain,
    Enumeration,
    FloatWitness,
    InnerChain,
    Link,
    Obstacle,
    Rise,
    Trap,
    Witness,
)
from .rejections import PastLimit, Rejected
from .rounding import constant as float_constant
from .rules import Certificate, parse, verify
from .statement import statement
from .syntax import MAX_BYTES, Polynomial, coefficients

if TYPE_CHECKING:
    from pathlib import Path

__all__ = [
    "MAX_FLOAT_WORK", "MAX_OPERATIONS", "Alternation", "Approach", "Band", "Bisection",
    "Certificate", "Chain", "Claim", "Convergence", "Enumeration", "FloatBand", "FloatWitness",
    "InnerChain", "Link", "Misses", "Obstacle", "PastLimit", "Polynomial", "Rejected", "Rise",
    "RowFloor", "Stage", "StepErrorBand", "Table", "TableFloor", "Target", "Trap", "Witness",
    "coefficients", "cofactors", "find", "float_constant", "float_inputs", "float_run", "orbit",
    "parse", "read", "statement", "verify", "weights",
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

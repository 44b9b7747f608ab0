"""The table of rules: for each kind of claim and verdict, the proof to read and the rule to run."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from . import bands, claims, convergence, floats, floors, inner, proofs
from .claims import Claim, read_claim
from .rejections import require
from .syntax import Json, entry, fields, load, word

FORMATS = (1, 2)


class Certificate(NamedTuple):
    verdict: Literal["proved", "refuted"]
    claim: Claim
    proof: proofs.Proof


class Rule(NamedTuple):
    read: Callable[[Json], proofs.Proof]
    check: Callable[[Any, Any], None]


RULES: dict[tuple[type[Claim], str], Rule] = {
    (claims.Band, "proved"): Rule(proofs.read_chain, bands.proved),
    (claims.Band, "refuted"): Rule(proofs.read_refutation, inner.refuted),
    (claims.StepErrorBand, "proved"): Rule(proofs.read_chain, bands.proved),
    (claims.StepErrorBand, "refuted"): Rule(proofs.read_refutation, inner.refuted),
    (claims.FloatBand, "proved"): Rule(proofs.read_enumeration, floats.proved),
    (claims.FloatBand, "refuted"): Rule(proofs.read_float_witness, floats.refuted),
    (claims.Convergence, "proved"): Rule(proofs.read_approach, convergence.proved),
    (claims.Convergence, "refuted"): Rule(proofs.read_obstacle, convergence.refuted),
    (claims.Misses, "proved"): Rule(proofs.read_misses, inner.misses),
    (claims.TableFloor, "proved"): Rule(proofs.read_alternation, floors.table),
    (claims.RowFloor, "proved"): Rule(proofs.read_bisection, floors.row),
}


def parse(text: str) -> Certificate:
    """A well-formed certificate as typed values. **Its proof has not been checked.**"""
    document = load(text)
    version = entry(document, "format")
    require(type(version) is int, "no-format")
    require(version in FORMATS, "later-format")
    _, verdict, stated, proof = fields(document, "format", "verdict", "claim", "proof")
    claim = read_claim(stated, version)
    word(verdict, *(name for kind, name in RULES if kind is type(claim)))
    hints = RULES[type(claim), verdict].read(proof)
    require(version > 1 or not isinstance(hints, proofs.InnerChain), "needs-format-2")
    return Certificate(verdict, claim, hints)


def verify(text: str) -> Certificate:
    """The parsed certificate, if it establishes its verdict. Else raises `Rejected`."""
    certificate = verdict, claim, proof = parse(text)
    RULES[type(claim), verdict].check(claim, proof)
    return certificate

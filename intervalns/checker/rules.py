"""The table of rules: for each kind of claim and verdict, the proof to read and the rule to run."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from . import bands, convergence, floats, proofs
from .claims import Band, Claim, Convergence, FloatBand, StepErrorBand, read_claim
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
    (Band, "proved"): Rule(proofs.read_chain, bands.proved),
    (Band, "refuted"): Rule(proofs.read_witness, bands.refuted),
    (StepErrorBand, "proved"): Rule(proofs.read_chain, bands.proved),
    (StepErrorBand, "refuted"): Rule(proofs.read_witness, bands.refuted),
    (FloatBand, "proved"): Rule(proofs.read_enumeration, floats.proved),
    (FloatBand, "refuted"): Rule(proofs.read_float_witness, floats.refuted),
    (Convergence, "proved"): Rule(proofs.read_approach, convergence.proved),
    (Convergence, "refuted"): Rule(proofs.read_obstacle, convergence.refuted),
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
    return Certificate(verdict, claim, RULES[type(claim), verdict].read(proof))


def verify(text: str) -> Certificate:
    """The parsed certificate, if it establishes its verdict. Else raises `Rejected`."""
    certificate = verdict, claim, proof = parse(text)
    RULES[type(claim), verdict].check(claim, proof)
    return certificate

"""One emitter for each kind of claim and proof."""

from typing import assert_never

from intervalns import checker
from intervalns.render.lean.kinds import bands, convergence, floats, floors
from intervalns.render.lean.theorem import Theorem


def theorem_of(certificate: checker.Certificate) -> Theorem:
    """What a valid certificate establishes. Raises `InputError` if Lean could not afford it."""
    _, claim, proof = certificate
    match proof:
        case checker.Chain():
            assert isinstance(claim, checker.Band | checker.StepErrorBand)
            return bands.proved(claim, proof)
        case checker.Witness():
            assert isinstance(claim, checker.Band | checker.StepErrorBand)
            return bands.refuted(claim, proof)
        case checker.InnerChain() if isinstance(claim, checker.Misses):
            return bands.misses(claim, proof)
        case checker.InnerChain():
            assert isinstance(claim, checker.Band | checker.StepErrorBand)
            return bands.refuted_by_chain(claim, proof)
        case checker.Enumeration() if isinstance(claim, checker.Misses):
            return floats.misses(claim, proof)
        case checker.Enumeration():
            assert isinstance(claim, checker.FloatBand)
            return floats.proved(claim, proof)
        case checker.FloatWitness():
            assert isinstance(claim, checker.FloatBand)
            return floats.refuted(claim, proof)
        case checker.Approach():
            assert isinstance(claim, checker.Convergence)
            return convergence.proved(claim, proof)
        case checker.Obstacle():
            assert isinstance(claim, checker.Convergence)
            return convergence.refuted(claim, proof)
        case checker.Alternation():
            assert isinstance(claim, checker.TableFloor)
            return floors.for_tables(claim, proof)
        case checker.Bisection():
            assert isinstance(claim, checker.RowFloor)
            return floors.for_rows(claim, proof)
        case _:
            assert_never(proof)

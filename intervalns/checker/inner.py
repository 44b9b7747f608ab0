"""The rules that show outputs to leave a band, with no need to name an input that does.

After each step the outputs fill an interval. A pair (lo, hi) says that some output is at most lo,
and some is at least hi. Either end of a pair may be the greater.
"""

from fractions import Fraction

from . import bands, floats
from .bands import budgets_of, escapes, follow, inside, named, repeats, sizes
from .claims import Band, FloatBand, Misses, RealBand, StepErrorBand
from .links import hull, image
from .proofs import Enumeration, InnerChain, Link, Witness
from .rejections import Rejected, require
from .syntax import Interval, Polynomial


def reach(p: Polynomial, pair: Interval, link: Link) -> Interval:
    """Rule: p takes outputs with this pair to outputs with the link's.

    If lo <= hi, every point between them is an output. If not, some output lies between them.
    """
    (lo, hi), (low, high) = pair, link.image
    if lo > hi:
        image(p, (hi, lo), Link(link.cuts, (high, low), []))
    else:
        require(all(lo <= x <= hi for x in link.cuts), "not-an-input")
        values = [Fraction(*hull(p, x.numerator, *x.as_integer_ratio())[1:]) for x in link.cuts]
        require(values and min(values) <= low and high <= max(values), "value-is-off")
    return link.image


def _pairs(claim: RealBand, proof: InnerChain) -> list[Interval]:
    """Rule: the k-th pair holds after k steps. With a loop j, pairs j to m recur for ever."""
    pairs = follow(claim.table, claim.sigma, proof.links, budgets_of(claim, proof.loop), reach)
    if proof.loop is not None:
        repeats(claim.table, len(proof.links), proof.loop)
        require(inside(pairs[proof.loop], pairs[-1]), "loop-not-closed")
    return pairs


def refuted(claim: RealBand, proof: Witness | InnerChain) -> None:
    """Rule: a witness leaves the band; or a pair does, at a named step or by escaping before."""
    if isinstance(proof, Witness):
        bands.refuted(claim, proof)
        return
    (band, steps, forever), pairs, m = claim.target, _pairs(claim, proof), len(proof.links)
    outputs = pairs[m] if proof.loop is None else named(claim.target, pairs, proof.loop)
    require(not inside(outputs, band), "meets-band")
    require(proof.loop is not None or m <= steps or forever, "step-not-claimed")
    if proof.loop is None and m < steps:
        escapes(claim.table, m, sizes(outputs)[1], band)


def misses(claim: Misses, proof: InnerChain | Enumeration) -> None:
    """Rule: each step of the proof leaves the band, and later ones repeat these or have escaped.

    Against a claim with `forever`, the last step will do, or any one of a loop.
    """
    band, steps, forever = claim.of.target
    match claim.of, proof:
        case Band() | StepErrorBand() as real, InnerChain(links, loop):
            outputs = _pairs(real, proof)
            if loop is None and (claim.endless or len(links) < steps):
                escapes(real.table, len(links), sizes(outputs[-1])[1], band)
        case FloatBand() as rounded, Enumeration(counts, loop, reached):
            outputs = floats.ranges(rounded, proof)
            require(loop is not None or (len(counts) >= steps and not claim.endless), "step-missed")
            require(outputs[-1] == reached, "value-is-off")
        case _:
            raise Rejected("keys", "of a proof in the claim's arithmetic")
    if forever:
        recurring = outputs[-1:] if loop is None else outputs[loop:]
        require(not all(inside(each, band) for each in recurring), "meets-band")
    else:
        require(not any(inside(each, band) for each in outputs[1:]), "meets-band")

"""The rules for the claim that every positive input in a range tends to 1."""

from fractions import Fraction

from .bands import apart, arrives, close, escapes, follow, sizes
from .claims import Convergence, Table
from .links import afford_links, image, minus, quotient
from .proofs import Approach, Link, Obstacle, Rise, Trap, Witness
from .rejections import Rejected, require
from .syntax import Interval, Polynomial

_ONE = Fraction(1), Fraction(1)


def _bounds(p: Polynomial, source: Interval, link: Link) -> Interval:
    afford_links([p], [link], *source)
    return image(p, source, link)


def rises(claim: Convergence, rise: Rise) -> Interval:
    """Rule: every orbit from (0, sigma_max] comes to the interval [floor, top] in the repeats.

    At each link p(x) / x > 0, so the orbit stays positive, and from the last link on it is at
    most top. While it is below floor, each step multiplies it by at least a constant above 1.
    """
    intervals = follow(claim.table, claim.sigma, rise.links)
    close(claim.table, intervals, len(rise.links) - 1)
    sources, top = intervals[:-1], intervals[-2][1]
    require(len(rise.ratios) == len(sources), "rise")
    over_x = Table([quotient(p, [0, 1]) for p in claim.table.rows], claim.table.extend)
    afford_links(over_x.rows, rise.ratios, *[end for source in sources for end in source])
    for step, link in enumerate(rise.ratios):
        require(image(over_x.row(step), sources[step], link)[0] > 0, "sign-not-kept")
    require(0 < rise.floor <= top, "floor")
    require(_bounds(over_x.rows[-1], (Fraction(0), rise.floor), rise.growth)[0] > 1, "no-growth")
    return rise.floor, top


def proved(claim: Convergence, proof: Approach) -> None:
    """Rule: orbits come within a radius of 1 where |g(x) - 1| <= c |x - 1|, with c < 1.

    The order is the multiplicity of 1 as a root of g - 1.
    """
    rows, extend = claim.table
    require(extend == "repeat-last", "no-repeated-row")
    require((proof.rise is None) == (claim.sigma[0] > 0), "rise")
    if proof.rise is None:
        intervals = follow(claim.table, claim.sigma, proof.links)
        require(len(intervals) >= len(rows), "no-repeated-row")
    else:
        intervals = follow(Table(rows[-1:], extend), rises(claim, proof.rise), proof.links)
    radius = max(1 - intervals[-1][0], intervals[-1][1] - 1)
    factor = quotient(minus(rows[-1], 1), [-1, 1])
    least, greatest = _bounds(factor, (1 - radius, 1 + radius), proof.contraction)
    require(least > -1 and greatest < 1, "no-contraction")
    for _ in range(proof.order - 1):
        factor = quotient(factor, [-1, 1])
    require(sum(factor.terms) or (proof.order == 1 and not any(factor.terms)), "order-is-higher")


def refuted(claim: Convergence, proof: Obstacle) -> None:
    """Rule: one of four reasons shows that some input does not tend to 1.

    not-fixed: a limit is a fixed point of every repeated row, by continuity.
    repelling: if |g'(1)| > 1 an orbit tends to 1 only by landing on it. With no constant row,
    only countably many inputs do.
    trapped: an orbit goes round intervals none of which holds 1.
    escapes: an orbit stays above 1 in size by a fixed amount.
    """
    (rows, extend), (lo, hi) = claim.table, claim.sigma
    if proof.evidence is not None:
        require(proof.evidence.sigma > 0 and lo <= proof.evidence.sigma <= hi, "not-an-input")
    match proof:
        case "not-fixed", None:
            repeated = rows if extend == "cycle" else rows[-1:]
            require(any(sum(p.terms) != p.denominator for p in repeated), "one-is-fixed")
        case "repelling", None:
            applies = extend == "repeat-last" and lo < hi and all(any(p.terms[1:]) for p in rows)
            slope = sum(i * c for i, c in enumerate(rows[-1].terms))
            require(applies and abs(slope) > rows[-1].denominator, "not-repelling")
        case "trapped", Trap(sigma, chain) if chain.loop is not None:
            intervals = follow(claim.table, (sigma, sigma), chain.links)
            close(claim.table, intervals, chain.loop)
            require(all(apart(part, _ONE) for part in intervals[chain.loop :]), "trap-holds-one")
        case "escapes", Witness() as witness:
            arrives(claim.table, witness)
            escapes(claim.table, witness.steps, sizes(witness.value)[0], _ONE)
        case _:  # a trap without a loop
            raise Rejected("loop-not-closed")

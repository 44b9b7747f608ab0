"""Showing that no number of steps, from some count on, brings the outputs into a band."""

from intervalns.search.reals.chain import Chain
from intervalns.search.reals.precision import rounded, within


def hopeless_from(chain: Chain) -> int | None:
    """A count from which no later one fits the band, if this looping chain shows one.

    Either the loop lies outside the band, or an interval that is not in the band is covered by
    the outputs again and again. For that, follow intervals that lie inside the true images: by
    continuity, every value between two outputs is an output. The arithmetic is exact.
    """
    if chain.loop is None:
        return None
    band, period = chain.band, len(chain.steps) - chain.loop
    if all(hi < band[0] or band[1] < lo for lo, hi in chain.intervals[chain.loop :]):
        return chain.loop
    inner = [chain.intervals[0]]
    for step in range(2 * len(chain.steps) + 50):
        curve = chain.curve(step)
        values = [curve.poly(knot) for knot in curve.knots(inner[-1])]
        low, high = min(values), max(values)
        image = rounded(low, chain.digits, True), rounded(high, chain.digits, False)
        if image[0] > image[1]:
            return None
        inner.append(chain.widen(image, step))
        start = step + 1 - period
        covered = start >= chain.loop and within(inner[start], inner[-1])
        if covered and not any(within(part, band) for part in inner[start:]):
            return start
    return None

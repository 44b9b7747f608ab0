"""Findings about what a schedule does. Each rests on a claim that the checker has confirmed."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from intervalns.model.claims import BandClaim
from intervalns.model.exact import contains, deviation, down, interval_text, outward, text, up
from intervalns.model.messages import count
from intervalns.model.schedule import Row
from intervalns.render.words import percent, row_text, witness_text
from intervalns.results.audit import Finding, Severity
from intervalns.results.bound import Bound
from intervalns.results.decision import Witness
from intervalns.results.profile import SAFE, Profile
from intervalns.search.bands import decide
from intervalns.search.profiles import band_or_witness, largest_input

ROUNDING = Fraction(1, 2**8)
"""One bf16 rounding can raise a normalised singular value by this much."""

COMFORT = Fraction(1, 100)
"""The headroom that the usual safety factor, 1.01, gives."""

MUCH_WORSE = Fraction(1, 10)
"""A rise in delta that is worth reporting."""

_HALF = Fraction(1, 2)
_BOUNDED = -SAFE[1], SAFE[1]
_GUARD = (
    "divide the matrix by 1.01 times its norm (if you do, audit with `sigma_max='1/1.01'`), "
    "or use `intervalns design`"
)


def findings(profile: Profile, kernel: str) -> Iterator[Finding]:
    real = profile.real
    if profile.headroom is None and (diverges := _diverges(profile)):
        yield diverges
        return
    assert isinstance(real, Bound)
    if profile.headroom is None or profile.headroom < COMFORT:
        yield from _little_headroom(profile)
    yield from _in_bf16(profile, real, kernel)
    if wrecked := _extra_steps(profile):
        yield wrecked
    elif profile.headroom is not None:
        yield from _unserved(profile, real)


def _diverges(profile: Profile) -> Finding | None:
    witness = decide(BandClaim(profile.schedule, profile.sigma, _BOUNDED)).witness
    if witness is None:
        return None
    remedy = _lost_sign(profile) or "check the digits against their source, and `sigma_max`"
    message = "the output passes 2 in size: " + witness_text(witness, _BOUNDED).replace("\n", " ")
    return Finding("diverges", "error", message, remedy, witness.sigma)


def _lost_sign(profile: Profile) -> str | None:
    """Suggest alternating signs, if the schedule lacks them and is safe with them."""

    def alternating(row: Row) -> Row:
        return tuple(abs(c) * (-1) ** i for i, c in enumerate(row))

    schedule = profile.schedule
    mended = replace(schedule, rows=tuple(map(alternating, schedule.rows)))
    changed = [i for i, row in enumerate(mended.rows) if row != schedule.rows[i]]
    if not changed or decide(BandClaim(mended, profile.sigma, SAFE)).verdict != "proved":
        return None
    rows = "; ".join(f"row {i + 1} as {row_text(mended.rows[i])}" for i in changed[:3])
    rows += f" and {count(len(changed) - 3, 'more row')} likewise" * (len(changed) > 3)
    return f"a minus sign looks lost or misplaced: with {rows}, the output stays in [0, 2]"


def _little_headroom(profile: Profile) -> Iterator[Finding]:
    top, safe = profile.sigma[1], profile.safe
    bounded = largest_input(profile.schedule, profile.sigma, _BOUNDED)
    if bounded.holds and bounded.fails and (room := bounded.holds / top - 1) < COMFORT:
        message = (
            f"the output is at most 2 in size up to sigma = {text(bounded.holds)}, and passes 2 "
            f"by {text(bounded.fails)}: a headroom of {percent(room)}, "
            f"where one bf16 rounding can add {percent(ROUNDING)}"
        )
        severity: Severity = "error" if room < ROUNDING else "warning"
        yield Finding("blow-up", severity, message, _GUARD, bounded.fails)
    if safe.fails is not None and safe.fails != bounded.fails:
        where = f"above sigma = {text(safe.holds)}" if safe.holds else "at the least input"
        message = f"the sign flips {where}, which reverses the update in that direction"
        if profile.headroom is not None:
            yield Finding("sign-flip", "warning", message, _GUARD, safe.fails)
        else:
            remedy = _lost_sign(profile) or "keep the inputs below that, or use `intervalns design`"
            yield Finding("sign-flip", "error", message, remedy, safe.fails)


def _in_bf16(profile: Profile, real: Bound, kernel: str) -> Iterator[Finding]:
    rounded = profile.bf16
    severity: Severity = "error"
    if isinstance(rounded, Witness):
        sigma, shown = rounded.sigma, str(rounded.value)
    elif rounded.delta[1] > real.delta[1] + MUCH_WORSE:
        sigma, value = _worst(rounded)
        shown = text(value)
        severity = "warning" if contains(_BOUNDED, rounded.claim.band) else "error"
    else:
        return
    message = f"in bf16 with the {kernel} kernel, a diagonal entry {text(sigma)} ends at {shown}"
    remedy = "leave a margin at each step: try `safety=1.01`, or use `intervalns design`"
    yield Finding("bf16", severity, message, remedy, sigma)


def _worst(band: Bound) -> tuple[Fraction, Fraction]:
    """The input that ends farthest from 1, and a bound on where it ends."""
    lo, hi = band.claim.band
    return (band.min_at, lo) if 1 - lo >= hi - 1 else (band.max_at, hi)


def _extra_steps(profile: Profile) -> Finding | None:
    """Whether stopping earlier is much better, on inputs large enough for any schedule."""
    schedule, top = profile.schedule, profile.sigma[1]
    bulk = top / 100, top
    band = band_or_witness(schedule, bulk)
    if isinstance(band, Witness):
        return None
    deltas = [deviation(outputs) for outputs in band.per_step]
    best = deltas.index(min(deltas))
    if deltas[best] > _HALF or band.delta[0] <= deltas[best] + MUCH_WORSE:
        return None
    past_table = schedule.steps > len(schedule.rows) > 1
    message = (
        f"going past step {best + 1} wrecks the band: from {interval_text(outward(bulk))} the "
        f"output is {interval_text(outward(band.claim.band, 4))}, where {count(best + 1, 'step')} "
        f"would give {interval_text(outward(band.per_step[best], 4))}"
    )
    severity: Severity = "error" if past_table or band.delta[0] > _HALF else "warning"
    return Finding("extra-steps", severity, message, f"use `steps={best + 1}`", _worst(band)[0])


def _unserved(profile: Profile, real: Bound) -> Iterator[Finding]:
    served, (low, top) = profile.served, profile.sigma
    design = f"`intervalns design --sigma-min {text(low) if low else 'S'} --delta 0.32`"
    remedy = f"if such inputs matter, take more steps or use {design}"
    if served is None:
        message = f"even the greatest input, sigma = {text(top)}, does not end within 0.5 of 1"
        yield Finding("no-band", "warning", message, f"use {design}", top)
    elif served.sigma > low and real.delta[0] > served.delta:
        sigma, value = _worst(real)
        message = (
            f"inputs below {text(served.sigma)} may end farther than {text(served.delta)} from 1: "
            f"sigma = {text(sigma)} gives about {text((down if value < 1 else up)(value, 4))}"
        )
        yield Finding("unserved", "note", message, remedy, sigma)

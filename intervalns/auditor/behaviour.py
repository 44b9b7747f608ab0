"""Findings about what the rows do. Each rests on a claim that the checker has confirmed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from intervalns.auditor import remedies
from intervalns.auditor.remedies import COMFORT, REDESIGN
from intervalns.model.claims import BandClaim
from intervalns.model.exact import contains, deviation, down, interval_text, outward, text, up
from intervalns.model.messages import count
from intervalns.readers import options
from intervalns.render.words import kernel_text, percent, witness_text
from intervalns.results.audit import Finding, Rounding, Severity
from intervalns.results.bound import Bound
from intervalns.results.decision import Witness
from intervalns.results.profile import SAFE, Profile
from intervalns.search.bands import decide
from intervalns.search.profiles import band_or_witness, largest_input

ROUNDING = {"bf16": Fraction(1, 2**8), "fp16": Fraction(1, 2**11), "fp32": Fraction(1, 2**24)}
"""One rounding can raise a normalised singular value by this much."""

MUCH_WORSE = Fraction(1, 10)
"""A rise in delta that is worth reporting."""

_ORDINARY: list[tuple[Severity, int, Fraction]] = [
    ("error", 100, Fraction(15, 100)),
    ("warning", 2500, Fraction(3, 100)),
]
"""The squares sum to 1, so a matrix of so many rows has most singular values below this."""

_COMPARE = "compare the rows shown with those that were meant"
_NEAR_ONE = Fraction(68, 100)
_HALF = Fraction(1, 2)
_BOUNDED = -SAFE[1], SAFE[1]


class Behaviour:
    """The findings on one profile, and on its bands in some floating-point arithmetics.

    If those are `alternatives`, the user runs only one of them, and which is not known. `dtypes`
    are those that the rows may run in. `delta` is the user's own target, if there is one.
    """

    def __init__(
        self,
        profile: Profile,
        roundings: Sequence[Rounding],
        alternatives: bool,
        dtypes: Sequence[str],
        delta: Fraction | None,
        test: remedies.FurtherTest | None = None,
    ) -> None:
        self.profile, self.roundings, self.alternatives = profile, roundings, alternatives
        self.dtypes, self.delta, self.test = dtypes, delta, test

    @cached_property
    def margin(self) -> str:
        return remedies.margin(self.profile, [each.floats for each in self.roundings], self.test)

    def findings(self) -> Iterator[Finding]:
        profile, real = self.profile, self.profile.real
        if profile.headroom is None and (diverges := self._diverges()):
            yield diverges
            return
        assert isinstance(real, Bound)
        if profile.headroom is None or profile.headroom < COMFORT:
            findings = [*self._little_headroom()]
            yield from findings[::-1] if profile.headroom is None else findings
        if profile.headroom is not None:
            yield from self._rounded(real)
        if self.delta is not None:
            yield from self._misses(real, self.delta)
        if fault := self._extra_steps() or _does_not_orthogonalise(profile, self._bulk):
            yield fault
        elif profile.headroom is not None:
            yield from _too_few_steps(profile) or _small_inputs(profile, real)

    @cached_property
    def _bulk(self) -> Bound | Witness:
        """The band on the top two decades: inputs large enough for any schedule."""
        top = self.profile.sigma[1]
        return band_or_witness(self.profile.schedule, (top / 100, top))

    def _diverges(self) -> Finding | None:
        decision = decide(BandClaim(self.profile.schedule, self.profile.sigma, _BOUNDED))
        if decision:
            return None
        witness, message = decision.witness, "the output passes 2"
        if witness:
            message += ": " + witness_text(witness, _BOUNDED).replace("\n", " ")
        remedy = remedies.lost_sign(self.profile) or self.margin
        if remedy == REDESIGN:
            remedy = f"{_COMPARE}, or {REDESIGN}"
        return Finding("diverges", "error", message, remedy, witness.sigma if witness else None)

    def _little_headroom(self) -> Iterator[Finding]:
        profile, safe = self.profile, self.profile.safe
        bounded = largest_input(profile.schedule, profile.sigma, _BOUNDED)
        if (
            bounded.holds
            and bounded.fails
            and (room := bounded.holds / profile.sigma[1] - 1) < COMFORT
        ):
            dtype = next((name for name in ROUNDING if name in self.dtypes), "fp32")
            message = (
                f"a singular value of {text(bounded.fails)} ends above 2. That is only "
                f"{percent(room)} above the greatest input, and one {dtype} rounding can add "
                f"{percent(ROUNDING[dtype])}"
            )
            severity: Severity = "error" if room < ROUNDING[dtype] else "warning"
            yield Finding("blow-up", severity, message, self.margin, bounded.fails)
        if safe.fails is not None and safe.fails != bounded.fails:
            message = (
                f"a singular value of {text(safe.fails)} ends below 0, which reverses the update "
                "in that direction"
            )
            if profile.headroom is None:
                remedy = remedies.lost_sign(profile) or self.margin
                yield Finding("sign-flip", "error", message, remedy, safe.fails)
            else:
                message += f". That is only {percent(profile.headroom)} above the greatest input"
                yield Finding("sign-flip", "warning", message, self.margin, safe.fails)

    def _rounded(self, real: Bound) -> Iterator[Finding]:
        """An output outside [0, 2] or, failing that, a much wider band than over the reals."""
        unsafe = [
            each
            for each in self.roundings
            if isinstance(each.band, Witness) or not contains(SAFE, each.band.claim.band)
        ]
        failing = unsafe or self._wider_than(real.delta[1] + MUCH_WORSE)
        if not failing:
            return
        spared = self.alternatives and len(unsafe) < len(self.roundings)
        sigma, message = _rounded_text(failing)
        if spared:
            others = [each for each in self.roundings if each not in failing]
            message += f". That does not happen with {_kernels(others)}" if others else ""
        severity: Severity = "error" if unsafe and not spared else "warning"
        remedy = self.margin if unsafe else REDESIGN
        yield Finding(failing[0].floats.dtype, severity, message, remedy, sigma)

    def _wider_than(self, delta: Fraction) -> list[Rounding]:
        bands = self.roundings
        return [
            each for each in bands if isinstance(each.band, Bound) and each.band.delta[1] > delta
        ]

    def _misses(self, real: Bound, delta: Fraction) -> Iterator[Finding]:
        low, top = self.profile.sigma
        remedy = f"ask for rows that meet it: {_design(low, text(delta))}"
        target = BandClaim(self.profile.schedule, (low, top), options.around_one(delta))
        if not (decision := decide(target)):
            witness, message = decision.witness, f"an output ends farther than {text(delta)} from 1"
            if witness:
                message += f": {witness_text(witness, target.band)}"
            yield Finding("delta", "error", message, remedy, witness.sigma if witness else None)
        elif wider := self._wider_than(delta):
            sigma, message = _rounded_text(wider)
            message = f"delta {text(delta)} is met in exact arithmetic only: {message}"
            yield Finding("delta", "warning", message, remedy, sigma)

    def _extra_steps(self) -> Finding | None:
        """Whether stopping earlier is much better."""
        schedule, band = self.profile.schedule, self._bulk
        if isinstance(band, Witness):
            return None
        deltas = [deviation(outputs) for outputs in band.per_step]
        best = deltas.index(min(deltas))
        if deltas[best] > _HALF or band.delta[0] <= deltas[best] + MUCH_WORSE:
            return None
        message = (
            f"going past step {best + 1} wrecks the band. Inputs in "
            f"{interval_text(outward(band.claim.sigma))} end in "
            f"{interval_text(outward(band.claim.band, 4))}, where {count(best + 1, 'step')} "
            f"would give {interval_text(outward(band.per_step[best], 4))}"
        )
        past_table = schedule.steps > len(schedule.rows) > 1
        severity: Severity = "error" if past_table or band.delta[0] > _HALF else "warning"
        shorter = replace(schedule, steps=best + 1)
        works = decide(BandClaim(shorter, self.profile.sigma, SAFE))
        remedy = f"use `steps={best + 1}`" if works else REDESIGN
        return Finding("extra-steps", severity, message, remedy, _worst(band)[0])


def _rounded_text(failing: Sequence[Rounding]) -> tuple[Fraction | None, str]:
    """The first arithmetic's worst input, and a sentence that names all the kernels."""
    floats, band, _ = failing[0]
    sigma: Fraction | None
    if isinstance(band, Witness):
        sigma, shown = band.sigma, str(band.value)
    else:
        sigma, value = _worst(band)
        shown = f"about {float(value):.4g}"
    assert sigma is not None  # in floating point every input is run
    where = f"in {floats.dtype} with {kernel_text(floats.kernel)}"
    message = f"{where}, a normalised diagonal entry of {text(sigma)} ends at {shown}"
    if len(failing) > 1:
        message += f". The like happens with {_kernels(failing[1:])}"
    return sigma, message


def _kernels(roundings: Sequence[Rounding]) -> str:
    return ", ".join(dict.fromkeys(each.floats.kernel.name for each in roundings))


def _worst(band: Bound) -> tuple[Fraction | None, Fraction]:
    """The input that ends farthest from 1, and a bound on where it ends."""
    lo, hi = band.claim.band
    return (band.min_at, lo) if 1 - lo >= hi - 1 else (band.max_at, hi)


def _design(sigma_min: Fraction, delta: str) -> str:
    return (
        f"`intervalns design --sigma-min {text(sigma_min) if sigma_min else 'S'} --delta {delta}`"
    )


def _does_not_orthogonalise(profile: Profile, bulk: Bound | Witness) -> Finding | None:
    """Whether every output is small, or the outputs are about as far apart as the inputs."""
    low, top = profile.sigma
    band = profile.real if 0 < low <= top / 100 else bulk
    if isinstance(band, Witness) or band.min[0] < 0:
        return None
    (least, greatest), (low, top) = band.claim.band, band.claim.sigma
    if greatest >= _HALF and least / greatest > low / top * (1 + MUCH_WORSE):
        return None
    message = (
        f"it does not orthogonalise: singular values in {interval_text(outward((low, top)))} "
        f"end in {interval_text(outward(band.claim.band, 4))}, and should all come near 1"
    )
    remedy = f"{_COMPARE}, or use {_design(low, '0.32')}"
    return Finding("no-effect", "error", message, remedy, band.min_at)


def _too_few_steps(profile: Profile) -> list[Finding]:
    """Whether all the singular values of an ordinary matrix end far below 1."""
    for severity, rows, share in _ORDINARY:
        sigma = share * profile.sigma[1]
        if sigma < profile.sigma[0] or (profile.served and profile.served.sigma <= sigma):
            continue
        band = band_or_witness(profile.schedule, (Fraction(0), sigma))
        if isinstance(band, Bound) and band.claim.band[1] < _NEAR_ONE:
            message = (
                f"singular values up to {text(down(sigma, 3))} end below "
                f"{text(up(band.claim.band[1], 3))}, and a matrix of {rows} rows and Frobenius "
                "norm 1 has most of its own there"
            )
            remedy = f"take more steps, or use {_design(profile.sigma[0], '0.32')}"
            return [Finding("too-few-steps", severity, message, remedy, sigma)]
    return []


def _small_inputs(profile: Profile, real: Bound) -> Iterator[Finding]:
    served, (low, top) = profile.served, profile.sigma
    if served is None:
        message = f"even the greatest input, sigma = {text(top)}, does not end within 0.5 of 1"
        yield Finding("no-band", "warning", message, f"use {_design(low, '0.32')}", top)
    elif served.sigma > low and real.delta[0] > served.delta:
        sigma, value = _worst(real)
        message = (
            f"singular values below {text(served.sigma)} may end farther than "
            f"{text(served.delta)} from 1"
        )
        if sigma is not None:
            message += f". For example, {text(sigma)} ends at about {float(value):.4g}"
        remedy = f"if such small values matter, use {_design(low, '0.32')}"
        yield Finding("unserved", "note", message, remedy, sigma)

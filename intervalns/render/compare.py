"""The answer of `compare`, and the fields that it shares with `audit`."""

from collections.abc import Sequence
from fractions import Fraction

from intervalns.model.exact import SHOWN_DIGITS, down, interval_text, outward, text, up
from intervalns.render import words
from intervalns.results.bound import Bound
from intervalns.results.decision import Witness
from intervalns.results.profile import Profile
from intervalns.sources import catalogue

PROFILE_KEYS = (
    "name", "steps", "products", "schedule", "sigma", "min", "max", "delta", "optimum", "gap",
    "bf16", "served", "served_within", "headroom",
)  # fmt: skip
_HEADINGS = "schedule", "steps", "products", "band", "delta", "best", "bf16", "served", "headroom"


def report(profiles: Sequence[Profile], paths: list[str]) -> str:
    read = [each.schedule for each in profiles if each.name not in catalogue.names()]
    facts = [("read", words.schedule_text(schedule)) for schedule in read] + words.written(paths)
    kernels = " or ".join(
        dict.fromkeys(words.kernel_text(each.kernel) for each in profiles if each.kernel)
    )
    lines = [
        f"Certified for sigma in {interval_text(profiles[0].sigma)}:",
        "",
        *words.columns([_HEADINGS, *map(_cells, profiles)]),
        "",
        *words.labelled([*_legend(kernels), *facts]),
    ]
    return "\n".join(lines)


def fields(profiles: Sequence[Profile], _: list[str]) -> list[dict[str, object]]:
    return [profile_fields(each) for each in profiles]


def gap(profile: Profile, digits: int) -> Fraction | None:
    """The gap from the optimum as it is printed, so that the two add up to delta or more."""
    return profile.delta and up(profile.delta[1] - down(profile.optimum, digits), digits)


def _legend(kernels: str) -> words.Facts:
    """What the columns mean."""
    return [
        ("band, delta", "in exact real arithmetic"),
        ("best", "no table of the same degrees has a smaller delta"),
        ("bf16", f"delta for diagonal matrices only, with {kernels}"),
        ("served", "the least sigma from which all inputs end within 0.32 of 1 (* 0.5)"),
        ("headroom", "how far above sigma-max the output stays in [0, 2]"),
    ]


def _cells(profile: Profile) -> list[str]:
    """One row of the table."""
    real, served = profile.real, profile.served
    return [
        profile.name,
        str(profile.steps),
        str(profile.schedule.products),
        "diverges" if isinstance(real, Witness) else interval_text(outward(real.claim.band, 4)),
        _delta(real),
        text(down(profile.optimum, 3)),
        _delta(profile.bf16),
        text(up(served.sigma, 3)) + "*" * (served.delta == Fraction(1, 2)) if served else "none",
        "none" if profile.headroom is None else words.percent(profile.headroom),
    ]


def _delta(band: Bound | Witness | None) -> str:
    if band is None:
        return "unknown"
    return "diverges" if isinstance(band, Witness) else text(up(band.delta[1], 3))


def profile_fields(profile: Profile) -> dict[str, object]:
    """The figures for `--json`."""
    real, bf16 = (None if isinstance(b, Witness) else b for b in (profile.real, profile.bf16))
    return {
        "name": profile.name,
        "steps": profile.steps,
        "products": profile.schedule.products,
        "schedule": words.schedule_fields(profile.schedule),
        "sigma": profile.sigma,
        "min": real and real.min,
        "max": real and real.max,
        "delta": profile.delta,
        "optimum": down(profile.optimum),
        "gap": gap(profile, SHOWN_DIGITS),
        "bf16": bf16 and bf16.claim.band,
        "served": profile.served and profile.served.sigma,
        "served_within": profile.served and profile.served.delta,
        "headroom": profile.headroom,
    }

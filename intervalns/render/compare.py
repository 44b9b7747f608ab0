"""The answer of `compare`, and the fields that it shares with `audit`."""

from collections.abc import Sequence
from fractions import Fraction

from intervalns.model.exact import SHOWN_DIGITS, down, interval_text, outward, text, up
from intervalns.readers import catalogue
from intervalns.render import dense, words
from intervalns.results.bound import Bound
from intervalns.results.decision import Witness
from intervalns.results.profile import Profile
from intervalns.results.threshold import SERVED_WITHIN

PROFILE_KEYS = (
    "name", "steps", "products", "schedule", "sigma", "min", "max", "delta", "optimum", "gap",
    "bf16", "served", "served_within", "headroom", "dense", "flops",
)  # fmt: skip


def report(profiles: Sequence[Profile], paths: list[str]) -> str:
    read = [each.schedule for each in profiles if each.name not in catalogue.names()]
    facts = [("read", words.schedule_text(schedule)) for schedule in read] + words.written(paths)
    rows = [_cells(each) for each in profiles]
    lines = [
        f"Certified for sigma in {interval_text(profiles[0].sigma)}:",
        "",
        *words.columns([list(rows[0]), *(list(row.values()) for row in rows)]),
        "",
        *words.labelled([*_legend(profiles), *facts]),
    ]
    return "\n".join(lines)


def fields(profiles: Sequence[Profile], _: list[str]) -> list[dict[str, object]]:
    return [profile_fields(each) for each in profiles]


def gap(profile: Profile, digits: int) -> Fraction | None:
    """The gap from the optimum as it is printed, so that the two add up to delta or more."""
    return profile.delta and up(profile.delta[1] - down(profile.optimum, digits), digits)


def _legend(profiles: Sequence[Profile]) -> words.Facts:
    """What the columns mean."""
    kernels = [words.kernel_text(each.floats.kernel) for each in profiles if each.floats]
    named = " or ".join(dict.fromkeys(kernels)) or "no known kernel"
    return [
        ("band", "where the singular values end, in exact real arithmetic"),
        ("delta", "how far from 1 they end, at worst"),
        ("best", "no table of the same degrees has a smaller delta"),
        ("bf16", f"delta for diagonal matrices only, with {named}"),
        ("from", "from this sigma up, all inputs end within 0.32 of 1 (* 0.5)"),
        ("headroom", "how far the inputs may overshoot before an output leaves [0, 2]"),
        (
            "breaks at",
            "the least size at which a constructed dense matrix was found to pass 2 in bf16.\n"
            "That is evidence by running, not a certificate. Finding none proves nothing",
        ),
    ]


def _cells(profile: Profile) -> dict[str, str]:
    """One row of the table, by heading."""
    real, served = profile.real, profile.served
    cost = {"products": str(profile.schedule.products)}
    if profile.flops is not None:
        cost = {"GFLOPs": f"{profile.flops / 1e9:.4g}"}
    start = "none"
    if served:
        start = text(up(served.sigma, 3)) + ("*" if served.delta == SERVED_WITHIN[-1] else "")
    unbroken = "none found" if profile.floats else "unknown"
    return {
        "schedule": profile.name,
        "steps": str(profile.steps),
        **cost,
        "band": "diverges"
        if isinstance(real, Witness)
        else interval_text(outward(real.claim.band, 4)),
        "delta": _delta(real),
        "best": text(down(profile.optimum, 3)),
        "bf16": _delta(profile.bf16),
        "from": start,
        "headroom": "none" if profile.headroom is None else words.percent(profile.headroom),
        "breaks at": str(profile.dense.size) if profile.dense else unbroken,
    }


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
        "dense": profile.dense and dense.fields(profile.dense),
        "flops": profile.flops,
    }

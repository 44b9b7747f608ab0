"""The answer of `plot`: certified envelopes on a log axis, against a target band."""

import io
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from intervalns.model.exact import Interval, contains, down, interval_text, outward, text
from intervalns.model.messages import count
from intervalns.render import words
from intervalns.results.bound import Envelope, Strip

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#6A3D9A", "#555555", "#8C510A")
_FAILURE = "#D7191C"
_PAST_FONT = "\u0500"  # the default font has Latin, Greek and Cyrillic
DRAWABLE = Fraction(1, 10**200), Fraction(10**200)


def report(envelopes: Sequence[Envelope], path: str) -> str:
    facts = []
    for drawn in envelopes:
        facts.append(("schedule", words.schedule_text(drawn.schedule)))
        if drawn.decision is not None:
            facts.append((drawn.decision.verdict, words.claim_text(drawn.decision.claim)))
    return "\n".join([f"Wrote {path}", "", *words.labelled(facts)])


def picture(
    envelopes: list[Envelope], sigma: Interval, target: Interval | None, kind: str
) -> bytes:
    """The contents of a png, svg or pdf file."""
    file = io.BytesIO()
    _figure(envelopes, sigma, target).savefig(file, format=kind, dpi=150)
    return file.getvalue()


def _figure(envelopes: list[Envelope], sigma: Interval, target: Interval | None) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8.5, 4.4 + 0.11 * len(envelopes)), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlim=(float(sigma[0]), float(sigma[1])))
    view = _view(envelopes, target)
    axes.set(xlabel="singular value in", ylabel="singular value out", ylim=view)
    axes.set_title("Certified envelope, in exact real arithmetic", loc="left")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    legend: list[tuple[Artist, str]] = []
    for index, drawn in enumerate(envelopes):
        label = f"{drawn.schedule.name}, {count(drawn.schedule.steps, 'step')}"
        label += f": {drawn.decision.verdict}" if drawn.decision is not None else ""
        legend.append((_fill(axes, drawn.cells, view, _COLOURS[index % len(_COLOURS)]), label))
    if target:
        shade = axes.axhspan(*(_clip(y, view) for y in target), color="0.5", alpha=0.13, lw=0)
        legend.append((shade, f"target {interval_text(outward(target))}"))
        legend += _failures(axes, envelopes, target, view)
    handles, labels = zip(*legend, strict=True)
    key = figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
    for entry, label in zip(key.get_texts(), labels, strict=True):
        drawable = (c if c.isprintable() and c < _PAST_FONT else ascii(c)[1:-1] for c in label)
        entry.set(parse_math=False, text="".join(drawable))
    return figure


def _view(envelopes: list[Envelope], target: Interval | None) -> tuple[float, float]:
    """From 0 to above 1, with room for what does not blow up."""
    ends = [y for drawn in envelopes for cell in drawn.cells for y in cell.band or ()]
    goal = [y for y in target or () if abs(y) < DRAWABLE[1]]
    limit = max([Fraction(2), *map(abs, goal)])
    if not all(drawn.schedule.odd for drawn in envelopes):
        limit = DRAWABLE[1]
    shown = [0.0, 1.0, *(float(min(max(y, -limit), limit)) for y in (*ends, *goal))]
    margin = (max(shown) - min(shown)) / 20
    return min(shown) - margin * (min(shown) < 0), max(shown) + margin


def _clip(value: Fraction, view: tuple[float, float]) -> float:
    return float(min(max(value, Fraction(view[0])), Fraction(view[1])))


def _fill(
    axes: "Axes",
    cells: Sequence[Strip],
    view: tuple[float, float],
    colour: str,
    where: list[bool] | None = None,
) -> "Artist":
    """Each cell as a box. One with no band fills the whole height."""
    xs = [float(end) for cell in cells for end in cell.sigma]
    low, high = (
        [_clip(cell.band[side], view) if cell.band else view[side] for cell in cells for _ in "ab"]
        for side in (0, 1)
    )
    chosen = where and [flag for flag in where for _ in "ab"]
    return axes.fill_between(xs, low, high, where=chosen, color=colour, lw=0.7, zorder=3)


def _failures(
    axes: "Axes", envelopes: list[Envelope], target: Interval, view: tuple[float, float]
) -> list[tuple["Artist", str]]:
    """Mark the cells that leave the target, and each witness. Returns the legend's entries."""
    legend: dict[str, Artist] = {}
    labelled = set()
    for drawn in envelopes:
        witness = None if drawn.decision is None else drawn.decision.witness
        if not witness or isinstance(witness.value, str):
            continue
        failing = [not (cell.band and contains(target, cell.band)) for cell in drawn.cells]
        legend["leaves the target"] = _fill(axes, drawn.cells, view, _FAILURE, failing)
        point = float(witness.sigma), _clip(witness.value[0], view)
        (legend["witness"],) = axes.plot(*point, "kx", ms=8, mew=2, clip_on=False, zorder=5)
        if witness.sigma in labelled:
            continue
        labelled.add(witness.sigma)
        short = down(witness.sigma, 6)
        more = "" if short == witness.sigma else "..."
        right = point[0] ** 2 > axes.get_xlim()[0] * axes.get_xlim()[1]
        axes.annotate(
            f"\N{GREEK SMALL LETTER SIGMA} = {text(short)}{more}",
            point,
            xytext=(-8 if right else 8, -12 if point[1] > 0.9 * view[0] + 0.1 * view[1] else 6),
            textcoords="offset points",
            ha="right" if right else "left",
        )
    return [(artist, label) for label, artist in legend.items()]

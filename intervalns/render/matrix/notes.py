"""What a reader should know about the matrices, and about the tensors that were skipped."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from math import prod

from intervalns.model.exact import text, up
from intervalns.model.messages import count
from intervalns.render.matrix import cells
from intervalns.render.words import Facts
from intervalns.results.matrices import Analysis, Ranking

_NAMES_SHOWN = 2
_SMALL_NORM = Fraction(1, 10**5)


def about_matrices(result: Ranking) -> Facts:
    """The notes and the reasons for skipping. Each is said once, with the names that it is for."""
    first = result[0]
    notes = [
        (each.name, note) for each in first.matrices for note in _notes(each, len(result) == 1)
    ]
    skipped = [(each.name, each.reason) for each in first.skipped]
    return [
        (label, _grouped(said)) for label, said in (("notes", notes), ("skipped", skipped)) if said
    ]


def _notes(each: Analysis, only_schedule: bool) -> Iterator[str]:
    if len(each.shape) > 2:
        yield f"flattened to {each.shape[0]}x{prod(each.shape[1:])}, as a conv filter. See `stack`"
    (surely, possibly), total = each.rank, len(each.spectrum)
    rank = f"rank {cells.counts(each.rank)} of {total}"
    if surely < possibly:
        note = f"{rank}, with {count(possibly - surely, 'singular value')} too near 0 to tell"
        others = f".\n  The worst error of the others is {cells.bound(each.leading_error)}"
        yield note + others if only_schedule else note
    elif surely < total:
        yield f"{rank}. The singular values that are 0 stay 0, and are left out of the errors"
    if (norm := each.spectrum.norm[1]) < _SMALL_NORM:
        yield f"its norm is at most {text(up(norm, 2))}, so an eps of 1e-7 added to it matters"


def _grouped(said: list[tuple[str, str]]) -> str:
    groups = defaultdict(list)
    for name, remark in said:
        groups[remark].append(cells.name(name))
    lines = []
    for remark, names in groups.items():
        listed = ", ".join(names[:_NAMES_SHOWN])
        if len(names) > _NAMES_SHOWN:
            listed += f" and {len(names) - _NAMES_SHOWN} more"
        lines.append(f"{listed}: {remark}" if len(names) == 1 else f"{listed}:\n  {remark}")
    return "\n".join(lines)

"""What to do about a table that blows up. A remedy is offered only once it is seen to work."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from intervalns.model.adapting import for_other_rows
from intervalns.model.claims import BandClaim, Floats
from intervalns.model.errors import Undecided
from intervalns.model.exact import Interval, text
from intervalns.model.messages import count
from intervalns.model.schedule import Row, Schedule
from intervalns.readers.rows import with_safety
from intervalns.render.words import row_text
from intervalns.results.profile import SAFE, Profile
from intervalns.search.bands import decide

COMFORT = Fraction(1, 100)
"""The headroom that the usual safety factor, 1.01, gives."""

REDESIGN = "replace the table with one from `intervalns design`, which leaves room for rounding"

_FACTORS = tuple(Fraction(n, 100) for n in (101, 102, 105, 110))

FurtherTest = Callable[[Schedule, Fraction], bool]
"""Whether a changed schedule passes some other test, for inputs up to a singular value."""


def is_safe(schedule: Schedule, sigma: Interval, arithmetics: Sequence[Floats]) -> bool:
    """Whether outputs stay in [0, 2]: over the reals with headroom, and in each arithmetic."""
    claims = [BandClaim(schedule, (sigma[0], sigma[1] * (1 + COMFORT)), SAFE)]
    claims += [BandClaim(schedule, sigma, SAFE, arithmetic=each) for each in arithmetics]
    try:
        return all(map(decide, claims))
    except Undecided:
        return False


def margin(profile: Profile, arithmetics: Sequence[Floats], test: FurtherTest | None = None) -> str:
    """The smallest margin with which the schedule is safe."""
    for schedule, sigma, changed, advice in _margins(profile, arithmetics):
        if is_safe(schedule, sigma, changed) and (test is None or test(schedule, sigma[1])):
            return advice
    return REDESIGN


def _margins(
    profile: Profile, arithmetics: Sequence[Floats]
) -> Iterator[tuple[Schedule, Interval, Sequence[Floats], str]]:
    schedule, (low, top) = profile.schedule, profile.sigma
    for factor in _FACTORS:
        by = text(factor)
        if low <= top / factor:
            advice = f"divide the normalised matrix by {by} before the first step"
            if schedule.kernel is None:
                advice += f" (to audit that, use `sigma_max='{text(top / factor)}'`)"
            yield schedule, (low, top / factor), arithmetics, advice
        rows = tuple(with_safety(row, factor) for row in schedule.rows)
        kernel = schedule.kernel and for_other_rows(schedule.kernel)
        changed = [Floats(each.dtype, for_other_rows(each.kernel)) for each in arithmetics]
        advice = (
            f"divide the coefficients of every row by {by}, {by}**3, {by}**5 and so on "
            f"(to audit that, use `safety={by}`)"
        )
        yield replace(schedule, rows=rows, kernel=kernel), profile.sigma, changed, advice


def lost_sign(profile: Profile) -> str | None:
    """Suggest alternating signs, if the schedule lacks them and is safe with them."""

    def alternating(row: Row) -> Row:
        return tuple(abs(c) * (-1) ** i for i, c in enumerate(row))

    schedule = profile.schedule
    mended = replace(schedule, rows=tuple(map(alternating, schedule.rows)))
    changed = [i for i, row in enumerate(mended.rows) if row != schedule.rows[i]]
    if not changed or not decide(BandClaim(mended, profile.sigma, SAFE)):
        return None
    rows = "; ".join(f"row {i + 1} as {row_text(mended.rows[i])}" for i in changed[:3])
    if len(changed) > 3:
        rows += f" and {count(len(changed) - 3, 'more row')} likewise"
    return f"a minus sign looks lost or misplaced. With {rows}, the output stays in [0, 2]"

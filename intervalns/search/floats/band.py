"""Deciding a band claim in floating point: follow the set of values that the inputs take."""

from array import array
from dataclasses import replace
from fractions import Fraction
from functools import cache
from math import isfinite

from intervalns.checker import MAX_FLOAT_WORK
from intervalns.gate import issue
from intervalns.model.claims import BandClaim, Floats
from intervalns.model.errors import Undecided
from intervalns.model.exact import Interval, contains, text
from intervalns.model.kernels import CodeKernel, Kernel
from intervalns.model.schedule import MAX_STEPS, in_loop
from intervalns.results.decision import Decision, Witness
from intervalns.search.floats.diagonal import Diagonal


class ValueSets:
    """`sets[k]` holds the distinct values after k steps, and `images[k]` where each goes next.

    It stops at the claim's last step, at a value that is not finite, at the limit of work, or
    when the last set and the rows to come are those of step `loop`.
    """

    def __init__(self, claim: BandClaim) -> None:
        assert isinstance(claim.arithmetic, Floats)
        schedule, machine = claim.schedule, Diagonal(claim.schedule, claim.arithmetic)
        for step in range(len(schedule.rows[: None if claim.forever else schedule.steps])):
            machine.stage(step)  # refuses a bad row that an early overflow would leave unread
        _require_whole_segments(claim, claim.arithmetic.kernel)
        self.claim, self.machine = claim, machine
        self.sets = [array("f", machine.format.numbers_in(claim.sigma))]
        self.images: list[array[float]] = []
        self.loop: int | None = None
        self.overflows = False
        seen: dict[tuple[int, bytes], int] = {}
        work = 0
        for step in range(MAX_STEPS if claim.forever else schedule.steps):
            if step >= schedule.repeats_from:
                first = seen.setdefault((schedule.index(step), self.sets[-1].tobytes()), step)
                if first < step:
                    self.loop = first
                    break
            program, constants = machine.stage(step)
            work += len(self.sets[-1]) * max(3, len(constants), len(program) // 4)
            if work > MAX_FLOAT_WORK:
                break
            images = machine.step(step, self.sets[-1].tolist())
            self.images.append(array("f", images))
            if not isfinite(sum(images)):
                self.overflows = True
                break
            self.sets.append(array("f", sorted(set(images))))

    @property
    def complete(self) -> bool:
        """Whether the sets cover every step that the claim names."""
        reaches_end = len(self.sets) > self.claim.schedule.steps and not self.claim.forever
        return reaches_end or self.loop is not None

    def position(self, steps: int) -> int:
        """Which set holds the values after so many steps."""
        return in_loop(steps, self.loop, len(self.images))

    def band(self, position: int) -> Interval:
        """The least and the greatest value of a set."""
        return Fraction(self.sets[position][0]), Fraction(self.sets[position][-1])

    def extremes(self) -> list[tuple[float, int]]:
        """The least and the greatest value at the claim's steps, each with its earliest step."""
        first = self.claim.schedule.steps
        end = len(self.sets)
        if self.loop is not None:
            end = max(first, self.loop) + len(self.images) - self.loop
        steps = range(first, end if self.claim.forever else min(end, first + 1))
        if not steps:
            return []
        low = min(steps, key=lambda k: self.sets[self.position(k)][0])
        high = max(steps, key=lambda k: self.sets[self.position(k)][-1])
        return [(self.sets[self.position(low)][0], low), (self.sets[self.position(high)][-1], high)]

    def origin(self, value: float, steps: int) -> float:
        """An input that has this finite value after so many steps."""

        @cache
        def before(position: int, image: float) -> float:
            return self.sets[position][self.images[position].index(image)]

        for step in reversed(range(steps)):
            value = before(self.position(step), value)
        return value

    def proof(self, reached: Interval) -> dict[str, object]:
        counts = [len(values) for values in self.sets[:-1]]
        return {"counts": counts, "loop": self.loop, "reached": [text(end) for end in reached]}


def tightest(walk: ValueSets) -> Decision:
    """The proof of the exact range in place of the claim's band; or else an overflow."""
    if walk.overflows:
        return _decide(walk, walk.claim.band)
    if not walk.complete:
        raise _unfinished(walk)
    return _decide(walk, walk.band(walk.position(walk.claim.schedule.steps)))


def decide(claim: BandClaim) -> Decision:
    """Prove or refute a claim about diagonal matrices. Raises `Undecided` at the limit of work."""
    return _decide(ValueSets(claim), claim.band)


def seems_to_hold(claim: BandClaim) -> bool:
    """Whether `decide` would prove the claim. The checker is not asked."""
    walk = ValueSets(claim)
    inside = all(claim.band[0] <= value <= claim.band[1] for value, _ in walk.extremes())
    return walk.complete and not walk.overflows and inside


def _require_whole_segments(claim: BandClaim, kernel: Kernel) -> None:
    """The Gram form has a result only at a restart, and its last program is not one step."""
    if isinstance(kernel, CodeKernel) and not all(stage.program for stage in kernel.stages):
        steps = claim.schedule.steps
        if claim.forever or steps > len(kernel.stages) or not kernel.stages[steps - 1].program:
            raise Undecided(
                f"{kernel.name} is in the Gram form, and where it would restart in that many "
                "steps is not known. Name a `kernel` to use instead"
            )


def _unfinished(walk: ValueSets) -> Undecided:
    return Undecided(
        f"after {len(walk.images)} steps the values have not begun to repeat, and more would "
        "be past a fixed limit of the checker. Use fewer steps, or a narrower input range"
    )


def _decide(walk: ValueSets, band: Interval) -> Decision:
    claim = replace(walk.claim, band=band)
    if walk.overflows:
        return _refuted(claim, _overflow(walk), None)
    extremes = [(Fraction(value), steps) for value, steps in walk.extremes()]
    reached = (extremes[0][0], extremes[1][0]) if walk.complete else None
    if reached and contains(claim.band, reached):
        return Decision(claim, "proved", issue(claim, "proved", walk.proof(reached)), reached)
    if reached:  # the range goes out with the refutation, so the checker confirms it too
        issue(replace(claim, band=reached), "proved", walk.proof(reached))

    def excess(extreme: tuple[Fraction, int]) -> Fraction:
        return max(claim.band[0] - extreme[0], extreme[0] - claim.band[1])

    if not extremes or excess(worst := max(extremes, key=excess)) <= 0:
        raise _unfinished(walk)
    value, steps = worst
    sigma = Fraction(walk.origin(float(value), steps))
    return _refuted(claim, Witness(sigma, steps, (value, value)), reached)


def _overflow(walk: ValueSets) -> Witness:
    """The first input to overflow. No later step makes it finite again."""
    step = len(walk.images) - 1
    pairs = zip(walk.sets[step], walk.images[step], strict=True)
    source, value = next(pair for pair in pairs if not isfinite(pair[1]))
    schedule, name = walk.claim.schedule, str(value)

    @cache
    def after(index: int, name: str) -> str:
        return str(walk.machine.step(index, [float(name)])[0])

    for later in range(step + 1, schedule.steps):
        name = after(schedule.index(later), name)
    return Witness(Fraction(walk.origin(source, step)), max(step + 1, schedule.steps), name)


def _refuted(claim: BandClaim, witness: Witness, reached: Interval | None) -> Decision:
    value = witness.value if isinstance(witness.value, str) else text(witness.value[0])
    proof = {"sigma": text(witness.sigma), "steps": witness.steps, "value": value}
    return Decision(claim, "refuted", issue(claim, "refuted", proof), reached, witness)

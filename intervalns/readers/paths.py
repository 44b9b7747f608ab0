"""Every path through a piece of code: which inputs to follow it on, and what it does on each.

The usual inputs come first. A test whose numbers differ among them depends on the input. If only
one of its sides was taken, an input is sought for the other, and failing that it is a doubt.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from itertools import combinations, islice, product
from math import ceil, isqrt
from typing import TypeVar

from intervalns.graph.iteration import Iteration, iteration_of
from intervalns.graph.nodes import Answer, Code, Dtype, Shape, Test, Trace, signature
from intervalns.graph.sides import NotAnIteration
from intervalns.model.doubts import Doubt, Refuses, Skips, Unreadable

SHAPES: tuple[Shape, ...] = (8, 64), (48, 12), (16, 16)
"""Wide, tall and square."""
LARGE: tuple[Shape, ...] = (768, 3072), (50304, 8192)
"""A layer's, and an embedding's."""
OTHER_RANKS: tuple[Shape, ...] = (3, 8, 16), (4, 4, 4), (16, 8, 3, 3), (24,)
DTYPES: tuple[Dtype, ...] = "bf16", "fp32"

MANY_CALLS = 2**20
"""How many come before a late one."""

_MAX_TRIES = 300
_LARGEST = 2**31

Input = tuple[Shape, Dtype]
AnyCode = TypeVar("AnyCode", bound=Code)


@dataclass
class Reading:
    """What the code does on each input that it means to take.

    `others` are the traces that were not found to be iterations, each with the reason. `batches`
    are those of batches that it takes without asking about the rank.
    """

    code: Code
    iterations: list[Iteration] = field(default_factory=list)
    batches: list[Iteration] = field(default_factory=list)
    others: list[tuple[Trace, NotAnIteration | Unreadable]] = field(default_factory=list)
    refusals: dict[Input, Refuses] = field(default_factory=dict)
    skipped: list[Input] = field(default_factory=list)
    doubt: Doubt | None = None

    def add(self, given: Input, result: Trace | Unreadable | Refuses | Skips) -> None:
        if isinstance(result, Trace):
            try:
                self.iterations.append(iteration_of(result))
            except (NotAnIteration, Unreadable) as reason:
                self.others.append((result, reason))
        elif isinstance(result, Refuses):
            self.refusals[given] = result
        elif isinstance(result, Skips):
            self.skipped.append(given)
        else:
            self.doubt = self.doubt or result.doubt


@lru_cache(maxsize=128)
def read(code: Code, shapes: tuple[Shape, ...] = (), ranks: bool = True) -> Reading:
    """`shapes` are the user's own. Without `ranks`, only matrices are tried, if any is taken."""
    runs = _Runs(code)
    matrices = [(shape, dtype) for dtype in DTYPES for shape in (*SHAPES, *LARGE)]
    for each in matrices:
        runs.run(each)
    inputs, is_taken = matrices, any(isinstance(x, Trace) for x in runs.results.values())
    if ranks or not is_taken:
        inputs += product([shape for shape in OTHER_RANKS if runs.is_meant(shape)], DTYPES)
    inputs += product(shapes, DTYPES)
    inputs += runs.other_sides(inputs)
    reading = Reading(code)
    for each in dict.fromkeys(inputs):
        reading.add(each, runs.run(each))
    for (shape, dtype), result in runs.results.items():
        if isinstance(result, Trace) and len(shape) > 2 and (shape, dtype) not in inputs:
            (unasked := Reading(code)).add((shape, dtype), result)
            reading.batches += unasked.iterations
    reading.doubt = reading.doubt or _nothing_taken(reading) or runs.uncovered(inputs)
    return reading


def _nothing_taken(reading: Reading) -> Doubt | None:
    if all((shape, "fp32") in reading.skipped for shape in (*SHAPES, *LARGE)):
        return Doubt("calls", None, "lets no matrix reach the iteration, as the file sets it up")
    if reading.iterations or reading.others:
        return None
    first = reading.refusals.get((SHAPES[0], "fp32")) or next(iter(reading.refusals.values()))
    return Doubt("raises", first.place, f"{first.cause}, and no matrix tried gets through")


def distinct(codes: Sequence[AnyCode]) -> list[AnyCode]:
    """Two are the same only if all their paths are."""

    def paths(code: Code) -> object:
        reading = read(code)
        traces = [each.trace for each in reading.iterations] + [x for x, _ in reading.others]
        kinds = ((x.given, x.direction, bool(x.dropped), signature(x.output)) for x in traces)
        return reading.doubt, code.unfollowed, *reading.refusals, *kinds

    first: dict[object, AnyCode] = {}
    for code in codes:
        first.setdefault(paths(code) if codes[1:] else None, code)
    return list(first.values())


class _Runs:
    """The code's traces so far, and its answers on each."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self.results: dict[Input, Trace | Unreadable | Refuses | Skips] = {}
        self._answers: dict[Input, set[Answer]] = {}

    def run(self, given: Input) -> Trace | Unreadable | Refuses | Skips:
        if given not in self.results:
            answers = self._answers[given] = set()
            try:
                self.results[given] = self._code.trace(*given, answers)
            except (Unreadable, Refuses, Skips) as failure:
                self.results[given] = failure
        return self.results[given]

    def _varying(self, inputs: Iterable[Input]) -> dict[Test, list[Answer]]:
        """The tests whose numbers differ among the inputs, with all their answers."""
        answers: dict[Test, list[Answer]] = {}
        numbers: dict[Test, set[frozenset[object]]] = {}
        for own in map(self._answers.__getitem__, inputs):
            for answer in own:
                answers.setdefault(answer.test, []).append(answer)
            for test in {answer.test for answer in own}:
                seen = frozenset(answer.numbers for answer in own if answer.test == test)
                numbers.setdefault(test, set()).add(seen)
        return {test: answers[test] for test in sorted(answers) if _differ(numbers[test])}

    def is_meant(self, shape: Shape) -> bool:
        """Whether the code admits that rank by an assertion, treats it apart, or flattens it."""
        matrices = [each for each in self._answers if len(each[0]) == 2]
        taken = [each[1] for each in matrices if isinstance(self.results[each], Trace)]
        return any(self._is_meant((shape, dtype), matrices) for dtype in taken[-1:] or DTYPES)

    def _is_meant(self, given: Input, matrices: list[Input]) -> bool:
        result = self.run(given)
        if len(given[0]) == 1:
            return isinstance(result, Skips)
        on_rank = self._varying([*matrices, given]).keys() - self._varying(matrices).keys()
        usual = {(x.test, x.holds) for each in matrices for x in self._answers[each]}
        asks = any(
            answer.test.guard or (answer.test, answer.holds) not in usual
            for answer in self._answers[given]
            if answer.test in on_rank
        )
        is_only = all(isinstance(self.results[each], Refuses) for each in matrices)
        return asks or is_only or (isinstance(result, Trace) and result.input.shape != given[0])

    def _one_sided(self, inputs: Sequence[Input]) -> dict[Test, list[Answer]]:
        sides = {(x.test, x.holds) for each in inputs for x in self._answers[each]}
        return {
            test: answers
            for test, answers in self._varying(self._answers).items()
            if not test.guard and len(sides & {(test, True), (test, False)}) == 1
        }

    def other_sides(self, inputs: list[Input]) -> list[Input]:
        """Inputs that take a side which the others leave out, with their transposes."""
        found: list[Input] = []
        for each in inputs:
            self.run(each)
        tried: set[Test] = set()
        while left := [t for t in self._one_sided([*inputs, *found]).items() if t[0] not in tried]:
            test, answers = left[0]
            tried.add(test)
            near = [x for each in self._varying(self._answers).values() for x in each]
            for shape, dtype in islice(_candidates(answers, near), _MAX_TRIES):
                self.run((shape, dtype))
                if any(
                    x.test == test and x.holds != answers[0].holds
                    for x in self._answers[shape, dtype]
                ):
                    turned = (shape, (*shape[:-2], *shape[:-3:-1]))
                    found += product(turned, dict.fromkeys([dtype, *DTYPES]))
                    break
            for each in found:
                self.run(each)
        return found

    def uncovered(self, inputs: Sequence[Input]) -> Doubt | None:
        for test, answers in self._one_sided(inputs).items():
            if not _is_excluded(test, answers):
                cause = (
                    f"tests `{test.text[:60]}`, and no input was found that takes its other side"
                )
                return Doubt("path", test.place, cause, "name such an input with `shape`")
        return None


def _differ(numbers: set[frozenset[object]]) -> bool:
    """A run that ends early has only some of another's."""
    return any(not (one <= other or other <= one) for one, other in combinations(numbers, 2))


def _fixed(answers: Sequence[Answer]) -> set[object]:
    """The numbers that a test has in the same place on every input."""
    columns = zip(*(answer.numbers for answer in answers), strict=False)
    return {column[0] for column in columns if len(set(column)) == 1}


def _is_excluded(test: Test, answers: Sequence[Answer]) -> bool:
    """Plain sizes were tried in every order, and an array with no entries is no input."""
    is_plain = not any(sign in test.text for sign in "%*/+^") and " - " not in test.text
    return is_plain and all(number in (0, 1) for number in _fixed(answers))


def _candidates(answers: Sequence[Answer], near: Sequence[Answer]) -> Iterator[Input]:
    """Shapes made of the test's own numbers and of the other tests', as sizes and as ratios."""
    if any(isinstance(number, str) for answer in answers for number in answer.numbers):
        yield from product(SHAPES[:1], ("fp16", "fp64"))
    others = [
        x for test in {x.test for x in near} for x in _fixed([a for a in near if a.test == test])
    ]
    own, every = (_sizes(numbers) for numbers in (_fixed(answers), others))
    sides = dict.fromkeys([*own, 16, *every, 7, 1])
    pairs = [(m, n) for m in sides for n in (m, 2 * m, 16, 9)]
    pairs += [(m, m * ratio) for m in (16, *sides) for ratio in (*own, *every)] + [
        *product(own, own)
    ]
    shapes: list[Shape] = [turned for pair in pairs for turned in (pair, pair[::-1])]
    shapes += [(2, *[3] * (rank - 1)) for rank in own if 2 < rank < 8] + [(n, 8, 16) for n in own]
    shapes += [(16, 8, n, n) for n in own]
    for shape in sorted(dict.fromkeys(shapes), key=lambda shape: min(shape[-2:]) < 8):
        if max(shape) < _LARGEST:
            yield shape, "fp32"


def _sizes(numbers: Iterable[object]) -> list[int]:
    sizes: set[int] = set()
    for number in numbers:
        if isinstance(number, tuple):
            sizes.update(_sizes(number))
        elif isinstance(number, int | float | Fraction) and 0 < number < _LARGEST**2:
            whole = ceil(max(number, 1 / number))
            sizes |= {whole - 1, whole, whole + 1, isqrt(whole) + 1}
    return sorted(sizes - {0})

"""Going through the user's matrices one at a time, for `matrix` and for `design`."""

from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from typing import Any, TypeVar

from numpy.typing import NDArray

from intervalns.model.errors import InputError
from intervalns.model.messages import Progress, quote, silent
from intervalns.readers import options
from intervalns.readers.arrays import NamedTensor, Unsuitable, split
from intervalns.readers.tensors import Patterns, choose, open_tensors
from intervalns.results.matrices import Skipped, Spectra
from intervalns.search.design.input_range import quick_singular_values

Answer = TypeVar("Answer")
Work = Callable[[str, NDArray[Any], Progress], Answer]
"""What to find for one matrix, given its name and its entries."""

_REASONS_SHOWN = 5
_NO_MOMENTUM = "the optimizer's momenta were taken instead. `only` can choose it by name"


def read_spectra(
    source: Any, only: Patterns = None, stack: bool = False, progress: Progress = silent
) -> Spectra:
    """The normalised singular values of the matrices that `matrix` would report on. Measured."""
    found = each_matrix(
        source, only, stack, progress, lambda _, values, __: quick_singular_values(values)
    )
    return Spectra(*found)


def each_matrix(
    source: Any, only: Patterns, stack: bool, progress: Progress, work: Work[Answer]
) -> tuple[tuple[Answer, ...], tuple[Skipped, ...], tuple[str, ...], int]:
    """An answer for each chosen matrix, what had none, the files read, and a tensor's most axes.

    There must be at least one matrix that the work can be done on.
    """
    stack = options.flag(stack, "stack")
    answers: list[Answer] = []
    progress("opening the tensors")
    with open_tensors(source) as (found, files):
        chosen, passed_over = choose(found, only)
        skipped = [Skipped(each.full_name, _NO_MOMENTUM) for each in passed_over]
        done, total = 0, sum(_matrices_in(tensor, stack) for tensor in chosen)
        for tensor in chosen:
            for outcome in _outcomes(tensor, stack, work, partial(_tell, progress, done, total)):
                if isinstance(outcome, Skipped):
                    skipped.append(outcome)
                else:
                    answers.append(outcome)
            done += _matrices_in(tensor, stack)
    if not answers:
        reasons = [f"{quote(each.name)}: {each.reason}" for each in skipped]
        if len(reasons) > _REASONS_SHOWN:
            reasons[_REASONS_SHOWN:] = ["..."]
        raise InputError("\n  ".join(["there is no matrix to report on", *reasons]))
    return tuple(answers), tuple(skipped), files, max(len(each.shape) for each in chosen)


def _matrices_in(tensor: NamedTensor, stack: bool) -> int:
    if len(tensor.shape) < 2:
        return 0
    return prod(tensor.shape[:-2]) if stack else 1


def _tell(progress: Progress, before: int, total: int, number: int, stage: str) -> None:
    """A tensor of unknown shape, such as a nested list, is not in the total."""
    progress(f"matrix {min(before + number, total) or 1} of {total or 1}: {stage}")


def _outcomes(
    tensor: NamedTensor, stack: bool, work: Work[Answer], tell: Callable[[int, str], None]
) -> Iterator[Answer | Skipped]:
    """The tensor is in memory only until this ends."""
    tell(1, "reading")
    try:
        parts = split(tensor.full_name, tensor.load(), stack)
    except (Unsuitable, MemoryError) as error:
        yield _skipped(tensor.full_name, error)
        return
    for number, (name, values) in enumerate(parts, 1):
        tell(number, "singular values")
        try:
            yield work(name, values, partial(tell, number))
        except (Unsuitable, MemoryError) as error:
            yield _skipped(name, error)


def _skipped(name: str, error: Unsuitable | MemoryError) -> Skipped:
    return Skipped(
        name, "it does not fit in memory" if isinstance(error, MemoryError) else str(error)
    )

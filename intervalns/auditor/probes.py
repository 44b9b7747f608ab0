"""Running an iteration on seeded matrices. A failure is evidence, and finding none is no proof."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from intervalns.dense import samples
from intervalns.dense.evaluator import Array, cast, spectral_norms
from intervalns.graph.nodes import Dtype, Shape
from intervalns.model.messages import shape_text
from intervalns.operations.tensors import DTYPE_NAMES
from intervalns.results.audit import Example

Run = Callable[[Array, Dtype], Array | None]
"""The results for a stack of inputs. None if the code does not take that shape and dtype."""

Judge = Callable[[Array, Array], Array]
"""How bad each result is, given the inputs too. Above 0 is a failure."""

UNRELATED = 0.25
"""Two matrices whose cosine is below this in size have nothing in common."""

_SHORT = 4
_REVERSED = 0.05
"""A singular value of this share of the largest, or more, is reversed if it ends below minus it."""


class Failure(NamedTuple):
    """An input, and the result that is wrong."""

    example: Example
    matrix: Array
    result: Array

    @property
    def text(self) -> str:
        """What becomes of the input."""
        size = spectral_norms(self.result).max()
        if not np.isfinite(self.result).all():
            outcome = "nan" if np.isnan(self.result).any() else "inf"
        elif size > 2:
            outcome = f"a singular value of {size:.4g}"
        elif size == 0:
            outcome = "only zeros"
        else:
            value = _least_signed(self.matrix, self.result).min()
            outcome = f"a direction reversed, with a value of {value:.3g}"
        return f"{self.example.description} ends with {outcome}"


def example(matrix: Array, dtype: Dtype, kind: str) -> Example:
    """A small matrix is written out, and a larger one is described."""

    def short(x: float) -> str:
        texts = (f"{x:.{digits}g}" for digits in range(1, 18))
        return next(each for each in texts if cast(np.array(float(each)), dtype) == x)

    if matrix.shape == (2, 2) and not (matrix[0, 1] or matrix[1, 0]) and matrix.any():
        description = f"diag({short(matrix[0, 0])}, {short(matrix[1, 1])}) in {DTYPE_NAMES[dtype]}"
    elif matrix.ndim == 2 and matrix.size <= _SHORT:
        rows = ", ".join(f"[{', '.join(map(short, row))}]" for row in matrix)
        description = f"[{rows}] in {DTYPE_NAMES[dtype]}"
    else:
        description = f"a {DTYPE_NAMES[dtype]} matrix of {shape_text(matrix.shape)} {kind}"
        if abs(matrix).min() == abs(matrix).max() > 0:
            description += f" ({short(abs(matrix).max())})"
    return Example(description, dtype, matrix.tolist())


def search(
    run: Run, dtypes: Iterable[Dtype], stacks: Iterable[tuple[str, Array]], judge: Judge
) -> Failure | None:
    """The first input of the stacks whose result the judge fails."""
    for kind, stack in stacks:
        for dtype in dtypes:
            matrices = cast(stack, dtype).astype(np.float64)
            matrices = matrices[np.isfinite(matrices).reshape(len(stack), -1).all(axis=1)]
            if (results := run(matrices, dtype)) is None:
                continue
            with np.errstate(all="ignore"):
                faults = judge(matrices, results).reshape(len(matrices), -1) > 0
            for index in np.flatnonzero(faults.any(axis=1))[:1]:
                return Failure(
                    example(matrices[index], dtype, kind), matrices[index], results[index]
                )
    return None


def not_finite(_: Array, results: Array) -> Array:
    return np.asarray(~np.isfinite(results).all(axis=(-2, -1)))


def blown_up(_: Array, results: Array) -> Array:
    return spectral_norms(results) - 2


def unsafe(matrices: Array, results: Array) -> Array:
    """A singular value above 2, or one of the larger ones reversed."""
    excess = blown_up(matrices, results)
    if (excess > 0).any():
        return excess
    return -_REVERSED - _least_signed(matrices, results)


def alignment(one: Array, other: Array) -> Array:
    """The cosine of the angle between each pair of matrices."""
    sizes = [np.linalg.norm(each, axis=(-2, -1)) for each in (one, other)]
    return np.asarray((one * other).sum(axis=(-2, -1)) / (sizes[0] * sizes[1]))


def components(results: Array, left: Array, right: Array) -> Array:
    """What each result has along each pair of its input's singular vectors, with its sign."""
    return np.asarray((left.mT @ results * right).sum(axis=-1))


def _least_signed(matrices: Array, results: Array) -> Array:
    """The least component of each result along its input's larger singular directions."""
    left, values, right = np.linalg.svd(matrices, full_matrices=False)
    along = components(results, left, right)
    return np.asarray(np.where(values >= _REVERSED * values[..., :1], along, np.inf).min(axis=-1))


def each_shape(
    kinds: Callable[[Shape], samples.Samples], shapes: Sequence[Shape]
) -> samples.Samples:
    return (stack for shape in shapes for stack in kinds(shape))

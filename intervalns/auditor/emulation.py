"""A user's code, run through its graph on any shape of input."""

from collections.abc import Iterable

from intervalns.dense.evaluator import Array, evaluate
from intervalns.graph.iteration import Iteration, iteration_of
from intervalns.graph.nodes import Code, Dtype, Shape
from intervalns.graph.sides import NotAnIteration
from intervalns.model.doubts import Refuses, Unreadable


class Emulation:
    """A method that takes a stack of matrices gives None if the code does not take their kind."""

    def __init__(self, code: Code, known: Iterable[Iteration] = ()) -> None:
        self.code = code
        self._iterations: dict[tuple[Shape, Dtype], Iteration | None] = {
            (each.trace.input.shape, each.trace.input.dtype): each for each in known
        }

    def iteration(self, shape: Shape, dtype: Dtype) -> Iteration | None:
        if (shape, dtype) not in self._iterations:
            try:
                self._iterations[shape, dtype] = iteration_of(self.code.trace(shape, dtype))
            except (Refuses, Unreadable, NotAnIteration):
                self._iterations[shape, dtype] = None
        return self._iterations[shape, dtype]

    def outputs(self, matrices: Array, dtype: Dtype) -> Array | None:
        """What the function returns."""
        iteration = self.iteration(matrices.shape[1:], dtype)
        return None if iteration is None else evaluate(iteration.trace, matrices)

    def starts(self, matrices: Array, dtype: Dtype) -> Array | None:
        """What enters the first step."""
        iteration = self.iteration(matrices.shape[1:], dtype)
        return None if iteration is None else evaluate(iteration.trace, matrices, iteration.start)

    def ends(self, matrices: Array, dtype: Dtype) -> Array | None:
        """What leaves the last step, before any scaling of the result."""
        if (iteration := self.iteration(matrices.shape[1:], dtype)) is None:
            return None
        ends = evaluate(iteration.trace, matrices, iteration.end)
        return (ends.mT if iteration.transposed else ends).reshape(matrices.shape)

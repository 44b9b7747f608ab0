"""The library's functions on matrices, gathered under one name."""

from intervalns.commands.matrix import matrix
from intervalns.dense.float64 import matrix_iterate, matrix_step
from intervalns.dense.spectrum import singular_values
from intervalns.results.matrices import Analysis, Ranking, Report, Spectrum

__all__ = [
    "Analysis",
    "Ranking",
    "Report",
    "Spectrum",
    "matrix",
    "matrix_iterate",
    "matrix_step",
    "singular_values",
]

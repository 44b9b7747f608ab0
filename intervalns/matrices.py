"""The library's functions on matrices, gathered under one name."""

from intervalns.commands.matrix import matrix
from intervalns.results.matrices import Analysis, Ranking, Report
from intervalns.results.spectrum import Spectrum
from intervalns.uncertified.float64 import matrix_iterate, matrix_step
from intervalns.uncertified.spectrum import singular_values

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

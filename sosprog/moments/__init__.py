"""Pseudo-expectations and rounding. No solver here."""

from .expectation import MissingMomentError, MomentMatrix, PseudoExpectation
from .rounding import top_eigenvector

__all__ = ["MissingMomentError", "MomentMatrix", "PseudoExpectation", "top_eigenvector"]

"""A primal-dual interior-point method with a Schur complement on the moments."""

from .costs import cost, memory
from .equalities import Elimination, eliminate
from .faces import FaceRows
from .solver import iterates

__all__ = ["Elimination", "FaceRows", "cost", "eliminate", "iterates", "memory"]

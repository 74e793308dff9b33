"""From a system to a semidefinite program and back: quotient, symmetry, bases and assembly."""

from .bases import REMEDY
from .model import BlockSummary, MomentRelaxation, Sense, as_objective

__all__ = ["REMEDY", "BlockSummary", "MomentRelaxation", "Sense", "as_objective"]

"""Systems of constraints, and what they say about their solutions before any solve."""

from .constraints import ConstraintSet
from .enclosure import Enclosure

__all__ = ["ConstraintSet", "Enclosure"]

"""The front doors that join the other layers."""

from .climb import Ascent, Point, climb
from .front import Relaxation, System, prove
from .result import Interrupted, NoExpectationError, Result, Rung, Status, Step

__all__ = [
    "Ascent",
    "Interrupted",
    "NoExpectationError",
    "Point",
    "Relaxation",
    "Result",
    "Rung",
    "Status",
    "Step",
    "System",
    "climb",
    "prove",
]

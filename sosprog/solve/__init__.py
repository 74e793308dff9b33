"""The front doors that join the other layers."""

from .climb import Ascent, Point, climb
from .front import Relaxation, System
from .result import Interrupted, NoExpectationError, Result, Status

__all__ = [
    "Ascent",
    "Interrupted",
    "NoExpectationError",
    "Point",
    "Relaxation",
    "Result",
    "Status",
    "System",
    "climb",
]

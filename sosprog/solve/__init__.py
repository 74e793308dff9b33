"""The front doors that join the other layers."""

from .climb import Ascent, Point, climb
from .front import Relaxation, System, prove
from .result import Interrupted, NoExpectationError, Residuals, Result, Rung, Status, Step
from .settings import Settings

__all__ = [
    "Ascent",
    "Interrupted",
    "NoExpectationError",
    "Point",
    "Relaxation",
    "Residuals",
    "Result",
    "Rung",
    "Settings",
    "Status",
    "Step",
    "System",
    "climb",
    "prove",
]

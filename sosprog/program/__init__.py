"""Sum-of-squares programs: searching for polynomials that satisfy inequalities."""

from .bisection import Bisection, bisect
from .front import Program
from .integrals import integrate_ball, integrate_box, integrate_sphere
from .log_det import LogDet, log_det
from .requirements import Requirement
from .run import BuiltProgram
from .solution import NoSolutionError, ProgramSolution

__all__ = [
    "Bisection",
    "BuiltProgram",
    "LogDet",
    "NoSolutionError",
    "Program",
    "ProgramSolution",
    "Requirement",
    "bisect",
    "integrate_ball",
    "integrate_box",
    "integrate_sphere",
    "log_det",
]

"""Block semidefinite programs, their solvers, and checks on the answers. No polynomials here."""

from .backends import Backend, choose_backends
from .checks import DualPoint, check_dual
from .cvxpy_backend import CvxpyForm, SolverUnavailableError
from .driver import Solution, Stop, solve_sdp, with_grace
from .problem import SDP, BlockFamily, Sizes, entry_count, triangle_size

__all__ = [
    "SDP",
    "Backend",
    "BlockFamily",
    "CvxpyForm",
    "DualPoint",
    "Sizes",
    "Solution",
    "SolverUnavailableError",
    "Stop",
    "check_dual",
    "choose_backends",
    "entry_count",
    "solve_sdp",
    "triangle_size",
    "with_grace",
]

"""Block semidefinite programs, their solvers, and checks on the answers. No polynomials here."""

from .backends import Backend, choose_backends
from .checks import DualPoint, check_dual
from .cvxpy_backend import CvxpyForm, SolverUnavailableError
from .driver import Solution, Stop, solve_sdp, with_grace
from .presolve import Pruning, prune
from .problem import SDP, BlockFamily, Iterate, Sizes, entry_count, triangle_size
from .room import total_trace, with_room

__all__ = [
    "SDP",
    "Backend",
    "BlockFamily",
    "CvxpyForm",
    "DualPoint",
    "Iterate",
    "Pruning",
    "Sizes",
    "Solution",
    "SolverUnavailableError",
    "Stop",
    "check_dual",
    "choose_backends",
    "entry_count",
    "prune",
    "solve_sdp",
    "total_trace",
    "triangle_size",
    "with_grace",
    "with_room",
]

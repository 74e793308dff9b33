"""Block semidefinite programs, their solvers, and checks on the answers. No polynomials here."""

from .backends import (
    BACKENDS,
    SMALL_ENTRIES,
    Alternative,
    Backend,
    Traits,
    choose,
    least_memory,
    named_backend,
)
from .backends.cvxpy import CvxpyForm, SolverUnavailableError
from .checks import DualPoint, bias, check_dual
from .driver import PrimalPoint, Solution, Stop, checked_solutions, solve_sdp
from .faces import Face, reduce_faces
from .presolve import Pruning, prune
from .problem import SDP, BlockFamily, Claim, Iterate, Request, Sizes, entry_count, triangle_size
from .rays import is_improving_direction

__all__ = [
    "BACKENDS",
    "SDP",
    "SMALL_ENTRIES",
    "Alternative",
    "Backend",
    "BlockFamily",
    "Claim",
    "CvxpyForm",
    "DualPoint",
    "Face",
    "Iterate",
    "PrimalPoint",
    "Pruning",
    "Request",
    "Sizes",
    "Solution",
    "SolverUnavailableError",
    "Stop",
    "Traits",
    "bias",
    "check_dual",
    "checked_solutions",
    "choose",
    "entry_count",
    "is_improving_direction",
    "least_memory",
    "named_backend",
    "prune",
    "reduce_faces",
    "solve_sdp",
    "triangle_size",
]

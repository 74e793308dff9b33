"""From a system to a semidefinite program and back: quotient, symmetry, bases and assembly."""

from .accuracy import violation
from .adaptive import adaptive_method
from .bases import REMEDY
from .certify import certificate_of
from .functionals import MomentTable, Orbit
from .keywords import Sparsity, SparsityPlan, TermSparsity
from .model import BlockSummary, MomentRelaxation
from .moment_map import MomentMap
from .permutation_group import Symmetry
from .scaling import Scaler
from .statement import Bases, Sense, Statement, chosen_goal, given_objective

__all__ = [
    "REMEDY",
    "Bases",
    "BlockSummary",
    "MomentMap",
    "MomentRelaxation",
    "MomentTable",
    "Orbit",
    "Scaler",
    "Sense",
    "Sparsity",
    "SparsityPlan",
    "Statement",
    "Symmetry",
    "TermSparsity",
    "adaptive_method",
    "certificate_of",
    "chosen_goal",
    "given_objective",
    "violation",
]

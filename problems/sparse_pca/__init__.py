"""Sparse PCA: maximise vᵀΣv over unit vectors with at most k nonzero entries.

Equation and algorithm numbers are those of d'Orsi, Kothari, Novikov and Steurer, "Sparse PCA:
Algorithms, Adversarial Perturbations and Certificates".
"""

from . import adversaries
from .commands import add_commands
from .data import sample_covariance
from .estimate import Estimate
from .methods import solve
from .models import Instance, spiked_wigner, spiked_wishart, wishart_instance
from .systems import pair_blocks, system_a, system_b

__all__ = [
    "Estimate",
    "Instance",
    "add_commands",
    "adversaries",
    "pair_blocks",
    "sample_covariance",
    "solve",
    "spiked_wigner",
    "spiked_wishart",
    "system_a",
    "system_b",
    "wishart_instance",
]

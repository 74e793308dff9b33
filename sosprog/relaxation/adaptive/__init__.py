"""Splitting in adaptive coordinates: a first-order method for ill-conditioned relaxations.

A linear change of the variables acts on every block by a congruence, and turns moment matrices
into moment matrices. So it is a dense preconditioner that leaves each step as cheap as before.
"""

from .offer import adaptive_method

__all__ = ["adaptive_method"]

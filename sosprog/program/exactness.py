"""Reading floats as the rational numbers that they are, where sums would cancel their digits."""

from ..algebra import Polynomial
from ..system.chart import exactly


def exact(polynomial: Polynomial) -> Polynomial:
    """The same polynomials with rational coefficients."""
    return Polynomial(polynomial.space, exactly(polynomial.terms), polynomial.shape)

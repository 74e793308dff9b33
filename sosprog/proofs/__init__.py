"""Certificates and their checks. No solver here, and no code of the relaxation's assembly."""

from .certificate import Certificate
from .repair import RoundingError
from .rounding import rounded
from .squares import MatrixSquares, Squares

__all__ = ["Certificate", "MatrixSquares", "RoundingError", "Squares", "rounded"]

"""What comparing two polynomial arrays makes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from .polynomial import Polynomial


@dataclass(frozen=True, eq=False, repr=False)
class Constraint:
    """`polynomial == 0` or `polynomial >= 0`, entry by entry."""

    polynomial: Polynomial
    is_equality: bool
    name: str | None = None

    def named(self, name: str) -> Constraint:
        """The same constraint with a name, for looking it up and for messages."""
        return replace(self, name=name)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "A constraint has no truth value. Python cannot pass on a chain such as a <= x <= b, "
            "nor `and`: write a <= x, x <= b as two constraints. To compare, use p.equals(q)."
        )

    def latex(self) -> str:
        """LaTeX source, without dollar signs."""
        return self.polynomial.latex() + (" = 0" if self.is_equality else r" \ge 0")

    def _repr_latex_(self) -> str:
        return f"${self.latex()}$"

    def __repr__(self) -> str:
        return f"{self.polynomial} {'==' if self.is_equality else '>='} 0"

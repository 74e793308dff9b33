"""The front door: declaring unknowns, requiring inequalities of them, and solving."""

from __future__ import annotations

import itertools
import math
import numbers
from typing import Any, TypedDict, Unpack

from ..algebra import Constraint, Polynomial, PolynomialLike, array, einsum, monomial_basis
from ..arrays import Shape
from ..progress import ProgressOption
from ..relaxation import Bases, Sparsity, chosen_goal, given_objective
from ..solve import System
from ..system import as_objective
from .log_det import LogDet
from .requirements import Requirement
from .run import BuiltProgram
from .solution import ProgramSolution
from .unknowns import Unknowns


class Options(TypedDict, total=False):
    """The keywords of `minimize`, `maximize` and `solve`; they are those of `System.minimize`."""

    solver: str
    tolerance: float
    time_limit: float | None
    progress: ProgressOption


class Program:
    """A search for numbers and polynomials that make other polynomials nonnegative.

    Unknowns are `Polynomial` arrays, so derivatives, substitution and `@` work on them.
    """

    def __init__(self) -> None:
        self._unknowns = Unknowns()
        self._named: dict[str, Polynomial] = {}
        self._requirements: list[Requirement] = []

    def scalar(self, name: str | None = None, shape: int | Shape = ()) -> Polynomial:
        """An unknown real number, or an array of them."""
        name = self._new_name(name, "scalar")
        return self._named.setdefault(name, self._unknowns.free(name, shape))

    def matrix(self, side: int, name: str | None = None, *, psd: bool = False) -> Polynomial:
        """An unknown symmetric matrix; with `psd`, positive semidefinite."""
        name, side = self._new_name(name, "matrix"), _whole(side, "side")
        return self._named.setdefault(name, self._unknowns.symmetric(name, 1, side, psd)[0])

    def polynomial(
        self,
        variables: PolynomialLike,
        degree: int,
        name: str | None = None,
        *,
        sos: bool = False,
        min_degree: int = 0,
        shape: int | Shape = (),
    ) -> Polynomial:
        """An unknown polynomial with terms from `min_degree` to `degree`, or an array of them.

        With `sos` it is a sum of squares. `variables` is an array of variables or a list of such.
        """
        name = self._new_name(name, "polynomial")
        low, high = _whole(min_degree, "min_degree"), _whole(degree, "degree")
        if low > high:
            raise ValueError(f"min_degree={low} is above degree={high}.")
        if sos and (high % 2 or low % 2):
            raise ValueError("A sum of squares has an even degree, and an even min_degree.")
        basis = monomial_basis(variables, high // 2 if sos else high)
        if self._unknowns.names_in(basis):
            raise ValueError("A polynomial is in variables from sos.variables, not in unknowns.")
        basis = basis[basis.terms.degrees >= (low // 2 if sos else low)]
        lengths = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
        movable = None if low else basis  # a new origin would bring in the lower terms
        if sos:
            grams = self._unknowns.symmetric(name, math.prod(lengths), len(basis), True, movable)
            made = einsum("nij,i,j->n", grams, basis, basis).reshape(lengths)
        else:
            made = self._unknowns.free(name, (*lengths, len(basis)), movable) @ basis
        return self._named.setdefault(name, made)

    def require(
        self,
        constraint: Constraint,
        given: Any = (),
        *,
        degree: int | None = None,
        sparsity: Sparsity | None = None,
        blocks: Bases | None = None,
        products: int | None = None,
        name: str | None = None,
    ) -> Requirement:
        """Demand `p >= q`, `p == q` or `P >> Q` at every point that satisfies `given`.

        The constraint is affine in the unknowns, and holds by a certificate that the keywords
        shape as in `System.minimize`. Without them, it has the least degree that fits, and may
        use products of two inequalities if there are at most eight.
        """
        if not isinstance(constraint, Constraint):
            raise TypeError(
                f"require takes one constraint, such as p >= 0, not {constraint!r}; "
                "call it once for each."
            )
        constraint = constraint if name is None else constraint.named(name)
        taken = (earlier.constraint.name for earlier in self._requirements)
        if constraint.name is not None and constraint.name in taken:
            raise ValueError(f"Two constraints are named '{constraint.name}'; rename one.")
        shape = {"degree": degree, "sparsity": sparsity, "blocks": blocks, "products": products}
        self._requirements.append(Requirement.of(self._unknowns, constraint, System(given), shape))
        return self._requirements[-1]

    def minimize(self, objective: PolynomialLike, **options: Unpack[Options]) -> ProgramSolution:
        """Minimize an affine function of the unknowns, or `-log_det(P)`."""
        return self._build(_checked(objective), -1).solve(**_solving(options))

    def maximize(self, objective: PolynomialLike, **options: Unpack[Options]) -> ProgramSolution:
        """Maximize an affine function of the unknowns, or `log_det(P)`."""
        return self._build(_checked(objective), 1).solve(**_solving(options))

    def solve(self, **options: Unpack[Options]) -> ProgramSolution:
        """Find any values of the unknowns that satisfy the constraints."""
        return self._build(None, 1).solve(**_solving(options))

    def build(
        self, *, minimize: PolynomialLike = None, maximize: PolynomialLike = None
    ) -> BuiltProgram:
        """The program as it stands with an objective, unsolved."""
        objective, sense = chosen_goal(minimize, maximize)
        if objective is None:
            return self._build(None, 1)
        return self._build(_checked(objective), -1 if sense == "minimize" else 1)

    def __repr__(self) -> str:
        names = ", ".join(self._named) or "none"
        return f"Program (unknowns: {names}; constraints: {len(self._requirements):,})"

    def _build(self, objective: Polynomial | LogDet | None, sign: int) -> BuiltProgram:
        unknowns, requirements = self._unknowns.copy(), list(self._requirements)
        measured = objective.matrix if isinstance(objective, LogDet) else objective
        if measured is not None and not unknowns.affine(measured).is_constant:
            raise ValueError(
                "The objective may have unknowns, but no variables. Substitute a point for them, "
                "or integrate them out with integrate_box, integrate_ball or integrate_sphere."
            )
        if isinstance(objective, LogDet):
            if objective.sign != sign:
                raise ValueError("log_det is concave: maximize it, or minimize its negative.")
            gain, tower = objective.geometric_mean(unknowns)
            requirements += [Requirement.of(unknowns, c, System(), {}) for c in tower]
        else:
            gain = array(0) if objective is None else sign * objective
        return BuiltProgram.of(unknowns, dict(self._named), requirements, objective, sign, gain)

    def _new_name(self, name: str | None, kind: str) -> str:
        if name is None:
            numbered = (f"{kind}{at}" for at in itertools.count(len(self._named) + 1))
            return next(free for free in numbered if free not in self._named)
        if not isinstance(name, str) or not name:
            raise TypeError(f"A name is a non-empty string, not {name!r}; a shape goes in shape=.")
        if name in self._named:
            raise ValueError(f"Two unknowns are named '{name}'; rename one.")
        return name


def _checked(objective: PolynomialLike) -> Polynomial | LogDet:
    return objective if isinstance(objective, LogDet) else as_objective(given_objective(objective))


def _solving(options: Options) -> Options:
    if stray := sorted(set(options) - set(Options.__annotations__)):
        raise TypeError(
            f"Solving a program takes {', '.join(Options.__annotations__)}, not {stray[0]}. Each "
            "constraint has its own degree, sparsity and blocks: pass those to require."
        )
    return options


def _whole(value: Any, what: str) -> int:
    if not isinstance(value, numbers.Integral) or value < 0:
        raise ValueError(f"{what} is a whole number from 0 up, not {value!r}.")
    return int(value)

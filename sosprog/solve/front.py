"""The front doors: systems that can be solved, and relaxations that can be looked at first."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypedDict, Unpack

from ..algebra import Polynomial, PolynomialLike
from ..progress import Progress, ProgressOption
from ..relaxation import MomentRelaxation, Sense, as_objective
from ..system import ConstraintSet
from .export import CvxpyRelaxation
from .result import Result
from .run import DEFAULT_TOLERANCE, Settings, solve_relaxation


class Options(TypedDict, total=False):
    """The keywords of `minimize`, `maximize` and `solve`."""

    degree: int | None
    blocks: Sequence[PolynomialLike] | Polynomial | None
    solver: str
    tolerance: float
    time_limit: float | None
    progress: ProgressOption


class Relaxation(MomentRelaxation):
    """A moment relaxation, to inspect, solve or export. Make one with `System.relax`."""

    def solve(
        self,
        *,
        solver: str = "auto",
        tolerance: float = DEFAULT_TOLERANCE,
        time_limit: float | None = None,
        progress: ProgressOption = None,
    ) -> Result:
        """Solve the relaxation; the keywords are those of `System.minimize`."""
        settings = Settings(solver, tolerance, time_limit)
        with Progress(progress) as display:
            return solve_relaxation(self, settings, display)

    def to_cvxpy(self) -> CvxpyRelaxation:
        """The relaxation as a `cvxpy.Problem`, with Ẽ as a CVXPY expression for extending it."""
        return CvxpyRelaxation.of(self)


class System(ConstraintSet):
    """An immutable system of polynomial equalities and inequalities; `&` combines systems."""

    def minimize(self, objective: PolynomialLike, **options: Unpack[Options]) -> Result:
        """A lower bound on the objective, and the pseudo-expectation that attains it.

        Keywords:
            degree: 2t, the largest moment degree.
            blocks: bases b, for the blocks Ẽ[b bᵀ] ⪰ 0 in place of the whole moment matrix.
            solver: "auto", "scs", "clarabel", "mosek" or "cvxpy:NAME".
            tolerance: on the relative gap and on the residuals.
            time_limit: in seconds, building included. The bound stays valid when it is reached.
            progress: True, False, or a function that takes each line; by default, on terminals.
        """
        return self._run(as_objective(objective), "minimize", **options)

    def maximize(self, objective: PolynomialLike, **options: Unpack[Options]) -> Result:
        """An upper bound on the objective; otherwise as `minimize`."""
        return self._run(as_objective(objective), "maximize", **options)

    def solve(self, **options: Unpack[Options]) -> Result:
        """Find a pseudo-expectation that satisfies the system, or refute the system."""
        return self._run(None, "minimize", **options)

    def relax(
        self,
        *,
        minimize: PolynomialLike = None,
        maximize: PolynomialLike = None,
        degree: int | None = None,
        blocks: Sequence[PolynomialLike] | Polynomial | None = None,
    ) -> Relaxation:
        """The relaxation, unsolved; by default of the least degree that fits."""
        if minimize is not None and maximize is not None:
            raise ValueError("Give minimize= or maximize=, not both.")
        if maximize is None:
            return Relaxation(self, minimize, "minimize", degree=degree, blocks=blocks)
        return Relaxation(self, maximize, "maximize", degree=degree, blocks=blocks)

    def _run(self, objective: Polynomial | None, sense: Sense, **options: Any) -> Result:
        if unknown := options.keys() - Options.__annotations__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"Unknown keyword '{unknown.pop()}'; choose among {known}.")
        degree, blocks = options.pop("degree", None), options.pop("blocks", None)
        with Progress(options.pop("progress", None)) as display:
            settings = Settings(**options)
            relaxation = Relaxation(self, objective, sense, degree=degree, blocks=blocks)
            return solve_relaxation(relaxation, settings, display)

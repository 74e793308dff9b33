"""Projections onto the constraints, and the refinement of the dual that follows them."""

import numpy as np
import pytest

import sosprog as sos
from sosprog.quadratic import QuadraticProblem
from sosprog.quadratic.dual import Dual
from sosprog.quadratic.feasible import FeasibleSearch
from sosprog.quadratic.lagrangian import Lagrangian

SIDE = 200


@pytest.fixture(scope="module")
def completion():
    """The least nuclear norm for a matrix of rank 2, with that matrix's factor and norm."""
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(part)[0] * SIDE**0.5 for part in rng.standard_normal((2, SIDE, 2)))
    i, j = np.divmod(rng.choice(SIDE**2, 40 * SIDE, replace=False), SIDE)
    u, v = sos.variables("u", SIDE), sos.variables("v", SIDE)
    system = sos.System(u[i] * v[j] == (left[i] * right[j]).sum(axis=1))
    problem = QuadraticProblem.of(system.relax(minimize=(u @ u + v @ v) / 2, degree=2).statement)
    factor = np.vstack([[1, 0], left, right]) / problem.chart.scale[:, None]
    return problem, factor, 2 * SIDE


def test_faint_columns_do_not_keep_a_factor_from_being_feasible(completion):
    problem, factor, norm = completion
    faint = np.random.default_rng(1).standard_normal((len(factor), 2)) / 30
    faint[0] = 0
    vectors = np.hstack([factor, faint])
    method, search = Lagrangian(problem, vectors), FeasibleSearch(problem, 1e-7)
    found = search.factor(method, vectors, norm, 0.01, is_due=True)
    assert problem.violation(found) <= 1e-7
    assert problem.cost(found) == pytest.approx(norm, abs=0.005)
    assert method.is_primal_found
    assert search.factor(method, vectors, norm - 1, 0.01, is_due=False) is None
    assert not method.is_primal_found


def test_one_inner_problem_gives_a_feasible_dual(completion):
    problem, factor, norm = completion
    method = Lagrangian(problem, np.random.default_rng(2).standard_normal((len(factor), 8)))
    method.is_primal_found = True
    for _ in range(4):
        iterate = method.advance()
    assert 0.5 * norm < Dual(problem, iterate).proved(1e-6).lower < norm

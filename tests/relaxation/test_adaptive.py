"""Splitting in adaptive coordinates, against the interior-point method and brute force."""

import itertools
import pickle

import numpy as np
import pytest
import scipy.linalg

import sosprog as sos
from sosprog.relaxation import adaptive_method
from sosprog.relaxation.adaptive.powers import Powers
from sosprog.relaxation.adaptive.solver import iterates
from sosprog.relaxation.adaptive.whitening import ellipsoid_metric
from sosprog.sdp import Request, check_dual
from sosprog.sdp.checks import infeasibility

x, s = sos.variables("x", 4), sos.variables("s", 4)


def correlations(size, seed, noise=0.05):
    rng = np.random.default_rng(seed)
    data = rng.standard_normal((100, 2)) @ rng.standard_normal((2, size))
    return np.corrcoef((data + noise * rng.standard_normal(data.shape)).T)


def test_induced_matrices_act_on_monomials():
    rng, powers = np.random.default_rng(0), Powers(4)
    matrix, point, form = (rng.standard_normal(shape) for shape in [(4, 4), 4, (1, 56)])

    def v(point, degree):
        return powers.roots(degree) * point[powers.rows(degree)].prod(axis=1)

    induced = [powers.induced(matrix, degree) for degree in range(4)]
    assert induced[3] @ v(point, 3) == pytest.approx(v(matrix @ point, 3))
    moved = powers.substituted(form, 5, induced)
    assert moved @ v(point, 5) == pytest.approx(form @ v(matrix @ point, 5))
    partial = powers.partial_trace(np.outer(v(point, 3), v(point, 3)), 3)
    assert partial == pytest.approx((point @ point) ** 2 * np.outer(point, point))


C = correlations(4, 0, noise=0.2)
ELLIPSOID = x @ C @ x <= 1
SYSTEMS = {
    "off centre": ([(x - 3) @ C @ (x - 3) <= 2], 4),
    "sign classes": ([x[:2] @ C[:2, :2] @ x[:2] == 1, x[2:] @ C[2:, 2:] @ x[2:] == 1], 4),
    "linear equalities": ([ELLIPSOID, x.sum() == 0.3, x[0] == 2 * x[1]], 6),
    "a fixed variable": ([ELLIPSOID, x[2] == 0, x[1] >= 0.1], 4),
    "a cubic equality": ([ELLIPSOID, x[0] ** 3 == x[1] + x[2] * x[3]], 4),
    "a cubic rule": ([x @ x <= 3, x[0] ** 3 == x[0], x[1] * x[2] == 0], 4),
    "averages": ([ELLIPSOID, (x[0] == 0.2).in_expectation(), (x[1] <= 0).in_expectation()], 4),
    "a matrix": ([x @ x <= 2, sos.outer(x[:2], x[:2]) << C[:2, :2]], 4),
    "indicators": ([x @ C @ x == 1, s**2 == s, s * x == x, s.sum() == 2], 4),
    "signs": ([x**2 == 1, x @ np.arange(1, 5) <= -1], 6),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_it_solves_the_same_relaxation(name):
    constraints, degree = SYSTEMS[name]
    rng = np.random.default_rng(1)
    first, second = (x @ rng.standard_normal((4, 4)) @ x for _ in range(2))
    objective = first * second if name == "sign classes" else first + x[0] * second
    relaxation = sos.System(*constraints).relax(minimize=objective, degree=degree, symmetry=False)
    expected = relaxation.solve(solver="interior")
    assert expected.status == "optimal"
    sdp, problem, unit = relaxation.sdp, relaxation.problem, relaxation.assembly.cost_unit
    method = iterates(
        problem, relaxation.assembly, ellipsoid_metric(problem), 0, sdp, Request(1e-5)
    )
    found = next(method)
    bound = check_dual(sdp, sdp.cost, found.grams, found.multipliers).bound
    assert infeasibility(sdp, found.moments) <= 1e-5
    values = unit * np.array([bound, sdp.cost @ found.moments])
    assert values == pytest.approx(expected.bound, rel=3e-5, abs=3e-5)


def test_sparse_correlation_of_nearly_dependent_features():
    matrix, size = correlations(10, 3), 5
    a, b, s, t = (sos.variables(name, size) for name in "abst")
    system = sos.System(
        *(s**2 == s, s * a == a, s.sum() == 2, a @ matrix[:size, :size] @ a == 1),
        *(t**2 == t, t * b == b, t.sum() == 2, b @ matrix[size:, size:] @ b == 1),
    )
    result = system.maximize(a @ matrix[:size, size:] @ b, degree=4, solver="lowrank")
    factor = np.linalg.cholesky(matrix).T
    left, right = (itertools.combinations(range(at, at + size), 2) for at in (0, size))
    pairs = itertools.product(left, right)
    best = np.cos(
        min(scipy.linalg.subspace_angles(factor[:, i], factor[:, j])[-1] for i, j in pairs)
    )
    assert (result.status, result.proved) == ("optimal", True)
    assert best <= result.bound <= best + 2e-5
    assert pickle.loads(pickle.dumps(result)).certificate.verify()


def test_a_thin_ellipsoid_is_solved_or_refuted():
    z, matrix = sos.variables("z", 9), correlations(9, 2)
    cost = matrix @ np.arange(9)
    reach = np.sqrt(cost @ np.linalg.solve(matrix, cost))
    result = sos.System(z @ matrix @ z <= 1).maximize((cost @ z) ** 3, degree=4, solver="lowrank")
    assert (result.status, result.proved) == ("optimal", True)
    assert result.bound == pytest.approx(reach**3, rel=2e-5)
    assert len(result.solver_errors) < 20
    for share, status in (0.95, "feasible"), (1.05, "infeasible"):
        system = sos.System(z @ matrix @ z <= 1, cost @ z >= share * reach)
        result = system.solve(degree=4, solver="lowrank")
        assert result.status == status
        assert len(result.solver_errors) < 20


def test_it_is_not_offered_where_variables_cannot_mix():
    z = sos.variables("z", 12)
    system, objective = sos.System(z[1:] ** 2 == 1, z[0] ** 2 <= 1), z @ correlations(12, 0) @ z
    assert adaptive_method(sos.System(z**2 == 1).relax(minimize=objective, degree=4)) is None
    assert not adaptive_method(system.relax(minimize=objective, degree=4)).goes_first
    assert adaptive_method(system.relax(minimize=objective, degree=4, sparsity="term")) is None
    assert adaptive_method(sos.System().relax(minimize=(z**4).sum() + objective, degree=4)) is None

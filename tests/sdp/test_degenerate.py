"""Relaxations with many scalar inequalities, or without a cost."""

import numpy as np
import pytest

import sosprog as sos


def separated_clouds(size):
    """Half the squared distances within three far clouds, and the cost of clustering them so."""
    labels = np.arange(size) % 3
    points = np.random.default_rng(0).standard_normal((size, 3)) + 12 * np.eye(3)[labels]
    clouds = [points[labels == label] for label in range(3)]
    cost = sum(((cloud - cloud.mean(axis=0)) ** 2).sum() for cloud in clouds)
    return ((points[:, None] - points) ** 2).sum(-1) / 2, cost


def test_k_means_as_a_system_takes_few_rounds():
    distances, cost = separated_clouds(90)  # Peng and Wei's relaxation is then exact
    z = sos.variables("z", 90)
    Z = sos.outer(z, z)
    averages = (Z >= 0).in_expectation(), (Z.sum(axis=1) == 1).in_expectation()
    result = sos.System(*averages, z @ z == 3).minimize(z @ distances @ z, degree=2)
    assert result.status == "optimal"
    assert result.proved
    assert result.solver == "lowrank"
    assert cost * (1 - 2e-5) <= result.bound <= cost
    assert len(result.solver_errors) <= 20


def test_k_means_as_a_program():
    distances, cost = separated_clouds(90)
    program = sos.Program()
    Z = program.matrix(90, psd=True)
    for constraint in Z >= 0, Z.sum(axis=1) == 1, Z.trace() == 3:
        program.require(constraint)
    solution = program.minimize((distances * Z).sum())
    assert solution.status == "optimal"
    assert solution.solver == "lowrank"
    assert solution.value == pytest.approx(cost, rel=2e-5)


def test_interior_with_dense_and_sparse_inequalities():
    from scipy.optimize import linprog

    rng = np.random.default_rng(1)
    rows, gains = rng.standard_normal((60, 40)), rng.standard_normal(40)
    x = sos.variables("x", 40)
    system = sos.System(rows @ x <= 1, x >= -1, x <= 1)
    result = system.minimize(gains @ x, degree=2, solver="interior")
    assert result.status == "optimal"
    assert result.bound == pytest.approx(
        linprog(gains, rows, np.ones(60), bounds=(-1, 1)).fun, 1e-5
    )


def test_a_robust_mean_is_feasible():
    samples = np.array([[9.0], [0.3], [-0.8], [0.5], [1.1], [-0.2]])
    w, X = sos.variables("w", 6), sos.variables("X", (6, 1))
    centred = X - X.mean(axis=0)
    system = sos.System(
        w**2 == w,
        w.sum() == 5,
        w[:, None] * (X - samples) == 0,
        centred.T @ centred << 6 * np.eye(1),
    )
    result = system.solve(degree=4, solver="lowrank")
    assert result.status == "feasible"
    assert result.expectation(w[0]) < 0.1  # keeping the outlier would break the variance


def test_splitting_survives_clustered_eigenvalues():
    """On this graph, LAPACK's routine for some of the eigenvectors has failed."""
    i, j = np.nonzero(np.triu(np.random.default_rng(1).random((100, 100)) < 0.5, 1))
    x = sos.variables("x", 100)
    result = sos.System(x**2 == x, x[i] * x[j] == 0).maximize(x.sum(), degree=2, solver="lowrank")
    assert (result.status, result.proved) == ("optimal", True)
    assert 5 <= result.bound <= 20  # Juhász: between √n / 2 and 2√n

"""The low-rank solver on programs large enough for its factors, and how "auto" chooses."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse

import sosprog as sos
from sosprog.problems.sparse_pca import system_a
from sosprog.sdp import Stop, solve_sdp
from sosprog.sdp.backends.lowrank.elimination import factorise
from sosprog.sdp.backends.lowrank.lagrangian import Lagrangian
from sosprog.sdp.backends.selection import LOWRANK

from reference import noise_covariance, sparse_eigenvalue


def assert_bounds_above(result, optimum):
    assert (result.status, result.proved, result.solver) == ("optimal", True, "lowrank")
    assert optimum <= result.bound <= optimum + 3e-5 * abs(optimum)


@pytest.mark.parametrize("seed", range(2))
def test_binary_quadratic_program_against_enumeration(seed):
    matrix, x = np.random.default_rng(seed).standard_normal((17, 17)), sos.variables("x", 17)
    signs = np.array(list(itertools.product([-1, 1], repeat=17)))
    result = sos.System(x**2 == 1).maximize(x @ matrix @ x, degree=4)
    assert_bounds_above(result, ((signs @ matrix) * signs).sum(axis=1).max())


def test_sparse_pca_has_its_equalities_in_the_kernel():
    system, s, v = system_a(12, 4)
    matrix = noise_covariance(12, 3)
    result = system.maximize(v @ matrix @ v, degree=4)
    assert_bounds_above(result, sparse_eigenvalue(matrix, 4))
    assert result.expectation(s.sum() * v[0] ** 2) == pytest.approx(
        4 * result.expectation(v[0] ** 2), abs=1e-4
    )


@pytest.mark.parametrize("n", [11, 17])
def test_odd_complete_graph_needs_high_rank(n):
    # Laurent: below degree n + 1, the bound on the cut stays at n²/4.
    x = sos.variables("x", n)
    result = sos.System(x**2 == 1).maximize((n * n - x.sum() ** 2) / 4, degree=4, solver="lowrank")
    assert_bounds_above(result, n * n / 4)


def test_odd_cycle_at_degree_two():
    n = 131
    x = sos.variables("x", n)
    cut = (1 - x * np.roll(x, 1)).sum() / 2
    result = sos.System(x**2 == 1).maximize(cut, degree=2, solver="lowrank")
    assert_bounds_above(result, n * (1 + np.cos(np.pi / n)) / 2)


def test_a_perfect_graph_is_solved_by_factors_alone(monkeypatch):
    # On disjoint edges and one star, Lovász's number is the heaviest independent set's weight.
    monkeypatch.delattr("sosprog.sdp.backends.lowrank.splitting.rounds")
    x = sos.variables("x", 150)
    system = sos.System(x**2 == x, x[:20] * x[20:40] == 0, x[40] * x[41:] == 0)
    weights = np.append(np.full(20, 2), np.ones(130))
    assert_bounds_above(system.maximize(weights @ x, degree=2, solver="lowrank"), 2 * 20 + 109)


def test_localizing_matrices_and_an_equality_of_full_degree():
    # By Hölder's inequality, Σx is largest where all x are equal.
    x = sos.variables("x", 9)
    system = sos.System((x**4).sum() == 9, x @ x <= 16, x[0] >= -2)
    assert_bounds_above(system.maximize(x.sum(), degree=4, solver="lowrank"), 9)


def test_a_feasible_system_has_no_gap_to_close():
    x = sos.variables("x", 13)
    result = sos.System(x**2 == x, 2 * x.sum() == 13).solve(degree=4, solver="lowrank")
    assert result.status == "feasible"
    assert result.residuals.gap < 1e-12


def test_a_large_system_is_refuted():
    x = sos.variables("x", 15)
    result = sos.System(x**2 == 1, x.sum() >= 16).solve(degree=4, solver="lowrank")
    assert (result.status, result.proved) == ("infeasible", True)
    assert result.certificate.verify()


def test_a_narrow_contradiction_is_refuted():
    x = sos.variables("x", 12)
    result = sos.System(x**2 == x, 2 * x.sum() == 3).solve(degree=6)
    assert (result.status, result.proved) == ("infeasible", True)


def test_contradictory_equalities_are_refuted():
    x = sos.variables("x", 3)
    system = sos.System(x @ x <= 1, (x**4).sum() == 0.5, (x**4).sum() == 0.25)
    assert system.solve(degree=4, solver="lowrank").status == "infeasible"


def test_diverging_factors_end_in_unbounded():
    x = sos.variables("x", 40)
    relaxation = sos.System().relax(minimize=x @ x - x.sum() ** 2, degree=2)
    assert solve_sdp(relaxation.sdp, [LOWRANK], 1e-5).stop is Stop.UNBOUNDED


def test_a_warm_start_saves_most_gradients(monkeypatch):
    calls, gradient = [], Lagrangian.gradient
    monkeypatch.setattr(Lagrangian, "gradient", lambda *a: calls.append(1) or gradient(*a))
    system, _, v = system_a(12, 4)
    sdp = system.relax(maximize=v @ noise_covariance(12, 1) @ v, degree=4).sdp
    cold = solve_sdp(sdp, [LOWRANK], 1e-5)
    cold_calls = len(calls)
    cost = sdp.cost * np.random.default_rng(0).normal(1, 1e-3, sdp.size)
    warm = solve_sdp(replace(sdp, cost=cost), [LOWRANK], 1e-5, start=cold.iterate)
    assert warm.stop is Stop.SOLVED
    assert 3 * (len(calls) - cold_calls) < cold_calls


def test_a_time_limit_leaves_a_valid_bound():
    system, _, v = system_a(16, 3)
    matrix = noise_covariance(16, 0)
    result = system.maximize(v @ matrix @ v, degree=4, tolerance=1e-14, time_limit=0.3)
    assert (result.status, result.proved) == ("undecided", True)
    assert sparse_eigenvalue(matrix, 3) <= result.bound < np.inf


def test_elimination_solves_a_quasi_definite_system():
    generator = np.random.default_rng(0)
    border = scipy.sparse.random_array((150, 900), density=0.005, rng=generator)
    parts = [[scipy.sparse.eye_array(900), border.T], [border, -scipy.sparse.eye_array(150)]]
    matrix, rhs = scipy.sparse.block_array(parts), generator.standard_normal(1050)
    assert matrix @ factorise(matrix)(rhs) == pytest.approx(rhs)


def test_an_unknown_in_every_equality_fills_nothing():
    # Equalities zᵢ = y₀: eliminating y₀ first would need 80 GB.
    count = 100_000
    border = scipy.sparse.hstack([-np.ones((count, 1)), scipy.sparse.eye_array(count)])
    corner = -1e-9 * scipy.sparse.eye_array(count)
    matrix = scipy.sparse.block_array(
        [[scipy.sparse.eye_array(count + 1), border.T], [border, corner]]
    )
    found = factorise(matrix)(np.append(np.ones(count + 1), np.zeros(count)))
    assert np.allclose(found[: count + 1], 1)

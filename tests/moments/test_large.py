"""The quick routes for large inputs agree with the definitions."""

import gc
import pickle
import weakref

import numpy as np
import pytest

import sosprog as sos
from sosprog.local import LocalProblem
from sosprog.system import Chart

N = 10


@pytest.fixture(scope="module", params=["signs", "far box"])
def solved(request):
    x, rng = sos.variables("x", N), np.random.default_rng(0)
    z = x if request.param == "signs" else (x - 100) / 3
    system = sos.System(z**2 == 1 if request.param == "signs" else z**2 <= 1)
    return system.maximize(z @ rng.standard_normal((N, N)) @ z, degree=4).expectation, z


def test_each_of_several_weights_gives_its_own_moments(solved):
    E, z = solved
    fourth = E.moment_tensor(z, 4)
    for g in np.random.default_rng(1).standard_normal((3, N)):
        weighted = E.reweight(g @ z, tolerance=0)
        expected = fourth @ g @ g / E((g @ z) ** 2)
        assert weighted(sos.outer(z, z)) == pytest.approx(expected, abs=1e-5)
        assert pickle.loads(pickle.dumps(weighted))(sos.outer(z, z)) == pytest.approx(
            expected, abs=1e-5
        )


def test_a_weight_that_needs_missing_moments_is_refused():
    x = sos.variables("x", 30)
    chain = sos.System(x**2 <= 1).minimize(
        x[1:] @ x[:-1] + x.sum(), degree=4, sparsity="correlative"
    )
    weighted = chain.expectation.reweight(x[0] + x[1] + 3)
    with pytest.raises(sos.MissingMomentError, match="never computed"):
        weighted(sos.outer(x, x))


def test_cached_matrices_do_not_keep_an_expectation_alive():
    x = sos.variables("x", N)
    E = sos.System(x**2 == 1).maximize(x @ np.roll(x, 1) + x[0], degree=4).expectation
    assert E.ranks()["rank"].tolist() == [level.rank for level in E.summary().levels]
    E.reweight(x.sum() + 1)(sos.outer(x, x))
    watched = weakref.ref(E.functional)
    del E
    gc.collect()
    assert watched() is None


@pytest.mark.parametrize("order", range(5))
def test_a_moment_tensor_is_the_mean_of_outer_powers(order):
    x, points = sos.variables("x", 3), np.random.default_rng(2).standard_normal((5, 3))
    powers = np.ones(5)
    for _ in range(order):
        powers = np.einsum("p...,pi->p...i", powers, points)
    found = sos.PseudoExpectation.from_points({x: points}).moment_tensor(x, order)
    assert found == pytest.approx(powers.mean(axis=0))


def test_a_long_quadratic_has_its_value_and_gradient_in_local_search():
    x, rng = sos.variables("x", 121), np.random.default_rng(3)
    y, A, b, z = x[1:], rng.standard_normal((120, 120)), *rng.standard_normal((2, 120))
    system = sos.System(y @ y == 2)
    problem = LocalProblem.of(system, y @ A @ y + b @ y + 7, Chart.identity(121), x.space)
    assert problem.values(z) * problem.units == pytest.approx([z @ A @ z + b @ z + 7, z @ z - 2])
    gradients = problem.jacobian(z) * problem.units[:, None]
    assert gradients == pytest.approx(np.array([(A + A.T) @ z + b, 2 * z]))


def test_projection_onto_many_more_equalities_than_variables():
    """Products of a vector's entries along random pairs determine it, up to its sign."""
    x, rng = sos.variables("x", 500), np.random.default_rng(4)
    hidden, (i, j) = rng.uniform(1, 2, 500), rng.integers(0, 500, (2, 5000))
    system = sos.System(x[i] * x[j] == hidden[i] * hidden[j])
    problem = LocalProblem.of(system, x @ x, Chart.identity(500), x.space)
    assert problem.projected(np.ones(500)) == pytest.approx(hidden, abs=1e-9)

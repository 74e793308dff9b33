"""Sparse relaxations: never past the dense bound, and equal to it where theory says so."""

import itertools

import numpy as np
import pytest

import sosprog as sos
from sosprog.relaxation.sparsity import TermSparsity

STABLE = TermSparsity(steps=None, closure="block")


def relax(system, objective, degree, sparsity=None):
    return system.relax(minimize=objective, degree=degree, sparsity=sparsity)


def bound(*arguments):
    result = relax(*arguments).solve()
    assert result.status in ("optimal", "unbounded")
    return result.bound


def random_chain(seed, n=5):
    """A few random terms on each three neighbours, under one of five kinds of constraints."""
    generator, x = np.random.default_rng(seed), sos.variables("x", n)
    objective = 4 * (x**4).sum()
    for start in range(n - 2):
        basis = sos.monomial_basis(x[start : start + 3], 4)
        objective += generator.uniform(-1, 1, 3) @ basis[generator.choice(len(basis), 3)]
    constraints = [
        [],
        [x[1:] ** 2 + x[:-1] ** 2 <= 1, x[0] >= 0.1],
        [x**2 == 1],
        [x**2 <= 1, x[:-2] ** 2 + x[1:-1] * x[2:] == 0.5],
        [x[:2] ** 2 == x[:2], x[2:] ** 2 <= 1, x[1] * x[2] == x[3]],
    ]
    return sos.System(constraints[seed % 5]), objective, 4


def rosenbrock(n):
    x = sos.variables("x", n)
    return sos.System(), (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(), 4


@pytest.mark.parametrize("seed", range(5))
def test_each_weaker_relaxation_stays_below_the_stronger_one(seed):
    problem = random_chain(seed)
    chains = [
        [None, TermSparsity(2), "term"],
        [None, TermSparsity(closure="block"), "term", ("term", "sdd"), ("term", "dd")],
        [None, "correlative", "both", ("both", "sdd")],
        [None, "sdd", "dd"],
    ]
    bounds = {sparsity: bound(*problem, sparsity) for sparsity in set().union(*chains)}
    for chain in chains:
        for stronger, weaker in itertools.pairwise(chain):
            assert bounds[weaker] <= bounds[stronger] + 2e-4, (stronger, weaker)
    assert bound(*problem, STABLE) == pytest.approx(bounds[None], abs=2e-4)
    both = bound(*problem, ("correlative", STABLE))
    assert both == pytest.approx(bounds["correlative"], abs=2e-4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("sparsity", ["correlative", "term", "both"])
def test_quadratic_problems_lose_nothing_at_degree_two(seed, sparsity):
    """A partial matrix on a chordal graph can be completed (Grone and others, 1984)."""
    generator, x = np.random.default_rng(seed), sos.variables("x", 12)
    matrix = generator.standard_normal((12, 12)) * (generator.random((12, 12)) < 0.12)
    problem = sos.System(x @ x == 6, x**2 <= 1), x @ matrix @ x + x[0], 2
    assert max(side for _, side in relax(*problem, sparsity).sizes) < 10
    assert bound(*problem, sparsity) == pytest.approx(bound(*problem), abs=1e-4)


def test_diagonal_dominance_gives_gershgorin_and_the_comparison_matrix():
    generator, x = np.random.default_rng(0), sos.variables("x", 6)
    matrix = generator.standard_normal((6, 6))
    matrix += matrix.T
    off_diagonal = abs(matrix - np.diag(np.diag(matrix)))
    problem = sos.System(x @ x == 1), x @ matrix @ x, 2
    discs = np.diag(matrix) - off_diagonal.sum(axis=1)
    comparison = np.linalg.eigvalsh(np.diag(np.diag(matrix)) - off_diagonal)
    assert bound(*problem, "dd") == pytest.approx(discs.min(), abs=1e-4)
    assert bound(*problem, "sdd") == pytest.approx(comparison[0], abs=1e-4)
    assert {side for _, side in relax(*problem, "dd").sizes} == {1}


def test_term_blocks_of_a_small_quartic():
    """1, x², y², z², y and xz are joined through the terms; x pairs with yz, and z with xy."""
    x, y, z = sos.variables("x", 3)
    problem = sos.System(), 1 + x**4 + y**4 + z**4 + x * y * z + y, 4
    assert sorted(relax(*problem, TermSparsity(closure="block")).sizes) == [(1, 6), (2, 2)]
    assert bound(*problem, "term") == pytest.approx(bound(*problem), abs=1e-5)


@pytest.mark.parametrize("sparsity", ["correlative", "term", "both"])
def test_a_chain_has_blocks_of_fixed_size(sparsity):
    short, long = (relax(*rosenbrock(n), sparsity) for n in (50, 500))
    assert {side for _, side in short.sizes} == {side for _, side in long.sizes}
    assert long.sdp.size < 10.5 * short.sdp.size
    assert short.solve().bound == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("sparsity", ["chordal", 3, ("dd", "sdd"), [["term"]]])
def test_a_wrong_sparsity_is_named(sparsity):
    with pytest.raises(ValueError, match=r"sparsit(y|ies)"):
        relax(*rosenbrock(3), sparsity)


def test_wrong_settings_are_named():
    with pytest.raises(ValueError, match="steps"):
        TermSparsity(steps=0)
    with pytest.raises(ValueError, match="closure"):
        TermSparsity(closure="minimal")


@pytest.mark.parametrize("sparsity", ["correlative", "term", "both", "dd"])
def test_a_constraint_on_everything_is_refused_where_it_cannot_fit(sparsity):
    x = sos.variables("x", 800)
    with pytest.raises(sos.TooLargeError):
        relax(sos.System(x[1:] @ x[1:] <= 1), (x[1:] * x[:-1]).sum(), 8, sparsity)

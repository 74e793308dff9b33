"""The sparse Cholesky proof and its certificate, against eigenvalues that are known."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse

import sosprog as sos
from sosprog.quadratic import cholesky


def cycle_laplacian(n):
    step = scipy.sparse.csr_array(np.roll(np.eye(n), 1, axis=0))
    return 2 * scipy.sparse.eye_array(n, format="csr") - step - step.T


def shifted(matrix, shift):
    return (matrix + shift * scipy.sparse.eye_array(matrix.shape[0])).tocsr()


@pytest.fixture(params=["sparse steps", "panels"])
def elimination(request, monkeypatch):
    monkeypatch.setattr(cholesky, "_PANEL", 37)
    if request.param == "sparse steps":
        monkeypatch.setattr(cholesky, "_FLOPS_PER_STEP", 0)
        monkeypatch.setattr(cholesky, "_FLOPS_PER_ENTRY", 100)


@pytest.mark.usefixtures("elimination")
@pytest.mark.parametrize("seed", range(4))
def test_the_proof_turns_at_the_least_eigenvalue(seed):
    rng = np.random.default_rng(seed)
    half = scipy.sparse.random_array((300, 300), density=0.01, rng=rng, format="csr")
    matrix = half + half.T
    least = np.linalg.eigvalsh(matrix.toarray())[0]
    grading = scipy.sparse.diags_array(2.0 ** rng.integers(-40, 40, 300))
    for offset in 1e-8, -1e-12:
        graded = (grading @ shifted(matrix, offset - least) @ grading).tocsr()
        assert cholesky.is_semidefinite(graded, 0 * graded) == (offset > 0)


@pytest.mark.usefixtures("elimination")
def test_rounding_and_errors_are_paid_for():
    laplacian = cycle_laplacian(200)  # its least eigenvalue is 0
    assert not cholesky.is_semidefinite(shifted(laplacian, -(2.0**-51)), 0 * laplacian)
    definite = shifted(laplacian, 1e-6)
    assert cholesky.is_semidefinite(definite, 2e-7 * abs(laplacian))
    assert not cholesky.is_semidefinite(definite, 3e-7 * abs(laplacian))
    definite.data[5] = np.nan
    assert not cholesky.is_semidefinite(definite, 0 * laplacian)


@pytest.mark.usefixtures("elimination")
@pytest.mark.parametrize(("share", "expected"), [(0.99, True), (1.01, False)])
def test_a_border_adds_a_matrix_of_low_rank(share, expected):
    """A penalty on the constant vector leaves the cycle's second eigenvalue as the least."""
    n = 200
    second = 2 - 2 * np.cos(2 * np.pi / n)
    inner, ones = shifted(cycle_laplacian(n), -share * second), np.ones((1, n))
    matrix = scipy.sparse.block_array([[inner, ones.T], [ones, -np.eye(1)]], format="csr")
    assert cholesky.is_semidefinite(matrix, 0 * matrix, border=1) == expected


@pytest.fixture(scope="module")
def bisection():
    x = sos.variables("x", 200)
    system = sos.System(signs=x**2 == 1, halves=x.sum() == 0, pair=x[0] * x[1] <= 0.5)
    return system.maximize(x @ np.roll(x, 1), degree=2).certificate


def test_a_false_claim_is_refused(bisection):
    assert bisection.verify()
    too_tight = replace(bisection, bound=bisection.bound - 1e-2)
    assert not too_tight.verify()
    assert too_tight.verify(tolerance=1e-3)
    assert not replace(bisection, sign=1).verify()
    assert not replace(bisection, multipliers=0 * bisection.multipliers).verify()
    (squares,) = bisection.squares
    assert not replace(bisection, squares=(replace(squares, grams=-squares.grams),)).verify()


def test_a_constraint_in_expectation_takes_no_penalty(bisection):
    signs, halves, pair = bisection.system
    weaker = sos.System(signs, replace(halves, is_average=True), pair)
    assert not replace(bisection, system=weaker).verify()


def test_the_identity_holds_as_polynomials(bisection):
    summands = [(bisection[c] * c.polynomial).sum() for c in bisection.system]
    left = bisection.claim - bisection.multiplier() - sum(summands)
    point = np.random.default_rng(0).standard_normal(200)
    assert left(x=point) == pytest.approx(0, abs=1e-6)
    assert bisection.remainder.equals(0)
    assert "sparse Gram matrix of side 201" in repr(bisection)
    assert np.linalg.eigvalsh(bisection.dense().squares[0].grams[0])[0] > 0


def test_a_bipartite_matrix_leaves_only_its_smaller_side_dense(monkeypatch):
    """[[t·I, Y], [Yᵀ, t·I]] is semidefinite just from Y's largest singular value up."""
    sides, dense = [], cholesky._dense_factor_squares
    monkeypatch.setattr(cholesky, "_FLOPS_PER_STEP", 0)
    monkeypatch.setattr(cholesky, "_FLOPS_PER_ENTRY", 100)
    monkeypatch.setattr(
        cholesky, "_dense_factor_squares", lambda m, k: sides.append(m.shape[0]) or dense(m, k)
    )
    block = scipy.sparse.random_array((310, 300), density=0.1, rng=0)
    matrix = scipy.sparse.block_array([[None, block], [block.T, None]])
    largest = np.linalg.norm(block.toarray(), 2)
    for offset in 1e-8, -1e-12:
        moved = shifted(matrix, largest + offset)
        assert cholesky.is_semidefinite(moved, 0 * moved) == (offset > 0)
    assert max(sides) <= 300
